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

mod beliefs;
mod learn;
mod saved;

pub use beliefs::Uncertainty;
pub use learn::Input;

use serde::{Deserialize, Serialize};

use super::WIDEST_DENSE;
use super::changes::{Births, first_groups, spread_drift};
use super::covariance::{Covariance, Form};
use super::history::Prediction;
use super::kalman::Filters;
use super::layout::{Change, Kind, Layout};
use super::noise::FeatureNoise;
use super::scales::Scales;
use super::tails::Skew;
use crate::filter::tuning::BANK;
use crate::math::lanes::*;
use crate::math::larger;
use crate::math::vector::weighted_square;

/// A filter with less weight is dead, and waits to be replaced.
const LEAST_WEIGHT: f64 = 1e-30;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FilterBank {
    pub(super) layout: Layout,
    pub(super) groups: Vec<Filters>,
    pub(super) scales: Scales,
    /// Each coordinate's prior variance, up to a common factor: one over its feature's square.
    pub(super) shape: Vec<f64>,
    /// One over each of those.
    #[serde(skip)]
    pub(super) squares: Vec<f64>,
    feature_noise: FeatureNoise,
    /// The expected square of a coordinate after the latest loss, over its `shape`.
    mean_square: f64,
    /// The latest round whose loss it has seen.
    pub(super) newest: f64,
    /// With an offset, losses are measured from this.
    origin: f64,
    pub(super) rounds: u64,
    pub(super) births: Births,
    /// The mean, which both the policy and the next loss need, and that just before the latest loss.
    #[serde(skip)]
    mean: Vec<Lanes>,
    #[serde(skip)]
    mean_is_current: bool,
    #[serde(skip)]
    last_mean: Vec<Lanes>,
    /// Room for each group's P x.
    #[serde(skip)]
    cross: Vec<Lanes>,
    /// Room for one filter's beliefs.
    #[serde(skip)]
    pub(super) leader_copy: Vec<f64>,
}

impl FilterBank {
    pub fn new(form: Form, shape: Vec<f64>, offset: bool) -> Self {
        let layout = Layout::new(shape.len(), offset);
        let groups = first_groups(layout, form, &shape);
        Self::from_groups(layout, shape, groups)
    }

    fn from_groups(layout: Layout, shape: Vec<f64>, groups: Vec<Filters>) -> Self {
        let (scales, births, squares, mean, last_mean, cross, leader_copy) = Default::default();
        let mut bank = Self {
            layout,
            groups,
            scales,
            squares,
            feature_noise: FeatureNoise::new(shape.len()),
            shape,
            mean_square: 0.0,
            newest: 0.0,
            origin: 0.0,
            rounds: 0,
            births,
            mean,
            mean_is_current: false,
            last_mean,
            cross,
            leader_copy,
        };
        bank.make_room();
        bank
    }

    fn make_room(&mut self) {
        self.squares = self.shape.iter().map(|shape| 1.0 / shape).collect();
        (self.mean, self.last_mean) = (zeros(self.size()), zeros(self.size()));
        self.cross = vec![Lanes::ZERO; self.groups.len().max(2) * self.size()];
        self.leader_copy = vec![0.0; self.groups[0].beliefs() + LANES];
    }

    /// Roughly how many floats it may come to hold.
    pub fn floats(&self) -> usize {
        let dim = self.shape.len();
        let form = if dim <= WIDEST_DENSE { Form::Dense } else { Form::Diagonal };
        self.groups.len() * (LANES + 1) * (Covariance::len(form, dim, true) + 4 * dim)
    }

    #[inline(always)]
    pub fn form(&self) -> Form {
        self.groups[0].covariance.form()
    }

    #[cold]
    pub fn set_form(&mut self, form: Form) {
        for group in &mut self.groups {
            group.covariance = group.covariance.in_form(form);
        }
        self.leader_copy = vec![0.0; self.groups[0].beliefs() + LANES];
    }

    #[inline(always)]
    pub fn shape(&self) -> &[f64] {
        &self.shape
    }

    #[inline(always)]
    pub fn has_offset(&self) -> bool {
        self.size() > self.shape.len()
    }

    /// No smaller squared residual is an outlier.
    pub fn usual_square(&self) -> f64 {
        self.scales.usual_square()
    }

    #[inline(always)]
    pub fn is_outlier(&self, Prediction { residual, variance }: Prediction) -> bool {
        residual * residual > larger(BANK.outlying * variance, self.usual_square())
    }

    /// Whether most losses are tied, and not because they are exact.
    pub fn has_rare_events(&self) -> bool {
        self.scales.are_skewed(0.0) && self.noise() > self.known_variance()
    }

