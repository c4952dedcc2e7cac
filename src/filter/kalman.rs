//! Eight Kalman filters side by side, one in each lane.
//!
//! Each models the loss as `<theta, x> + noise`. The first `dim` coordinates of theta revert to
//! zero as they drift, so their variance stays bounded. Any further one is the offset, which walks.

use crate::checkpoint::saved;
use crate::error::{Result, ensure};
use crate::math::lanes::*;

/// Loops this short spend more on counting than on arithmetic, unless they are unrolled.
macro_rules! for_small {
    ($size:ident => $body:expr) => {
        unrolled!($size in [2, 3, 4, 5, 6, 7, 8, 9, 10] => $body)
    };
}

#[derive(Clone, Debug)]
pub struct Filters {
    pub weight: Lanes,
    /// The fraction of theta's variance that is renewed each round.
    pub drift: Lanes,
    /// The variance of the offset's step, over that of the noise.
    pub wander: Lanes,
    /// The round at which its stretch began.
    pub born: Lanes,
    /// The same, among the rounds of actions, some of whose losses come late or never.
    pub since: Lanes,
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
            since: zero,
            stretches: zero,
            elapsed: zero,
            mean,
            covariance,
        }
    }

    pub fn save(&self, change: saved::Change, lane: usize) -> saved::Filter {
        let size = self.mean.len();
        let triangle = (0..size).flat_map(|row| &self.covariance[row * size..][..=row]);
        saved::Filter {
            change,
            weight: self.weight[lane],
            drift: self.drift[lane],
            wander: self.wander[lane],
            born: self.born[lane],
            since: self.since[lane],
            stretches: self.stretches[lane],
            elapsed: self.elapsed[lane],
            mean: self.mean.iter().map(|lanes| lanes[lane]).collect(),
            covariance: triangle.map(|lanes| lanes[lane]).collect(),
        }
    }

    pub fn restore(saved: &[saved::Filter; LANES], size: usize) -> Result<Self> {
        for one in saved {
            let all =
                |numbers: &[f64], low, high| numbers.iter().all(|one| (low..=high).contains(one));
            ensure!(
                (one.mean.len(), one.covariance.len()) == (size, size * (size + 1) / 2)
                    && all(&[one.weight, one.drift, one.wander], 0.0, 1.001)
                    && all(&[one.born, one.since], 0.0, 1e20)
                    && all(&[one.stretches, one.elapsed], 1e-3, 1e20)
                    && all(&one.mean, f64::MIN, f64::MAX)
                    && all(&one.covariance, f64::MIN, f64::MAX),
                "a filter is out of range"
            );
        }
        let gather = |pick: &dyn Fn(&saved::Filter) -> f64| Lanes(saved.each_ref().map(pick));
        let entry = |at: usize| {
            let (row, column) = ((at / size).max(at % size), (at / size).min(at % size));
            Lanes(saved.each_ref().map(|one| one.covariance[row * (row + 1) / 2 + column]))
        };
        Ok(Self {
            weight: gather(&|one| one.weight),
            drift: gather(&|one| one.drift),
            wander: gather(&|one| one.wander),
            born: gather(&|one| one.born),
            since: gather(&|one| one.since),
            stretches: gather(&|one| one.stretches),
            elapsed: gather(&|one| one.elapsed),
            mean: (0..size).map(|row| gather(&|one| one.mean[row])).collect(),
            covariance: (0..size * size).map(entry).collect(),
        })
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

    /// Gives a coordinate a new prior variance. What has been learned about it is kept, unless the
    /// old one was so small that it was learned in other units altogether.
    pub fn revise_prior(&mut self, index: usize, old: f64, new: f64) {
        let size = self.mean.len();
        for lane in 0..LANES {
            let current = self.covariance[index * (size + 1)][lane];
            let (keep, variance) = match new {
                _ if new > 1e4 * old || self.mean[index][lane] == 0.0 && new > current => {
                    (0.0, new)
                }
                _ if new < current => ((new / current).sqrt(), new),
                // The more the prior still counts, the more of its growth is passed on.
                _ => (1.0, current + (new - old).max(0.0) * (current / old).min(1.0).powi(2)),
            };
            self.mean[index][lane] *= keep;
            for other in 0..size {
                self.covariance[index * size + other][lane] *= keep;
                self.covariance[other * size + index][lane] *= keep;
            }
            self.covariance[index * (size + 1)][lane] = variance;
        }
    }

    /// Given that `<(theta, offset), x>` is exactly `value`, and then without the offset.
    #[cold]
    pub fn without_offset(&self, x: &[f64], value: f64) -> Self {
        let (size, dim, mut cross) = (x.len(), x.len() - 1, vec![Lanes::ZERO; x.len()]);
        let mut kept = Self {
            mean: self.mean[..dim].to_vec(),
            covariance: vec![Lanes::ZERO; dim * dim],
            ..*self
        };
        vectorized!(simd => {
            let (mean, variance) = self.project(simd, x, &mut cross);
            let precision = splat(simd, 1.0) / (variance.abs() * (1.0 + 1e-9) + 1e-280);
            for row in 0..dim {
                let own = cross[row].load(simd);
                kept.mean[row].store(fma(own * precision, value - mean, self.mean[row].load(simd)));
                for (column, other) in cross[..=row].iter().enumerate() {
                    let entry = self.covariance[row * size + column].load(simd) - own * precision * other.load(simd);
                    kept.covariance[row * dim + column].store(entry);
                    kept.covariance[column * dim + row].store(entry);
                }
            }
        });
        kept
    }

    #[inline(always)]
    pub fn set_history<S: Simd>(
        &mut self,
        simd: S,
        lane: usize,
        (born, since): (f64, f64),
        stretches: f64,
        elapsed: f64,
    ) {
        self.born.set(simd, lane, born);
        self.since.set(simd, lane, since);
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

#[cfg(test)]
mod tests {
    use nalgebra::{DMatrix, DVector};

    use super::*;
    use crate::math::random::{Role, Seed};

    /// The textbook filter, with whole matrices.
    struct Plain {
        mean: DVector<f64>,
        covariance: DMatrix<f64>,
    }

    impl Plain {
        fn update(&mut self, x: &DVector<f64>, loss: f64, noise: f64) {
            let gain = &self.covariance * x / (x.dot(&(&self.covariance * x)) + noise);
            self.mean += &gain * (loss - x.dot(&self.mean));
            self.covariance -= gain * x.transpose() * &self.covariance;
        }

        fn predict(&mut self, transition: &DVector<f64>, added: &DVector<f64>) {
            let transition = DMatrix::from_diagonal(transition);
            self.mean = &transition * &self.mean;
            self.covariance =
                &transition * &self.covariance * &transition + DMatrix::from_diagonal(added);
        }
    }

    #[test]
    fn each_lane_is_a_plain_kalman_filter() {
        let mut stream = Seed::new(Some(0)).stream(Role::Direction);
        for (dim, size) in [(1, 1), (3, 3), (3, 4), (10, 11), (13, 13)] {
            let variances = DVector::from_fn(size, |_, _| 0.1 + stream.uniform());
            let prior = Prior { signal: 2.0, shape: &variances.as_slice()[..dim], noise: 0.3 };
            let mut filters = Filters::new(variances.as_slice());
            filters.drift = Lanes(Lanes::INDICES.map(|lane| 0.01 * lane));
            filters.wander = Lanes(Lanes::INDICES.map(|lane| 0.1 * (7.0 - lane)));
            let mut plains = [(); LANES].map(|()| Plain {
                mean: DVector::zeros(size),
                covariance: DMatrix::from_diagonal(&variances),
            });
            let (mut cross, mut copy) = (vec![Lanes::ZERO; size], vec![0.0; size * (size + 1)]);
            let per_part = |own: &dyn Fn(usize) -> f64, offset| {
                DVector::from_fn(size, |row, _| if row < dim { own(row) } else { offset })
            };
            for round in 0..200 {
                let x = DVector::from_fn(size, |_, _| 2.0 * stream.uniform() - 1.0);
                let loss = x[0] + stream.uniform();
                vectorized!(simd => {
                    let (mean, variance) = filters.project(simd, x.as_slice(), &mut cross);
                    let precision = splat(simd, 1.0) / (variance + prior.noise);
                    filters.learn(simd, &mut cross, loss - mean, precision, &prior);
                });
                for (lane, plain) in plains.iter_mut().enumerate() {
                    let (drift, wander) = (filters.drift[lane], filters.wander[lane]);
                    plain.update(&x, loss, prior.noise);
                    plain.predict(
                        &per_part(&|_| 1.0 - drift / 2.0, 1.0),
                        &per_part(&|row| drift * 2.0 * variances[row], wander * prior.noise),
                    );
                }
                if round == 100 {
                    filters.read(2, &mut copy);
                    vectorized!(simd => filters.write(simd, 5, &copy, -0.6, &prior));
                    plains[5] = Plain {
                        mean: plains[2].mean.clone(),
                        covariance: plains[2].covariance.clone(),
                    };
                    plains[5].predict(
                        &per_part(&|_| -0.6, 1.0),
                        &per_part(&|row| 0.64 * 2.0 * variances[row], 0.0),
                    );
                }
            }
            for (lane, plain) in plains.iter().enumerate() {
                filters.read(lane, &mut copy);
                for (ours, theirs) in copy.iter().zip(plain.mean.iter().chain(&plain.covariance)) {
                    assert!((ours - theirs).abs() < 1e-11, "{ours} and {theirs} in lane {lane}");
                }
            }
        }
    }
}
