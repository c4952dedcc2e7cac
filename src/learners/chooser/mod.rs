//! A choice among named options, in a context.
//!
//! It is not from the paper, and has no worst-case regret bound. A [`Vocabulary`] turns keys and
//! values into numbers, an [`OptionModel`] learns from the outcomes, and a [`Policy`] turns its
//! predictions into probabilities. Asking changes nothing but the random stream and a count of tickets.

mod arms;
mod intake;
mod policy;
mod saved;

pub use arms::Arms;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::choice::{Decision, Fields, Options};
use crate::error::{Error, Result, within};
use crate::features::Vocabulary;
use crate::filter::options::{Context, Feature, OptionModel, SHARED, Term, Turn, clock};
use crate::filter::outliers::Outliers;
use crate::learner::capabilities::{Capabilities, Decide, Fact};
use crate::learner::{Declaration, Feedback, Learner, Outcome};
use crate::math::lanes::*;
use crate::math::random::{Role, Seed, Stream};
use crate::sets::ActionSet;
use intake::{Told, doubted_gains};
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
    state: State,
    /// For each option that has any, the tickets whose outcomes are awaited. Then their sum.
    open: (FxHashMap<u64, f64>, f64),
    policy: Policy,
    room: Room,
}

/// All that it has learned.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct State {
    model: OptionModel,
    context_words: Vocabulary,
    option_words: Vocabulary,
    outliers: Outliers<Told>,
    /// The share of the recent outcomes that came from logs.
    from_logs: f64,
}

/// For features, and for a context and an option as the model takes them.
#[derive(Clone, Debug, Default)]
struct Room {
    features: Vec<Feature>,
    context: Context,
    terms: Vec<Term>,
}

impl Chooser {
    pub fn new(Settings { maximize, explore, seed }: Settings) -> Result<Self> {
        let (state, open, policy, room) = Default::default();
        Ok(Self {
            maximize,
            explore: within("explore", explore, 0.0..=1.0)?,
            stream: seed.stream(Role::Direction),
            state,
            open,
            policy,
            room,
        })
    }

    /// An outcome as a gain, or back.
    #[inline(always)]
    fn signed(&self, outcome: f64) -> f64 {
        if self.maximize { outcome } else { 0.0 - outcome }
    }

    #[inline(always)]
    fn set_context(&mut self, context: &Fields) {
        self.room.features.clear();
        self.state.context_words.encode(&context.all, &mut self.room.features);
        self.room.context.set(&self.room.features);
    }

    /// Those of that option. They begin with [`SHARED`] if there is a context.
    #[inline(always)]
    fn set_terms(&mut self, options: &Options, index: usize) {
        self.room.terms.clear();
        if !self.room.context.is_empty() {
            self.room
                .terms
                .extend([SHARED, Term { id: options.id(index), factor: 1.0, is_own: true }]);
        }
        self.room.features.clear();
        self.state.option_words.encode(options.features_of(index), &mut self.room.features);
        let present = self.room.features.iter().filter(|feature| feature.value.abs() > 1e-6);
        self.room.terms.extend(present.map(|feature| Term {
            id: feature.id,
            factor: feature.value,
            is_own: false,
        }));
    }

    #[inline(always)]
    fn weigh<S: Simd>(&mut self, simd: S, options: &Options, context: &Fields) {
        self.policy.begin(options.len());
        if !self.state.model.has_scale() {
            return self.policy.spread_evenly();
        }
        self.set_context(context);
        self.state.model.begin();
        // What all options share moves none ahead, so its variance is no reason to explore.
        let (scales, shared) =
            (self.state.model.scales(), usize::from(!self.room.context.is_empty()));
        for index in 0..options.len() {
            self.set_terms(options, index);
            let (id, model, room) = (options.id(index), &mut self.state.model, &self.room);
            let effect = model.effect(simd, &scales, &room.terms[shared..], &room.context, false);
            let open = if self.open.1 > 0.0 { self.open.0.get(&id).copied() } else { None };
            let mut prediction = model.predict(simd, &scales, id, effect);
            for gain in doubted_gains(&self.state.outliers, id) {
                prediction = model.followed_up(prediction, id, gain);
            }
            self.policy.set(index, prediction, open.unwrap_or(0.0));
        }
        let (rates, from_logs) = (self.state.model.rates(simd), self.state.from_logs);
        self.policy.weigh(
            simd,
            Setting {
                clock: clock(scales.now),
                spread: scales.spread,
                moving_noise: self.state.model.moving(simd) * scales.noise,
                rates,
                open: self.open.1,
                from_logs,
                explore: self.explore,
            },
        );
    }

