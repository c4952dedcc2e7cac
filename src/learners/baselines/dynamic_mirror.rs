//! Parameter-free dynamic mirror descent (Jacobsen and Cutkosky, 2022), as PABLO uses it.
//!
//! It adds the iterates of one learner for each step size. Each is kept as its dual vector, whose
//! norm is the logarithm of the iterate's, and eight of them lie side by side.

use crate::error::{NORMS, Result, ensure, within};
use crate::learner::capabilities::Capabilities;
use crate::learner::{Declaration, Feedback, Learner, Outcome, restore_vector};
use crate::math::elementary::exp;
use crate::math::lanes::*;
use crate::math::vector::{add_scaled, dot, norm, project, set_scaled};
use crate::saved;

#[derive(Clone, Debug)]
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
    shares: Vec<Lanes>,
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
        let (duals, sum) =
            (steps.iter().map(|&step| (step, vec![0.0; dim])).collect(), vec![0.0; dim]);
        Self::restore(saved::DynamicMirror { horizon, lipschitz, unit, max_norm, duals, sum })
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

    pub fn restore(saved: saved::DynamicMirror) -> Result<Self> {
        let saved::DynamicMirror { horizon, lipschitz, unit, max_norm, duals: each, sum } = saved;
        let (dim, sum) = (sum.len(), restore_vector(&sum, sum.len(), 1e150)?);
        within("max_norm", max_norm, 1e-60..=*NORMS.end())?;
        ensure!(each.iter().all(|(_, dual)| dual.len() == dim), "the duals have the wrong length");
        let (mut steps, mut duals) =
            (zeros(each.len()), vec![Lanes::ZERO; width(each.len()) * dim]);
        for (index, (step, dual)) in each.into_iter().enumerate() {
            flat_mut(&mut steps)[index] = step;
            for (lanes, entry) in duals[index / LANES * dim..].iter_mut().zip(dual) {
                lanes[index % LANES] = entry;
            }
        }
        let (shares, gradient) = (vec![Lanes::ZERO; dim], zeros(dim));
        Ok(Self { dim, horizon, lipschitz, unit, max_norm, steps, duals, sum, shares, gradient })
    }
}

impl Learner for DynamicMirror {
    fn name(&self) -> &str {
        "DynamicMirror"
    }

    fn declaration(&self) -> Declaration {
        Declaration {
            floats: LANES * (self.duals.len() + self.dim),
            ..Declaration::new(self.dim, Feedback::Gradient, Some(self.max_norm), 0)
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

    fn save(&self) -> Result<saved::State> {
        let Self { dim, horizon, lipschitz, unit, max_norm, .. } = *self;
        let dual = |(index, &step): (usize, _)| {
            let rows = &self.duals[index / LANES * dim..][..dim];
            (step, rows.iter().map(|lanes| lanes[index % LANES]).collect())
        };
        let steps = flat(&self.steps).iter().take_while(|&&step| step != 0.0);
        let (duals, sum) = (steps.enumerate().map(dual).collect(), unpadded(&self.sum, dim));
        Ok(saved::State::DynamicMirror(saved::DynamicMirror {
            horizon,
            lipschitz,
            unit,
            max_norm,
            duals,
            sum,
        }))
    }
}

impl Capabilities for DynamicMirror {}
