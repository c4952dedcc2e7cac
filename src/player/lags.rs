//! How long to wait for a ticket that a later one has overtaken.
//!
//! A ticket's *lag* is the number of actions drawn between its being overtaken and its being told.
//! A steady delay has no lag, and nor has a batch told in any order between two asks. The wait is
//! the longest of three:
//!
//! - **By the lags seen.** A multiple of the lag that covers half of all losses, all short
//!   lags, and any losses whose values differ from the rest.
//!   Losses are compared by rank, so neither units nor one absurd value matters.
//! - **By the tickets missing.** While far more are missing than are usually lost, those that were told
//!   are a sample that may have been picked by its values, as clicks are before the misses time out.
//! - **By ties.** Zeros may be told at once, and sales much later. Until some have come late, nothing
//!   shows that. But losses that are all alike teach little, so it is cheap to wait while they are.

use serde::{Deserialize, Serialize};

use crate::constants::constants;
use crate::error::{Result, ensure};
use crate::math::{between, larger, smaller};
use crate::saved::Cached;

constants! {
    WAITING: Tuning {
        /// Late losses differ from the rest if the squared gap in rank is this many times its variance.
        significant: 12.0,
        /// They matter if the number outstanding, times that squared gap in deviations, passes this.
        material: 1.5,
        /// Any lag up to this is waited for, since that costs next to nothing.
        cheap: 32.0,
        /// The wait is this many times the lag to be covered, since the longest have yet to show.
        stretch: 2.0,
        /// Of the tickets that are usually told, this share may be missing with no wait.
        spare: 0.34,
        /// The wait when all are missing.
        longest: 8000.0,
        /// While prompt losses are tied, this share of them is passed on, in case the rest never come.
        tied: 0.1,
        /// The tickets that lags and losses are averaged over, or as many for each 250 rounds of wait.
        memory: 8000.0,
    }
}

/// Lags are counted in bins, of which there are this many to a doubling.
const BINS_PER_OCTAVE: usize = 4;
const BINS: usize = 24 * BINS_PER_OCTAVE;
/// The earlier losses that each is ranked among.
const REFERENCES: usize = 8;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Lags {
    /// For each bin up to the last one used, a count and a sum of ranks.
    bins: Vec<(f64, f64)>,
    /// The sum of the squared ranks.
    squares: f64,
    references: Vec<f64>,
    told: u64,
    /// The tickets that were passed over and have not been told.
    lost: f64,
    /// The lag to be covered.
    covered: f64,
    /// The value of every loss told with no lag, while they are all alike and few have come late.
    tie: Option<f64>,
}

fn bin_of(lag: u64) -> usize {
    let octave = (lag / BINS_PER_OCTAVE as u64).max(1).ilog2();
    (octave as usize * BINS_PER_OCTAVE + (lag >> octave) as usize).min(BINS - 1)
}

fn least_lag(bin: usize) -> u64 {
    let octave = (bin / BINS_PER_OCTAVE).saturating_sub(1);
    ((bin - octave * BINS_PER_OCTAVE) as u64) << octave
}

fn add(sums: (f64, f64), bin: &(f64, f64)) -> (f64, f64) {
    (sums.0 + bin.0, sums.1 + bin.1)
}

impl Lags {
    /// With that many tickets overtaken and awaited, and that many told that wait for them.
    pub fn wait(&self, missing: usize, held: usize) -> u64 {
        let patience = self.tie.map_or(0.0, |_| (self.told as f64 * (1.0 - WAITING.tied)).floor());
        let present = held as f64 / (missing + held).max(1) as f64;
        let mut shortfall = 1.0 - present / (1.0 - WAITING.spare);
        if shortfall > 0.0 && self.lost > 0.0 {
            let told = self.bins.iter().fold((0.0, 0.0), add).0;
            shortfall = 1.0 - (1.0 - shortfall) * (told + self.lost) / told;
        }
        larger(WAITING.longest * shortfall, larger(WAITING.stretch * self.covered, patience)) as u64
    }

    /// A ticket has been passed over.
    pub fn note_passed(&mut self) {
        self.lost += 1.0;
    }

