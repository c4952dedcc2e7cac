//! Where filters come from. Each group of eight stands for one way in which theta may move.
//!
//! Every newborn starts from the leader's beliefs, with the prior probability of its event as its
//! weight. That probability is learned: each filter carries the lengths of the stretches that it
//! believes in.

use super::kalman::{Filters, Prior};
use super::{FilterBank, Tuning};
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
pub const MOST_GROUPS: usize = 4;

/// Enough to keep a covariance clear of its rounding errors.
const LEAST_DRIFT: f64 = 1e-14;

#[derive(Clone, Debug, Default)]
pub struct Births {
    pub count: u64,
    pub latest: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Trigger {
    Routine,
    /// The coming loss is far from what was expected.
    Surprise,
    /// The losses have outgrown every filter, so a birth is likely to be right.
    Shock,
}

pub fn first_groups(tuning: &Tuning, shape: &[f64], offset: bool) -> Vec<Filters> {
    let variances: Vec<f64> =
        shape.iter().copied().chain(offset.then_some(tuning.offset_variance)).collect();
    let mut group = Filters::new(&variances);
    [group.drift, group.wander, group.stretches, group.elapsed] =
        [LEAST_DRIFT, tuning.usual_wander, 1.0, tuning.first_stretch]
            .map(|value| Lanes([value; LANES]));
    let mut groups = vec![group; DRIFTS + 1 + usize::from(offset)];
    let drifting = groups.len() - DRIFTS;
    groups[RESTARTS].weight[0] = 1.0 - drifting as f64 / 8.0;
    groups[DRIFTS..].iter_mut().for_each(|group| group.weight = Lanes([1.0 / 64.0; LANES]));
    vectorized!(simd => groups[DRIFTS].drift.store(drift_rates(simd, tuning, 0.0)));
    if offset {
        groups[WANDERS].wander = Lanes([1.0, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7]);
    }
    groups
}

/// Down to the slowest that could have shown by now. Restarts cover slower ones.
#[inline(always)]
fn drift_rates<S: Simd>(simd: S, tuning: &Tuning, now: f64) -> Wide<S> {
    let span = ln(splat(simd, tuning.slowest_drift / now.clamp(1e3, 1e6) / tuning.fastest_drift));
    exp(span * Lanes::INDICES.load(simd) * (1.0 / 7.0)) * tuning.fastest_drift
}

impl FilterBank {
    /// The heaviest filter's group and lane.
    #[inline(always)]
    pub(super) fn leader<S: Simd>(&self, simd: S) -> (usize, usize) {
        let mut keys = [Lanes::ZERO; MOST_GROUPS];
        for (key, group) in keys.iter_mut().zip(&self.groups) {
            key.store(-group.weight.load(simd));
        }
        let leader = least(simd, &keys[..self.groups.len()]).unwrap_or(0);
        (leader / LANES, leader % LANES)
    }

