//! The noise of the losses.

use serde::{Deserialize, Serialize};

use super::tuning::*;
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Noise {
    pub variance: f64,
    pub count: f64,
    /// The recent mean of the squared residuals over their variances.
    pub recent: f64,
    /// Its kurtosis over a Gaussian's, as the usual residuals show it and as the outlying do.
    pub kurtosis: f64,
    pub tail_kurtosis: f64,
}

impl Noise {
    /// A variance that counts as that many events.
    pub fn new(variance: f64, events: f64, rarity: f64) -> Self {
        Self {
            variance,
            count: events * rarity,
            recent: 1.0,
            kurtosis: rarity.min(4.0),
            tail_kurtosis: rarity,
        }
    }

    /// One for Gaussian noise, and about a third of the rounds from one rare event to the next.
    #[inline(always)]
    pub fn rarity(&self) -> f64 {
        larger(larger(self.kurtosis, self.tail_kurtosis), 1.0)
    }

    #[inline(always)]
    pub fn trusted(&self) -> f64 {
        QUADRATIC.trusted / self.rarity().sqrt().sqrt()
    }

    /// A step of Fisher scoring. `distance` is a squared residual over its variance, and `share` is
    /// the part of that variance that was noise. After a steep fall, this returns the factor by
    /// which the rest of it must fall too.
    #[inline(always)]
    pub fn learn(&mut self, distance: f64, share: f64, floor: f64) -> Option<f64> {
        let (rarity, Self { variance, count, recent, kurtosis, .. }) = (self.rarity(), self);
        *kurtosis += (smaller(distance, QUADRATIC.outlying).powi(2) / 3.0 - *kurtosis)
            / QUADRATIC.noise_memory;
        let (short, mut fall) = (QUADRATIC.recent_noise * rarity, 1.0);
        *count = smaller(*count + share * share, QUADRATIC.noise_memory * rarity);
        *recent += (distance - *recent) / short;
        *variance *= 1.0 + larger(share * (distance - 1.0) / (*count + 1.0), -0.5);
        // A long average is slow to change by orders of magnitude.
        if QUADRATIC.noise_change * *recent < 1.0 {
            (fall, *count) = (2.0 * *recent, smaller(*count, 0.5 * short));
            *recent *= QUADRATIC.recent_after_fall;
        } else if *recent > QUADRATIC.noise_change {
            *count = smaller(*count, 2.0 * short);
        }
        // At the floor, residuals are too small whatever the rest is.
        let rest = if *variance * fall > floor { fall / larger(1.0 - share, fall) } else { 1.0 };
        *variance = larger(*variance * fall, floor);
        (fall < 1.0).then_some(rest)
    }
}
