//! A pool's rounds over several blocks, played member by member rather than in order.

use super::interleaved::{Opponent, Team};
use super::ledger::Round;
use super::window::{Place, Window};
use crate::combine::UniformSampling;
use crate::error::Result;
use crate::learner::capabilities::{Capabilities, Trace};
use crate::learner::{Declaration, Part};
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

/// Some members, and the rounds that they are to play.
pub struct Assignment<'a> {
    window: &'a Window<'a>,
    members: Vec<(&'a mut Part, &'a mut Schedule)>,
    load: usize,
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
    /// Deals the window's rounds out to teams, which may play on any of that many threads. The pool
    /// must admit their loss vectors, and be unable to fail.
    pub fn assign<'a>(
        &'a mut self,
        pool: &'a mut UniformSampling,
        window: &'a Window,
        threads: usize,
    ) -> Vec<Assignment<'a>> {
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
        let count = members.len().div_ceil(team_size(window.dim())).next_multiple_of(threads);
        let mut teams: Vec<_> =
            (0..count).map(|_| Assignment { window, members: Vec::new(), load: 0 }).collect();
        for (member, schedule) in members {
            let Some(team) = teams.iter_mut().min_by_key(|team| team.load) else { break };
            team.load += schedule.places.len();
            team.members.push((member, schedule));
        }
        teams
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

impl Assignment<'_> {
    /// The declaration is the pool's.
    pub fn play(self, declaration: &Declaration) -> Result<()> {
        let mut plays = vec![Lanes::ZERO; self.members.len() * declaration.play_len];
        let mut rounds = TeamRounds { window: self.window, schedules: Vec::new(), turn: 0 };
        let mut with_plays = Vec::new();
        for ((member, schedule), play) in
            self.members.into_iter().zip(plays.chunks_mut(declaration.play_len))
        {
            let Schedule { places, rounds: home, .. } = schedule;
            // Moved to this thread's memory, so that threads do not write to one cache line.
            rounds.schedules.push((places, std::mem::take(home), home));
            with_plays.push((&mut **member, play));
        }
        let mut team = Team::new(with_plays, declaration.feedback);
        vectorized!(simd => rounds.play(simd, &mut team))?;
        rounds.schedules.into_iter().for_each(|(_, rounds, home)| *home = rounds);
        Ok(())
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
