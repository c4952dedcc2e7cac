//! Bayesian tracking of a linear model that moves: a bank of Kalman filters that differ in how they
//! think it moves, weighted by how well each has predicted the losses.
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
//! | File | Job |
//! | --- | --- |
//! | `kalman.rs` | the steps above, for a group of eight filters |
//! | `changes.rs` | the kinds of change, and the births |
//! | `scales.rs` | R and the size of S, learned from the losses |
//! | `tuning.rs` | the constants |

mod changes;
mod kalman;
mod scales;
pub mod tuning;

pub use tuning::Tuning;

use changes::{Births, DRIFTS, MOST_GROUPS, Trigger, first_groups};
use kalman::{Filters, Prior};
use scales::Scales;

use crate::checkpoint::saved::{self, Change};
use crate::error::{MOST_ROUNDS, Result, ensure};
use crate::math::elementary::{exp, ln};
use crate::math::lanes::*;

/// A filter with less weight is dead, and waits to be replaced.
const LEAST_WEIGHT: f64 = 1e-30;
const LARGEST_LOSS: f64 = 1e100;

#[derive(Clone, Debug)]
pub struct FilterBank {
    tuning: Tuning,
    groups: Vec<Filters>,
    scales: Scales,
    /// Each coordinate's prior variance, up to a common factor: one over its feature's square.
    shape: Vec<f64>,
    /// With an offset, losses are measured from the first.
    origin: f64,
    rounds: u64,
    births: Births,
    /// Room for each group's P x.
    cross: Vec<Lanes>,
    /// Room for one filter's beliefs.
    leader_copy: Vec<f64>,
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
        Self { tuning, groups, scales, shape, origin: 0.0, rounds: 0, births, cross, leader_copy }
    }

    pub fn save(&self) -> saved::FilterBank {
        let filters = self.groups.iter().zip(CHANGES);
        saved::FilterBank {
            filters: filters
                .flat_map(|(group, change)| (0..LANES).map(move |lane| group.save(change, lane)))
                .collect(),
            scales: self.scales.save(),
            shape: self.shape.clone(),
            origin: self.origin,
            rounds: self.rounds,
            births: self.births.count,
            latest_birth: self.births.latest,
        }
    }

    pub fn restore(saved: saved::FilterBank, dim: usize, offset: bool) -> Result<Self> {
        let saved::FilterBank { filters, scales, shape, origin, rounds, births, latest_birth } =
            saved;
        let changes =
            CHANGES[..=DRIFTS + usize::from(offset)].iter().flat_map(|change| [change; LANES]);
        ensure!(
            filters.iter().map(|filter| &filter.change).eq(changes)
                && shape.len() == dim
                && shape.iter().all(|shape| (1e-50..1e50).contains(shape))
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

    pub fn is_new(&self) -> bool {
        self.rounds == 0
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

    /// An entry of S, up to a factor that all share.
    #[inline(always)]
    pub fn shape(&self, index: usize) -> f64 {
        self.shape[index]
    }

    /// The mean of b, if there is one.
    pub fn offset(&self) -> Option<f64> {
        let dim = self.shape.len();
        (self.size() > dim).then(|| self.origin + vectorized!(simd => self.mean_of(simd, dim)))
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

    /// `x` ends with a 1 if there is an offset.
    #[inline(always)]
    pub fn learn<S: Simd>(&mut self, simd: S, x: &[f64], loss: f64) {
        let (size, dim, loss) =
            (x.len(), self.shape.len(), loss.clamp(-LARGEST_LOSS, LARGEST_LOSS));
        if self.rounds == 0 && size > dim {
            self.origin = loss;
        }
        let loss = loss - self.origin;
        // A switch may have come just now. A filter born for it should see this loss too.
        let mut guess = splat(simd, 0.0);
        for (index, &feature) in x.iter().enumerate() {
            guess = fma(self.shares_of_mean(simd, index), feature, guess);
        }
        let miss = loss - guess.reduce_sum();
        if self.scales.are_known() && miss * miss > self.tuning.surprise * self.scales.noise {
            self.give_birth(simd, Trigger::Surprise);
        }
        self.rounds += 1;
        self.scales.note_features(
            &self.tuning,
            x.iter().zip(&self.shape).map(|(x, shape)| x * x * shape).sum(),
            self.rounds,
        );
        if !self.scales.are_known() && loss != 0.0 {
            self.adopt_scale(loss * loss);
        }

        let zero = splat(simd, 0.0);
        let (mut best, mut predicted, mut expected) = (zero + f64::NEG_INFINITY, zero, zero);
        let mut fits = [Fit { residual: zero, precision: zero, log_density: zero }; MOST_GROUPS];
        for ((group, cross), fit) in
            self.groups.iter().zip(self.cross.chunks_exact_mut(size)).zip(&mut fits)
        {
            let (mean, variance) = group.project(simd, x, cross);
            let (weight, variance) = (group.weight.load(simd), variance.abs() + self.scales.noise);
            *fit = Fit::new(
                loss - mean,
                variance,
                self.tuning.outlying,
                self.scales.usual_square(&self.tuning),
            );
            best = weight.simd_gt(0.0).select(best.max(fit.log_density), best);
            predicted = fma(weight, mean, predicted);
            expected = fma(weight, variance, expected);
        }
        let (mut best, residual, expected) =
            (best.reduce_max(), loss - predicted.reduce_sum(), expected.reduce_sum());
        if self.scales.is_rare_event(&self.tuning, residual * residual, expected) {
            best = self.temper(simd, &mut fits, best);
        }
        let prior =
            Prior { signal: self.scales.signal, shape: &self.shape, noise: self.scales.noise };
        let (mut total, mut surprise, mut signal) = (zero, zero, zero);
        for ((group, cross), fit) in
            self.groups.iter_mut().zip(self.cross.chunks_exact_mut(size)).zip(&fits)
        {
            let &Fit { residual, precision, log_density } = fit;
            let weight = group.weight.load(simd) * exp((log_density - best).clamp(-60.0, 0.0));
            group.weight.store(weight);
            group.learn(simd, cross, residual, precision, &prior);
            total += weight;
            surprise = fma(weight, residual * precision * residual, surprise);
            signal = fma(weight, group.mean_square(simd, &self.shape), signal);
        }
        let (total, signal) = (total.reduce_sum(), signal.reduce_sum());
        if !(total > 0.0 && signal < 1e250) {
            return self.start_over();
        }
        self.normalise(simd, total);
        let mut shocked = false;
        if self.scales.are_known() {
            self.scales.learn(&self.tuning, surprise.reduce_sum() / total, signal / total);
            shocked = self.scales.watch(&self.tuning, loss, residual * residual, expected);
        }
        self.give_birth(simd, if shocked { Trigger::Shock } else { Trigger::Routine });
    }

    /// A rare event among tied losses, such as a click, is far less evidence than a Gaussian makes
    /// it: gains over the average filter are cut to their logarithm. Returns the new best.
    #[inline(always)]
    fn temper<S: Simd>(&self, simd: S, fits: &mut [Fit<S>], best: f64) -> f64 {
        let mut average = splat(simd, 0.0);
        for (group, fit) in self.groups.iter().zip(&*fits) {
            average = fma(group.weight.load(simd), fit.log_density, average);
        }
        let average = average.reduce_sum();
        for Fit { log_density, .. } in fits {
            let gain = *log_density - average;
            *log_density = gain.min(ln(gain.abs() + 1.0));
        }
        ln(splat(simd, (best - average).abs() + 1.0))[0]
    }

    #[inline(always)]
    fn normalise<S: Simd>(&mut self, simd: S, total: f64) {
        for group in &mut self.groups {
            let weight = group.weight.load(simd) * (1.0 / total);
            group.weight.store(weight.simd_gt(LEAST_WEIGHT).select(weight, splat(simd, 0.0)));
        }
    }

    /// Until the first loss that is not zero, variances are in arbitrary units.
    #[cold]
    fn adopt_scale(&mut self, square: f64) {
        self.scales.reset(square);
        for group in &mut self.groups {
            flat_mut(&mut group.covariance)
                .iter_mut()
                .for_each(|entry| *entry *= self.scales.signal);
        }
    }

    /// For losses and features that have swung so wildly that the filters are near overflow.
    #[cold]
    fn start_over(&mut self) {
        *self = Self::new(self.tuning, self.shape.clone(), self.size() > self.shape.len());
    }

    #[cold]
    pub fn reshape(&mut self, index: usize, shape: f64) {
        self.shape[index] = shape;
        for group in &mut self.groups {
            group.revise_prior(index, self.scales.signal * self.shape[index]);
        }
    }
}

/// How eight filters fared on one loss.
#[derive(Clone, Copy)]
struct Fit<S: Simd> {
    residual: Wide<S>,
    precision: Wide<S>,
    log_density: Wide<S>,
}

impl<S: Simd> Fit<S> {
    /// Gaussian, up to a limit. Beyond it the density falls only as one over the residual, and the
    /// farther out a residual is, the less it moves the filter.
    #[inline(always)]
    fn new(residual: Wide<S>, variance: Wide<S>, outlying: f64, usual_square: f64) -> Self {
        let (square, limit) = (residual * residual, (variance * outlying).max(usual_square));
        let (precision, excess) =
            (splat(residual.simd, 1.0) / variance, (square / limit).clamp(1.0, 1e50));
        let log_density = (square.min(limit) * precision + ln(variance * excess)) * -0.5;
        Self { residual, precision: precision * (limit / square.max(limit)), log_density }
    }
}
