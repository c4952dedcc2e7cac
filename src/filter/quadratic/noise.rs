//! What is in a loss besides the knobs: noise, and a baseline that wanders.

use super::tuning::*;
use crate::checkpoint::saved;
use crate::math::elementary::exp;
use crate::math::lanes::*;
use crate::math::{larger, smaller};

/// A likelihood ratio from a Gaussian's gain in log-density. Beyond `trusted`, either way, it grows
/// only in proportion: a skewed loss is far less evidence than a Gaussian makes it.
#[inline(always)]
pub fn tempered<S: Simd>(gain: Wide<S>, trusted: f64) -> Wide<S> {
    let kept = gain.max(-trusted).min(trusted);
    let rest = gain - kept;
    exp(kept) * (rest.max(0.0).min(1e6) + 1.0) / ((-rest).max(0.0).min(1e6) + 1.0)
}

#[derive(Clone, Debug)]
pub struct Noise(pub saved::Noise);

impl Noise {
    /// A variance that counts as that many events.
    pub fn new(variance: f64, events: f64, rarity: f64) -> Self {
        Self(saved::Noise {
            variance,
            count: events * rarity,
            recent: 1.0,
            kurtosis: rarity.min(4.0),
            tail_kurtosis: rarity,
        })
    }

    /// One for Gaussian noise, and about a third of the rounds from one rare event to the next.
    #[inline(always)]
    pub fn rarity(&self) -> f64 {
        larger(larger(self.0.kurtosis, self.0.tail_kurtosis), 1.0)
    }

    #[inline(always)]
    pub fn trusted(&self) -> f64 {
        TRUSTED / self.rarity().sqrt().sqrt()
    }

    /// A step of Fisher scoring. `distance` is a squared residual over its variance, and `share` is
    /// the part of that variance that was noise. After a steep fall, this returns the factor by
    /// which the rest of it must fall too.
    #[inline(always)]
    pub fn learn(&mut self, distance: f64, share: f64, floor: f64) -> Option<f64> {
        let (rarity, saved::Noise { variance, count, recent, kurtosis, .. }) =
            (self.rarity(), &mut self.0);
        *kurtosis += (smaller(distance, OUTLYING).powi(2) / 3.0 - *kurtosis) / NOISE_MEMORY;
        let (short, mut fall) = (RECENT_NOISE * rarity, 1.0);
        *count = smaller(*count + share * share, NOISE_MEMORY * rarity);
        *recent += (distance - *recent) / short;
        *variance *= 1.0 + larger(share * (distance - 1.0) / (*count + 1.0), -0.5);
        // A long average is slow to change by orders of magnitude.
        if NOISE_CHANGE * *recent < 1.0 {
            (fall, *count) = (2.0 * *recent, smaller(*count, 0.5 * short));
            *recent *= RECENT_AFTER_FALL;
        } else if *recent > NOISE_CHANGE {
            *count = smaller(*count, 2.0 * short);
        }
        // At the floor, residuals are too small whatever the rest is.
        let rest = if *variance * fall > floor { fall / larger(1.0 - share, fall) } else { 1.0 };
        *variance = larger(*variance * fall, floor);
        (fall < 1.0).then_some(rest)
    }
}

/// Eight moving averages of the residuals, weighted by their predictions. They say how fast the
/// filters' level must move, which would otherwise take filters of its own.
#[derive(Clone, Debug)]
pub struct Baseline(pub saved::Baseline);

impl Baseline {
    pub fn new() -> Self {
        let weights = std::array::from_fn(|lane| 0.5 / f64::from(1 << lane));
        Self(saved::Baseline { gaps: [0.0; LANES], weights, rate: 0.0 })
    }

    /// Returns the variance of the baseline's step, over that of the noise.
    #[inline(always)]
    pub fn learn<S: Simd>(&mut self, simd: S, residual: f64, variance: f64, noise: &Noise) -> f64 {
        let saved::Baseline { gaps, weights, rate } = &mut self.0;
        let (rates, share) = (Lanes(BASELINE_RATES).load(simd), noise.0.variance / variance);
        let errors = residual - Wide::load_array_ref(simd, gaps);
        let gains = (residual * residual - errors * errors) * (0.5 / variance);
        let new = Wide::load_array_ref(simd, weights) * tempered(gains, noise.trusted());
        let new = fma(new, 1.0 / new.reduce_sum(), BASELINE_SHARE / noise.rarity());
        let moved =
            fma(fma(rates, errors, -*rate * residual), share, Wide::load_array_ref(simd, gaps));
        (moved * BASELINE_FADE).store_array(gaps);
        new.store_array(weights);
        *rate = smaller((new * rates).reduce_sum(), BASELINE_RATES[LANES - 1]);
        *rate * *rate / (1.0 - *rate)
    }
}
