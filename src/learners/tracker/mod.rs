//! A Bayesian tracker of a moving loss vector, for actions in a ball, a box or a list.
//!
//! It is not from the paper, and has no worst-case regret bound. [`Features`] turn an action into
//! numbers, a [`FilterBank`] learns from them, and a [`Policy`] turns its beliefs into actions. A
//! round costs time quadratic in the dimension.

pub mod policy;

use std::ops::RangeInclusive;

use serde::Deserialize;

use crate::capabilities::{Capabilities, Choose, Fact, Observe};
use crate::checkpoint::saved;
use crate::error::{MAGNITUDES, Result, ensure, within};
use crate::features::{Features, SIZES, extent};
use crate::filter::{self, FilterBank};
use crate::learner::{Declaration, Feedback, Learner, Outcome};
use crate::math::lanes::*;
use crate::math::random::{Role, Seed, Stream};
use crate::math::vector::INSIDE;
use crate::sets::{ActionSet, Bounds};
use policy::Policy;

/// At the limit the covariances take 67 MB.
const DIMS: RangeInclusive<usize> = 1..=512;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub dim: usize,
    pub radius: f64,
    /// The lowest and highest corners of a box, which replaces the ball.
    pub bounds: Option<(Vec<f64>, Vec<f64>)>,
    pub offset: bool,
    /// For [`crate::recipes::tracker`], which puts a bettor in front.
    pub budget: Option<f64>,
    pub lipschitz: Option<f64>,
    pub seed: Seed,
}

impl Settings {
    /// Checks them all.
    fn action_set(&self) -> Result<ActionSet> {
        let dim = within("dim", self.dim, DIMS)?;
        let radius = within("radius", self.radius, SIZES)?;
        within("lipschitz", self.lipschitz.unwrap_or(1.0), MAGNITUDES)?;
        ensure!(
            !self.offset || self.lipschitz.is_none(),
            "lipschitz needs exact losses, so it cannot go with offset; drop one"
        );
        let Some((low, high)) = self.bounds.clone() else { return ActionSet::ball(radius) };
        ensure!(radius == 1.0, "give radius or bounds, not both");
        let bounds = Bounds::new(low, high, dim, *SIZES.end())?;
        ensure!(
            bounds.low != bounds.high,
            "bounds leave nothing to choose; make some high exceed its low"
        );
        Ok(bounds.into())
    }
}

#[derive(Clone, Debug)]
pub struct Tracker {
    settings: Settings,
    set: ActionSet,
    features: Features,
    bank: FilterBank,
    policy: Policy,
}

impl Tracker {
    pub fn new(settings: Settings) -> Result<Self> {
        Self::tuned(settings, filter::Tuning::default(), policy::Tuning::default())
    }

    /// Checkpoints do not keep the tunings.
    pub fn tuned(
        settings: Settings,
        filter: filter::Tuning,
        policy: policy::Tuning,
    ) -> Result<Self> {
        let (set, Settings { dim, offset, seed, .. }) = (settings.action_set()?, &settings);
        let shape = (0..*dim).map(|index| extent(&set, index).powi(2).recip()).collect();
        Ok(Self {
            features: Features::new(&set, *dim, *offset),
            bank: FilterBank::new(filter, shape, *offset),
            policy: Policy::new(policy, *dim, seed.stream(Role::Direction)),
            settings,
            set,
        })
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn restore(saved: saved::Tracker) -> Result<Self> {
        let saved::Tracker { dim, radius, bounds, offset, lipschitz, units, bank, stream } = saved;
        let settings = Settings {
            dim,
            radius,
            bounds,
            offset,
            lipschitz,
            budget: None,
            seed: Seed::default(),
        };
        Ok(Self {
            set: settings.action_set()?,
            features: Features::restore(&units, dim, offset)?,
            bank: FilterBank::restore(bank, dim, offset)?,
            policy: Policy::new(policy::Tuning::default(), dim, Stream::restore(&stream)),
            settings,
        })
    }

    /// The loss of the action zero.
    fn baseline(&self) -> f64 {
        let means = self.means();
        let at_centre =
            means.iter().zip(self.features.centres()).map(|(mean, centre)| mean * centre);
        self.bank.offset().map_or(0.0, |offset| offset - at_centre.sum::<f64>())
    }

    fn means(&self) -> Vec<f64> {
        (0..self.settings.dim)
            .map(|index| vectorized!(simd => self.bank.mean_of(simd, index)))
            .collect()
    }

    fn covariances(&self) -> Vec<Vec<f64>> {
        let means = self.means();
        let each = || means.iter().copied().enumerate();
        let entry = |row, column| vectorized!(simd => self.bank.covariance(simd, row, column));
        each().map(|row| each().map(|column| entry(row, column)).collect()).collect()
    }
}

fn check_entries(name: &str, entries: &[f64], dim: usize, limit: f64) -> Result<()> {
    let bad = entries.iter().position(|entry| !(-limit..=limit).contains(entry));
    ensure!(
        bad.is_none(),
        "{name} must be finite and at most {limit:?} in size, but row {} has {:?}",
        bad.unwrap_or(0) / dim,
        entries[bad.unwrap_or(0)]
    );
    Ok(())
}

impl Learner for Tracker {
    fn name(&self) -> &str {
        "Tracker"
    }

