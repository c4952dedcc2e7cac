//! How fast a level that all actions share moves.
//!
//! Eight moving averages of the residuals are weighed by their predictions. Their mean rate k is the
//! gain at which a Kalman filter settles if the level's step has k^2 / (1 - k) of the noise's variance.

use serde::{Deserialize, Serialize};

use super::hypotheses::evidence;
use crate::constants::constants;
use crate::math::lanes::*;
use crate::math::smaller;

constants! {
    PACE: Tuning {
        /// The chance of a change to each rate in a round, times the rarity of large residuals.
        share: 3e-6,
        /// The part of the gap between each average and the filters' level that is lost in a round.
        leak: 1e-3,
    }
}

/// The first stands still.
const RATES: Lanes = Lanes([0.0, 0.004, 0.012, 0.03, 0.08, 0.2, 0.45, 0.8]);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pace {
    /// Each average, less the filters' level.
    gaps: Lanes,
    weights: Lanes,
    rate: f64,
}

impl Pace {
    /// Each rate is at first `falling` times as likely as the last.
    pub fn new(falling: f64) -> Self {
        let weights = Lanes(Lanes::INDICES.map(|lane| libm::pow(falling, lane)));
        let total: f64 = weights.iter().sum();
        Self { gaps: Lanes::ZERO, weights: Lanes(weights.map(|own| own / total)), rate: 0.0 }
    }

    /// The variance of the level's step, over that of the noise.
    #[inline(always)]
    pub fn wander(&self) -> f64 {
        self.rate * self.rate / (1.0 - self.rate)
    }

    /// `share` is the part of the residual's variance that is noise.
    #[inline(always)]
    pub fn learn<S: Simd>(
        &mut self,
        simd: S,
        residual: f64,
        variance: f64,
        share: f64,
        rarity: f64,
    ) {
        let (rates, gaps, weights) =
            (RATES.load(simd), self.gaps.load(simd), self.weights.load(simd));
        let mean = (weights * gaps).reduce_sum();
        let weights = weights * evidence(gaps - mean, residual - mean, variance);
        let weights = fma(weights, 1.0 / weights.reduce_sum(), PACE.share / rarity);
        let moved = fma(fma(rates, residual - gaps, -self.rate * residual), share, gaps);
        // Rounding takes a gap to zero, rather than through the slow subnormal floats.
        self.gaps.store(fma(moved, 1.0 - PACE.leak, 1e-200) - 1e-200);
        self.weights.store(weights);
        self.rate = smaller((weights * rates).reduce_sum(), RATES[LANES - 1]);
    }
}
