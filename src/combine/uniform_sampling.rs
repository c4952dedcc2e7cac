//! Each round one member, sampled independently, plays and learns (Algorithm 1).
//!
//! The others are frozen, not fed a zero loss, so a round costs one member's work. The total loss
//! is the sum of the members' own, so the pool's budget is the sum of theirs.

use serde::Deserialize;

use super::{Given, Parts, declare_sampled, sampled_member, weighted_mean};
use crate::error::{Result, ensure, within};
use crate::learner::capabilities::{Capabilities, Fact, Trace};
use crate::learner::{Declaration, Feedback, Learner, Outcome, Part, separate_streams};
use crate::math::lanes::*;
use crate::math::random::{Role, Seed, Stream};
use crate::saved;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    learners: Given,
    weights: Option<Vec<f64>>,
    seed: Seed,
}

impl Settings {
    pub fn build(self, given: &dyn Parts) -> Result<UniformSampling> {
        UniformSampling::new(given.list(&self.learners, Feedback::Bandit)?, self.weights, self.seed)
    }
}

#[derive(Clone)]
pub struct UniformSampling {
    members: Vec<Part>,
    weights: Vec<f64>,
    stream: Stream,
    /// Where each member's stretch of [0, 1) ends, but for the last.
    boundaries: Vec<f64>,
    declaration: Declaration,
}

impl UniformSampling {
    pub fn new(mut members: Vec<Part>, weights: Option<Vec<f64>>, seed: Seed) -> Result<Self> {
        separate_streams(&mut members, seed.chosen());
        let weights = weights.unwrap_or_else(|| vec![1.0; members.len()]);
        let (boundaries, declaration) = Default::default();
        Self { members, weights, stream: seed.stream(Role::Pool), boundaries, declaration }
            .checked()
    }

    fn probabilities(&self) -> impl Iterator<Item = f64> {
        let total: f64 = self.weights.iter().sum();
        self.weights.iter().map(move |weight| weight / total)
    }

    /// Samples the member for the next round.
    #[inline(always)]
    pub fn sample_member(&mut self) -> usize {
        let position = self.stream.uniform();
        // Comparisons that do not wait for each other beat a binary search on a few.
        match self.boundaries.len() {
            ..32 => self.boundaries.iter().filter(|&&boundary| boundary <= position).count(),
            _ => self.boundaries.partition_point(|&boundary| boundary <= position),
        }
    }

    #[inline(always)]
    fn member_of(&self, play: &[Lanes]) -> usize {
        sampled_member(&self.declaration, &self.members, play)
    }

    pub fn restore(saved: saved::UniformSampling, members: Vec<Part>) -> Result<Self> {
        let ((boundaries, declaration), stream) =
            (Default::default(), Stream::restore(&saved.stream));
        Self { members, weights: saved.weights, stream, boundaries, declaration }.checked()
    }

    fn checked(mut self) -> Result<Self> {
        self.declaration = declare_sampled(&self.members, 1)?;
        let (count, given) = (self.members.len(), self.weights.len());
        ensure!(
            given == count,
            "weights must have one entry for each of the {count} learners, got {given}"
        );
        for &weight in &self.weights {
            within("each of weights", weight, 1e-100..=1e100)?;
        }
        let ends = self.probabilities().take(count - 1).scan(0.0, |end, probability| {
            *end += probability;
            Some(*end)
        });
        self.boundaries = ends.collect();
        Ok(self)
    }
}

impl Learner for UniformSampling {
    fn name(&self) -> &str {
        "UniformSampling"
    }

    fn declaration(&self) -> Declaration {
        self.declaration.clone()
    }

    fn draw(&mut self, play: &mut [Lanes]) -> Result<()> {
        let member = self.sample_member();
        play[self.declaration.play_len - 1][0] = member as f64;
        self.members[member].draw(play)
    }

    fn settle(&mut self, play: &mut [Lanes], outcome: Outcome) -> Result<()> {
        let member = self.member_of(play);
        self.members[member].settle(play, outcome)
    }

    fn mean(&self, out: &mut [Lanes]) -> Result<()> {
        weighted_mean(&self.members, self.probabilities(), out)
    }

    fn save(&self) -> Result<saved::State> {
        let (weights, stream) = (self.weights.clone(), self.stream.save());
        Ok(saved::State::UniformSampling(saved::UniformSampling { weights, stream }))
    }

    fn stream_mut(&mut self) -> Option<&mut Stream> {
        Some(&mut self.stream)
    }
}

impl Capabilities for UniformSampling {
    fn plays_of_parts(&self, play: &[Lanes]) -> Vec<(usize, usize)> {
        vec![(self.member_of(play), 0)]
    }

    fn parts(&self) -> &[Part] {
        &self.members
    }

    fn parts_mut(&mut self) -> &mut [Part] {
        &mut self.members
    }

    fn split_stake(&mut self, count: f64) {
        let total: f64 = self.weights.iter().sum();
        for (member, weight) in self.members.iter_mut().zip(&self.weights) {
            member.split_stake((count * weight / total).max(1.0));
        }
    }

    fn trace(&self, play: &[Lanes]) -> Trace {
        let member = self.member_of(play);
        Trace { member, ..self.members[member].trace(play) }
    }

    fn fact(&self, name: &str) -> Option<Fact> {
        (name == "weights").then(|| Fact::Vector(self.probabilities().collect()))
    }
}
