//! Gradient descent on the unit ball from bandit feedback, at a cost linear in the dimension.
//!
//! It plays z + sqrt(d) s, with s uniform on the signed axes. The perturbation has mean zero, so
//! exploring is free, and sqrt(d) loss s is an unbiased estimate of the loss vector. Actions leave
//! the unit ball: their norm is up to 1 + sqrt(d).

use serde::{Deserialize, Serialize};

use super::gradient_descent::STEP_SIZES;
use crate::error::{DIMS, Result, within};
use crate::learner::{Declaration, Fact, Feedback, Learner, Outcome, check_vector};
use crate::math::lanes::*;
use crate::math::random::{Role, Seed, Stream};
use crate::math::vector::project;

#[derive(Clone, Debug, Serialize, Deserialize)]
// Members on different threads must not share a cache line.
#[repr(align(64))]
pub struct PerturbedGradient {
    dim: usize,
    eta: f64,
    centre: Vec<Lanes>,
    stream: Stream,
}

/// The notes on a play, in the lanes after its action.
const AXIS: usize = 0;
const OFFSET: usize = 1;

impl PerturbedGradient {
    pub fn new(dim: usize, eta: f64, seed: Seed) -> Result<Self> {
        let centre = zeros(within("dim", dim, DIMS)?);
        Self { dim, eta, centre, stream: seed.stream(Role::Direction) }.checked()
    }

    #[inline(always)]
    pub fn perturb<S: Simd>(&mut self, simd: S, play: &mut [Lanes]) {
        let signed_axis = self.stream.below(2 * self.dim as u32);
        let axis = (signed_axis / 2) as usize;
        let offset = (self.dim as f64).sqrt() * (1.0 - 2.0 * f64::from(signed_axis % 2));
        let width = self.centre.len();
        unrolled!(width in [1] => play[..width].copy_from_slice(&self.centre[..width]));
        add_on_axis(simd, play, axis, offset);
        (play[width][AXIS], play[width][OFFSET]) = (f64::from(signed_axis / 2), offset);
    }

    #[inline(always)]
    pub fn descend<S: Simd>(&mut self, simd: S, play: &[Lanes], loss: f64) {
        let width = self.centre.len();
        let axis = (play[width][AXIS] as usize).min(self.dim - 1);
        // A longer step would project to the same point, but its square would overflow.
        let step = (-self.eta * loss * play[width][OFFSET]).clamp(-1e100, 1e100);
        add_on_axis(simd, &mut self.centre, axis, step);
        unrolled!(width in [1] => project(simd, &mut self.centre[..width], 1.0));
    }
}

#[inline(always)]
fn add_on_axis<S: Simd>(simd: S, vector: &mut [Lanes], axis: usize, amount: f64) {
    let lanes = &mut vector[axis / LANES];
    lanes.store(lanes.load(simd) + unit_column(simd, amount, axis % LANES, 0));
}

#[typetag::serde]
impl Learner for PerturbedGradient {
    fn declaration(&self) -> Declaration {
        Declaration {
            dim: self.dim,
            feedback: Feedback::Bandit,
            max_norm: Some((1.0 + (self.dim as f64).sqrt()) * (1.0 + f64::EPSILON)),
            play_len: self.centre.len() + 1,
            ..Declaration::default()
        }
    }

    fn draw(&mut self, play: &mut [Lanes]) -> Result<()> {
        vectorized!(simd => self.perturb(simd, play));
        Ok(())
    }

    fn settle(&mut self, play: &mut [Lanes], outcome: Outcome) -> Result<()> {
        if let Outcome::Loss(loss) = outcome {
            vectorized!(simd => self.descend(simd, play, loss));
        }
        Ok(())
    }

    fn mean(&self, out: &mut [Lanes]) -> Result<()> {
        out.copy_from_slice(&self.centre);
        Ok(())
    }

    fn fact(&self, name: &str) -> Option<Fact> {
        (name == "eta").then(|| self.eta.into())
    }

    fn check(&mut self) -> Result<()> {
        within("eta", self.eta, STEP_SIZES)?;
        check_vector(&self.centre, self.dim, 1.0)
    }

    fn stream_mut(&mut self) -> Option<&mut Stream> {
        Some(&mut self.stream)
    }
}
