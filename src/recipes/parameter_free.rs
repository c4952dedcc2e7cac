//! The paper's learner (Theorem 3.3): a pool with one scale and direction for each step size.

use super::{Recipe, grid};
use crate::combine::{ScaleDirection, UniformSampling};
use crate::direction::exp_weights::{self, DEFAULT_COMPONENTS, ExponentialWeights};
use crate::error::{DIMS, HORIZONS, Result, one_of, within};
use crate::learner::Part;
use crate::math::random::Seed;
use crate::scale::{self, Limits};

#[derive(Clone, Copy, Debug)]
pub struct Settings<'a> {
    pub dim: usize,
    pub horizon: u64,
    pub limits: Limits,
    pub scale: &'a str,
    pub grid: &'a str,
}

pub fn parameter_free_bandit(settings: Settings, seed: Seed) -> Result<Recipe> {
    let dim = within("dim", settings.dim, DIMS)?;
    let horizon = within("horizon", settings.horizon, HORIZONS)?;
    let limits = settings.limits.checked()?;
    let steps = match one_of("grid", settings.grid, &[("trimmed", false), ("paper", true)])? {
        true => grid::paper(horizon),
        false => grid::trimmed(dim, horizon),
    };
    let member = |step: &grid::Step| {
        let direction = exp_weights::Settings {
            dim,
            eta: step.eta / limits.lipschitz,
            share: Some(1.0 / (horizon as f64 + 1.0)),
            max_components: Some(DEFAULT_COMPONENTS),
            guard: step.guard,
            lipschitz: limits.lipschitz,
        };
        let budget = limits.budget / steps.len() as f64;
        let scale = scale::by_name(settings.scale, Limits { budget, ..limits })?;
        let direction = Box::new(ExponentialWeights::new(direction, seed)?);
        Ok(Box::new(ScaleDirection::new(scale, direction)?) as Part)
    };
    let pool = UniformSampling::new(steps.iter().map(member).collect::<Result<_>>()?, None, seed)?;
    let known_by = [
        ("horizon", horizon.into()),
        ("budget", limits.budget.into()),
        ("scale", settings.scale.into()),
        ("grid", settings.grid.into()),
    ];
    Ok(Recipe::new("ParameterFreeBandit", known_by, pool))
}
