//! A choice among named options, in a context.
//!
//! It is not from the paper, and has no worst-case regret bound. A [`Vocabulary`] turns keys and
//! values into numbers, an [`OptionModel`] learns from the outcomes, and a [`Policy`] turns its
//! predictions into probabilities. Asking changes nothing but the random stream.

mod arms;
mod intake;
mod policy;

pub use arms::Arms;
pub use policy::Tuning;

use std::sync::Arc;

use serde::Deserialize;

use crate::capabilities::{Capabilities, Decide, Fact};
use crate::checkpoint::saved;
use crate::choice::{Decision, Fields, LARGEST_NUMBER, Options};
use crate::error::{Error, Result, within};
use crate::features::Vocabulary;
use crate::filter::options::{self, Context, Feature, OptionModel, Rates, SHARED, Term};
use crate::learner::{Declaration, Feedback, Learner, Outcome};
use crate::math::lanes::*;
use crate::math::random::{Role, Seed, Stream};
use crate::sets::ActionSet;
use intake::Held;
use policy::{Policy, Setting};

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    maximize: bool,
    explore: f64,
    seed: Seed,
}

#[derive(Clone, Debug)]
pub struct Chooser {
    maximize: bool,
    explore: f64,
    stream: Stream,
    model: OptionModel,
    policy: Policy,
    context_words: Vocabulary,
    option_words: Vocabulary,
    /// As a gain.
    origin: Option<f64>,
    /// The first outcomes, and then those too far out to believe yet.
    held: Vec<Held>,
    /// The loud outcomes in a row, above the usual or, if negative, below.
    streak: i8,
    /// The usual number of outcomes learned between an ask and its own.
    lateness: f64,
    /// The latest turn whose outcome has come.
    newest: u64,
    /// Room for features, and for a context and an option as the model takes them.
    features: Vec<Feature>,
    context: Context,
    terms: Vec<Term>,
}

impl Chooser {
    pub fn new(Settings { maximize, explore, seed }: Settings) -> Result<Self> {
        let (policy, context_words, option_words, held, features, context, terms) =
            Default::default();
        Ok(Self {
            maximize,
            explore: within("explore", explore, 0.0..=1.0)?,
            stream: seed.stream(Role::Direction),
            model: OptionModel::new(options::Tuning::default()),
            policy,
            context_words,
            option_words,
            origin: None,
            held,
            streak: 0,
            lateness: 0.0,
            newest: 0,
            features,
            context,
            terms,
        })
    }

    /// For one that has learned nothing. Checkpoints do not keep the tunings.
    pub fn retune(&mut self, model: options::Tuning, policy: Tuning) {
        (self.model, self.policy.tuning) = (OptionModel::new(model), policy);
    }

    pub fn restore(saved: saved::Chooser) -> Result<Self> {
        let saved::Chooser { maximize, explore, origin, streak, lateness, newest, .. } = saved;
        let numbers = || LARGEST_NUMBER * -2.0..=2.0 * LARGEST_NUMBER;
        let restore = |(options, decision, gain, size): (_, _, f64, f64)| {
            let options = [Arc::new(Options::restore(&options)?)];
            let decision = Decision::restore(&decision, &options)?;
            Ok(Held {
                decision,
                gain: within("an outcome", gain, numbers())?,
                size: within("a distance", size, 0.0..=1e110)?,
            })
        };
        Ok(Self {
            stream: Stream::restore(&saved.stream),
            model: OptionModel::restore(saved.model)?,
            context_words: Vocabulary::restore(saved.context_words)?,
            option_words: Vocabulary::restore(saved.option_words)?,
            origin: origin.map(|origin| within("the origin", origin, numbers())).transpose()?,
            held: saved.held.into_iter().map(restore).collect::<Result<_>>()?,
            streak,
            lateness: within("the lateness", lateness, 0.0..=1e20)?,
            newest,
            ..Self::new(Settings { maximize, explore, seed: Seed::default() })?
        })
    }

    /// An outcome as a gain, or back.
    #[inline(always)]
    fn signed(&self, outcome: f64) -> f64 {
        if self.maximize { outcome } else { 0.0 - outcome }
    }

    #[inline(always)]
    fn set_context(&mut self, context: &Fields) {
        self.features.clear();
        self.context_words.encode(&context.all, &mut self.features);
        self.context.set(&self.features);
    }

    /// Those of that option. They begin with [`SHARED`] if there is a context.
    #[inline(always)]
    fn set_terms(&mut self, options: &Options, index: usize) {
        self.terms.clear();
        if !self.context.is_empty() {
            self.terms.extend([SHARED, Term { id: options.id(index), factor: 1.0, is_own: true }]);
        }
        self.features.clear();
        self.option_words.encode(options.features_of(index), &mut self.features);
        let present = self.features.iter().filter(|feature| feature.value.abs() > 1e-6);
        self.terms.extend(present.map(|feature| Term {
            id: feature.id,
            factor: feature.value,
            is_own: false,
        }));
    }

    #[inline(always)]
    fn begin(&mut self, options: &Options, context: &Fields) -> Rates {
        self.set_context(context);
        self.model.begin(self.context.is_empty() && options.features.all.is_empty())
    }

