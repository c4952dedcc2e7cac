//! Noise that depends on the action, such as one option's timeouts or another's large baskets.
//!
//! Each feature has the mean squared noise of the rounds in which it was present, shrunk towards
//! the overall one. An action's noise is the average over its features. A feature that is not
//! played keeps its own, so a calm on one option does not make another look safe.

use serde::{Deserialize, Serialize};

use crate::error::all_within;
use crate::math::lanes::*;

/// The overall noise counts this many times as much against a feature that seems quieter, since
/// taking one for quiet can stop it from being tried.
const QUIET_PRIOR: f64 = 5.0;
/// The rounds in a recent mean, and how far above it a mean may stay.
const RECENT: (f64, f64) = (20.0, 10.0);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FeatureNoise {
    variances: Vec<Lanes>,
    /// The same over far fewer rounds, to show a fall at once.
    recent: Vec<Lanes>,
    counts: Vec<Lanes>,
}

impl FeatureNoise {
    pub fn new(dim: usize) -> Self {
        Self { variances: zeros(dim), recent: zeros(dim), counts: zeros(dim) }
    }

    pub fn fits(&self, dim: usize) -> bool {
        let fits =
            |all: &&Vec<Lanes>| all.len() == width(dim) && all_within(flat(all), -1e250..=1e250);
        [&self.variances, &self.recent, &self.counts].iter().all(fits)
    }

    pub fn forget(&mut self) {
        self.counts.fill(Lanes::ZERO);
    }

    /// `presence` says how far each feature is present, from 0 to 1. The overall noise counts as
    /// `prior_count` rounds.
    #[inline(always)]
    pub fn of<S: Simd>(&self, simd: S, presence: &[Lanes], overall: f64, prior_count: f64) -> f64 {
        let (mut sum, mut total) = (splat(simd, 0.0), splat(simd, 0.0));
        for ((variance, count), presence) in self.variances.iter().zip(&self.counts).zip(presence) {
            let (own, count) = (variance.load(simd), count.load(simd));
            let prior = own
                .simd_lt(overall)
                .select(splat(simd, QUIET_PRIOR * prior_count), splat(simd, prior_count));
            let shrunk = fma(own, count, prior * overall) / (count + prior);
            sum = fma(shrunk, presence.load(simd), sum);
            total += presence.load(simd);
        }
        (sum.reduce_sum() + 1e-9 * overall) / (total.reduce_sum() + 1e-9)
    }

    /// With rare events a recent mean says little, and there is a `ceiling` in its place.
    #[inline(always)]
    pub fn learn<S: Simd>(
        &mut self,
        simd: S,
        presence: &[Lanes],
        square: f64,
        memory: f64,
        ceiling: Option<f64>,
    ) {
        let each = self.variances.iter_mut().zip(&mut self.recent).zip(&mut self.counts);
        for (((variance, recent), count), presence) in each.zip(presence) {
            let presence = presence.load(simd);
            count.store((count.load(simd) + presence).min(memory));
            let rate = presence / count.load(simd).max(1e-100);
            let fast = rate.max(presence * (1.0 / RECENT.0));
            recent.store(fma(square - recent.load(simd), fast, recent.load(simd)));
            let most = match ceiling {
                Some(ceiling) => splat(simd, ceiling),
                None => recent.load(simd) * RECENT.1,
            };
            variance.store(fma(square - variance.load(simd), rate, variance.load(simd)).min(most));
        }
    }
}
