//! A bank of Kalman filters that differ in how they think a linear model moves, weighted by how
//! well each has predicted the losses.
//!
//! A loss is `y = <theta, x> + b + noise`, where the offset b may be left out and the noise has
//! variance R. A fresh theta is normal, with mean 0 and the diagonal covariance S. Filter k believes
//! that (theta, b) is normal with mean m and covariance P, and on each loss takes these steps
//! (Kalman, 1960; the weights are Magill's, 1965):
//!
//! ```text
//! predict   e = y - <m, x>               v = x' P x + R
//! weigh     w <- w N(e; 0, v)            and then all are normalised
//! learn     m <- m + P x e / v           P <- P - P x x' P / v
//! age       m <- (1 - q / 2) m           P <- (1 - q / 2)^2 P + q S       on theta's part
//! ```
//!
//! q is that filter's rate of drift, and b takes a random step. Switches are handled as in Bayesian
//! online changepoint detection (Adams and MacKay, 2007; Fearnhead and Liu, 2007): now and then a
//! filter is born that believes theta has just jumped to `c theta + sqrt(1 - c^2) fresh`, with the
//! prior probability of that as its weight, and takes the place of a weak one.
//!
//! A late loss belongs to the round of its action. Filters that believe in a switch since then
//! take no part in it, and the others add the drift since then to v as they learn.

mod learn;

pub use learn::Input;

use super::Tuning;
use super::changes::{Births, DRIFTS, MOST_GROUPS, first_groups};
use super::history::Prediction;
use super::kalman::Filters;
use super::noise::FeatureNoise;
use super::scales::Scales;
use super::tails::Skew;
use crate::checkpoint::saved::{self, Change};
use crate::error::{MOST_ROUNDS, Result, ensure};
use crate::math::lanes::*;
use crate::math::larger;

/// A filter with less weight is dead, and waits to be replaced.
const LEAST_WEIGHT: f64 = 1e-30;
const LARGEST_LOSS: f64 = 1e100;

#[derive(Clone, Debug)]
pub struct FilterBank {
    pub(super) tuning: Tuning,
    pub(super) groups: Vec<Filters>,
    pub(super) scales: Scales,
    /// Each coordinate's prior variance, up to a common factor: one over its feature's square.
    pub(super) shape: Vec<f64>,
    feature_noise: FeatureNoise,
    /// The latest round whose loss it has seen.
    pub(super) newest: f64,
    /// With an offset, losses are measured from this.
    origin: f64,
    pub(super) rounds: u64,
    pub(super) births: Births,
    /// The mean just before the latest loss.
    last_mean: Vec<Lanes>,
    /// Room for each group's P x.
    cross: Vec<Lanes>,
    /// Room for one filter's beliefs.
    pub(super) leader_copy: Vec<f64>,
}

/// What each group of filters stands for.
const CHANGES: [Change; MOST_GROUPS] =
    [Change::Restart, Change::Jump, Change::Drift, Change::Wander];

impl FilterBank {
    pub fn new(tuning: Tuning, shape: Vec<f64>, offset: bool) -> Self {
        let groups = first_groups(&tuning, &shape, offset);
        Self::from_groups(tuning, shape, groups)
    }

    fn from_groups(tuning: Tuning, shape: Vec<f64>, groups: Vec<Filters>) -> Self {
        let (size, (scales, births)) = (groups[0].mean.len(), Default::default());
        let (cross, leader_copy) =
            (vec![Lanes::ZERO; MOST_GROUPS * size], vec![0.0; size * (size + 1)]);
        let feature_noise = FeatureNoise::new(shape.len());
        Self {
            tuning,
            groups,
            scales,
            shape,
            feature_noise,
            newest: 0.0,
            origin: 0.0,
            rounds: 0,
            births,
            last_mean: zeros(size),
            cross,
            leader_copy,
        }
    }

    pub fn save(&self) -> saved::FilterBank {
        let filters = self.groups.iter().zip(CHANGES);
        saved::FilterBank {
            filters: filters
                .flat_map(|(group, change)| (0..LANES).map(move |lane| group.save(change, lane)))
                .collect(),
            scales: self.scales.save(),
            shape: self.shape.clone(),
            feature_noise: self.feature_noise.save(self.shape.len()),
            newest: self.newest,
            origin: self.origin,
            rounds: self.rounds,
            births: self.births.count,
            latest_birth: self.births.latest,
        }
    }

