//! Tracking the outcomes of named options, of which higher ones are better.
//!
//! An outcome is the option's own mean, plus the effects of features, plus noise. Each part learns
//! from what the other leaves, and counts the other's variance as noise.
//!
//! | File | Job |
//! | --- | --- |
//! | `means.rs` | each option's mean, the level that all share, and the kinds of change |
//! | `means/population.rs` | what to expect of a new option |
//! | `means/restarts.rs` | the filters that believe in a change |
//! | `effects.rs` | how the context and the options' features move those means |
//! | `effects/inputs.rs`, `effects/lanes.rs` | those inputs, and what each lane expects of them |
//! | `block.rs` | the filters of one term |
//! | `outcomes.rs` | noise, tails and likelihoods |
//! | `tuning.rs` | the constants |

mod block;
mod effects;
mod means;
mod outcomes;
mod tuning;

pub use effects::{Context, Feature, SHARED, SLOTS, Term};
pub use means::Rates;
pub use tuning::Tuning;

use crate::checkpoint::saved;
use crate::error::{MOST_ROUNDS, Result, within};
use crate::math::lanes::*;
use crate::math::{larger, smaller, table};
use effects::{Effects, Moment};
use means::Means;
use outcomes::{LEAST_VARIANCE, Outcomes};

/// Most filters here are kept as checkpoints hold them, in plain arrays.
#[inline(always)]
fn load<S: Simd>(simd: S, eight: &[f64; LANES]) -> Wide<S> {
    Wide::load_array_ref(simd, eight)
}

#[derive(Clone, Debug)]
pub struct OptionModel {
    tuning: Tuning,
    outcomes: Outcomes,
    means: Means,
    effects: Effects,
    learned: u64,
    /// When the means last started again.
    began: u64,
}

/// What is expected of an option in a context.
#[derive(Clone, Copy, Debug)]
pub struct Prediction {
    pub mean: f64,
    /// That of the option's own mean, and that of the effects.
    pub variances: (f64, f64),
    pub noise: f64,
    /// About how long it is since the option was well tried.
    pub untried: f64,
    pub tries: f64,
    /// What the mean would gain if the population's were one standard error higher.
    pub hope: f64,
}

impl OptionModel {
    pub fn new(tuning: Tuning) -> Self {
        Self {
            tuning,
            outcomes: Outcomes::new(),
            means: Means::new(),
            effects: Effects::new(),
            learned: 0,
            began: 0,
        }
    }

    #[inline(always)]
    pub fn learned(&self) -> u64 {
        self.learned
    }

    /// Until it has one, its variances have no units.
    #[inline(always)]
    pub fn has_scale(&self) -> bool {
        self.outcomes.have_varied()
    }

    /// The lower and the higher outcome, if there have been exactly two.
    #[inline(always)]
    pub fn pair(&self) -> Option<(f64, f64)> {
        self.outcomes.pair()
    }

    /// The variance among options, and that of the noise.
    #[inline(always)]
    pub fn scales(&self) -> (f64, f64) {
        (self.means.state.spread, self.outcomes.0.noise)
    }

    /// The variance of the level that all options share.
    pub fn level_variance(&self) -> f64 {
        self.means.level_variance()
    }

    /// Records how far out an outcome is, and returns that.
    #[inline(always)]
    pub fn measure(&mut self, outcome: f64) -> f64 {
        self.outcomes.measure(outcome)
    }

    /// An outcome farther out may be a mistake, and is not to be learned from yet.
    #[inline(always)]
    pub fn limit(&self) -> f64 {
        self.outcomes.limit(&self.tuning)
    }

    /// The side on which a known option's outcome is far from all the recent ones, or zero.
    #[inline(always)]
    pub fn loudness(&self, id: u64, outcome: f64) -> i8 {
        let (gap, state) = (outcome - self.outcomes.0.usual, &self.outcomes.0);
        let is_loud = gap * gap > self.tuning.loud * (state.usual_square + self.means.state.spread)
            && state.values > 2
            && self.learned - self.began > 50
            && self.means.options.get(&id).is_some_and(|option| option.tries >= 5.0);
        if is_loud { gap.signum() as i8 } else { 0 }
    }

