//! SCRiBLe (Abernethy, Hazan and Rakhlin, 2008) on the unit ball, with the barrier -ln(1 - |x|^2).
//!
//! It follows the regularised leader x, and plays a uniform point on the edge of x's Dikin
//! ellipsoid, whose axes are along and across x.

use crate::error::Result;
use crate::learner::capabilities::Capabilities;
use crate::learner::{Declaration, Learner, Outcome, restore_vector};
use crate::math::lanes::*;
use crate::math::random::{Role, Seed, Stream};
use crate::math::vector::{INSIDE, add_scaled, blend, dot, set_scaled};
use crate::saved;

#[derive(Clone, Debug)]
pub struct Scrible {
    dim: usize,
    eta: f64,
    /// Minus eta times the sum of the estimates.
    dual: Vec<Lanes>,
    stream: Stream,
}

impl Scrible {
    pub fn new(dim: usize, eta: f64, seed: Seed) -> Self {
        Self { dim, eta, dual: zeros(dim), stream: seed.stream(Role::Direction) }
    }

    pub fn restore(saved::Scrible { eta, dual, stream }: saved::Scrible) -> Result<Self> {
        let (dim, stream) = (dual.len(), Stream::restore(&stream));
        Ok(Self { dim, eta, dual: restore_vector(&dual, dim, 1e15)?, stream })
    }
}

impl Learner for Scrible {
    fn name(&self) -> &str {
        "SCRiBLe"
    }

    fn declaration(&self) -> Declaration {
        super::on_unit_ball(self.dim, self.dim)
    }

    /// The play is the action, and then the estimate per unit of loss.
    fn draw(&mut self, play: &mut [Lanes]) -> Result<()> {
        let (action, estimate) = play[..2 * self.dual.len()].split_at_mut(self.dual.len());
        vectorized!(simd => {
            self.stream.unit_vector(simd, self.dim, action);
            // With q = sqrt(1 + |dual|^2), x = dual / (1 + q), and the barrier's Hessian is 1 + q
            // across x and q (1 + q) along it.
            let square = dot(simd, &self.dual, &self.dual);
            let q = (1.0 + square).sqrt();
            let (across, along) = ((1.0 + q).sqrt(), (q * (1.0 + q)).sqrt());
            let share = dot(simd, action, &self.dual) / (square + 1e-200);
            set_scaled(simd, estimate, self.dim as f64 * across, action);
            add_scaled(simd, estimate, self.dim as f64 * (along - across) * share, &self.dual);
            let of_dual = 1.0 / (1.0 + q) + (1.0 / along - 1.0 / across) * share;
            blend(simd, INSIDE / across, action, INSIDE * of_dual, &self.dual);
        });
        Ok(())
    }

    fn settle(&mut self, play: &mut [Lanes], outcome: Outcome) -> Result<()> {
        if let Outcome::Loss(loss) = outcome {
            let estimate = &play[self.dual.len()..];
            vectorized!(simd => {
                add_scaled(simd, &mut self.dual, -self.eta * loss, estimate);
                // An adversary who sees the actions can make it grow geometrically.
                crate::math::vector::project(simd, &mut self.dual, 1e15);
            });
        }
        Ok(())
    }

    fn mean(&self, out: &mut [Lanes]) -> Result<()> {
        vectorized!(simd => {
            let q = (1.0 + dot(simd, &self.dual, &self.dual)).sqrt();
            set_scaled(simd, out, 1.0 / (1.0 + q), &self.dual);
        });
        Ok(())
    }

    fn save(&self) -> Result<saved::State> {
        let (dual, stream) = (unpadded(&self.dual, self.dim), self.stream.save());
        Ok(saved::State::Scrible(saved::Scrible { eta: self.eta, dual, stream }))
    }

    fn stream_mut(&mut self) -> Option<&mut Stream> {
        Some(&mut self.stream)
    }
}

impl Capabilities for Scrible {}
