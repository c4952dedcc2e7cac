//! A chooser as a simulation plays it: option k is the unit vector e_k.

use std::sync::Arc;

use super::Chooser;
use crate::choice::{Decision, Fields, Options, Value};
use crate::error::Result;
use crate::learner::capabilities::{Capabilities, Decide};
use crate::learner::{Declaration, Feedback, Learner, Outcome};
use crate::math::lanes::*;
use crate::saved;
use crate::sets::ActionSet;

#[derive(Clone)]
pub struct Arms {
    pub chooser: Chooser,
    /// The latest. A simulation settles each play before it draws the next.
    decision: Arc<Decision>,
}

impl Arms {
    /// Its options are named from 0 up.
    pub fn new(chooser: Chooser, count: usize) -> Result<Self> {
        let mut options = Options::default();
        (0..count as i64).try_for_each(|name| options.push(Value::Integer(name)))?;
        options.check()?;
        let (options, context) = (Arc::new(options), Fields::default());
        Ok(Self {
            chooser,
            decision: Arc::new(Decision { options, context, index: 0, probability: 1.0 }),
        })
    }
}

impl Learner for Arms {
    fn name(&self) -> &str {
        self.chooser.name()
    }

    fn declaration(&self) -> Declaration {
        let dim = self.decision.options.len();
        let action_set = ActionSet::Simplex { dim };
        Declaration { action_set, ..Declaration::new(dim, Feedback::Bandit, Some(1.0), 0) }
    }

    fn draw(&mut self, play: &mut [Lanes]) -> Result<()> {
        let decision = self.chooser.decide(self.decision.options.clone(), Fields::default());
        *Arc::make_mut(&mut self.decision) = decision;
        vectorized!(simd => set_signed_axis(simd, play, 2 * self.decision.index));
        Ok(())
    }

    fn settle(&mut self, _play: &mut [Lanes], outcome: Outcome) -> Result<()> {
        if let Outcome::Loss(loss) = outcome {
            self.chooser.learn(
                &self.decision,
                self.chooser.signed(0.0 - loss),
                Some(&[Lanes::ZERO]),
            );
        }
        Ok(())
    }

    fn mean(&self, out: &mut [Lanes]) -> Result<()> {
        self.chooser.mean(out)
    }

    fn save(&self) -> Result<saved::State> {
        self.chooser.save()
    }
}

impl Capabilities for Arms {}
