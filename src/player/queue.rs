//! The order in which a learner gets its losses.
//!
//! The order in which they are told often depends on their values, so it gets them in the order of
//! their tickets: one told early is *held* until those before it are told. A ticket that stays open
//! for longer than [`Lags`] advises is *passed over*, and is learned from when it comes. Several of
//! those in a row could look like a change in the world. So they are spread among the held ones, as
//! far apart as their own turns were.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::lags::Lags;
use crate::choice::{Decision, Options};
use crate::error::Result;
use crate::learner::{Learner, Outcome, Part};
use crate::math::lanes::*;

#[derive(Clone, Default)]
pub struct Queue {
    /// By their turn in the order of asking.
    pub open: BTreeMap<u64, Kept>,
    /// The turn of each open one, by its id.
    pub turns: FxHashMap<u64, u64>,
    /// With their losses, by the turn at which each is to be learned from and then by its own.
    pub held: BTreeMap<(u64, u64), (Kept, f64)>,
    pub asked: u64,
    /// Every earlier turn has been settled or passed over.
    pub next: u64,
    /// One past the latest turn told.
    pub told_to: u64,
    /// The open ones between those two.
    pub missing: usize,
    /// Counts actions drawn, at least while any loss is held.
    pub clock: u64,
    pub lags: Lags,
    pub sizes: Sizes,
    /// The last play settled, to be drawn into again.
    pub spare: Vec<Lanes>,
}

/// A play that is kept until its loss has been learned.
#[derive(Clone)]
pub struct Kept {
    pub id: u64,
    pub play: Vec<Lanes>,
    /// For named options, in place of an action.
    pub decision: Option<Arc<Decision>>,
    /// Which candidate it chose, if it was given any.
    pub choice: Option<usize>,
    /// The clock when a later ticket was first told.
    pub overtaken: Option<u64>,
}

/// The memory of the decisions kept. A list of options that several share counts once.
#[derive(Clone, Default)]
pub struct Sizes {
    pub bytes: usize,
    /// How many use each list, by its address.
    users: FxHashMap<usize, usize>,
}

impl Sizes {
    fn address(options: &Arc<Options>) -> usize {
        Arc::as_ptr(options).addr()
    }

    pub fn add(&mut self, Decision { options, context, .. }: &Decision) {
        let users = self.users.entry(Self::address(options)).or_default();
        self.bytes += context.bytes() + if *users == 0 { options.bytes() } else { 0 };
        *users += 1;
    }

    fn remove(&mut self, Decision { options, context, .. }: &Decision) {
        self.bytes -= context.bytes();
        match self.users.remove(&Self::address(options)) {
            Some(users @ 2..) => drop(self.users.insert(Self::address(options), users - 1)),
            _ => self.bytes -= options.bytes(),
        }
    }
}

impl Kept {
    /// The learner no longer waits for it.
    fn pass(&mut self, learner: &mut dyn Learner) {
        learner.pass_over(&mut self.play);
        self.count_out(learner);
    }

    fn count_out(&self, learner: &mut dyn Learner) {
        if let (Some(decision), Some(decider)) = (&self.decision, learner.as_decider()) {
            decider.count_open(decision, -1.0);
        }
    }

    fn settle(&mut self, learner: &mut dyn Learner, is_late: bool, outcome: Outcome) -> Result<()> {
        if !is_late {
            self.count_out(learner);
        }
        match (&self.decision, outcome, learner.as_decider()) {
            (Some(decision), Outcome::Loss(loss), Some(decider)) => {
                decider.learn(decision, loss, Some(&self.play));
                Ok(())
            }
            _ => learner.settle(&mut self.play, outcome),
        }
    }
}

impl Queue {
    pub fn is_empty(&self) -> bool {
        self.open.is_empty() && self.held.is_empty()
    }

    /// Opens a ticket.
    #[inline(always)]
    pub fn push(&mut self, kept: Kept) -> &Kept {
        kept.decision.iter().for_each(|decision| self.sizes.add(decision));
        self.turns.insert(kept.id, self.asked);
        self.asked += 1;
        self.open.entry(self.asked - 1).or_insert(kept)
    }

