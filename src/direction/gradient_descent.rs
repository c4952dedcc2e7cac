//! Projected online gradient descent on a ball (Zinkevich, 2003), for gradient feedback.
//!
//! Without a step size it takes sqrt(2) radius over the root of the sum of squared gradients.

use std::f64::consts::SQRT_2;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::error::{DIMS, MAGNITUDES, Result, within};
use crate::learner::{Declaration, Fact, Feedback, Learner, Outcome, check_vector};
use crate::math::lanes::*;
use crate::math::vector::{add_scaled, dot, project};

pub const STEP_SIZES: RangeInclusive<f64> = 1e-120..=1e120;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OnlineGradientDescent {
    dim: usize,
    eta: Option<f64>,
    radius: f64,
    point: Vec<Lanes>,
    squares: f64,
}

impl OnlineGradientDescent {
    pub fn new(dim: usize, eta: Option<f64>, radius: f64) -> Result<Self> {
        Self { dim, eta, radius, point: zeros(within("dim", dim, DIMS)?), squares: 0.0 }.checked()
    }

    #[inline(always)]
    pub fn point(&self) -> &[Lanes] {
        &self.point
    }

    #[inline(always)]
    pub fn step<S: Simd>(&mut self, simd: S, gradient: &[Lanes]) {
        let square = dot(simd, gradient, gradient);
        self.squares += square;
        let eta = match self.eta {
            // A longer step would project to the same point, but its square would overflow.
            Some(eta) if eta * eta * square > 1e280 => 1e140 / square.sqrt(),
            Some(eta) => eta,
            None => SQRT_2 * self.radius / (self.squares + f64::MIN_POSITIVE).sqrt(),
        };
        add_scaled(simd, &mut self.point, -eta, gradient);
        project(simd, &mut self.point, self.radius);
    }
}

#[typetag::serde]
impl Learner for OnlineGradientDescent {
    fn declaration(&self) -> Declaration {
        Declaration {
            dim: self.dim,
            feedback: Feedback::Gradient,
            max_norm: Some(self.radius),
            play_len: self.point.len(),
            ..Declaration::default()
        }
    }

    fn draw(&mut self, play: &mut [Lanes]) -> Result<()> {
        self.mean(&mut play[..self.point.len()])
    }

    fn settle(&mut self, _play: &mut [Lanes], outcome: Outcome) -> Result<()> {
        if let Outcome::Gradient(gradient) = outcome {
            vectorized!(simd => self.step(simd, gradient));
        }
        Ok(())
    }

    fn mean(&self, out: &mut [Lanes]) -> Result<()> {
        out.copy_from_slice(&self.point);
        Ok(())
    }

    fn fact(&self, name: &str) -> Option<Fact> {
        match name {
            "eta" => Some(self.eta.into()),
            "radius" => Some(self.radius.into()),
            _ => None,
        }
    }

    fn check(&mut self) -> Result<()> {
        within("eta", self.eta.unwrap_or(1.0), STEP_SIZES)?;
        within("radius", self.radius, MAGNITUDES)?;
        within("the sum of squared gradients", self.squares, 0.0..=1e300)?;
        check_vector(&self.point, self.dim, self.radius)
    }
}
