//! What a learner is, and the kinds of feedback that it can take.
//!
//! A learner keeps nothing about a round in progress. [`Learner::draw`] writes a *play*: the
//! action, followed by whatever the learner will need once the outcome is known. The caller holds
//! the play and hands it back to [`Learner::settle`]. The rules about what may be called when, and
//! the checks on what users pass, are therefore written once, in the `player` module.

pub mod capabilities;

use std::any::Any;
use std::ops::Range;

use dyn_clone::DynClone;
use serde::Deserialize;

use self::capabilities::{Capabilities, Fact};
use crate::error::{DIMS, Result, ensure, within};
use crate::math::lanes::*;
use crate::math::random::{Seed, Stream};
use crate::saved;
use crate::sets::ActionSet;

/// A loss may pass `lipschitz * |action|` by this factor, to allow for the user's rounding.
pub const SLACK: f64 = 1.0 + 1e-6;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Feedback {
    /// The loss of the action played.
    #[default]
    Bandit,
    /// The gradient of the loss at the action played.
    Gradient,
    /// The whole loss function.
    Full,
}

impl Feedback {
    pub fn name(self) -> &'static str {
        match self {
            Self::Bandit => "bandit",
            Self::Gradient => "gradient",
            Self::Full => "full",
        }
    }
}