    pub fn restore(saved: saved::FilterBank, dim: usize) -> Result<Self> {
        let saved::FilterBank {
            filters,
            scales,
            shape,
            feature_noise,
            newest,
            origin,
            rounds,
            births,
            latest_birth,
        } = saved;
        let offset = filters.len() == MOST_GROUPS * LANES;
        let changes =
            CHANGES[..=DRIFTS + usize::from(offset)].iter().flat_map(|change| [change; LANES]);
        ensure!(
            filters.iter().map(|filter| &filter.change).eq(changes)
                && shape.len() == dim
                && shape.iter().all(|shape| (1e-100..1e50).contains(shape))
                && newest.is_finite()
                && rounds <= MOST_ROUNDS
                && origin.abs() <= LARGEST_LOSS,
            "the filters are out of range"
        );
        let groups = filters
            .as_chunks()
            .0
            .iter()
            .map(|group| Filters::restore(group, dim + usize::from(offset)));
        Ok(Self {
            scales: Scales::restore(&scales)?,
            feature_noise: FeatureNoise::restore(&feature_noise, dim)?,
            newest,
            origin,
            rounds,
            births: Births { count: births, latest: latest_birth },
            ..Self::from_groups(Tuning::default(), shape, groups.collect::<Result<_>>()?)
        })
    }

    /// Roughly how many floats it holds.
    pub fn floats(&self) -> usize {
        self.groups.len() * (LANES + 1) * (self.size() + 2).pow(2)
    }

    pub fn tuning(&self) -> &Tuning {
        &self.tuning
    }

    #[inline(always)]
    pub fn has_offset(&self) -> bool {
        self.size() > self.shape.len()
    }

    /// No smaller squared residual is an outlier.
    pub fn usual_square(&self) -> f64 {
        self.scales.usual_square(&self.tuning)
    }

    #[inline(always)]
    pub fn is_outlier(&self, Prediction { residual, variance }: Prediction) -> bool {
        residual * residual > larger(self.tuning.outlying * variance, self.usual_square())
    }

    /// Whether most losses are tied, and not because they are exact.
    pub fn has_rare_events(&self) -> bool {
        self.scales.are_skewed(&self.tuning, 0.0) && self.noise() > self.known_variance()
    }

    /// Whether the large residuals that its noise rests on have ceased, and all else has shrunk.
    pub fn has_fallen_quiet(&self) -> bool {
        self.scales.have_fallen(&self.tuning)
    }

    /// The rounds since the switch that the heaviest filter believes in.
    pub fn age_of_leader(&self) -> f64 {
        let (group, lane) = vectorized!(simd => self.leader(simd));
        self.rounds as f64 - self.groups[group].born[lane]
    }

    /// R.
    #[inline(always)]
    pub fn noise(&self) -> f64 {
        self.scales.noise
    }

    /// An entry of S.
    #[inline(always)]
    pub fn prior_variance(&self, index: usize) -> f64 {
        self.scales.signal * self.shape[index]
    }

    /// The mean of theta and of any offset, just before the latest loss.
    pub fn last_mean(&self) -> Vec<f64> {
        let mut mean = unpadded(&self.last_mean, self.size());
        if let Some(offset) = mean.get_mut(self.shape.len()) {
            *offset += self.origin;
        }
        mean
    }

    /// The variance of a usual action's loss, as far as theta is known.
    pub fn known_variance(&self) -> f64 {
        let known = |(index, shape): (usize, &f64)| {
            vectorized!(simd => {
                let mean = self.mean_of(simd, index);
                (mean * mean - self.covariance(simd, (index, mean), (index, mean))) / shape
            })
        };
        let sum: f64 = self.shape.iter().enumerate().map(known).sum();
        sum / self.shape.len() as f64 * self.scales.loss_variance() / self.scales.signal
    }

