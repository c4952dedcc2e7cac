//! What each of the eight lanes expects of effects, and their weights.
//!
//! They differ in how large they expect effects to be, in how fast those drift and in when all last
//! changed. A filter finds out that its lane has been restarted when it is next used.

use super::inputs::{Context, SHARED, Term};
use crate::checkpoint::saved::{EffectLanes, Slope};
use crate::filter::changes::vacate;
use crate::filter::options::{Tuning, load};
use crate::math::lanes::*;
use crate::math::{larger, smaller};

/// The lasting lanes' variances, over the largest: of an option's own term, and of a feature's.
const SCALES: [[f64; 2]; 4] = [[1.0, 1.0], [0.07, 0.07], [0.003, 0.003], [3e-5, 0.02]];
/// The lane that drifts fast. Those after it are restarts.
const FAST: usize = SCALES.len();
/// The share of a term's variance that its intercept has.
const INTERCEPT: f64 = 0.3;

#[derive(Clone, Copy)]
pub struct Moment {
    pub now: f64,
    /// The rounds so far, within limits.
    pub age: f64,
    /// The largest variance of all effects together, over the noise.
    pub strength: f64,
    /// Whether outcomes take only two values.
    pub is_pair: bool,
}

/// A term's prior variances, and the part of them that is renewed each round.
#[derive(Clone, Copy)]
pub struct Priors<S: Simd> {
    pub intercept: Wide<S>,
    pub slope: Wide<S>,
    drift: Wide<S>,
    born: Wide<S>,
    /// What is left of a mean after a restart. What all share is kept, lest an option be blamed for it.
    kept: f64,
}

impl<S: Simd> Priors<S> {
    #[inline(always)]
    pub fn of(&self, index: usize) -> Wide<S> {
        if index == 0 { self.intercept } else { self.slope }
    }

    #[inline(always)]
    pub fn restarted_since(&self, last: f64) -> Mask<S> {
        self.born.simd_gt(last)
    }

    /// A mean and a variance from the round `last`, as they are now.
    #[inline(always)]
    pub fn aged(
        &self,
        (mean, variance): (Wide<S>, Wide<S>),
        prior: Wide<S>,
        last: f64,
        now: f64,
    ) -> (Wide<S>, Wide<S>) {
        let is_new = self.restarted_since(last);
        let grown = fma(self.drift * (now - last), prior, variance).min(variance.max(prior));
        (is_new.select(mean * self.kept, mean), is_new.select(prior, grown))
    }

    /// The mean and the variance of a sparse slope, as they are now.
    #[inline(always)]
    pub fn aged_slope(&self, slope: &Slope, now: f64) -> (Wide<S>, Wide<S>) {
        let then = (load(self.slope.simd, &slope.mean), load(self.slope.simd, &slope.variance));
        self.aged(then, self.slope, slope.last, now)
    }
}

fn first_weights() -> [f64; LANES] {
    std::array::from_fn(|lane| if lane <= FAST { 0.2 } else { 0.0 })
}

impl EffectLanes {
    pub fn new() -> Self {
        let scales = [0, 1].map(|kind| {
            std::array::from_fn(|lane| SCALES[if lane < FAST { lane } else { 1 }][kind])
        });
        Self { weights: first_weights(), scales, ..Default::default() }
    }

    /// Restarts every lane, at a time after the latest use of any filter.
    pub fn restart(&mut self, time: f64) {
        (self.born, self.weights, self.latest) = ([time; LANES], first_weights(), time);
    }

