//! A filter bank, and the assumptions that it is built on: the scale of the losses, the units of
//! the features, whether large residuals count, and whether there is an offset.
//!
//! A bank cannot change those as it goes. So when one turns out to be wrong, a new bank is built
//! from the recent rounds.
//!
//! In many dimensions its covariances are diagonal while the learner makes its own actions, which
//! vary one coordinate much like another. Listed rows may be correlated, so they get dense ones.

mod offset;
mod units;

use serde::{Deserialize, Serialize};

use super::bank::FilterBank;
use super::history::{CAPACITY, History, Observation, Prediction, Source, capacity};
use super::tails::Tails;
use super::{Form, NARROW, WIDEST_DENSE};
use crate::error::{MOST_ROUNDS, Result, all_within, ensure};
use crate::filter::tuning::BANK;
use crate::math::lanes::*;
use crate::saved;
use offset::TRIAL_WAITS;
use units::Units;

/// In the first rounds, a change of units is worth building the bank again.
const FIRST_ROUNDS: u64 = 40;
/// The first scale is checked at each of this many changes in the loss.
const FIRST_CHANGES: u64 = 8;
/// A squared scale is wrong if it is this many times too small, or too large. Too small a prior is
/// the slower to mend itself.
const FAR_OFF: (f64, f64) = (10.0, 1e3);
/// The rounds that a switch needs to show itself, after a large residual.
const SWITCH_SHOWS: u64 = 12;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Model {
    bank: FilterBank,
    /// Whether there is an offset, if the user has said.
    offset: Option<bool>,
    units: Units,
    history: History,
    tails: Tails,
    learned: u64,
    changes: u64,
    /// The squared scale that the bank began with, or zero.
    first_square: f64,
    /// Whether the units have changed under it.
    is_stale: bool,
    /// Whether the losses have settled if there is one, at least once.
    has_tried_offset: bool,
    /// Whether the actions have been too alike to tell an offset from theta.
    wants_opposite: bool,
    last_trial: u64,
    trial_wait: u64,
}

impl Model {
    pub fn new(centres: Vec<f64>, shape: Vec<f64>, offset: Option<bool>) -> Self {
        let has_offset = offset.unwrap_or(centres.iter().any(|&centre| centre != 0.0));
        let (units, (history, tails)) = (Units::new(centres, shape), Default::default());
        let form = if units.shape.len() <= NARROW { Form::Dense } else { Form::Diagonal };
        Self {
            bank: units.new_bank(form, has_offset),
            offset,
            units,
            history,
            tails,
            learned: 0,
            changes: 0,
            first_square: 0.0,
            is_stale: false,
            has_tried_offset: false,
            wants_opposite: false,
            last_trial: 0,
            trial_wait: TRIAL_WAITS[0],
        }
    }

    pub fn bank(&self) -> &FilterBank {
        &self.bank
    }

    /// The bank, and one over each feature's usual square.
    pub fn beliefs(&mut self) -> (&mut FilterBank, &[f64]) {
        (&mut self.bank, &self.units.shape)
    }

    /// Whether a large residual may yet turn out to be of a kind that recurs.
    pub fn has_few_outliers(&self) -> bool {
        self.tails.are_few()
    }

    pub fn floats(&self) -> usize {
        let dim = self.units.shape.len();
        self.bank.floats() + capacity(dim) * (dim + 8)
    }

    #[inline(always)]
    pub fn centres(&self) -> &[f64] {
        &self.units.centres
    }

    #[inline(always)]
    pub fn shape(&self, index: usize) -> f64 {
        self.units.shape[index]
    }

    /// Every action so far, while centres can still move.
    pub fn first_actions(&self) -> Option<impl Iterator<Item = &[f64]> + Clone> {
        let can_move = self.is_young() && self.offset != Some(false);
        can_move.then(|| self.history.last(CAPACITY).map(|(one, _)| one.action))
    }

