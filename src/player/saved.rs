//! A player as checkpoints hold it. Plays are taken apart, so that their layout is free to change.

use super::Player;
use crate::checkpoint::saved;
use crate::error::{MOST_ROUNDS, Result, ensure, within};
use crate::learner::{Declaration, Learner, Part};
use crate::math::lanes::*;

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
}

fn save_learner(learner: &dyn Learner) -> Result<saved::Learner> {
    let parts = learner.parts().iter().map(|part| save_learner(&**part));
    Ok(saved::Learner { state: learner.save()?, parts: parts.collect::<Result<_>>()? })
}

pub fn save_play(learner: &dyn Learner, play: &[Lanes]) -> saved::Play {
    let Declaration { dim, notes, .. } = learner.declaration();
    let of_part =
        |(part, start): (usize, usize)| save_play(&*learner.parts()[part], &play[start..]);
    saved::Play {
        action: unpadded(play, dim),
        notes: flat(play)[notes].to_vec(),
        parts: learner.plays_of_parts(play).into_iter().map(of_part).collect(),
    }
}

pub fn restore_play(learner: &dyn Learner, saved: &saved::Play, play: &mut [Lanes]) -> Result<()> {
    let Declaration { dim, notes, .. } = learner.declaration();
    for (place, numbers) in [(0..dim, &saved.action), (notes, &saved.notes)] {
        let fits = numbers.len() == place.len() && numbers.iter().all(|number| number.is_finite());
        ensure!(fits, "a play does not fit the learner");
        flat_mut(play)[place].copy_from_slice(numbers);
    }
    let parts = learner.plays_of_parts(play);
    ensure!(parts.len() == saved.parts.len(), "a play does not fit the learner's parts");
    parts.into_iter().zip(&saved.parts).try_for_each(|((part, start), saved)| {
        restore_play(&*learner.parts()[part], saved, &mut play[start..])
    })
}
