//! The score of a run: losses, regret and the comparator's movement, with thinned curves.

use crate::learner::capabilities::Trace;
use crate::math::lanes::*;
use crate::math::sum::CompensatedSum;
use crate::math::vector::{add_scaled, distance, dot, norm};
use crate::sets::ActionSet;

/// Curves have at most this many points, however long the run.
const CURVE_POINTS: u64 = 1000;

/// What one round's play leaves for the ledger.
#[derive(Clone, Copy, Debug, Default)]
pub struct Round {
    pub loss: f64,
    /// The loss without its noise, where the environment knows it.
    pub expected_loss: f64,
    pub trace: Trace,
}

#[derive(Clone, Debug, Default)]
pub struct Curves {
    pub rounds: Vec<u64>,
    pub loss: Vec<f64>,
    pub regret: Vec<f64>,
    pub expected_regret: Vec<f64>,
    /// One entry for each member at each point; zero for a member without wealth.
    pub wealth: Vec<f64>,
    /// One entry for each member at each point.
    pub direction_regret: Vec<f64>,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub plays: u64,
    pub wealth: Option<f64>,
    /// The radius of the ball that its directions lie in, if they lie in one.
    direction_radius: Option<f64>,
    direction_loss: f64,
    comparator_loss: f64,
    loss_vector: Vec<Lanes>,
}

impl Member {
    pub fn new(wealth: Option<f64>, directions: &ActionSet) -> Self {
        let direction_radius = directions.is_round().then(|| directions.range(0).1);
        Self {
            plays: 0,
            wealth,
            direction_radius,
            direction_loss: 0.0,
            comparator_loss: 0.0,
            loss_vector: Vec::new(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Ledger {
    pub rounds: u64,
    pub switches: u64,
    pub path_length: f64,
    pub members: Vec<Member>,
    /// A part of every loss that is left out of those entered, so that it cannot round regret away.
    pub baseline: f64,
    /// The set, if the comparator is its best fixed action in hindsight.
    hindsight: Option<ActionSet>,
    comparator: Vec<Lanes>,
    comparator_norm: f64,
    /// Room for the sum of the losses.
    loss_vector: Vec<Lanes>,
    loss: CompensatedSum,
    comparator_loss: f64,
    expected_regret: f64,
    curves: Curves,
    stride: u64,
    next_point: u64,
}

impl Ledger {
    /// For a run of `planned` rounds.
    pub fn new(
        dim: usize,
        planned: u64,
        mut members: Vec<Member>,
        hindsight: Option<ActionSet>,
    ) -> Self {
        let comparator_norm = hindsight.as_ref().map_or(0.0, |set| set.radius().unwrap_or(1.0));
        if hindsight.is_some() {
            members.iter_mut().for_each(|member| member.loss_vector = zeros(dim));
        }
        let stride = planned.div_ceil(CURVE_POINTS).max(1);
        Self {
            rounds: 0,
            switches: 0,
            path_length: 0.0,
            members,
            baseline: 0.0,
            hindsight,
            comparator: zeros(dim),
            comparator_norm,
            loss_vector: zeros(dim),
            loss: CompensatedSum::default(),
            comparator_loss: 0.0,
            expected_regret: 0.0,
            curves: Curves::default(),
            stride,
            next_point: stride,
        }
    }

    /// Sets the comparator for the coming rounds.
    #[inline(always)]
    pub fn follow<S: Simd>(&mut self, simd: S, comparator: &[Lanes]) {
        if self.comparator == comparator {
            return;
        }
        if self.rounds > 0 {
            self.switches += 1;
            self.path_length += distance(simd, comparator, &self.comparator);
        }
        self.comparator.copy_from_slice(comparator);
        self.comparator_norm = self.comparator_norm.max(norm(simd, comparator));
    }

    /// Counts a loss vector towards the comparator in hindsight, before its round is entered.
    #[inline(always)]
    pub fn remember<S: Simd>(&mut self, simd: S, member: usize, row: &[Lanes]) {
        add_scaled(simd, &mut self.members[member].loss_vector, 1.0, row);
    }

    /// The comparator's loss comes with its expectation.
    #[inline(always)]
    pub fn enter(&mut self, round: Round, (comparator_loss, expected): (f64, f64)) {
        self.expected_regret += round.expected_loss - expected;
        self.rounds += 1;
        self.loss.add(round.loss);
        self.comparator_loss += comparator_loss;
        let member = &mut self.members[round.trace.member];
        member.plays += 1;
        member.wealth = round.trace.wealth;
        member.direction_loss += round.loss / round.trace.scale;
        member.comparator_loss += comparator_loss;
        if self.rounds == self.next_point {
            self.next_point += self.stride;
            self.add_point();
        }
    }

    #[cold]
    fn add_point(&mut self) {
        self.choose_in_hindsight();
        let regret = self.regret();
        self.curves.rounds.push(self.rounds);
        self.curves.loss.push(self.total_loss());
        self.curves.regret.push(regret);
        self.curves.expected_regret.push(self.expected_regret);
        for member in &self.members {
            let regret = self.direction_regret(member);
            self.curves.direction_regret.push(regret);
            self.curves.wealth.push(member.wealth.unwrap_or(0.0));
        }
    }

    /// Takes as comparator the best action against the sum of the losses so far.
    fn choose_in_hindsight(&mut self) {
        let Some(set) = &self.hindsight else { return };
        vectorized!(simd => {
            self.loss_vector.fill(Lanes::ZERO);
            for member in &self.members {
                add_scaled(simd, &mut self.loss_vector, 1.0, &member.loss_vector);
            }
            self.comparator_loss = set.best_against(simd, &self.loss_vector, &mut self.comparator);
            match &mut self.members[..] {
                [only] => only.comparator_loss = self.comparator_loss,
                members => for member in members {
                    member.comparator_loss = dot(simd, &member.loss_vector, &self.comparator);
                },
            }
        });
    }

    /// Ends the curves at the last round entered.
    pub fn close(&mut self) -> &Curves {
        if self.curves.rounds.last().copied().unwrap_or(0) < self.rounds {
            self.add_point();
        }
        &self.curves
    }

    /// How many the curves have so far.
    pub fn points(&self) -> usize {
        self.curves.rounds.len()
    }

    pub fn comparator(&self) -> &[Lanes] {
        &self.comparator
    }

    pub fn total_loss(&self) -> f64 {
        self.loss.value() + self.baseline * self.rounds as f64
    }

    pub fn regret(&self) -> f64 {
        self.loss.value() - self.comparator_loss
    }

    pub fn expected_regret(&self) -> f64 {
        self.expected_regret
    }

    /// The regret of the member's directions on its own rounds. If they lie in a ball, the
    /// comparator is shrunk or stretched to fit it.
    pub fn direction_regret(&self, member: &Member) -> f64 {
        let fitted =
            |radius| member.comparator_loss / self.comparator_norm.max(f64::MIN_POSITIVE) * radius;
        member.direction_loss - member.direction_radius.map_or(member.comparator_loss, fitted)
    }
}