    /// Ends the open ticket of that turn.
    pub fn close(&mut self, learner: &mut dyn Learner, turn: u64, outcome: Outcome) -> Result<()> {
        let Some(kept) = self.open.remove(&turn) else { return Ok(()) };
        let is_late = turn < self.next;
        self.turns.remove(&kept.id);
        self.missing -= usize::from(!is_late && turn < self.told_to);
        let mut place = self.next;
        if let Outcome::Loss(loss) = outcome {
            for (_, earlier) in self.open.range_mut(self.told_to.max(self.next).min(turn)..turn) {
                (earlier.overtaken, self.missing) = (Some(self.clock), self.missing + 1);
            }
            self.lags.note(kept.overtaken.map_or(0, |since| self.clock - since), loss, is_late);
            self.told_to = self.told_to.max(turn + 1);
            place = if is_late { self.told_to.min(2 * self.next - turn) } else { turn };
        }
        match outcome {
            Outcome::Loss(loss) if place > self.next => {
                self.held.insert((place, turn), (kept, loss));
            }
            _ => self.settle(learner, kept, is_late, outcome)?,
        }
        self.release(learner, |_| false)
    }

    fn settle(
        &mut self,
        learner: &mut dyn Learner,
        mut kept: Kept,
        is_late: bool,
        outcome: Outcome,
    ) -> Result<()> {
        let settled = kept.settle(learner, is_late, outcome);
        kept.decision.iter().for_each(|decision| self.sizes.remove(decision));
        self.spare = kept.play;
        settled
    }

    /// Gives the learner the held losses in order, up to an open ticket that it is not to pass over.
    /// `passes` is given that ticket's lag so far.
    fn release(&mut self, learner: &mut dyn Learner, passes: impl Fn(u64) -> bool) -> Result<()> {
        loop {
            let head = self.open.range(self.next..).next().map(|(&turn, _)| turn);
            let end = head.unwrap_or(self.asked);
            while let Some(first) =
                self.held.first_entry().filter(|first| *first.key() < (end, end))
            {
                let ((place, turn), (kept, loss)) = first.remove_entry();
                self.next = place.max(turn + 1);
                self.settle(learner, kept, place > turn, Outcome::Loss(loss))?;
            }
            self.next = end;
            let is_overdue =
                |kept: &&mut Kept| kept.overtaken.is_some_and(|at| passes(self.clock - at));
            let Some(kept) = self.open.get_mut(&end).filter(is_overdue) else { return Ok(()) };
            kept.pass(learner);
            self.lags.note_passed();
            (self.next, self.missing) = (end + 1, self.missing - 1);
        }
    }

    fn wait(&self) -> u64 {
        self.lags.wait(self.missing, self.held.len())
    }

    /// Whether a batch has just been told without a few tickets that are not worth a wait. They may
    /// yet come before the next action, so only that action passes over them.
    fn has_gaps(&self) -> bool {
        let is_new = |kept: &Kept| kept.overtaken == Some(self.clock);
        self.missing > 0 && self.open.get(&self.next).is_some_and(is_new) && self.wait() == 0
    }

    /// Before actions are drawn.
    pub fn pass_gaps(&mut self, learner: &mut dyn Learner) -> Result<()> {
        if self.has_gaps() { self.release(learner, |_| true) } else { Ok(()) }
    }

    /// After that many actions are drawn. No more than `most` losses stay held.
    pub fn pass_overdue(
        &mut self,
        learner: &mut dyn Learner,
        drawn: usize,
        most: usize,
    ) -> Result<()> {
        self.clock += drawn as u64;
        if self.missing == 0 {
            return Ok(());
        }
        let wait = if self.held.len() < most { self.wait() } else { 0 };
        self.release(learner, |lag| lag > wait)
    }

    /// A copy of the learner as it will be when it next acts, if that is not as it is.
    pub fn preview(&self, learner: &Part) -> Result<Option<Part>> {
        if !self.has_gaps() {
            return Ok(None);
        }
        let (mut queue, mut learner) = (self.clone(), learner.clone());
        queue.pass_gaps(&mut *learner).map(|()| Some(learner))
    }

    /// Learns from every loss that is held, and cancels every open ticket.
    pub fn cancel_all(&mut self, learner: &mut dyn Learner) -> Result<()> {
        while let Some((&turn, _)) = self.open.first_key_value() {
            self.close(learner, turn, Outcome::Cancelled)?;
        }
        Ok(())
    }
}
