//! The run loop.

use std::ops::Range;
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::ledger::{Ledger, Member, Round};
use super::pooled::Pooled;
use super::sequence::{Sequence, block_rows};
use super::window::Window;
use crate::capabilities::Capabilities;
use crate::combine::{ScaleDirection, UniformSampling};
use crate::error::{Result, ensure};
use crate::learner::{Declaration, Feedback, Learner, Outcome};
use crate::math::lanes::*;
use crate::math::vector::{dot, set_scaled};
use crate::player::Player;
use crate::recipes::Recipe;
use crate::sets::ActionSet;

fn assembly(learner: &dyn Learner) -> &dyn Learner {
    learner.downcast::<Recipe>().map_or(learner, |recipe| &*recipe.parts()[0])
}

fn as_pool(learner: &dyn Learner) -> Option<&UniformSampling> {
    assembly(learner).downcast()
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
    let member = |member: &dyn Learner| {
        let wealth = member.trace(&vec![Lanes::ZERO; member.declaration().play_len]).wealth;
        let scaled = assembly(member).downcast::<ScaleDirection>();
        Member::new(
            wealth,
            &scaled.map_or(member, ScaleDirection::direction).declaration().action_set,
        )
    };
    let (Declaration { dim, action_set, .. }, members) =
        (player.declaration(), members(player.learner()));
    Ledger::new(
        *dim,
        planned,
        members.into_iter().map(member).collect(),
        hindsight.then(|| action_set.clone()),
    )
}

/// A pool reads this many blocks ahead, so that each member has many rounds to play in a row.
/// Threads need longer stretches between meetings. No window is much above 8 MB.
fn blocks_ahead(dim: usize, threads: usize) -> usize {
    let blocks = (256 / block_rows(dim)).max(16) * if threads > 1 { 8 } else { 1 };
    blocks.min((1 << 17) / (block_rows(dim) * width(dim)))
}

pub struct Run<'a> {
    /// Those still to play.
    rounds: Range<u64>,
    window: Window<'a>,
    pooled: Pooled,
    threads: usize,
    /// Ours alone, because rayon's global pool hangs in a forked process.
    workers: Option<ThreadPool>,
    best_action: Option<BestAction>,
    pub ledger: Ledger,
}

/// An environment knows its best unit vector. This is the best action in any other set.
struct BestAction {
    set: ActionSet,
    loss_vector: Vec<Lanes>,
    action: Vec<Lanes>,
}

impl BestAction {
    fn new(Declaration { dim, action_set, .. }: &Declaration) -> Option<Self> {
        let is_other = ![ActionSet::Unbounded, ActionSet::UNIT_BALL].contains(action_set);
        is_other.then(|| Self {
            set: action_set.clone(),
            loss_vector: zeros(*dim),
            action: zeros(*dim),
        })
    }

    #[inline(always)]
    fn follow<S: Simd>(&mut self, simd: S, best_unit: &[Lanes]) -> &[Lanes] {
        set_scaled(simd, &mut self.loss_vector, -1.0, best_unit);
        self.set.best_against(simd, &self.loss_vector, &mut self.action);
        &self.action
    }
}

impl<'a> Run<'a> {
    /// The comparator is the one given. Or else it is the best action in the learner's set: against
    /// an environment's expected losses, or in hindsight.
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
                "{name} has dim {} but the learner has dim {dim}; give one row of {dim} numbers \
                 a round",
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
            "this learner needs exact losses, but the environment adds noise; use a Tracker \
             without lipschitz"
        );
        let hindsight = comparator.is_none() && losses.edge().is_none();
        Ok(Self {
            window: Window::new(losses, comparator),
            pooled: Pooled::default(),
            threads: 1,
            workers: None,
            best_action: BestAction::new(player.declaration()),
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
            .saturating_mul(8 + width(player.declaration().dim) as u64);
        if threads > 1 && work > 200_000 && self.can_play_out_of_order(player) {
            // If the system has no threads to give, one gives the same result.
            self.workers = ThreadPoolBuilder::new().num_threads(threads).build().ok();
            self.threads = self.workers.as_ref().map_or(1, ThreadPool::current_num_threads);
        }
    }

    fn can_play_out_of_order(&self, player: &Player) -> bool {
        as_pool(player.learner())
            .is_some_and(|pool| !(pool as &dyn Learner).any(|one| one.can_fail))
            && !self.window.is_noisy()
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
            let pooled = out_of_order && player.is_at_rest();
            let (declaration, threads) = (player.declaration(), self.threads);
            let most = if pooled { blocks_ahead(declaration.dim, threads) } else { 1 };
            let admitted = self.window.read(self.rounds.clone(), most, declaration, threads > 1);
            let count = self.window.places.len();
            if let Some(pool) = pooled.then(|| as_pool_mut(player.lend(count as u64))).flatten() {
                self.pooled.play(pool, &self.window, threads)?;
                vectorized!(simd => for index in 0..count {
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

    #[inline(always)]
    fn play_in_order<S: Simd>(&mut self, simd: S, player: &mut Player) -> Result<()> {
        let feedback = player.declaration().feedback;
        for index in 0..self.window.places.len() {
            let (block, row) = self.window.at(self.window.places[index]);
            let action = player.act()?;
            let loss = dot(simd, block.row(row), action);
            let expected_loss = block.expected_loss(simd, self.window.edge, row, action);
            let observed = block.noise.get(row).map_or(loss, |noise| loss + noise);
            player.update_unchecked(Outcome::linear(feedback, observed, block.row(row)))?;
            self.enter(simd, index, Round { loss, expected_loss, trace: player.trace() });
        }
        Ok(())
    }

    #[inline(always)]
    fn enter<S: Simd>(&mut self, simd: S, index: usize, round: Round) {
        let (place, edge) = (self.window.places[index], self.window.edge);
        let (block, row) = self.window.at(place);
        let comparator_losses = if let Some(given) = self.window.comparator_at(place) {
            self.ledger.follow(simd, given);
            (dot(simd, block.row(row), given), block.expected_loss(simd, edge, row, given))
        } else if let Some(edge) = edge {
            if index == 0 || row == 0 || block.best_of[row] != block.best_of[row - 1] {
                match &mut self.best_action {
                    Some(best) => self.ledger.follow(simd, best.follow(simd, block.best(row))),
                    None => self.ledger.follow(simd, block.best(row)),
                }
            }
            match &self.best_action {
                Some(BestAction { action, .. }) => (
                    dot(simd, block.row(row), action),
                    block.expected_loss(simd, Some(edge), row, action),
                ),
                None => (block.best_losses[row], -edge),
            }
        } else {
            self.ledger.remember(simd, round.trace.member, block.row(row));
            (0.0, 0.0)
        };
        self.ledger.enter(round, comparator_losses);
        self.rounds.start += 1;
    }
}
