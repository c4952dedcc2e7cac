//! Late and unordered feedback. A ticket is a play that is kept until its loss is known.
//!
//! The order in which losses come often depends on their values, so a learner gets them in the
//! order of their tickets: one told early is *held* until those before it are told. A ticket that
//! stays open for longer than [`Lags`] advises is passed over, and is learned from when it comes.
//! Where late losses differ from the rest, several of those in a row would pass for a change in the
//! world. So they are spread among the held ones, as far apart as their own turns were.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::lags::Lags;
use super::{Player, chooser, decider, ids, saved as plays};
use crate::checkpoint::saved;
use crate::choice::{Decision, Fields, Options};
use crate::error::{Error, MOST_ROUNDS, Result, ensure, within};
use crate::learner::{Feedback, Learner, Outcome, Part};
use crate::math::lanes::*;

pub const MOST_OPEN: usize = 1 << 16;
/// Half a gigabyte of plays.
const MOST_LANES: usize = 1 << 23;

#[derive(Clone, Default)]
pub struct Tickets {
    /// Those open or held, by their turn in the order of asking.
    kept: BTreeMap<u64, Kept>,
    /// The turn of each open one, by its id.
    turns: BTreeMap<u64, u64>,
    /// For each held one, the turn at which it is to be learned from, and then its own.
    held: BTreeSet<(u64, u64)>,
    asked: u64,
    /// Every earlier turn has been settled or passed over.
    next: u64,
    /// One past the latest turn told.
    told_to: u64,
    /// Counts actions drawn, at least while any loss is held.
    clock: u64,
    lags: Lags,
    /// The last play settled, to be drawn into again.
    spare: Vec<Lanes>,
}

#[derive(Clone)]
struct Kept {
    id: u64,
    play: Vec<Lanes>,
    /// For named options, in place of a play.
    decision: Option<Arc<Decision>>,
    /// Which candidate it chose, if it was given any.
    choice: Option<usize>,
    /// The clock when a later ticket was first told.
    overtaken: Option<u64>,
    /// If it is held.
    loss: Option<f64>,
}

pub struct Ticket<'a> {
    pub id: u64,
    pub action: &'a [f64],
    pub choice: Option<usize>,
    pub decision: Option<&'a Arc<Decision>>,
}

impl Kept {
    fn settle(&mut self, learner: &mut dyn Learner, turn: u64, outcome: Outcome) -> Result<()> {
        match (&self.decision, outcome) {
            (Some(decision), Outcome::Loss(loss)) => {
                decider(learner).map(|learner| learner.learn(decision, loss, Some(turn)))
            }
            _ => learner.settle(&mut self.play, outcome),
        }
    }

    /// How it ends if nothing more is told of it.
    fn outcome(&self) -> Outcome<'static> {
        self.loss.map_or(Outcome::Cancelled, Outcome::Loss)
    }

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

impl Tickets {
    #[inline(always)]
    pub fn held(&self) -> usize {
        self.held.len()
    }

    pub fn is_empty(&self) -> bool {
        self.kept.is_empty()
    }

    /// The first turn that is still worth waiting for.
    fn due_before(&self, may_pass: bool) -> u64 {
        let is_overdue = |since| may_pass && self.clock - since >= self.lags.wait();
        let mut waiting = self.kept.range(self.next..);
        let awaited = waiting
            .find(|(_, kept)| kept.loss.is_none() && !kept.overtaken.is_some_and(is_overdue));
        awaited.map_or(self.asked, |(&turn, _)| turn)
    }

    /// The turn at which to learn from one that has just been told.
    fn place(&self, turn: u64) -> u64 {
        match turn < self.next && self.lags.may_differ() {
            true => self.told_to.min(2 * self.next - turn),
            false => turn,
        }
    }

    /// Gives the learner every held loss before that turn.
    fn release(&mut self, learner: &mut dyn Learner, end: u64) -> Result<()> {
        while let Some(&(place, turn)) = self.held.first().filter(|&&first| first < (end, end)) {
            self.held.pop_first();
            self.next = place.max(turn + 1);
            self.settle(learner, turn, self.kept[&turn].outcome())?;
        }
        self.next = end;
        Ok(())
    }

    fn settle(&mut self, learner: &mut dyn Learner, turn: u64, outcome: Outcome) -> Result<()> {
        let Some(mut kept) = self.kept.remove(&turn) else { return Ok(()) };
        let settled = kept.settle(learner, turn, outcome);
        self.spare = kept.play;
        settled
    }

    /// The options and contexts of its tickets, counting once a list that several share.
    fn bytes(&self) -> usize {
        let mut latest = None;
        let size = |decision: &Arc<Decision>| {
            let is_new = latest.replace(Arc::as_ptr(&decision.options))
                != Some(Arc::as_ptr(&decision.options));
            decision.context.bytes() + if is_new { decision.options.bytes() } else { 0 }
        };
        self.kept.values().filter_map(|kept| kept.decision.as_ref()).map(size).sum()
    }
}

