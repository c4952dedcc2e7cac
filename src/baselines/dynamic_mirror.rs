//! Parameter-free dynamic mirror descent (Jacobsen and Cutkosky, 2022), as PABLO uses it.
//!
//! It adds the iterates of one learner for each step size. Each is kept as its dual vector, whose
//! norm is the logarithm of the iterate's, and eight of them lie side by side.

use serde::{Deserialize, Serialize};

use crate::error::{DIMS, NORMS, Result, ensure, within};
use crate::learner::{Declaration, Feedback, Learner, Outcome, check_vector};
use crate::math::elementary::exp;
use crate::math::lanes::*;
use crate::math::vector::{add_scaled, dot, norm, project, set_scaled};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DynamicMirror {
    dim: usize,
    horizon: f64,
    lipschitz: f64,
    /// The size of an iterate, per unit of e^|dual| - 1.
    unit: f64,
    max_norm: f64,
    /// Times `lipschitz`. The lanes left over are zero, and so stay at the origin.
    steps: Vec<Lanes>,
    /// For each block of steps, one entry for each coordinate.
    duals: Vec<Lanes>,
    /// The sum of the iterates, before the ceiling.
    sum: Vec<Lanes>,
    #[serde(skip)]
    shares: Vec<Lanes>,
    #[serde(skip)]
    gradient: Vec<Lanes>,
}

impl DynamicMirror {
    pub fn new(
        dim: usize,
        horizon: f64,
        steps: &[f64],
        lipschitz: f64,
        unit: f64,
        max_norm: f64,
    ) -> Result<Self> {
        let (duals, (shares, gradient)) =
            (vec![Lanes::ZERO; width(steps.len()) * dim], Default::default());
        let (steps, sum) = (padded(steps), zeros(dim));
        Self { dim, horizon, lipschitz, unit, max_norm, steps, duals, sum, shares, gradient }
            .checked()
    }

    #[inline(always)]
    fn learn<S: Simd>(&mut self, simd: S, raw: &[Lanes]) {
        let Self { gradient, sum, shares, .. } = self;
        set_scaled(simd, gradient, 1.0 / self.lipschitz, raw);
        // Past the ceiling, the part of the gradient that would push farther out is dropped.
        let (length, outward) = (norm(simd, sum), dot(simd, gradient, sum));
        if length > self.max_norm && outward < 0.0 {
            add_scaled(simd, gradient, -outward / length / length, sum);
        }
        let square = dot(simd, gradient, gradient);
        shares.fill(Lanes::ZERO);
        for (steps, duals) in self.steps.iter().zip(self.duals.chunks_exact_mut(self.dim)) {
            let (quarter, mut squares) = (steps.load(simd) * 0.25, splat(simd, 1e-200));
            for (dual, &entry) in duals.iter_mut().zip(flat(gradient)) {
                dual.store(fma(quarter, -entry, dual.load(simd)));
                squares = fma(dual.load(simd), dual.load(simd), squares);
            }
            let length = squares.sqrt();
            let shrunk = (length - quarter * fma(quarter, 2.0 * square, 1.0 / self.horizon))
                .clamp(0.0, 300.0);
            let (to_dual, to_iterate) = (shrunk / length, (exp(shrunk) - 1.0) * self.unit / length);
            for (dual, share) in duals.iter_mut().zip(&mut *shares) {
                share.store(fma(dual.load(simd), to_iterate, share.load(simd)));
                dual.store(dual.load(simd) * to_dual);
            }
        }
        add_across(simd, shares, sum);
    }
}

#[typetag::serde]
impl Learner for DynamicMirror {
    fn declaration(&self) -> Declaration {
        Declaration {
            feedback: Feedback::Gradient,
            max_norm: Some(self.max_norm),
            ..super::on_unit_ball(self.dim, 0)
        }
    }

    fn draw(&mut self, play: &mut [Lanes]) -> Result<()> {
        self.mean(&mut play[..self.sum.len()])
    }

    fn settle(&mut self, _play: &mut [Lanes], outcome: Outcome) -> Result<()> {
        if let Outcome::Gradient(gradient) = outcome {
            vectorized!(simd => self.learn(simd, gradient));
        }
        Ok(())
    }

    fn mean(&self, out: &mut [Lanes]) -> Result<()> {
        out.copy_from_slice(&self.sum);
        vectorized!(simd => project(simd, out, self.max_norm));
        Ok(())
    }

    fn footprint(&self) -> usize {
        128 + LANES * (self.duals.len() + self.dim)
    }

    fn check(&mut self) -> Result<()> {
        check_vector(&self.sum, within("dim", self.dim, DIMS)?, 1e150)?;
        within("max_norm", self.max_norm, 1e-60..=*NORMS.end())?;
        ensure!(self.duals.len() == self.steps.len() * self.dim, "the duals do not fit the steps");
        (self.shares, self.gradient) = (vec![Lanes::ZERO; self.dim], zeros(self.dim));
        Ok(())
    }
}
