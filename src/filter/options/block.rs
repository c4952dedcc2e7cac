//! One term's intercept and its slopes on the usual numeric columns, in eight Kalman filters.

use serde::{Deserialize, Serialize};

use super::effects::{Priors, SLOTS};
use crate::filter::covariance::{Prior, Step, dense};
use crate::math::lanes::*;
use crate::saved;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Block {
    /// When it was last brought up to date.
    pub last: f64,
    /// The usual variance of a prediction, over what the diagonal alone makes it.
    ratio: f64,
    /// Each coordinate's mean and variance.
    mean: Vec<Lanes>,
    diagonal: Vec<Lanes>,
    /// The whole covariance, if it is kept.
    triangle: Option<Vec<Lanes>>,
}

impl Block {
    pub fn new(is_dense: bool) -> Self {
        let (mean, diagonal) = Default::default();
        Self { last: -1.0, ratio: 1.0, mean, diagonal, triangle: is_dense.then(Vec::new) }
    }

    #[inline(always)]
    pub fn size(&self) -> usize {
        self.mean.len()
    }

    /// Its memory.
    #[inline(always)]
    pub fn lanes(&self) -> usize {
        4 + 2 * self.size() + self.triangle.as_ref().map_or(0, Vec::len)
    }

    /// The mean at `x`, and the variance as the diagonal has it.
    #[inline(always)]
    fn along<S: Simd>(&self, simd: S, x: &[f64]) -> (Wide<S>, Wide<S>) {
        let mut sums = (splat(simd, 0.0), splat(simd, 0.0));
        for ((mean, variance), &x) in self.mean.iter().zip(&self.diagonal).zip(x) {
            sums = (fma(mean.load(simd), x, sums.0), fma(variance.load(simd), x * x, sums.1));
        }
        sums
    }

    /// The same with the variance as it usually is, in linear time.
    #[inline(always)]
    pub fn guess<S: Simd>(&self, simd: S, x: &[f64]) -> (Wide<S>, Wide<S>) {
        let (mean, variance) = self.along(simd, x);
        (mean, variance * self.ratio)
    }

    /// The same exactly. It writes P x.
    #[inline(always)]
    pub fn project<S: Simd>(&self, simd: S, x: &[f64], cross: &mut [Lanes]) -> (Wide<S>, Wide<S>) {
        if let Some(triangle) = &self.triangle {
            return dense::project(simd, triangle, &self.mean, x, cross);
        }
        for ((cross, variance), &x) in cross.iter_mut().zip(&self.diagonal).zip(x) {
            cross.store(variance.load(simd) * x);
        }
        self.along(simd, x)
    }

    /// Takes in the exact variance at `x`, with each lane's weight.
    #[inline(always)]
    pub fn calibrate<S: Simd>(&mut self, x: &[f64], variance: Wide<S>, weights: Wide<S>) {
        let ratios = variance / (self.along(variance.simd, x).1 + 1e-300);
        self.ratio += 0.1 * ((weights * ratios.abs().min(4.0)).reduce_sum() - self.ratio);
    }

    /// Gives it at least that many coordinates, and lets the rounds since its last use pass.
    #[inline(always)]
    pub fn update<S: Simd>(&mut self, simd: S, priors: Priors<S>, size: usize, now: f64) {
        for index in self.size()..size {
            self.mean.push(Lanes::ZERO);
            self.diagonal.push(Lanes(*priors.of(index)));
        }
        for (index, (mean, variance)) in self.mean.iter_mut().zip(&mut self.diagonal).enumerate() {
            let aged = priors.aged(
                (mean.load(simd), variance.load(simd)),
                priors.of(index),
                self.last,
                now,
            );
            mean.store(aged.0);
            variance.store(aged.1);
        }
        if let Some(triangle) = &mut self.triangle {
            triangle.reserve_exact(dense::start(self.mean.len()) - triangle.len());
            triangle.resize(dense::start(self.mean.len()), Lanes::ZERO);
            let restarted = priors.restarted_since(self.last);
            if restarted.any_true() {
                let kept = restarted.select(splat(simd, 0.0), splat(simd, 1.0));
                for entry in triangle.iter_mut().rev() {
                    entry.store(entry.load(simd) * kept);
                }
            }
            for (index, &variance) in self.diagonal.iter().enumerate() {
                triangle[dense::start(index) + index] = variance;
            }
        }
        self.last = now;
    }

    /// `cross` is what [`Self::project`] wrote, and is spoilt.
    #[inline(always)]
    pub fn learn<S: Simd>(&mut self, cross: &mut [Lanes], residual: Wide<S>, precision: Wide<S>) {
        const ONES: [f64; 1 + SLOTS] = [1.0; 1 + SLOTS];
        let (simd, zero) = (residual.simd, splat(residual.simd, 0.0));
        let Some(triangle) = &mut self.triangle else {
            for ((mean, variance), cross) in self.mean.iter_mut().zip(&mut self.diagonal).zip(cross)
            {
                learn_alone(mean, variance, cross.load(simd), residual, precision);
            }
            return;
        };
        // Ageing waits until it is next used.
        let prior = Prior { signal: 0.0, shape: &ONES[..cross.len()], squares: &ONES, noise: 0.0 };
        let step = Step { residual, precision, drift: zero, wander: zero };
        dense::learn(triangle, &mut self.mean, cross, step, &prior);
        for (index, variance) in self.diagonal.iter_mut().enumerate() {
            *variance = triangle[dense::start(index) + index];
        }
    }

    pub fn summary(&self, average: impl Fn(&[f64; LANES]) -> f64) -> saved::Normal {
        let all = |rows: &[Lanes]| rows.iter().map(|lanes| average(lanes)).collect();
        let covariance = all(self.triangle.as_ref().unwrap_or(&self.diagonal));
        saved::Normal { mean: all(&self.mean), covariance }
    }

    pub fn from_summary(summary: saved::Normal, last: f64) -> Self {
        let [mean, covariance] = [&summary.mean, &summary.covariance].map(|all| in_every_lane(all));
        let own = |index| covariance.get(dense::start(index) + index).copied();
        let (diagonal, triangle) = match summary.is_dense() {
            true => ((0..mean.len()).filter_map(own).collect(), Some(covariance)),
            false => (covariance, None),
        };
        Self { last, ratio: 1.0, mean, diagonal, triangle }
    }

    pub fn fits(&self) -> bool {
        (1..=1 + SLOTS).contains(&self.size())
            && self.diagonal.len() == self.size()
            && self.triangle.as_ref().is_none_or(|all| all.len() == dense::start(self.size()))
    }
}

/// The step of a coordinate that is taken to covary with no other.
#[inline(always)]
pub fn learn_alone<S: Simd>(
    mean: &mut Lanes,
    variance: &mut Lanes,
    cross: Wide<S>,
    residual: Wide<S>,
    precision: Wide<S>,
) {
    let gain = cross * precision;
    mean.store(fma(gain, residual, mean.load(gain.simd)));
    variance.store((variance.load(gain.simd) - gain * cross).abs());
}
