//! Whether large residuals are outliers, or part of the mean.
//!
//! If they fall on both sides alike, whatever the action, then discounting them leaves the mean
//! where it is and removes most of the variance. If not, they are what the mean is made of. So
//! each is recorded, and they count in full while they are *lopsided*: while
//!
//! ```text
//! (sum of e x)^2 / (sum of (e x)^2)
//! ```
//!
//! is large for x = 1 or for some feature x. For symmetric e that ratio passes t with probability
//! at most 2 exp(-t / 2) (Hoeffding's inequality, given the sizes). It is at most the number of
//! terms, and no e is taken as larger than the third largest, so nothing that happens once or
//! twice can move it far.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::outliers::Peaks;
use super::tuning::BANK;
use crate::error::{Result, all_within, ensure};
use crate::saved;

/// The residuals that are kept whole, since the size at which they are cut may yet change.
const RECENT: usize = 32;
/// What the older ones still count for after one more.
const FADE: f64 = 0.998;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Event {
    /// The rounds learned from by then.
    time: u64,
    residual: f64,
    action: Vec<f64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tails {
    /// Those that may yet turn out to be the start of a switch, each with the loss vector and the
    /// baseline that were believed in before it.
    suspected: VecDeque<(Event, Vec<f64>)>,
    recent: VecDeque<Event>,
    /// The two sums over older events, for each feature and then for x = 1.
    sums: Vec<(f64, f64)>,
    older: f64,
    peaks: Peaks,
    is_lopsided: bool,
}

/// What the tails add to the noise, while they count.
#[derive(Clone, Copy, Debug, Default)]
pub struct Skew {
    pub variance: f64,
    /// The rounds from one large residual to the next.
    pub gap: f64,
}

fn add(sums: &mut [(f64, f64)], event: &Event, largest: f64) {
    let residual = event.residual.clamp(-largest, largest);
    for ((sum, squares), feature) in sums.iter_mut().zip(event.action.iter().chain([&1.0])) {
        let term = residual * feature;
        (*sum, *squares) = (*sum + term, *squares + term * term);
    }
}

impl Tails {
    pub fn is_lopsided(&self) -> bool {
        self.is_lopsided
    }

    /// Until the next large residual, when it needs only half the usual evidence to stay so.
    pub fn take_as_lopsided(&mut self) {
        self.is_lopsided = true;
    }

    /// The rounds since the last large residual.
    pub fn silence(&self, now: u64) -> Option<u64> {
        self.recent.back().map(|event| now - event.time)
    }

    /// Whether too few have been seen to tell.
    pub fn are_few(&self) -> bool {
        !self.is_lopsided && self.recent.len() < 5
    }

    /// Squared residuals up to this count in full.
    #[inline(always)]
    pub fn limit(&self) -> f64 {
        if self.is_lopsided {
            BANK.tail_margin * self.peaks.third() * self.peaks.third()
        } else {
            0.0
        }
    }

    pub fn skew(&self) -> Option<Skew> {
        let (first, last) =
            (self.recent.front()?, self.recent.back().filter(|_| self.is_lopsided)?);
        let count = self.recent.len() as f64;
        let gap = ((last.time - first.time) as f64 / (count - 1.0).max(1.0)).max(1.0);
        let squares =
            self.recent.iter().map(|event| event.residual.abs().min(self.peaks.third()).powi(2));
        Some(Skew { variance: squares.sum::<f64>() / (count * gap), gap })
    }

    #[cold]
    pub fn suspect(&mut self, time: u64, residual: f64, action: &[f64], belief: Vec<f64>) {
        self.suspected.push_back((Event { time, residual, action: action.to_vec() }, belief));
    }

    /// The age of the oldest suspect.
    #[inline(always)]
    pub fn oldest_suspect(&self, now: u64) -> Option<u64> {
        self.suspected.front().map(|(event, _)| now - event.time)
    }

    #[inline(always)]
    pub fn newest_suspect(&self, now: u64) -> Option<u64> {
        self.suspected.back().map(|(event, _)| now - event.time)
    }

    /// Whether many of the actions and losses since the oldest suspect were as had been expected.
    pub fn has_passed<'a>(&self, since: impl Iterator<Item = (&'a [f64], f64)>) -> bool {
        let Some((event, belief)) = self.suspected.front() else { return false };
        let vote = |(action, loss): (&[f64], f64)| {
            let expected: f64 = action.iter().chain([&1.0]).zip(belief).map(|(a, b)| a * b).sum();
            if 4.0 * (loss - expected).abs() < event.residual.abs() { 1 } else { -1 }
        };
        since.map(vote).sum::<i32>() >= 0
    }

    /// The oldest suspect was the start of a switch, or of louder noise.
    pub fn dismiss(&mut self) {
        self.suspected.pop_front();
    }

    /// The suspect of that time, if there is one, was the start of a leap.
    pub fn dismiss_latest(&mut self, time: u64) {
        self.suspected.retain(|(event, _)| event.time != time);
    }

    /// The oldest suspect was noise.
    pub fn confirm(&mut self) {
        let Some((event, _)) = self.suspected.pop_front() else { return };
        let dim = event.action.len();
        self.peaks.note(event.residual);
        self.sums.resize(dim + 1, (0.0, 0.0));
        self.recent.push_back(event);
        if self.recent.len() > RECENT
            && let Some(oldest) = self.recent.pop_front()
        {
            self.sums.iter_mut().for_each(|sums| *sums = (sums.0 * FADE, sums.1 * (FADE * FADE)));
            add(&mut self.sums, &oldest, self.peaks.third());
            self.older = self.older * FADE + 1.0;
        }
        let mut sums = self.sums.clone();
        self.recent.iter().for_each(|event| add(&mut sums, event, self.peaks.third()));
        let ratio =
            |&(sum, squares): &(f64, f64)| (sum / (squares.sqrt() + f64::MIN_POSITIVE)).powi(2);
        // The test is made again and again, and on many features, so the bar rises with both.
        let by_feature =
            sums[..dim].iter().map(ratio).fold(0.0, f64::max) - 2.0 * libm::log(1.0 + dim as f64);
        let bar =
            BANK.lopsided + BANK.lopsided_growth * libm::log(self.older + self.recent.len() as f64);
        self.is_lopsided =
            by_feature.max(ratio(&sums[dim])) > if self.is_lopsided { bar / 2.0 } else { bar };
    }

    /// With its residuals multiplied by `unit`.
    pub fn summary(&self, unit: f64) -> saved::LargeResiduals {
        let recent =
            self.recent.iter().map(|one| (one.time, unit * one.residual, one.action.clone()));
        saved::LargeResiduals { recent: recent.collect(), count_in_full: self.is_lopsided }
    }

    pub fn from_summary(summary: saved::LargeResiduals, unit: f64, dim: usize) -> Self {
        let mut tails = Self::default();
        for (time, residual, action) in summary.recent.iter().filter(|one| one.2.len() == dim) {
            tails.suspect(*time, residual / unit, action, Vec::new());
            tails.confirm();
        }
        Self { is_lopsided: summary.count_in_full, ..tails }
    }

    pub fn check(&self, dim: usize, now: u64) -> Result<()> {
        let all = || self.recent.iter().chain(self.suspected.iter().map(|(event, _)| event));
        ensure!(
            all().all(|event| event.time <= now && event.action.len() == dim)
                && all().is_sorted_by_key(|event| event.time)
                && all_within(&self.peaks.0, 0.0..=1e120),
            "the tails are out of range"
        );
        Ok(())
    }
}
