//! A model as checkpoints hold it.

use super::QuadraticModel;
use super::changes::Changes;
use super::filters::Filters;
use super::noise::Noise;
use super::shape::{Shape, along_knob};
use crate::error::{MOST_ROUNDS, Result, ensure, within};
use crate::filter::tails::Tails;
use crate::math::lanes::*;
use crate::math::larger;
use crate::saved::{self, Normal};

impl QuadraticModel {
    pub fn summary(&self) -> saved::QuadraticModel {
        let (Filters { mean, covariance, .. }, square) = (&self.filters, self.unit * self.unit);
        let filter = |lane| {
            (
                self.changes.weights[lane],
                Normal { mean: one_lane(mean, lane), covariance: one_lane(covariance, lane) },
            )
        };
        let filters: [_; LANES] = std::array::from_fn(filter);
        let Noise { variance, count, .. } = self.noise;
        saved::QuadraticModel {
            learned: self.time,
            coefficients: Normal::of_mixture(&filters).rescaled(self.unit, self.origin),
            noise: saved::Noise {
                variance: variance * square,
                kurtosis: 3.0 * self.noise.rarity(),
                count,
            },
            drift: self.changes.rate,
            large: self.outliers.tails.summary(self.unit),
        }
    }

    /// Every filter believes that. It is yet to be resumed.
    pub fn from_summary(summary: saved::QuadraticModel, dim: usize) -> Result<Self> {
        let saved::QuadraticModel { learned, mut coefficients, noise, drift, large } = summary;
        let origin = coefficients.mean.last_mut().map_or(0.0, std::mem::take);
        let unit = coefficients
            .mean
            .iter()
            .fold(noise.variance.sqrt(), |most, mean| larger(most, mean.abs()));
        let (Normal { mean, covariance }, rarity) =
            (coefficients.rescaled(1.0 / unit, 0.0), noise.kurtosis / 3.0);
        let noise = Noise::new(noise.variance / (unit * unit), noise.count / rarity, rarity);
        let mut model = Self { origin, unit, ..Self::with_prior(dim, learned, 0.0, 1.0, noise) };
        (model.filters.mean, model.filters.covariance) =
            (in_every_lane(&mean), in_every_lane(&covariance));
        model.filters.resume(dim)?;
        // It is not known when the loss last jumped.
        model.changes = Changes::new(dim, rarity, 0.0);
        model.changes.resume_at(learned as f64, drift);
        let curvatures =
            (0..dim).map(|knob| along_knob(&model.filters, &model.changes.weights, knob).curvature);
        let curvatures: Vec<_> = curvatures.map(f64::abs).collect();
        model.shape = Shape::new(
            model.filters.terms,
            larger(curvatures.iter().sum::<f64>() / dim as f64, 1e-12),
        );
        model.outliers.tails = Tails::from_summary(large, unit, dim);
        Ok(model)
    }

    /// Numbers that make no sense are let in: they end in a model that [`Self::is_lost`].
    pub fn resume(&mut self, dim: usize) -> Result<()> {
        within("the number of knobs", dim, 1..=super::MOST_KNOBS)?;
        ensure!((self.moved..=MOST_ROUNDS).contains(&self.time), "the model is out of range");
        self.filters.resume(dim)?;
        self.shape.resume(self.filters.terms)?;
        self.outliers.check(dim, self.time)
    }
}
