//! Continuous exponential weights with fixed share on the unit ball (Algorithm 3).
//!
//! Each round samples x from a [`Mixture`] of tilted balls, estimates the loss vector as
//! Q^-1 x loss, where Q is the exact second moment of the distribution sampled, multiplies the
//! density by exp(-eta <estimate, x>), and mixes in a share of the uniform density.
//!
//! The regret bound needs eta |estimate| <= 2. The guard enforces that, by playing a uniform point
//! of the sphere just often enough to keep Q's least eigenvalue above eta * lipschitz / 2.

mod mixture;
pub mod round;

use serde::Deserialize;

use crate::error::{DIMS, LARGEST_FOOTPRINT, MAGNITUDES, MOST_ROUNDS, Result, ensure, within};
use crate::learner::capabilities::{Capabilities, Fact};
use crate::learner::{Declaration, Feedback, Learner, Outcome};
use crate::math::lanes::*;
use crate::math::random::{Role, Seed, Stream};
use crate::math::tilted_ball::TiltedBall;
use crate::math::vector::scale;
use crate::saved;
use mixture::Mixture;
use round::Turn;

pub const DEFAULT_COMPONENTS: usize = 16;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub dim: usize,
    pub eta: f64,
    /// `None` is 1 / (n + 1) in round n.
    pub share: Option<f64>,
    /// `None` is the exact algorithm, which gains a component every round.
    pub max_components: Option<usize>,
    pub guard: bool,
    pub lipschitz: f64,
    pub seed: Seed,
}

impl Settings {
    pub fn save(&self) -> saved::WeightsSettings {
        let Self { dim, eta, share, max_components, guard, lipschitz, .. } = *self;
        saved::WeightsSettings { dim, eta, share, max_components, guard, lipschitz }
    }

    pub fn restore(saved: &saved::WeightsSettings) -> Result<Self> {
        let saved::WeightsSettings { dim, eta, share, max_components, guard, lipschitz } = *saved;
        let settings =
            Self { dim, eta, share, max_components, guard, lipschitz, seed: Seed::default() };
        settings.check().map(|()| settings)
    }

    fn check(&self) -> Result<()> {
        within("dim", self.dim, DIMS)?;
        within("lipschitz", self.lipschitz, MAGNITUDES)?;
        within("eta * lipschitz", self.eta * self.lipschitz, 1e-30..=1e6)?;
        if let Some(share) = self.share {
            ensure!(
                share == 0.0 || (1e-30..1.0).contains(&share),
                "share must be 0, or at least 1e-30 and below 1, got {share:?}"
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
// Members on different threads must not share a cache line.
#[repr(align(64))]
pub struct ExponentialWeights {
    settings: Settings,
    mixture: Mixture,
    ball: TiltedBall,
    stream: Stream,
    updates: u64,
}

impl ExponentialWeights {
    pub fn new(settings: Settings) -> Result<Self> {
        settings.check()?;
        let (mixture, ball) = (Mixture::uniform(settings.dim), TiltedBall::new(settings.dim));
        Ok(Self {
            settings,
            mixture,
            ball,
            stream: settings.seed.stream(Role::Direction),
            updates: 0,
        })
    }

    fn floats(&self) -> usize {
        let (dim, components) =
            (self.settings.dim, self.settings.max_components.unwrap_or(self.mixture.len) + LANES);
        let side = dim.min(components);
        components * (dim + 2 * LANES) + 2 * side * side
    }

    pub fn restore(saved: saved::ExponentialWeights) -> Result<Self> {
        let (settings, mixture) =
            (Settings::restore(&saved.settings)?, Mixture::restore(saved.mixture)?);
        ensure!(mixture.dim == settings.dim, "the tilts have the wrong length");
        let (ball, stream) = (TiltedBall::new(settings.dim), Stream::restore(&saved.stream));
        let updates = within("updates", saved.updates, 0..=MOST_ROUNDS)?;
        Ok(Self { settings, mixture, ball, stream, updates })
    }
}

impl Learner for ExponentialWeights {
    fn name(&self) -> &str {
        "ExponentialWeights"
    }

    fn declaration(&self) -> Declaration {
        let Settings { dim, lipschitz, max_components, .. } = self.settings;
        Declaration {
            lipschitz: Some(lipschitz),
            floats: self.floats(),
            can_fail: max_components.is_none(),
            ..Declaration::new(dim, Feedback::Bandit, Some(1.0), dim)
        }
    }

    /// The play is x, then Q^-1 x.
    fn draw(&mut self, play: &mut [Lanes]) -> Result<()> {
        ensure!(
            self.settings.max_components.is_some() || self.floats() <= LARGEST_FOOTPRINT,
            "the exact mixture has reached 2 GB; make the learner with max_components"
        );
        vectorized!(simd => round::draw(simd, &mut [Turn::new(self, play)]));
        Ok(())
    }

    fn settle(&mut self, play: &mut [Lanes], outcome: Outcome) -> Result<()> {
        if let Outcome::Loss(loss) = outcome {
            vectorized!(simd => round::learn(simd, &mut [Turn::new(self, play).with_loss(loss)]));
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

    fn save(&self) -> Result<saved::State> {
        Ok(saved::State::ExponentialWeights(saved::ExponentialWeights {
            settings: self.settings.save(),
            mixture: self.mixture.save(),
            stream: self.stream.save(),
            updates: self.updates,
        }))
    }

    fn stream_mut(&mut self) -> Option<&mut Stream> {
        Some(&mut self.stream)
    }
}

impl Capabilities for ExponentialWeights {
    fn fact(&self, name: &str) -> Option<Fact> {
        Some(match name {
            "eta" => self.settings.eta.into(),
            "share" => self.settings.share.into(),
            "max_components" => self.settings.max_components.map(|count| count as u64).into(),
            "guard" => self.settings.guard.into(),
            "exploration" => vectorized!(simd => self.law(simd)).exploration.into(),
            "weights" => self.mixture.weights().into(),
            "tilts" => self.mixture.tilts().into(),
            "second_moment" => {
                let law = vectorized!(simd => self.law(simd));
                self.mixture.second_moment(law.ridge, law.per_weight).into()
            }
            _ => return None,
        })
    }
}
