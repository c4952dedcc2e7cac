//! Named learners that are only assemblies of parts.

pub mod baselines;
pub mod coin_betting;
pub mod grid;
pub mod parameter_free;
pub mod tracker;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::learner::{Declaration, Fact, Learner, Outcome, Part, Trace};
use crate::math::lanes::Lanes;

/// An assembly, under the name and with the settings that the user knows it by.
#[derive(Clone, Serialize, Deserialize)]
pub struct Recipe {
    name: String,
    settings: BTreeMap<String, Fact>,
    assembly: Part,
}

impl Recipe {
    fn new<const N: usize>(
        name: &str,
        settings: [(&str, Fact); N],
        assembly: impl Learner,
    ) -> Self {
        let settings = settings.map(|(name, fact)| (name.to_owned(), fact)).into();
        Self { name: name.to_owned(), settings, assembly: Box::new(assembly) }
    }
}

#[typetag::serde]
impl Learner for Recipe {
    fn name(&self) -> &str {
        &self.name
    }

    fn declaration(&self) -> Declaration {
        let declaration = self.assembly.declaration();
        let setting = |name| match self.settings.get(name) {
            Some(&Fact::Number(number)) => Some(number),
            _ => None,
        };
        Declaration {
            // Shares of a budget need not add up to it in floating point; the slack covers the gap.
            budget: setting("budget").or(declaration.budget),
            lipschitz: setting("lipschitz")
                .into_iter()
                .chain(declaration.lipschitz)
                .reduce(f64::min),
            ..declaration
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

    fn fact(&self, name: &str) -> Option<Fact> {
        self.settings.get(name).cloned()
    }

    fn check(&mut self) -> Result<()> {
        Ok(())
    }

    fn trace(&self, play: &[Lanes]) -> Trace {
        self.assembly.trace(play)
    }

    fn parts(&self) -> &[Part] {
        std::slice::from_ref(&self.assembly)
    }

    fn parts_mut(&mut self) -> &mut [Part] {
        std::slice::from_mut(&mut self.assembly)
    }
}
