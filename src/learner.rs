//! What a learner is, and the kinds of feedback that it can take.
//!
//! A learner keeps nothing about a round in progress. [`Learner::draw`] writes a *play*: the
//! action, followed by whatever the learner will need once the outcome is known. The caller holds
//! the play and hands it back to [`Learner::settle`]. The rules about what may be called when, and
//! the checks on what users pass, are therefore written once, in [`crate::player`].

use std::any::Any;

use dyn_clone::DynClone;
use serde::{Deserialize, Serialize};

use crate::error::{DIMS, Result, ensure, within};
use crate::math::lanes::{Lanes, flat, width};
use crate::math::random::Stream;

/// A loss may pass `lipschitz * |action|` by this factor, to allow for the user's rounding.
pub const SLACK: f64 = 1.0 + 1e-6;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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

/// What a learner promises and requires. It never changes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Declaration {
    pub dim: usize,
    pub feedback: Feedback,
    /// No action is longer than this.
    pub max_norm: Option<f64>,
    /// The sum of the losses never exceeds this.
    pub budget: Option<f64>,
    /// Losses must be exact, and their gradients no longer than this.
    pub lipschitz: Option<f64>,
    /// The length of a play.
    pub play_len: usize,
}

/// Who made a play and at what scale, for reports.
#[derive(Clone, Copy, Debug)]
pub struct Trace {
    /// The member of the outermost pool.
    pub member: usize,
    /// The action over the direction.
    pub scale: f64,
    /// That member's wealth now.
    pub wealth: Option<f64>,
}

impl Default for Trace {
    fn default() -> Self {
        Self { member: 0, scale: 1.0, wealth: None }
    }
}

/// A setting or a piece of state, as users read it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fact {
    Absent,
    Flag(bool),
    Count(u64),
    Number(f64),
    Text(String),
    Vector(Vec<f64>),
    Matrix(Vec<Vec<f64>>),
}

macro_rules! facts_from {
    ($($type:ty => $variant:ident),+) => {$(
        impl From<$type> for Fact {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )+};
}
facts_from!(bool => Flag, u64 => Count, f64 => Number, &str => Text);
facts_from!(Vec<f64> => Vector, Vec<Vec<f64>> => Matrix);

impl<T: Into<Fact>> From<Option<T>> for Fact {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Absent, Into::into)
    }
}

pub type Part = Box<dyn Learner>;

#[typetag::serde]
pub trait Learner: DynClone + Any + Send + Sync {
    /// The name of its Python class.
    fn name(&self) -> &str {
        self.typetag_name()
    }

    fn declaration(&self) -> Declaration;

    /// Chooses an action, and writes it at the start of `play`.
    fn draw(&mut self, play: &mut [Lanes]) -> Result<()>;

    /// Learns from the outcome of a play that it drew.
    fn settle(&mut self, play: &mut [Lanes], outcome: Outcome) -> Result<()>;

    /// Writes the action without its exploration noise.
    fn mean(&self, out: &mut [Lanes]) -> Result<()>;

    /// The setting or piece of state with that name.
    fn fact(&self, _name: &str) -> Option<Fact> {
        None
    }

    /// Checks its settings and state, and derives whatever checkpoints leave out. Its parts have
    /// been checked already.
    fn check(&mut self) -> Result<()>;

    fn checked(mut self) -> Result<Self>
    where
        Self: Sized,
    {
        self.check()?;
        Ok(self)
    }

    /// Until further notice, each play is to bet as one of `count` that share a stake.
    fn split_stake(&mut self, count: f64) {
        self.parts_mut().iter_mut().for_each(|part| part.split_stake(count));
    }

    /// Whether a round can end in an error although its feedback was valid.
    fn can_fail(&self) -> bool {
        !self.is_native() || self.parts().iter().any(|part| part.can_fail())
    }

    /// Roughly how many floats it holds once it has played for a while, with its parts.
    fn footprint(&self) -> usize {
        let own = 128 + 4 * self.declaration().dim;
        own + self.parts().iter().map(|part| part.footprint()).sum::<usize>()
    }

    /// Whether it runs without calling the user's code.
    fn is_native(&self) -> bool {
        self.parts().iter().all(|part| part.is_native())
    }

    fn trace(&self, _play: &[Lanes]) -> Trace {
        Trace::default()
    }

    fn parts(&self) -> &[Part] {
        &[]
    }

    fn parts_mut(&mut self) -> &mut [Part] {
        &mut []
    }

    fn stream_mut(&mut self) -> Option<&mut Stream> {
        None
    }
}

dyn_clone::clone_trait_object!(Learner);

impl dyn Learner {
    pub fn downcast<T: Learner>(&self) -> Option<&T> {
        (self as &dyn Any).downcast_ref()
    }

    pub fn downcast_mut<T: Learner>(&mut self) -> Option<&mut T> {
        (self as &mut dyn Any).downcast_mut()
    }

    /// The fact of that name, from this learner or else from the first part that has it.
    pub fn find_fact(&self, name: &str) -> Option<Fact> {
        self.fact(name).or_else(|| self.parts().iter().find_map(|part| part.find_fact(name)))
    }

    /// Checks a learner read from a checkpoint, and all its parts.
    pub fn restore(&mut self) -> Result<()> {
        self.parts_mut().iter_mut().try_for_each(|part| part.restore())?;
        ensure!(
            !self.stream_mut().is_some_and(|stream| stream.is_stuck()),
            "a random stream is zero"
        );
        self.check()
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

/// Checks that a saved vector has that dimension, and no entry beyond `limit`.
pub fn check_vector(vector: &[Lanes], dim: usize, limit: f64) -> Result<()> {
    ensure!(vector.len() == width(within("dim", dim, DIMS)?), "a vector has the wrong length");
    let (entries, padding) = flat(vector).split_at(dim);
    let in_range = entries.iter().all(|entry| entry.abs() <= limit);
    ensure!(in_range && padding.iter().all(|&entry| entry == 0.0), "a vector is out of range");
    Ok(())
}
