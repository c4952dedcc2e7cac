//! A model as checkpoints hold it.

use super::QuadraticModel;
use super::changes::Changes;
use super::filters::Filters;
use super::noise::{Baseline, Noise};
use super::outliers::Outliers;
use super::shape::Shape;
use crate::checkpoint::saved;
use crate::error::{MOST_ROUNDS, Result, ensure};

impl QuadraticModel {
    pub fn save(&self) -> saved::QuadraticModel {
        let Self { origin, unit, least_slope, prior_tails, time, moved, due, ref filters, .. } =
            *self;
        let [mean, covariance] = [&filters.mean, &filters.covariance]
            .map(|all| all.iter().map(|lanes| lanes.0).collect());
        saved::QuadraticModel {
            origin,
            unit,
            least_slope,
            prior_tails,
            time,
            moved,
            due,
            mean,
            covariance,
            shape: self.shape.state.clone(),
            changes: self.changes.0.clone(),
            noise: self.noise.0.clone(),
            baseline: self.baseline.0.clone(),
            tails: self.outliers.tails.save(),
            latest: self.outliers.latest.iter().copied().collect(),
            upsets: self.outliers.upsets,
        }
    }

    /// Numbers that make no sense are let in: they end in a model that [`Self::is_lost`].
    pub fn restore(saved: saved::QuadraticModel, dim: usize) -> Result<Self> {
        let saved::QuadraticModel {
            origin, unit, least_slope, prior_tails, time, moved, due, ..
        } = saved;
        ensure!((moved..=MOST_ROUNDS).contains(&time), "the model is out of range");
        let filters = Filters::restore(dim, saved.mean, saved.covariance)?;
        Ok(Self {
            origin,
            unit,
            least_slope,
            prior_tails,
            time,
            moved,
            due,
            shape: Shape::restore(filters.terms, saved.shape)?,
            filters,
            changes: Changes(saved.changes),
            noise: Noise(saved.noise),
            baseline: Baseline(saved.baseline),
            outliers: Outliers::restore(saved.tails, saved.latest, saved.upsets, dim, time)?,
        })
    }
}