    #[inline(always)]
    pub fn priors<S: Simd>(
        &self,
        simd: S,
        tuning: &Tuning,
        term: &Term,
        Moment { age, strength, is_pair, .. }: Moment,
    ) -> Priors<S> {
        let scale = match term.is_own {
            true => load(simd, &self.scales[0]) * strength,
            false => load(simd, &self.scales[1]) * (strength / larger(self.terms, 1.0)),
        };
        let per_feature = 1.0 / larger(self.features, 1.0);
        let slope = match term.id == SHARED.id {
            true if is_pair => scale.min(tuning.common_effects * strength) * per_feature,
            // A context may move all options by far more than the noise. Every lane allows for that,
            // or one could win by it alone, and leave options untried in the contexts that suit them.
            true => {
                splat(simd, tuning.wide_effects * strength / (1.0 + self.features + self.common))
            }
            false => scale * per_feature,
        };
        let is_fast = Mask::from_bitmask(simd, 1 << FAST);
        Priors {
            intercept: scale * if self.features > 0.0 { INTERCEPT } else { 1.0 },
            slope,
            drift: is_fast.select(splat(simd, tuning.fast_drift), splat(simd, tuning.slow_drift))
                * (1.0 / larger(age, 3000.0)),
            born: load(simd, &self.born),
            kept: f64::from(u8::from(term.id == SHARED.id && !is_pair)),
        }
    }

    /// The lanes' disagreement is left out: it is mostly about what all options share.
    #[inline(always)]
    pub fn mix<S: Simd>(&self, means: Wide<S>, variances: Wide<S>) -> (f64, f64) {
        let weights = load(means.simd, &self.weights);
        ((weights * means).reduce_sum(), (weights * variances).reduce_sum())
    }

    /// Keeps the usual numbers of features and of shared terms, which the prior is spread over.
    #[inline(always)]
    pub fn note_sizes(&mut self, terms: &[Term], context: &Context) {
        let shared = terms.iter().filter(|term| !term.is_own).count();
        for (usual, count) in [(&mut self.features, context.len), (&mut self.terms, shared)] {
            // It rises at once, since the first contexts have features that are not yet known.
            *usual +=
                (count as f64 - *usual) * if count as f64 > 2.0 * *usual { 1.0 } else { 0.02 };
        }
    }

    #[inline(always)]
    pub fn weigh<S: Simd>(&mut self, tuning: &Tuning, age: f64, likelihood: Wide<S>) {
        let (simd, shared) = (likelihood.simd, tuning.rate_sharing / age);
        let weights = load(simd, &self.weights) * likelihood;
        let lasting = keep_first(splat(simd, shared / (FAST + 1) as f64), FAST + 1);
        fma(weights, (1.0 - shared) / weights.reduce_sum(), lasting)
            .max(1e-30)
            .store_array(&mut self.weights);
    }

    #[inline(always)]
    pub fn give_birth<S: Simd>(
        &mut self,
        simd: S,
        tuning: &Tuning,
        Moment { now, age, strength, .. }: Moment,
    ) {
        let leader = least(simd, &[Lanes(self.weights.map(|weight| -weight))]).unwrap_or(0);
        let scale = self.scales[0][leader] + self.scales[1][leader];
        let patience = larger(smaller(4.0 / (strength * scale), 1000.0), 8.0);
        if now - self.latest < patience {
            return;
        }
        let chance = smaller((self.changes + tuning.slope_changes) / age * patience, 0.1);
        let among = Mask::from_bitmask(simd, (0xff << (FAST + 1)) & !(1 << leader) & 0xff);
        let lane = vacate(simd, &mut self.weights, &self.born, among, now);
        (self.weights[lane], self.born[lane], self.latest) = (chance, now, now);
        for scales in &mut self.scales {
            (scales[lane], scales[FAST]) = (scales[leader], scales[leader]);
        }
        // Once a change has stood the test, the lasting lanes that it refuted start again.
        let changed = self.born[leader];
        if leader > FAST && now - changed > tuning.proven_change * patience {
            for lane in 0..=FAST {
                if self.born[lane] < changed && self.weights[lane] < 1e-3 {
                    self.born[lane] = now;
                }
            }
            self.changes += f64::from(u8::from(changed > self.counted));
            self.counted = changed;
        }
        self.changes *= if age < tuning.longest_calm { 1.0 } else { 1.0 - patience / age };
        let weights = load(simd, &self.weights);
        (weights * (1.0 / weights.reduce_sum())).store_array(&mut self.weights);
    }
}
