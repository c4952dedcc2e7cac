//! The run loop on a bowl, which also keeps the knobs' curves.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::bowl::{Bowl, REACH, Reading};
use super::ledger::{Ledger, Round};
use super::run::{check_fit, new_ledger};
use super::sequence::{Block, Sequence, locate};
use crate::error::{Error, Result};
use crate::learner::{Declaration, Feedback, Outcome, SLACK};
use crate::math::lanes::*;
use crate::player::Player;
use crate::sets::ActionSet;

/// Only this many knobs have curves, so that a result stays small in any dimension.
const MOST_KNOBS: usize = 100;

/// A row of `knobs` numbers for each point of the ledger's curves.
pub struct KnobCurves {
    pub knobs: usize,
    pub action: Vec<f64>,
    pub optimum: Vec<f64>,
    /// The learner's mean once it has learned from that round, if it has one.
    pub mean: Option<Vec<f64>>,
}

/// Why the learner cannot play a bowl, if it cannot.
pub fn objection(declaration: &Declaration) -> Option<String> {
    let Declaration { dim, feedback, ref action_set, max_norm, budget, lipschitz, .. } =
        *declaration;
    let is_too_narrow = |&knob: &usize| {
        let (low, high) = action_set.range(knob);
        low > -REACH || high < REACH
    };
    if let ActionSet::Simplex { .. } = action_set {
        return Some("it picks among options, and a bowl needs a number for each knob".into());
    }
    if let Some(knob) = (0..dim).find(is_too_narrow) {
        let (low, high) = action_set.range(knob);
        return Some(format!(
            "it keeps knob {knob} between {low:?} and {high:?}, and the optimum may be anywhere \
             from -{REACH} to {REACH}; give it the box from -1 to 1, or the unit ball"
        ));
    }
    if budget.is_some() {
        return Some("its budget holds only for linear losses, and a bowl's are quadratic".into());
    }
    match (feedback, lipschitz) {
        (Feedback::Full, _) => {
            Some("it takes the whole loss function, and a bowl gives a loss or a gradient".into())
        }
        (Feedback::Bandit, Some(_)) => Some(
            "its lipschitz assumes exact linear losses, and a bowl's are quadratic; \
             BanditGradientDescent and PBGD take a loss_bound in its place"
                .into(),
        ),
        (Feedback::Gradient, Some(allowed)) => {
            let steepest = Bowl::steepest(max_norm.unwrap_or(f64::INFINITY));
            (steepest > allowed * SLACK)
                .then(|| format!("its lipschitz is {allowed:?}, and gradients reach {steepest:.3}"))
        }
        (_, None) => None,
    }
}

pub struct BowlRun<'a> {
    bowl: &'a Bowl,
    /// Those still to play.
    rounds: Range<u64>,
    block: Block,
    /// That of the last round in the ledger, and room for the next.
    actions: [Vec<Lanes>; 2],
    gap: Vec<Lanes>,
    gradient: Vec<Lanes>,
    ledger: Ledger,
    curves: KnobCurves,
}

impl<'a> BowlRun<'a> {
    pub fn new(
        player: &mut Player,
        has_mean: bool,
        bowl: &'a Bowl,
        rounds: Range<u64>,
    ) -> Result<Self> {
        let (dim, declaration) = (bowl.dim, player.declaration());
        check_fit("the bowl", dim, bowl.course.horizon(), declaration.dim, &rounds)?;
        if let Some(reason) = objection(declaration) {
            return Err(Error::Value(format!("this learner cannot play a bowl: {reason}")));
        }
        let mut ledger = new_ledger(player, rounds.end - rounds.start, false);
        ledger.baseline = bowl.baseline;
        let (knobs, mean) = (dim.min(MOST_KNOBS), has_mean.then(Vec::new));
        Ok(Self {
            bowl,
            rounds,
            block: Block::new(bowl.course.dim()),
            actions: [zeros(dim), zeros(dim)],
            gap: zeros(dim),
            gradient: zeros(dim),
            ledger,
            curves: KnobCurves { knobs, action: Vec::new(), optimum: Vec::new(), mean },
        })
    }

    /// Plays until the end, or for about `patience`, and returns how many rounds it has played in
    /// all. After an error, the player is as it was after the last round in the ledger.
    pub fn advance(&mut self, player: &mut Player, patience: Duration) -> Result<u64> {
        let (started, course) = (Instant::now(), &self.bowl.course);
        while !self.rounds.is_empty() && started.elapsed() < patience {
            let (index, mut rows) = locate(course.dim(), self.rounds.start, self.rounds.end);
            course.fill(index, rows.end, &mut self.block);
            rows.try_for_each(|row| self.play(player, row))?;
        }
        Ok(self.ledger.rounds)
    }

    fn play(&mut self, player: &mut Player, row: usize) -> Result<()> {
        let Self { bowl, block, actions: [_, action], gap, gradient, ledger, .. } = self;
        action.copy_from_slice(player.act()?);
        let Reading { excess, observed } = bowl.read(block, row, action, gap)?;
        player.update(if player.declaration().feedback == Feedback::Gradient {
            bowl.gradient(gap, gradient);
            Outcome::Gradient(gradient)
        } else {
            Outcome::Loss(observed)
        })?;
        vectorized!(simd => ledger.follow(simd, bowl.optimum(block, row)));
        let round = Round { loss: excess, expected_loss: excess, trace: player.trace() };
        ledger.enter(round, (0.0, 0.0));
        self.actions.swap(0, 1);
        self.rounds.start += 1;
        self.keep_up(player)
    }

    /// Gives the knobs' curves a point if the ledger's have gained one.
    fn keep_up(&mut self, player: &mut Player) -> Result<()> {
        let KnobCurves { knobs, ref mut action, ref mut optimum, ref mut mean } = self.curves;
        if action.len() == self.ledger.points() * knobs {
            return Ok(());
        }
        action.extend(&flat(&self.actions[0])[..knobs]);
        optimum.extend(&flat(self.ledger.comparator())[..knobs]);
        // If the user's code fails here, that curve is dropped rather than left a point short.
        if let Some(mut means) = mean.take() {
            means.extend(&flat(&player.mean()?)[..knobs]);
            *mean = Some(means);
        }
        Ok(())
    }

    /// Ends the curves at the last round played. They are whole even if that gives an error.
    pub fn close(mut self, player: &mut Player) -> (Ledger, KnobCurves, Result<()>) {
        self.ledger.close();
        let closed = self.keep_up(player);
        (self.ledger, self.curves, closed)
    }
}