    fn is_young(&self) -> bool {
        self.learned < FIRST_ROUNDS && self.learned == self.history.len() as u64
    }

    /// Only while there are [`Self::first_actions`].
    pub fn set_centre(&mut self, index: usize, centre: f64) {
        (self.units.centres[index], self.is_stale) = (centre, true);
    }

    #[cold]
    pub fn set_shape(&mut self, index: usize, shape: f64) {
        let is_large_change = !(0.25..=4.0).contains(&(shape / self.units.shape[index]));
        let was_played = || self.history.last(CAPACITY).any(|(one, _)| one.action[index] != 0.0);
        self.is_stale |= is_large_change && self.is_young() && was_played();
        self.units.shape[index] = shape;
        self.bank.reshape(index, self.units.shape_for(index, self.bank.has_offset()));
    }

    /// Returns the residual in deviations, or zero if the loss was left out.
    pub fn learn(&mut self, one: Observation) -> f64 {
        let one = Observation { loss: one.loss.clamp(-1e100, 1e100), ..one };
        self.review_form(one.source);
        let limit = self.tails.limit();
        let (prediction, is_shock) = self.units.feed(&mut self.bank, one, limit);
        let is_change = self.history.last(1).all(|(last, _)| last.loss != one.loss);
        let follows_one = self.history.last(1).any(|(_, last)| {
            self.bank.is_outlier(last) && last.residual * prediction.residual > 0.0
        });
        self.history.push(one, prediction);
        self.learned += 1;
        if self.bank.is_outlier(prediction) && follows_one && !self.tails.is_lopsided() {
            // A run on one side is the level, and no sign of what the noise is like.
            self.tails.dismiss_latest(self.learned - 1);
        } else if self.bank.is_outlier(prediction) {
            let mut belief = self.bank.last_mean();
            if self.bank.has_offset() {
                belief[one.action.len()] =
                    belief.iter().zip(self.units.zero()).map(|(a, b)| a * b).sum();
            }
            self.tails.suspect(self.learned, prediction.residual, one.action, belief);
        }
        if is_shock {
            let before = self.typical_loss(false, CAPACITY).1;
            self.history.keep_last(BANK.loud_streak as usize);
            // A new baseline that leaves the losses no larger is found by the usual trials.
            if self.typical_loss(false, CAPACITY).1 > 2.0 * before {
                (self.last_trial, self.trial_wait) = (self.learned, TRIAL_WAITS[0]);
            }
            (self.changes, self.first_square) = (0, self.bank.noise());
        }
        if self.changes < FIRST_CHANGES && is_change {
            self.changes += 1;
            self.check_first_scale();
        }
        if self.tails.oldest_suspect(self.learned).is_some_and(|age| age >= SWITCH_SHOWS) {
            self.judge_suspect();
        }
        if self.bank.has_fallen_quiet() {
            self.tails = Tails::default();
            self.is_stale = true;
        }
        if self.is_stale {
            self.adopt(self.rebuilt(self.bank.has_offset(), CAPACITY));
        }
        if one.source == Source::List && self.learned.is_power_of_two() {
            self.try_wider_prior();
        }
        self.review_offset();
        prediction.residual / (prediction.variance.sqrt() + f64::MIN_POSITIVE)
    }

    #[inline(always)]
    fn review_form(&mut self, source: Source) {
        if !(NARROW + 1..=WIDEST_DENSE).contains(&self.units.shape.len()) {
            return;
        }
        match (self.bank.form(), source) {
            (Form::Diagonal, Source::List) => self.bank.set_form(Form::Dense),
            (Form::Dense, Source::Ball | Source::Box)
                if self.learned.is_multiple_of(64)
                    && self.history.len() == CAPACITY
                    && self.history.last(CAPACITY).all(|(one, _)| one.source != Source::List) =>
            {
                self.bank.set_form(Form::Diagonal)
            }
            _ => {}
        }
    }

