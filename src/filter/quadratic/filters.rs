//! Eight Kalman filters over the coefficients of one quadratic, about a centre that moves.

use serde::{Deserialize, Serialize};

use super::MOST_KNOBS;
use super::tuning::WIDEST_COUPLED;
use crate::error::{Result, ensure};
use crate::filter::covariance::{Prior, Step, dense};
use crate::math::lanes::*;

/// Where each coefficient is: the slopes, each knob's curvature, any between knobs, and the level.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Terms {
    pub dim: usize,
}

impl Terms {
    /// Whether there are curvatures between knobs.
    #[inline(always)]
    pub fn is_coupled(self) -> bool {
        self.dim <= WIDEST_COUPLED
    }

    #[inline(always)]
    pub fn level(self) -> usize {
        self.dim + if self.is_coupled() { dense::start(self.dim) } else { self.dim }
    }

    #[inline(always)]
    pub fn curvature(self, row: usize, column: usize) -> usize {
        match row == column {
            true => self.dim + row,
            false => 2 * self.dim + dense::start(row.max(column) - 1) + row.min(column),
        }
    }

    /// The knobs with which that one has a curvature.
    #[inline(always)]
    pub fn partners(self, knob: usize) -> std::ops::Range<usize> {
        if self.is_coupled() { 0..self.dim } else { knob..knob + 1 }
    }

