//! What each of the eight lanes expects of effects, and their weights.
//!
//! They differ in how large they expect effects to be, in how fast those drift and in when all last
//! changed. The first five believe in no change, unless the noise falls steeply. A filter finds out that its
//! lane has been born again when it is next used.

use serde::{Deserialize, Serialize};

use super::inputs::{Context, SHARED, Term};
use crate::filter::hypotheses::{Vacancy, evidence};
use crate::filter::options::tuning::OPTIONS;
use crate::math::lanes::*;
use crate::math::{between, larger, smaller};
use crate::saved;

/// The lasting lanes' variances, over the largest: of an option's own term, and of a feature's.
const SCALES: [[f64; 2]; 4] = [[1.0, 1.0], [0.07, 0.07], [0.003, 0.003], [3e-5, 0.02]];
/// The lane that drifts fast. Those after it are restarts.
const FAST: usize = SCALES.len();

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EffectLanes {
    pub weights: Lanes,
    born: Lanes,
    /// The variances of an option's own term and of a feature's.
    scales: [Lanes; 2],
    /// How many sparse slopes the term that all share has had.
    pub common: f64,
    /// The usual numbers of features of a context, and of shared terms.
    features: f64,
    terms: f64,
    /// The time of the latest birth.
    latest: f64,
}

/// The filters of a slope that covaries with no other.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Slope {
    pub mean: Lanes,
    pub variance: Lanes,
    pub last: f64,
    /// Whether it belongs to the term that all options share.
    pub is_shared: bool,
}

#[derive(Clone, Copy)]
pub struct Moment {
    pub now: f64,
    pub clock: f64,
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
        let then = (slope.mean.load(self.slope.simd), slope.variance.load(self.slope.simd));
        self.aged(then, self.slope, slope.last, now)
    }
}

impl EffectLanes {
    pub fn new() -> Self {
        let scale = |kind: usize| {
            Lanes(std::array::from_fn(|lane| SCALES[if lane < FAST { lane } else { 1 }][kind]))
        };
        Self {
            weights: Lanes(std::array::from_fn(|lane| if lane <= FAST { 0.2 } else { 0.0 })),
            born: Lanes::ZERO,
            scales: [0, 1].map(scale),
            common: 0.0,
            features: 0.0,
            terms: 0.0,
            latest: 0.0,
        }
    }

    pub fn summary(&self) -> saved::EffectSizes {
        let [own, shared] = self.scales.map(|scales| self.average(&scales));
        saved::EffectSizes {
            own,
            shared,
            context: self.features,
            terms: self.terms,
            slopes: self.common,
        }
    }

    /// The lanes that are not lasting expect those sizes, and one of them leads.
    pub fn from_summary(sizes: saved::EffectSizes, now: f64) -> Self {
        let saved::EffectSizes { own, shared, context, terms, slopes } = sizes;
        let mut lanes =
            Self { features: context, terms, common: slopes, latest: now, ..Self::new() };
        lanes.scales[0][FAST..].fill(own);
        lanes.scales[1][FAST..].fill(shared);
        lanes.weights = Lanes(lanes.weights.map(|weight| 1e-3 * weight));
        lanes.weights[FAST + 1] = 1.0 - 1e-3;
        lanes
    }

    pub fn average(&self, values: &[f64; LANES]) -> f64 {
        self.weights.iter().zip(values).map(|(weight, value)| weight * value).sum()
    }

    /// Those that believe in no change since that turn.
    #[inline(always)]
    pub fn were_alive<S: Simd>(&self, simd: S, turn: Option<f64>) -> Mask<S> {
        self.born.load(simd).simd_le(turn.unwrap_or(f64::MAX))
    }

