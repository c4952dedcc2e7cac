//! Where filters come from. Each bank of eight stands for one way in which theta may move.
//!
//! Every newborn starts from the leader's beliefs, with the prior probability of its event as its
//! weight. That probability is learned: each filter carries the lengths of the stretches that it
//! believes in.

use serde::{Deserialize, Serialize};

use super::belief::Belief;
use super::filters::{Filters, Prior};
use crate::math::elementary::{exp, ln};
use crate::math::lanes::*;
use crate::math::smaller;

/// Theta was drawn afresh, at times spread out over the past.
const RESTARTS: usize = 0;
/// It moved part of the way, or reversed.
const JUMPS: usize = 1;
/// It drifts, at rates in geometric progression.
pub const DRIFTS: usize = 2;
/// The offset walks, likewise.
const WANDERS: usize = 3;
pub const MOST_BANKS: usize = 4;

/// The length of a stretch that is expected before any has been seen.
const FIRST_STRETCH: f64 = 1000.0;
/// However long a calm has lasted, the next stretch is not expected to outlast this.
const LONGEST_STRETCH: f64 = 30_000.0;
/// What an earlier stretch still counts for after one more.
const FADE: f64 = 0.85;
const FASTEST_DRIFT: f64 = 0.015;
/// Enough to keep a covariance clear of its rounding errors.
const LEAST_DRIFT: f64 = 1e-14;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Births {
    count: u64,
    latest: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    Routine,
    /// The coming loss is far from what was expected.
    Surprise,
    /// The losses have outgrown every filter, so a birth is likely to be right.
    Shock,
}

pub fn first_banks(shape: &[f64], offset: bool) -> Vec<Filters> {
    let variances: Vec<f64> = shape.iter().copied().chain(offset.then_some(4.0)).collect();
    let mut bank = Filters::new(&variances);
    [bank.drift, bank.wander, bank.stretches, bank.elapsed] =
        [LEAST_DRIFT, 1e-5, 1.0, FIRST_STRETCH].map(|value| Lanes([value; LANES]));
    let mut banks = vec![bank; DRIFTS + 1 + usize::from(offset)];
    let drifting = banks.len() - DRIFTS;
    banks[RESTARTS].weight[0] = 1.0 - drifting as f64 / 8.0;
    banks[DRIFTS..].iter_mut().for_each(|bank| bank.weight = Lanes([1.0 / 64.0; LANES]));
    vectorized!(simd => banks[DRIFTS].drift.store(drift_rates(simd, 0.0)));
    if offset {
        banks[WANDERS].wander = Lanes([1.0, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7]);
    }
    banks
}

/// Down to the slowest that could have shown by now. Restarts cover slower ones.
#[inline(always)]
fn drift_rates<S: Simd>(simd: S, now: f64) -> Wide<S> {
    let span = ln(splat(simd, 0.05 / now.clamp(1e3, 1e6) / FASTEST_DRIFT));
    exp(span * Lanes::INDICES.load(simd) * (1.0 / 7.0)) * FASTEST_DRIFT
}

impl Belief {
    /// The heaviest filter's bank and lane.
    #[inline(always)]
    pub fn leader<S: Simd>(&self, simd: S) -> (usize, usize) {
        let mut keys = [Lanes::ZERO; MOST_BANKS];
        for (key, bank) in keys.iter_mut().zip(&self.banks) {
            key.store(-bank.weight.load(simd));
        }
        let leader = least(simd, &keys[..self.banks.len()]).unwrap_or(0);
        (leader / LANES, leader % LANES)
    }

