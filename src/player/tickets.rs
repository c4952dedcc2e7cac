//! Late and unordered feedback. A ticket is a play that is kept until its loss is known.

use std::sync::Arc;

use super::queue::Kept;
use super::{Player, decider, ids, selector};
use crate::choice::{Decision, Fields, Options};
use crate::error::{Error, Result, ensure};
use crate::learner::{Feedback, Learner, Outcome, Part};
use crate::math::lanes::*;

pub const MOST_OPEN: usize = 1 << 16;
/// Half a gigabyte of plays.
const MOST_LANES: usize = 1 << 23;

pub struct Ticket<'a> {
    pub id: u64,
    pub action: &'a [f64],
    pub choice: Option<usize>,
    pub decision: Option<&'a Arc<Decision>>,
}

impl Kept {
    fn ticket(&self, dim: usize) -> Ticket<'_> {
        let action = if self.decision.is_some() { &[] } else { &flat(&self.play)[..dim] };
        Ticket { id: self.id, action, choice: self.choice, decision: self.decision.as_ref() }
    }
}

/// A ticket as the caller names it. If it has the action, that must be the one we gave.
#[derive(Clone, Copy)]
pub struct Claim<'a> {
    pub id: u64,
    pub action: Option<&'a [f64]>,
}

impl Player {
    /// The open tickets from that turn on, oldest first.
    pub fn tickets(&self, first: u64) -> impl Iterator<Item = Ticket<'_>> {
        self.queue.open.range(first..).map(|(_, kept)| kept.ticket(self.declaration.dim))
    }

    /// Draws that many actions, and learns from all that should wait no longer.
    #[inline(always)]
    pub(super) fn drawing<T>(
        &mut self,
        count: usize,
        draw: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.preview = None;
        self.queue.pass_gaps(&mut *self.learner)?;
        let (drawn, most) = (draw(self)?, self.most_tickets());
        self.queue.pass_overdue(&mut *self.learner, count, most).map(|()| drawn)
    }

    /// The learner as it will be when it next acts, to be read. That is the learner itself, unless a
    /// batch has just been told with gaps. Then it is one copy, for every look until the next change.
    pub fn look(&mut self) -> Result<&mut dyn Learner> {
        if self.preview.is_none() {
            self.preview = self.queue.preview(&self.learner)?;
        }
        Ok(&mut **self.preview.as_mut().unwrap_or(&mut self.learner))
    }

    /// Opens `count` tickets, which split one stake between them. Returns the first one's turn.
    pub fn ask(&mut self, count: usize) -> Result<u64> {
        self.check_room(count)?;
        let split = |learner: &mut Part, among| {
            if count > 1 {
                learner.split_stake(among)
            }
        };
        self.drawing(count, |this| {
            let first = this.queue.asked;
            split(&mut this.learner, count as f64);
            let opened = (0..count)
                .try_for_each(|_| this.open(|learner, kept| learner.draw(&mut kept.play)));
            split(&mut this.learner, 1.0);
            opened.map(|()| first)
        })
    }

    /// The same among candidates, which lie end to end.
    pub fn ask_among(&mut self, count: usize, candidates: &[f64]) -> Result<u64> {
        self.check_room(count)?;
        selector(&mut *self.learner)?.offer(candidates)?;
        let select = |learner: &mut dyn Learner, kept: &mut Kept| {
            kept.choice = Some(selector(learner)?.select(candidates, &mut kept.play));
            Ok(())
        };
        let first = self.queue.asked;
        self.drawing(count, |this| (0..count).try_for_each(|_| this.open(select))).map(|()| first)
    }

    /// Opens a ticket for one of those options.
    pub fn decide(&mut self, options: Arc<Options>, context: Fields) -> Result<Ticket<'_>> {
        self.check_room(1)?;
        ensure!(
            self.queue.sizes.bytes <= MOST_LANES * size_of::<Lanes>(),
            "the options and contexts of the open tickets have reached 512 MB; tell some first, or \
             call expire() to close the oldest"
        );
        let decide = |learner: &mut dyn Learner, kept: &mut Kept| {
            let decider = decider(learner)?;
            let decision = decider.decide(options, context);
            decider.count_open(&decision, 1.0);
            (kept.choice, kept.decision) = (Some(decision.index), Some(Arc::new(decision)));
            Ok(())
        };
        let turn = self.queue.asked;
        self.drawing(1, |this| this.open(decide))?;
        Ok(self.queue.open[&turn].ticket(0))
    }

    #[inline(always)]
    fn open(&mut self, draw: impl FnOnce(&mut dyn Learner, &mut Kept) -> Result<()>) -> Result<()> {
        let mut play = std::mem::take(&mut self.queue.spare);
        play.clear();
        play.resize(self.declaration.play_len, Lanes::ZERO);
        let mut kept =
            Kept { id: ids::fresh(), play, decision: None, choice: None, overtaken: None };
        draw(&mut *self.learner, &mut kept)?;
        self.queue.push(kept);
        Ok(())
    }

    pub(super) fn most_tickets(&self) -> usize {
        MOST_OPEN.min(MOST_LANES / self.declaration.play_len)
    }

    pub(super) fn check_room(&self, count: usize) -> Result<()> {
        if self.declaration.feedback != Feedback::Bandit || !self.is_native {
            return Err(Error::Type(
                "only native learners with bandit feedback give tickets".into(),
            ));
        }
        let (open, most) = (self.queue.open.len(), self.most_tickets());
        ensure!(
            count <= most.saturating_sub(open),
            "{open} tickets are open and {count} more would pass the limit of {most}; tell some \
             first, or call expire() to close the oldest"
        );
        Ok(())
    }

    /// The turn of an open ticket that can end so.
    fn turn_of(&self, Claim { id, action }: Claim, outcome: Outcome) -> Result<u64> {
        let dim = self.declaration.dim;
        let open = self.queue.turns.get(&id).map(|turn| (*turn, &self.queue.open[turn]));
        let Some((turn, Kept { play, .. })) =
            open.filter(|(_, kept)| action.is_none_or(|own| own == kept.ticket(dim).action))
        else {
            return Err(Error::Value(format!(
                "ticket {id} has been settled already, or is not one of this learner's; `tickets` \
                 lists the open ones"
            )));
        };
        self.check(&play[..width(dim)], outcome).map(|()| turn)
    }

    pub fn tell(&mut self, ticket: Claim, outcome: Outcome) -> Result<()> {
        self.close(self.turn_of(ticket, outcome)?, outcome)
    }

    /// Settles all of them or, if any is refused, none.
    pub fn tell_all<'a>(
        &mut self,
        told: impl Iterator<Item = (Claim<'a>, Outcome<'a>)>,
    ) -> Result<usize> {
        let check = |(ticket, outcome): (Claim, _)| {
            Ok((self.turn_of(ticket, outcome)?, ticket.id, outcome))
        };
        let mut told: Vec<_> = told.map(check).collect::<Result<_>>()?;
        told.sort_unstable_by_key(|&(turn, ..)| turn);
        if let Some([(_, id, _), _]) = told.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(Error::Value(format!("ticket {id} is given twice")));
        }
        told.iter().try_for_each(|&(turn, _, outcome)| self.close(turn, outcome))?;
        Ok(told.len())
    }

    /// Ends every open ticket but the last `keep` asked, and returns how many there were.
    pub fn expire(&mut self, keep: u64, outcome: Outcome) -> Result<usize> {
        self.check_room(0)?;
        let old = self.queue.open.range(..self.queue.asked.saturating_sub(keep));
        let ids: Vec<_> = old.map(|(_, kept)| kept.id).collect();
        self.tell_all(ids.into_iter().map(|id| (Claim { id, action: None }, outcome)))
    }

    fn close(&mut self, turn: u64, outcome: Outcome) -> Result<()> {
        self.rounds += u64::from(!matches!(outcome, Outcome::Cancelled));
        self.preview = None;
        self.queue.close(&mut *self.learner, turn, outcome)
    }
}
