//! Late and unordered feedback. A ticket is a play that is kept until its loss is known.

use std::collections::BTreeMap;

use super::{Player, chooser, saved as plays};
use crate::checkpoint::saved;
use crate::error::{Error, MOST_ROUNDS, Result, ensure, within};
use crate::learner::{Feedback, Learner, Outcome, Part};
use crate::math::lanes::*;

const MOST_OPEN: usize = 1 << 16;
/// Half a gigabyte of plays.
const MOST_LANES: usize = 1 << 23;

#[derive(Clone, Default)]
pub struct Tickets {
    /// Each play, and which candidate it chose if it was given any.
    open: BTreeMap<u64, (Vec<Lanes>, Option<usize>)>,
    issued: u64,
    /// The last play settled, to be drawn into again.
    spare: Option<Vec<Lanes>>,
}

pub struct Ticket<'a> {
    pub id: u64,
    pub action: &'a [f64],
    pub choice: Option<usize>,
}

impl Player {
    /// The open tickets from that id on, oldest first.
    pub fn tickets(&self, first: u64) -> impl Iterator<Item = Ticket<'_>> {
        let open = self.tickets.open.range(first..);
        open.map(|(&id, (play, choice))| Ticket {
            id,
            action: &flat(play)[..self.declaration.dim],
            choice: *choice,
        })
    }

    /// Opens `count` tickets, which split one stake between them. Returns the first one's id.
    pub fn ask(&mut self, count: usize) -> Result<u64> {
        self.check_room(count)?;
        let first = self.tickets.issued;
        let split = |learner: &mut Part, among| {
            if count > 1 {
                learner.split_stake(among)
            }
        };
        split(&mut self.learner, count as f64);
        let opened = (0..count)
            .try_for_each(|_| self.open(|learner, play| learner.draw(play).map(|()| None)));
        split(&mut self.learner, 1.0);
        opened.map(|()| first)
    }

    /// Opens a ticket for one of the candidates, which lie end to end, and returns its id.
    pub fn ask_among(&mut self, candidates: &[f64]) -> Result<u64> {
        self.check_room(1)?;
        self.open(|learner, play| chooser(learner)?.choose(candidates, play).map(Some))?;
        Ok(self.tickets.issued - 1)
    }

    fn open(
        &mut self,
        draw: impl FnOnce(&mut dyn Learner, &mut [Lanes]) -> Result<Option<usize>>,
    ) -> Result<()> {
        let mut play = self.tickets.spare.take().unwrap_or_default();
        play.clear();
        play.resize(self.declaration.play_len, Lanes::ZERO);
        let choice = draw(&mut *self.learner, &mut play)?;
        self.tickets.open.insert(self.tickets.issued, (play, choice));
        self.tickets.issued += 1;
        Ok(())
    }

    fn check_room(&self, count: usize) -> Result<()> {
        if self.declaration.feedback != Feedback::Bandit || !self.is_native {
            return Err(Error::Type(
                "only native learners with bandit feedback give tickets".into(),
            ));
        }
        let (open, most) =
            (self.tickets.open.len(), MOST_OPEN.min(MOST_LANES / self.declaration.play_len));
        ensure!(
            count <= most.saturating_sub(open),
            "{open} tickets are open and {count} more would pass the limit of {most}; tell, cancel \
             or forfeit some first"
        );
        Ok(())
    }

    /// Settles a ticket. If the caller has its action, that must be the one we gave.
    pub fn tell(&mut self, id: u64, action: Option<&[f64]>, outcome: Outcome) -> Result<()> {
        let dim = self.declaration.dim;
        let ours =
            |(play, _): &&(Vec<Lanes>, _)| action.is_none_or(|action| *action == flat(play)[..dim]);
        let Some((play, _)) = self.tickets.open.get(&id).filter(ours) else {
            let settled = id < self.tickets.issued && !self.tickets.open.contains_key(&id);
            let why =
                if settled { "has been settled already" } else { "is not one of this learner's" };
            return Err(Error::Value(format!("ticket {id} {why}; `tickets` lists the open ones")));
        };
        self.check(&play[..width(dim)], outcome)?;
        if let Some((mut play, _)) = self.tickets.open.remove(&id) {
            self.learner.settle(&mut play, outcome)?;
            self.tickets.spare = Some(play);
            self.rounds += u64::from(!matches!(outcome, Outcome::Cancelled));
        }
        Ok(())
    }

    pub(super) fn save_tickets(&self) -> saved::Tickets {
        let ticket = |(&id, (play, choice)): (_, &(Vec<_>, _))| saved::Ticket {
            id,
            play: plays::save_play(&*self.learner, play),
            choice: *choice,
        };
        saved::Tickets {
            open: self.tickets.open.iter().map(ticket).collect(),
            issued: self.tickets.issued,
        }
    }

    pub(super) fn restore_tickets(
        &mut self,
        saved::Tickets { open, issued }: saved::Tickets,
    ) -> Result<()> {
        self.tickets.issued = within("the tickets issued", issued, 0..=MOST_ROUNDS)?;
        if !open.is_empty() {
            self.check_room(open.len())?;
        }
        for saved::Ticket { id, play: saved, choice } in open {
            ensure!(id < issued, "a ticket was never issued");
            let mut play = vec![Lanes::ZERO; self.declaration.play_len];
            plays::restore_play(&*self.learner, &saved, &mut play)?;
            self.tickets.open.insert(id, (play, choice));
        }
        Ok(())
    }

    pub(super) fn cancel_tickets(&mut self) -> Result<()> {
        let open = std::mem::take(&mut self.tickets.open);
        open.into_values()
            .try_for_each(|(mut play, _)| self.learner.settle(&mut play, Outcome::Cancelled))
    }

    pub(super) fn has_tickets(&self) -> bool {
        !self.tickets.open.is_empty()
    }
}
