//! Mirror descent on the unit ball (Bubeck, Cesa-Bianchi and Kakade, 2012).
//!
//! With probability |a| it plays a / |a| and learns nothing. Otherwise it plays a signed axis.

use crate::error::{Result, within};
use crate::learner::capabilities::Capabilities;
use crate::learner::{Declaration, Learner, Outcome, restore_vector};
use crate::math::lanes::*;
use crate::math::random::{Role, Seed, Stream};
use crate::math::vector::{INSIDE, add_scaled, norm, project, set_scaled};
use crate::saved;

#[derive(Clone, Debug)]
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
        let stream = seed.stream(Role::Direction).save();
        Self::restore(saved::MirrorDescent { eta, margin, dual: vec![0.0; dim], stream })
    }

    pub fn restore(
        saved::MirrorDescent { eta, margin, dual, stream }: saved::MirrorDescent,
    ) -> Result<Self> {
        let (dim, margin) = (dual.len(), within("the margin", margin, 1e-10..=0.5)?);
        Ok(Self {
            dim,
            eta,
            margin,
            dual: restore_vector(&dual, dim, 1e10)?,
            stream: Stream::restore(&stream),
        })
    }
}

impl Learner for MirrorDescent {
    fn name(&self) -> &str {
        "MirrorDescent"
    }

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

    fn save(&self) -> Result<saved::State> {
        let (dual, stream) = (unpadded(&self.dual, self.dim), self.stream.save());
        Ok(saved::State::MirrorDescent(saved::MirrorDescent {
            eta: self.eta,
            margin: self.margin,
            dual,
            stream,
        }))
    }

    fn stream_mut(&mut self) -> Option<&mut Stream> {
        Some(&mut self.stream)
    }
}

impl Capabilities for MirrorDescent {}
