//! Random streams, each derived from a seed, a role and a place in the tree of learners.

use std::f64::consts::FRAC_PI_2;

use fearless_simd::u64x8;
use rand::rngs::SysRng;
use rand::{Rng, RngExt, SeedableRng, TryRng};
use rand_distr::Distribution;
use rand_xoshiro::{SplitMix64, Xoshiro256PlusPlus};
use serde::Deserialize;

use super::elementary::{ln, sin_cos_of_double};
use super::lanes::*;
use super::vector::{INSIDE, norm, scale};
use crate::saved;

/// What a stream is for. Equal seeds give independent streams in different roles.
#[derive(Clone, Copy, Debug)]
pub enum Role {
    Direction = 1,
    Pool = 2,
    LossNoise = 3,
    LossMean = 4,
    SwitchRounds = 5,
    Steps = 6,
    Observation = 7,
    Axes = 8,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(from = "Option<u64>")]
pub struct Seed {
    root: u64,
    /// Whether a user chose the root. If not, an enclosing combiner's choice replaces it.
    chosen: bool,
    path: u64,
}

impl From<Option<u64>> for Seed {
    fn from(seed: Option<u64>) -> Self {
        Self::new(seed)
    }
}

fn mix(left: u64, right: u64) -> u64 {
    let hash = |word| SplitMix64::seed_from_u64(word).next_u64();
    hash(hash(left).wrapping_add(right))
}

impl Seed {
    /// The user's seed, or a fresh one from the operating system.
    pub fn new(seed: Option<u64>) -> Self {
        let fresh = || SysRng.try_next_u64().expect("the operating system gives random bytes");
        Self { root: seed.unwrap_or_else(fresh), chosen: seed.is_some(), path: 0 }
    }

    pub fn root(self) -> u64 {
        self.root
    }

    pub fn chosen(self) -> Option<u64> {
        self.chosen.then_some(self.root)
    }

    /// The seed of the `index`th of many independent streams.
    #[must_use]
    pub fn at(self, index: u64) -> Self {
        Self { path: mix(self.path, index), ..self }
    }

    pub fn stream(self, role: Role) -> Stream {
        Stream::new(self, role as u64)
    }
}

/// Xoshiro256++ for single draws, and eight more of them side by side for blocks of normals.
#[derive(Clone, Debug)]
pub struct Stream {
    seed: Seed,
    role: u64,
    single: Xoshiro256PlusPlus,
    wide: [[u64; LANES]; 4],
}

impl Stream {
    fn new(seed: Seed, role: u64) -> Self {
        let mut words = SplitMix64::seed_from_u64(mix(mix(seed.root, role), seed.path));
        let single = Xoshiro256PlusPlus::from_rng(&mut words);
        Self { seed, role, single, wide: words.random() }
    }

    /// Starts afresh as part number `place` of a combiner, whose seed serves if we chose none.
    pub fn move_to(&mut self, place: usize, parent: Option<u64>) {
        let mut seed = self.seed.at(place as u64);
        if let (false, Some(root)) = (seed.chosen, parent) {
            seed = Seed { root, chosen: true, ..seed };
        }
        self.reseed(seed);
    }

    /// A number that differs from stream to stream, and does not change as it is drawn from.
    #[inline(always)]
    pub fn label(&self) -> u64 {
        self.seed.root.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ self.seed.path
    }

    pub fn reseed(&mut self, seed: Seed) {
        *self = Self::new(seed, self.role);
    }

    pub fn save(&self) -> saved::Stream {
        let Seed { root: seed, chosen, path } = self.seed;
        let single = bytemuck::cast::<_, [[u8; 8]; 4]>(self.single.state()).map(u64::from_le_bytes);
        let normals = Box::new(std::array::from_fn(|lane| self.wide.map(|words| words[lane])));
        saved::Stream { seed, chosen, path, role: self.role, single, normals }
    }

    /// `from_seed` replaces the all-zero state, which a generator would never leave.
    pub fn restore(saved: &saved::Stream) -> Self {
        let &saved::Stream { seed: root, chosen, path, role, single, ref normals } = saved;
        let single = Xoshiro256PlusPlus::from_seed(bytemuck::cast(single.map(u64::to_le_bytes)));
        let wide = std::array::from_fn(|word| normals.map(|words| words[word]));
        Self { seed: Seed { root, chosen, path }, role, single, wide }
    }

    /// Uniform on [0, 1).
    #[inline(always)]
    pub fn uniform(&mut self) -> f64 {
        self.single.random()
    }

    /// Uniform on `0..count`, to within one part in 2^32.
    #[inline(always)]
    pub fn below(&mut self, count: u32) -> u32 {
        ((u128::from(self.single.next_u64()) * u128::from(count)) >> 64) as u32
    }

    #[inline(always)]
    pub fn sample<T>(&mut self, distribution: impl Distribution<T>) -> T {
        distribution.sample(&mut self.single)
    }