    /// The bank that it would be, given that the loss at `x` is exactly zero, with no offset and
    /// that shape. There is none if its belief rests on an offset that wanders.
    pub fn without_offset(&self, x: &[f64], shape: Vec<f64>) -> Option<Self> {
        let (groups, wandering) = self.groups.split_at(DRIFTS + 1);
        let total = 1.0 - flat(&[wandering[0].weight]).iter().sum::<f64>();
        let groups = groups.iter().map(|group| group.without_offset(x, -self.origin)).collect();
        let mut bank = Self {
            scales: self.scales.clone(),
            feature_noise: self.feature_noise.clone(),
            newest: self.newest,
            rounds: self.rounds,
            births: self.births.clone(),
            ..Self::from_groups(self.tuning, shape, groups)
        };
        (total > 0.1).then(|| {
            vectorized!(simd => bank.normalise(simd, total));
            bank
        })
    }

    /// The mean and variance of the loss at `x`, without the noise.
    pub fn predict(&self, x: &[f64]) -> (f64, f64) {
        let mut cross = vec![Lanes::ZERO; x.len()];
        vectorized!(simd => {
            let (mut mean, mut square) = (splat(simd, 0.0), splat(simd, 0.0));
            for group in &self.groups {
                let (own, variance) = group.project(simd, x, &mut cross);
                mean = fma(group.weight.load(simd), own, mean);
                square = fma(group.weight.load(simd), fma(own, own, variance), square);
            }
            let mean = mean.reduce_sum();
            (self.origin + mean, square.reduce_sum() - mean * mean)
        })
    }

    /// The heaviest filter's P, row by row.
    #[inline(always)]
    pub fn leading_covariance<S: Simd>(&mut self, simd: S) -> &[f64] {
        let (group, lane) = self.leader(simd);
        self.groups[group].read(lane, &mut self.leader_copy);
        &self.leader_copy[self.size()..]
    }

    /// The number of coordinates, with the offset.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.groups[0].mean.len()
    }

    /// The chance that theta jumps in a round, and the fraction of its variance that drifts.
    #[inline(always)]
    pub fn rates<S: Simd>(&self, simd: S) -> (f64, f64) {
        let (mut hazard, mut drift) = (splat(simd, 0.0), splat(simd, 0.0));
        for group in &self.groups {
            let elapsed = group.elapsed.load(simd) + (self.rounds as f64 - group.born.load(simd));
            hazard = fma(group.weight.load(simd), group.stretches.load(simd) / elapsed, hazard);
            drift = fma(group.weight.load(simd), group.drift.load(simd), drift);
        }
        (hazard.reduce_sum(), drift.reduce_sum())
    }

    /// The mean of theta, without the offset.
    #[inline(always)]
    pub fn mean<S: Simd>(&mut self, simd: S, out: &mut [Lanes]) {
        for index in 0..self.shape.len() {
            let shares = self.shares_of_mean(simd, index);
            self.cross[index].store(shares);
        }
        add_across(simd, &self.cross[..self.shape.len()], out);
    }

    #[inline(always)]
    pub fn mean_of<S: Simd>(&self, simd: S, index: usize) -> f64 {
        self.shares_of_mean(simd, index).reduce_sum()
    }

    #[inline(always)]
    fn shares_of_mean<S: Simd>(&self, simd: S, index: usize) -> Wide<S> {
        let mut sum = splat(simd, 0.0);
        for group in &self.groups {
            sum = fma(group.weight.load(simd), group.mean[index].load(simd), sum);
        }
        sum
    }

    /// Of two coordinates, each given with its mean. The filters' disagreement counts.
    #[inline(always)]
    pub fn covariance<S: Simd>(
        &self,
        simd: S,
        (row, row_mean): (usize, f64),
        (column, column_mean): (usize, f64),
    ) -> f64 {
        let mut sum = splat(simd, 0.0);
        for group in &self.groups {
            let own = group.covariance[row * group.mean.len() + column].load(simd);
            let (down, across) = (
                group.mean[row].load(simd) - row_mean,
                group.mean[column].load(simd) - column_mean,
            );
            sum = fma(group.weight.load(simd), fma(down, across, own), sum);
        }
        sum.reduce_sum()
    }

    #[inline(always)]
    pub fn deviation<S: Simd>(&self, simd: S, index: usize, mean: f64) -> f64 {
        self.covariance(simd, (index, mean), (index, mean)).abs().sqrt()
    }

    /// The covariance times `x`, which must be orthogonal to the mean. Leaves out the offset, and
    /// groups that hardly count.
    #[inline(always)]
    pub fn covariance_times<S: Simd>(&mut self, simd: S, x: &[f64], out: &mut [Lanes]) {
        let (sums, own) = self.cross.split_at_mut(x.len());
        sums.fill(Lanes::ZERO);
        for group in &self.groups {
            if group.weight.load(simd).simd_lt(0.01).all_true() {
                continue;
            }
            let (along, _) = group.project(simd, x, own);
            for ((sum, own), mean) in sums.iter_mut().zip(&*own).zip(&group.mean) {
                let product = fma(mean.load(simd), along, own.load(simd));
                sum.store(fma(group.weight.load(simd), product, sum.load(simd)));
            }
        }
        add_across(simd, &sums[..self.shape.len()], out);
    }

    #[inline(always)]
    pub fn note_features(&mut self, x: &[f64]) {
        let square = x.iter().zip(&self.shape).map(|(x, shape)| x * x * shape).sum();
        self.scales.note_features(&self.tuning, square);
    }

    #[inline(always)]
    pub(super) fn normalise<S: Simd>(&mut self, simd: S, total: f64) {
        for group in &mut self.groups {
            let weight = group.weight.load(simd) * (1.0 / total);
            group.weight.store(weight.simd_gt(LEAST_WEIGHT).select(weight, splat(simd, 0.0)));
        }
    }

    /// Gives it its first scale, if `square` is not zero. Until then, variances have no units.
    #[cold]
    pub fn begin_with(&mut self, origin: f64, square: f64, skew: Option<Skew>, least_signal: f64) {
        let square = if square == 0.0 { 1e-6 * least_signal } else { square };
        if square == 0.0 {
            return;
        }
        self.origin = origin;
        self.scales.reset(square);
        if let Some(skew) = skew {
            self.scales.add_skew(&self.tuning, skew);
        }
        self.scales.signal *= (least_signal / self.scales.loss_variance()).clamp(1.0, 1e12);
        for group in &mut self.groups {
            flat_mut(&mut group.covariance)
                .iter_mut()
                .for_each(|entry| *entry *= self.scales.signal);
        }
    }

    /// For losses and features that have swung so wildly that the filters are near overflow.
    #[cold]
    fn start_over(&mut self) {
        *self = Self::new(self.tuning, self.shape.clone(), self.has_offset());
    }

    #[cold]
    pub fn reshape(&mut self, index: usize, shape: f64) {
        let old = self.prior_variance(index);
        self.shape[index] = shape;
        for group in &mut self.groups {
            group.revise_prior(index, old, self.scales.signal * shape);
        }
    }
}

