//! A Bayesian tracker of a moving loss vector, for actions in a ball, a box or a list.
//!
//! It is not from the paper, and has no worst-case regret bound. [`Features`] find the units of
//! the columns, a [`Model`] learns from the losses, and a [`Policy`] turns its beliefs into actions.

mod coverage;
mod policy;
mod saved;

use serde::Deserialize;

use crate::error::{DIMS, MAGNITUDES, Result, ensure, within};
use crate::features::{Features, SIZES, extent};
use crate::filter::{Model, Observation, Source, Uncertainty};
use crate::learner::capabilities::{Capabilities, Fact, Observe, Select};
use crate::learner::{Declaration, Feedback, Learner, Outcome, check_entries, check_log};
use crate::math::lanes::*;
use crate::math::random::{Role, Seed, Stream};
use crate::math::vector::INSIDE;
use crate::sets::{ActionSet, Bounds};
use policy::Policy;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub dim: usize,
    pub radius: f64,
    /// The lowest and highest corners of a box, which replaces the ball.
    pub bounds: Option<(Vec<f64>, Vec<f64>)>,
    /// `None` finds out.
    pub offset: Option<bool>,
    /// For [`crate::recipes::tracker`], which puts a bettor in front.
    pub budget: Option<f64>,
    pub lipschitz: Option<f64>,
    pub seed: Seed,
}

impl Settings {
    /// Exact losses have none.
    fn offset(&self) -> Option<bool> {
        self.offset.or(self.lipschitz.map(|_| false))
    }

    /// Checks them all.
    fn action_set(&self) -> Result<ActionSet> {
        let dim = within("dim", self.dim, DIMS)?;
        let radius = within("radius", self.radius, SIZES)?;
        within("lipschitz", self.lipschitz.unwrap_or(1.0), MAGNITUDES)?;
        ensure!(
            self.offset != Some(true) || self.lipschitz.is_none(),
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
    /// The same as the policy takes it.
    played: ActionSet,
    features: Features,
    model: Model,
    policy: Policy,
    /// The actions taken or observed.
    clock: u64,
}

/// The notes on a play, in the lane after its action.
const ROUND: usize = 0;
const IS_LISTED: usize = 1;
const PURPOSE: usize = 2;

/// Why an action was played. Its note is its number.
#[derive(Clone, Copy)]
enum Purpose {
    Usual,
    Probe,
    Opposite,
}

impl Purpose {
    fn probe_if(is_probe: bool) -> Self {
        if is_probe { Self::Probe } else { Self::Usual }
    }
}

impl Tracker {
    pub fn new(settings: Settings) -> Result<Self> {
        let (set, dim, offset) = (settings.action_set()?, settings.dim, settings.offset());
        let shape = (0..dim).map(|index| extent(&set, index).powi(2).recip()).collect();
        // Near zero, the offset is more likely to be steady at zero than at the middle.
        let centre = |index| match f64::midpoint(set.range(index).0, set.range(index).1) {
            middle if offset != Some(false) && middle.abs() > 3.0 * extent(&set, index) => middle,
            _ => 0.0,
        };
        let centres = (0..dim).map(centre).collect();
        Ok(Self {
            features: Features::new(dim),
            model: Model::new(centres, shape, offset),
            policy: Policy::new(dim, settings.seed.stream(Role::Direction)),
            clock: 0,
            played: as_played(&set, dim),
            settings,
            set,
        })
    }

    fn tick(&mut self) -> f64 {
        self.clock += 1;
        self.clock as f64
    }

    fn write_notes(&mut self, play: &mut [Lanes], is_listed: bool, purpose: Purpose) {
        let notes = &mut play[width(self.settings.dim)];
        (notes[ROUND], notes[IS_LISTED], notes[PURPOSE]) =
            (self.tick(), is_listed.into(), (purpose as u8).into());
    }
}

/// A ball is shrunk to allow for rounding. In one dimension it is a box.
fn as_played(set: &ActionSet, dim: usize) -> ActionSet {
    match *set {
        ActionSet::Ball { radius } if dim > 1 => ActionSet::Ball { radius: radius * INSIDE },
        ActionSet::Ball { radius } => Bounds { low: vec![-radius], high: vec![radius] }.into(),
        _ => set.clone(),
    }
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
            floats: self.model.floats(),
            ..Declaration::new(self.settings.dim, Feedback::Bandit, max_norm, 3)
        }
    }

