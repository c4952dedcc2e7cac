//! Coin betting in R^d: a bettor for the scale, and gradient descent for the direction (Cutkosky
//! and Orabona, 2018).

use super::Recipe;
use crate::combine::ScaleDirection;
use crate::direction::gradient_descent::OnlineGradientDescent;
use crate::error::Result;
use crate::scale::{self, Limits};

pub fn coin_betting(dim: usize, limits: Limits, scale: &str) -> Result<Recipe> {
    let direction = Box::new(OnlineGradientDescent::new(dim, None, 1.0)?);
    let assembly = ScaleDirection::new(scale::by_name(scale, limits.checked()?)?, direction)?;
    Ok(Recipe::new("CoinBetting", [("scale", scale.into())], assembly))
}
