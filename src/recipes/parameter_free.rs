//! The paper's learner (Theorem 3.3): a pool with one scale and direction for each step size.

use super::{Recipe, grid};
use crate::combine::{ScaleDirection, UniformSampling};
use crate::direction::exp_weights::{self, DEFAULT_COMPONENTS, ExponentialWeights};
use crate::direction::perturbed_gradient::PerturbedGradient;
use crate::error::{DIMS, HORIZONS, Result, ensure, one_of, within};
use crate::learner::Part;
use crate::math::random::Seed;
use crate::scale::{self, Limits};

#[derive(Clone, Copy, Debug)]
pub struct Settings<'a> {
    pub dim: usize,
    pub horizon: Option<u64>,
    pub limits: Limits,
    pub direction: &'a str,
    pub scale: &'a str,
    pub grid: &'a str,
}

pub fn parameter_free_bandit(settings: Settings, seed: Seed) -> Result<Recipe> {
    let dim = within("dim", settings.dim, DIMS)?;
    let horizon = settings.horizon;
    let deepest = within("horizon", horizon.unwrap_or(*HORIZONS.end()), HORIZONS)?;
    let limits = settings.limits.checked()?;
    let perturbed =
        one_of("direction", settings.direction, &[("exp-weights", false), ("gradient", true)])?;
    let as_in_paper = one_of("grid", settings.grid, &[("trimmed", false), ("paper", true)])?;
    ensure!(horizon.is_some() || !as_in_paper, "grid=\"paper\" needs a horizon; give one");
    let steps = match (as_in_paper, perturbed) {
        (true, _) => grid::paper(deepest),
        (false, true) => grid::gradient(dim, deepest),
        (false, false) => grid::trimmed(dim, deepest),
    };
    let weights = horizon.map_or_else(|| grid::anytime_weights(&steps), |_| vec![1.0; steps.len()]);
    let total: f64 = weights.iter().sum();

    let member = |(step, weight): (&grid::Step, &f64)| {
        let (eta, lipschitz) = (step.eta / limits.lipschitz, limits.lipschitz);
        let direction: Part = if perturbed {
            Box::new(PerturbedGradient::new(dim, eta, seed)?)
        } else {
            let share = horizon.map(|horizon| 1.0 / (horizon as f64 + 1.0));
            let (max_components, guard) = (Some(DEFAULT_COMPONENTS), step.guard);
            let settings =
                exp_weights::Settings { dim, eta, share, max_components, guard, lipschitz };
            Box::new(ExponentialWeights::new(settings, seed)?)
        };
        let budget = limits.budget * weight / total;
        let scale = scale::by_name(settings.scale, Limits { budget, ..limits })?;
        Ok(Box::new(ScaleDirection::new(scale, direction)?) as Part)
    };
    let members = steps.iter().zip(&weights).map(member).collect::<Result<_>>()?;
    let pool = UniformSampling::new(members, Some(weights), seed)?;
    let known_by = [
        ("horizon", horizon.into()),
        ("direction", settings.direction.into()),
        ("budget", limits.budget.into()),
        ("scale", settings.scale.into()),
        ("grid", settings.grid.into()),
    ];
    Ok(Recipe::new("ParameterFreeBandit", known_by, pool))
}
