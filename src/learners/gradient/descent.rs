//! Projected online gradient descent on a ball (Zinkevich, 2003), for gradient feedback.
//!
//! Without a step size it takes sqrt(2) radius over the root of the sum of squared gradients.

use std::f64::consts::SQRT_2;
use std::ops::RangeInclusive;

use serde::Deserialize;

use crate::error::{DIMS, MAGNITUDES, Result, within};
use crate::learner::capabilities::{Capabilities, Fact};
use crate::learner::{Declaration, Feedback, Learner, Outcome, restore_vector};
use crate::math::lanes::*;
use crate::math::vector::{add_scaled, dot, project};
use crate::saved;

pub const STEP_SIZES: RangeInclusive<f64> = 1e-120..=1e120;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub dim: usize,
    pub eta: Option<f64>,
    pub radius: f64,
}

#[derive(Clone, Debug)]
pub struct OnlineGradientDescent {
    dim: usize,
    eta: Option<f64>,
    radius: f64,
    point: Vec<Lanes>,
    squares: f64,
}

impl OnlineGradientDescent {
    pub fn new(Settings { dim, eta, radius }: Settings) -> Result<Self> {
        let point = vec![0.0; within("dim", dim, DIMS)?];
        Self::restore(saved::GradientDescent { eta, radius, point, squares: 0.0 })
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

    pub fn restore(saved: saved::GradientDescent) -> Result<Self> {
        let (saved::GradientDescent { eta, radius, squares, .. }, dim) =
            (&saved, saved.point.len());
        within("eta", eta.unwrap_or(1.0), STEP_SIZES)?;
        Ok(Self {
            dim,
            eta: *eta,
            radius: within("radius", *radius, MAGNITUDES)?,
            point: restore_vector(&saved.point, dim, *radius)?,
            squares: within("the sum of squared gradients", *squares, 0.0..=1e300)?,
        })
    }

    pub fn state(&self) -> saved::GradientDescent {
        let Self { dim, eta, radius, ref point, squares } = *self;
        saved::GradientDescent { eta, radius, point: unpadded(point, dim), squares }
    }
}

impl Learner for OnlineGradientDescent {
    fn name(&self) -> &str {
        "OnlineGradientDescent"
    }

    fn declaration(&self) -> Declaration {
        Declaration::new(self.dim, Feedback::Gradient, Some(self.radius), 0)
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

    fn save(&self) -> Result<saved::State> {
        Ok(saved::State::GradientDescent(self.state()))
    }
}

impl Capabilities for OnlineGradientDescent {
    fn fact(&self, name: &str) -> Option<Fact> {
        match name {
            "eta" => Some(self.eta.into()),
            "radius" => Some(self.radius.into()),
            _ => None,
        }
    }
}