    #[inline(always)]
    pub(super) fn give_birth<S: Simd>(&mut self, simd: S, trigger: Trigger) {
        let shocked = trigger == Trigger::Shock;
        let (now, waited) =
            (self.rounds as f64, self.rounds.saturating_sub(self.births.latest) as f64);
        // Births closer than it takes to gather a little evidence could not be told apart.
        let least_wait = if trigger == Trigger::Surprise { 1 } else { 3 };
        if waited < (self.shape.len() / 16).max(least_wait) as f64 && !shocked {
            return;
        }
        let (dim, size, (hazard, usual_drift)) = (self.shape.len(), self.size(), self.rates(simd));
        // Stretches too short to learn anything in are noise that has been mistaken for switches.
        if hazard * (dim + 2) as f64 > self.tuning.most_switches {
            self.scales.blame_noise();
        }
        let patience = smaller(
            self.tuning.birth_evidence / (self.scales.signal_to_noise() * dim as f64),
            self.tuning.birth_chance / hazard,
        );
        if waited < patience && !shocked {
            return;
        }
        self.births = Births { count: self.births.count.wrapping_add(1), latest: self.rounds };
        let count = self.births.count;

        let (group, lane) = self.leader(simd);
        let leader = &self.groups[group];
        leader.read(lane, &mut self.leader_copy);
        let (drift, wander) = (leader.drift[lane], leader.wander[lane]);
        let (born, stretches, elapsed) =
            (leader.born[lane], leader.stretches[lane], leader.elapsed[lane]);
        let since = leader.since[lane];
        if shocked && size > dim {
            self.leader_copy[size * (size + 1) - 1] += self.scales.noise;
        }
        // How much of a usual theta the leader's mean accounts for.
        let squares: f64 =
            self.leader_copy.iter().zip(&self.shape).map(|(mean, shape)| mean * mean / shape).sum();
        let known = smaller(squares / (self.scales.signal * dim as f64), 1.0);
        self.favour_faster_drift(simd, waited, usual_drift / hazard, known);
        let prior =
            Prior { signal: self.scales.signal, shape: &self.shape, noise: self.scales.noise };

        let tuning = &self.tuning;
        let remembered =
            tuning.stretch_fade * smaller(elapsed + now - born, tuning.longest_stretch * stretches);
        let chance = if shocked { 1.0 } else { smaller(hazard * waited, 0.5) };
        // Each is a group, a correlation with the old theta, a share of the chance, and a variance
        // over the usual one. Now and then a restart allows for a far larger theta.
        let restart = (
            RESTARTS,
            0.0,
            tuning.restart_share,
            if count.is_multiple_of(4) { tuning.broad_restart } else { 1.0 },
        );
        let jump = match count % 2 {
            // Perhaps it was the offset that leapt, and theta is no larger than before.
            _ if shocked && size > dim => (JUMPS, 0.0, tuning.restart_share, known + 1e-30),
            0 => (JUMPS, tuning.jump_correlation, tuning.jump_share, 1.0),
            _ => (JUMPS, -tuning.reversal_correlation, tuning.jump_share, 1.0),
        };
        for (group, correlation, share, breadth) in [restart, jump] {
            let group = &mut self.groups[group];
            let lane = vacate(simd, group, now);
            group.write(
                simd,
                lane,
                &self.leader_copy,
                correlation,
                &Prior { signal: breadth * prior.signal, ..prior },
            );
            group.set_history(
                simd,
                lane,
                (now, self.newest),
                tuning.stretch_fade * stretches + 1.0,
                remembered,
            );
            group.weight.set(simd, lane, chance * share);
            group.wander.set(simd, lane, wander);
        }

        // The lasting filters take turns to get a share. One lighter than that starts again.
        let lane = (count % LANES as u64) as usize;
        for (index, group) in self.groups.iter_mut().enumerate().skip(DRIFTS) {
            let share = if index == WANDERS { tuning.wander_share } else { tuning.drift_share };
            let share = smaller(share * hazard * waited, 0.15);
            if group.weight[lane] < share {
                group.write(simd, lane, &self.leader_copy, 1.0, &prior);
                group.set_history(simd, lane, (born, since), stretches, elapsed);
                match index {
                    DRIFTS => group.wander.set(simd, lane, wander),
                    _ => group.drift.set(simd, lane, drift),
                }
            }
            group.weight.set(simd, lane, group.weight[lane] + share);
        }
        if count.is_multiple_of(32) {
            self.groups[DRIFTS].drift.store(drift_rates(simd, tuning, now));
        }
        let mut total = splat(simd, 0.0);
        for group in &self.groups {
            total += group.weight.load(simd);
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
        let clearly = drift_per_stretch * drift_per_stretch
            / (self.tuning.clear_drift + drift_per_stretch * drift_per_stretch);
        let bonus = self.tuning.drift_bonus * clearly * known * known * known * rounds;
        let group = &mut self.groups[DRIFTS];
        let learning_rate =
            (group.drift.load(simd) * smaller(self.scales.signal_to_noise(), 1.0)).sqrt();
        group.weight.store(group.weight.load(simd) * exp((learning_rate * bonus).min(1.0)));
    }
}

/// Frees the lane that is least worth keeping, and passes its weight to the one nearest in age.
#[inline(always)]
fn vacate<S: Simd>(simd: S, group: &mut Filters, now: f64) -> usize {
    // The young have had less time to earn their weight.
    let mut keys = [Lanes::ZERO];
    keys[0].store(group.weight.load(simd) / (now - group.born.load(simd)).sqrt());
    let lane = least(simd, &keys).unwrap_or(0);
    let gaps = (group.born.load(simd) - group.born[lane]).abs();
    keys[0].store(gaps.simd_gt(0.0).select(gaps, splat(simd, f64::INFINITY)));
    if let Some(heir) = least(simd, &keys) {
        // An heir that the losses have refuted must not be revived.
        let own = group.weight[heir];
        group.weight.set(simd, heir, own + smaller(group.weight[lane], 4.0 * own));
    }
    lane
}
