//! Sequences of vectors, read a block at a time so that memory does not grow with their length.

use std::ops::RangeInclusive;

use rand_distr::StandardNormal;

use crate::math::lanes::*;
use crate::math::random::{Role, Seed};
use crate::math::vector::dot;

/// A block of about this many [`Lanes`] stays in the first-level cache.
const BLOCK_LANES: usize = 256;

pub const NOISES: RangeInclusive<f64> = 0.0..=1e50;

/// The rows in a block. Environments are seeded by block, so this is part of their definition.
pub fn block_rows(dim: usize) -> usize {
    (BLOCK_LANES / width(dim)).max(1)
}

pub trait Sequence: Sync {
    fn dim(&self) -> usize;

    fn horizon(&self) -> u64;

    /// The `edge` for which the expected row is `-edge * best`, if blocks come with `best`.
    fn edge(&self) -> Option<f64> {
        None
    }

    /// Whether each `best` has norm 1, and comes with its loss. If not, it only gives the expected row.
    fn has_unit_bests(&self) -> bool {
        true
    }

    /// A bound on the rows' norms, if they need not be checked against it.
    fn longest(&self) -> Option<f64> {
        None
    }

    /// Whether blocks come with `noise`.
    fn is_noisy(&self) -> bool {
        false
    }

    /// Does a few milliseconds of whatever must precede a read from that round, and says whether
    /// that is all done. Calling it until then lets a long wait be interrupted.
    fn approach(&self, _round: u64) -> bool {
        true
    }

    /// Writes the first `len` rows of block number `index`.
    fn fill(&self, index: u64, len: usize, block: &mut Block);
}

/// Room for one sequence's blocks.
pub struct Block {
    pub width: usize,
    pub rows: Vec<Lanes>,
    /// The best unit actions, or the click rates: one for each stretch of rows that share it.
    pub bests: Vec<Lanes>,
    /// The stretch whose best action is first in `bests`, which need not be drawn again.
    pub first_stretch: Option<u64>,
    /// For each row, which of `bests` is its own.
    pub best_of: Vec<u32>,
    /// For each row, the loss of its best action.
    pub best_losses: Vec<f64>,
    /// What is added to the loss that a bandit learner observes on each row, if anything.
    pub noise: Vec<f64>,
}

impl Block {
    pub fn new(dim: usize) -> Self {
        let (width, len) = (width(dim), block_rows(dim));
        Self {
            width,
            rows: vec![Lanes::ZERO; len * width],
            bests: zeros(dim),
            first_stretch: None,
            best_of: vec![0; len],
            best_losses: vec![0.0; len],
            noise: Vec::new(),
        }
    }

    /// Gives the first `len` rows Gaussian noise of that deviation, unless it is zero.
    pub fn draw_noise(&mut self, seed: Seed, deviation: f64, len: usize) {
        if deviation > 0.0 {
            let mut stream = seed.stream(Role::Observation);
            self.noise.clear();
            self.noise.extend((0..len).map(|_| deviation * stream.sample::<f64>(StandardNormal)));
        }
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[Lanes] {
        &self.rows[row * self.width..][..self.width]
    }

    #[inline(always)]
    pub fn best(&self, row: usize) -> &[Lanes] {
        &self.bests[self.best_of[row] as usize * self.width..][..self.width]
    }

    #[inline(always)]
    pub fn stretch(&self, row: usize) -> Option<u64> {
        Some(self.first_stretch? + u64::from(self.best_of[row]))
    }

    /// The action's loss on that row without the noise, or zero if that is not known.
    #[inline(always)]
    pub fn expected_loss<S: Simd>(
        &self,
        simd: S,
        edge: Option<f64>,
        row: usize,
        action: &[Lanes],
    ) -> f64 {
        match edge {
            Some(edge) => {
                let (best, width) = (self.best(row), self.width);
                -edge * unrolled!(width in [1] => dot(simd, &best[..width], &action[..width]))
            }
            None => 0.0,
        }
    }
}

/// The block that holds `round`, and its rows from there up to round `end` at the most.
pub fn locate(dim: usize, round: u64, end: u64) -> (u64, std::ops::Range<usize>) {
    let len = block_rows(dim) as u64;
    let index = round / len;
    (index, (round % len) as usize..(end - index * len).min(len) as usize)
}

/// Copies `size` numbers for each round from `start` on into the rows of `out`.
pub fn read(
    sequence: &dyn Sequence,
    start: u64,
    size: usize,
    pick: fn(&Block, usize) -> &[f64],
    out: &mut [f64],
) {
    let (mut round, end) = (start, start + (out.len() / size) as u64);
    let (mut block, mut targets) = (Block::new(sequence.dim()), out.chunks_exact_mut(size));
    while round < end {
        let (index, rows) = locate(sequence.dim(), round, end);
        sequence.fill(index, rows.end, &mut block);
        round += rows.len() as u64;
        for (row, target) in rows.zip(&mut targets) {
            target.copy_from_slice(&pick(&block, row)[..size]);
        }
    }
}