    /// Whether the large residuals that its noise rests on have ceased, and all else has shrunk.
    pub fn has_fallen_quiet(&self) -> bool {
        self.scales.have_fallen()
    }

    /// The rounds since the switch that the heaviest filter believes in.
    pub fn age_of_leader(&self) -> f64 {
        let (group, lane) = vectorized!(simd => self.leader(simd));
        self.rounds as f64 - self.groups[group].stretches.born[lane]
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

    /// The bank that it would be, given that the loss at `x` is exactly zero, with no offset and
    /// that shape. There is none if its belief rests on an offset that wanders.
    pub fn without_offset(&self, x: &[f64], shape: Vec<f64>) -> Option<Self> {
        let (Kind { group, lanes }, layout) =
            (self.layout.kind(Change::Wander), Layout::new(shape.len(), false));
        let total = 1.0 - self.groups[group].weight[lanes.clone()].iter().sum::<f64>();
        let (prior, kept) =
            (self.scales.prior(&self.shape, &self.squares), &self.groups[..layout.groups()]);
        let mut groups: Vec<_> =
            kept.iter().map(|group| group.without_offset(x, -self.origin, &prior)).collect();
        // Lanes that wandered in a shared group are to drift.
        if let Some(group) = groups.get_mut(group) {
            group.weight[lanes].fill(0.0);
            spread_drift(&mut groups, layout, shape.len(), self.rounds as f64);
        }
        let mut bank = Self {
            scales: self.scales,
            feature_noise: self.feature_noise.clone(),
            mean_square: self.mean_square,
            newest: self.newest,
            rounds: self.rounds,
            births: self.births.clone(),
            ..Self::from_groups(layout, shape, groups)
        };
        (total > 0.1).then(|| {
            vectorized!(simd => bank.normalise(simd, total));
            bank
        })
    }

    /// Gives it an offset that is all but known to be zero, and so keeps all that it has learned.
    #[cold]
    pub fn add_offset(&mut self) {
        self.layout = Layout::new(self.shape.len(), true);
        for group in &mut self.groups {
            group.mean.push(Lanes::ZERO);
            group.covariance.add_offset(self.scales.noise / (1.0 + self.rounds as f64));
        }
        let unborn = Filters { weight: Lanes::ZERO, ..self.groups[0].clone() };
        self.groups.resize(self.layout.groups(), unborn);
        (self.origin, self.mean_is_current) = (0.0, false);
        self.make_room();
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
            let hazards = group.stretches.hazards(simd, self.rounds as f64);
            hazard = fma(group.weight.load(simd), hazards, hazard);
            drift = fma(group.weight.load(simd), group.drift.load(simd), drift);
        }
        (hazard.reduce_sum(), drift.reduce_sum())
    }

    #[inline(always)]
    pub fn note_features<S: Simd>(&mut self, simd: S, x: &[f64]) {
        self.scales.note_features(weighted_square(simd, x, &self.shape));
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
            self.scales.add_skew(skew);
        }
        self.scales.signal *= (least_signal / self.scales.loss_variance()).clamp(1.0, 1e12);
        self.scale_prior(self.scales.signal, self.scales.loss_variance());
    }

    /// The means of rare events are no larger than the events, even at the best action. In many
    /// dimensions that gains far more than a usual one, whose mean must be the smaller.
    #[cold]
    pub fn expect_rare_events(&mut self) {
        if self.form() == Form::Diagonal {
            let factor = 1.0 / self.shape.len() as f64;
            self.scales.signal *= factor;
            self.scale_prior(factor, 1.0);
        }
    }

    /// Multiplies the variances of theta and of any offset, before anything has been learned.
    fn scale_prior(&mut self, of_theta: f64, of_offset: f64) {
        for group in &mut self.groups {
            flat_mut(&mut group.covariance.entries).iter_mut().for_each(|entry| *entry *= of_theta);
            if self.layout.has_offset() {
                group.covariance.widen_offset(of_offset / of_theta);
            }
        }
    }

    /// For losses and features that have swung so wildly that the filters are near overflow.
    #[cold]
    fn start_over(&mut self) {
        *self = Self::new(self.form(), self.shape.clone(), self.has_offset());
    }

    #[cold]
    pub fn reshape(&mut self, index: usize, shape: f64) {
        let old = self.prior_variance(index);
        (self.shape[index], self.squares[index], self.mean_is_current) =
            (shape, 1.0 / shape, false);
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
        let mut bank = FilterBank::new(Form::Dense, vec![1.0; 3], true);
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
                assert!((bank.means()[index] - fit[index]).abs() < 0.01);
            }
        }
    }
}