#[cfg(test)]
mod tests {
    use nalgebra::{DMatrix, DVector};

    use super::*;
    use crate::math::random::{Role, Seed};

    #[test]
    fn on_a_still_problem_it_agrees_with_least_squares_with_and_without_its_offset() {
        let mut stream = Seed::new(Some(0)).stream(Role::Direction);
        let rows =
            DMatrix::from_fn(
                2000,
                4,
                |_, column| if column < 3 { 2.0 * stream.uniform() - 0.7 } else { 1.0 },
            );
        let noise = DVector::from_fn(2000, |_, _| stream.uniform() - 0.5);
        let losses = &rows * DVector::from_row_slice(&[1.0, -2.0, 0.5, 0.0]) + noise;
        let mut bank = FilterBank::new(Tuning::default(), vec![1.0; 3], true);
        for (round, (row, &loss)) in rows.row_iter().zip(&losses).enumerate() {
            let x = &Vec::from_iter(row.iter().copied());
            let input = Input { x, presence: None, loss, round: round as f64, tail_limit: 0.0 };
            vectorized!(simd => bank.learn(simd, input));
        }
        assert!((bank.noise() * 12.0 - 1.0).abs() < 0.1);
        let without =
            bank.without_offset(&[0.0, 0.0, 0.0, 1.0], vec![1.0; 3]).expect("it is still");
        for (bank, size) in [(&bank, 4), (&without, 3)] {
            let rows = rows.columns(0, size);
            let fit = (rows.transpose() * rows).try_inverse().unwrap() * rows.transpose() * &losses;
            for index in 0..3 {
                assert!((vectorized!(simd => bank.mean_of(simd, index)) - fit[index]).abs() < 0.01);
            }
        }
    }
}
