//! Eight Kalman filters side by side, one in each lane.
//!
//! Each models the loss as `<theta, x> + noise`. The first `dim` coordinates of theta revert to
//! zero as they drift, so their variance stays bounded. Any further one is the offset, which walks.

use serde::{Deserialize, Serialize};

use super::covariance::{Covariance, Form, Jump, Prior, Step};
use super::hypotheses::Stretches;
use super::tuning::BANK;
use crate::error::all_within;
use crate::math::lanes::*;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Filters {
    pub weight: Lanes,
    /// The fraction of theta's variance that is renewed each round.
    pub drift: Lanes,
    /// The variance of the offset's step, over that of the noise.
    pub wander: Lanes,
    pub stretches: Stretches,
    /// When its own began, among the rounds of actions, some of whose losses come late or never.
    pub since: Lanes,
    pub mean: Vec<Lanes>,
    pub covariance: Covariance,
}

impl Filters {
    /// With no weight, and these prior variances.
    pub fn new(form: Form, dim: usize, variances: &[f64]) -> Self {
        let (zero, covariance) = (Lanes::ZERO, Covariance::new(form, dim, variances));
        let mean = vec![zero; variances.len()];
        Self {
            weight: zero,
            drift: zero,
            wander: zero,
            since: zero,
            stretches: Stretches::new(BANK.first_stretch, 0.0),
            mean,
            covariance,
        }
    }

    pub fn fits(&self, dim: usize, has_offset: bool) -> bool {
        self.mean.len() == dim + usize::from(has_offset)
            && all_within(flat(&[self.weight, self.drift, self.wander]), 0.0..=1.001)
            && all_within(flat(&self.mean), f64::MIN..=f64::MAX)
            && self.stretches.fit()
            && self.covariance.fits(dim, has_offset)
    }

    /// Gives a coordinate a new prior variance. What has been learned about it is kept, unless the
    /// old one was so small that it was learned in other units altogether.
    pub fn revise_prior(&mut self, index: usize, old: f64, new: f64) {
        for lane in 0..LANES {
            let current = self.covariance.entries[self.covariance.place(index)][lane];
            let (keep, variance) = match new {
                _ if new > 1e4 * old || self.mean[index][lane] == 0.0 && new > current => {
                    (0.0, new)
                }
                _ if new < current => ((new / current).sqrt(), new),
                // The more the prior still counts, the more of its growth is passed on.
                _ => (1.0, current + (new - old).max(0.0) * (current / old).min(1.0).powi(2)),
            };
            self.mean[index][lane] *= keep;
            self.covariance.revise(index, lane, keep, variance);
        }
    }

    /// Given that `<(theta, offset), x>` is exactly `value`, and then without the offset.
    #[cold]
    pub fn without_offset(&self, x: &[f64], value: f64, prior: &Prior) -> Self {
        let (mut kept, mut cross) = (self.clone(), vec![Lanes::ZERO; x.len()]);
        vectorized!(simd => {
            let ((mean, variance), zero) = (self.project(simd, x, &mut cross), splat(simd, 0.0));
            let precision = splat(simd, 1.0) / (variance.abs() * (1.0 + 1e-9) + 1e-280);
            let step = Step { residual: value - mean, precision, drift: zero, wander: zero };
            kept.covariance.learn(&mut kept.mean, x, &mut cross, step, prior);
        });
        kept.mean.pop();
        kept.covariance.drop_offset();
        kept
    }

    /// The mean and variance of `<theta, x>`. `cross` is left as [`Self::learn`] needs it.
    #[inline(always)]
    pub fn project<S: Simd>(&self, simd: S, x: &[f64], cross: &mut [Lanes]) -> (Wide<S>, Wide<S>) {
        self.covariance.project(simd, &self.mean, x, cross)
    }

    /// Takes in a residual with that precision, and lets a round pass. Returns the expected square
    /// of theta's coordinates, on average, in units of the prior's shape.
    #[inline(always)]
    pub fn learn<S: Simd>(
        &mut self,
        x: &[f64],
        cross: &mut [Lanes],
        residual: Wide<S>,
        precision: Wide<S>,
        prior: &Prior,
    ) -> Wide<S> {
        let (drift, wander) = (self.drift.load(residual.simd), self.wander.load(residual.simd));
        let step = Step { residual, precision, drift, wander };
        let squares = self.covariance.learn(&mut self.mean, x, cross, step, prior);
        squares * (1.0 / prior.shape.len() as f64)
    }

    /// Copies one filter's beliefs out, as the means followed by the entries of the covariance.
    #[inline(always)]
    pub fn read(&self, lane: usize, out: &mut [f64]) {
        let (means, entries) = out.split_at_mut(self.mean.len());
        for (out, lanes) in [(means, &self.mean), (entries, &self.covariance.entries)] {
            for (out, lanes) in out.iter_mut().zip(lanes) {
                *out = lanes[lane % LANES];
            }
        }
    }

