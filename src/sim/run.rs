//! The run loop.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::ledger::{Ledger, Round};
use super::sequence::{Block, Sequence, locate};
use crate::combine::UniformSampling;
use crate::error::{Result, ensure};
use crate::learner::{Declaration, Fact, Feedback, Learner, Outcome};
use crate::math::lanes::*;
use crate::math::vector::dot;
use crate::player::Player;
use crate::recipes::Recipe;

/// The members of the outermost pool, or else the learner alone.
pub fn members(learner: &dyn Learner) -> Vec<&dyn Learner> {
    if let Some(recipe) = learner.downcast::<Recipe>() {
        return members(recipe.assembly());
    }
    match learner.downcast::<UniformSampling>() {
        Some(pool) => pool.parts().iter().map(|member| &**member).collect(),
        None => vec![learner],
    }
}

pub struct Run<'a> {
    losses: &'a dyn Sequence,
    comparator: Option<(&'a dyn Sequence, Block)>,
    block: Block,
    rounds: Range<u64>,
    pub ledger: Ledger,
}

impl<'a> Run<'a> {
    /// The comparator is the one given, or else the environment's, or else the best in hindsight.
    pub fn new(
        player: &Player,
        losses: &'a dyn Sequence,
        comparator: Option<&'a dyn Sequence>,
        rounds: Range<u64>,
    ) -> Result<Self> {
        let dim = player.declaration().dim;
        for (name, sequence) in [("losses", Some(losses)), ("comparator", comparator)] {
            let Some(sequence) = sequence else { continue };
            ensure!(
                sequence.dim() == dim,
                "{name} has dim {} but the learner has dim {dim}; give one row of {dim} numbers a round",
                sequence.dim()
            );
            ensure!(
                rounds.start <= rounds.end && rounds.end <= sequence.horizon(),
                "{name} has {} rounds, too few for rounds {} to {}; lower start or rounds",
                sequence.horizon(),
                rounds.start,
                rounds.end
            );
        }
        let wealth = |member: &&dyn Learner| match member.find_fact("wealth") {
            Some(Fact::Number(wealth)) => Some(wealth),
            _ => None,
        };
        let wealths: Vec<_> = members(player.learner()).iter().map(wealth).collect();
        let hindsight = comparator.is_none() && losses.edge().is_none();
        Ok(Self {
            losses,
            comparator: comparator.map(|sequence| (sequence, Block::new(dim))),
            block: Block::new(dim),
            ledger: Ledger::new(dim, rounds.end - rounds.start, &wealths, hindsight),
            rounds,
        })
    }

    pub fn is_finished(&self) -> bool {
        self.rounds.is_empty()
    }

    /// Plays until the end, or for about `patience`. After an error, the player is as it was after
    /// the last round in the ledger.
    pub fn advance(&mut self, player: &mut Player, patience: Duration) -> Result<()> {
        let started = Instant::now();
        while !self.is_finished() && started.elapsed() < patience {
            let (index, rows) = locate(self.losses.dim(), self.rounds.start, self.rounds.end);
            self.losses.fill(index, rows.end, &mut self.block);
            if let Some((comparator, block)) = &mut self.comparator {
                comparator.fill(index, rows.end, block);
            }
            vectorized!(simd => self.play_block(simd, player, rows))?;
        }
        Ok(())
    }

    #[inline(always)]
    fn play_block<S: Simd>(
        &mut self,
        simd: S,
        player: &mut Player,
        rows: Range<usize>,
    ) -> Result<()> {
        let (declaration, edge, block) = (*player.declaration(), self.losses.edge(), &self.block);
        let mut followed = None;
        for row in rows {
            let vector = block.row(row);
            if !declaration.admits(simd, vector) {
                return Err(
                    declaration.refusal(&format!("row {} of losses", self.rounds.start), vector)
                );
            }
            let given = self.comparator.as_ref().map(|(_, given)| given.row(row));
            if let Some(given) = given
                && !Declaration::default().admits(simd, given)
            {
                let name = format!("row {} of comparator", self.rounds.start);
                return Err(Declaration::default().refusal(&name, given));
            }

            let action = player.act()?;
            let loss = dot(simd, vector, action);
            let mut expected_loss = 0.0;
            if let Some(edge) = edge {
                expected_loss = -edge * dot(simd, block.best(row), action);
            }
            player.update_unchecked(match declaration.feedback {
                Feedback::Bandit => Outcome::Loss(loss),
                Feedback::Gradient => Outcome::Gradient(vector),
            })?;
            let round = Round { loss, expected_loss, trace: player.trace() };

            let mut expected_comparator_loss = -edge.unwrap_or(0.0);
            if let Some(given) = given {
                self.ledger.follow(simd, given);
                expected_comparator_loss *= dot(simd, block.best(row), given);
            } else if edge.is_some() && followed != Some(block.best_of[row]) {
                followed = Some(block.best_of[row]);
                self.ledger.follow(simd, block.best(row));
            }
            self.ledger.enter_linear(simd, round, vector, expected_comparator_loss);
            self.rounds.start += 1;
        }
        Ok(())
    }
}