/// How a round ended. A learner is only ever given the kind of feedback that it declares.
#[derive(Clone, Copy)]
pub enum Outcome<'a> {
    Loss(f64),
    Gradient(&'a [Lanes]),
    Function(LossFunction<'a>),
    /// The action was played but its loss is unknown.
    Forfeited,
    /// The action was never played.
    Cancelled,
}

#[derive(Clone, Copy)]
pub enum LossFunction<'a> {
    Linear(&'a [Lanes]),
    /// The user's own object, passed along unread.
    Foreign(&'a dyn Any),
}

impl<'a> Outcome<'a> {
    /// That kind of feedback on a linear loss.
    #[inline(always)]
    pub fn linear(feedback: Feedback, loss: f64, vector: &'a [Lanes]) -> Self {
        match feedback {
            Feedback::Bandit => Self::Loss(loss),
            Feedback::Gradient => Self::Gradient(vector),
            Feedback::Full => Self::Function(LossFunction::Linear(vector)),
        }
    }
}

/// What a learner promises and requires.
#[derive(Clone, Debug, Default)]
pub struct Declaration {
    pub dim: usize,
    pub feedback: Feedback,
    /// Where it looks for the best action. Regret is measured against that set.
    pub action_set: ActionSet,
    /// No action is longer than this, even if exploring takes it outside its set.
    pub max_norm: Option<f64>,
    /// The sum of the losses never exceeds this.
    pub budget: Option<f64>,
    /// Losses must be exact, and their gradients no longer than this.
    pub lipschitz: Option<f64>,
    /// Whether users see its action as one number, not as a vector.
    pub is_scalar: bool,
    /// The length of a play, in lanes.
    pub play_len: usize,
    /// The floats of a play that hold its own notes, as apart from the action and its parts' plays.
    pub notes: Range<usize>,
    /// Roughly how many floats it holds, beyond a few vectors and its parts.
    pub floats: usize,
    /// Whether it calls the user's code. Its parts declare their own.
    pub is_foreign: bool,
    /// Whether a round can end in an error although its feedback was valid, likewise.
    pub can_fail: bool,
}

impl Declaration {
    /// For a learner that keeps to its set, and notes that many floats after each action.
    pub fn new(dim: usize, feedback: Feedback, max_norm: Option<f64>, notes: usize) -> Self {
        let start = LANES * width(dim);
        Self {
            dim,
            feedback,
            action_set: ActionSet::up_to(max_norm),
            max_norm,
            play_len: width(start + notes),
            notes: start..start + notes,
            ..Self::default()
        }
    }

    /// For a learner that plays whatever the part with this declaration plays.
    #[must_use]
    pub fn passed_on(self) -> Self {
        Self { notes: 0..0, floats: 0, ..self }
    }
}

pub trait Learner: Capabilities + DynClone + Any + Send + Sync {
    /// The name of its Python class.
    fn name(&self) -> &str;

    fn declaration(&self) -> Declaration;

    /// Chooses an action, and writes it at the start of `play`.
    fn draw(&mut self, play: &mut [Lanes]) -> Result<()>;

    /// Learns from the outcome of a play that it drew.
    fn settle(&mut self, play: &mut [Lanes], outcome: Outcome) -> Result<()>;

    /// Writes the action without its exploration noise.
    fn mean(&self, out: &mut [Lanes]) -> Result<()>;

    /// Its settings and state, without its parts.
    fn save(&self) -> Result<saved::State>;

    /// Its random stream, if it has one, so that a combiner can keep its members' apart.
    fn stream_mut(&mut self) -> Option<&mut Stream> {
        None
    }
}

dyn_clone::clone_trait_object!(Learner);

pub type Part = Box<dyn Learner>;

impl dyn Learner {
    /// For the fast paths of a simulation, which know some learners by their type.
    pub fn downcast<T: Learner>(&self) -> Option<&T> {
        (self as &dyn Any).downcast_ref()
    }

    pub fn downcast_mut<T: Learner>(&mut self) -> Option<&mut T> {
        (self as &mut dyn Any).downcast_mut()
    }

    /// Whether it, or any learner within it, declares so.
    pub fn any(&self, declares: fn(&Declaration) -> bool) -> bool {
        declares(&self.declaration()) || self.parts().iter().any(|part| part.any(declares))
    }

    pub fn is_native(&self) -> bool {
        !self.any(|declaration| declaration.is_foreign)
    }

    /// Roughly how many floats it holds once it has played for a while, with its parts.
    pub fn footprint(&self) -> usize {
        let Declaration { dim, floats, .. } = self.declaration();
        128 + 4 * dim + floats + self.parts().iter().map(|part| part.footprint()).sum::<usize>()
    }

    /// The fact of that name, from this learner or else from the first part that has it.
    pub fn find_fact(&self, name: &str) -> Option<Fact> {
        self.fact(name).or_else(|| self.parts().iter().find_map(|part| part.find_fact(name)))
    }

    /// Starts every stream within it afresh from that seed.
    pub fn reseed(&mut self, seed: Seed) {
        if let Some(stream) = self.stream_mut() {
            stream.reseed(seed);
        }
        for (place, part) in self.parts_mut().iter_mut().enumerate() {
            part.reseed(seed.at(place as u64));
        }
    }

    fn move_to(&mut self, place: usize, parent: Option<u64>) {
        if let Some(stream) = self.stream_mut() {
            stream.move_to(place, parent);
        }
        for part in self.parts_mut() {
            part.move_to(place, parent);
        }
    }
}

/// Gives each of a combiner's parts random streams of its own, even if they share a seed.
pub fn separate_streams(parts: &mut [Part], seed: Option<u64>) {
    for (place, part) in parts.iter_mut().enumerate() {
        part.move_to(place, seed);
    }
}

/// A saved vector in lanes, if it has that dimension and no entry beyond `limit`.
pub fn restore_vector(vector: &[f64], dim: usize, limit: f64) -> Result<Vec<Lanes>> {
    ensure!(vector.len() == within("dim", dim, DIMS)?, "a vector has the wrong length");
    ensure!(vector.iter().all(|entry| entry.abs() <= limit), "a vector is out of range");
    Ok(padded(vector))
}

pub fn check_entries(name: &str, entries: &[f64], dim: usize, limit: f64) -> Result<()> {
    let fits = |entry: &f64| entry.abs() <= limit;
    // A search that can stop early would not be vectorised.
    if vectorized!(_simd => entries.iter().fold(true, |all, entry| all & fits(entry))) {
        return Ok(());
    }
    let bad = entries.iter().position(|entry| !fits(entry));
    ensure!(
        bad.is_none(),
        "{name} must be finite and at most {limit:?} in size, but row {} has {:?}",
        bad.unwrap_or(0) / dim,
        entries[bad.unwrap_or(0)]
    );
    Ok(())
}

/// A log's actions lie end to end, and none of their entries may be beyond `limit`.
pub fn check_log(actions: &[f64], losses: &[f64], dim: usize, limit: f64) -> Result<()> {
    ensure!(
        actions.len() == losses.len() * dim,
        "loss must have one number for each of the {} actions, got {}",
        actions.len() / dim,
        losses.len()
    );
    check_entries("action", actions, dim, limit)?;
    check_entries("loss", losses, 1, 1e100)
}

/// The saved parts of a learner that must have exactly that many.
pub fn exactly<const N: usize>(parts: Vec<Part>) -> Result<[Part; N]> {
    within("the number of parts", parts.len(), N..=N)?;
    Ok(parts.try_into().unwrap_or_else(|_| unreachable!("they were counted")))
}
