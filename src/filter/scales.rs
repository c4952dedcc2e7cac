//! How large the signal and the noise are, learned from the losses alone.
//!
//! All the filters share these. With a noise level each, they would compete on it, and on losses
//! that are mostly zero the one that expects nothing at all would win.

use serde::{Deserialize, Serialize};

use super::covariance::Prior;
use super::tails::Skew;
use super::tuning::BANK;
use crate::error::all_within;
use crate::math::{larger, smaller};
use crate::saved;

/// No variance is smaller, so that all can be divided by.
const LEAST_VARIANCE: f64 = 1e-220;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Scales {
    /// The variance of a fresh theta along one unit of the prior's shape.
    pub signal: f64,
    pub noise: f64,
    /// The same over far fewer rounds.
    recent: f64,
    /// A running median of the change from one loss to the next, ties left out. Zero until the
    /// losses have shown any scale.
    change: f64,
    last_loss: f64,
    /// The recent fraction of losses that equalled the one before.
    ties: f64,
    /// The usual variance of a fresh theta's loss, over `signal`.
    feature_square: f64,
    /// The rounds that `noise` averages.
    count: f64,
    /// Consecutive changes above that median or, if negative, below it.
    trend: f64,
    /// Consecutive rounds that were far louder than expected.
    streak: f64,
    /// The least squared residual among them.
    mildest: f64,
    /// The rounds that `feature_square` averages.
    feature_count: f64,
    /// The usual rounds from one large residual to the next, and those since the last.
    gap: f64,
    wait: f64,
    /// Consecutive changes that were nothing beside the noise, while the tails were lopsided.
    quiet: f64,
}

impl Default for Scales {
    fn default() -> Self {
        Self {
            signal: 1.0,
            noise: 1.0,
            recent: 1.0,
            change: 0.0,
            last_loss: 0.0,
            ties: 0.0,
            feature_square: 1.0,
            count: 0.0,
            trend: 0.0,
            streak: 0.0,
            mildest: 0.0,
            feature_count: 0.0,
            gap: 10.0,
            wait: 0.0,
            quiet: 0.0,
        }
    }
}

impl Scales {
    pub fn are_known(&self) -> bool {
        self.change > 0.0
    }

    /// The usual change between losses, and the share of them with none.
    pub fn changes(&self) -> (f64, f64) {
        (self.change, self.ties)
    }

    pub fn from_summary(belief: &saved::LinearBelief, learned: f64) -> Self {
        let &saved::LinearBelief { signal, noise, change, ties, .. } = belief;
        Self {
            signal,
            noise,
            recent: noise,
            change,
            ties,
            count: learned.max(1.0),
            ..Self::default()
        }
    }

    pub fn fit(&self) -> bool {
        let Self { signal, noise, feature_square, gap, count, feature_count, change, ties, .. } =
            *self;
        all_within(&[signal, noise, feature_square, gap], f64::MIN_POSITIVE..=f64::MAX)
            && all_within(&[count, feature_count, change, ties, self.wait], 0.0..=f64::MAX)
            && all_within(
                &[self.recent, self.last_loss, self.trend, self.mildest],
                f64::MIN..=f64::MAX,
            )
    }

    #[inline(always)]
    pub fn prior<'a>(&self, shape: &'a [f64], squares: &'a [f64]) -> Prior<'a> {
        Prior { signal: self.signal, shape, squares, noise: self.noise }
    }

    #[inline(always)]
    pub fn signal_to_noise(&self) -> f64 {
        self.loss_variance() / self.noise
    }

    /// The variance of a fresh theta's loss.
    #[inline(always)]
    pub fn loss_variance(&self) -> f64 {
        self.signal * self.feature_square
    }

    #[inline(always)]
    pub fn note_features(&mut self, square: f64) {
        self.feature_count = smaller(self.feature_count + 1.0, BANK.signal_memory);
        self.feature_square += (larger(square, 1e-2) - self.feature_square) / self.feature_count;
    }

    /// Takes the changes between losses to be mostly noise.
    pub fn blame_noise(&mut self) {
        self.noise = larger(self.noise, 0.5 * self.change * self.change);
    }

    /// Starts again, from one squared residual.
    pub fn reset(&mut self, square: f64) {
        self.noise = larger(square, LEAST_VARIANCE);
        self.signal = larger(self.noise / self.feature_square, LEAST_VARIANCE);
        (self.change, self.recent) = (self.noise.sqrt(), self.noise);
        (self.count, self.streak, self.quiet) = (1.0, 0.0, 0.0);
    }

