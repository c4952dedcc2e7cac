//! A mixture of tilted balls, and the births and merges that keep it small.
//!
//! Exact fixed share adds a uniform component every round. With a limit on their number:
//!
//! 1. one is born only once the youngest has |theta|^2 >= d, and until then the youngest takes
//!    the share, so the density stays above share * exp(-2 sqrt d) times the uniform one;
//! 2. birth n is protected until birth n + (the largest power of two dividing n), so the protected
//!    ones have ages that grow geometrically. There are as many as n has ones in binary;
//! 3. over capacity, the lightest unprotected component gives its weight to the next younger one.
//!
//! No survivor ever loses weight, which is what the regret bound needs.

use crate::math::bessel::BesselRatios;
use crate::math::elementary::{exp, ln};
use crate::math::lanes::*;
use crate::math::low_rank::LowRank;
use crate::math::random::Stream;
use crate::math::tilted_ball::TiltedBall;
use crate::math::vector::add_scaled;

/// A component this far behind the heaviest, in log-weight, is neither sampled nor counted in Q.
/// Its log-weight is still kept, so it can come back. Subnormal floats would be slow.
const NEGLIGIBLE: f64 = -100.0;

/// Eight components, side by side.
#[derive(Clone, Copy, Debug)]
struct Block {
    /// Weights are not normalised: the heaviest is about 1.
    weight: Lanes,
    log_weight: Lanes,
    log_normaliser: Lanes,
    isotropic: Lanes,
    axial: Lanes,
    birth: Lanes,
    /// The birth that ends this one's protection.
    expiry: Lanes,
}

/// One lane of a [`Block`], in the order of its fields.
type Component = [f64; 7];

/// A lane without a component. It has no weight, and is neither pruned nor merged into.
const VACANT: Component = [0.0, f64::NEG_INFINITY, 0.0, 0.0, 0.0, 0.0, f64::INFINITY];

impl Block {
    fn vacant() -> Self {
        let [weight, log_weight, log_normaliser, isotropic, axial, birth, expiry] =
            VACANT.map(|value| Lanes([value; LANES]));
        Self { weight, log_weight, log_normaliser, isotropic, axial, birth, expiry }
    }

    #[inline(always)]
    fn replace<S: Simd>(&mut self, simd: S, lane: usize, new: Component) -> Component {
        let Self { weight, log_weight, log_normaliser, isotropic, axial, birth, expiry } = self;
        let mut old = VACANT;
        let fields = [weight, log_weight, log_normaliser, isotropic, axial, birth, expiry];
        for (field, lanes) in fields.into_iter().enumerate() {
            old[field] = lanes[lane];
            lanes.set(simd, lane, new[field]);
        }
        old
    }
}

#[derive(Clone, Debug)]
pub struct Mixture {
    dim: usize,
    /// Components are in no order, except that the youngest is last.
    len: usize,
    births: u64,
    blocks: Vec<Block>,
    tilts: LowRank,
    tilts_squared: Vec<Lanes>,
    scratch: Vec<Lanes>,
    ratios: BesselRatios,
    ball: TiltedBall,
}

impl Mixture {
    pub fn uniform(dim: usize) -> Self {
        let mut mixture = Self {
            dim,
            len: 0,
            births: 1,
            blocks: Vec::new(),
            tilts: LowRank::new(dim),
            tilts_squared: Vec::new(),
            scratch: Vec::new(),
            ratios: BesselRatios::new(dim),
            ball: TiltedBall::new(dim),
        };
        vectorized!(simd => mixture.push_uniform(simd, 1.0, 0.0));
        mixture
    }

    #[inline(always)]
    fn blocks(&self) -> &[Block] {
        &self.blocks[..width(self.len)]
    }

    /// The sum of the weights, and of the weights times the isotropic parts of the second moments.
    #[inline(always)]
    pub fn totals<S: Simd>(&self, simd: S) -> (f64, f64) {
        let (mut total, mut isotropic) = (splat(simd, 0.0), splat(simd, 0.0));
        for block in self.blocks() {
            total += block.weight.load(simd);
            isotropic += block.weight.load(simd) * block.isotropic.load(simd);
        }
        (total.reduce_sum(), isotropic.reduce_sum())
    }

