//! Whether the losses have an offset.
//!
//! Unless the user says whether there is an offset, a bank with one is built now and then, and takes
//! over if it would have predicted the recent rounds better. If their actions were too alike to
//! tell, the learner is asked to play the opposite one. A learner that wrongly does without
//! can stall before that shows, so an offset is also assumed where one is likely or costs little:
//! for features far from zero, for listed rows, and for rare events. Any is dropped once it is known
//! to be near zero.

use super::Model;
use crate::filter::FilterBank;
use crate::filter::history::{CAPACITY, Source};
use crate::filter::tuning::BANK;

/// The rounds between checks on whether an offset is near zero.
const OFFSET_CHECKS: u64 = 32;
/// The rounds on which a bank with an offset is tried against one without.
const TRIAL_ROUNDS: usize = 256;
/// The first wait for such a trial, the least after a switch, and the longest.
pub const TRIAL_WAITS: [u64; 3] = [4, 1500, 5000];

impl Model {
    #[inline(always)]
    pub(super) fn review_offset(&mut self) {
        match (self.offset, self.bank.has_offset()) {
            (None, true) if self.learned.is_multiple_of(OFFSET_CHECKS) => {
                self.try_dropping_offset()
            }
            (None, false) if self.may_have_leapt() => {
                self.bank.add_offset();
                self.has_tried_offset = true;
            }
            (None, false) if self.is_trial_due() => self.try_offset(),
            _ => {}
        }
    }

    /// Whether the last two losses were outliers by about as much.
    #[inline(always)]
    fn may_have_leapt(&self) -> bool {
        let mut last =
            self.history.last(2).map(|(_, one)| one).filter(|&one| self.bank.is_outlier(one));
        last.next().zip(last.next()).is_some_and(|(one, other)| {
            (one.residual - other.residual).abs() < BANK.alike * one.residual.abs()
        }) && !self.tails.is_lopsided()
            && self.units.centres.iter().all(|&centre| centre == 0.0)
    }

    /// The loss of the action zero.
    pub fn baseline(&self) -> f64 {
        self.baseline_of(&self.bank).0
    }

    /// With its variance.
    fn baseline_of(&self, bank: &FilterBank) -> (f64, f64) {
        if bank.has_offset() { bank.predict(&self.units.zero()) } else { (0.0, 0.0) }
    }

    /// Once the tails have turned out otherwise. They may have been the offset, or have hidden one.
    pub(super) fn expects_offset(&self) -> bool {
        let has_other_reason = self.has_tried_offset
            || self.units.centres.iter().any(|&centre| centre != 0.0)
            || self.history.last(1).any(|(one, _)| one.source == Source::List);
        self.offset
            .unwrap_or(self.tails.is_lopsided() || self.bank.has_offset() && has_other_reason)
    }

    /// For the first rows.
    pub fn note_rows(&mut self) {
        if self.offset.is_none() && !self.bank.has_offset() && !self.has_tried_offset {
            self.adopt(self.rebuilt(true, CAPACITY));
        }
    }

    /// Whether the next action should be the opposite of the best, to show any offset.
    #[inline(always)]
    pub fn take_wish_for_opposite(&mut self) -> bool {
        std::mem::take(&mut self.wants_opposite)
    }

    /// Takes in how that went: its residual, in deviations.
    pub fn note_opposite(&mut self, residual: f64) {
        if self.offset.is_none() && !self.bank.has_offset() && residual * residual > BANK.surprise {
            self.try_offset();
        }
    }

    /// An offset shows best at the start and after a switch, when actions vary most.
    #[inline(always)]
    fn is_trial_due(&self) -> bool {
        let waited = self.learned - self.last_trial;
        waited >= self.trial_wait
            || waited >= TRIAL_WAITS[1]
                && waited.is_multiple_of(64)
                && (64.0..128.0).contains(&self.bank.age_of_leader())
    }

    #[cold]
    fn try_dropping_offset(&mut self) {
        let (mean, variance) = self.baseline_of(&self.bank);
        if mean * mean < variance
            && variance < BANK.small_offset * self.bank.known_variance()
            && let Some(bank) =
                self.bank.without_offset(&self.units.zero(), self.units.shapes_for(false))
        {
            (self.bank, self.last_trial, self.has_tried_offset) = (bank, self.learned, true);
            self.trial_wait = self.learned.clamp(TRIAL_WAITS[0], TRIAL_WAITS[2]);
        }
    }

    fn take_offset(&mut self) {
        self.has_tried_offset = true;
        self.adopt(self.rebuilt(true, TRIAL_ROUNDS));
    }

    /// Whether some recent action is well away from the latest. If none is, a trial would only
    /// show its own prior.
    fn actions_have_varied(&self) -> bool {
        let product = |one: &[f64], other: &[f64]| -> f64 {
            one.iter().zip(other).zip(&self.units.shape).map(|((a, b), shape)| a * b * shape).sum()
        };
        let mut actions = self.history.last(TRIAL_ROUNDS).map(|(one, _)| one.action);
        let Some(latest) = actions.clone().last() else { return false };
        let square = product(latest, latest);
        actions.any(|action| (product(action, latest) - square).abs() > 0.25 * square)
    }

    #[cold]
    fn try_offset(&mut self) {
        let is_scheduled = self.learned - self.last_trial >= self.trial_wait;
        if is_scheduled {
            self.trial_wait = (self.trial_wait * 3).min(TRIAL_WAITS[2]);
        }
        self.last_trial = self.learned;
        if self.bank.has_rare_events() && !self.has_tried_offset {
            return self.take_offset();
        }
        // Each opposite costs twice a round's gain, so after the first rounds they are rare.
        let is_time = self.history.len() < super::FIRST_ROUNDS as usize
            || is_scheduled && self.trial_wait == TRIAL_WAITS[2];
        if !self.actions_have_varied() {
            self.wants_opposite = is_time;
            return;
        }
        // The other bank's prior must allow that it is theta that explains the losses' level.
        let level = self.typical_loss(false, TRIAL_ROUNDS).1;
        let (other, predictions) = self.rebuilt_with(level, true, TRIAL_ROUNDS);
        // A new bank is not blamed for what the old one had already learned.
        let unfair = if self.learned > TRIAL_ROUNDS as u64 { predictions.len() / 4 } else { 1 };
        let gain = self.gain_of(&predictions, unfair);
        let (mean, variance) = self.baseline_of(&other);
        let clarity = mean * mean / (BANK.clear_offset * variance);
        let bar = match mean > 0.0 {
            // One above zero makes this bank fail loudly. One below can pass for theta.
            true => BANK.offset_evidence * BANK.positive_offset,
            false if clarity > 2.0 && predictions.len() > 10 => f64::NEG_INFINITY,
            false => BANK.offset_evidence,
        };
        if gain > bar && clarity > 1.0 {
            self.take_offset();
        } else {
            self.wants_opposite = is_time && variance > BANK.unclear_offset * level;
        }
    }
}
