//! Eight Kalman filters side by side, one in each lane.
//!
//! Each models the loss as `<theta, x> + noise`. The first `dim` coordinates of theta revert to
//! zero as they drift, so their variance stays bounded. Any further one is the offset, which walks.

use serde::{Deserialize, Serialize};

use crate::math::lanes::*;

/// Loops this short spend more on counting than on arithmetic, unless they are unrolled.
macro_rules! for_small {
    ($size:ident => $body:expr) => {
        unrolled!($size in [2, 3, 4, 5, 6, 7, 8, 9, 10] => $body)
    };
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Filters {
    pub weight: Lanes,
    /// The fraction of theta's variance that is renewed each round.
    pub drift: Lanes,
    /// The variance of the offset's step, over that of the noise.
    pub wander: Lanes,
    /// The round at which its stretch began.
    pub born: Lanes,
    /// How many stretches came before, and their total length. Both fade.
    pub stretches: Lanes,
    pub elapsed: Lanes,
    pub mean: Vec<Lanes>,
    /// Row by row.
    pub covariance: Vec<Lanes>,
}

impl Filters {
    /// With no weight, and these prior variances.
    pub fn new(variances: &[f64]) -> Self {
        let (size, zero) = (variances.len(), Lanes::ZERO);
        let mut covariance = vec![zero; size * size];
        for (entry, &variance) in covariance.iter_mut().step_by(size + 1).zip(variances) {
            *entry = Lanes([variance; LANES]);
        }
        let mean = vec![zero; size];
        Self {
            weight: zero,
            drift: zero,
            wander: zero,
            born: zero,
            stretches: zero,
            elapsed: zero,
            mean,
            covariance,
        }
    }

    pub fn is_valid(&self, size: usize) -> bool {
        let all = |lanes: &[Lanes], low, high| {
            flat(lanes).iter().all(|entry| (low..=high).contains(entry))
        };
        (self.mean.len(), self.covariance.len()) == (size, size * size)
            && all(&[self.weight, self.drift, self.wander], 0.0, 1.001)
            && all(&[self.born], 0.0, 1e20)
            && all(&[self.stretches, self.elapsed], 1e-3, 1e20)
            && all(&self.mean, f64::MIN, f64::MAX)
            && all(&self.covariance, f64::MIN, f64::MAX)
    }

    /// The expected square of theta's coordinates, on average, in units of the prior's shape.
    #[inline(always)]
    pub fn mean_square<S: Simd>(&self, simd: S, shape: &[f64]) -> Wide<S> {
        let mut sum = splat(simd, 0.0);
        for (index, shape) in shape.iter().enumerate() {
            let (mean, variance) = (
                self.mean[index].load(simd),
                self.covariance[index * (self.mean.len() + 1)].load(simd),
            );
            sum = fma(fma(mean, mean, variance), 1.0 / shape, sum);
        }
        sum * (1.0 / shape.len() as f64)
    }

    /// Gives a coordinate a new prior variance. What has been learned about it is kept, and is
    /// shrunk only if it is vaguer than that.
    pub fn revise_prior(&mut self, index: usize, variance: f64) {
        let size = self.mean.len();
        for lane in 0..LANES {
            let current = self.covariance[index * (size + 1)][lane];
            if current > variance {
                let shrink = (variance / current).sqrt();
                self.mean[index][lane] *= shrink;
                for other in 0..size {
                    self.covariance[index * size + other][lane] *= shrink;
                    self.covariance[other * size + index][lane] *= shrink;
                }
            } else if self.mean[index][lane] == 0.0 {
                self.covariance[index * (size + 1)][lane] = variance;
            }
        }
    }

    #[inline(always)]
    pub fn set_history<S: Simd>(
        &mut self,
        simd: S,
        lane: usize,
        born: f64,
        stretches: f64,
        elapsed: f64,
    ) {
        self.born.set(simd, lane, born);
        self.stretches.set(simd, lane, stretches);
        self.elapsed.set(simd, lane, elapsed);
    }

    /// Writes the covariance times `x`, and returns the mean and variance of `<theta, x>`.
    #[inline(always)]
    pub fn project<S: Simd>(&self, simd: S, x: &[f64], out: &mut [Lanes]) -> (Wide<S>, Wide<S>) {
        let (size, zero) = (x.len(), splat(simd, 0.0));
        let (mut mean, mut variance) = (zero, zero);
        for_small!(size => {
            let (x, covariance) = (&x[..size], &self.covariance[..size * size]);
            let rows = out[..size].iter_mut().zip(&self.mean[..size]);
            for (row, (out, own_mean)) in rows.enumerate() {
                // Four sums, so that each does not wait for the last.
                let mut sums = [zero; 4];
                let (entries, last_entries) = covariance[row * size..][..size].as_chunks::<4>();
                let (features, last_features) = x.as_chunks::<4>();
                for (entries, features) in entries.iter().zip(features) {
                    for part in 0..4 {
                        sums[part] = fma(entries[part].load(simd), features[part], sums[part]);
                    }
                }
                let mut sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
                for (entry, &feature) in last_entries.iter().zip(last_features) {
                    sum = fma(entry.load(simd), feature, sum);
                }
                out.store(sum);
                mean = fma(own_mean.load(simd), x[row], mean);
                variance = fma(sum, x[row], variance);
            }
        });
        (mean, variance)
    }

    /// Takes in a residual with that precision, and lets a round pass. `cross` is what
    /// [`Self::project`] wrote, and is spoilt.
    #[inline(always)]
    pub fn learn<S: Simd>(
        &mut self,
        simd: S,
        cross: &mut [Lanes],
        residual: Wide<S>,
        precision: Wide<S>,
        prior: &Prior,
    ) {
        let (size, dim) = (cross.len(), prior.shape.len());
        let (drift, root) = (self.drift.load(simd), precision.sqrt());
        let (keep, step) = (1.0 - drift * 0.5, residual * root);
        let keep_twice = keep * keep;
        for (index, (mean, gain)) in self.mean[..size].iter_mut().zip(&mut *cross).enumerate() {
            gain.store(gain.load(simd) * root);
            let moved = fma(gain.load(simd), step, mean.load(simd));
            mean.store(if index < dim { moved * keep } else { moved });
        }
        for_small!(dim => for (row, shape) in prior.shape[..dim].iter().enumerate() {
            let entries = &mut self.covariance[row * size..][..dim];
            let lost = -cross[row].load(simd);
            for (entry, gain) in entries.iter_mut().zip(&cross[..dim]) {
                entry.store(fma(lost, gain.load(simd), entry.load(simd)) * keep_twice);
            }
            let own = &mut entries[row];
            own.store(fma(drift, prior.signal * shape, own.load(simd)));
        });
        if size > dim {
            let lost = -cross[dim].load(simd);
            for (other, gain) in cross.iter().enumerate() {
                let learned =
                    fma(lost, gain.load(simd), self.covariance[dim * size + other].load(simd));
                let aged = if other < dim {
                    learned * keep
                } else {
                    fma(self.wander.load(simd), prior.noise, learned)
                };
                self.covariance[dim * size + other].store(aged);
                self.covariance[other * size + dim].store(aged);
            }
        }
    }

    /// Copies one filter's beliefs out, as the means followed by the covariances.
    #[inline(always)]
    pub fn read(&self, lane: usize, out: &mut [f64]) {
        let (means, covariances) = out.split_at_mut(self.mean.len());
        for (out, lanes) in means.iter_mut().zip(&self.mean) {
            *out = lanes[lane % LANES];
        }
        for (out, lanes) in covariances.iter_mut().zip(&self.covariance) {
            *out = lanes[lane % LANES];
        }
    }

    /// Gives a filter the beliefs that were read, after a jump to a theta with that correlation
    /// with the old one.
    #[inline(always)]
    pub fn write<S: Simd>(
        &mut self,
        simd: S,
        lane: usize,
        beliefs: &[f64],
        correlation: f64,
        prior: &Prior,
    ) {
        let (size, dim) = (self.mean.len(), prior.shape.len());
        let (means, covariances) = beliefs.split_at(size);
        let (kept, own) = (correlation * correlation, Mask::from_bitmask(simd, 1 << lane));
        for (entry, &value) in self.covariance.iter_mut().zip(covariances) {
            entry.store(own.select(splat(simd, value) * kept, entry.load(simd)));
        }
        for (row, shape) in prior.shape.iter().enumerate() {
            let (diagonal, renewed) = (row * (size + 1), (1.0 - kept) * prior.signal * shape);
            self.mean[row].set(simd, lane, correlation * means[row]);
            self.covariance[diagonal].set(simd, lane, kept * covariances[diagonal] + renewed);
        }
        if size > dim {
            self.mean[dim].set(simd, lane, means[dim]);
            for (other, value) in covariances[dim * size..].iter().enumerate() {
                let value = if other < dim { correlation * value } else { *value };
                self.covariance[dim * size + other].set(simd, lane, value);
                self.covariance[other * size + dim].set(simd, lane, value);
            }
        }
    }
}

/// Coordinate i of a fresh theta has variance `signal * shape[i]`.
pub struct Prior<'a> {
    pub signal: f64,
    pub shape: &'a [f64],
    /// The variance of the noise.
    pub noise: f64,
}
