//! Tracking the outcomes of named options, of which higher ones are better.
//!
//! An outcome is a level that all options share, plus the option's own mean, plus the effects of
//! features, plus noise. The means and the effects each learn from what the other leaves, and count
//! the other's variance as noise.
//!
//! | File | Job |
//! | --- | --- |
//! | `means.rs` | the level, and each option's mean |
//! | `changes.rs` | what may have happened to them |
//! | `effects.rs` | how the context and the options' features move those means |
//! | `effects/inputs.rs`, `effects/lanes.rs` | those inputs, and what each lane expects of them |
//! | `block.rs` | the filters of one term |
//! | `learn.rs` | one outcome through them all |
//! | `tuning.rs` | the constants |

mod block;
mod changes;
mod effects;
mod learn;
mod means;
mod tuning;

pub use changes::clock;
pub use effects::{Context, Feature, SHARED, SLOTS, Term};
pub use learn::{Forecast, Turn};
pub use means::Scales;

use serde::{Deserialize, Serialize};

use super::variance::Variance;
use crate::error::{MOST_ROUNDS, Result, within};
use crate::math::lanes::*;
use crate::math::{between, smaller};
use crate::saved;
use effects::{Effects, Moment};
use means::{Belief, Means};
use tuning::OPTIONS;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OptionModel {
    /// Outcomes are measured from this, which follows each leap.
    origin: f64,
    noise: Variance,
    /// The most that it has been of late.
    loudest: f64,
    /// The different outcomes so far in rising order, up to three.
    values: Vec<f64>,
    /// What is usually expected of the option that is played, above the level.
    usual: f64,
    means: Means,
    effects: Effects,
    learned: u64,
}

/// What is expected of an option in a context, above the level.
#[derive(Clone, Copy, Debug)]
pub struct Prediction {
    pub mean: f64,
    /// That of the option's own mean, and that of the effects.
    pub variances: [f64; 2],
    pub noise: f64,
    /// The odds that it has risen unseen above the rest, for each unit of the chance of that over the clock.
    pub risen: f64,
}

impl Default for OptionModel {
    fn default() -> Self {
        let (noise, means, effects) = (Variance::UNKNOWN, Means::new(), Effects::new());
        Self {
            origin: 0.0,
            noise,
            loudest: 0.0,
            values: Vec::new(),
            usual: 0.0,
            means,
            effects,
            learned: 0,
        }
    }
}

impl OptionModel {
    #[inline(always)]
    pub fn learned(&self) -> u64 {
        self.learned
    }

    /// Until outcomes have differed, its variances have no units.
    #[inline(always)]
    pub fn has_scale(&self) -> bool {
        self.noise.value > 0.0 || self.means.have_spread()
    }

    /// The lower and the higher outcome, if there have been exactly two.
    #[inline(always)]
    pub fn pair(&self) -> Option<[f64; 2]> {
        self.values[..].try_into().ok()
    }

    #[inline(always)]
    pub fn scales(&self) -> Scales {
        self.means.scales(self.learned as f64, &self.noise)
    }

    /// In a round: the chance of a change, and the part of the means' variance that drifts.
    #[inline(always)]
    pub fn rates<S: Simd>(&self, simd: S) -> (f64, f64) {
        self.means.changes.rates(simd, self.learned as f64)
    }

    /// The chance that the level moves.
    #[inline(always)]
    pub fn moving<S: Simd>(&self, simd: S) -> f64 {
        self.means.changes.family(simd, changes::MOVING).1
    }

    #[inline(always)]
    pub fn level<S: Simd>(&self, simd: S) -> f64 {
        self.origin + self.means.level(simd)
    }

    #[inline(always)]
    fn moment(&self) -> Moment {
        let (now, events) = (self.learned as f64, self.noise.kurtosis() * self.noise.value);
        let evenness = OPTIONS.even_tails * (self.loudest + 1e-290) / (events + 1e-290);
        let strength = OPTIONS.strong_effects * smaller(evenness, 1.0);
        Moment { now: now + 1.0, clock: clock(now), is_pair: self.pair().is_some(), strength }
    }

    /// To be called before the terms of a new context are asked about.
    #[inline(always)]
    pub fn begin(&mut self) {
        self.effects.begin();
    }

    /// The mean and the variance of those terms.
    #[inline(always)]
    pub fn effect<S: Simd>(
        &mut self,
        simd: S,
        scales: &Scales,
        terms: &[Term],
        context: &Context,
        is_exact: bool,
    ) -> (f64, f64) {
        if terms.is_empty() {
            return (0.0, 0.0);
        }
        let (mean, variance) = self.effects.predict(simd, self.moment(), terms, context, is_exact);
        (mean, variance * scales.noise)
    }

    /// `effect` is what [`Self::effect`] gave for the option's terms.
    #[inline(always)]
    pub fn predict<S: Simd>(
        &self,
        simd: S,
        scales: &Scales,
        id: u64,
        effect: (f64, f64),
    ) -> Prediction {
        let own = self.means.get(id);
        let Belief { mean, variance, noise } = self.means.belief(simd, scales, own);
        let risen = own.risen_by(scales.now);
        Prediction { mean: mean + effect.0, variances: [variance, effect.1], noise, risen }
    }

    /// With a gain that is still in doubt. The option is tried far more often until that has been
    /// cleared, or would no longer make it a rival if it counted.
    #[cold]
    pub fn followed_up(&self, prediction: Prediction, id: u64, gain: f64) -> Prediction {
        let hope = prediction.mean + OPTIONS.hope * gain / (self.means.get(id).tries + 1.0);
        Prediction {
            risen: prediction.risen * if hope > self.usual { OPTIONS.follow_up } else { 1.0 },
            ..prediction
        }
    }

    /// The option's expected outcome, and the variance of that.
    pub fn estimate<S: Simd>(
        &self,
        simd: S,
        scales: &Scales,
        id: u64,
        effect: (f64, f64),
    ) -> (f64, f64) {
        let mean = self.level(simd) + self.predict(simd, scales, id, effect).mean;
        let variance = self.means.whole_variance(simd, scales, self.means.get(id)) + effect.1;
        (self.pair().map_or(mean, |[low, high]| between(mean, low, high)), variance)
    }

    pub fn summary(&self) -> saved::OptionModel {
        let scales = self.scales();
        let (level, doubt) =
            vectorized!(simd => (self.level(simd), self.means.level_variance(simd)));
        saved::OptionModel {
            learned: self.learned,
            level,
            level_variance: doubt * scales.noise,
            level_moves: self.means.changes.moving(),
            spread: self.means.shown_spread(),
            noise: self.noise.summary(),
            values: self.values.clone(),
            options: self.means.summary(&scales),
            effects: self.effects.summary(self.moment()),
        }
    }

    pub fn from_summary(summary: saved::OptionModel) -> Result<Self> {
        let noise = summary.noise.into();
        let mut model = Self {
            means: Means::from_summary(&summary, &noise),
            origin: summary.level,
            loudest: summary.noise.variance,
            noise,
            values: summary.values,
            learned: summary.learned,
            ..Self::default()
        };
        model.effects = Effects::from_summary(summary.effects, model.moment())?;
        model.check().map(|()| model)
    }

    /// Numbers that make no sense are let in: they end in even choices, and in estimates of ignorance.
    pub fn check(&self) -> Result<()> {
        within("the outcomes learned", self.learned, 0..=MOST_ROUNDS)?;
        self.values
            .iter()
            .try_for_each(|&one| within("an outcome", one, -1e101..=1e101).map(drop))?;
        self.means.check().and_then(|()| self.effects.check())
    }
}