    /// Samples the component that lies at `position` when the weights are laid end to end.
    #[inline(always)]
    pub fn sample<S: Simd>(
        &self,
        simd: S,
        mut position: f64,
        stream: &mut Stream,
        out: &mut [Lanes],
    ) {
        let mut passed = 0;
        for block in self.blocks() {
            let ends = running_sum(block.weight.load(simd));
            passed += ends.simd_le(position).to_bitmask().count_ones() as usize;
            position -= ends[LANES - 1];
        }
        let chosen = passed.min(self.len - 1);
        self.ball.sample(
            simd,
            self.tilts.row(chosen),
            flat(&self.tilts_squared)[chosen],
            stream,
            out,
        );
    }

    /// `out = Q^-1 x`, where Q is `ridge * I` plus `per_weight` times the weighted axial parts.
    #[inline(always)]
    pub fn solve<S: Simd>(
        &mut self,
        simd: S,
        ridge: f64,
        per_weight: f64,
        x: &[Lanes],
        out: &mut [Lanes],
    ) {
        for (coefficients, block) in self.scratch.iter_mut().zip(&self.blocks[..width(self.len)]) {
            coefficients.store(block.weight.load(simd) * block.axial.load(simd) * per_weight);
        }
        self.tilts.solve(simd, ridge, &self.scratch, x, out);
    }

    /// Multiplies the density by exp(factor <vector, x>).
    #[inline(always)]
    pub fn tilt<S: Simd>(&mut self, simd: S, factor: f64, vector: &[Lanes]) {
        self.tilts.shift(simd, factor, vector, &mut self.tilts_squared);
        let blocks = &mut self.blocks[..width(self.len)];
        let mut heaviest = splat(simd, f64::NEG_INFINITY);
        for (block, tilt_squared) in blocks.iter_mut().zip(&self.tilts_squared) {
            let moments = self.ratios.at(tilt_squared.load(simd));
            let gain = moments.log_normaliser - block.log_normaliser.load(simd);
            let log_weight = block.log_weight.load(simd) + gain;
            heaviest = heaviest.max(log_weight);
            block.log_weight.store(log_weight);
            block.log_normaliser.store(moments.log_normaliser);
            block.isotropic.store(moments.isotropic);
            block.axial.store(moments.axial);
        }
        let heaviest = heaviest.reduce_max();
        for block in blocks {
            let log_weight = block.log_weight.load(simd) - heaviest;
            block.log_weight.store(log_weight);
            block.weight.store(exp_or_zero(log_weight));
        }
    }

    /// Gives that fraction of the total weight to the youngest component, new or old.
    #[inline(always)]
    pub fn share<S: Simd>(&mut self, simd: S, share: f64, max_components: Option<usize>) {
        let mut gift = (self.totals(simd).0 * (share / (1.0 - share))).max(f64::MIN_POSITIVE);
        if let Some(max_components) = max_components {
            let youngest = self.len - 1;
            if flat(&self.tilts_squared)[youngest] < self.dim as f64 {
                let (block, lane) = (&mut self.blocks[youngest / LANES], youngest % LANES);
                let weight = block.weight[lane] + gift;
                block.weight.set(simd, lane, weight);
                block.log_weight.set(
                    simd,
                    lane,
                    ln(splat(simd, weight))[0].max(block.log_weight[lane]),
                );
                return;
            }
            // The two to spare leave a choice of three, so the heaviest of all is never pruned.
            let capacity = max_components.max((self.births + 1).count_ones() as usize + 2);
            while self.len >= capacity {
                gift += self.prune(simd, (self.births + 1) as f64);
            }
        }
        self.births += 1;
        self.push_uniform(simd, gift, ln(splat(simd, gift))[0]);
    }

