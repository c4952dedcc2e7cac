//! Play the sum of the members' actions, and give each the gradient (Cutkosky, 2019).
//!
//! The regret is any one member's plus the others' budgets. Bandit feedback cannot be shared out in
//! this way, which is why [`super::UniformSampling`] exists.

use std::ops::Range;

use serde::Deserialize;

use super::{Given, Parts, declare_together, draw_all, settle_all};
use crate::error::{Error, Result};
use crate::learner::capabilities::Capabilities;
use crate::learner::{Declaration, Feedback, Learner, Outcome, Part, separate_streams};
use crate::math::lanes::*;
use crate::math::vector::{INSIDE, add_scaled};
use crate::saved;
use crate::sets::ActionSet;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    learners: Given,
}

impl Settings {
    pub fn build(self, given: &dyn Parts) -> Result<IterateAdding> {
        IterateAdding::new(given.list(&self.learners, Feedback::Gradient)?)
    }
}

#[derive(Clone)]
pub struct IterateAdding {
    members: Vec<Part>,
    declaration: Declaration,
    /// Where the members' plays lie, after the action.
    places: Vec<Range<usize>>,
}

impl IterateAdding {
    pub fn new(mut members: Vec<Part>) -> Result<Self> {
        separate_streams(&mut members, None);
        Self::restore(members)
    }

    pub fn restore(members: Vec<Part>) -> Result<Self> {
        Self { members, declaration: Declaration::default(), places: Vec::new() }.checked()
    }

    fn checked(mut self) -> Result<Self> {
        let together = declare_together(&self.members)?;
        if together.feedback != Feedback::Gradient {
            return Err(Error::Type(format!(
                "learners must take gradient feedback to be added, but these take {}; combine \
                 them with UniformSampling",
                together.feedback.name()
            )));
        }
        let mut end = width(together.dim);
        for member in &self.members {
            let start = end;
            end += member.declaration().play_len;
            self.places.push(start..end);
        }
        let max_norm = self.members.iter().map(|member| member.declaration().max_norm).sum();
        let action_set = ActionSet::up_to(max_norm);
        self.declaration = Declaration { action_set, max_norm, play_len: end + 1, ..together };
        Ok(self)
    }
}

impl Learner for IterateAdding {
    fn name(&self) -> &str {
        "IterateAdding"
    }

    fn declaration(&self) -> Declaration {
        self.declaration.clone()
    }

    fn draw(&mut self, play: &mut [Lanes]) -> Result<()> {
        draw_all(&mut self.members, &self.places, play)?;
        let (action, plays) = play.split_at_mut(self.places[0].start);
        action.fill(Lanes::ZERO);
        vectorized!(simd => for place in &self.places {
            add_scaled(simd, action, INSIDE, &plays[place.start - action.len()..]);
        });
        Ok(())
    }

    fn settle(&mut self, play: &mut [Lanes], outcome: Outcome) -> Result<()> {
        settle_all(&mut self.members, &self.places, play, |_| outcome)
    }

    fn mean(&self, out: &mut [Lanes]) -> Result<()> {
        super::weighted_mean(&self.members, std::iter::repeat(INSIDE), out)
    }

    fn save(&self) -> Result<saved::State> {
        Ok(saved::State::IterateAdding)
    }
}

impl Capabilities for IterateAdding {
    fn plays_of_parts(&self, _play: &[Lanes]) -> Vec<(usize, usize)> {
        super::starts(&self.places)
    }

    fn parts(&self) -> &[Part] {
        &self.members
    }

    fn parts_mut(&mut self) -> &mut [Part] {
        &mut self.members
    }
}
