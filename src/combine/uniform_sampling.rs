//! Each round one member, sampled independently, plays and learns (Algorithm 1).
//!
//! The others are frozen, not fed a zero loss, so a round costs one member's work. The total loss
//! is the sum of the members' own, so the pool's budget is the sum of theirs.

use crate::error::{Error, Result, ensure, within};
use crate::learner::{Declaration, Fact, Learner, Outcome, Part, Trace, separate_streams};
use crate::math::lanes::*;
use crate::math::random::{Role, Seed, Stream};
use crate::math::vector::add_scaled;

#[derive(Clone)]
pub struct UniformSampling {
    members: Vec<Part>,
    probabilities: Vec<f64>,
    stream: Stream,
    /// Where each member's stretch of [0, 1) ends, but for the last.
    boundaries: Vec<f64>,
    declaration: Declaration,
}

impl UniformSampling {
    pub fn new(mut members: Vec<Part>, weights: Option<Vec<f64>>, seed: Seed) -> Result<Self> {
        let declaration = declare(&members)?;
        let weights = weights.unwrap_or_else(|| vec![1.0; members.len()]);
        let probabilities = normalised(&weights, members.len())?;
        separate_streams(&mut members, seed.chosen());
        let boundaries = boundaries(&probabilities);
        Ok(Self {
            members,
            probabilities,
            stream: seed.stream(Role::Pool),
            boundaries,
            declaration,
        })
    }

    /// Samples the member for the next round.
    #[inline(always)]
    pub fn choose(&mut self) -> usize {
        let position = self.stream.uniform();
        self.boundaries.partition_point(|&boundary| boundary <= position)
    }

    /// A play is the member's, and ends with the member's index.
    #[inline(always)]
    fn member_of(&self, play: &[Lanes]) -> usize {
        (play[self.declaration.play_len - 1][0] as usize).min(self.members.len() - 1)
    }
}

fn normalised(weights: &[f64], members: usize) -> Result<Vec<f64>> {
    ensure!(
        weights.len() == members,
        "weights must have one entry for each of the {members} learners, got {}",
        weights.len()
    );
    for &weight in weights {
        within("each of weights", weight, 1e-100..=1e100)?;
    }
    let total: f64 = weights.iter().sum();
    Ok(weights.iter().map(|weight| weight / total).collect())
}

fn boundaries(probabilities: &[f64]) -> Vec<f64> {
    let ends = probabilities[..probabilities.len() - 1].iter().scan(0.0, |end, probability| {
        *end += probability;
        Some(*end)
    });
    ends.collect()
}

fn declare(members: &[Part]) -> Result<Declaration> {
    within("the number of learners", members.len(), 1..=4096)?;
    let all: Vec<_> = members.iter().map(|member| member.declaration()).collect();
    let first = all[0];
    for (index, other) in all.iter().enumerate() {
        ensure!(
            other.dim == first.dim,
            "learners must share one dim, but learners[0] has {} and learners[{index}] has {}",
            first.dim,
            other.dim
        );
        if other.feedback != first.feedback {
            return Err(Error::Type(format!(
                "learners must take the same kind of feedback, but learners[0] takes {} and \
                 learners[{index}] takes {}",
                first.feedback.name(),
                other.feedback.name()
            )));
        }
    }
    Ok(Declaration {
        max_norm: all.iter().try_fold(0.0, |longest: f64, one| Some(longest.max(one.max_norm?))),
        budget: all.iter().map(|one| one.budget).sum(),
        lipschitz: all.iter().filter_map(|one| one.lipschitz).reduce(f64::min),
        play_len: 1 + all.iter().map(|one| one.play_len).fold(0, usize::max),
        ..first
    })
}

impl Learner for UniformSampling {
    fn name(&self) -> &str {
        "UniformSampling"
    }

    fn declaration(&self) -> Declaration {
        self.declaration
    }

    fn draw(&mut self, play: &mut [Lanes]) -> Result<()> {
        let member = self.choose();
        play[self.declaration.play_len - 1][0] = member as f64;
        self.members[member].draw(play)
    }

    fn settle(&mut self, play: &mut [Lanes], outcome: Outcome) -> Result<()> {
        let member = self.member_of(play);
        self.members[member].settle(play, outcome)
    }

    fn mean(&self, out: &mut [Lanes]) -> Result<()> {
        let mut own = zeros(self.declaration.dim);
        out.fill(Lanes::ZERO);
        for (member, &probability) in self.members.iter().zip(&self.probabilities) {
            member.mean(&mut own)?;
            vectorized!(simd => add_scaled(simd, out, probability, &own));
        }
        Ok(())
    }

    fn fact(&self, name: &str) -> Option<Fact> {
        (name == "weights").then(|| self.probabilities.clone().into())
    }

    fn trace(&self, play: &[Lanes]) -> Trace {
        let member = self.member_of(play);
        Trace { member, ..self.members[member].trace(play) }
    }

    fn parts(&self) -> &[Part] {
        &self.members
    }

    fn parts_mut(&mut self) -> &mut [Part] {
        &mut self.members
    }

    fn stream_mut(&mut self) -> Option<&mut Stream> {
        Some(&mut self.stream)
    }
}