    /// Whether the scale has fallen so far that averages would take too long to follow.
    #[inline(always)]
    pub fn has_fallen_quiet(&self) -> bool {
        self.outcomes.0.values > 2
            && self.means.state.quiet > larger(self.tuning.long_quiet, 30.0 * self.outcomes.0.gap)
    }

    /// It keeps the effects of features.
    pub fn forget_means(&mut self) {
        (self.outcomes, self.means, self.began) = (Outcomes::new(), Means::new(), self.learned);
    }

    /// How often each option would have been played, had all been played alike.
    #[inline(always)]
    pub fn plays_of_each(&self, rates: &Rates) -> f64 {
        smaller(rates.now, rates.age) / (self.means.options.len() as f64).max(1.0)
    }

    #[inline(always)]
    fn moment(&self) -> Moment {
        let now = self.learned as f64 + 1.0;
        let age = smaller(now + self.tuning.first_rounds, self.tuning.longest_calm);
        Moment {
            now,
            age,
            is_pair: self.pair().is_some(),
            strength: self.tuning.strong_effects * self.outcomes.evenness(&self.tuning),
        }
    }

    /// Whether an action taken that many rounds before the latest belongs to a world that is gone.
    pub fn is_outdated(&self, lateness: f64) -> bool {
        self.means
            .since_joint_change((self.learned - self.began) as f64)
            .is_some_and(|since| lateness > since + 100.0)
    }

    /// To be called before options are asked about. `is_plain` if none will have terms.
    #[inline(always)]
    pub fn begin(&mut self, is_plain: bool) -> Rates {
        if !is_plain {
            self.effects.begin();
        }
        self.means.rates(
            &self.tuning,
            &self.outcomes,
            (self.learned - self.began) as f64 + 1.0,
            is_plain,
        )
    }

    /// The mean and the variance of those terms.
    #[inline(always)]
    pub fn effect<S: Simd>(
        &mut self,
        simd: S,
        terms: &[Term],
        context: &Context,
        is_exact: bool,
    ) -> (f64, f64) {
        if terms.is_empty() {
            return (0.0, 0.0);
        }
        let (mean, variance) =
            self.effects.predict(simd, &self.tuning, self.moment(), terms, context, is_exact);
        (mean, variance * self.outcomes.0.noise)
    }

    /// `effect` is what [`Self::effect`] gave for the option's terms.
    #[inline(always)]
    pub fn predict<S: Simd>(
        &self,
        simd: S,
        rates: &Rates,
        id: u64,
        effect: (f64, f64),
    ) -> Prediction {
        let belief = self.means.belief(simd, &self.tuning, rates, self.outcomes.0.noise, id);
        let (mean, mut within, mut noise) = (belief.mean + effect.0, belief.within, belief.noise);
        if let Some(pair) = self.outcomes.pair() {
            let own = larger(
                self.outcomes.pair_noise(pair, mean),
                if effect.1 > 0.0 { 0.5 * noise } else { 0.0 },
            );
            (within, noise) = (within * own / (noise + within), own);
        }
        Prediction {
            mean,
            variances: (within + belief.between, effect.1),
            noise,
            untried: belief.untried,
            tries: belief.tries,
            hope: belief.within / self.means.state.spread * self.means.state.mean_error,
        }
    }

    /// As much of a mean as outcomes allow.
    pub fn possible(&self, mean: f64) -> f64 {
        self.outcomes.pair().map_or(mean, |(low, high)| larger(smaller(mean, high), low))
    }

