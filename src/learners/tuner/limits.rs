//! Walls that it has met again and again, which become bounds.
//!
//! Where the optimum is at the edge of a cliff, no quadratic keeps the guess from falling over. So once
//! [`Falls`] show which knob's wall it is, the last safe value is taken for the end of that range. The
//! wall may move, so one play goes past it whenever what might have been gained there since the last
//! has come to the cost of a fall.

use serde::{Deserialize, Serialize};

use super::falls::Falls;
use super::walls::bar;
use crate::constants::constants;
use crate::error::{Result, ensure};
use crate::features::knobs::Knob;
use crate::filter::quadratic::QuadraticModel;
use crate::math::{between, larger, smaller};
use crate::saved::Wall;

constants! {
    LIMITS: Tuning {
        /// Below this many times the model's roughness, only a loss that it did not foresee is a fall.
        sheer: 5.0,
        /// How far a test goes past a limit at least,
        least_step: 0.025,
        /// at first,
        first_step: 0.1,
        /// and at most.
        most_step: 1.0,
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Limit {
    pub knob: usize,
    /// Which end of the range it stands for.
    pub is_high: bool,
    /// In the knob's units: the limit, and the farthest value beyond it that has passed a test.
    pub value: f64,
    pub safe: f64,
    /// How much farther the next test goes.
    pub step: f64,
    /// The cost of a fall, and the gain forgone since the last test for each unit of that step.
    pub excess: f64,
    pub forgone: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Limits {
    pub known: Vec<Limit>,
    pub falls: Option<Falls>,
}

impl From<Wall> for Limit {
    fn from(Wall { knob, is_high, value, excess }: Wall) -> Self {
        Self { knob, is_high, value, safe: value, step: LIMITS.first_step, excess, forgone: 0.0 }
    }
}

impl Limit {
    pub fn side(&self) -> f64 {
        if self.is_high { 1.0 } else { -1.0 }
    }

    /// The value to be tested next.
    pub fn beyond(&self, range: &Knob) -> f64 {
        let position = range.position(self.safe);
        range
            .value(position + self.side() * larger(self.step, range.spacing(position, self.side())))
    }
}

impl Limits {
    pub fn check(&self, ranges: &[Knob]) -> Result<()> {
        let Self { known, falls } = self;
        let fits = |limit: &Limit| {
            ranges
                .get(limit.knob)
                .is_some_and(|range| range.can_be(limit.value) && range.can_be(limit.safe))
        };
        ensure!(
            known.len() <= 2 * ranges.len()
                && known.iter().all(fits)
                && falls.iter().all(|falls| falls.edges.len() == 2 * ranges.len()),
            "the limits are out of range"
        );
        Ok(())
    }

    fn find(&self, knob: usize, is_high: bool) -> Option<&Limit> {
        self.known.iter().find(|limit| (limit.knob, limit.is_high) == (knob, is_high))
    }

    /// That knob, with the range that is left of it.
    pub fn narrow(&self, index: usize, range: &Knob) -> Knob {
        let end = |is_high| self.find(index, is_high).map(|limit| limit.value);
        range.within(end(false).unwrap_or(range.low), end(true).unwrap_or(range.high))
    }

    /// Takes in a loss from within the limits, with its `excess` if it was a setback. Returns a knob
    /// that has a new limit.
    pub fn note(
        &mut self,
        knobs: &[Knob],
        setting: &[f64],
        loss: f64,
        excess: Option<f64>,
        model: Option<&QuadraticModel>,
    ) -> Option<usize> {
        if self.falls.is_none() && excess.is_none() {
            return None;
        }
        // With little noise even a smooth loss has setbacks, but none beyond its roughness.
        let roughness = model.map_or(0.0, QuadraticModel::roughness);
        let note = |falls: &mut Falls| {
            falls.note(setting, loss, excess.is_none() && falls.excess < LIMITS.sheer * roughness)
        };
        if !self.falls.as_mut().is_some_and(note) {
            let excess = excess.filter(|&excess| excess > roughness);
            self.falls = excess.map(|excess| Falls::new(setting, loss, excess));
        }
        let side = self.falls.as_ref()?.wall()?;
        let Falls { edges, excess, .. } =
            self.falls.take().filter(|falls| falls.excess > roughness)?;
        let (knob, is_high, safe) = (side / 2, side % 2 == 0, edges[side].safe);
        let value = knobs[knob].nearest(if is_high { safe } else { -safe });
        self.known.retain(|limit| (limit.knob, limit.is_high) != (knob, is_high));
        self.known.push(Wall { knob, is_high, value, excess }.into());
        Some(knob)
    }

    /// `pressure(limit)` is what a unit of position beyond it would have gained since the last call.
    /// Returns one that is due a test.
    pub fn due(&mut self, pressure: impl Fn(&Limit) -> f64) -> Option<&Limit> {
        self.known.iter_mut().for_each(|limit| limit.forgone += pressure(limit));
        let limit =
            self.known.iter_mut().find(|limit| limit.forgone * limit.step >= limit.excess)?;
        limit.forgone = 0.0;
        Some(limit)
    }

    /// Moves a position about three times as far from each limit, as far as the other end of the range,
    /// or its middle if that end is a limit too. Returns whether it has moved.
    pub fn retreat(&self, knobs: &[Knob], position: &mut [f64]) -> bool {
        let mut has_moved = false;
        for limit in &self.known {
            let (end, outwards) = (knobs[limit.knob].end, limit.side() * position[limit.knob]);
            let least = if self.find(limit.knob, !limit.is_high).is_some() { 0.0 } else { -end };
            if outwards > least {
                position[limit.knob] = limit.side()
                    * larger(outwards - 2.0 * (end - outwards) - LIMITS.first_step, least);
                has_moved = true;
            }
        }
        has_moved
    }

    /// The place among them of one that the setting is beyond.
    #[inline(always)]
    pub fn crossed(&self, setting: &[f64]) -> Option<usize> {
        self.known.iter().position(|limit| limit.side() * (setting[limit.knob] - limit.value) > 0.0)
    }

    /// Takes in a loss from beyond that limit, and the one `expected` at it. After a low one it tests
    /// farther at once, and moves when it has found the wall again. Returns the knob if so.
    #[cold]
    pub fn judge(
        &mut self,
        place: usize,
        ranges: &[Knob],
        setting: &[f64],
        loss: f64,
        expected: f64,
    ) -> Option<usize> {
        let limit = &mut self.known[place];
        let (knob, range) = (limit.knob, &ranges[limit.knob]);
        let (value, is_low) =
            (range.nearest(setting[knob]), loss < bar(expected + limit.excess, limit.excess));
        limit.step = between(
            limit.step * if is_low { 2.0 } else { 0.5 },
            LIMITS.least_step,
            LIMITS.most_step,
        );
        if !is_low {
            return (std::mem::replace(&mut limit.value, limit.safe) != limit.safe).then_some(knob);
        }
        limit.safe =
            if limit.is_high { larger(limit.safe, value) } else { smaller(limit.safe, value) };
        limit.forgone = 2.0 * limit.excess / limit.step;
        (value == range.low || value == range.high).then(|| self.known.remove(place).knob)
    }
}