    pub fn note(&mut self, lag: u64, loss: f64, was_passed: bool) {
        let side = |&other: &f64| i32::from(loss > other) - i32::from(loss < other);
        let rank = f64::from(self.references.iter().map(side).sum::<i32>()) / REFERENCES as f64;
        if self.references.len() < REFERENCES {
            self.references.push(loss);
        } else if self.told.is_multiple_of(7) {
            self.references[self.told as usize % REFERENCES] = loss;
        }
        let bin = bin_of(lag);
        if bin >= self.bins.len() {
            self.bins.resize(bin + 1, (0.0, 0.0));
        }
        (self.bins[bin], self.squares) =
            (add(self.bins[bin], &(1.0, rank)), self.squares + rank * rank);
        self.lost = larger(self.lost - f64::from(was_passed), 0.0);
        self.tie = match self.told {
            0 => Some(loss),
            _ if lag == 0 => self.tie.filter(|&tie| tie == loss),
            // By then there are enough to be compared with the rest.
            _ => self
                .tie
                .filter(|_| self.bins[1..].iter().fold((0.0, 0.0), add).0 < WAITING.significant),
        };
        self.told += 1;
        if lag as f64 > self.covered || self.told.is_multiple_of(64) {
            self.review();
        }
    }

    fn review(&mut self) {
        let (count, ranks) = self.bins.iter().fold((0.0, 0.0), add);
        let variance = self.squares / count - (ranks / count).powi(2);
        let mut late = (0.0, 0.0);
        let must_wait = |&bin: &usize| {
            late = add(late, &self.bins[bin]);
            let gap = late.1 / late.0 - (ranks - late.1) / larger(count - late.0, 1.0);
            let outstanding = late.0 / count * least_lag(bin) as f64;
            // Among ties, one rare value would be significant by itself.
            let evidence = smaller(gap * gap / variance, WAITING.significant / 4.0) * late.0;
            2.0 * late.0 > count
                || self.bins[bin].0 >= 0.5 && least_lag(bin) as f64 <= WAITING.cheap
                || gap != 0.0
                    && evidence >= WAITING.significant
                    && outstanding * gap * gap > WAITING.material * variance
        };
        let longest = (1..self.bins.len()).rev().find(must_wait).unwrap_or(0);
        self.covered = (least_lag(longest + 1) - 1) as f64;
        if count > WAITING.memory * between(self.covered / 250.0, 1.0, 1e6) {
            self.bins.iter_mut().for_each(|bin| *bin = (bin.0 / 2.0, bin.1 / 2.0));
            (self.squares, self.lost) = (self.squares / 2.0, self.lost / 2.0);
        }
    }
}

impl Cached for Lags {
    const REVISION: u32 = 1;

    fn resume(&mut self) -> Result<()> {
        let fits = self.bins.len() <= BINS && self.references.len() <= REFERENCES;
        ensure!(fits && self.told < 1 << 62, "the lags are out of range");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_lag_lies_in_its_bin() {
        for lag in (0..5000).chain([1 << 20, 3 << 20]) {
            assert!((least_lag(bin_of(lag))..least_lag(bin_of(lag) + 1)).contains(&lag));
        }
    }

    fn wait_after(lag_and_loss: impl Fn(u64) -> (u64, f64)) -> u64 {
        let mut lags = Lags::default();
        (0..5000).map(lag_and_loss).for_each(|(lag, loss)| lags.note(lag, loss, false));
        lags.wait(1, 100)
    }

    #[test]
    fn it_waits_for_a_late_few_only_if_their_losses_differ() {
        let lag = |round: u64| if round.is_multiple_of(31) { 300 } else { 0 };
        let loss = |round: u64| (round as f64 * 0.618).fract();
        assert_eq!(wait_after(|round| (lag(round), loss(round))), 0);
        assert!(
            (300..800).contains(&wait_after(|round| (lag(round), loss(round) + lag(round) as f64)))
        );
        assert_eq!(
            wait_after(|round| if round == 4000 { (4000, 1e30) } else { (0, loss(round)) }),
            0
        );
    }

    #[test]
    fn it_waits_while_most_are_missing_unless_as_many_are_always_lost() {
        let mut lags = Lags::default();
        (0..100).for_each(|round| lags.note(0, f64::from(round), false));
        assert_eq!(lags.wait(30, 70), 0);
        assert!(lags.wait(60, 40) > 3000);
        (0..150).for_each(|_| lags.note_passed());
        assert_eq!(lags.wait(60, 40), 0);
    }
}
