//! Walls that it has met again and again, which become bounds.
//!
//! Where the optimum is at the edge of a cliff, no quadratic keeps the guess from falling over. So once
//! [`Falls`] show which knob's wall it is, the last safe value is taken for the end of that range. The
//! wall may move, so one play goes past it whenever what might have been gained there since the last
//! has come to the cost of a fall.

use super::walls::bar;
use crate::checkpoint::saved::{Falls, Limit};
use crate::error::{Result, ensure};
use crate::features::knobs::Knob;
use crate::filter::quadratic::QuadraticModel;
use crate::math::{between, larger, smaller};

/// Below this many times the model's roughness, only a loss that it did not foresee is a fall.
const SHEER: f64 = 5.0;
/// How far a test goes past a limit: at least, at first and at most.
const STEPS: (f64, f64, f64) = (0.025, 0.1, 1.0);

#[derive(Clone, Debug, Default)]
pub struct Limits {
    pub known: Vec<Limit>,
    pub falls: Option<Falls>,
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
    pub fn restore(known: Vec<Limit>, falls: Option<Falls>, ranges: &[Knob]) -> Result<Self> {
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
        Ok(Self { known, falls })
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
            falls.note(setting, loss, excess.is_none() && falls.excess < SHEER * roughness)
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
        self.known.push(Limit {
            knob,
            is_high,
            value,
            safe: value,
            step: STEPS.1,
            excess,
            forgone: 0.0,
        });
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
                position[limit.knob] =
                    limit.side() * larger(outwards - 2.0 * (end - outwards) - STEPS.1, least);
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
        limit.step = between(limit.step * if is_low { 2.0 } else { 0.5 }, STEPS.0, STEPS.2);
        if !is_low {
            return (std::mem::replace(&mut limit.value, limit.safe) != limit.safe).then_some(knob);
        }
        limit.safe =
            if limit.is_high { larger(limit.safe, value) } else { smaller(limit.safe, value) };
        limit.forgone = 2.0 * limit.excess / limit.step;
        (value == range.low || value == range.high).then(|| self.known.remove(place).knob)
    }
}
