//! Corral (Agarwal, Luo, Neyshabur and Schapire, 2017): mirror descent with a log-barrier chooses
//! who plays, and a member's rate rises each time that its probability halves.
//!
//! The member that played gets its loss over its probability. The others are frozen.

use super::index_at;
use crate::combine::{declare_sampled, sampled_member, weighted_mean};
use crate::error::{Error, Result, ensure};
use crate::learner::capabilities::Capabilities;
use crate::learner::{Declaration, Feedback, Learner, Outcome, Part, separate_streams};
use crate::math::lanes::*;
use crate::math::random::{Role, Seed, Stream};
use crate::saved;

#[derive(Clone)]
pub struct Corral {
    members: Vec<Part>,
    standings: Vec<Standing>,
    horizon: f64,
    /// No loss is larger.
    loss_range: f64,
    stream: Stream,
    declaration: Declaration,
}

#[derive(Clone, Copy)]
struct Standing {
    weight: f64,
    rate: f64,
    /// The probability below which the rate next rises.
    threshold: f64,
}

impl Corral {
    pub fn new(mut members: Vec<Part>, horizon: f64, lipschitz: f64, seed: Seed) -> Result<Self> {
        separate_streams(&mut members, seed.chosen());
        let (count, declaration) = (members.len() as f64, declare_sampled(&members, 2)?);
        let Some(max_norm) = declaration.max_norm.filter(|&longest| longest <= 1e20) else {
            return Err(Error::Value(
                "learners must each declare a max_norm of at most 1e20".into(),
            ));
        };
        let first = Standing {
            weight: 1.0 / count,
            rate: (count / horizon).sqrt().min(0.1),
            threshold: 0.5 / count,
        };
        let (standings, stream) = (vec![first; members.len()], seed.stream(Role::Pool));
        Self {
            members,
            standings,
            horizon: horizon.max(3.0),
            loss_range: lipschitz * max_norm,
            stream,
            declaration,
        }
        .checked()
    }

    /// From a member's standing to its probability, which has a floor.
    #[inline(always)]
    fn probability_of(&self) -> impl Fn(&Standing) -> f64 + use<> {
        let (keep, least) =
            (1.0 - 1.0 / self.horizon, 1.0 / (self.horizon * self.members.len() as f64));
        move |standing| keep * standing.weight + least
    }

    #[inline(always)]
    fn probabilities(&self) -> impl ExactSizeIterator<Item = f64> + use<'_> {
        self.standings.iter().map(self.probability_of())
    }

    /// Each 1 / weight grows by its rate times its loss less a level, which makes them sum to 1.
    fn reweigh(&mut self, member: usize, estimate: f64) {
        let shifted = |standing: &Standing, by: f64| {
            standing.weight / (1.0 + standing.weight * standing.rate * by)
        };
        self.standings[member].weight = shifted(&self.standings[member], estimate);
        // Newton's method. Rates are small, so the sum is nearly linear in the level.
        for _ in 0..2 {
            let (total, slope) = self.standings.iter().fold((0.0, 0.0), |(total, slope), one| {
                (total + one.weight, slope + one.rate * one.weight * one.weight)
            });
            let level = (total * (1.0 - total) / slope).min(1.0);
            self.standings.iter_mut().for_each(|one| one.weight = shifted(one, -level));
        }
        let probability_of = self.probability_of();
        for standing in &mut self.standings {
            let probability = probability_of(standing);
            if probability < standing.threshold {
                standing.threshold = probability / 2.0;
                standing.rate *= libm::exp(1.0 / libm::log(self.horizon));
            }
        }
    }

    pub fn restore(saved: saved::Corral, members: Vec<Part>) -> Result<Self> {
        let saved::Corral { standings, horizon, loss_range, stream } = saved;
        let standing = |[weight, rate, threshold]: [f64; 3]| Standing { weight, rate, threshold };
        let standings = standings.into_iter().map(standing).collect();
        let (stream, declaration) = (Stream::restore(&stream), Declaration::default());
        Self { members, standings, horizon, loss_range, stream, declaration }.checked()
    }

    fn checked(mut self) -> Result<Self> {
        self.declaration = declare_sampled(&self.members, 2)?;
        ensure!(
            self.declaration.feedback == Feedback::Bandit,
            "learners must take bandit feedback"
        );
        let budgeted = self.members.iter().any(|member| member.any(|one| one.budget.is_some()));
        ensure!(!budgeted, "learners must have no budget, since Corral enlarges their losses");
        ensure!(self.standings.len() == self.members.len(), "the weights do not fit the learners");
        Ok(self)
    }
}

impl Learner for Corral {
    fn name(&self) -> &str {
        "Corral"
    }

    fn declaration(&self) -> Declaration {
        self.declaration.clone()
    }

    /// A play is the member's, and ends with its index and probability.
    fn draw(&mut self, play: &mut [Lanes]) -> Result<()> {
        let position = self.stream.uniform();
        let member = index_at(self.probabilities(), position);
        let notes = &mut play[self.declaration.play_len - 1];
        (notes[0], notes[1]) = (member as f64, self.probabilities().nth(member).unwrap_or(1.0));
        self.members[member].draw(play)
    }

    fn settle(&mut self, play: &mut [Lanes], outcome: Outcome) -> Result<()> {
        let member = sampled_member(&self.declaration, &self.members, play);
        let probability = play[self.declaration.play_len - 1][1];
        let Outcome::Loss(loss) = outcome else {
            return self.members[member].settle(play, outcome);
        };
        self.members[member].settle(play, Outcome::Loss(loss / probability))?;
        self.reweigh(member, (0.5 + 0.5 * loss / self.loss_range).clamp(0.0, 1.0) / probability);
        Ok(())
    }

    fn mean(&self, out: &mut [Lanes]) -> Result<()> {
        weighted_mean(&self.members, self.probabilities(), out)
    }

    fn save(&self) -> Result<saved::State> {
        let standings =
            self.standings.iter().map(|one| [one.weight, one.rate, one.threshold]).collect();
        let Self { horizon, loss_range, .. } = *self;
        Ok(saved::State::Corral(saved::Corral {
            standings,
            horizon,
            loss_range,
            stream: self.stream.save(),
        }))
    }

    fn stream_mut(&mut self) -> Option<&mut Stream> {
        Some(&mut self.stream)
    }
}

impl Capabilities for Corral {
    fn plays_of_parts(&self, play: &[Lanes]) -> Vec<(usize, usize)> {
        vec![(sampled_member(&self.declaration, &self.members, play), 0)]
    }

    fn parts(&self) -> &[Part] {
        &self.members
    }

    fn parts_mut(&mut self) -> &mut [Part] {
        &mut self.members
    }
}