    /// A bank takes its scale from the first loss or from a shock, and either may mislead.
    #[cold]
    fn check_first_scale(&mut self) {
        let (_, square) = self.typical_loss(self.bank.has_offset(), CAPACITY);
        if self.first_square == 0.0 {
            self.first_square = square;
        }
        let is_small = self.is_young() && square > FAR_OFF.0 * self.first_square;
        self.is_stale |= is_small || FAR_OFF.1 * square < self.first_square;
    }

    /// The first scale takes the losses' spread for that of a usual row's loss. Rows that have much
    /// in common spread far less, and too narrow a prior takes signal for noise for a long time. So
    /// while it has every round, a bank with a wider one takes over if it would have predicted better.
    #[cold]
    fn try_wider_prior(&mut self) {
        if self.learned != self.history.len() as u64 || self.learned < FIRST_ROUNDS / 2 {
            return;
        }
        let wider = BANK.wider_prior * self.bank.scales.loss_variance();
        let (bank, predictions) = self.rebuilt_with(wider, self.bank.has_offset(), CAPACITY);
        if self.gain_of(&predictions, predictions.len() / 2) > BANK.wider_evidence {
            self.adopt((bank, predictions));
        }
    }

    /// By how much those predictions of the latest losses beat the bank's own, but for the `first`.
    /// It is a Gaussian log-density that leaves out outliers. Heavy tails would favour the median.
    fn gain_of(&self, predictions: &[Prediction], first: usize) -> f64 {
        let gain = |((_, own), other): ((Observation, Prediction), &Prediction)| {
            let variance = own.variance.sqrt() * other.variance.sqrt();
            let most = self.tails.limit().max(BANK.outlying * variance);
            let [own, other] = [own.residual, other.residual].map(|one| (one * one).min(most));
            if variance > 0.0 { (own - other) / (2.0 * variance) } else { 0.0 }
        };
        self.history.last(predictions.len()).zip(predictions).skip(first).map(gain).sum()
    }

    #[cold]
    fn judge_suspect(&mut self) {
        let since = self.history.last(SWITCH_SHOWS as usize).map(|(one, _)| (one.action, one.loss));
        if !self.tails.has_passed(since) {
            return self.tails.dismiss();
        }
        let was_lopsided = self.tails.is_lopsided();
        self.tails.confirm();
        let (had_offset, has_offset) = (self.bank.has_offset(), self.expects_offset());
        let is_wrong = match self.tails.skew() {
            Some(skew) => skew.variance > BANK.tail_refit * self.bank.noise(),
            None => {
                was_lopsided
                    && (had_offset != has_offset || self.bank.noise() > self.bank.usual_square())
            }
        };
        if is_wrong {
            self.adopt(self.rebuilt(has_offset, CAPACITY));
        }
    }

    /// The median loss if there is an offset, and the median square about it that is not zero.
    /// Of two medians, the smaller is the less likely to be absurd.
    fn typical_loss(&self, has_offset: bool, count: usize) -> (f64, f64) {
        let mut losses: Vec<_> = self.history.last(count).map(|(one, _)| one.loss).collect();
        let median = |numbers: &mut Vec<f64>| {
            numbers.sort_unstable_by(f64::total_cmp);
            let middle = numbers.get(numbers.len().saturating_sub(1) / 2..=numbers.len() / 2);
            middle
                .into_iter()
                .flatten()
                .copied()
                .min_by(|a, b| a.abs().total_cmp(&b.abs()))
                .unwrap_or(0.0)
        };
        let origin = if has_offset { median(&mut losses) } else { 0.0 };
        let squares = losses.iter().map(|loss| (loss - origin).powi(2));
        (origin, median(&mut squares.filter(|&square| square > 0.0).collect()))
    }

    /// A new bank that has seen the last `count` rounds, and its predictions for them.
    #[cold]
    fn rebuilt(&self, has_offset: bool, count: usize) -> (FilterBank, Vec<Prediction>) {
        self.rebuilt_with(0.0, has_offset, count)
    }

