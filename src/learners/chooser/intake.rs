//! Which outcomes are learned from, and when.
//!
//! One that is far beyond all others may be a mistake, so it is held until two more have come about as
//! far. From then on they count in full, as the mean demands. Several loud outcomes in a row on one
//! side are a leap of the level or the scale, which no filter expects, and the means start again.

use super::Chooser;
use crate::choice::Decision;
use crate::math::lanes::*;

/// Outcomes are measured from the median of this many, so that the first cannot be an absurd origin.
/// As many loud ones in a row are a leap.
const FIRST_OUTCOMES: usize = 5;
/// A gain that is held may be a jackpot, unless it is this many times too far out.
const ABSURD: f64 = 1e4;

#[derive(Clone, Debug)]
pub struct Held {
    pub decision: Decision,
    /// Not measured from the origin.
    pub gain: f64,
    /// How far out it was.
    pub size: f64,
}

impl Chooser {
    /// It comes after those of `overtaken` later rounds, if that is known. Only one in order can be a leap.
    #[inline(always)]
    pub(super) fn admit(&mut self, decision: &Decision, gain: f64, overtaken: Option<u64>) {
        let hold = |size| Held { decision: decision.clone(), gain, size };
        let Some(origin) = self.origin else {
            self.held.push(hold(0.0));
            if self.held.len() >= FIRST_OUTCOMES {
                self.begin_with_held();
            }
            return;
        };
        let id = decision.options.id(decision.index);
        let side = if overtaken == Some(0) { self.model.loudness(id, gain - origin) } else { 0 };
        self.streak =
            if side == self.streak.signum() { self.streak.saturating_add(side) } else { side };
        let (size, limit) = (self.model.measure(gain - origin), self.model.limit());
        if usize::from(self.streak.unsigned_abs()) >= FIRST_OUTCOMES {
            self.held.push(hold(size));
            self.held.drain(..self.held.len().saturating_sub(FIRST_OUTCOMES));
            return self.start_again();
        }
        if self.streak.unsigned_abs() < 2 {
            while let Some(place) = self.held.iter().position(|held| held.size <= limit) {
                let held = self.held.remove(place);
                self.take_in(&held.decision, held.gain - origin, 0);
            }
        }
        match side == 0 && size <= limit {
            true => self.take_in(decision, gain - origin, overtaken.unwrap_or(0)),
            false => self.held.push(hold(size)),
        }
        if self.model.has_fallen_quiet() {
            self.held.clear();
            self.start_again();
        }
    }

    #[cold]
    fn start_again(&mut self) {
        self.model.forget_means();
        (self.origin, self.streak) = (None, 0);
        if !self.held.is_empty() {
            self.begin_with_held();
        }
    }

    #[cold]
    fn begin_with_held(&mut self) {
        self.origin = Some(self.median());
        for held in std::mem::take(&mut self.held) {
            self.admit(&held.decision, held.gain, None);
        }
    }

    /// That of the first outcomes, or zero.
    pub(super) fn median(&self) -> f64 {
        let mut gains: Vec<_> = self.held.iter().map(|held| held.gain).collect();
        gains.sort_unstable_by(f64::total_cmp);
        gains.get(gains.len() / 2).copied().unwrap_or(0.0)
    }

    /// How many of that option's outcomes are held, and may be jackpots.
    #[inline(always)]
    pub(super) fn jackpots(&self, id: u64) -> i32 {
        let is_jackpot = |Held { decision, gain, size }: &&Held| {
            decision.options.id(decision.index) == id
                && Some(*gain) > self.origin
                && (1.0..ABSURD).contains(&(size / self.model.limit()))
        };
        self.held.iter().filter(is_jackpot).count() as i32
    }

    /// `gain` is measured from the origin.
    fn take_in(
        &mut self,
        Decision { options, context, index, .. }: &Decision,
        gain: f64,
        overtaken: u64,
    ) {
        if !context.all.is_empty() || !options.features.all.is_empty() {
            self.context_words.note_categories(&context.all);
            self.context_words.note_numbers(&context.all);
            self.option_words.note_categories(options.features_of(*index));
            // Units are those of what is offered. What is chosen may hardly vary.
            self.option_words
                .note_numbers(options.features_of(self.model.learned() as usize % options.len()));
        }
        self.set_context(context);
        self.set_terms(options, *index);
        vectorized!(simd => self.model.learn(simd, options.id(*index), &self.terms, &self.context, gain, overtaken));
    }
}
