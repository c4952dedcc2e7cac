//! A tuner of version 2. An array of eight has one number for each filter.

use serde::Deserialize;

use super::{Tails, collapse};
use crate::error::Result;
use crate::saved;

#[derive(Deserialize)]
pub struct Tuner {
    knobs: Vec<saved::Knob>,
    is_named: bool,
    max_step: Option<f64>,
    maximize: bool,
    stream: saved::Stream,
    last: Vec<f64>,
    search: Search,
    limits: Vec<saved::Wall>,
    first: (Vec<(Vec<f64>, f64)>, u64),
    model: Option<Model>,
}

#[derive(Deserialize)]
struct Search {
    centre: Vec<f64>,
    best: Vec<f64>,
    radius: f64,
}

#[derive(Deserialize)]
struct Model {
    /// A loss was learned as its distance from the origin, in this unit.
    origin: f64,
    unit: f64,
    time: u64,
    mean: Vec<[f64; 8]>,
    covariance: Vec<[f64; 8]>,
    changes: Changes,
    noise: Noise,
    tails: Tails,
}

#[derive(Deserialize)]
struct Changes {
    weights: [f64; 8],
    rate: f64,
}

#[derive(Deserialize)]
struct Noise {
    variance: f64,
    count: f64,
    /// Both are over a normal's.
    kurtosis: f64,
    tail_kurtosis: f64,
}

impl Tuner {
    pub fn migrate(self) -> Result<saved::Tuner> {
        let Self {
            knobs,
            is_named,
            max_step,
            maximize,
            stream,
            last,
            search,
            limits,
            first,
            model,
        } = self;
        let (Search { centre, best, radius }, model) =
            (search, model.map(Model::migrate).transpose()?);
        let summary =
            saved::TunerSummary { centre, best, radius, walls: limits, first: first.0, model };
        let cache = saved::Cache::default();
        Ok(saved::Tuner { knobs, is_named, max_step, maximize, stream, last, summary, cache })
    }
}

impl Model {
    fn migrate(self) -> Result<saved::QuadraticModel> {
        let Self { origin, unit, time, mean, covariance, changes, noise, tails } = self;
        let filter = |lane: usize| {
            let [mean, covariance] =
                [&mean, &covariance].map(|all| all.iter().map(|eight| eight[lane]).collect());
            (changes.weights[lane], saved::Normal { mean, covariance })
        };
        Ok(saved::QuadraticModel {
            learned: time,
            coefficients: collapse(&(0..8).map(filter).collect::<Vec<_>>())?.rescaled(unit, origin),
            noise: saved::Noise {
                variance: noise.variance * unit * unit,
                kurtosis: 3.0 * noise.kurtosis.max(noise.tail_kurtosis),
                count: noise.count,
            },
            drift: changes.rate,
            large: tails.migrate(unit),
        })
    }
}