    /// Writes what each coefficient but the level is multiplied by, at that offset from the centre.
    #[inline(always)]
    pub fn expand(self, offset: &[f64], out: &mut [f64]) {
        for (row, &own) in offset.iter().enumerate() {
            (out[row], out[self.dim + row]) = (own, 0.5 * own * own);
            for column in self.partners(row).start..row {
                out[self.curvature(row, column)] = own * offset[column];
            }
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Filters {
    pub terms: Terms,
    pub mean: Vec<Lanes>,
    pub covariance: Vec<Lanes>,
    /// Room for the features of an offset, and for the covariance times them.
    #[serde(skip)]
    features: Vec<f64>,
    #[serde(skip)]
    cross: Vec<Lanes>,
}

#[inline(always)]
fn place(row: usize, column: usize) -> usize {
    dense::start(row.max(column)) + row.min(column)
}

impl Filters {
    /// Certain that everything is zero.
    pub fn new(dim: usize) -> Self {
        let terms = Terms { dim };
        let (size, zeros) = (terms.level() + 1, |len| vec![Lanes::ZERO; len]);
        let (mean, cross, covariance) = (zeros(size), zeros(size), zeros(dense::start(size)));
        Self { terms, mean, covariance, features: vec![1.0; size], cross }
    }

    pub fn resume(&mut self, dim: usize) -> Result<()> {
        let Self { mean, covariance, features, cross, .. } = Self::new(dim);
        let sizes = (self.terms.dim, self.mean.len(), self.covariance.len());
        ensure!(sizes == (dim, mean.len(), covariance.len()), "a filter has the wrong size");
        (self.features, self.cross) = (features, cross);
        Ok(())
    }

    /// The mean and the variance of the loss at that offset, without its noise.
    pub fn project(&mut self, offset: &[f64]) -> (Lanes, Lanes) {
        let Self { terms, mean, covariance, features, cross } = self;
        terms.expand(offset, features);
        vectorized!(simd => {
            let (mean, variance) = dense::project(simd, covariance, mean, features, cross);
            (Lanes(*mean), Lanes(*variance.abs()))
        })
    }

    /// Takes in residuals at the offset last projected. Then the level takes a step of that variance.
    pub fn learn(&mut self, residual: Lanes, precision: Lanes, wander: f64) {
        static ONES: [f64; 2 * MOST_KNOBS] = [1.0; 2 * MOST_KNOBS];
        let shape = &ONES[..self.terms.level()];
        let prior = Prior { signal: 0.0, shape, squares: shape, noise: wander };
        vectorized!(simd => {
            let (residual, precision) = (residual.load(simd), precision.load(simd));
            let step = Step { residual, precision, drift: splat(simd, 0.0), wander: splat(simd, 1.0) };
            dense::learn(&mut self.covariance, &mut self.mean, &mut self.cross, step, &prior);
        });
    }

    /// Writes the same quadratic about a centre that is `step` away.
    pub fn recentre(&mut self, step: &[f64]) {
        let (terms, level) = (self.terms, self.terms.level());
        (self.mean[level], self.cross[level]) = self.project(step);
        self.covariance[dense::start(level)..].copy_from_slice(&self.cross);
        vectorized!(simd => for row in 0..terms.dim {
            for column in terms.partners(row) {
                self.add_to(simd, row, step[column], terms.curvature(row, column));
            }
        });
    }

    /// Adds a multiple of one coefficient to another.
    #[inline(always)]
    fn add_to<S: Simd>(&mut self, simd: S, to: usize, factor: f64, from: usize) {
        #[inline(always)]
        fn add<S: Simd>(simd: S, entries: &mut [Lanes], to: usize, factor: f64, from: usize) {
            let sum = fma(entries[from].load(simd), factor, entries[to].load(simd));
            entries[to].store(sum);
        }
        // The variance gains the covariance of the two twice: as it was, and as it has become.
        add(simd, &mut self.covariance, place(to, to), factor, place(to, from));
        for other in (0..to).chain(to + 1..self.mean.len()) {
            add(simd, &mut self.covariance, place(to, other), factor, place(from, other));
        }
        add(simd, &mut self.covariance, place(to, to), factor, place(to, from));
        add(simd, &mut self.mean, to, factor, from);
    }

    /// Adds `amount`, times each filter's factor, to the covariance of two coefficients.
    #[inline(always)]
    pub fn widen(&mut self, row: usize, column: usize, factors: &Lanes, amount: f64) {
        let entry = &mut self.covariance[place(row, column)];
        *entry = Lanes(std::array::from_fn(|lane| entry[lane] + factors[lane] * amount));
    }

    /// Multiplies every covariance.
    #[cold]
    pub fn narrow(&mut self, factor: f64) {
        if factor < 1.0 {
            flat_mut(&mut self.covariance).iter_mut().for_each(|entry| *entry *= factor);
        }
    }

    pub fn copy(&mut self, to: usize, from: usize) {
        for lanes in self.mean.iter_mut().chain(&mut self.covariance) {
            lanes[to % LANES] = lanes[from % LANES];
        }
    }

    /// A coefficient's mean in the mixture with those weights.
    #[inline(always)]
    pub fn average<S: Simd>(&self, weights: Wide<S>, index: usize) -> f64 {
        (self.mean[index].load(weights.simd) * weights).reduce_sum()
    }

    /// The covariance in that mixture of two coefficients, each given with its mean.
    #[inline(always)]
    pub fn moment<S: Simd>(
        &self,
        weights: Wide<S>,
        row: (usize, f64),
        column: (usize, f64),
    ) -> f64 {
        let simd = weights.simd;
        let gaps = (self.mean[row.0].load(simd) - row.1, self.mean[column.0].load(simd) - column.1);
        (fma(gaps.0, gaps.1, self.covariance[place(row.0, column.0)].load(simd)) * weights)
            .reduce_sum()
    }
}

#[cfg(test)]
mod tests {
    use nalgebra::{DMatrix, DVector};

    use super::*;
    use crate::math::random::{Role, Seed};

    /// Bayesian least squares about a fixed origin, with whole matrices, is the oracle.
    #[test]
    fn moving_the_centre_changes_no_prediction() {
        let mut stream = Seed::new(Some(0)).stream(Role::Direction);
        for dim in [1, 3, WIDEST_COUPLED, WIDEST_COUPLED + 1] {
            let (mut filters, mut centre) = (Filters::new(dim), DVector::zeros(dim));
            let size = filters.mean.len();
            (0..size).for_each(|index| filters.widen(index, index, &Lanes([1.0; LANES]), 1.0));
            let (mut precision, mut sum) = (DMatrix::identity(size, size), DVector::zeros(size));
            for _ in 0..30 {
                let [x, step] =
                    [(); 2].map(|()| DVector::from_fn(dim, |_, _| stream.uniform() - 0.5));
                let products = (0..dim).flat_map(|i| (0..i).map(move |j| (i, j)));
                let products = products.filter(|_| dim <= WIDEST_COUPLED).map(|(i, j)| x[i] * x[j]);
                let all = x.iter().copied().chain(x.iter().map(|x| x * x / 2.0)).chain(products);
                let features = DVector::from_iterator(size, all.chain([1.0]));
                let gain = precision.clone().cholesky().unwrap().solve(&features);
                let (mean, variance) = filters.project((&x - &centre).as_slice());
                assert!((mean[5] - gain.dot(&sum)).abs() < 1e-10);
                assert!((variance[5] - gain.dot(&features)).abs() < 1e-10);

                let loss = stream.uniform();
                let all = |value| Lanes([value; LANES]);
                filters.learn(all(loss - mean[5]), all(1.0 / (variance[5] + 1.0)), 0.0);
                precision += &features * features.transpose();
                sum += features * loss;
                filters.recentre(step.as_slice());
                centre += step;
            }
        }
    }
}