    fn declaration(&self) -> Declaration {
        let margin = if self.set.bounds().is_some() { INSIDE } else { 1.0 };
        let max_norm = self.set.radius().map(|radius| radius / margin);
        Declaration {
            action_set: self.set.clone(),
            lipschitz: self.settings.lipschitz,
            floats: self.bank.floats(),
            ..Declaration::new(self.settings.dim, Feedback::Bandit, max_norm, 0)
        }
    }

    fn draw(&mut self, play: &mut [Lanes]) -> Result<()> {
        let action = &mut play[..width(self.settings.dim)];
        vectorized!(simd => self.policy.in_set(simd, &mut self.bank, &self.set, action));
        Ok(())
    }

    fn settle(&mut self, play: &mut [Lanes], outcome: Outcome) -> Result<()> {
        if let Outcome::Loss(loss) = outcome {
            self.observe(&flat(play)[..self.settings.dim], loss);
        }
        Ok(())
    }

    /// The best guess, or the centre while there is none.
    fn mean(&self, out: &mut [Lanes]) -> Result<()> {
        let means = padded(&self.means());
        vectorized!(simd => self.policy.best_guess(simd, &means, &self.set, out));
        Ok(())
    }

    fn save(&self) -> Result<saved::State> {
        let Settings { dim, radius, bounds, offset, lipschitz, .. } = self.settings.clone();
        let (units, bank, stream) =
            (self.features.save(), self.bank.save(), self.policy.stream().save());
        Ok(saved::State::Tracker(Box::new(saved::Tracker {
            dim,
            radius,
            bounds,
            offset,
            lipschitz,
            units,
            bank,
            stream,
        })))
    }

    fn stream_mut(&mut self) -> Option<&mut Stream> {
        Some(self.policy.stream_mut())
    }
}

impl Choose for Tracker {
    fn choose(&mut self, candidates: &[f64], play: &mut [Lanes]) -> Result<usize> {
        let dim = self.settings.dim;
        ensure!(!candidates.is_empty(), "candidates must have at least one row");
        check_entries("candidates", candidates, dim, *SIZES.end())?;
        self.features.note_candidates(candidates, &mut self.bank);
        let choice = vectorized!(simd => self.policy.among(simd, &mut self.bank, candidates));
        flat_mut(play)[..dim].copy_from_slice(&candidates[choice * dim..][..dim]);
        Ok(choice)
    }
}

impl Observe for Tracker {
    fn admit(&mut self, actions: &[f64], losses: &[f64]) -> Result<()> {
        let (dim, count) = (self.settings.dim, losses.len());
        ensure!(
            actions.len() == count * dim,
            "loss must have one number for each of the {} actions, got {count}",
            actions.len() / dim
        );
        check_entries("action", actions, dim, *SIZES.end())?;
        check_entries("loss", losses, 1, 1e100)?;
        if count > 0 {
            self.features.note_log(actions, &self.set, &mut self.bank);
        }
        Ok(())
    }

    fn observe(&mut self, action: &[f64], loss: f64) {
        let features = self.features.of(action);
        vectorized!(simd => self.bank.learn(simd, features, loss));
    }
}

impl Capabilities for Tracker {
    fn as_chooser(&mut self) -> Option<&mut dyn Choose> {
        Some(self)
    }

    fn as_observer(&mut self) -> Option<&mut dyn Observe> {
        Some(self)
    }

    fn fact(&self, name: &str) -> Option<Fact> {
        let bounds = self.set.bounds();
        Some(match name {
            "radius" => bounds.is_none().then_some(self.settings.radius).into(),
            "bounds" => bounds.cloned().map(|Bounds { low, high }| vec![low, high]).into(),
            "offset" => self.settings.offset.into(),
            "loss_vector" => self.means().into(),
            "covariance" => self.covariances().into(),
            "noise" => self.bank.noise().sqrt().into(),
            "baseline" => self.baseline().into(),
            _ => return None,
        })
    }
}
