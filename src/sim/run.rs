//! The run loop.

use std::ops::Range;
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::ledger::{Ledger, Member, Round};
use super::pipeline::{self, Batch};
use super::pooled::Pooled;
use super::score::Score;
use super::sequence::{Sequence, block_rows};
use super::window::Window;
use crate::combine::{ScaleDirection, UniformSampling};
use crate::error::{Result, ensure};
use crate::learner::capabilities::Capabilities;
use crate::learner::{Declaration, Feedback, Learner, Outcome};
use crate::math::lanes::*;
use crate::math::vector::dot;
use crate::player::Player;
use crate::recipes::Recipe;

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

/// Checks that what the user knows as `name` suits a learner in `wanted` dimensions, and those rounds.
pub fn check_fit(
    name: &str,
    dim: usize,
    horizon: u64,
    wanted: usize,
    rounds: &Range<u64>,
) -> Result<()> {
    ensure!(
        dim == wanted,
        "{name} has dim {dim} but the learner has dim {wanted}; give {wanted} numbers a round, or \
         a learner with dim {dim}"
    );
    ensure!(
        rounds.start <= rounds.end && rounds.end <= horizon,
        "{name} has {horizon} rounds, too few for rounds {} to {}; lower start or rounds",
        rounds.start,
        rounds.end
    );
    Ok(())
}

/// A pool reads this many blocks ahead, so that each member has many rounds to play in a row.
/// Threads need longer stretches between meetings. No window is much above 8 MB.
fn blocks_ahead(dim: usize, on_threads: bool) -> usize {
    let blocks = (256 / block_rows(dim)).max(16) * if on_threads { 8 } else { 1 };
    blocks.min((1 << 17) / (block_rows(dim) * width(dim)))
}

pub struct Run<'a> {
    /// Those still to play.
    rounds: Range<u64>,
    /// One thread uses only the first.
    batches: [Batch<'a>; 3],
    /// Ours alone, because rayon's global pool hangs in a forked process.
    workers: Option<ThreadPool>,
    score: Score,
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
            check_fit(name, sequence.dim(), sequence.horizon(), dim, &rounds)?;
        }
        let Declaration { feedback, lipschitz, .. } = *player.declaration();
        ensure!(
            !(losses.is_noisy() && feedback == Feedback::Bandit && lipschitz.is_some()),
            "this learner needs exact losses, but the environment adds noise; use a Tracker \
             without lipschitz"
        );
        let hindsight = comparator.is_none() && losses.edge().is_none();
        let ledger = new_ledger(player, rounds.end - rounds.start, hindsight);
        let batch =
            |_| Batch { window: Window::new(losses, comparator), pooled: Pooled::default() };
        Ok(Self {
            batches: std::array::from_fn(batch),
            workers: None,
            score: Score::new(ledger, player.declaration(), losses.has_unit_bests()),
            rounds,
        })
    }

    pub fn into_ledger(self) -> Ledger {
        self.score.ledger
    }

    fn is_finished(&self) -> bool {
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
        }
    }

    fn can_play_out_of_order(&self, player: &Player) -> bool {
        as_pool(player.learner())
            .is_some_and(|pool| !(pool as &dyn Learner).any(|one| one.can_fail))
            && !self.batches[0].window.is_noisy()
    }

    /// Plays until the end, or for about `patience`, and returns how many rounds it has played in
    /// all. After an error, the player is as it was after the last round in the ledger.
    pub fn advance(&mut self, player: &mut Player, patience: Duration) -> Result<u64> {
        let (started, out_of_order) = (Instant::now(), self.can_play_out_of_order(player));
        let go_on = || started.elapsed() < patience;
        while !self.is_finished() && go_on() {
            if out_of_order && player.is_at_rest() {
                let (learner, played) = player.lend();
                let pool = as_pool_mut(learner).expect("only a pool plays out of order");
                let first = self.rounds.start;
                let ended = self.play_pooled(pool, go_on);
                *played += self.rounds.start - first;
                ended?;
            } else {
                let window = &mut self.batches[0].window;
                let admitted = window.read(self.rounds.clone(), 1, player.declaration(), false);
                vectorized!(simd => self.play_in_order(simd, player))?;
                admitted?;
            }
        }
        Ok(self.score.ledger.rounds)
    }

    /// Plays one window, or on threads as many as `go_on` allows.
    fn play_pooled(
        &mut self,
        pool: &mut UniformSampling,
        go_on: impl Fn() -> bool + Send,
    ) -> Result<()> {
        let (Self { rounds, batches, workers, score }, declaration) = (self, pool.declaration());
        let blocks = blocks_ahead(declaration.dim, workers.is_some());
        if let Some(workers) = workers {
            return workers.install(|| pipeline::play(pool, batches, rounds, blocks, score, go_on));
        }
        let Batch { window, pooled } = &mut batches[0];
        let admitted = window.read(rounds.clone(), blocks, &declaration, false);
        rounds.start += window.places.len() as u64;
        pooled.assign(pool, window, 1).into_iter().try_for_each(|team| team.play(&declaration))?;
        score.enter_pooled(window, pooled);
        admitted
    }

    #[inline(always)]
    fn play_in_order<S: Simd>(&mut self, simd: S, player: &mut Player) -> Result<()> {
        let (window, feedback) = (&self.batches[0].window, player.declaration().feedback);
        for (index, &place) in window.places.iter().enumerate() {
            let (block, row) = window.at(place);
            let action = player.act()?;
            let loss = dot(simd, block.row(row), action);
            let expected_loss = block.expected_loss(simd, window.edge, row, action);
            let observed = block.noise.get(row).map_or(loss, |noise| loss + noise);
            player.update_unchecked(Outcome::linear(feedback, observed, block.row(row)))?;
            let round = Round { loss, expected_loss, trace: player.trace() };
            self.score.enter(simd, window, index, round);
            self.rounds.start += 1;
        }
        Ok(())
    }
}
