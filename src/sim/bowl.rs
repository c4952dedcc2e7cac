//! Losses f_t(x) = baseline + (x - u_t)' A (x - u_t), whose optimum u_t moves inside [-1, 1]^d.
//!
//! A point jumps and walks on the unit sphere in d + 2 dimensions. Its first d coordinates are then
//! uniform in the unit ball, even for d = 1, and u_t is [`REACH`] times those.

use serde::Deserialize;

use super::motion::{Jump, PACES, Path, Times};
use super::sequence::{Block, NOISES, Sequence};
use crate::error::{DIMS, HORIZONS, Result, ensure, within};
use crate::math::lanes::*;
use crate::math::random::{Role, Seed};
use crate::math::vector::{add_scaled, blend, dot, norm, scale};

/// The optimum's largest norm. It leaves a learner in the unit ball room to explore on every side.
pub const REACH: f64 = 0.7;
/// A valley takes d^3 operations to make, and d^2 a round.
const WIDEST_VALLEY: usize = 512;
/// Sums of excesses up to this stay finite, and every learner can take them as losses.
const LARGEST_EXCESS: f64 = 1e99;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    dim: usize,
    horizon: u64,
    switches: u64,
    times: Times,
    drift: f64,
    condition: f64,
    noise: f64,
    baseline: f64,
    seed: Seed,
}

#[derive(Debug)]
pub struct Bowl {
    pub dim: usize,
    pub course: Course,
    pub baseline: f64,
    /// The rows of a matrix R with A = R' R. There are none if A is the identity.
    root: Vec<Lanes>,
}

/// Each round's optimum and noise. A row is the optimum, followed by two zeros.
#[derive(Debug)]
pub struct Course {
    pub path: Path,
    noise: f64,
}

/// What a bowl makes of an action.
pub struct Reading {
    /// Its loss above the optimum's.
    pub excess: f64,
    /// Its loss as a learner sees it, with the baseline and the noise.
    pub observed: f64,
}

impl Bowl {
    pub fn new(settings: Settings) -> Result<Self> {
        let Settings { dim, horizon, switches, times, drift, condition, noise, baseline, seed } =
            settings;
        let (dim, horizon) = (within("dim", dim, DIMS)?, within("horizon", horizon, HORIZONS)?);
        let mut path = Path::switching(dim + 2, horizon, seed, switches, times, Jump::Redraw)?;
        if within("drift", drift, PACES)? > 0.0 {
            path = path.walking(drift)?;
        }
        let course = Course { path, noise: within("noise", noise, NOISES)? };
        let baseline = within("baseline", baseline, -1e50..=1e50)?;
        let is_round = within("condition", condition, 1.0..=1e12)? == 1.0;
        let root = if is_round { Vec::new() } else { valley(dim, condition, seed)? };
        Ok(Self { dim, course, baseline, root })
    }

    /// The optimum on that row of a block of the course.
    pub fn optimum<'a>(&self, block: &'a Block, row: usize) -> &'a [Lanes] {
        &block.row(row)[..width(self.dim)]
    }

    /// Leaves the action less the optimum in `gap`.
    pub fn read(
        &self,
        block: &Block,
        row: usize,
        action: &[Lanes],
        gap: &mut [Lanes],
    ) -> Result<Reading> {
        gap.copy_from_slice(action);
        let excess = vectorized!(simd => {
            add_scaled(simd, gap, -1.0, self.optimum(block, row));
            let mut sum = if self.root.is_empty() { dot(simd, gap, gap) } else { 0.0 };
            for axis in self.root.chunks_exact(gap.len()) {
                let along = dot(simd, axis, gap);
                sum += along * along;
            }
            sum
        });
        ensure!(
            excess <= LARGEST_EXCESS,
            "an action must be finite and lose at most {LARGEST_EXCESS:?}, but one loses {excess:?}; \
             keep it near the box from -1 to 1"
        );
        let observed = self.baseline + excess + block.noise.get(row).unwrap_or(&0.0);
        Ok(Reading { excess, observed })
    }

    /// Writes 2 A gap: the gradient at that offset from the optimum.
    pub fn gradient(&self, gap: &[Lanes], out: &mut [Lanes]) {
        vectorized!(simd => {
            blend(simd, 0.0, out, if self.root.is_empty() { 2.0 } else { 0.0 }, gap);
            for axis in self.root.chunks_exact(gap.len()) {
                add_scaled(simd, out, 2.0 * dot(simd, axis, gap), axis);
            }
        });
    }

    /// No gradient is longer than this at an action of that norm.
    pub fn steepest(norm: f64) -> f64 {
        2.0 * (norm + REACH)
    }
}

/// Uniformly random orthogonal axes, whose squared lengths fall geometrically to 1 / `condition`.
fn valley(dim: usize, condition: f64, seed: Seed) -> Result<Vec<Lanes>> {
    within("dim, for a condition above 1,", dim, 2..=WIDEST_VALLEY)?;
    let (width, mut stream) = (width(dim), seed.stream(Role::Axes));
    let mut axes = vec![Lanes::ZERO; dim * width];
    for index in 0..dim {
        let (earlier, rest) = axes.split_at_mut(index * width);
        let axis = &mut rest[..width];
        for entry in &mut flat_mut(axis)[..dim] {
            *entry = stream.sample(rand_distr::StandardNormal);
        }
        let length = libm::pow(condition, -0.5 * index as f64 / (dim - 1) as f64);
        vectorized!(simd => {
            for other in earlier.chunks_exact(width) {
                add_scaled(simd, axis, -dot(simd, axis, other) / dot(simd, other, other), other);
            }
            scale(simd, axis, length / norm(simd, axis));
        });
    }
    Ok(axes)
}

impl Sequence for Course {
    fn dim(&self) -> usize {
        self.path.dim
    }

    fn horizon(&self) -> u64 {
        self.path.horizon
    }

    fn approach(&self, round: u64) -> bool {
        self.path.approach(round)
    }

    fn fill(&self, index: u64, len: usize, block: &mut Block) {
        self.path.fill(index, len, block);
        let Block { width, rows, bests, best_of, .. } = block;
        for (row, &best) in rows.chunks_exact_mut(*width).zip(&best_of[..len]) {
            let point = &flat(&bests[best as usize * *width..])[..self.path.dim - 2];
            flat_mut(row).iter_mut().zip(point).for_each(|(out, entry)| *out = REACH * entry);
        }
        block.draw_noise(self.path.seed.at(index), self.noise, len);
    }
}
