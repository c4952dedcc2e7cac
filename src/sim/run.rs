//! The run loop.

use std::ops::Range;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::ledger::{Ledger, Round};
use super::pooled::{Place, Pooled};
use super::sequence::{Block, Sequence, block_rows, locate};
use crate::combine::UniformSampling;
use crate::error::{Result, ensure};
use crate::learner::{Declaration, Fact, Feedback, Learner, Outcome};
use crate::math::lanes::*;
use crate::math::vector::dot;
use crate::player::Player;
use crate::recipes::Recipe;

fn as_pool(learner: &dyn Learner) -> Option<&UniformSampling> {
    match learner.downcast::<Recipe>() {
        Some(_) => learner.parts()[0].downcast(),
        None => learner.downcast(),
    }
}

fn as_pool_mut(learner: &mut dyn Learner) -> Option<&mut UniformSampling> {
    match learner.downcast::<Recipe>() {
        Some(_) => learner.parts_mut()[0].downcast_mut(),
        None => learner.downcast_mut(),
    }
}

/// The members of the outermost pool, or else the learner alone.
pub fn members(learner: &dyn Learner) -> Vec<&dyn Learner> {
    match as_pool(learner) {
        Some(pool) => pool.parts().iter().map(|member| &**member).collect(),
        None => vec![learner],
    }
}

pub fn new_ledger(player: &Player, planned: u64, hindsight: bool) -> Ledger {
    let wealth = |member: &&dyn Learner| match member.find_fact("wealth") {
        Some(Fact::Number(wealth)) => Some(wealth),
        _ => None,
    };
    let wealths: Vec<_> = members(player.learner()).iter().map(wealth).collect();
    Ledger::new(player.declaration().dim, planned, &wealths, hindsight)
}

/// A pool reads this many blocks ahead, so that each member has many rounds to play in a row.
fn blocks_ahead(dim: usize) -> usize {
    (256 / block_rows(dim)).min((1 << 17) / width(dim)).max(16)
}

