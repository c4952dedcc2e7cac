//! How often each direction has been tried of late.
//!
//! A change in an option that is never played cannot show in the losses, so no filter can come to
//! expect it. This is the covariance of a Kalman filter that expects it anyway: it grows every
//! round, and shrinks along the step from each action to the next. It needs no losses, so it also
//! counts actions whose losses have yet to come. In many dimensions only its diagonal is kept.

use serde::{Deserialize, Serialize};

use crate::error::{Result, all_within, ensure};
use crate::filter::NARROW;
use crate::math::lanes::*;
use crate::math::smaller;
use crate::math::vector::{add_scaled, dot, set_scaled};

/// What the variance grows by in a round. A try removes about that of a hundred rounds.
const GROWTH: f64 = 0.01;
/// Any direction with this much is as good as untried.
const MOST: f64 = 1e4;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Coverage {
    dim: usize,
    /// Row by row or as the diagonal, without the growth since the last step.
    covariance: Vec<Lanes>,
    growth: f64,
    previous: Vec<f64>,
    /// Room for a step in the features' own units, and for the covariance times it.
    #[serde(skip)]
    step: Vec<Lanes>,
    #[serde(skip)]
    cross: Vec<Lanes>,
}

fn rows(dim: usize) -> usize {
    if dim <= NARROW { dim } else { 1 }
}

impl Coverage {
    pub fn new(dim: usize) -> Self {
        let covariance = vec![Lanes::ZERO; rows(dim) * width(dim)];
        Self {
            dim,
            covariance,
            growth: 1.0,
            previous: vec![0.0; dim],
            step: zeros(dim),
            cross: zeros(dim),
        }
    }

    pub fn resume(&mut self, dim: usize) -> Result<()> {
        ensure!(
            (self.dim, self.previous.len(), self.covariance.len())
                == (dim, dim, rows(dim) * width(dim))
                && all_within(&self.previous, -1e20..=1e20)
                && all_within(flat(&self.covariance), f64::MIN..=f64::MAX)
                && (0.0..=MOST).contains(&self.growth),
            "the coverage is out of range"
        );
        (self.step, self.cross) = (zeros(dim), zeros(dim));
        Ok(())
    }

    /// The latest action.
    pub fn previous(&self) -> &[f64] {
        &self.previous
    }

    /// The squared length of the step between two actions, and its variance. In many dimensions,
    /// `step` and `cross` are left with the squares of its entries and their shares of that.
    #[inline(always)]
    fn project<S: Simd>(&mut self, simd: S, shape: &[f64]) -> (f64, f64) {
        let entries = flat_mut(&mut self.step).iter_mut().zip(shape);
        if self.dim > NARROW {
            entries.for_each(|(step, shape)| *step = smaller(*step * *step * shape, 100.0));
            let (mut square, mut variance) = (splat(simd, 0.0), splat(simd, 0.0));
            for ((cross, own), step) in self.cross.iter_mut().zip(&self.covariance).zip(&self.step)
            {
                cross.store((own.load(simd) + self.growth) * step.load(simd));
                (square, variance) = (square + step.load(simd), variance + cross.load(simd));
            }
            return (square.reduce_sum(), variance.reduce_sum().abs());
        }
        entries.for_each(|(step, shape)| *step = (*step * shape.sqrt()).clamp(-10.0, 10.0));
        set_scaled(simd, &mut self.cross, self.growth, &self.step);
        for (row, &entry) in self.covariance.chunks_exact(self.cross.len()).zip(flat(&self.step)) {
            add_scaled(simd, &mut self.cross, entry, row);
        }
        (dot(simd, &self.step, &self.step), dot(simd, &self.step, &self.cross).abs())
    }

    /// About how many times a round the gap between two actions has been tried.
    #[inline(always)]
    pub fn rate<S: Simd>(&mut self, simd: S, gap: impl Iterator<Item = f64>, shape: &[f64]) -> f64 {
        flat_mut(&mut self.step).iter_mut().zip(gap).for_each(|(step, gap)| *step = gap);
        let (square, variance) = self.project(simd, shape);
        GROWTH * square / (variance * variance + 1e-100)
    }

    #[inline(always)]
    pub fn note<S: Simd>(&mut self, simd: S, action: &[f64], shape: &[f64]) {
        self.growth = (self.growth + GROWTH).min(MOST);
        let mut moved = false;
        for ((step, previous), &entry) in
            flat_mut(&mut self.step).iter_mut().zip(&mut self.previous).zip(action)
        {
            (*step, moved) = (entry - *previous, moved | (entry != *previous));
            *previous = entry;
        }
        if !moved {
            return;
        }
        let shrink = -1.0 / (1.0 + self.project(simd, shape).1);
        // Directions that no action has would otherwise grow until rounding swamped the rest.
        let keep = 1.0 / (1.0 + self.growth / MOST);
        let growth = std::mem::take(&mut self.growth);
        if self.dim > NARROW {
            for (own, cross) in self.covariance.iter_mut().zip(&self.cross) {
                own.store((own.load(simd) + growth) * fma(cross.load(simd), shrink * keep, keep));
            }
            return;
        }
        for (index, row) in self.covariance.chunks_exact_mut(self.cross.len()).enumerate() {
            let factor = shrink * flat(&self.cross)[index];
            for (block, (entry, cross)) in row.iter_mut().zip(&self.cross).enumerate() {
                let grown = entry.load(simd) + unit_column(simd, growth, index, block);
                entry.store(fma(cross.load(simd), factor, grown) * keep);
            }
        }
    }
}
