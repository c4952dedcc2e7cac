//! What every scale learner shares: the ceiling, the floor and the budget.
//!
//! A [`Rule`] says what fraction of the wealth to bet. The scale played is that bet, kept between
//!
//! - a ceiling, `max_norm`. A win made at the ceiling is hidden from the rule and never staked
//!   again, which keeps the rule's regret bound up to the ceiling (Cutkosky, 2020);
//! - a floor, because a scale of zero would reveal nothing about the direction.
//!
//! The budget rests on one account, `cash`, and on nothing that a rule does. Cash starts at half
//! the budget. The n-th play adds 1 / (n (n + 1)) of the other half, which covers its floor. Every
//! loss is taken from it, always rounded against the learner, and no bet can lose more than the
//! cash that other open bets leave free. So cash is never negative, and the exact sum of the
//! losses never exceeds the budget. Cash is a plain float: near 1e100, the rounding error of a
//! logarithm would be real money.

use crate::error::{MAGNITUDES, NORMS, Result, within};
use crate::learner::{Declaration, Fact, Feedback, Learner, Outcome, Part, SLACK, Trace};
use crate::math::lanes::Lanes;

/// Charged on every play, as a fraction of its worst loss, for rounding on the way here.
const ROUNDING_FEE: f64 = 1.0 / (1_u64 << 40) as f64;

/// A betting strategy, on gradients scaled into [-1, 1].
pub trait Rule: Clone + Default + Send + Sync + 'static {
    const NAME: &str;

    /// The signed fraction of wealth to bet, inside (-1, 1).
    fn fraction(&self) -> f64;

    fn observe(&mut self, gradient: f64);
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub budget: f64,
    pub lipschitz: f64,
    pub max_norm: f64,
}

impl Limits {
    pub fn checked(self) -> Result<Self> {
        within("budget", self.budget, MAGNITUDES)?;
        within("lipschitz", self.lipschitz, MAGNITUDES)?;
        within("max_norm", self.max_norm, NORMS)?;
        Ok(self)
    }

    /// The most that a unit of scale can lose: one slack for the user's rounding, one for ours.
    fn unit_loss(&self) -> f64 {
        self.lipschitz * (SLACK * SLACK)
    }
}

#[derive(Clone, Debug)]
pub struct Bettor<R> {
    rule: R,
    limits: Limits,
    /// What the rule bets a fraction of.
    wealth: f64,
    cash: f64,
    /// At least the sum of the stakes of the open plays.
    reserved: f64,
    open: u64,
    settled: u64,
}

/// The notes on a play, in the lanes after its action. All are in units of loss.
const BET: usize = 0;
const FLOOR: usize = 1;

impl<R: Rule> Bettor<R> {
    /// The limits must be [`Limits::checked`], or a share of such limits.
    pub fn part(limits: Limits) -> Result<Part> {
        let half = limits.budget / 2.0;
        let rule = R::default();
        Ok(Box::new(Self {
            rule,
            limits,
            wealth: half,
            cash: half,
            reserved: 0.0,
            open: 0,
            settled: 0,
        }))
    }

    /// The scale, the bet and the floor of a play that follows `earlier` others.
    #[inline(always)]
    fn size(&self, free_cash: f64, earlier: u64) -> (f64, f64, f64) {
        let bet = self.rule.fraction() * self.wealth.min(free_cash);
        let n = earlier as f64 + 1.0;
        let floor = self.limits.budget / (2.0 * n * (n + 1.0));
        let magnitude = (bet.abs().max(floor) / self.limits.unit_loss()).min(self.limits.max_norm);
        // Adding zero turns -0 into +0.
        (magnitude.copysign(bet + 0.0), bet, floor)
    }

    #[inline(always)]
    fn ceiling(&self) -> f64 {
        self.limits.max_norm * self.limits.unit_loss()
    }

    #[inline(always)]
    fn stake(&self, bet: f64) -> f64 {
        bet.abs().min(self.ceiling())
    }
}

/// Below any real number that rounds to `amount`, unless that would make it negative.
#[inline(always)]
fn rounded_down(amount: f64) -> f64 {
    (amount * (1.0 - 2.0 * f64::EPSILON)).max(0.0)
}

impl<R: Rule> Learner for Bettor<R> {
    fn name(&self) -> &str {
        R::NAME
    }

    fn declaration(&self) -> Declaration {
        Declaration {
            dim: 1,
            feedback: Feedback::Gradient,
            max_norm: Some(self.limits.max_norm),
            budget: Some(self.limits.budget),
            lipschitz: Some(self.limits.lipschitz),
            play_len: 2,
        }
    }

    fn draw(&mut self, play: &mut [Lanes]) -> Result<()> {
        let free_cash = (self.cash - self.reserved).max(0.0);
        let (scale, bet, floor) = self.size(free_cash, self.settled + self.open);
        self.reserved = (self.reserved + self.stake(bet)) * (1.0 + 2.0 * f64::EPSILON);
        self.open += 1;
        play[0] = Lanes::ZERO;
        (play[0][0], play[1][BET], play[1][FLOOR]) = (scale, bet, floor);
        Ok(())
    }

    fn settle(&mut self, play: &mut [Lanes], outcome: Outcome) -> Result<()> {
        let (scale, bet, floor) = (play[0][0], play[1][BET], play[1][FLOOR]);
        self.open -= 1;
        self.reserved = match self.open {
            0 => 0.0,
            _ => (self.reserved - self.stake(bet)) * (1.0 + 2.0 * f64::EPSILON),
        };
        let slope = match outcome {
            Outcome::Gradient(gradient) => gradient[0][0],
            _ => (self.limits.lipschitz * SLACK).copysign(scale),
        };
        self.settled += 1;
        let unit_loss = self.limits.unit_loss();
        let debit = slope * scale + ROUNDING_FEE * unit_loss * scale.abs();
        self.cash = rounded_down(rounded_down(self.cash + floor) - debit);

        let won_at_ceiling = (bet.abs() > self.ceiling()) & (slope * bet < 0.0);
        let gradient = slope * f64::from(u8::from(!won_at_ceiling)) / unit_loss;
        self.wealth -= gradient * bet;
        self.rule.observe(gradient);
        Ok(())
    }

    fn mean(&self, out: &mut [Lanes]) -> Result<()> {
        out[0][0] = self.size(self.cash, self.settled).0;
        Ok(())
    }

    fn fact(&self, name: &str) -> Option<Fact> {
        (name == "wealth").then(|| self.trace(&[]).wealth.into())
    }

    fn trace(&self, _play: &[Lanes]) -> Trace {
        Trace { wealth: Some(self.wealth.min(self.cash)), ..Trace::default() }
    }
}
