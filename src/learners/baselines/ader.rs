//! Ader (Zhang, Lu and Zhou, 2018): exponential weights over gradient descents with many steps.

use crate::error::{Result, ensure, within};
use crate::learner::capabilities::Capabilities;
use crate::learner::{Declaration, Learner, Outcome, restore_vector};
use crate::learners::gradient::descent::{OnlineGradientDescent, STEP_SIZES, Settings};
use crate::math::elementary::exp;
use crate::math::lanes::*;
use crate::math::vector::{INSIDE, add_scaled, dot, scale};
use crate::saved;

#[derive(Clone, Debug)]
pub struct Ader {
    experts: Vec<OnlineGradientDescent>,
    weights: Vec<Lanes>,
    rate: f64,
    losses: Vec<Lanes>,
}

impl Ader {
    /// For gradients up to `lipschitz` long. The prior favours the first of the `steps`.
    pub fn new(
        dim: usize,
        horizon: f64,
        radius: f64,
        lipschitz: f64,
        steps: &[f64],
    ) -> Result<Self> {
        let count = steps.len() as u32;
        let expert = |&eta| OnlineGradientDescent::new(Settings { dim, eta: Some(eta), radius });
        let prior = |rank| f64::from(count + 1) / f64::from(count * rank * (rank + 1));
        Self::assemble(
            steps.iter().map(expert).collect::<Result<_>>()?,
            &Vec::from_iter((1..=count).map(prior)),
            2.0 / (lipschitz * radius * horizon.sqrt()),
        )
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
            // Under a loss_bound, nothing stops a loss from being far larger than was expected.
            let exponents = (losses.load(simd) * -self.rate).max(-200.0).min(200.0);
            // A weight that underflowed could never come back.
            let moved = (weights.load(simd) * exp(exponents)).max(1e-200);
            weights.store(keep_first(moved, self.experts.len() - LANES * block));
            total += weights.load(simd).reduce_sum();
        }
        scale(simd, &mut self.weights, 1.0 / total);
    }

    pub fn restore(saved::Ader { experts, weights, rate }: saved::Ader) -> Result<Self> {
        let experts = experts.into_iter().map(OnlineGradientDescent::restore);
        Self::assemble(experts.collect::<Result<_>>()?, &weights, rate)
    }

    fn assemble(experts: Vec<OnlineGradientDescent>, weights: &[f64], rate: f64) -> Result<Self> {
        let weights = restore_vector(weights, experts.len(), 1.001)?;
        let dim = experts[0].declaration().dim;
        ensure!(
            experts.iter().all(|one| one.declaration().dim == dim),
            "the experts differ in dim"
        );
        let (rate, losses) = (within("the rate", rate, STEP_SIZES)?, zeros(experts.len()));
        Ok(Self { experts, weights, rate, losses })
    }
}

impl Learner for Ader {
    fn name(&self) -> &str {
        "Ader"
    }

    fn declaration(&self) -> Declaration {
        let first = self.experts[0].declaration();
        Declaration { floats: self.experts.len() * (first.dim + 16), ..first }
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

    fn save(&self) -> Result<saved::State> {
        let experts = self.experts.iter().map(OnlineGradientDescent::state).collect();
        let weights = unpadded(&self.weights, self.experts.len());
        Ok(saved::State::Ader(saved::Ader { experts, weights, rate: self.rate }))
    }
}

impl Capabilities for Ader {}