    #[inline(always)]
    fn weigh<S: Simd>(&mut self, simd: S, options: &Options, context: &Fields) {
        self.policy.begin(options.len(), self.lateness);
        if !self.model.has_scale() {
            return self.policy.spread_evenly();
        }
        let rates = self.begin(options, context);
        let fewest =
            self.policy.fewest_tries(self.model.plays_of_each(&rates), self.model.pair().is_some());
        // What all options share moves none ahead, so its variance is no reason to explore.
        let shared = usize::from(!self.context.is_empty());
        let (common, _) = self.model.effect(simd, &[SHARED][..shared], &self.context, false);
        for index in 0..options.len() {
            self.set_terms(options, index);
            let (mean, variance) =
                self.model.effect(simd, &self.terms[shared..], &self.context, false);
            let id = options.id(index);
            let prediction = self.model.predict(simd, &rates, id, (common + mean, variance));
            let wanted = if self.held.is_empty() {
                fewest
            } else {
                fewest * self.policy.tuning.lead.powi(self.jackpots(id))
            };
            self.policy.set(index, prediction, wanted);
        }
        self.policy.weigh(
            simd,
            Setting { rates: &rates, scales: self.model.scales(), explore: self.explore },
        );
    }
}

impl Decide for Chooser {
    fn probabilities(&mut self, options: &Options, context: &Fields) -> &[f64] {
        vectorized!(simd => self.weigh(simd, options, context));
        self.policy.probabilities()
    }

    fn decide(&mut self, options: Arc<Options>, context: Fields) -> Decision {
        self.probabilities(&options, &context);
        let index = self.policy.option_at(self.stream.uniform());
        let (probability, learned) =
            (self.policy.probabilities()[index], Some(self.model.learned()));
        Decision { options, context, index, probability, learned }
    }

    fn estimate(
        &mut self,
        options: &Options,
        context: &Fields,
        is_exact: bool,
        out: &mut Vec<(f64, f64)>,
    ) {
        let origin = self.origin.unwrap_or_else(|| self.median());
        let unknown =
            self.held.iter().map(|held| held.size).reduce(f64::min).filter(|&size| size > 0.0);
        let unknown = (
            self.signed(origin),
            unknown.unwrap_or(1.0) / (1.0 + self.model.learned() as f64).sqrt(),
        );
        let (rates, level) = (self.begin(options, context), self.model.level_variance());
        out.clear();
        vectorized!(simd => for index in 0..options.len() {
            self.set_terms(options, index);
            let effect = self.model.effect(simd, &self.terms, &self.context, is_exact);
            let found = self.model.predict(simd, &rates, options.id(index), effect);
            let (mean, variance) = (self.model.possible(found.mean), found.variances.0 + found.variances.1 + level);
            let is_known = self.model.has_scale() && (mean + variance.sqrt()).is_finite();
            out.push(if is_known { (self.signed(origin + mean), variance.sqrt()) } else { unknown });
        });
    }

    fn two_values(&self) -> Option<[f64; 2]> {
        let (origin, (low, high)) = self.origin.zip(self.model.pair())?;
        let gains = if self.maximize { [low, high] } else { [high, low] };
        Some(gains.map(|gain| self.signed(origin + gain)))
    }

    fn learn(&mut self, decision: &Decision, outcome: f64, turn: Option<u64>) {
        let overtaken = turn.map_or(0, |turn| self.newest.saturating_sub(turn));
        if overtaken > 0 && self.model.is_outdated(overtaken as f64) {
            return;
        }
        self.newest = self.newest.max(turn.unwrap_or(0));
        let since = |asked| self.model.learned().saturating_sub(asked) as f64;
        let lateness = decision.learned.map_or(self.policy.tuning.log_lateness, since);
        // Rounding takes it to zero, rather than through the slow subnormal floats.
        self.lateness = self.lateness + 0.02 * (lateness - self.lateness) + 1e-9 - 1e-9;
        self.admit(decision, self.signed(outcome), Some(overtaken));
    }
}

fn needs_options() -> Error {
    Error::Type("a Chooser picks among options; call ask(options), and tell()".into())
}

impl Learner for Chooser {
    fn name(&self) -> &str {
        "Chooser"
    }

    fn declaration(&self) -> Declaration {
        Declaration {
            can_fail: true,
            action_set: ActionSet::Simplex { dim: 1 },
            ..Declaration::new(1, Feedback::Bandit, None, 0)
        }
    }

    fn draw(&mut self, _play: &mut [Lanes]) -> Result<()> {
        Err(needs_options())
    }

    fn settle(&mut self, _play: &mut [Lanes], _outcome: Outcome) -> Result<()> {
        Ok(())
    }

    fn mean(&self, _out: &mut [Lanes]) -> Result<()> {
        Err(needs_options())
    }

    fn save(&self) -> Result<saved::State> {
        let Self { maximize, explore, origin, streak, lateness, newest, .. } = *self;
        let save = |&Held { ref decision, gain, size }| {
            (decision.options.save(), decision.save(0), gain, size)
        };
        Ok(saved::State::Chooser(Box::new(saved::Chooser {
            maximize,
            explore,
            stream: self.stream.save(),
            model: self.model.save(),
            context_words: self.context_words.save(),
            option_words: self.option_words.save(),
            origin,
            held: self.held.iter().map(save).collect(),
            streak,
            lateness,
            newest,
        })))
    }

    fn stream_mut(&mut self) -> Option<&mut Stream> {
        Some(&mut self.stream)
    }
}

impl Capabilities for Chooser {
    fn as_decider(&mut self) -> Option<&mut dyn Decide> {
        Some(self)
    }

    fn fact(&self, name: &str) -> Option<Fact> {
        Some(match name {
            "maximize" => self.maximize.into(),
            "explore" => self.explore.into(),
            _ => return None,
        })
    }
}