    /// Fills every lane with a standard normal, by the method of Box and Muller.
    #[inline(always)]
    pub fn fill_normal<S: Simd>(&mut self, simd: S, out: &mut [Lanes]) {
        /// Uniform strictly inside (0, 1), from the top 52 bits.
        #[inline(always)]
        fn open_unit<S: Simd>(words: u64x8<S>) -> Wide<S> {
            Wide::from_bits((words >> 12) | 1.0_f64.to_bits()) - (1.0 - f64::EPSILON / 2.0)
        }
        #[inline(always)]
        fn draw<S: Simd>(generators: &mut Generators<S>, [radius, angle]: &mut [Lanes; 2]) {
            radius.store(open_unit(generators.next()));
            angle.store(Wide::from_bits(generators.next()));
        }
        #[inline(always)]
        fn square_radius<S: Simd>(simd: S, [radius, _]: &mut [Lanes; 2]) {
            radius.store(ln(radius.load(simd)) * -2.0);
        }
        /// The angle covers half the circle; a spare bit picks which half.
        #[inline(always)]
        fn turn<S: Simd>(simd: S, [first, second]: &mut [Lanes; 2]) {
            let (radius, words) = (first.load(simd).sqrt(), second.load(simd).to_bits());
            let (sin, cos) = sin_cos_of_double((open_unit(words) - 0.5) * FRAC_PI_2);
            first.store(radius * sin);
            second.store(Wide::from_bits(radius.to_bits() ^ (words << 63)) * cos);
        }
        let mut generators = Generators::load(simd, &self.wide);
        // Three passes, whose shorter chains overlap better. The first leaves the angle's bits.
        let (pairs, rest) = out.as_chunks_mut::<2>();
        for pair in &mut *pairs {
            draw(&mut generators, pair);
        }
        for pair in &mut *pairs {
            square_radius(simd, pair);
        }
        for pair in pairs {
            turn(simd, pair);
        }
        if let [last] = rest {
            let mut pair = [Lanes::ZERO; 2];
            draw(&mut generators, &mut pair);
            square_radius(simd, &mut pair);
            turn(simd, &mut pair);
            *last = pair[0];
        }
        self.wide = [*generators.0, *generators.1, *generators.2, *generators.3];
    }

    /// A standard normal vector in `dim` dimensions.
    #[inline(always)]
    pub fn normal_vector<S: Simd>(&mut self, simd: S, dim: usize, out: &mut [Lanes]) {
        self.fill_normal(simd, out);
        let last = out.len() - 1;
        out[last].store(keep_first(out[last].load(simd), dim - LANES * last));
    }

    /// A uniform one of the axes and their negatives.
    #[inline(always)]
    pub fn signed_axis<S: Simd>(&mut self, simd: S, dim: usize, out: &mut [Lanes]) {
        set_signed_axis(simd, out, self.below(2 * dim as u32) as usize);
    }

    /// Fills every row with a uniform point of the unit sphere. A row does not depend on how many
    /// follow it.
    #[inline(always)]
    pub fn unit_rows<S: Simd>(&mut self, simd: S, dim: usize, rows: &mut [Lanes]) {
        let width = width(dim);
        let len = rows.len() / width;
        // Normals are drawn end to end, so that none is wasted on padding, and then spread out.
        self.fill_normal(simd, &mut rows[..(len * dim).div_ceil(LANES)]);
        unrolled!(width in [1] => {
            for row in (0..if dim.is_multiple_of(LANES) { 0 } else { len }).rev() {
                for column in (0..width).rev() {
                    let start = row * dim + LANES * column;
                    let normals = Wide::from_slice(simd, &flat(rows)[start..start + LANES]);
                    rows[row * width + column].store(keep_first(normals, dim - LANES * column));
                }
            }
            for row in rows.chunks_exact_mut(width) {
                scale(simd, row, INSIDE / norm(simd, row));
            }
        });
    }

    /// A uniform point of the unit sphere in `dim` dimensions.
    #[inline(always)]
    pub fn unit_vector<S: Simd>(&mut self, simd: S, dim: usize, out: &mut [Lanes]) {
        self.normal_vector(simd, dim, out);
        scale(simd, out, INSIDE / norm(simd, out));
    }
}

/// Eight of Xoshiro256++, in registers.
struct Generators<S: Simd>(u64x8<S>, u64x8<S>, u64x8<S>, u64x8<S>);

impl<S: Simd> Generators<S> {
    #[inline(always)]
    fn load(simd: S, &[a, b, c, d]: &[[u64; LANES]; 4]) -> Self {
        Self(a.simd_into(simd), b.simd_into(simd), c.simd_into(simd), d.simd_into(simd))
    }

    #[inline(always)]
    fn next(&mut self) -> u64x8<S> {
        let Self(a, b, c, d) = *self;
        let (sum, mixed, crossed) = (a + d, c ^ a, d ^ b);
        *self = Self(a ^ crossed, b ^ mixed, mixed ^ (b << 17), (crossed << 45) | (crossed >> 19));
        ((sum << 23) | (sum >> 41)) + a
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_lane_is_the_published_generator() {
        let stream = Seed::new(Some(1)).stream(Role::Direction);
        let mut published: [_; LANES] = std::array::from_fn(|lane| {
            let state = stream.wide.map(|words| words[lane].to_le_bytes());
            Xoshiro256PlusPlus::from_seed(bytemuck::cast(state))
        });
        vectorized!(simd => {
            let mut generators = Generators::load(simd, &stream.wide);
            for _ in 0..100 {
                assert_eq!(*generators.next(), published.each_mut().map(Rng::next_u64));
            }
        });
    }

    #[test]
    fn roles_and_places_get_their_own_streams() {
        let seed = Seed::new(Some(1));
        let mut draws = [
            seed.stream(Role::Direction).uniform(),
            seed.stream(Role::LossNoise).uniform(),
            seed.at(0).stream(Role::Direction).uniform(),
            seed.at(0).at(1).stream(Role::Direction).uniform(),
            seed.at(1).at(0).stream(Role::Direction).uniform(),
        ];
        draws.sort_by(f64::total_cmp);
        assert!(draws.is_sorted_by(|a, b| a < b));
    }
}
