//! Losses far from what was expected. One after which the losses go back to what they were is given
//! to [`Tails`], which says whether such losses are outliers or part of the mean.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::tuning::QUADRATIC;
use crate::error::{Result, ensure};
use crate::filter::tails::{Skew, Tails};

/// The rounds that a jump needs to show itself.
const JUMP_SHOWS: usize = 12;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outliers {
    pub tails: Tails,
    pub latest: VecDeque<f64>,
    /// The large residuals that did not pass, which fade. A jump makes a few. Many mean that the
    /// noise or the scale has outgrown the model, which takes each of them for a jump.
    pub upsets: f64,
}

impl Outliers {
    pub fn check(&self, dim: usize, now: u64) -> Result<()> {
        ensure!(self.latest.len() < JUMP_SHOWS, "too many losses are kept");
        self.tails.check(dim, now)
    }

    /// Squared residuals up to this count in full.
    #[inline(always)]
    pub fn limit(&self) -> f64 {
        self.tails.limit()
    }

    /// Whether the last loss was outlying.
    #[inline(always)]
    pub fn follows_one(&self, now: u64) -> bool {
        self.tails.newest_suspect(now) == Some(1)
    }

    /// Takes those offsets and losses, `gap` rounds apart, for events that the mean is made of.
    pub fn expect<'a>(&mut self, events: impl Iterator<Item = (&'a [f64], f64)>, gap: f64) {
        for (index, (offset, loss)) in events.enumerate() {
            self.tails.suspect((index as f64 * gap) as u64, loss, offset, Vec::new());
            self.tails.confirm();
        }
        self.tails.take_as_lopsided();
    }

    /// Takes in a loss and, if it is outlying, its offset and its residual.
    #[inline(always)]
    pub fn note(&mut self, now: u64, loss: f64, outlying: Option<(&[f64], f64)>) {
        if self.latest.len() + 1 == JUMP_SHOWS {
            self.latest.pop_front();
        }
        self.latest.push_back(loss);
        if let Some((offset, residual)) = outlying {
            self.tails.suspect(now, residual, offset, vec![loss - residual]);
        }
    }

    /// Before [`Self::note`]. Nothing is learned from absurd losses, so three alike in a row are
    /// enough to start again.
    #[cold]
    pub fn note_absurd(&mut self, loss: f64, residual: f64) {
        if self.latest.back().is_some_and(|last| (last - loss).abs() < 0.5 * residual.abs()) {
            self.upsets += 0.6 * QUADRATIC.most_upsets;
        }
    }

    /// Judges a suspect that is old enough, and returns whether it was noise. Soon after a jump it
    /// is more likely the model's own error, so it is not taken for noise if the model `has_jumped`.
    #[inline(always)]
    pub fn review(&mut self, now: u64, dim: usize, has_jumped: impl FnOnce() -> bool) -> bool {
        self.upsets *= 1.0 - 1.0 / (QUADRATIC.upset_memory * (dim + 2) as f64);
        if self.tails.oldest_suspect(now).is_none_or(|age| age < JUMP_SHOWS as u64) {
            return false;
        }
        let has_passed = self.tails.has_passed(self.latest.iter().map(|&loss| (&[][..], loss)));
        self.upsets += f64::from(!has_passed);
        let is_noise = has_passed && !has_jumped();
        match is_noise {
            true => self.tails.confirm(),
            false => self.tails.dismiss(),
        }
        is_noise
    }

    /// What the tails add to the noise, if they count. They are forgotten once they have stopped.
    pub fn skew(&mut self, now: u64) -> Option<Skew> {
        let skew = self.tails.skew()?;
        if self.tails.silence(now)? as f64 > JUMP_SHOWS as f64 + QUADRATIC.silence * skew.gap {
            self.tails = Tails::default();
        }
        self.tails.is_lopsided().then_some(skew)
    }
}