pub struct Run<'a> {
    losses: &'a dyn Sequence,
    edge: Option<f64>,
    comparator: Option<&'a dyn Sequence>,
    /// Those still to play.
    rounds: Range<u64>,
    /// The coming losses, the comparator's rows for them if it was given, and where each round is.
    blocks: Vec<Block>,
    comparator_blocks: Vec<Block>,
    places: Vec<Place>,
    pooled: Pooled,
    threads: usize,
    /// Ours alone, because rayon's global pool hangs in a forked process.
    workers: Option<ThreadPool>,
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
        let Declaration { feedback, lipschitz, .. } = *player.declaration();
        ensure!(
            !(losses.is_noisy() && feedback == Feedback::Bandit && lipschitz.is_some()),
            "this learner needs exact losses, but the environment adds noise; use a Tracker without lipschitz"
        );
        let hindsight = comparator.is_none() && losses.edge().is_none();
        Ok(Self {
            losses,
            edge: losses.edge(),
            comparator,
            blocks: Vec::new(),
            comparator_blocks: Vec::new(),
            places: Vec::new(),
            pooled: Pooled::default(),
            threads: 1,
            workers: None,
            ledger: new_ledger(player, rounds.end - rounds.start, hindsight),
            rounds,
        })
    }

    pub fn is_finished(&self) -> bool {
        self.rounds.is_empty()
    }

    /// Shares a pool's members among up to `most` threads, if the run is long enough to gain.
    pub fn use_threads(&mut self, player: &Player, most: usize) {
        let threads = most.min(members(player.learner()).len() / 2);
        let work = (self.rounds.end - self.rounds.start)
            .saturating_mul(8 + width(self.losses.dim()) as u64);
        if threads > 1 && work > 200_000 && self.can_play_out_of_order(player) {
            // If the system has no threads to give, one gives the same result.
            self.workers = ThreadPoolBuilder::new().num_threads(threads).build().ok();
            self.threads = self.workers.as_ref().map_or(1, ThreadPool::current_num_threads);
        }
    }

    fn can_play_out_of_order(&self, player: &Player) -> bool {
        as_pool(player.learner()).is_some_and(|pool| !pool.can_fail()) && !self.losses.is_noisy()
    }

    /// Plays until the end, or for about `patience`. After an error, the player is as it was after
    /// the last round in the ledger.
    pub fn advance(&mut self, player: &mut Player, patience: Duration) -> Result<()> {
        if let Some(workers) = self.workers.take() {
            let ended = workers.install(|| self.advance(player, patience));
            self.workers = Some(workers);
            return ended;
        }
        let (started, out_of_order) = (Instant::now(), self.can_play_out_of_order(player));
        while !self.is_finished() && started.elapsed() < patience {
            let pooled = out_of_order && !player.is_pending();
            let most =
                if pooled { blocks_ahead(self.losses.dim()) * self.threads.min(4) } else { 1 };
            let admitted = self.read_ahead(player.declaration(), most);
            let lent =
                if pooled { as_pool_mut(player.lend(self.places.len() as u64)) } else { None };
            if let Some(pool) = lent {
                self.pooled.play(pool, &self.blocks, self.edge, &self.places, self.threads)?;
                vectorized!(simd => for index in 0..self.places.len() {
                    let round = self.pooled.round(index);
                    self.enter(simd, index, round);
                });
            } else {
                vectorized!(simd => self.play_in_order(simd, player))?;
            }
            admitted?;
        }
        Ok(())
    }

    /// Reads up to `most` blocks, and lists their rounds as far as the first bad row.
    fn read_ahead(&mut self, declaration: &Declaration, most: usize) -> Result<()> {
        let (dim, Range { start, end }) = (declaration.dim, self.rounds.clone());
        let rows = block_rows(dim) as u64;
        let (first, count) =
            (start / rows, ((end - 1) / rows - start / rows + 1).min(most as u64) as usize);
        let span = |slot: usize| locate(dim, start.max((first + slot as u64) * rows), end);
        let (mut stop, mut admitted) = ((count, 0), Ok(()));
        for (name, sequence, blocks, limits) in [
            ("losses", Some(self.losses), &mut self.blocks, declaration),
            ("comparator", self.comparator, &mut self.comparator_blocks, &Declaration::default()),
        ] {
            let Some(sequence) = sequence else { continue };
            blocks.resize_with(count.max(blocks.len()), || Block::new(dim));
            let trusted = sequence
                .longest()
                .is_some_and(|longest| longest <= limits.lipschitz.unwrap_or(longest));
            let read = |(slot, block): (usize, &mut Block)| {
                let (index, rows) = span(slot);
                sequence.fill(index, rows.end, block);
                let checked = if trusted { 0..0 } else { rows };
                vectorized!(simd => first_refused(simd, limits, block, checked))
                    .map(|row| (slot, row))
            };
            let bad = match self.threads {
                1 => blocks[..count].iter_mut().enumerate().find_map(read),
                _ => blocks[..count].par_iter_mut().enumerate().filter_map(read).min(),
            };
            if let Some((slot, row)) = bad.filter(|&bad| bad < stop) {
                let name = format!("row {} of {name}", (first + slot as u64) * rows + row as u64);
                (stop, admitted) = ((slot, row), Err(limits.refusal(&name, blocks[slot].row(row))));
            }
        }
        self.places.clear();
        for slot in 0..count.min(stop.0 + 1) {
            let rows = span(slot).1;
            let rows = rows.start..if slot == stop.0 { stop.1 } else { rows.end };
            self.places.extend(rows.map(|row| Place { block: slot as u16, row: row as u16 }));
        }
        admitted
    }

    #[inline(always)]
    fn play_in_order<S: Simd>(&mut self, simd: S, player: &mut Player) -> Result<()> {
        let (feedback, edge) = (player.declaration().feedback, self.edge);
        for index in 0..self.places.len() {
            let Place { block, row } = self.places[index];
            let (block, row) = (&self.blocks[usize::from(block)], usize::from(row));
            let action = player.act()?;
            let loss = dot(simd, block.row(row), action);
            let expected_loss = block.expected_loss(simd, edge, row, action);
            let observed = block.noise.get(row).map_or(loss, |noise| loss + noise);
            player.update_unchecked(Outcome::linear(feedback, observed, block.row(row)))?;
            self.enter(simd, index, Round { loss, expected_loss, trace: player.trace() });
        }
        Ok(())
    }

    #[inline(always)]
    fn enter<S: Simd>(&mut self, simd: S, index: usize, round: Round) {
        let Place { block: slot, row } = self.places[index];
        let (block, row) = (&self.blocks[usize::from(slot)], usize::from(row));
        let comparator_losses = if let Some(given) = self.comparator_blocks.get(usize::from(slot)) {
            let given = given.row(row);
            self.ledger.follow(simd, given);
            (dot(simd, block.row(row), given), block.expected_loss(simd, self.edge, row, given))
        } else if let Some(edge) = self.edge {
            if index == 0 || row == 0 || block.best_of[row] != block.best_of[row - 1] {
                self.ledger.follow(simd, block.best(row));
            }
            (block.best_losses[row], -edge)
        } else {
            self.ledger.remember(simd, round.trace.member, block.row(row));
            (0.0, 0.0)
        };
        self.ledger.enter(round, comparator_losses);
        self.rounds.start += 1;
    }
}

#[inline(always)]
fn first_refused<S: Simd>(
    simd: S,
    limits: &Declaration,
    block: &Block,
    rows: Range<usize>,
) -> Option<usize> {
    #[expect(clippy::manual_find, reason = "a closure would not be vectorised")]
    for row in rows {
        if !limits.admits(simd, block.row(row)) {
            return Some(row);
        }
    }
    None
}
