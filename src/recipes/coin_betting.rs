//! Coin betting in R^d: a bettor for the scale, and gradient descent for the direction (Cutkosky
//! and Orabona, 2018).

use serde::{Deserialize, Serialize};

use super::Recipe;
use crate::combine::ScaleDirection;
use crate::error::Result;
use crate::learners::gradient::{OnlineGradientDescent, descent};
use crate::learners::scale::{Limits, Strategy};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    dim: usize,
    lipschitz: f64,
    budget: f64,
    max_norm: f64,
    scale: Strategy,
}

impl Settings {
    pub fn build(self) -> Result<Recipe> {
        let Self { dim, lipschitz, budget, max_norm, scale } = self;
        let direction =
            OnlineGradientDescent::new(descent::Settings { dim, eta: None, radius: 1.0 })?;
        let scale = scale.bettor(Limits { budget, lipschitz, max_norm }.checked()?);
        Ok(Recipe::new("CoinBetting", &self, ScaleDirection::new(scale, Box::new(direction))?))
    }
}