    #[inline(always)]
    pub fn priors<S: Simd>(
        &self,
        simd: S,
        term: &Term,
        Moment { clock, strength, is_pair, .. }: Moment,
    ) -> Priors<S> {
        let scale = match term.is_own {
            true => self.scales[0].load(simd) * strength,
            false => self.scales[1].load(simd) * (strength / larger(self.terms, 1.0)),
        };
        let per_feature = 1.0 / larger(self.features, 1.0);
        let slope = match term.id == SHARED.id {
            true if is_pair => scale.min(OPTIONS.common_effects * strength) * per_feature,
            // A context may move all options by far more than the noise. Every lane allows for that,
            // or one could win by it alone, and leave options untried in the contexts that suit them.
            true => {
                splat(simd, OPTIONS.wide_effects * strength / (1.0 + self.features + self.common))
            }
            false => scale * per_feature,
        };
        let is_fast = Mask::from_bitmask(simd, 1 << FAST);
        Priors {
            intercept: scale * if self.features > 0.0 { OPTIONS.intercept } else { 1.0 },
            slope,
            drift: is_fast.select(splat(simd, OPTIONS.fast_drift), splat(simd, OPTIONS.slow_drift))
                * (1.0 / clock),
            born: self.born.load(simd),
            kept: f64::from(u8::from(term.id == SHARED.id && !is_pair)),
        }
    }

    /// The lanes' disagreement is left out: it is mostly about what all options share.
    #[inline(always)]
    pub fn mix<S: Simd>(&self, means: Wide<S>, variances: Wide<S>) -> (f64, f64) {
        let weights = self.weights.load(means.simd);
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

    /// By each lane's residual, and the variance of the mixture's.
    #[inline(always)]
    pub fn weigh<S: Simd>(&mut self, moment: Moment, residuals: Wide<S>, variance: f64) {
        let (simd, shared) = (residuals.simd, OPTIONS.effect_sharing / moment.clock);
        let residual = (self.weights.load(simd) * residuals).reduce_sum();
        let weights = self.weights.load(simd) * evidence(residual - residuals, residual, variance);
        let lasting = keep_first(splat(simd, shared / (FAST + 1) as f64), FAST + 1);
        self.weights.store(fma(weights, (1.0 - shared) / weights.reduce_sum(), lasting).max(1e-30));
    }

    /// The noise has fallen steeply, so what was learned beside it was blamed on the wrong terms. Every
    /// lane but the leader starts again. That one wins its weight back if it is still right.
    #[cold]
    pub fn note_fall(&mut self, now: f64) {
        let leader =
            (0..LANES).max_by(|&a, &b| self.weights[a].total_cmp(&self.weights[b])).unwrap_or(0);
        for lane in (0..LANES).filter(|&lane| lane != leader) {
            (self.born[lane], self.weights[lane]) = (now, 1.0 / (LANES - 1) as f64);
        }
        self.weights[leader] = 1.0 / OPTIONS.fall_change;
    }

    /// A newborn expects effects as large as the leader does.
    #[inline(always)]
    pub fn give_birth<S: Simd>(&mut self, simd: S, Moment { now, clock, strength, .. }: Moment) {
        let leader = least(simd, &[Lanes(self.weights.map(|weight| -weight))]).unwrap_or(0);
        let scale = self.scales[0][leader] + self.scales[1][leader];
        let patience = between(OPTIONS.slope_evidence / (strength * scale), 8.0, 1000.0);
        if now - self.latest < patience {
            return;
        }
        let among = Mask::from_bitmask(simd, (0xff << (FAST + 1)) & !(1 << leader) & 0xff);
        let vacancy = Vacancy::find(self.weights.load(simd), &self.born, among, now);
        vacancy.fill(&mut self.weights, smaller(OPTIONS.slope_changes / clock * patience, 0.1));
        (self.born[vacancy.lane], self.latest) = (now, now);
        for scales in &mut self.scales {
            (scales[vacancy.lane], scales[FAST]) = (scales[leader], scales[leader]);
        }
        let weights = self.weights.load(simd);
        self.weights.store(weights * (1.0 / weights.reduce_sum()));
    }
}
