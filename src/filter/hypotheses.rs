//! Eight guesses at when things last changed, one in each lane: their weights, and their births.
//!
//! A change is never acted on. It is a filter that is born with the prior probability of that change
//! as its weight, and that then gains or loses by its predictions, as in Bayesian online changepoint
//! detection (Adams and MacKay, 2007; Fearnhead and Liu, 2007).

use serde::{Deserialize, Serialize};

use crate::constants::constants;
use crate::error::all_within;
use crate::math::lanes::*;
use crate::math::smaller;

constants! {
    HYPOTHESES: Tuning {
        /// The part of an outcome's evidence that counts.
        trust: 0.75,
        /// One outcome leaves at least this much of a weight.
        least_factor: 0.3,
        /// A lane's weight passes to its neighbour in age, up to this many times that one's own.
        inheritance: 4.0,
        /// What an earlier stretch between changes still counts for after one more.
        stretch_fade: 0.85,
        /// However long a calm has lasted, the next stretch is not expected to outlast this.
        longest_stretch: 30_000.0,
    }
}

/// The factor for each weight. `gaps` are the predictions less the mixture's, which left that
/// residual and expected that variance.
///
/// For two values, and with full trust, this is Bayes's rule. For any noise, skewed or not, its mean
/// is 1 if the mixture is right and the factor is not cut, so a wrong guess cannot gain by luck for long.
#[inline(always)]
pub fn evidence<S: Simd>(gaps: Wide<S>, residual: f64, variance: f64) -> Wide<S> {
    fma(gaps, HYPOTHESES.trust * residual / variance, 1.0).max(HYPOTHESES.least_factor).min(1e6)
}

/// The lane that is least worth keeping, and the one nearest to it in age.
#[derive(Clone, Copy)]
pub struct Vacancy {
    pub lane: usize,
    heir: Option<usize>,
}

impl Vacancy {
    #[inline(always)]
    pub fn find<S: Simd>(weights: Wide<S>, born: &Lanes, among: Mask<S>, now: f64) -> Self {
        let (simd, mut keys) = (weights.simd, [Lanes::ZERO]);
        let (never, times) = (splat(simd, f64::INFINITY), born.load(simd));
        // The young have had less time to earn their weight.
        keys[0].store(among.select(weights / (now - times).max(1e-200).sqrt(), never));
        Self::of(simd, least(simd, &keys).unwrap_or(0), born, among)
    }

    /// The same, but a lane is also worth the stretch of the past that it alone stands for. So their
    /// ages stay spread over all scales, and an old guess outlives a run of bad luck.
    #[inline(always)]
    pub fn find_spaced<S: Simd>(weights: Wide<S>, born: &Lanes, among: Mask<S>, now: f64) -> Self {
        let (simd, mut keys) = (weights.simd, [Lanes::ZERO]);
        let (never, times) = (splat(simd, f64::INFINITY), born.load(simd));
        let mut stretches = splat(simd, now + 1.0);
        for lane in 0..LANES {
            let others = among & !Mask::from_bitmask(simd, 1 << lane);
            let is_older = others & times.simd_ge(born[lane]);
            stretches = is_older.select(stretches.min(times - born[lane]), stretches);
        }
        let worth = (weights + 1e-12).sqrt() * stretches / (now - times).max(1e-200);
        keys[0].store(among.select(worth, never));
        Self::of(simd, least(simd, &keys).unwrap_or(0), born, among)
    }

    #[inline(always)]
    fn of<S: Simd>(simd: S, lane: usize, born: &Lanes, among: Mask<S>) -> Self {
        let mut keys = [Lanes::ZERO];
        let gaps = (born.load(simd) - born[lane]).abs();
        keys[0].store((among & gaps.simd_gt(0.0)).select(gaps, splat(simd, f64::INFINITY)));
        Self { lane, heir: least(simd, &keys) }
    }

    /// Gives the lane to a newborn of that weight. An heir that has been refuted must not be revived.
    #[inline(always)]
    pub fn fill(self, weights: &mut Lanes, weight: f64) {
        if let Some(heir) = self.heir {
            weights[heir] += smaller(weights[self.lane], HYPOTHESES.inheritance * weights[heir]);
        }
        weights[self.lane] = weight;
    }
}

/// The stretches between changes that each filter believes in, which give the chance of another.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stretches {
    /// The round at which its own began.
    pub born: Lanes,
    /// How many there have been, and the length of those before its own. Both fade.
    count: Lanes,
    elapsed: Lanes,
}

/// Those of one filter.
#[derive(Clone, Copy)]
pub struct Past([f64; 3]);

impl Stretches {
    /// `first` is the length that is expected before any has been seen.
    pub fn new(first: f64, now: f64) -> Self {
        let [born, count, elapsed] = [now, 1.0, first].map(|value| Lanes([value; LANES]));
        Self { born, count, elapsed }
    }

    pub fn fit(&self) -> bool {
        all_within(&*self.born, 0.0..=1e20)
            && all_within(flat(&[self.count, self.elapsed]), 1e-3..=1e20)
    }

    /// Each filter's chance of a change in a round.
    #[inline(always)]
    pub fn hazards<S: Simd>(&self, simd: S, now: f64) -> Wide<S> {
        self.count.load(simd) / (self.elapsed.load(simd) + (now - self.born.load(simd)))
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> Past {
        Past([self.born[lane], self.count[lane], self.elapsed[lane]])
    }

    #[inline(always)]
    pub fn set<S: Simd>(&mut self, simd: S, lane: usize, Past([born, count, elapsed]): Past) {
        self.born.set(simd, lane, born);
        self.count.set(simd, lane, count);
        self.elapsed.set(simd, lane, elapsed);
    }
}

impl Past {
    /// With a change just now.
    #[inline(always)]
    pub fn changed(self, now: f64) -> Self {
        let (Self([born, count, elapsed]), fade) = (self, HYPOTHESES.stretch_fade);
        let elapsed = smaller(elapsed + now - born, HYPOTHESES.longest_stretch * count);
        Self([now, fade * count + 1.0, fade * elapsed])
    }
}
