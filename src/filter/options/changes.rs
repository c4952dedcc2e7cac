//! What may have happened to the options' means, as four groups of eight filters.
//!
//! | Group | The level | The means |
//! | --- | --- | --- |
//! | 0 | stands still | drift at one of eight rates, of which the first is zero |
//! | 1 | stands still | were all drawn afresh, at one of eight times |
//! | 2 | moves | as in group 0 |
//! | 3 | moves | as in group 1 |
//!
//! The filters that drift are never replaced, and always regain some weight. So "nothing has changed"
//! is always among the guesses, with all that has been learned, unless a steep fall of the noise
//! starts the means afresh.

use serde::{Deserialize, Serialize};

use super::tuning::OPTIONS;
use crate::filter::hypotheses::{Vacancy, evidence};
use crate::math::lanes::*;
use crate::math::{between, larger, smaller};

pub const GROUPS: usize = 4;
/// The first group whose level moves.
pub const MOVING: usize = 2;

pub type Groups = [Lanes; GROUPS];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Changes {
    pub weights: Groups,
    /// The same without the slightest, for means. A guess may be out by so much that no weight is
    /// small enough.
    pub leading: Groups,
    /// The part of the means' variance that each renews over the clock.
    drifts: Lanes,
    born: Lanes,
    /// The time of the latest birth.
    latest: f64,
    /// The changes that have been seen, and the time of the last.
    seen: f64,
    last_seen: f64,
}

#[inline(always)]
pub fn clock(now: f64) -> f64 {
    now + OPTIONS.first_rounds
}

/// The sum of the products.
#[inline(always)]
pub fn mix<S: Simd>(simd: S, weights: &[Lanes], values: &[Lanes]) -> f64 {
    let mut sum = splat(simd, 0.0);
    for (weights, values) in weights.iter().zip(values) {
        sum = fma(weights.load(simd), values.load(simd), sum);
    }
    sum.reduce_sum()
}

impl Changes {
    pub fn new() -> Self {
        let drift = |lane| OPTIONS.slowest_drift * libm::pow(OPTIONS.drift_ratio, lane - 1.0);
        let drifts = Lanes(Lanes::INDICES.map(|lane| if lane > 0.0 { drift(lane) } else { 0.0 }));
        let (still, moving) =
            (0.5 / (1.0 + OPTIONS.moving), 0.5 * OPTIONS.moving / (1.0 + OPTIONS.moving));
        let weights = [still, still, moving, moving].map(Lanes::first);
        Self {
            weights,
            leading: weights,
            drifts,
            born: Lanes::ZERO,
            latest: 0.0,
            seen: 0.0,
            last_seen: 0.0,
        }
    }

    /// From that time on, with that weight on a level that moves.
    pub fn resumed(now: f64, moving: f64) -> Self {
        let moving = 0.5 * between(moving, 1e-3, 1.0 - 1e-3);
        let weights = [0.5 - moving, 0.5 - moving, moving, moving].map(Lanes::first);
        Self { weights, leading: weights, latest: now, ..Self::new() }
    }

    /// The weight on a level that moves.
    pub fn moving(&self) -> f64 {
        self.weights[MOVING..].iter().flat_map(|weights| weights.iter()).sum()
    }

    /// The leading weights of the two groups from that one on, and their total.
    #[inline(always)]
    pub fn family<S: Simd>(&self, simd: S, first: usize) -> (&[Lanes], f64) {
        let weights = &self.leading[first..first + MOVING];
        (weights, (weights[0].load(simd) + weights[1].load(simd)).reduce_sum())
    }

    /// The weights of that kind of filter, whether the level moves or not.
    #[inline(always)]
    fn of_kind<S: Simd>(&self, simd: S, kind: usize) -> Wide<S> {
        self.weights[kind].load(simd) + self.weights[MOVING + kind].load(simd)
    }

    /// In a round: the chance of a change, and the part of the means' variance that drifts.
    #[inline(always)]
    pub fn rates<S: Simd>(&self, simd: S, now: f64) -> (f64, f64) {
        let (drift, per_clock) = (self.of_kind(simd, 0) * self.drifts.load(simd), 1.0 / clock(now));
        (
            (OPTIONS.changes + OPTIONS.seen_change * self.seen) * per_clock,
            drift.reduce_sum() * per_clock,
        )
    }

