//! A pool's rounds over several blocks, played member by member rather than in order.

use rayon::prelude::*;

use super::interleaved::{Opponent, Team};
use super::ledger::Round;
use super::window::{Place, Window};
use crate::capabilities::{Capabilities, Trace};
use crate::combine::UniformSampling;
use crate::error::Result;
use crate::learner::{Learner, Part};
use crate::math::lanes::*;

/// One member's rounds, and how they went.
#[derive(Clone, Default)]
struct Schedule {
    places: Vec<Place>,
    rounds: Vec<Round>,
    /// How many of `rounds` have been read.
    read: usize,
}

#[derive(Default)]
pub struct Pooled {
    schedules: Vec<Schedule>,
    /// Who plays each round.
    order: Vec<u16>,
}

/// A team's share of the rounds.
struct TeamRounds<'a> {
    window: &'a Window<'a>,
    /// Each member's places, its rounds so far, and where those belong in the end.
    schedules: Vec<(&'a [Place], Vec<Round>, &'a mut Vec<Round>)>,
    turn: usize,
}

impl Opponent for TeamRounds<'_> {
    #[inline(always)]
    fn loss_vector(&self, member: usize) -> &[Lanes] {
        let (block, row) = self.window.at(self.schedules[member].0[self.turn]);
        block.row(row)
    }

    #[inline(always)]
    fn record<S: Simd>(
        &mut self,
        simd: S,
        member: usize,
        action: &[Lanes],
        loss: f64,
        trace: Trace,
    ) {
        let (places, rounds, _) = &mut self.schedules[member];
        let (block, row) = self.window.at(places[self.turn]);
        let expected_loss = block.expected_loss(simd, self.window.edge, row, action);
        rounds.push(Round { loss, expected_loss, trace });
    }
}

/// The most members whose state fits the first-level cache together.
fn team_size(dim: usize) -> usize {
    (64 / (8 + width(dim))).max(1)
}

impl Pooled {
    /// Plays the window's rounds. The pool must admit their loss vectors, and be unable to
    /// fail. With more than one thread, this must be called within a rayon pool.
    pub fn play(
        &mut self,
        pool: &mut UniformSampling,
        window: &Window,
        threads: usize,
    ) -> Result<()> {
        let declaration = pool.declaration();
        self.schedules.resize_with(pool.parts().len(), Schedule::default);
        for schedule in &mut self.schedules {
            schedule.places.clear();
            schedule.rounds.clear();
            schedule.read = 0;
        }
        self.order.clear();
        for &place in &window.places {
            let member = pool.sample_member();
            self.schedules[member].places.push(place);
            self.order.push(member as u16);
        }

        // With the busiest first, those who still have a round to play are always the first few.
        let mut members: Vec<_> = pool.parts_mut().iter_mut().zip(&mut self.schedules).collect();
        members.sort_by_key(|(_, schedule)| std::cmp::Reverse(schedule.places.len()));
        let count = members.len().div_ceil(team_size(declaration.dim)).next_multiple_of(threads);
        let mut teams: Vec<_> = (0..count).map(|_| (0, Vec::new(), Vec::new())).collect();
        for (member, Schedule { places, rounds, .. }) in members {
            let Some((load, members, schedules)) = teams.iter_mut().min_by_key(|team| team.0)
            else {
                break;
            };
            *load += places.len();
            members.push(member);
            // Moved out, so that threads do not write to each other's cache lines.
            schedules.push((&places[..], std::mem::take(rounds), rounds));
        }
        let play = |(_, members, schedules): (_, Vec<&mut Part>, _)| {
            let mut plays = vec![Lanes::ZERO; members.len() * declaration.play_len];
            let with_plays = members
                .into_iter()
                .map(|member| &mut **member)
                .zip(plays.chunks_mut(declaration.play_len));
            let mut team = Team::new(with_plays.collect(), declaration.feedback);
            let mut rounds = TeamRounds { window, schedules, turn: 0 };
            vectorized!(simd => rounds.play(simd, &mut team))?;
            rounds.schedules.into_iter().for_each(|(_, rounds, home)| *home = rounds);
            Ok(())
        };
        if threads > 1 {
            teams.into_par_iter().try_for_each(play)
        } else {
            teams.into_iter().try_for_each(play)
        }
    }

    /// How round number `index` went. Rounds must be read in order.
    #[inline(always)]
    pub fn round(&mut self, index: usize) -> Round {
        let member = usize::from(self.order[index]);
        let schedule = &mut self.schedules[member];
        let round = schedule.rounds[schedule.read];
        schedule.read += 1;
        Round { trace: Trace { member, ..round.trace }, ..round }
    }
}

impl TeamRounds<'_> {
    #[inline(always)]
    fn play<S: Simd>(&mut self, simd: S, team: &mut Team) -> Result<()> {
        for count in (1..=self.schedules.len()).rev() {
            while self.turn < self.schedules[count - 1].0.len() {
                team.play(simd, count, self)?;
                self.turn += 1;
            }
        }
        Ok(())
    }
}
