//! Exp3.S (Auer, Cesa-Bianchi, Freund and Schapire, 2002): on any arms, and on the signed axes.

use super::index_at;
use crate::error::{DIMS, Result, ensure, within};
use crate::learner::capabilities::Capabilities;
use crate::learner::{Declaration, Learner, Outcome};
use crate::math::lanes::*;
use crate::math::random::{Role, Seed, Stream};
use crate::saved;

/// With no share, this is Exp3.
#[derive(Clone, Debug)]
pub struct Arms {
    /// They sum to 1.
    weights: Vec<f64>,
    exploration: f64,
    share: f64,
}

impl Arms {
    pub fn new(count: usize, exploration: f64, share: f64) -> Self {
        Self { weights: vec![1.0 / count as f64; count], exploration: exploration.min(1.0), share }
    }

    pub fn save(&self) -> saved::Arms {
        let Self { weights, exploration, share } = self.clone();
        saved::Arms { weights, exploration, share }
    }

    pub fn restore(
        saved::Arms { weights, exploration, share }: saved::Arms,
        count: usize,
    ) -> Result<Self> {
        ensure!(count > 0 && weights.len() == count, "the weights do not fit the arms");
        Ok(Self { weights, exploration: within("the exploration", exploration, 0.0..=1.0)?, share })
    }

    #[inline(always)]
    fn probability(&self, weight: f64) -> f64 {
        (1.0 - self.exploration) * weight + self.exploration / self.weights.len() as f64
    }

    /// An arm, and the probability that it had.
    #[inline(always)]
    pub fn draw(&self, stream: &mut Stream) -> (usize, f64) {
        let probabilities = self.weights.iter().map(|&weight| self.probability(weight));
        let arm = index_at(probabilities, stream.uniform());
        (arm, self.probability(self.weights[arm]))
    }

    /// `loss` is in [-1, 1].
    #[inline(always)]
    pub fn learn(&mut self, arm: usize, probability: f64, loss: f64) {
        let count = self.weights.len();
        let exponent = self.exploration * (1.0 - loss) / (2.0 * probability * count as f64);
        self.weights[arm.min(count - 1)] *= libm::exp(exponent);
        let gift = std::f64::consts::E * self.share;
        let (each, per_total) =
            (gift / count as f64, 1.0 / (self.weights.iter().sum::<f64>() + gift));
        self.weights.iter_mut().for_each(|weight| *weight = (*weight + each) * per_total);
    }
}

/// Arm 2 i is the i-th axis, and arm 2 i + 1 is its negative.
#[derive(Clone, Debug)]
pub struct Exp3S {
    arms: Arms,
    dim: usize,
    lipschitz: f64,
    stream: Stream,
}

impl Exp3S {
    pub fn new(dim: usize, exploration: f64, share: f64, lipschitz: f64, seed: Seed) -> Self {
        Self {
            arms: Arms::new(2 * dim, exploration, share),
            dim,
            lipschitz,
            stream: seed.stream(Role::Direction),
        }
    }

    pub fn restore(saved::Exp3S { arms, lipschitz, stream }: saved::Exp3S) -> Result<Self> {
        let dim = within("dim", arms.weights.len() / 2, DIMS)?;
        Ok(Self {
            arms: Arms::restore(arms, 2 * dim)?,
            dim,
            lipschitz,
            stream: Stream::restore(&stream),
        })
    }
}

impl Learner for Exp3S {
    fn name(&self) -> &str {
        "Exp3S"
    }

    fn declaration(&self) -> Declaration {
        super::on_unit_ball(self.dim, 2)
    }

    /// The notes are the arm and its probability.
    fn draw(&mut self, play: &mut [Lanes]) -> Result<()> {
        let (action, notes) = play.split_at_mut(width(self.dim));
        let (arm, probability) = self.arms.draw(&mut self.stream);
        vectorized!(simd => set_signed_axis(simd, action, arm));
        (notes[0][0], notes[0][1]) = (arm as f64, probability);
        Ok(())
    }

    fn settle(&mut self, play: &mut [Lanes], outcome: Outcome) -> Result<()> {
        if let Outcome::Loss(loss) = outcome {
            let notes = &play[width(self.dim)];
            // Corral passes losses weighted beyond their range.
            self.arms.learn(notes[0] as usize, notes[1], (loss / self.lipschitz).clamp(-1.0, 1.0));
        }
        Ok(())
    }

    fn mean(&self, out: &mut [Lanes]) -> Result<()> {
        for (out, pair) in flat_mut(out).iter_mut().zip(self.arms.weights.chunks_exact(2)) {
            *out = (1.0 - self.arms.exploration) * (pair[0] - pair[1]);
        }
        Ok(())
    }

    fn save(&self) -> Result<saved::State> {
        let (arms, stream) = (self.arms.save(), self.stream.save());
        Ok(saved::State::Exp3S(saved::Exp3S { arms, lipschitz: self.lipschitz, stream }))
    }

    fn stream_mut(&mut self) -> Option<&mut Stream> {
        Some(&mut self.stream)
    }
}

impl Capabilities for Exp3S {}
