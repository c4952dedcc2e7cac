//! Ader (Zhang, Lu and Zhou, 2018): exponential weights over gradient descents with many steps.

use serde::{Deserialize, Serialize};

use crate::direction::gradient_descent::{OnlineGradientDescent, STEP_SIZES};
use crate::error::{Result, ensure, within};
use crate::learner::{Declaration, Learner, Outcome, check_vector};
use crate::math::elementary::exp;
use crate::math::lanes::*;
use crate::math::vector::{INSIDE, add_scaled, dot, scale};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ader {
    experts: Vec<OnlineGradientDescent>,
    weights: Vec<Lanes>,
    rate: f64,
    #[serde(skip)]
    losses: Vec<Lanes>,
}

impl Ader {
    /// For gradients up to `lipschitz` long.
    pub fn new(dim: usize, horizon: f64, radius: f64, lipschitz: f64) -> Result<Self> {
        let count = 1 + (libm::log2(1.0 + 4.0 * horizon) / 2.0).ceil() as u32;
        let expert = |rank| {
            let eta = f64::from(1 << rank) * radius / (lipschitz * horizon.sqrt());
            OnlineGradientDescent::new(dim, Some(eta), radius)
        };
        let prior = |rank| f64::from(count + 1) / f64::from(count * rank * (rank + 1));
        Self {
            experts: (0..count).map(expert).collect::<Result<_>>()?,
            weights: padded(&Vec::from_iter((1..=count).map(prior))),
            rate: (2.0 / horizon).sqrt() / (lipschitz * radius),
            losses: Vec::new(),
        }
        .checked()
    }

    #[inline(always)]
    fn learn<S: Simd>(&mut self, simd: S, gradient: &[Lanes]) {
        for (loss, expert) in flat_mut(&mut self.losses).iter_mut().zip(&self.experts) {
            *loss = dot(simd, gradient, expert.point());
        }
        for expert in &mut self.experts {
            expert.step(simd, gradient);
        }
        let mut total = 0.0;
        for (block, (weights, losses)) in self.weights.iter_mut().zip(&self.losses).enumerate() {
            // A weight that underflowed could never come back.
            let moved = (weights.load(simd) * exp(losses.load(simd) * -self.rate)).max(1e-200);
            weights.store(keep_first(moved, self.experts.len() - LANES * block));
            total += weights.load(simd).reduce_sum();
        }
        scale(simd, &mut self.weights, 1.0 / total);
    }
}

#[typetag::serde]
impl Learner for Ader {
    fn declaration(&self) -> Declaration {
        self.experts[0].declaration()
    }

    fn draw(&mut self, play: &mut [Lanes]) -> Result<()> {
        self.mean(&mut play[..self.experts[0].point().len()])
    }

    fn settle(&mut self, _play: &mut [Lanes], outcome: Outcome) -> Result<()> {
        if let Outcome::Gradient(gradient) = outcome {
            vectorized!(simd => self.learn(simd, gradient));
        }
        Ok(())
    }

    fn mean(&self, out: &mut [Lanes]) -> Result<()> {
        vectorized!(simd => {
            out.fill(Lanes::ZERO);
            for (expert, weight) in self.experts.iter().zip(flat(&self.weights)) {
                add_scaled(simd, out, weight * INSIDE, expert.point());
            }
        });
        Ok(())
    }

    fn footprint(&self) -> usize {
        self.experts.iter().map(Learner::footprint).sum()
    }

    fn check(&mut self) -> Result<()> {
        check_vector(&self.weights, self.experts.len(), 1.001)?;
        within("the rate", self.rate, STEP_SIZES)?;
        self.experts.iter_mut().try_for_each(Learner::check)?;
        let dim = self.declaration().dim;
        ensure!(
            self.experts.iter().all(|one| one.declaration().dim == dim),
            "the experts differ in dim"
        );
        self.losses = zeros(self.experts.len());
        Ok(())
    }
}
