//! A tracker of version 2.

use serde::Deserialize;

use super::{Tails, collapse};
use crate::error::Result;
use crate::saved::{self, Source};

#[derive(Deserialize)]
pub struct Tracker {
    pub dim: usize,
    pub radius: f64,
    pub bounds: Option<(Vec<f64>, Vec<f64>)>,
    pub offset: Option<bool>,
    pub lipschitz: Option<f64>,
    pub model: Model,
    pub policy: Policy,
    pub clock: u64,
}

#[derive(Deserialize)]
pub struct Policy {
    pub stream: saved::Stream,
}

#[derive(Deserialize)]
pub struct Model {
    pub bank: Bank,
    pub centres: Vec<f64>,
    /// One over each feature's usual square.
    pub shape: Vec<f64>,
    /// An action, its loss, its round and its source, and the residual and variance predicted for it.
    pub history: Vec<(Vec<f64>, f64, f64, Source, f64, f64)>,
    pub tails: Tails,
    pub learned: u64,
}

#[derive(Deserialize)]
pub struct Bank {
    pub filters: Vec<Filter>,
    /// The usual action, if the covariances are diagonal but for it.
    pub usual: Option<Vec<f64>>,
    pub scales: Scales,
    /// With an offset, losses are measured from this.
    pub origin: f64,
}

#[derive(Deserialize)]
pub struct Filter {
    pub weight: f64,
    pub mean: Vec<f64>,
    /// The lower triangle. Or else the variance of the usual action's loss, and then the diagonal.
    pub covariance: Vec<f64>,
}

#[derive(Deserialize)]
pub struct Scales {
    pub signal: f64,
    pub noise: f64,
    /// Zero until the losses have shown any scale.
    pub change: f64,
    pub ties: f64,
}

impl Tracker {
    pub fn migrate(self) -> Result<saved::Tracker> {
        let Self {
            dim,
            radius,
            bounds,
            offset,
            lipschitz,
            model,
            policy: Policy { stream },
            clock,
        } = self;
        let Model { bank, centres, shape, history, tails, learned } = model;
        let Bank { filters, usual, scales: Scales { signal, noise, change, ties }, origin } = bank;
        let first = |filter: &Filter| filter.weight * filter.covariance.first().unwrap_or(&0.0);
        let usual = usual.map(|action| (action, filters.iter().map(first).sum()));
        let normal = |Filter { weight, mean, covariance }| {
            let covariance = covariance.into_iter().skip(usize::from(usual.is_some())).collect();
            (weight, saved::Normal { mean, covariance })
        };
        let mut coefficients = collapse(&filters.into_iter().map(normal).collect::<Vec<_>>())?;
        coefficients.mean.iter_mut().skip(dim).for_each(|offset| *offset += origin);
        let belief = saved::LinearBelief { coefficients, usual, signal, noise, change, ties };
        let summary = saved::LinearModel {
            learned,
            centres,
            squares: shape.iter().map(|shape| 1.0 / shape).collect(),
            belief: (change > 0.0).then_some(belief),
            large: tails.migrate(1.0),
            recent: history
                .into_iter()
                .map(|(action, loss, _, source, ..)| (action, loss, source))
                .collect(),
        };
        let cache = saved::Cache::default();
        Ok(saved::Tracker { dim, radius, bounds, offset, lipschitz, clock, stream, summary, cache })
    }
}