    /// Removes the lightest component that is unprotected at `birth`. Returns its weight if its
    /// heir is the one about to be born, and zero otherwise.
    #[inline(always)]
    fn prune<S: Simd>(&mut self, simd: S, birth: f64) -> f64 {
        let never = splat(simd, f64::INFINITY);
        for (key, block) in self.scratch.iter_mut().zip(&self.blocks[..width(self.len)]) {
            key.store(
                block.expiry.load(simd).simd_le(birth).select(block.log_weight.load(simd), never),
            );
        }
        let pruned = least(simd, &self.scratch[..width(self.len)]).unwrap_or(0);
        let [weight, log_weight, .., born, _] = self.swap_remove(simd, pruned);

        for (key, block) in self.scratch.iter_mut().zip(&self.blocks[..width(self.len)]) {
            let births = block.birth.load(simd);
            key.store(births.simd_gt(born).select(births, never));
        }
        let Some(heir) = least(simd, &self.scratch[..width(self.len)]) else { return weight };
        let (block, lane) = (&mut self.blocks[heir / LANES], heir % LANES);
        let own = block.log_weight[lane];
        let ratio = exp_or_zero(splat(simd, -(own - log_weight).abs()));
        block.log_weight.set(simd, lane, own.max(log_weight) + ln(ratio + 1.0)[0]);
        block.weight.set(simd, lane, block.weight[lane] + weight);
        0.0
    }

    #[inline(always)]
    fn swap_remove<S: Simd>(&mut self, simd: S, index: usize) -> Component {
        self.len -= 1;
        let last = self.len;
        self.tilts.swap_remove(index);
        let last_squared = flat(&self.tilts_squared)[last];
        self.tilts_squared[index / LANES].set(simd, index % LANES, last_squared);
        let moved = self.blocks[last / LANES].replace(simd, last % LANES, VACANT);
        if index == last {
            moved
        } else {
            self.blocks[index / LANES].replace(simd, index % LANES, moved)
        }
    }

    #[inline(always)]
    fn push_uniform<S: Simd>(&mut self, simd: S, weight: f64, log_weight: f64) {
        let (block, lane) = (self.len / LANES, self.len % LANES);
        if block == self.blocks.len() {
            self.blocks.push(Block::vacant());
            self.tilts_squared.push(Lanes::ZERO);
            self.scratch.push(Lanes::ZERO);
        }
        self.len += 1;
        self.tilts.push_zero();
        self.tilts_squared[block].set(simd, lane, 0.0);
        let isotropic = 1.0 / (self.dim as f64 + 2.0);
        let expiry = self.births + (1 << self.births.trailing_zeros());
        let newborn = [weight, log_weight, 0.0, isotropic, 0.0, self.births as f64, expiry as f64];
        self.blocks[block].replace(simd, lane, newborn);
    }

    /// The sum of the components' means, each times its weight.
    #[inline(always)]
    pub fn weighted_means<S: Simd>(&self, simd: S, out: &mut [Lanes]) {
        out.fill(Lanes::ZERO);
        for index in 0..self.len {
            let (block, lane) = (&self.blocks[index / LANES], index % LANES);
            add_scaled(
                simd,
                out,
                block.weight[lane] * block.isotropic[lane],
                self.tilts.row(index),
            );
        }
    }

    /// The Q of [`Self::solve`], in full.
    pub fn second_moment(&self, ridge: f64, per_weight: f64) -> Vec<Vec<f64>> {
        let row = |i| {
            let mut row = vec![0.0; self.dim];
            row[i] = ridge;
            for index in 0..self.len {
                let (block, lane) = (&self.blocks[index / LANES], index % LANES);
                let coefficient = per_weight * block.weight[lane] * block.axial[lane];
                let tilt = flat(self.tilts.row(index));
                for (entry, along) in row.iter_mut().zip(tilt) {
                    *entry += coefficient * (tilt[i] * along);
                }
            }
            row
        };
        (0..self.dim).map(row).collect()
    }

    fn oldest_first(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.len).collect();
        order.sort_by_key(|index| self.blocks[index / LANES].birth[index % LANES] as u64);
        order
    }

    /// Normalised, oldest first.
    pub fn weights(&self) -> Vec<f64> {
        let (total, _) = vectorized!(simd => self.totals(simd));
        let weight = |index: usize| self.blocks[index / LANES].weight[index % LANES] / total;
        self.oldest_first().into_iter().map(weight).collect()
    }

    /// Oldest first.
    pub fn tilts(&self) -> Vec<Vec<f64>> {
        let tilt = |index| flat(self.tilts.row(index))[..self.dim].to_vec();
        self.oldest_first().into_iter().map(tilt).collect()
    }
}

#[inline(always)]
fn exp_or_zero<S: Simd>(log_weight: Wide<S>) -> Wide<S> {
    log_weight
        .simd_gt(NEGLIGIBLE)
        .select(exp(log_weight.max(NEGLIGIBLE)), splat(log_weight.simd, 0.0))
}