impl Player {
    /// The open tickets from that turn on, oldest first.
    pub fn tickets(&self, first: u64) -> impl Iterator<Item = Ticket<'_>> {
        let open = self.tickets.kept.range(first..).filter(|(_, kept)| kept.loss.is_none());
        open.map(|(_, kept)| kept.ticket(self.declaration.dim))
    }

    /// Before that many actions are drawn, learns from all that should wait no longer.
    pub(super) fn catch_up(&mut self, drawn: usize) -> Result<()> {
        if self.tickets.held() > 0 {
            let end = self.due_before();
            self.tickets.release(&mut *self.learner, end)?;
        }
        self.tickets.clock += drawn as u64;
        Ok(())
    }

    fn due_before(&self) -> u64 {
        match self.tickets.held() < self.most_tickets() {
            true => self.tickets.due_before(true),
            false => self.tickets.told_to,
        }
    }

    /// A copy of the learner as it will be when it next acts, if that is not as it is.
    pub fn caught_up(&self) -> Result<Option<Part>> {
        let (end, mut copy) = (self.due_before(), None);
        for &(_, turn) in self.tickets.held.range(..(end, end)) {
            let copy = copy.get_or_insert_with(|| self.learner.clone());
            let mut kept = self.tickets.kept[&turn].clone();
            kept.settle(&mut **copy, turn, kept.outcome())?;
        }
        Ok(copy)
    }

    /// Opens `count` tickets, which split one stake between them. Returns the first one's turn.
    pub fn ask(&mut self, count: usize) -> Result<u64> {
        self.check_room(count)?;
        self.catch_up(count)?;
        let first = self.tickets.asked;
        let split = |learner: &mut Part, among| {
            if count > 1 {
                learner.split_stake(among)
            }
        };
        split(&mut self.learner, count as f64);
        let opened = (0..count)
            .try_for_each(|_| self.open(|learner, kept| learner.draw(&mut kept.play)).map(drop));
        split(&mut self.learner, 1.0);
        opened.map(|()| first)
    }

    /// The same among candidates, which lie end to end.
    pub fn ask_among(&mut self, count: usize, candidates: &[f64]) -> Result<u64> {
        self.check_room(count)?;
        self.offer(count, candidates)?;
        let first = self.tickets.asked;
        for _ in 0..count {
            self.open(|learner, kept| {
                kept.choice = Some(chooser(learner)?.choose(candidates, &mut kept.play));
                Ok(())
            })?;
        }
        Ok(first)
    }

    /// Opens a ticket for one of those options.
    pub fn decide(&mut self, options: Arc<Options>, context: Fields) -> Result<Ticket<'_>> {
        self.check_room(1)?;
        let (bytes, most) = (options.bytes() + context.bytes(), MOST_LANES * size_of::<Lanes>());
        // The count takes long, but is needed only where there are many tickets and they are large.
        ensure!(
            bytes * self.tickets.kept.len() <= most || self.tickets.bytes() <= most,
            "the options and contexts of the open tickets have reached 512 MB; tell some first, or \
             call expire() to close the oldest"
        );
        self.catch_up(1)?;
        let kept = self.open(|learner, kept| {
            let decision = decider(learner)?.decide(options, context);
            (kept.choice, kept.decision) = (Some(decision.index), Some(Arc::new(decision)));
            Ok(())
        })?;
        Ok(kept.ticket(0))
    }

    #[inline(always)]
    fn open(
        &mut self,
        draw: impl FnOnce(&mut dyn Learner, &mut Kept) -> Result<()>,
    ) -> Result<&Kept> {
        let (tickets, mut play) = (&mut self.tickets, Vec::new());
        std::mem::swap(&mut play, &mut tickets.spare);
        play.clear();
        play.resize(self.declaration.play_len, Lanes::ZERO);
        let mut kept = Kept {
            id: ids::fresh(),
            play,
            decision: None,
            choice: None,
            overtaken: None,
            loss: None,
        };
        draw(&mut *self.learner, &mut kept)?;
        tickets.turns.insert(kept.id, tickets.asked);
        tickets.asked += 1;
        Ok(tickets.kept.entry(tickets.asked - 1).or_insert(kept))
    }

    fn most_tickets(&self) -> usize {
        MOST_OPEN.min(MOST_LANES / self.declaration.play_len)
    }

    fn check_room(&self, count: usize) -> Result<()> {
        if self.declaration.feedback != Feedback::Bandit || !self.is_native {
            return Err(Error::Type(
                "only native learners with bandit feedback give tickets".into(),
            ));
        }
        let (open, most) = (self.tickets.turns.len(), self.most_tickets());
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
        let open = self.tickets.turns.get(&id).map(|turn| (*turn, &self.tickets.kept[turn]));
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
        let turn = self.turn_of(ticket, outcome)?;
        self.close(ticket.id, turn, outcome)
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
        told.iter().try_for_each(|&(turn, id, outcome)| self.close(id, turn, outcome))?;
        Ok(told.len())
    }

    /// Ends every open ticket but the last `keep` asked, and returns how many there were.
    pub fn expire(&mut self, keep: u64, outcome: Outcome) -> Result<usize> {
        self.check_room(0)?;
        let old = self.tickets.kept.range(..self.tickets.asked.saturating_sub(keep));
        let ids: Vec<_> =
            old.filter(|(_, kept)| kept.loss.is_none()).map(|(_, kept)| kept.id).collect();
        self.tell_all(ids.into_iter().map(|id| (Claim { id, action: None }, outcome)))
    }

    fn close(&mut self, id: u64, turn: u64, outcome: Outcome) -> Result<()> {
        let (tickets, learner) = (&mut self.tickets, &mut *self.learner);
        tickets.turns.remove(&id);
        self.rounds += u64::from(!matches!(outcome, Outcome::Cancelled));
        let mut is_held = false;
        if let Outcome::Loss(loss) = outcome {
            for (&other, kept) in tickets.kept.range_mut(tickets.told_to.min(turn)..=turn) {
                let overtaken = *kept.overtaken.get_or_insert(tickets.clock);
                if other == turn {
                    tickets.lags.note(tickets.clock - overtaken, loss);
                    kept.loss = Some(loss);
                }
            }
            tickets.told_to = tickets.told_to.max(turn + 1);
            let place = tickets.place(turn);
            is_held = place > tickets.next && tickets.held.insert((place, turn));
        }
        if !is_held {
            tickets.settle(learner, turn, outcome)?;
        }
        let end = tickets.due_before(false);
        tickets.release(learner, end)
    }

    /// Learns from every loss that is held, and cancels every open ticket.
    pub(super) fn cancel_tickets(&mut self) -> Result<()> {
        let (tickets, learner) = (&mut self.tickets, &mut *self.learner);
        let open = std::mem::take(&mut tickets.turns).into_values().map(|turn| (turn, turn));
        let mut all = std::mem::take(&mut tickets.held);
        all.extend(open);
        all.into_iter()
            .try_for_each(|(_, turn)| tickets.settle(learner, turn, tickets.kept[&turn].outcome()))
    }

    pub(super) fn save_tickets(&self) -> saved::Tickets {
        let Tickets { ref kept, asked, next, told_to, clock, ref lags, .. } = self.tickets;
        let (mut options, mut latest) = (Vec::new(), None);
        let mut save = |decision: &Arc<Decision>| {
            if latest.replace(Arc::as_ptr(&decision.options))
                != Some(Arc::as_ptr(&decision.options))
            {
                options.push(decision.options.save());
            }
            decision.save(options.len() - 1)
        };
        let ticket = |(&turn, &Kept { id, ref play, ref decision, choice, overtaken, loss })| {
            saved::Ticket {
                decision: decision.as_ref().map(&mut save),
                id,
                turn,
                play: plays::save_play(&*self.learner, play),
                choice,
                overtaken,
                loss,
            }
        };
        saved::Tickets {
            kept: kept.iter().map(ticket).collect(),
            options,
            places: self
                .tickets
                .held
                .iter()
                .copied()
                .filter(|(place, turn)| place != turn)
                .collect(),
            asked,
            next,
            told_to,
            clock,
            lags: lags.save(),
        }
    }

    pub(super) fn restore_tickets(&mut self, saved: saved::Tickets) -> Result<()> {
        let saved::Tickets { kept, options, places, asked, next, told_to, clock, lags } = saved;
        let places: BTreeMap<_, _> =
            places.into_iter().map(|(place, turn)| (turn, place)).collect();
        let options: Vec<_> = options
            .iter()
            .map(|saved| Options::restore(saved).map(Arc::new))
            .collect::<Result<_>>()?;
        within("the tickets asked", asked.max(clock), 0..=MOST_ROUNDS)?;
        ensure!(next.max(told_to) <= asked, "a ticket was never asked");
        within("the tickets kept", kept.len(), 0..=3 * self.most_tickets())?;
        let mut tickets = Tickets {
            asked,
            next,
            told_to,
            clock,
            lags: Lags::restore(lags)?,
            ..Tickets::default()
        };
        for saved::Ticket { id, turn, play: saved, decision, choice, overtaken, loss } in kept {
            self.check_room(0)?;
            let mut play = vec![Lanes::ZERO; self.declaration.play_len];
            plays::restore_play(&*self.learner, &saved, &mut play)?;
            ensure!(
                decision.is_some() == self.learner.as_decider().is_some(),
                "a ticket is another learner's"
            );
            let decision = decision
                .map(|saved| Decision::restore(&saved, &options).map(Arc::new))
                .transpose()?;
            let fits = match loss {
                Some(loss) => {
                    self.check(&play[..width(self.declaration.dim)], Outcome::Loss(loss))?;
                    let place = places.get(&turn).copied().unwrap_or(turn);
                    tickets.held.insert((place, turn));
                    (next..=told_to).contains(&place)
                        && turn < told_to
                        && (place == turn || turn < next)
                }
                None => turn < asked && tickets.turns.insert(id, turn).is_none(),
            };
            let is_new = tickets
                .kept
                .insert(turn, Kept { id, play, decision, choice, overtaken, loss })
                .is_none();
            ensure!(fits && is_new && overtaken <= Some(clock), "a ticket is out of order");
        }
        self.tickets = tickets;
        Ok(())
    }
}
