//! Mirror descent on the unit ball (Bubeck, Cesa-Bianchi and Kakade, 2012).
//!
//! With probability |a| it plays a / |a| and learns nothing. Otherwise it plays a signed axis.

use serde::{Deserialize, Serialize};

use crate::error::{Result, within};
use crate::learner::{Declaration, Learner, Outcome, check_vector};
use crate::math::lanes::*;
use crate::math::random::{Role, Seed, Stream};
use crate::math::vector::{INSIDE, add_scaled, norm, project, set_scaled};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MirrorDescent {
    dim: usize,
    eta: f64,
    /// The point a stays this far inside the ball.
    margin: f64,
    /// a / (1 - |a|)
    dual: Vec<Lanes>,
    stream: Stream,
}

impl MirrorDescent {
    pub fn new(dim: usize, eta: f64, margin: f64, seed: Seed) -> Result<Self> {
        Self { dim, eta, margin, dual: zeros(dim), stream: seed.stream(Role::Direction) }.checked()
    }
}

#[typetag::serde]
impl Learner for MirrorDescent {
    fn declaration(&self) -> Declaration {
        super::on_unit_ball(self.dim, 1)
    }

    /// The note is what turns the loss times the action into the estimate.
    fn draw(&mut self, play: &mut [Lanes]) -> Result<()> {
        let (action, note) = play.split_at_mut(self.dual.len());
        note[0][0] = vectorized!(simd => {
            let length = norm(simd, &self.dual);
            if self.stream.uniform() * (1.0 + length) < length {
                set_scaled(simd, action, INSIDE / length, &self.dual);
                0.0
            } else {
                self.stream.signed_axis(simd, self.dim, action);
                self.dim as f64 * (1.0 + length)
            }
        });
        Ok(())
    }

    fn settle(&mut self, play: &mut [Lanes], outcome: Outcome) -> Result<()> {
        let weight = play[self.dual.len()][0];
        if let (Outcome::Loss(loss), true) = (outcome, weight > 0.0) {
            vectorized!(simd => {
                add_scaled(simd, &mut self.dual, -self.eta * weight * loss, play);
                project(simd, &mut self.dual, 1.0 / self.margin - 1.0);
            });
        }
        Ok(())
    }

    fn mean(&self, out: &mut [Lanes]) -> Result<()> {
        let length = vectorized!(simd => norm(simd, &self.dual));
        vectorized!(simd => set_scaled(simd, out, 1.0 / (1.0 + length), &self.dual));
        Ok(())
    }

    fn check(&mut self) -> Result<()> {
        within("the margin", self.margin, 1e-10..=0.5)?;
        check_vector(&self.dual, self.dim, 1e10)
    }

    fn stream_mut(&mut self) -> Option<&mut Stream> {
        Some(&mut self.stream)
    }
}
