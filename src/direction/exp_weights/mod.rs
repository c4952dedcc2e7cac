//! Continuous exponential weights with fixed share on the unit ball (Algorithm 3).
//!
//! Each round samples x from a [`Mixture`] of tilted balls, estimates the loss vector as
//! Q^-1 x loss, where Q is the exact second moment of the distribution sampled, multiplies the
//! density by exp(-eta <estimate, x>), and mixes in a share of the uniform density.
//!
//! The regret bound needs eta |estimate| <= 2. The guard enforces that, by playing a uniform point
//! of the sphere just often enough to keep Q's least eigenvalue above eta * lipschitz / 2.

mod mixture;

use crate::error::{DIMS, MAGNITUDES, Result, ensure, within};
use crate::learner::{Declaration, Fact, Feedback, Learner, Outcome};
use crate::math::lanes::*;
use crate::math::random::{Role, Seed, Stream};
use crate::math::vector::scale;
use mixture::Mixture;

/// Even unguarded, Q's least eigenvalue is kept above this: below it, a solve would be noise.
const LEAST_EIGENVALUE: f64 = 1e-12;
pub const DEFAULT_COMPONENTS: usize = 16;

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub dim: usize,
    pub eta: f64,
    /// `None` is 1 / (n + 1) in round n.
    pub share: Option<f64>,
    /// `None` is the exact algorithm, which gains a component every round.
    pub max_components: Option<usize>,
    pub guard: bool,
    pub lipschitz: f64,
}

impl Settings {
    fn check(&self) -> Result<()> {
        within("dim", self.dim, DIMS)?;
        within("lipschitz", self.lipschitz, MAGNITUDES)?;
        within("eta * lipschitz", self.eta * self.lipschitz, 1e-30..=1e6)?;
        if let Some(share) = self.share {
            ensure!(
                (0.0..1.0).contains(&share),
                "share must be at least 0 and below 1, got {share:?}"
            );
        }
        if let Some(max_components) = self.max_components {
            within("max_components", max_components, 2..=1024)?;
        }
        let largest = 1.0 / (self.lipschitz * self.dim as f64);
        ensure!(
            !self.guard || self.eta <= largest * (1.0 + 1e-12),
            "guard needs eta <= 1 / (lipschitz * dim) = {largest:?}, got eta = {:?}; lower eta or \
             pass guard=False",
            self.eta
        );
        Ok(())
    }
}

#[derive(Clone, Debug)]
pub struct ExponentialWeights {
    settings: Settings,
    mixture: Mixture,
    stream: Stream,
    updates: u64,
}

/// The distribution played: the mixture, or with probability `exploration` the sphere.
struct Law {
    exploration: f64,
    /// Turns a component's weight into its probability of being sampled.
    per_weight: f64,
    /// The multiple of the identity in Q.
    ridge: f64,
}

impl ExponentialWeights {
    pub fn new(settings: Settings, seed: Seed) -> Result<Self> {
        settings.check()?;
        let mixture = Mixture::uniform(settings.dim);
        Ok(Self { settings, mixture, stream: seed.stream(Role::Direction), updates: 0 })
    }

    #[inline(always)]
    fn law<S: Simd>(&self, simd: S) -> Law {
        let Settings { dim, eta, guard, lipschitz, .. } = self.settings;
        let needed = LEAST_EIGENVALUE.max(if guard { eta * lipschitz / 2.0 } else { 0.0 });
        let (total, isotropic) = self.mixture.totals(simd);
        let per_weight = 1.0 / total;
        let ridge = isotropic * per_weight;
        if ridge >= needed {
            return Law { exploration: 0.0, per_weight, ridge };
        }
        let exploration = (needed - ridge) / (1.0 / dim as f64 - ridge);
        Law { exploration, per_weight: (1.0 - exploration) * per_weight, ridge: needed }
    }

