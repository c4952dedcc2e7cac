//! What every scale learner shares: the ceiling, the floor and the budget.
//!
//! A [`Rule`] says what fraction of the wealth to bet. The scale played is that bet, kept between
//!
//! - a ceiling, `max_norm`. A win made at the ceiling is hidden from the rule and never raises a
//!   bet, which keeps the rule's regret bound up to the ceiling (Cutkosky, 2020);
//! - a floor, because a scale of zero would reveal nothing about the direction.
//!
//! The budget rests on one account, `cash`, and on nothing that a rule does. Cash starts at half
//! the budget. The n-th play adds 1 / (n (n + 1)) of the other half, which covers its floor. Every
//! loss is taken from it, always rounded against the learner, and no bet can lose more than the
//! cash that other open bets leave free. So cash is never negative, and the exact sum of the
//! losses never exceeds the budget. Cash is a plain float: near 1e100, the rounding error of a
//! logarithm would be real money.

use std::ops::RangeInclusive;

use serde::Deserialize;

use crate::error::{MAGNITUDES, MOST_ROUNDS, NORMS, Result, ensure, within};
use crate::learner::capabilities::{Capabilities, Fact, Trace};
use crate::learner::{Declaration, Feedback, Learner, Outcome, Part, SLACK};
use crate::math::lanes::Lanes;
use crate::math::{larger, smaller};
use crate::saved;
use crate::sets::Bounds;

/// Charged on every play, as a fraction of its worst loss, for rounding on the way here.
const ROUNDING_FEE: f64 = 1.0 / (1_u64 << 40) as f64;

/// Wealth that reached zero could never grow again.
const LEAST_WEALTH: f64 = 1e-200;

/// Where a sum of one small number a round must lie.
pub const COUNTS: RangeInclusive<f64> = 0.0..=1e20;

/// A betting strategy, on gradients scaled into [-1, 1].
pub trait Rule: Clone + Default + Send + Sync + 'static {
    const NAME: &str;

    /// The signed fraction of wealth to bet, inside (-1, 1).
    fn fraction(&self) -> f64;

    /// What that is a fraction of.
    fn capital(&self, wealth: f64, _initial: f64) -> f64 {
        wealth
    }

    fn observe(&mut self, gradient: f64);

    fn save(&self) -> saved::Rule;

    fn is_valid(&self) -> bool;
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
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
// Members on different threads must not share a cache line.
#[repr(align(64))]
pub struct Bettor<R> {
    rule: R,
    limits: Limits,
    /// Whether the scale must be positive. A win on a negative bet is then hidden from the rule.
    one_sided: bool,
    /// What the rule bets a fraction of.
    wealth: f64,
    cash: f64,
    /// At least the sum of the stakes of the open plays.
    reserved: f64,
    open: u64,
    settled: u64,
    /// The part of the free cash that is left for the rest of a batch.
    held_back: f64,
}

/// The notes on a play, in the lanes after its action. All are in units of loss.
const BET: usize = 0;
const FLOOR: usize = 1;

impl<R: Rule> Bettor<R> {
    pub fn new(limits: Limits) -> Self {
        let (rule, half) = (R::default(), limits.budget / 2.0);
        Self {
            rule,
            limits,
            wealth: half,
            cash: half,
            reserved: 0.0,
            open: 0,
            settled: 0,
            one_sided: false,
            held_back: 0.0,
        }
    }

    pub fn one_sided(limits: Limits) -> Self {
        Self { one_sided: true, ..Self::new(limits) }
    }

    /// The scale, the bet and the floor of a play that follows `earlier` others.
    #[inline(always)]
    fn size(&self, free_cash: f64, earlier: u64) -> (f64, f64, f64) {
        let capital = self.rule.capital(self.wealth, self.limits.budget / 2.0);
        let bet = self.rule.fraction() * smaller(capital, free_cash);
        let n = earlier as i64 as f64 + 1.0;
        let floor = self.limits.budget / (2.0 * n * (n + 1.0));
        let magnitude = smaller(
            larger(self.placed(bet).abs(), floor) * (1.0 / self.limits.unit_loss()),
            self.limits.max_norm,
        );
        // Adding zero turns -0 into +0.
        (magnitude.copysign(self.placed(bet) + 0.0), bet, floor)
    }

    /// As much of the bet as the limits on the scale allow.
    #[inline(always)]
    fn placed(&self, bet: f64) -> f64 {
        let ceiling = self.limits.max_norm * self.limits.unit_loss();
        larger(smaller(bet, ceiling), if self.one_sided { 0.0 } else { -ceiling })
    }
}

/// Below any real number that rounds to `amount`, unless that would make it negative.
#[inline(always)]
fn rounded_down(amount: f64) -> f64 {
    larger(amount * (1.0 - 2.0 * f64::EPSILON), 0.0)
}

#[inline(always)]
fn rounded_up(amount: f64) -> f64 {
    amount * (1.0 + 2.0 * f64::EPSILON)
}

