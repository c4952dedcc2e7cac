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

use serde::{Deserialize, Serialize};

use crate::error::{DIMS, LARGEST_FOOTPRINT, MAGNITUDES, MOST_ROUNDS, Result, ensure, within};
use crate::learner::{Declaration, Fact, Feedback, Learner, Outcome};
use crate::math::lanes::*;
use crate::math::random::{Role, Seed, Stream};
use crate::math::tilted_ball::TiltedBall;
use crate::math::vector::scale;
use mixture::Mixture;
use round::Turn;

pub const DEFAULT_COMPONENTS: usize = 16;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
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
    pub fn check(&self) -> Result<()> {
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

#[derive(Clone, Debug, Serialize, Deserialize)]
// Members on different threads must not share a cache line.
#[repr(align(64))]
pub struct ExponentialWeights {
    settings: Settings,
    mixture: Mixture,
    #[serde(skip)]
    ball: TiltedBall,
    stream: Stream,
    updates: u64,
}

impl ExponentialWeights {
    pub fn new(settings: Settings, seed: Seed) -> Result<Self> {
        settings.check()?;
        let (mixture, ball) = (Mixture::uniform(settings.dim), TiltedBall::new(settings.dim));
        Ok(Self { settings, mixture, ball, stream: seed.stream(Role::Direction), updates: 0 })
    }

    /// Q, the second moment of the next action.
    pub fn second_moment(&self) -> Result<Vec<Vec<f64>>> {
        within("dim, for the whole of Q,", self.settings.dim, 1..=4096)?;
        let law = vectorized!(simd => self.law(simd));
        Ok(self.mixture.second_moment(law.ridge, law.per_weight))
    }
}

#[typetag::serde]
impl Learner for ExponentialWeights {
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
        ensure!(
            !self.can_fail() || self.footprint() <= LARGEST_FOOTPRINT,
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

    fn check(&mut self) -> Result<()> {
        self.settings.check()?;
        ensure!(self.mixture.dim == self.settings.dim, "the tilts have the wrong length");
        within("updates", self.updates, 0..=MOST_ROUNDS)?;
        self.ball = TiltedBall::new(self.settings.dim);
        Ok(())
    }

    fn can_fail(&self) -> bool {
        self.settings.max_components.is_none()
    }

    fn footprint(&self) -> usize {
        let (dim, components) =
            (self.settings.dim, self.settings.max_components.unwrap_or(self.mixture.len) + LANES);
        let side = dim.min(components);
        components * (dim + 2 * LANES) + 2 * side * side + 256
    }

    fn stream_mut(&mut self) -> Option<&mut Stream> {
        Some(&mut self.stream)
    }
}