    #[inline(always)]
    fn sample<S: Simd>(&mut self, simd: S, law: &Law, action: &mut [Lanes]) {
        let position = self.stream.uniform() - law.exploration;
        if position < 0.0 {
            self.stream.unit_vector(simd, self.settings.dim, action);
        } else {
            self.mixture.sample(simd, position / law.per_weight, &mut self.stream, action);
        }
    }

    #[inline(always)]
    fn learn<S: Simd>(&mut self, simd: S, loss: f64, solved: &[Lanes]) {
        self.updates += 1;
        let share = self.settings.share.unwrap_or(1.0 / (self.updates as f64 + 1.0));
        self.mixture.tilt(simd, -self.settings.eta * loss, solved);
        if share > 0.0 {
            self.mixture.share(simd, share, self.settings.max_components);
        }
    }

    /// Q, the second moment of the next action.
    pub fn second_moment(&self) -> Result<Vec<Vec<f64>>> {
        within("dim, for the whole of Q,", self.settings.dim, 1..=4096)?;
        let law = vectorized!(simd => self.law(simd));
        Ok(self.mixture.second_moment(law.ridge, law.per_weight))
    }

    /// Repeats one stage of a round, so that it can be timed. `play` must come from `draw`.
    pub fn repeat_stage(&mut self, stage: Stage, play: &mut [Lanes], times: u64) {
        let (action, solved) = play.split_at_mut(width(self.settings.dim));
        vectorized!(simd => for round in 0..times {
            let law = std::hint::black_box(self.law(simd));
            match stage {
                Stage::Sample => self.sample(simd, &law, action),
                Stage::Solve => self.mixture.solve(simd, law.ridge, law.per_weight, action, solved),
                Stage::Update => self.learn(simd, if round % 2 == 0 { 0.3 } else { -0.3 }, solved),
            }
        });
    }
}

#[derive(Clone, Copy)]
pub enum Stage {
    Sample,
    Solve,
    Update,
}

impl Learner for ExponentialWeights {
    fn name(&self) -> &str {
        "ExponentialWeights"
    }

    fn declaration(&self) -> Declaration {
        Declaration {
            dim: self.settings.dim,
            feedback: Feedback::Bandit,
            max_norm: Some(1.0),
            budget: None,
            lipschitz: Some(self.settings.lipschitz),
            play_len: 2 * width(self.settings.dim),
        }
    }

    /// The play is x, then Q^-1 x.
    fn draw(&mut self, play: &mut [Lanes]) -> Result<()> {
        let (action, solved) = play.split_at_mut(width(self.settings.dim));
        vectorized!(simd => {
            let law = self.law(simd);
            self.sample(simd, &law, action);
            self.mixture.solve(simd, law.ridge, law.per_weight, action, solved);
        });
        Ok(())
    }

    fn settle(&mut self, play: &mut [Lanes], outcome: Outcome) -> Result<()> {
        if let Outcome::Loss(loss) = outcome {
            let width = width(self.settings.dim);
            vectorized!(simd => self.learn(simd, loss, &play[width..2 * width]));
        }
        Ok(())
    }

    fn mean(&self, out: &mut [Lanes]) -> Result<()> {
        vectorized!(simd => {
            self.mixture.weighted_means(simd, out);
            scale(simd, out, self.law(simd).per_weight);
        });
        Ok(())
    }

    fn fact(&self, name: &str) -> Option<Fact> {
        Some(match name {
            "eta" => self.settings.eta.into(),
            "share" => self.settings.share.into(),
            "max_components" => self.settings.max_components.map(|count| count as u64).into(),
            "guard" => self.settings.guard.into(),
            "exploration" => vectorized!(simd => self.law(simd)).exploration.into(),
            "weights" => self.mixture.weights().into(),
            "tilts" => self.mixture.tilts().into(),
            _ => return None,
        })
    }

    fn stream_mut(&mut self) -> Option<&mut Stream> {
        Some(&mut self.stream)
    }
}
