//! The latest observations, from which a bank can be built again.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::error::all_within;
pub use crate::saved::Source;

pub const CAPACITY: usize = 512;

/// Fewer in very many dimensions, where they would be most of a learner's memory.
pub fn capacity(dim: usize) -> usize {
    CAPACITY.min((1 << 23) / dim)
}

#[derive(Clone, Copy, Debug)]
pub struct Observation<'a> {
    pub action: &'a [f64],
    pub loss: f64,
    /// When the action was taken, which may be long before its loss is known.
    pub round: f64,
    pub source: Source,
}

/// How a bank fared on a loss that it had not yet seen.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Prediction {
    pub residual: f64,
    /// Zero if the loss was left out.
    pub variance: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Entry {
    action: Box<[f64]>,
    loss: f64,
    round: f64,
    source: Source,
    prediction: Prediction,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    entries: VecDeque<Entry>,
}

impl History {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn push(
        &mut self,
        Observation { action, loss, round, source }: Observation,
        prediction: Prediction,
    ) {
        let oldest =
            (self.len() >= capacity(action.len())).then(|| self.entries.pop_front()).flatten();
        let mut room = oldest.map_or_else(|| action.into(), |oldest| oldest.action);
        room.copy_from_slice(action);
        self.entries.push_back(Entry { action: room, loss, round, source, prediction });
    }

    /// At most that many, oldest first.
    pub fn last(
        &self,
        count: usize,
    ) -> impl Iterator<Item = (Observation<'_>, Prediction)> + Clone {
        self.entries.range(self.len().saturating_sub(count)..).map(|entry| {
            let Entry { ref action, loss, round, source, prediction } = *entry;
            (Observation { action, loss, round, source }, prediction)
        })
    }

    /// Replaces the latest predictions.
    pub fn revise(&mut self, predictions: &[Prediction]) {
        let latest = self.entries.iter_mut().rev().zip(predictions.iter().rev());
        latest.for_each(|(entry, &prediction)| entry.prediction = prediction);
    }

    pub fn keep_last(&mut self, count: usize) {
        self.entries.drain(..self.len().saturating_sub(count));
    }

    pub fn fits(&self, dim: usize) -> bool {
        let fits = |Entry { action, loss, round, .. }: &Entry| {
            action.len() == dim
                && [action, &[*loss, *round][..]].iter().all(|all| all_within(all, -1e100..=1e100))
        };
        self.len() <= CAPACITY && self.entries.iter().all(fits)
    }
}
