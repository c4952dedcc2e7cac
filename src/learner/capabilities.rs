//! What only some learners can do. Every method has a default, so a plain learner needs no more
//! than `impl Capabilities for Mine {}`.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use crate::choice::{Decision, Fields, Options};
use crate::error::Result;
use crate::learner::Part;
use crate::math::lanes::Lanes;
use crate::saved::Setting;

pub trait Capabilities {
    fn as_selector(&mut self) -> Option<&mut dyn Select> {
        None
    }

    fn as_observer(&mut self) -> Option<&mut dyn Observe> {
        None
    }

    fn as_decider(&mut self) -> Option<&mut dyn Decide> {
        None
    }

    /// If users see its actions by name: each coordinate's, and whether it is a whole number.
    fn named_knobs(&self) -> Option<Vec<(&str, bool)>> {
        None
    }

    /// For combiners: the learners that it is made of.
    fn parts(&self) -> &[Part] {
        &[]
    }

    fn parts_mut(&mut self) -> &mut [Part] {
        &mut []
    }

    /// For combiners: each part that had a hand in the play, and the lane where its own play starts.
    fn plays_of_parts(&self, _play: &[Lanes]) -> Vec<(usize, usize)> {
        (0..self.parts().len()).map(|part| (part, 0)).collect()
    }

    /// For bettors: until further notice, each play is to bet as one of `count` that share a stake.
    fn split_stake(&mut self, count: f64) {
        self.parts_mut().iter_mut().for_each(|part| part.split_stake(count));
    }

    /// Later plays are about to be settled before this one, which may note how things stand.
    fn pass_over(&mut self, _play: &mut [Lanes]) {}

    /// For reports on a run.
    fn trace(&self, _play: &[Lanes]) -> Trace {
        Trace::default()
    }

    /// For users to read: the setting or piece of state with that name.
    fn fact(&self, _name: &str) -> Option<Fact> {
        None
    }
}

/// Plays one of the candidates that it is offered.
pub trait Select {
    /// Checks candidates, which lie end to end, and takes note of them.
    fn offer(&mut self, candidates: &[f64]) -> Result<()>;

    /// Writes the play of one of the rows just offered, and returns its index.
    fn select(&mut self, candidates: &[f64], play: &mut [Lanes]) -> usize;
}

/// Learns from actions that it did not choose.
pub trait Observe: Send {
    /// Checks a whole log, whose actions lie end to end, before any of it is learned.
    fn admit(&self, actions: &[f64], losses: &[f64]) -> Result<()>;

    /// The rows' places in the order to learn them in, if that is not the log's own.
    fn reorder(&self, _actions: &[f64]) -> Option<Vec<usize>> {
        None
    }

    /// Learns from one row of a log that it has admitted.
    fn observe(&mut self, action: &[f64], loss: f64);
}

/// Picks among named options. A decision takes the place of a play.
pub trait Decide: Send {
    /// Each option's chance of being picked next.
    fn probabilities(&mut self, options: &Options, context: &Fields) -> &[f64];

    fn decide(&mut self, options: Arc<Options>, context: Fields) -> Decision;

    /// Writes each option's expected outcome and its deviation, which is rough unless `is_exact`.
    fn estimate(
        &mut self,
        options: &Options,
        context: &Fields,
        is_exact: bool,
        out: &mut Vec<(f64, f64)>,
    );

    /// The lower and the higher outcome, if there have been only two.
    fn two_values(&self) -> Option<[f64; 2]>;

    /// Changes the count of the tickets for that decision's option whose outcomes are awaited.
    fn count_open(&mut self, decision: &Decision, change: f64);

    /// `play` is that of the decision's ticket, unless it comes from a log.
    fn learn(&mut self, decision: &Arc<Decision>, outcome: f64, play: Option<&[Lanes]>);
}

/// Who made a play and at what scale.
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
#[derive(Clone, Debug, PartialEq)]
pub enum Fact {
    One(Setting),
    Vector(Vec<f64>),
    Matrix(Vec<Vec<f64>>),
    Several(Vec<Fact>),
}

/// The fields of a learner's settings, by name.
pub fn fields_of(settings: &impl Serialize) -> BTreeMap<String, Setting> {
    let mut bytes = Vec::with_capacity(256);
    rmp_serde::encode::write_named(&mut bytes, settings).expect("settings are plain data");
    rmp_serde::from_slice(&bytes).expect("each field is one value")
}

macro_rules! facts_from {
    ($($type:ty => $make:expr),+) => {$(
        impl From<$type> for Fact {
            fn from(value: $type) -> Self {
                $make(value)
            }
        }
    )+};
}
facts_from!(
    bool => |flag| Self::One(Setting::Flag(flag)),
    u64 => |count| Self::One(Setting::Count(count)),
    f64 => |number| Self::One(Setting::Number(number)),
    &str => |text: &str| Self::One(Setting::Text(text.to_owned())),
    Vec<f64> => Self::Vector,
    Vec<Vec<f64>> => Self::Matrix
);

impl<T: Into<Fact>> From<Option<T>> for Fact {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::One(Setting::Absent), Into::into)
    }
}