    fn draw(&mut self, play: &mut [Lanes]) -> Result<()> {
        let action = &mut play[..width(self.settings.dim)];
        if self.model.take_wish_for_opposite() {
            let reversed: Vec<_> = self.model.bank().means().iter().map(|mean| -mean).collect();
            if reversed.iter().any(|&mean| mean != 0.0) {
                vectorized!(simd => self.played.best_against(simd, &padded(&reversed), action));
                self.write_notes(play, false, Purpose::Opposite);
                return Ok(());
            }
        }
        let is_probe = vectorized!(simd => match self.played.bounds() {
            Some(bounds) => self.policy.in_box(simd, &mut self.model, bounds, action),
            None => {
                let (bank, radius) = (self.model.beliefs().0, self.played.range(0).1);
                self.policy.in_ball(simd, bank, radius, self.clock, action);
                false
            }
        });
        self.write_notes(play, false, Purpose::probe_if(is_probe));
        Ok(())
    }

    fn settle(&mut self, play: &mut [Lanes], outcome: Outcome) -> Result<()> {
        let Outcome::Loss(loss) = outcome else { return Ok(()) };
        let (action, notes) = (&flat(play)[..self.settings.dim], play[width(self.settings.dim)]);
        let source = match self.played.bounds() {
            _ if notes[IS_LISTED] != 0.0 => Source::List,
            Some(_) => Source::Box,
            None => Source::Ball,
        };
        let residual = self.model.learn(Observation { action, loss, round: notes[ROUND], source });
        if source == Source::List {
            self.features.review(&mut self.model);
        }
        match [Purpose::Usual, Purpose::Probe, Purpose::Opposite].get(notes[PURPOSE] as usize) {
            Some(Purpose::Probe) => {
                self.policy.note_probe(action, residual, self.model.has_few_outliers())
            }
            Some(Purpose::Opposite) => self.model.note_opposite(residual),
            _ => {}
        }
        Ok(())
    }

    /// The best guess, or the centre while there is none.
    fn mean(&self, out: &mut [Lanes]) -> Result<()> {
        let means = padded(&self.model.bank().means());
        vectorized!(simd => self.played.best_against(simd, &means, out));
        Ok(())
    }

    fn save(&self) -> Result<crate::saved::State> {
        Ok(crate::saved::State::Tracker(Box::new(self.to_saved())))
    }

    fn stream_mut(&mut self) -> Option<&mut Stream> {
        Some(&mut self.policy.stream)
    }
}

impl Select for Tracker {
    fn offer(&mut self, candidates: &[f64]) -> Result<()> {
        ensure!(!candidates.is_empty(), "candidates must have at least one row");
        check_entries("candidates", candidates, self.settings.dim, *SIZES.end())?;
        self.features.note_candidates(candidates, &mut self.model);
        Ok(())
    }

    fn select(&mut self, candidates: &[f64], play: &mut [Lanes]) -> usize {
        let dim = self.settings.dim;
        let (choice, is_probe) =
            vectorized!(simd => self.policy.among(simd, &mut self.model, candidates));
        flat_mut(play)[..dim].copy_from_slice(&candidates[choice * dim..][..dim]);
        self.write_notes(play, true, Purpose::probe_if(is_probe));
        choice
    }
}

impl Observe for Tracker {
    fn admit(&self, actions: &[f64], losses: &[f64]) -> Result<()> {
        check_log(actions, losses, self.settings.dim, *SIZES.end())
    }

    fn observe(&mut self, action: &[f64], loss: f64) {
        self.features.note_logged(action, &self.set, &mut self.model);
        let round = self.tick();
        self.model.learn(Observation { action, loss, round, source: Source::List });
        self.features.review(&mut self.model);
    }
}

impl Capabilities for Tracker {
    fn as_selector(&mut self) -> Option<&mut dyn Select> {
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
            "loss_vector" => self.model.bank().means().into(),
            "uncertainty" => {
                let Uncertainty { own, factors } = self.model.bank().uncertainty();
                let (weights, factors): (Vec<_>, Vec<_>) = factors.into_iter().unzip();
                Fact::Several(vec![own.into(), factors.into(), weights.into()])
            }
            "noise" => self.model.bank().noise().sqrt().into(),
            "baseline" => self.model.baseline().into(),
            _ => return None,
        })
    }
}