    /// A variance over that among the means, from the time `last`, as it is now.
    #[inline(always)]
    pub fn aged<S: Simd>(
        &self,
        group: usize,
        variance: Wide<S>,
        unseen: f64,
        last: f64,
        now: f64,
    ) -> Wide<S> {
        let simd = variance.simd;
        match group % MOVING {
            0 => fma(self.drifts.load(simd), 2.0 * (now - last) / clock(now), variance),
            _ => self.born.load(simd).simd_gt(last).select(splat(simd, unseen), variance),
        }
    }

    /// Those that believe in no change since that time.
    #[inline(always)]
    pub fn were_alive<S: Simd>(&self, simd: S, group: usize, time: f64) -> Mask<S> {
        self.born.load(simd).simd_le(if group.is_multiple_of(MOVING) { f64::MAX } else { time })
    }

    /// The weight of those that do believe in one.
    #[inline(always)]
    pub fn weight_since<S: Simd>(&self, simd: S, time: f64) -> f64 {
        self.were_alive(simd, 1, time).select(splat(simd, 0.0), self.of_kind(simd, 1)).reduce_sum()
    }

    /// The weight of those that believe that the means have drifted by all their variance since then.
    #[inline(always)]
    pub fn weight_drifted<S: Simd>(&self, simd: S, time: f64, now: f64) -> f64 {
        let zero = splat(simd, 0.0);
        self.aged(0, zero, 0.0, time, now)
            .simd_gt(1.0)
            .select(self.of_kind(simd, 0), zero)
            .reduce_sum()
    }

    /// The chance of a change since the last birth, if it is time for another. `faintness` is the
    /// noise over the variance among the means.
    #[inline(always)]
    pub fn due<S: Simd>(&self, simd: S, now: f64, faintness: f64) -> Option<f64> {
        let ((hazard, _), waited) = (self.rates(simd, now), now - self.latest);
        let patience = smaller(OPTIONS.birth_evidence * faintness, OPTIONS.birth_chance / hazard);
        (waited >= larger(patience, 2.0)).then_some(smaller(hazard * waited, 0.5))
    }

    /// Returns the lane that now believes in a change just after the outcomes learned so far.
    #[inline(always)]
    pub fn give_birth<S: Simd>(&mut self, simd: S, now: f64, chance: f64) -> usize {
        let (weights, time) = (self.of_kind(simd, 1), now + 0.5);
        if self.weight_since(simd, self.last_seen) > OPTIONS.sure {
            (self.seen, self.last_seen) = (self.seen + 1.0, time);
        }
        let vacancy = Vacancy::find_spaced(weights, &self.born, Mask::splat(simd, true), time);
        let elapsed = (now - self.latest) / clock(now);
        for first in [0, MOVING] {
            let total =
                (self.weights[first].load(simd) + self.weights[first + 1].load(simd)).reduce_sum();
            vacancy.fill(&mut self.weights[first + 1], chance * total);
            let regained = OPTIONS.sharing * elapsed * total / LANES as f64;
            self.weights[first].store(self.weights[first].load(simd) + regained);
        }
        let shared = [self.of_kind(simd, 0), self.of_kind(simd, 1)];
        for (group, weights) in self.weights.iter_mut().enumerate() {
            weights.store(fma(
                shared[group % MOVING],
                OPTIONS.level_sharing * elapsed,
                weights.load(simd),
            ));
        }
        self.born.set(simd, vacancy.lane, time);
        self.latest = now;
        self.normalise(simd);
        vacancy.lane
    }

    /// By each filter's residual, and the mixture's with its variance.
    #[inline(always)]
    pub fn weigh<S: Simd>(&mut self, simd: S, residuals: &Groups, residual: f64, variance: f64) {
        for (weights, own) in self.weights.iter_mut().zip(residuals) {
            let factors = evidence(residual - own.load(simd), residual, variance);
            weights.store(fma(weights.load(simd), factors, 1e-60));
        }
        self.normalise(simd);
    }

    #[inline(always)]
    fn normalise<S: Simd>(&mut self, simd: S) {
        let per_total = 1.0 / (self.of_kind(simd, 0) + self.of_kind(simd, 1)).reduce_sum();
        for weights in &mut self.weights {
            weights.store(weights.load(simd) * per_total);
        }
        let mut total = splat(simd, 0.0);
        for (leading, weights) in self.leading.iter_mut().zip(&self.weights) {
            let weights = weights.load(simd);
            leading.store(weights.simd_gt(OPTIONS.slight).select(weights, weights * 1e-30));
            total += leading.load(simd);
        }
        let per_total = 1.0 / total.reduce_sum();
        for leading in &mut self.leading {
            leading.store(leading.load(simd) * per_total);
        }
    }
}
