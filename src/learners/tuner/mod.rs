//! Follows an optimum that lies inside the ranges of its knobs.
//!
//! It is not from the paper, and has no regret bound. A [`QuadraticModel`] learns the loss about a
//! centre, a [`Search`] moves that centre downhill, and [`Probes`] play about it.
//!
//! | File | Job |
//! | --- | --- |
//! | `learn.rs` | what a loss sets in motion |
//! | `search.rs`, `probes.rs` | the best guess, and where to play about it |
//! | `walls.rs`, `dips.rs` | tests for two shapes that a quadratic would miss for good |
//! | `falls.rs`, `limits.rs` | walls that it keeps meeting, which become bounds |
//! | `trials.rs` | single plays that test for a wall |
//! | `order.rs` | the order in which to learn from a log |
//! | `estimate.rs` | what users read |

mod dips;
mod estimate;
mod falls;
mod learn;
mod limits;
mod order;
mod probes;
mod saved;
mod search;
mod trials;
mod walls;

use indexmap::IndexMap;
use serde::Deserialize;

use crate::error::{Result, ensure, within};
use crate::features::knobs::{self, Knob};
use crate::filter::quadratic::{self, FirstLosses, MOST_KNOBS, QuadraticModel};
use crate::learner::capabilities::{Capabilities, Fact, Observe};
use crate::learner::{Declaration, Feedback, Learner, Outcome, check_log};
use crate::math::between;
use crate::math::lanes::*;
use crate::math::random::{Role, Seed, Stream};
use crate::saved::{Setting, State};
use crate::sets::{ActionSet, Bounds};
use dips::Dips;
use limits::Limits;
use probes::Probes;
use search::Search;
use walls::Walls;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    knobs: IndexMap<String, knobs::Settings>,
    /// If not, the names are only the knobs' places.
    is_named: bool,
    max_step: Option<f64>,
    maximize: bool,
    seed: Seed,
}

#[derive(Clone, Debug)]
pub struct Tuner {
    /// The knobs as they were given, and as they are searched: within their limits, and zoomed.
    ranges: Vec<Knob>,
    knobs: Vec<Knob>,
    is_named: bool,
    max_step: Option<f64>,
    maximize: bool,
    stream: Stream,
    /// The position of the start, which is infinite if that is beyond a limit.
    start: Vec<f64>,
    /// The setting last drawn.
    last: Vec<f64>,
    search: Search,
    probes: Probes,
    dips: Dips,
    walls: Walls,
    limits: Limits,
    /// How often it has gone back over a wall. Losses still to come from beyond it are left out.
    returns: f64,
    /// The losses that it has learned from. A play that is passed over notes this.
    learned: u64,
    first: FirstLosses,
    model: Option<QuadraticModel>,
}

impl Tuner {
    pub fn new(Settings { knobs, is_named, max_step, maximize, seed }: Settings) -> Result<Self> {
        let knobs = knobs.into_iter().map(|(name, settings)| Knob::new(name, settings));
        Self::of(
            knobs.collect::<Result<_>>()?,
            is_named,
            max_step,
            maximize,
            seed.stream(Role::Direction),
        )
    }

    fn of(
        knobs: Vec<Knob>,
        is_named: bool,
        max_step: Option<f64>,
        maximize: bool,
        stream: Stream,
    ) -> Result<Self> {
        let dim = within("the number of knobs", knobs.len(), 1..=MOST_KNOBS)?;
        let start: Vec<_> = knobs.iter().map(|knob| knob.position(knob.start)).collect();
        Ok(Self {
            max_step: max_step.map(|share| within("max_step", share, 1e-6..=1.0)).transpose()?,
            last: knobs.iter().map(|knob| knob.start).collect(),
            search: Search::new(start.clone()),
            probes: Probes::new(dim),
            dips: Dips::new(dim),
            walls: Walls::default(),
            limits: Limits::default(),
            returns: 0.0,
            learned: 0,
            first: FirstLosses::default(),
            model: None,
            ranges: knobs.clone(),
            knobs,
            is_named,
            maximize,
            stream,
            start,
        })
    }

    /// A loss from an outcome, or the reverse.
    fn signed(&self, value: f64) -> f64 {
        if self.maximize { -value } else { value }
    }

    /// The setting for a position. The start is exact, whatever its position has lost by rounding.
    #[inline(always)]
    fn value(&self, index: usize, position: f64) -> f64 {
        let knob = &self.knobs[index];
        if position == self.start[index] { knob.start } else { knob.value(position) }
    }

    fn setting(&self, position: &[f64]) -> Vec<f64> {
        position.iter().enumerate().map(|(index, &own)| self.value(index, own)).collect()
    }

    /// Puts that knob within its limits.
    fn narrow(&mut self, index: usize) {
        let knob = self.limits.narrow(index, &self.ranges[index]);
        self.start[index] =
            if knob.can_be(knob.start) { knob.position(knob.start) } else { f64::INFINITY };
        self.knobs[index] = knob;
    }

    /// Stretches its positions once more, or once less. Returns the factor.
    fn zoom(&mut self, index: usize, is_closer: bool) -> f64 {
        let factor = self.knobs[index].zoom(is_closer);
        self.start[index] *= factor;
        factor
    }

