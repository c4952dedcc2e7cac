//! The paper's learner (Theorem 3.3): a pool with one scale and direction for each step size.

use serde::{Deserialize, Serialize};

use super::{Recipe, grid};
use crate::combine::{ScaleDirection, UniformSampling};
use crate::error::{DIMS, HORIZONS, Result, ensure, within};
use crate::learner::Part;
use crate::learners::exp_weights::{self, DEFAULT_COMPONENTS, ExponentialWeights};
use crate::learners::gradient::{PerturbedGradient, perturbed};
use crate::learners::scale::{Limits, Strategy};
use crate::math::random::Seed;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    dim: usize,
    horizon: Option<u64>,
    lipschitz: f64,
    budget: f64,
    max_norm: f64,
    direction: Direction,
    scale: Strategy,
    grid: Grid,
    #[serde(skip_serializing)]
    seed: Seed,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Direction {
    ExpWeights,
    Gradient,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Grid {
    Trimmed,
    Paper,
}

impl Settings {
    pub fn build(self) -> Result<Recipe> {
        let Self { dim, horizon, lipschitz, budget, max_norm, seed, .. } = self;
        within("dim", dim, DIMS)?;
        let deepest = within("horizon", horizon.unwrap_or(*HORIZONS.end()), HORIZONS)?;
        let limits = Limits { budget, lipschitz, max_norm }.checked()?;
        ensure!(
            horizon.is_some() || self.grid != Grid::Paper,
            "grid=\"paper\" needs a horizon; give one"
        );
        let steps = match (self.grid, self.direction) {
            (Grid::Paper, _) => grid::paper(deepest),
            (Grid::Trimmed, Direction::Gradient) => grid::gradient(dim, deepest),
            (Grid::Trimmed, Direction::ExpWeights) => grid::trimmed(dim, deepest),
        };
        let weights =
            horizon.map_or_else(|| grid::anytime_weights(&steps), |_| vec![1.0; steps.len()]);
        let total: f64 = weights.iter().sum();

        let member = |(step, weight): (&grid::Step, &f64)| {
            let eta = step.eta / lipschitz;
            let direction: Part = match self.direction {
                Direction::Gradient => {
                    Box::new(PerturbedGradient::new(perturbed::Settings { dim, eta, seed })?)
                }
                Direction::ExpWeights => {
                    Box::new(ExponentialWeights::new(exp_weights::Settings {
                        dim,
                        eta,
                        share: horizon.map(|horizon| 1.0 / (horizon as f64 + 1.0)),
                        max_components: Some(DEFAULT_COMPONENTS),
                        guard: step.guard,
                        lipschitz,
                        seed,
                    })?)
                }
            };
            let scale = self.scale.bettor(Limits { budget: budget * weight / total, ..limits });
            Ok(Box::new(ScaleDirection::new(scale, direction)?) as Part)
        };
        let members = steps.iter().zip(&weights).map(member).collect::<Result<_>>()?;
        let pool = UniformSampling::new(members, Some(weights), seed)?;
        Ok(Recipe::new("ParameterFreeBandit", &self, pool).with_budget(budget))
    }
}