    /// An outcome that comes after those of `overtaken` later rounds may be late for being large. So it
    /// is no sign of a change, and only adds to what was known when its option was last played.
    #[inline(always)]
    pub fn learn<S: Simd>(
        &mut self,
        simd: S,
        id: u64,
        terms: &[Term],
        context: &Context,
        outcome: f64,
        overtaken: u64,
    ) {
        let had_scale = self.has_scale();
        self.outcomes.note(outcome);
        if !had_scale && self.has_scale() {
            self.means.state.spread = self.outcomes.0.noise;
        }
        // Effects wait for the scale, on which their prior depends.
        let is_plain = terms.is_empty() || !self.has_scale();
        let rates = self.begin(is_plain);
        let moment = self.moment();
        let Self { tuning, outcomes, means, effects, learned, .. } = self;
        *learned += 1;
        let (noise, zero) = (outcomes.0.noise, splat(simd, 0.0));
        let last = (overtaken > 0).then(|| means.last_played(id)).flatten();
        let (now, then) =
            last.map_or((rates.now, rates.now), |last| (last, rates.now - overtaken as f64));
        let own = means.forecast(simd, tuning, &rates.at(now), noise, id);
        let (mut lanes, mut rest) = ((zero, zero), (0.0, 0.0));
        if !is_plain {
            lanes = effects.forecast(simd, tuning, moment, terms, context);
            rest = effects.state.mix(lanes.0, lanes.1 * noise);
        }
        let (mean, variance) = (own.mean + rest.0, own.noise + own.variance + rest.1);
        if !(mean.abs() < 1e110 && variance > 0.0 && variance < 1e250) {
            *self = Self::new(self.tuning);
            return;
        }
        // With two values, a prediction beyond the one that came is no error.
        let (low, high) = match outcomes.pair() {
            Some((_, high)) if !is_plain && outcome == high => (f64::MIN, high),
            Some((low, _)) if !is_plain => (low, f64::MAX),
            _ => (f64::MIN, f64::MAX),
        };
        let (judge, residual) =
            (outcomes.judge(outcome, (mean, variance)), outcome - larger(smaller(mean, high), low));
        if outcomes.have_varied() && last.is_none() {
            means.weigh(tuning, &rates, &own, judge, rest);
        }
        means.learn(&own, own.mean + residual, rest, larger(then, 0.0));
        if !is_plain {
            let (predicted, variances) =
                (lanes.0 + own.mean, fma(lanes.1, noise, own.noise + own.variance));
            let is_beyond = predicted.simd_gt(high) | predicted.simd_lt(low);
            effects.learn(
                terms,
                context,
                outcome - predicted,
                is_beyond.select(zero, splat(simd, noise) / variances),
            );
            if last.is_none() {
                let judge =
                    judge.trusting(if outcomes.0.gap < tuning.normal_gap { 10.0 } else { 0.0 });
                let blur = lanes.1 * (noise * tuning.blur);
                effects.state.weigh(
                    tuning,
                    moment.age,
                    judge.likelihood(predicted, variances, Some(blur)),
                );
            }
        }
        let square = residual * residual * (own.noise / variance);
        means.close(&own, now, square, outcomes.memory(tuning));
        outcomes.learn(tuning, square, larger(1e-9 * means.state.spread, LEAST_VARIANCE));
        if outcomes.have_varied() {
            means.review(tuning, &rates, outcomes, is_plain);
        }
        let is_explained = outcomes.0.noise * tuning.explained < outcomes.0.unexplained;
        if is_explained && !is_plain && outcomes.pair().is_none() && moment.now < tuning.settling {
            self.settle();
        }
    }

    /// Until a context's effects were known, options were blamed for them, and no later round would
    /// clear one that is no longer played. So all that is an option's own is forgotten.
    #[cold]
    fn settle(&mut self) {
        let state = &mut self.outcomes.0;
        (state.unexplained, state.count) = (state.noise, smaller(state.count, 10.0));
        let centre = self.means.state.mean + self.means.state.level;
        (self.means, self.began) = (Means::new(), self.learned);
        (self.means.state.mean, self.means.state.spread) = (centre, state.noise);
        self.effects.state.restart(self.learned as f64 + 0.5);
    }

    pub fn save(&self) -> saved::OptionModel {
        saved::OptionModel {
            outcomes: self.outcomes.0.clone(),
            means: self.means.state.clone(),
            options: table::save(&self.means.options, Clone::clone),
            effects: self.effects.save(),
            learned: self.learned,
            began: self.began,
        }
    }

    /// No number is an index or a bound on a loop, and a state that predicts nonsense starts again.
    pub fn restore(saved: saved::OptionModel) -> Result<Self> {
        Ok(Self {
            tuning: Tuning::default(),
            outcomes: Outcomes(saved.outcomes),
            means: Means { state: saved.means, options: saved.options.into_iter().collect() },
            effects: Effects::restore(saved.effects)?,
            began: within("the start", saved.began, 0..=saved.learned)?,
            learned: within("the outcomes learned", saved.learned, 0..=MOST_ROUNDS)?,
        })
    }
}