    fn bounds(&self) -> Bounds {
        let (low, high) = self.ranges.iter().map(|knob| (knob.low, knob.high)).unzip();
        Bounds { low, high }
    }
}

impl Learner for Tuner {
    fn name(&self) -> &str {
        "Tuner"
    }

    fn declaration(&self) -> Declaration {
        let (dim, action_set) = (self.knobs.len(), ActionSet::from(self.bounds()));
        let max_norm =
            action_set.radius().map(|radius| radius * (1.0 + 1e-12)).filter(|&radius| radius > 0.0);
        Declaration {
            action_set,
            floats: quadratic::floats(dim),
            ..Declaration::new(dim, Feedback::Bandit, max_norm, 3)
        }
    }

    fn draw(&mut self, play: &mut [Lanes]) -> Result<()> {
        let (shape, play) = (self.model.as_ref().map(QuadraticModel::shape), flat_mut(play));
        self.probes.prepare(&mut self.stream, shape, &self.knobs, &self.search.best);
        let mut has_arrived = true;
        for (index, &best) in self.search.best.iter().enumerate() {
            let target = match &self.probes.inserted {
                Some(setting) => setting[index],
                None => self.value(index, self.probes.target(index, best)),
            };
            play[index] = self.max_step.map_or(target, |share| {
                let (least, most) = self.ranges[index].reach(self.last[index], share);
                between(target, least, most)
            });
            has_arrived &= play[index] == target;
        }
        self.last.copy_from_slice(&play[..self.knobs.len()]);
        let is_refuge = has_arrived && self.probes.inserted.is_some();
        play[LANES * width(self.knobs.len())..][..3].copy_from_slice(&[
            self.returns,
            f64::from(is_refuge),
            0.0,
        ]);
        // Small steps walk all the way to each probe, which would otherwise be too small to see.
        if has_arrived {
            self.probes.advance();
        }
        Ok(())
    }

    fn settle(&mut self, play: &mut [Lanes], outcome: Outcome) -> Result<()> {
        let dim = self.knobs.len();
        let [returns, is_refuge, passed, ..] = play[width(dim)].0;
        if let Outcome::Loss(outcome) = outcome
            && returns >= self.returns
        {
            if is_refuge != 0.0 {
                self.judge_refuge(self.signed(outcome));
            }
            let lateness = (passed > 0.0).then_some(self.learned as f64 + 1.0 - passed);
            self.learn(&flat(play)[..dim], outcome, lateness);
        }
        Ok(())
    }

    fn mean(&self, out: &mut [Lanes]) -> Result<()> {
        for (index, &position) in self.search.best.iter().enumerate() {
            flat_mut(out)[index] = self.value(index, position);
        }
        Ok(())
    }

    fn save(&self) -> Result<State> {
        Ok(State::Tuner(Box::new(self.to_saved())))
    }

    fn stream_mut(&mut self) -> Option<&mut Stream> {
        Some(&mut self.stream)
    }
}

impl Observe for Tuner {
    fn admit(&self, settings: &[f64], losses: &[f64]) -> Result<()> {
        for (row, setting) in settings.chunks_exact(self.knobs.len()).enumerate() {
            for (knob @ Knob { name, low, high, .. }, &value) in self.ranges.iter().zip(setting) {
                ensure!(
                    knob.holds(value),
                    "knob {name} must be between {low:?} and {high:?}, but row {row} has {value:?}; \
                     drop the rows that are out of range"
                );
            }
        }
        check_log(settings, losses, self.knobs.len(), f64::MAX)
    }

    fn reorder(&self, settings: &[f64]) -> Option<Vec<usize>> {
        order::shuffled(settings, self.knobs.len())
    }

    fn observe(&mut self, setting: &[f64], outcome: f64) {
        self.learn(setting, outcome, None);
    }
}

impl Capabilities for Tuner {
    fn as_observer(&mut self) -> Option<&mut dyn Observe> {
        Some(self)
    }

    fn pass_over(&mut self, play: &mut [Lanes]) {
        play[width(self.knobs.len())][2] = self.learned as f64 + 1.0;
    }

    fn named_knobs(&self) -> Option<Vec<(&str, bool)>> {
        self.is_named.then(|| self.knobs.iter().map(|knob| (&*knob.name, knob.integer)).collect())
    }

    fn fact(&self, name: &str) -> Option<Fact> {
        let describe = |knob: &Knob| {
            let Knob { ref name, low, high, integer, log, .. } = *knob;
            let name = Fact::One(if self.is_named {
                Setting::Text(name.clone())
            } else {
                Setting::Absent
            });
            Fact::Several(vec![
                name,
                low.into(),
                high.into(),
                integer.into(),
                log.into(),
                knob.start.into(),
            ])
        };
        Some(match name {
            "knobs" => Fact::Several(self.ranges.iter().map(describe).collect()),
            "max_step" => self.max_step.into(),
            "maximize" => self.maximize.into(),
            "estimate" => self.estimate(),
            _ => return None,
        })
    }
}
