//! How long to wait for a ticket that a later one has overtaken.
//!
//! A ticket's *lag* is the number of actions drawn between its being overtaken and its being told.
//! A steady delay has no lag, and nor has a batch told in any order between two asks. The wait
//! covers half of all lags. It also covers any whose losses differ from the rest, since learning
//! without those would take the order of telling for a change in the world. Losses are compared
//! by rank, so that neither their units nor one absurd value matters.
//!
//! Zeros may be told at once, and sales much later. Until some have come late, nothing shows that.
//! But losses that are all alike teach little, so it is cheap to wait while they are.

use crate::checkpoint::saved;
use crate::error::{Result, ensure};

/// Lags are counted in bins, of which there are this many to a doubling.
const BINS_PER_OCTAVE: usize = 4;
const BINS: usize = 24 * BINS_PER_OCTAVE;
/// The earlier losses that each is ranked among.
const REFERENCES: usize = 8;
/// Counts are halved when they reach this, or this many times the wait.
const MEMORY: (f64, f64) = (8000.0, 32.0);
/// Losses this late differ from the rest if their count times the squared gap in rank passes this.
const SIGNIFICANT: f64 = 4.0;
/// They matter if the number outstanding at a time, times that squared gap, passes this.
const MATERIAL: f64 = 0.5;
/// And if the gap that they leave is not lost in the noise: its square, over the variance between
/// lags in as many rounds, must pass this.
const NOTICEABLE: f64 = 0.1;
/// While such a wait grows, the longest lags have yet to show, so it is stretched by this factor.
const STRETCH: u64 = 3;
/// While prompt losses are tied, one in this many is passed on, in case the rest never come.
const TIED: u64 = 10;
/// That ends once this many have come late, which is enough to compare them.
const FEW: f64 = 12.0;

#[derive(Clone, Debug, Default)]
pub struct Lags {
    /// For each bin up to the last one used, a count and a sum of ranks.
    bins: Vec<(f64, f64)>,
    references: Vec<f64>,
    told: u64,
    wait: u64,
    /// The count told when the wait last grew, for losses that differ.
    grown: Option<u64>,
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

impl Lags {
    pub fn wait(&self) -> u64 {
        let is_growing = self.grown.is_some_and(|told| self.told - told < self.wait);
        let patience = self.tie.map_or(0, |_| self.told - self.told.div_ceil(TIED));
        patience.max(self.wait * if is_growing { STRETCH } else { 1 })
    }

    /// Whether late losses differ from the rest, or are all that could.
    pub fn may_differ(&self) -> bool {
        self.grown.is_some() || self.tie.is_some()
    }

    pub fn note(&mut self, lag: u64, loss: f64) {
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
        self.bins[bin] = (self.bins[bin].0 + 1.0, self.bins[bin].1 + rank);
        self.tie = match self.told {
            0 => Some(loss),
            _ if lag == 0 => self.tie.filter(|&tie| tie == loss),
            _ => self.tie.filter(|_| self.bins[1..].iter().map(|bin| bin.0).sum::<f64>() < FEW),
        };
        self.told += 1;
        if lag > self.wait || self.told.is_multiple_of(64) {
            self.choose_wait();
        }
    }

    fn choose_wait(&mut self) {
        let add = |sums: (f64, f64), bin: &(f64, f64)| (sums.0 + bin.0, sums.1 + bin.1);
        let (count, ranks) = self.bins.iter().fold((0.0, 0.0), add);
        let squares: f64 = self.bins.iter().map(|bin| bin.1 * bin.1 / bin.0.max(1.0)).sum();
        let variance = (squares - ranks * ranks / count) / count;
        let (mut late, mut differ) = ((0.0, 0.0), false);
        let must_wait = |&bin: &usize| {
            late = add(late, &self.bins[bin]);
            let gap = late.1 / late.0 - (ranks - late.1) / (count - late.0).max(1.0);
            let outstanding = late.0 / count * least_lag(bin) as f64;
            differ = late.0 >= SIGNIFICANT && late.0 * gap * gap > SIGNIFICANT;
            let least = MATERIAL.max(NOTICEABLE * variance * count / late.0);
            2.0 * late.0 > count || differ && outstanding * gap * gap > least
        };
        let longest = (1..self.bins.len()).rev().find(must_wait).unwrap_or(0);
        let wait = least_lag(longest + 1) - 1;
        if differ && wait > self.wait {
            self.grown = Some(self.told);
        }
        self.wait = wait;
        if count > MEMORY.0.max(MEMORY.1 * self.wait as f64) {
            self.bins.iter_mut().for_each(|bin| *bin = (bin.0 / 2.0, bin.1 / 2.0));
        }
    }

    pub fn save(&self) -> saved::Lags {
        let Self { bins, references, told, wait, grown, tie } = self.clone();
        saved::Lags { bins, references, told, wait, grown, tie }
    }

    pub fn restore(
        saved::Lags { bins, references, told, wait, grown, tie }: saved::Lags,
    ) -> Result<Self> {
        let fits = bins.len() <= BINS && references.len() <= REFERENCES && told < 1 << 62;
        ensure!(fits && grown <= Some(told) && wait < least_lag(BINS), "the lags are out of range");
        Ok(Self { bins, references, told, wait, grown, tie })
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
        (0..5000).map(lag_and_loss).for_each(|(lag, loss)| lags.note(lag, loss));
        lags.wait()
    }

    #[test]
    fn it_waits_for_a_late_few_only_if_their_losses_differ() {
        let lag = |round: u64| if round.is_multiple_of(31) { 300 } else { 0 };
        let loss = |round: u64| (round as f64 * 0.618).fract();
        assert_eq!(wait_after(|round| (lag(round), loss(round))), 0);
        assert!(
            (300..400).contains(&wait_after(|round| (lag(round), loss(round) + lag(round) as f64)))
        );
        assert_eq!(
            wait_after(|round| if round == 4000 { (4000, 1e30) } else { (0, loss(round)) }),
            0
        );
    }
}