    /// An outcome and a deviation to report while it has no scale, from those that wait.
    fn ignorance(&self) -> (f64, f64) {
        let State { model, outliers, .. } = &self.state;
        let mut gains: Vec<_> = outliers.run.iter().map(|(told, _)| told.gain).collect();
        gains.sort_unstable_by(f64::total_cmp);
        let level = Some(vectorized!(simd => model.level(simd)))
            .filter(|level| model.learned() > 0 && level.is_finite());
        let size = outliers.doubted.iter().map(|(_, residual)| residual.abs()).reduce(f64::min);
        let gain = level.or(gains.get(gains.len() / 2).copied()).unwrap_or(0.0);
        (self.signed(gain), size.unwrap_or(1.0) / (1.0 + model.learned() as f64).sqrt())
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
        Decision { options, context, index, probability: self.policy.probabilities()[index] }
    }

    fn estimate(
        &mut self,
        options: &Options,
        context: &Fields,
        is_exact: bool,
        out: &mut Vec<(f64, f64)>,
    ) {
        let (scales, unknown) = (self.state.model.scales(), self.ignorance());
        self.set_context(context);
        self.state.model.begin();
        out.clear();
        vectorized!(simd => for index in 0..options.len() {
            self.set_terms(options, index);
            let (model, room) = (&mut self.state.model, &self.room);
            let effect = model.effect(simd, &scales, &room.terms, &room.context, is_exact);
            let (mean, variance) = model.estimate(simd, &scales, options.id(index), effect);
            let is_known = model.has_scale() && (mean + variance.sqrt()).is_finite();
            out.push(if is_known { (self.signed(mean), variance.sqrt()) } else { unknown });
        });
    }

    fn two_values(&self) -> Option<[f64; 2]> {
        let [low, high] = self.state.model.pair()?.map(|gain| self.signed(gain));
        Some(if self.maximize { [low, high] } else { [high, low] })
    }

    fn count_open(&mut self, decision: &Decision, change: f64) {
        let id = decision.options.id(decision.index);
        let count = self.open.0.remove(&id).unwrap_or(0.0) + change;
        self.open.0.extend((count > 0.0).then_some((id, count)));
        self.open.1 += change;
    }

    fn learn(&mut self, decision: &Arc<Decision>, outcome: f64, play: Option<&[Lanes]>) {
        let from_logs =
            self.state.from_logs + 0.02 * (f64::from(play.is_none()) - self.state.from_logs);
        // Rounding takes it to zero, rather than through the slow subnormal floats.
        self.state.from_logs = from_logs + 1.0 - 1.0;
        let notes = play.and_then(<[_]>::last).filter(|notes| notes[0] > 0.0);
        let turn = notes.map(|notes| Turn(notes[1], notes[2]));
        self.admit(decision, self.signed(outcome), turn);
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
            ..Declaration::new(1, Feedback::Bandit, None, 3)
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

    fn save(&self) -> Result<crate::saved::State> {
        Ok(crate::saved::State::Chooser(Box::new(self.to_saved())))
    }

    fn stream_mut(&mut self) -> Option<&mut Stream> {
        Some(&mut self.stream)
    }
}

impl Capabilities for Chooser {
    fn as_decider(&mut self) -> Option<&mut dyn Decide> {
        Some(self)
    }

    fn pass_over(&mut self, play: &mut [Lanes]) {
        let Turn(time, origin) = self.state.model.turn();
        play[1][..3].copy_from_slice(&[1.0, time, origin]);
    }

    fn fact(&self, name: &str) -> Option<Fact> {
        Some(match name {
            "maximize" => self.maximize.into(),
            "explore" => self.explore.into(),
            _ => return None,
        })
    }
}
