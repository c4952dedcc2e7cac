//! A player as checkpoints hold it. Plays are taken apart, so that their layout is free to change.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Player;
use super::queue::{Kept, Queue};
use crate::choice::{Decision, Options};
use crate::error::{MOST_ROUNDS, Result, ensure, within};
use crate::learner::{Declaration, Learner, Outcome, Part};
use crate::math::lanes::*;
use crate::saved::{self, Cache};

impl Player {
    pub fn save(&self) -> Result<saved::Player> {
        Ok(saved::Player {
            learner: save_learner(&*self.learner)?,
            rounds: self.rounds,
            pending: self.pending.then(|| save_play(&*self.learner, &self.play)),
            tickets: self.save_tickets(),
            columns: self.columns.clone(),
        })
    }

    pub fn restore(
        saved: saved::Player,
        restore: fn(saved::Learner) -> Result<Part>,
    ) -> Result<Self> {
        let mut player = Self::new(restore(saved.learner)?);
        player.rounds = within("rounds", saved.rounds, 0..=MOST_ROUNDS)?;
        if let Some(play) = saved.pending {
            restore_play(&*player.learner, &play, &mut player.play)?;
            player.pending = true;
        }
        let dim = player.declaration.dim;
        within("the number of columns", saved.columns.as_ref().map_or(dim, Vec::len), dim..=dim)?;
        player.columns = saved.columns;
        player.restore_tickets(saved.tickets)?;
        Ok(player)
    }

    fn save_tickets(&self) -> saved::Tickets {
        let Queue { ref open, ref held, asked, next, told_to, clock, ref lags, .. } = self.queue;
        let mut all: BTreeMap<_, _> =
            open.iter().map(|(&turn, kept)| (turn, (kept, None))).collect();
        all.extend(held.iter().map(|(&(_, turn), (kept, loss))| (turn, (kept, Some(*loss)))));
        let (mut options, mut latest) = (Vec::new(), None);
        let mut save = |decision: &Arc<Decision>| {
            let address = Arc::as_ptr(&decision.options);
            if latest.replace(address) != Some(address) {
                options.push(decision.options.save());
            }
            decision.save(options.len() - 1)
        };
        let ticket = |(turn, (kept, loss)): (u64, (&Kept, _))| saved::Ticket {
            decision: kept.decision.as_ref().map(&mut save),
            id: kept.id,
            turn,
            play: save_play(&*self.learner, &kept.play),
            choice: kept.choice,
            overtaken: kept.overtaken,
            loss,
        };
        let kept = all.into_iter().map(ticket).collect();
        let places = held.keys().copied().filter(|(place, turn)| place != turn).collect();
        saved::Tickets {
            kept,
            options,
            places,
            asked,
            next,
            told_to,
            clock,
            cache: Cache::of(lags),
        }
    }

    fn restore_tickets(&mut self, saved: saved::Tickets) -> Result<()> {
        let saved::Tickets { kept, options, places, asked, next, told_to, clock, cache } = saved;
        let places: BTreeMap<_, _> =
            places.into_iter().map(|(place, turn)| (turn, place)).collect();
        let restore = |saved| Options::restore(saved).map(Arc::new);
        let options: Vec<_> = options.iter().map(restore).collect::<Result<_>>()?;
        within("the tickets asked", asked.max(clock), 0..=MOST_ROUNDS)?;
        ensure!(next.max(told_to) <= asked, "a ticket was never asked");
        within("the tickets kept", kept.len(), 0..=3 * self.most_tickets())?;
        ensure!(kept.is_sorted_by(|one, other| one.turn < other.turn), "a ticket is out of order");
        let lags = cache.read()?.unwrap_or_default();
        let mut queue = Queue { asked, next, told_to, clock, lags, ..Queue::default() };
        for saved::Ticket { id, turn, play: saved, decision, choice, overtaken, loss } in kept {
            self.check_room(0)?;
            let mut play = vec![Lanes::ZERO; self.declaration.play_len];
            restore_play(&*self.learner, &saved, &mut play)?;
            let restore = |saved| Decision::restore(&saved, &options).map(Arc::new);
            let decision = decision.map(restore).transpose()?;
            let decider = self.learner.as_decider();
            ensure!(decision.is_some() == decider.is_some(), "a ticket is another learner's");
            if let (Some(decision), Some(decider)) = (&decision, decider) {
                queue.sizes.add(decision);
                decider.count_open(decision, f64::from(turn >= next));
            }
            let is_missing = loss.is_none() && (next..told_to).contains(&turn);
            let is_in_time = overtaken <= Some(clock)
                && (loss.is_some() || overtaken.is_some() == (turn < told_to));
            let kept = Kept { id, play, decision, choice, overtaken };
            let fits = match loss {
                Some(loss) => {
                    self.check(&kept.play[..width(self.declaration.dim)], Outcome::Loss(loss))?;
                    let place = places.get(&turn).copied().unwrap_or(turn);
                    queue.held.insert((place, turn), (kept, loss));
                    (next..=told_to).contains(&place)
                        && turn < told_to
                        && (place == turn || turn < next)
                }
                None => {
                    queue.open.insert(turn, kept);
                    turn < asked && queue.turns.insert(id, turn).is_none()
                }
            };
            queue.missing += usize::from(is_missing);
            ensure!(fits && is_in_time, "a ticket is out of order");
        }
        self.queue = queue;
        Ok(())
    }
}

fn save_learner(learner: &dyn Learner) -> Result<saved::Learner> {
    let parts = learner.parts().iter().map(|part| save_learner(&**part));
    Ok(saved::Learner { state: learner.save()?, parts: parts.collect::<Result<_>>()? })
}

fn save_play(learner: &dyn Learner, play: &[Lanes]) -> saved::Play {
    let Declaration { dim, notes, .. } = learner.declaration();
    let of_part =
        |(part, start): (usize, usize)| save_play(&*learner.parts()[part], &play[start..]);
    saved::Play {
        action: unpadded(play, dim),
        notes: flat(play)[notes].to_vec(),
        parts: learner.plays_of_parts(play).into_iter().map(of_part).collect(),
    }
}

/// A note that an earlier version did not take is zero.
fn restore_play(learner: &dyn Learner, saved: &saved::Play, play: &mut [Lanes]) -> Result<()> {
    let Declaration { dim, notes, .. } = learner.declaration();
    ensure!(
        saved.action.len() == dim
            && saved.notes.len() <= notes.len()
            && saved.action.iter().chain(&saved.notes).all(|number| number.is_finite()),
        "a play does not fit the learner"
    );
    flat_mut(play)[..dim].copy_from_slice(&saved.action);
    flat_mut(play)[notes][..saved.notes.len()].copy_from_slice(&saved.notes);
    let parts = learner.plays_of_parts(play);
    ensure!(parts.len() == saved.parts.len(), "a play does not fit the learner's parts");
    parts.into_iter().zip(&saved.parts).try_for_each(|((part, start), saved)| {
        restore_play(&*learner.parts()[part], saved, &mut play[start..])
    })
}
