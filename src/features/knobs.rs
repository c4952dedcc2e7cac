//! Knobs in the user's units, and their *positions*, which run from -1 to 1. Those of an integer with
//! few values run less far, so that its next value is always near enough for a local model. Those
//! of a knob that is being looked at closely run farther.

use serde::Deserialize;

use crate::error::{Result, ensure};
use crate::math::{between, larger};
use crate::saved;

/// Whole numbers stay exact, also after a trip through their logarithms.
const LARGEST_INTEGER: f64 = 1e12;
const LARGEST: f64 = 1e50;
/// The most that the positions of two neighbouring whole numbers differ.
const WIDEST_SPACING: f64 = 0.25;
/// A power of two, so that stretching is exact.
const ZOOM: f64 = 4.0;
const MOST_ZOOM: u8 = 4;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub low: f64,
    pub high: f64,
    pub integer: bool,
    pub log: bool,
    pub start: Option<f64>,
}

#[derive(Clone, Debug)]
pub struct Knob {
    pub name: String,
    pub low: f64,
    pub high: f64,
    pub integer: bool,
    pub log: bool,
    pub start: f64,
    /// How many times its positions have been stretched.
    pub zoom: u8,
    /// The position of `high`. That of `low` is its negative.
    pub end: f64,
    /// On the knob's own scale: the middle of the range, and the length of one unit of position.
    middle: f64,
    unit: f64,
}

/// The middle of a range and half of its length, on its own scale.
fn span(low: f64, high: f64, log: bool) -> (f64, f64) {
    let [from, to] = [low, high].map(|end| if log { libm::log(end) } else { end });
    (from.midpoint(to), (to - from) / 2.0)
}

impl Knob {
    pub fn new(
        name: String,
        Settings { low, high, integer, log, start }: Settings,
    ) -> Result<Self> {
        ensure!(
            low <= high && low.abs().max(high.abs()) <= LARGEST,
            "knob {name} must have low <= high, both at most {LARGEST:?} in size, got {low:?} and \
             {high:?}"
        );
        ensure!(
            !log || low >= 1.0 / LARGEST,
            "knob {name} is logarithmic, so low must be above zero, got {low:?}"
        );
        let is_whole = |value: f64| value.fract() == 0.0 && value.abs() <= LARGEST_INTEGER;
        ensure!(
            !integer || [low, high, start.unwrap_or(low)].into_iter().all(is_whole),
            "knob {name} is an integer, so its bounds and its start must be whole numbers, at most \
             {LARGEST_INTEGER:?} in size"
        );
        ensure!(
            start.is_none_or(|start| (low..=high).contains(&start)),
            "start for knob {name} must be between {low:?} and {high:?}, got {:?}",
            start.unwrap_or(low)
        );
        let (middle, half) = span(low, high, log);
        let first_step = if log { libm::log1p(1.0 / low) } else { 1.0 };
        let unit =
            larger(half, if integer { first_step / WIDEST_SPACING } else { f64::MIN_POSITIVE });
        let mut knob = Self {
            name,
            low,
            high,
            integer,
            log,
            start: low,
            zoom: 0,
            end: half / unit,
            middle,
            unit,
        };
        knob.start = start.unwrap_or(knob.value(0.0));
        Ok(knob)
    }

    /// The same knob on a part of its range. A unit of position is as long as before.
    pub fn within(&self, low: f64, high: f64) -> Self {
        let (middle, half) = span(low, high, self.log);
        Self { low, high, end: half / self.unit, middle, ..self.clone() }
    }

    #[inline(always)]
    pub fn position(&self, value: f64) -> f64 {
        let scaled = if self.log { libm::log(value) } else { value };
        match value {
            _ if value <= self.low => -self.end,
            _ if value >= self.high => self.end,
            _ => between((scaled - self.middle) / self.unit, -self.end, self.end),
        }
    }

    /// The value at a position, whole or not. The ends are exact.
    #[inline(always)]
    fn unrounded(&self, position: f64) -> f64 {
        let scaled = self.middle + self.unit * position;
        match position {
            _ if position <= -self.end => self.low,
            _ if position >= self.end => self.high,
            _ => between(if self.log { libm::exp(scaled) } else { scaled }, self.low, self.high),
        }
    }

    /// The value that the knob can take nearest to a position.
    #[inline(always)]
    pub fn value(&self, position: f64) -> f64 {
        self.nearest(self.unrounded(position))
    }

    /// How far from a position the next whole number is, in that direction. Otherwise zero.
    #[inline(always)]
    pub fn spacing(&self, position: f64, direction: f64) -> f64 {
        match (self.integer, self.log) {
            (false, _) => 0.0,
            (true, false) => 1.0 / self.unit,
            (true, true) => {
                let value = self.unrounded(position);
                libm::log(larger(value + direction.signum(), 0.5) / value).abs() / self.unit
            }
        }
    }

    /// The least and the most that it may be after `value`, if it may move that share of its range. An
    /// integer may always move by one.
    pub fn reach(&self, value: f64, share: f64) -> (f64, f64) {
        // A hair less, so that no rounding can pass the limit.
        let (position, distance) = (self.position(value), (2.0 - 1e-8) * share * self.end);
        let (least, most) =
            (self.unrounded(position - distance), self.unrounded(position + distance));
        match self.integer {
            true => (least.ceil().min(value - 1.0), most.floor().max(value + 1.0)),
            false => (least.min(value), most.max(value)),
        }
    }

    /// Stretches its positions once more, or once less. Returns the factor.
    pub fn zoom(&mut self, is_closer: bool) -> f64 {
        let zoom =
            if is_closer { (self.zoom + 1).min(MOST_ZOOM) } else { self.zoom.saturating_sub(1) };
        let factor = ZOOM.powi(i32::from(zoom) - i32::from(self.zoom));
        (self.zoom, self.end, self.unit) = (zoom, self.end * factor, self.unit / factor);
        factor
    }

    /// The value that it can take nearest to that one.
    #[inline(always)]
    pub fn nearest(&self, value: f64) -> f64 {
        between(if self.integer { value.round() + 0.0 } else { value }, self.low, self.high)
    }

    pub fn can_be(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&value) && (!self.integer || value.fract() == 0.0)
    }

    /// Allows for a value that has been through single precision.
    pub fn holds(&self, value: f64) -> bool {
        let margin = |end: f64| 1e-6 * end.abs();
        (self.low - margin(self.low)..=self.high + margin(self.high)).contains(&value)
    }

    pub fn save(&self, zoom: u8) -> saved::Knob {
        let Self { ref name, low, high, integer, log, start, .. } = *self;
        saved::Knob { name: name.clone(), low, high, integer, log, start, zoom }
    }

    /// Without its zoom.
    pub fn restore(saved: &saved::Knob) -> Result<Self> {
        let saved::Knob { ref name, low, high, integer, log, start, .. } = *saved;
        Self::new(name.clone(), Settings { low, high, integer, log, start: Some(start) })
    }
}