    /// After a reset, for tails that are already known.
    pub fn add_skew(&mut self, Skew { variance, gap }: Skew) {
        self.noise = larger(self.noise, variance);
        self.signal = larger(self.signal, self.noise / self.feature_square);
        self.gap = smaller(gap, BANK.longest_gap);
        // Only what is known of the tails is held so firmly, not a first guess that is larger.
        self.count = larger(BANK.prior_events * self.gap * (variance / self.noise), 1.0);
    }

    /// A residual beyond this is an outlier, if it is also many deviations out. Rare events among
    /// tied losses, such as clicks, stay inside.
    #[inline(always)]
    pub fn usual_square(&self) -> f64 {
        BANK.usual_change * self.change * self.change
    }

    /// Whether the noise is that of rare events: among tied losses, or in lopsided tails.
    #[inline(always)]
    pub fn are_skewed(&self, tail_limit: f64) -> bool {
        self.ties > BANK.many_ties || tail_limit > 0.0
    }

    /// The rounds over which noise is averaged, and those that the overall noise counts for in a
    /// feature's own. With rare events, both must hold enough of them.
    #[inline(always)]
    pub fn memories(&self, is_skewed: bool) -> (f64, f64) {
        let gap =
            if is_skewed { smaller(self.gap + 0.1 * self.wait, BANK.longest_gap) } else { 0.0 };
        (
            larger(BANK.noise_memory, BANK.noise_events * gap),
            larger(BANK.prior_rounds, BANK.prior_events * gap),
        )
    }

    pub fn have_fallen(&self) -> bool {
        self.quiet > larger(BANK.noise_memory, BANK.noise_events * self.gap)
    }

    /// `square` and `expected` are the mixture's squared residual and its predicted value.
    /// Returns whether the losses have grown out of all proportion.
    #[inline(always)]
    pub fn watch(&mut self, loss: f64, square: f64, expected: f64, is_lopsided: bool) -> bool {
        let change = (loss - self.last_loss).abs();
        self.last_loss = loss;
        self.ties += (f64::from(u8::from(change == 0.0)) - self.ties) * 0.05;
        if change > 0.0 {
            let side = 1.0_f64.copysign(change - self.change);
            self.trend = larger(self.trend * side, 0.0) * side + side;
            // A long run on one side means that the median is far off, so the steps grow.
            let step = 1.0 + larger(0.05 * larger(self.trend.abs() - 4.0, 1.0), 1.0 / self.count);
            self.change =
                (self.change * if side > 0.0 { step } else { 1.0 / step }).clamp(1e-110, 1e101);
        }
        let is_quiet = is_lopsided && change * change < 1e-4 * self.noise;
        (self.quiet, self.wait) = (if is_quiet { self.quiet + 1.0 } else { 0.0 }, self.wait + 1.0);
        if square > 3.0 * expected {
            (self.gap, self.wait) =
                (self.gap + 0.1 * (smaller(self.wait, BANK.longest_gap) - self.gap), 0.0);
        }
        let loud = square > BANK.loud * expected;
        self.mildest = if self.streak > 0.0 { smaller(self.mildest, square) } else { square };
        self.streak = if loud { self.streak + 1.0 } else { 0.0 };
        let grown = self.streak >= BANK.loud_streak;
        if grown {
            self.reset(self.mildest);
        }
        grown
    }

    /// `square` is this round's estimate of the noise, and `signal` the filters' own.
    #[inline(always)]
    pub fn learn(&mut self, square: f64, signal: f64, memory: f64, ceiling: f64, is_skewed: bool) {
        self.count = smaller(self.count + 1.0, memory);
        let rate = 1.0 / smaller(self.count, BANK.recent_noise);
        self.recent += (square - self.recent) * rate;
        if !is_skewed && self.noise > BANK.noise_fall * self.recent {
            self.count = smaller(self.count, BANK.recent_noise);
        }
        self.noise += (square - self.noise) * (1.0 / self.count);
        self.signal += (signal - self.signal) * (1.0 / smaller(self.count, BANK.signal_memory));
        // An average is slow to fall by orders of magnitude, so both have a ceiling that is not.
        (self.noise, self.signal) =
            (smaller(self.noise, ceiling), smaller(self.signal, 10.0 * signal));
        self.signal = larger(
            larger(self.signal, BANK.least_signal * self.noise / self.feature_square),
            LEAST_VARIANCE,
        );
        // Without this floor, covariances would shrink into their own rounding errors.
        self.noise =
            larger(larger(self.noise, 1e-9 * self.signal * self.feature_square), LEAST_VARIANCE);
    }
}
