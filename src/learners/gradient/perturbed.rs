//! Gradient descent on the unit ball from bandit feedback, at a cost linear in the dimension.
//!
//! It plays z + sqrt(d) s, with s uniform on the signed axes. The perturbation has mean zero, so
//! exploring is free, and sqrt(d) loss s is an unbiased estimate of the loss vector. Actions leave
//! the unit ball: their norm is up to 1 + sqrt(d).

use serde::Deserialize;

use super::descent::STEP_SIZES;
use crate::error::{DIMS, Result, within};
use crate::learner::capabilities::{Capabilities, Fact};
use crate::learner::{Declaration, Feedback, Learner, Outcome, restore_vector};
use crate::math::lanes::*;
use crate::math::random::{Role, Seed, Stream};
use crate::math::vector::project;
use crate::saved;
use crate::sets::ActionSet;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub dim: usize,
    pub eta: f64,
    pub seed: Seed,
}

#[derive(Clone, Debug)]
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
    pub fn new(Settings { dim, eta, seed }: Settings) -> Result<Self> {
        let centre = zeros(within("dim", dim, DIMS)?);
        Ok(Self {
            dim,
            eta: within("eta", eta, STEP_SIZES)?,
            centre,
            stream: seed.stream(Role::Direction),
        })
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

    pub fn restore(
        saved::PerturbedGradient { eta, centre, stream }: saved::PerturbedGradient,
    ) -> Result<Self> {
        let (dim, eta) = (centre.len(), within("eta", eta, STEP_SIZES)?);
        Ok(Self {
            dim,
            eta,
            centre: restore_vector(&centre, dim, 1.0)?,
            stream: Stream::restore(&stream),
        })
    }
}

#[inline(always)]
fn add_on_axis<S: Simd>(simd: S, vector: &mut [Lanes], axis: usize, amount: f64) {
    let lanes = &mut vector[axis / LANES];
    lanes.store(lanes.load(simd) + unit_column(simd, amount, axis % LANES, 0));
}

impl Learner for PerturbedGradient {
    fn name(&self) -> &str {
        "PerturbedGradient"
    }

    fn declaration(&self) -> Declaration {
        let max_norm = (1.0 + (self.dim as f64).sqrt()) * (1.0 + f64::EPSILON);
        Declaration {
            action_set: ActionSet::UNIT_BALL,
            ..Declaration::new(self.dim, Feedback::Bandit, Some(max_norm), 2)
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

    fn save(&self) -> Result<saved::State> {
        let (centre, stream) = (unpadded(&self.centre, self.dim), self.stream.save());
        Ok(saved::State::PerturbedGradient(saved::PerturbedGradient {
            eta: self.eta,
            centre,
            stream,
        }))
    }

    fn stream_mut(&mut self) -> Option<&mut Stream> {
        Some(&mut self.stream)
    }
}

impl Capabilities for PerturbedGradient {
    fn fact(&self, name: &str) -> Option<Fact> {
        (name == "eta").then(|| self.eta.into())
    }
}