    /// The same, with a prior that allows for losses of at least that variance.
    fn rebuilt_with(
        &self,
        least_signal: f64,
        has_offset: bool,
        count: usize,
    ) -> (FilterBank, Vec<Prediction>) {
        let mut units = self.units.clone();
        let rounds = self.history.last(count).map(|(one, _)| one);
        let mut bank = units.new_bank(self.bank.form(), has_offset);
        let (origin, square) = self.typical_loss(has_offset, count);
        for one in rounds.clone().filter(|&one| !self.units.is_absurd(one)) {
            vectorized!(simd => bank.note_features(simd, units.row(one.action, has_offset)));
        }
        bank.begin_with(origin, square, self.tails.skew(), least_signal);
        if self.bank.has_rare_events() && square > 0.0 {
            bank.expect_rare_events();
        }
        let limit = self.tails.limit();
        let predictions = rounds.map(|one| units.feed(&mut bank, one, limit).0).collect();
        (bank, predictions)
    }

    fn adopt(&mut self, (bank, predictions): (FilterBank, Vec<Prediction>)) {
        self.first_square = self.typical_loss(bank.has_offset(), CAPACITY).1;
        (self.bank, self.is_stale) = (bank, false);
        self.history.revise(&predictions);
    }

    pub fn summary(&self) -> saved::LinearModel {
        let recent =
            self.history.last(CAPACITY).map(|(one, _)| (one.action.to_vec(), one.loss, one.source));
        saved::LinearModel {
            learned: self.learned,
            centres: self.units.centres.clone(),
            squares: self.units.shape.iter().map(|shape| 1.0 / shape).collect(),
            belief: self.bank.summary(),
            large: self.tails.summary(1.0),
            recent: recent.collect(),
        }
    }

    /// It is yet to be checked.
    pub fn from_summary(
        summary: saved::LinearModel,
        dim: usize,
        offset: Option<bool>,
    ) -> Result<Self> {
        let saved::LinearModel { learned, centres, squares, belief, large, recent } = summary;
        let are_whole = recent.iter().all(|(action, ..)| action.len() == dim);
        ensure!(
            (centres.len(), squares.len()) == (dim, dim) && are_whole,
            "a vector has the wrong length"
        );
        let mut model =
            Self::new(centres, squares.iter().map(|square| 1.0 / square).collect(), offset);
        (model.learned, model.last_trial) = (learned, learned);
        model.tails = Tails::from_summary(large, 1.0, dim);
        for (action, loss, source) in recent {
            model.history.push(
                Observation { action: &action, loss, round: 0.0, source },
                Prediction::default(),
            );
        }
        match belief {
            Some(belief) => {
                let shape = model.units.shapes_for(belief.coefficients.mean.len() > dim);
                model.bank = FilterBank::from_summary(belief, shape, learned)?;
                (model.changes, model.trial_wait) =
                    (FIRST_CHANGES, learned.clamp(TRIAL_WAITS[0], TRIAL_WAITS[2]));
            }
            None => model.is_stale = learned > 0,
        }
        Ok(model)
    }

    /// Refuses what could make it panic or give NaN, and makes the room that it needs.
    pub fn resume(&mut self) -> Result<()> {
        let (Units { centres, shape, .. }, dim) = (self.units.clone(), self.dim());
        self.bank.resume(dim)?;
        ensure!(
            centres.len() == dim
                && all_within(&centres, -1e20..=1e20)
                && all_within(&shape, 1e-50..=1e50)
                && self.offset.is_none_or(|offset| offset == self.bank.has_offset())
                && (self.last_trial..=MOST_ROUNDS).contains(&self.learned)
                && (TRIAL_WAITS[0]..=TRIAL_WAITS[2]).contains(&self.trial_wait)
                && self.history.fits(dim),
            "the model is out of range"
        );
        self.units = Units::new(centres, shape);
        self.tails.check(dim, self.learned)
    }

    pub fn dim(&self) -> usize {
        self.units.shape.len()
    }
}