    #[inline(always)]
    pub fn give_birth<S: Simd>(&mut self, simd: S, occasion: Occasion) {
        let shocked = occasion == Occasion::Shock;
        let (now, waited) =
            (self.rounds as f64, self.rounds.saturating_sub(self.births.latest) as f64);
        // Births closer than it takes to gather a little evidence could not be told apart.
        let least_wait = if occasion == Occasion::Surprise { 1 } else { 3 };
        if waited < (self.shape.len() / 16).max(least_wait) as f64 && !shocked {
            return;
        }
        let (dim, size, (hazard, usual_drift)) = (self.shape.len(), self.size(), self.rates(simd));
        // Stretches too short to learn anything in are noise that has been mistaken for switches.
        if hazard * (dim + 2) as f64 > 0.3 {
            self.scales.blame_noise();
        }
        let patience = smaller(0.8 / (self.scales.signal_to_noise() * dim as f64), 0.02 / hazard);
        if waited < patience && !shocked {
            return;
        }
        self.births = Births { count: self.births.count.wrapping_add(1), latest: self.rounds };
        let count = self.births.count;

        let (bank, lane) = self.leader(simd);
        let leader = &self.banks[bank];
        leader.read(lane, &mut self.copy);
        let (drift, wander) = (leader.drift[lane], leader.wander[lane]);
        let (born, stretches, elapsed) =
            (leader.born[lane], leader.stretches[lane], leader.elapsed[lane]);
        if shocked && size > dim {
            self.copy[size * (size + 1) - 1] += self.scales.noise;
        }
        // How much of a usual theta the leader's mean accounts for.
        let squares: f64 =
            self.copy.iter().zip(&self.shape).map(|(mean, shape)| mean * mean / shape).sum();
        let known = smaller(squares / (self.scales.signal * dim as f64), 1.0);
        self.favour_faster_drift(simd, waited, usual_drift / hazard, known);
        let prior =
            Prior { signal: self.scales.signal, shape: &self.shape, noise: self.scales.noise };

        let remembered = FADE * smaller(elapsed + now - born, LONGEST_STRETCH * stretches);
        let chance = if shocked { 1.0 } else { smaller(hazard * waited, 0.5) };
        // Each is a bank, a correlation with the old theta, a share of the chance, and a variance
        // over the usual one. Now and then a restart allows for a far larger theta.
        let restart = (RESTARTS, 0.0, 0.5, if count.is_multiple_of(4) { 10.0 } else { 1.0 });
        let jump = match count % 2 {
            // Perhaps it was the offset that leapt, and theta is no larger than before.
            _ if shocked && size > dim => (JUMPS, 0.0, 0.5, known + 1e-30),
            0 => (JUMPS, 0.8, 0.15, 1.0),
            _ => (JUMPS, -0.97, 0.15, 1.0),
        };
        for (bank, correlation, share, breadth) in [restart, jump] {
            let bank = &mut self.banks[bank];
            let lane = vacate(simd, bank, now);
            bank.write(
                simd,
                lane,
                &self.copy,
                correlation,
                &Prior { signal: breadth * prior.signal, ..prior },
            );
            bank.set_history(simd, lane, now, FADE * stretches + 1.0, remembered);
            bank.weight.set(simd, lane, chance * share);
            bank.wander.set(simd, lane, wander);
        }

        // The lasting filters take turns to get a share. One lighter than that starts again.
        let lane = (count % LANES as u64) as usize;
        for (index, bank) in self.banks.iter_mut().enumerate().skip(DRIFTS) {
            let share =
                smaller(0.4 * hazard * waited, 0.1) * if index == WANDERS { 2.0 } else { 1.0 };
            if bank.weight[lane] < share {
                bank.write(simd, lane, &self.copy, 1.0, &prior);
                bank.set_history(simd, lane, born, stretches, elapsed);
                match index {
                    DRIFTS => bank.wander.set(simd, lane, wander),
                    _ => bank.drift.set(simd, lane, drift),
                }
            }
            bank.weight.set(simd, lane, bank.weight[lane] + share);
        }
        if count.is_multiple_of(32) {
            self.banks[DRIFTS].drift.store(drift_rates(simd, now));
        }
        let mut total = splat(simd, 0.0);
        for bank in &self.banks {
            total += bank.weight.load(simd);
        }
        self.normalise(simd, total.reduce_sum());
    }

    /// Too slow a rate of drift confirms itself: the tracker explores too little to see what it is
    /// missing. So while theta clearly drifts, and is well known, faster rates get a small bonus.
    #[inline(always)]
    fn favour_faster_drift<S: Simd>(
        &mut self,
        simd: S,
        rounds: f64,
        drift_per_stretch: f64,
        known: f64,
    ) {
        let clearly =
            drift_per_stretch * drift_per_stretch / (9.0 + drift_per_stretch * drift_per_stretch);
        let bonus = 0.35 * clearly * known * known * known * rounds;
        let bank = &mut self.banks[DRIFTS];
        let learning_rate =
            (bank.drift.load(simd) * smaller(self.scales.signal_to_noise(), 1.0)).sqrt();
        bank.weight.store(bank.weight.load(simd) * exp((learning_rate * bonus).min(1.0)));
    }
}

/// Frees the lane that is least worth keeping, and passes its weight to the one nearest in age.
#[inline(always)]
fn vacate<S: Simd>(simd: S, bank: &mut Filters, now: f64) -> usize {
    // The young have had less time to earn their weight.
    let mut keys = [Lanes::ZERO];
    keys[0].store(bank.weight.load(simd) / (now - bank.born.load(simd)).sqrt());
    let lane = least(simd, &keys).unwrap_or(0);
    let gaps = (bank.born.load(simd) - bank.born[lane]).abs();
    keys[0].store(gaps.simd_gt(0.0).select(gaps, splat(simd, f64::INFINITY)));
    if let Some(heir) = least(simd, &keys) {
        // An heir that the losses have refuted must not be revived.
        let own = bank.weight[heir];
        bank.weight.set(simd, heir, own + smaller(bank.weight[lane], 4.0 * own));
    }
    lane
}
