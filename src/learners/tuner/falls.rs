//! Whether falls, or runs of high losses, are those of one knob's wall. They are if several came
//! farther along that knob than any low loss has.

use serde::{Deserialize, Serialize};

use super::walls::bar;
use crate::constants::constants;
use crate::math::{larger, smaller};

constants! {
    FALLS: Tuning {
        /// The falls that show a wall.
        fewest: 3.0,
        /// Those after which any knob that could explain them will do.
        plenty: 8.0,
        /// The odds against their having lain there by chance.
        odds: 1000.0,
        /// The search for a wall ends when none explains one fall in this many.
        share: 4.0,
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Falls {
    /// For each knob's value, and then for its negative.
    pub edges: Vec<Edge>,
    /// A loss below this is low.
    pub bar: f64,
    /// How much worse than expected the first was.
    pub excess: f64,
    /// The runs of high losses, and the low losses.
    pub count: f64,
    pub low: f64,
    pub was_high: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edge {
    /// The most with a low loss, and the least beyond that with a high one.
    pub safe: f64,
    pub fallen: f64,
    /// The runs of high losses that began beyond it.
    pub count: f64,
}

/// Each knob's value and its negative, so that beyond either end is above.
fn outwards(setting: &[f64]) -> impl Iterator<Item = f64> {
    setting.iter().flat_map(|&value| [value, -value])
}

fn log_choices(total: f64, chosen: f64) -> f64 {
    libm::lgamma(total + 1.0) - libm::lgamma(chosen + 1.0) - libm::lgamma(total - chosen + 1.0)
}

impl Falls {
    /// From a first setback.
    pub fn new(setting: &[f64], loss: f64, excess: f64) -> Self {
        Self {
            edges: outwards(setting)
                .map(|fallen| Edge { safe: f64::MIN, fallen, count: 1.0 })
                .collect(),
            bar: bar(loss, excess),
            excess,
            count: 1.0,
            low: 0.0,
            was_high: true,
        }
    }

    /// Takes in a round, and returns whether there may still be a wall. A high loss that
    /// `may_be_smooth` is no new fall.
    pub fn note(&mut self, setting: &[f64], loss: f64, may_be_smooth: bool) -> bool {
        let is_high = loss >= self.bar;
        let (new, mut most) = (f64::from(is_high && !may_be_smooth && !self.was_high), 0.0);
        (self.count, self.low, self.was_high) =
            (self.count + new, self.low + f64::from(!is_high), is_high);
        for (edge, value) in self.edges.iter_mut().zip(outwards(setting)) {
            if !is_high {
                edge.safe = larger(edge.safe, value);
            } else if value > edge.safe {
                (edge.fallen, edge.count) = (smaller(edge.fallen, value), edge.count + new);
            }
            if edge.safe >= edge.fallen {
                (edge.fallen, edge.count) = (f64::MAX, 0.0);
            }
            most = larger(most, edge.count);
        }
        FALLS.share * most >= self.count
    }

    /// The place among the edges of one that is clearly a wall.
    pub fn wall(&self) -> Option<usize> {
        let counts = || self.edges.iter().map(|edge| edge.count);
        let most = Some(counts().fold(0.0, larger)).filter(|&most| most >= FALLS.fewest)?;
        let is_alone = counts().filter(|&count| count == most).count() == 1;
        let evidence = log_choices(self.low + most, most) - log_choices(self.count, most);
        let is_clear = evidence > libm::log(FALLS.odds * self.edges.len() as f64);
        counts()
            .position(|count| count == most)
            .filter(|_| is_clear && (is_alone || most >= FALLS.plenty))
    }
}
