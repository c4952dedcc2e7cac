//! Named learners that are only assemblies of parts.

pub mod baselines;
pub mod coin_betting;
pub mod grid;
pub mod parameter_free;
pub mod tracker;

use serde::Serialize;

use crate::error::Result;
use crate::learner::capabilities::{Capabilities, Fact, Observe, Trace, fields_of};
use crate::learner::{Declaration, Learner, Outcome, Part, exactly};
use crate::math::lanes::Lanes;
use crate::saved;

/// An assembly, under the name and with the settings that the user knows it by.
#[derive(Clone)]
pub struct Recipe {
    label: saved::Recipe,
    assembly: Part,
}

impl Recipe {
    fn new(name: &str, settings: &impl Serialize, assembly: impl Learner) -> Self {
        let (name, settings) = (name.to_owned(), fields_of(settings));
        Self {
            label: saved::Recipe { name, settings, budget: None, lipschitz: None },
            assembly: Box::new(assembly),
        }
    }

    /// Shares of a budget need not add up to it in floating point; the slack covers the gap.
    fn with_budget(mut self, budget: f64) -> Self {
        self.label.budget = Some(budget);
        self
    }

    fn with_lipschitz(mut self, lipschitz: f64) -> Self {
        self.label.lipschitz = Some(lipschitz);
        self
    }

    pub fn restore(label: saved::Recipe, parts: Vec<Part>) -> Result<Self> {
        exactly(parts).map(|[assembly]| Self { label, assembly })
    }
}

impl Learner for Recipe {
    fn name(&self) -> &str {
        &self.label.name
    }

    fn declaration(&self) -> Declaration {
        let own = self.assembly.declaration().passed_on();
        Declaration {
            budget: self.label.budget.or(own.budget),
            lipschitz: self.label.lipschitz.into_iter().chain(own.lipschitz).reduce(f64::min),
            ..own
        }
    }

    fn draw(&mut self, play: &mut [Lanes]) -> Result<()> {
        self.assembly.draw(play)
    }

    fn settle(&mut self, play: &mut [Lanes], outcome: Outcome) -> Result<()> {
        self.assembly.settle(play, outcome)
    }

    fn mean(&self, out: &mut [Lanes]) -> Result<()> {
        self.assembly.mean(out)
    }

    fn save(&self) -> Result<saved::State> {
        Ok(saved::State::Recipe(self.label.clone()))
    }
}

impl Capabilities for Recipe {
    fn as_observer(&mut self) -> Option<&mut dyn Observe> {
        self.assembly.as_observer()
    }

    fn parts(&self) -> &[Part] {
        std::slice::from_ref(&self.assembly)
    }

    fn parts_mut(&mut self) -> &mut [Part] {
        std::slice::from_mut(&mut self.assembly)
    }

    fn trace(&self, play: &[Lanes]) -> Trace {
        self.assembly.trace(play)
    }

    fn fact(&self, name: &str) -> Option<Fact> {
        self.label.settings.get(name).cloned().map(Fact::One)
    }
}
