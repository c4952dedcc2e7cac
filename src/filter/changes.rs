//! Where filters come from. Each stands for one way in which theta may move: it was drawn afresh,
//! it moved part of the way or reversed, it drifts at some rate, or the offset walks at some rate.
//!
//! Every newborn starts from the leader's beliefs, with the prior probability of its event as its
//! weight. That probability is learned: each filter carries the lengths of the stretches that it
//! believes in.

use serde::{Deserialize, Serialize};

use super::FilterBank;
use super::covariance::{self, Form, Prior};
use super::hypotheses::Vacancy;
use super::kalman::Filters;
use super::layout::Change::{Drift, Jump, Restart, Wander};
use super::layout::{Kind, Layout, MOST_GROUPS};
use crate::filter::tuning::BANK;
use crate::math::elementary::exp;
use crate::math::lanes::*;
use crate::math::vector::weighted_square;
use crate::math::{larger, smaller};

/// Enough to keep a covariance clear of its rounding errors.
const LEAST_DRIFT: f64 = 1e-14;

/// Over the noise.
const LARGEST_LEAP: f64 = 1e6;
/// The variances of the offset's step, over that of the noise. Few filters take them in turn.
const WANDERS: [f64; LANES] = [1.0, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Births {
    pub count: u64,
    pub latest: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Trigger {
    Routine,
    /// The coming loss is far from what was expected.
    Surprise,
    /// It is so far, by this much, that the level may have leapt.
    Leap(f64),
    /// The losses have outgrown every filter, so a birth is likely to be right.
    Shock,
}

pub fn first_groups(layout: Layout, form: Form, shape: &[f64]) -> Vec<Filters> {
    let offset = layout.has_offset().then_some(BANK.offset_variance);
    let variances: Vec<f64> = shape.iter().copied().chain(offset).collect();
    let mut group = Filters::new(form, shape.len(), &variances);
    [group.drift, group.wander] =
        [LEAST_DRIFT, BANK.usual_wander].map(|value| Lanes([value; LANES]));
    let mut groups = vec![group; layout.groups()];
    groups[0].weight[0] = 1.0 - layout.lasting().len() as f64 / 8.0;
    for &change in layout.lasting() {
        let Kind { group, lanes } = layout.kind(change);
        groups[group].weight[lanes.clone()].fill(0.125 / lanes.len() as f64);
        if change == Wander {
            let rates = WANDERS.iter().step_by(LANES / lanes.len());
            groups[group].wander[lanes].iter_mut().zip(rates).for_each(|(own, rate)| *own = *rate);
        }
    }
    spread_drift(&mut groups, layout, shape.len(), 0.0);
    groups
}

/// Rates in geometric progression, down to the slowest that could have shown by now. Restarts
/// cover slower ones.
pub fn spread_drift(groups: &mut [Filters], layout: Layout, dim: usize, now: f64) {
    let Kind { group, lanes } = layout.kind(Drift);
    let (fastest, slowest) = match layout.is_full() {
        true => (BANK.fastest_drift, BANK.slowest_drift / now.clamp(1e3, 1e6)),
        false => {
            let rounds = now.clamp(30.0 * dim as f64, 3e4 * dim as f64);
            (BANK.few_fastest / dim as f64, BANK.few_slowest / rounds)
        }
    };
    let ratio = libm::pow(slowest / fastest, 1.0 / (lanes.len() - 1) as f64);
    let rates = std::iter::successors(Some(fastest), |rate| Some(rate * ratio));
    groups[group].drift[lanes].iter_mut().zip(rates).for_each(|(drift, rate)| *drift = rate);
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
        let is_urgent = shocked || matches!(trigger, Trigger::Leap(_));
        let (now, waited) =
            (self.rounds as f64, self.rounds.saturating_sub(self.births.latest) as f64);
        // Births closer than it takes to gather a little evidence could not be told apart.
        let least_wait = if trigger == Trigger::Surprise { 1 } else { 3 };
        if waited < (self.shape.len() / 16).max(least_wait) as f64 && !is_urgent {
            return;
        }
        let (dim, size, (hazard, usual_drift)) = (self.shape.len(), self.size(), self.rates(simd));
        // Stretches too short to learn anything in are noise that has been mistaken for switches.
        if hazard * (dim + 2) as f64 > BANK.most_switches {
            self.scales.blame_noise();
        }
        let patience = smaller(
            BANK.birth_evidence / (self.scales.signal_to_noise() * dim as f64),
            BANK.birth_chance / hazard,
        );
        if waited < patience && !is_urgent {
            return;
        }
        self.births = Births { count: self.births.count.wrapping_add(1), latest: self.rounds };
        let count = self.births.count;

        let (group, lane) = self.leader(simd);
        let leader = &self.groups[group];
        leader.read(lane, &mut self.leader_copy);
        let (drift, wander) = (leader.drift[lane], leader.wander[lane]);
        let (past, since) = (leader.stretches.get(lane), leader.since[lane]);
        let leap = if shocked { self.scales.noise } else { 0.0 };
        // How much of a usual theta the leader's mean accounts for.
        let squares = weighted_square(simd, &self.leader_copy, &self.squares);
        let known = smaller(squares / (self.scales.signal * dim as f64), 1.0);
        self.favour_faster_drift(simd, waited, usual_drift / hazard, known);
        let prior = self.scales.prior(&self.shape, &self.squares);

        let chance = if shocked { 1.0 } else { smaller(hazard * larger(waited, 1.0), 0.5) };
        // Each is a kind, a correlation with the old theta, a share of the chance, and a variance
        // over the usual one. Now and then a restart allows for a far larger theta.
        let restart = (
            Restart,
            0.0,
            BANK.restart_share,
            if count.is_multiple_of(4) { BANK.broad_restart } else { 1.0 },
        );
        let jump = match count % 2 {
            // Perhaps it was the offset that leapt, and theta is no larger than before.
            _ if shocked && size > dim => (Jump, 0.0, BANK.restart_share, known + 1e-30),
            0 => (Jump, BANK.jump_correlation, BANK.jump_share, 1.0),
            _ => (Jump, -BANK.reversal_correlation, BANK.jump_share, 1.0),
        };
        for (change, correlation, share, breadth) in [restart, jump] {
            let kind = self.layout.kind(change);
            let group = &mut self.groups[kind.group];
            let vacancy =
                Vacancy::find(group.weight.load(simd), &group.stretches.born, kind.mask(simd), now);
            let lane = vacancy.lane;
            vacancy.fill(&mut group.weight, chance * share);
            group.write(
                simd,
                lane,
                &self.leader_copy,
                covariance::Jump { correlation, leap },
                &Prior { signal: breadth * prior.signal, ..prior },
            );
            group.stretches.set(simd, lane, past.changed(now));
            group.since.set(simd, lane, self.newest);
            group.wander.set(simd, lane, wander);
        }

        if let Trigger::Leap(step) = trigger {
            // A variance as large as the square of an absurd step would swamp the rest in rounding.
            let leap = smaller(step * step, LARGEST_LEAP * self.scales.noise);
            let kind = self.layout.kind(Jump);
            let group = &mut self.groups[kind.group];
            let among = kind.mask(simd) & group.stretches.born.load(simd).simd_lt(now);
            let vacancy = Vacancy::find(group.weight.load(simd), &group.stretches.born, among, now);
            let (lane, seen) = (vacancy.lane, leap.sqrt() / step.abs());
            // One far loss is more often an outlier, so it takes a second to move the estimate.
            let doubted = smaller(self.scales.noise.sqrt() / step.abs(), 1.0);
            vacancy.fill(&mut group.weight, BANK.leap_share * hazard * seen * doubted);
            group.write(
                simd,
                lane,
                &self.leader_copy,
                covariance::Jump { correlation: 1.0, leap },
                &prior,
            );
            group.mean[dim][lane] += step * (1.0 - seen);
            group.stretches.set(simd, lane, past);
            group.since.set(simd, lane, self.newest);
            group.wander.set(simd, lane, wander);
        }

        // The lasting filters take turns to get a share. One lighter than that starts again.
        for &change in self.layout.lasting() {
            let Kind { group, lanes } = self.layout.kind(change);
            let (group, lane) =
                (&mut self.groups[group], lanes.start + (count % lanes.len() as u64) as usize);
            let share = if change == Wander { BANK.wander_share } else { BANK.drift_share };
            let share = smaller(share * hazard * waited, 0.15);
            if group.weight[lane] < share {
                group.write(
                    simd,
                    lane,
                    &self.leader_copy,
                    covariance::Jump { correlation: 1.0, leap },
                    &prior,
                );
                group.stretches.set(simd, lane, past);
                group.since.set(simd, lane, since);
                match change {
                    Drift => group.wander.set(simd, lane, wander),
                    _ => {
                        group.drift.set(simd, lane, drift);
                        group.wander.set(simd, lane, WANDERS[count as usize % LANES]);
                    }
                }
            }
            group.weight.set(simd, lane, group.weight[lane] + share);
        }
        if count.is_multiple_of(32) {
            spread_drift(&mut self.groups, self.layout, dim, now);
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
            / (BANK.clear_drift + drift_per_stretch * drift_per_stretch);
        let bonus = BANK.drift_bonus * clearly * known * known * known * rounds;
        let kind = self.layout.kind(Drift);
        let group = &mut self.groups[kind.group];
        let learning_rate =
            (group.drift.load(simd) * smaller(self.scales.signal_to_noise(), 1.0)).sqrt();
        let gain = kind.mask(simd).select((learning_rate * bonus).min(1.0), splat(simd, 0.0));
        group.weight.store(group.weight.load(simd) * exp(gain));
    }
}