impl<R: Rule> Bettor<R> {
    #[inline(always)]
    fn place_bet(&mut self, play: &mut [Lanes]) {
        let free_cash = larger(self.cash - self.reserved, 0.0) * (1.0 - self.held_back);
        let (scale, bet, floor) = self.size(free_cash, self.settled + self.open);
        self.reserved = rounded_up(self.reserved + self.placed(bet).abs());
        self.open += 1;
        (play[0], play[1][BET], play[1][FLOOR]) = (Lanes::first(scale), bet, floor);
    }

    #[inline(always)]
    fn settle_bet(&mut self, play: &[Lanes], outcome: Outcome) {
        let (scale, bet, floor) = (play[0][0], play[1][BET], play[1][FLOOR]);
        self.open = self.open.saturating_sub(1);
        self.reserved =
            if self.open == 0 { 0.0 } else { rounded_up(self.reserved - self.placed(bet).abs()) };
        let slope = match outcome {
            Outcome::Gradient(gradient) => gradient[0][0],
            Outcome::Cancelled => return,
            _ => (self.limits.lipschitz * SLACK).copysign(scale),
        };
        self.settled += 1;
        let unit_loss = self.limits.unit_loss();
        let debit = slope * scale + ROUNDING_FEE * unit_loss * scale.abs();
        self.cash = rounded_down(rounded_down(self.cash + floor) - debit);

        let won_past_limit = (self.placed(bet) != bet) & (slope * bet < 0.0);
        let gradient = slope * f64::from(u8::from(!won_past_limit)) * (1.0 / unit_loss);
        // Late bets were sized on an earlier wealth. None may take more of today's than a new one.
        let least = self.wealth * (1.0 - (gradient * self.rule.fraction()).abs());
        self.wealth = larger(self.wealth - gradient * bet, larger(least, LEAST_WEALTH));
        self.rule.observe(gradient);
    }

    pub fn restore(rule: R, saved: &saved::Bettor) -> Result<Part> {
        let saved::Bettor {
            budget,
            lipschitz,
            max_norm,
            one_sided,
            wealth,
            cash,
            reserved,
            open,
            settled,
            ..
        } = *saved;
        within("budget", budget, 1e-60..=*MAGNITUDES.end())?;
        let limits = Limits { budget, ..Limits { budget: 1.0, lipschitz, max_norm }.checked()? };
        for amount in [wealth, cash, reserved] {
            within("an account", amount, 0.0..=1e250)?;
        }
        within("plays", open.max(settled), 0..=MOST_ROUNDS)?;
        ensure!(rule.is_valid(), "a betting rule is out of range");
        Ok(Box::new(Self {
            rule,
            limits,
            one_sided,
            wealth,
            cash,
            reserved,
            open,
            settled,
            held_back: 0.0,
        }))
    }
}

impl<R: Rule> Learner for Bettor<R> {
    fn name(&self) -> &str {
        R::NAME
    }

    fn declaration(&self) -> Declaration {
        let Limits { budget, lipschitz, max_norm } = self.limits;
        let mut declaration = Declaration::new(1, Feedback::Gradient, Some(max_norm), 2);
        if self.one_sided {
            declaration.action_set = Bounds { low: vec![0.0], high: vec![max_norm] }.into();
        }
        Declaration {
            budget: Some(budget),
            lipschitz: Some(lipschitz),
            is_scalar: true,
            ..declaration
        }
    }

    fn draw(&mut self, play: &mut [Lanes]) -> Result<()> {
        self.place_bet(play);
        Ok(())
    }

    fn settle(&mut self, play: &mut [Lanes], outcome: Outcome) -> Result<()> {
        self.settle_bet(play, outcome);
        Ok(())
    }

    fn mean(&self, out: &mut [Lanes]) -> Result<()> {
        out[0] = Lanes::first(self.size(self.cash, self.settled).0);
        Ok(())
    }

    fn save(&self) -> Result<saved::State> {
        let Self { limits, one_sided, wealth, cash, reserved, open, settled, .. } = *self;
        let (Limits { budget, lipschitz, max_norm }, rule) = (limits, self.rule.save());
        Ok(saved::State::Bettor(saved::Bettor {
            rule,
            budget,
            lipschitz,
            max_norm,
            one_sided,
            wealth,
            cash,
            reserved,
            open,
            settled,
        }))
    }
}

impl<R: Rule> Capabilities for Bettor<R> {
    fn split_stake(&mut self, count: f64) {
        self.held_back = 1.0 - 1.0 / count;
    }

    fn trace(&self, _play: &[Lanes]) -> Trace {
        Trace { wealth: Some(smaller(self.wealth, self.cash)), ..Trace::default() }
    }

    fn fact(&self, name: &str) -> Option<Fact> {
        (name == "wealth").then(|| self.trace(&[]).wealth.into())
    }
}