    /// How many floats that is.
    #[inline(always)]
    pub fn beliefs(&self) -> usize {
        self.mean.len() + self.covariance.entries.len()
    }

    /// Gives a filter the beliefs that were read, as they are after the jump.
    #[inline(always)]
    pub fn write<S: Simd>(
        &mut self,
        simd: S,
        lane: usize,
        beliefs: &[f64],
        jump: Jump,
        prior: &Prior,
    ) {
        let (means, entries) = beliefs[..self.beliefs()].split_at(self.mean.len());
        for (row, (mean, &old)) in self.mean.iter_mut().zip(means).enumerate() {
            mean[lane % LANES] = if row < prior.shape.len() { jump.correlation * old } else { old };
        }
        self.covariance.write(simd, lane, entries, jump, prior);
    }
}

#[cfg(test)]
mod tests {
    use nalgebra::{DMatrix, DVector};

    use super::*;
    use crate::filter::covariance::dense;
    use crate::math::random::{Role, Seed};

    /// The textbook filter, with whole matrices.
    struct Plain {
        mean: DVector<f64>,
        covariance: DMatrix<f64>,
    }

    impl Plain {
        fn of(filters: &Filters, lane: usize) -> Self {
            let (size, whole) = (filters.mean.len(), filters.covariance.in_form(Form::Dense));
            let entry = |row: usize, column: usize| {
                whole.entries[dense::start(row.max(column)) + row.min(column)][lane]
            };
            let mean = DVector::from_fn(size, |row, _| filters.mean[row][lane]);
            Self { mean, covariance: DMatrix::from_fn(size, size, entry) }
        }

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
            let shape = &variances.as_slice()[..dim];
            let prior = Prior { signal: 2.0, shape, squares: shape, noise: 0.3 };
            let mut filters = Filters::new(Form::Dense, dim, variances.as_slice());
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
                    filters.learn(x.as_slice(), &mut cross, loss - mean, precision, &prior);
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
                    vectorized!(simd => filters.write(simd, 5, &copy, Jump { correlation: -0.6, leap: 0.0 }, &prior));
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
                let ours = Plain::of(&filters, lane);
                assert!((ours.mean - &plain.mean).amax() < 1e-11);
                assert!((ours.covariance - &plain.covariance).amax() < 1e-11);
            }
        }
    }

    #[test]
    fn the_diagonal_form_takes_the_exact_step_for_the_covariance_that_it_stands_for() {
        let mut stream = Seed::new(Some(0)).stream(Role::Direction);
        for (dim, size) in [(9, 9), (20, 21)] {
            let variances: Vec<_> = (0..size).map(|_| 0.1 + stream.uniform()).collect();
            let prior = Prior {
                signal: 1.0,
                shape: &variances[..dim],
                squares: &variances[..dim],
                noise: 0.3,
            };
            let mut filters = Filters::new(Form::Diagonal, dim, &variances);
            let mut cross = vec![Lanes::ZERO; size];
            for _ in 0..100 {
                let x =
                    DVector::from_fn(size, |row, _| if row < dim { stream.uniform() } else { 1.0 });
                let (mut plain, loss) = (Plain::of(&filters, 3), x[0] + stream.uniform());
                let expected = x.dot(&(&plain.covariance * &x));
                vectorized!(simd => {
                    let (mean, variance) = filters.project(simd, x.as_slice(), &mut cross);
                    assert!((variance[3] / expected - 1.0).abs() < 1e-10);
                    let precision = splat(simd, 1.0) / (variance + prior.noise);
                    filters.learn(x.as_slice(), &mut cross, loss - mean, precision, &prior);
                });
                plain.update(&x, loss, prior.noise);
                let ours = Plain::of(&filters, 3);
                assert!((ours.mean - plain.mean).amax() < 1e-11);
                // Along the new usual action, so is the covariance.
                let usual = DVector::from_vec(filters.covariance.usual().expect("it is diagonal"));
                assert!(usual.dot(&((ours.covariance - plain.covariance) * &usual)).abs() < 1e-10);
            }
            // And so it is after a jump.
            let (mut plain, mut copy) = (Plain::of(&filters, 3), vec![0.0; filters.beliefs()]);
            let per_part = |own: f64, offset| {
                DVector::from_fn(size, |row, _| if row < dim { own } else { offset })
            };
            filters.read(3, &mut copy);
            vectorized!(simd => filters.write(simd, 5, &copy, Jump { correlation: 0.6, leap: 0.5 }, &prior));
            let fresh = DVector::from_fn(
                size,
                |row, _| if row < dim { 0.64 * variances[row] } else { 0.5 },
            );
            plain.predict(&per_part(0.6, 1.0), &fresh);
            let usual = DVector::from_vec(filters.covariance.usual().expect("it is diagonal"));
            let gap = Plain::of(&filters, 5).covariance - plain.covariance;
            assert!(usual.dot(&(gap * &usual)).abs() < 1e-10);
        }
    }
}
