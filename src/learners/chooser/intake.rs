//! An outcome's way to the model: at once, or by way of [`Outliers`].

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Chooser;
use crate::choice::Decision;
use crate::filter::options::{Forecast, Turn};
use crate::filter::outliers::Outliers;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Told {
    pub decision: Arc<Decision>,
    pub gain: f64,
    /// If it is being learned after its turn.
    pub turn: Option<Turn>,
}

impl Chooser {
    /// Only outcomes that come in their turn can be a leap.
    #[inline(always)]
    pub(super) fn admit(&mut self, decision: &Arc<Decision>, gain: f64, turn: Option<Turn>) {
        self.note_words(decision);
        let (forecast, turn) =
            (self.forecast(decision), turn.filter(|_| self.state.model.learned() > 0));
        let (residual, is_far) = self.state.model.judge(&forecast, gain);
        let outliers = &mut self.state.outliers;
        if turn.is_none()
            && !is_far
            && outliers.run.is_empty()
            && residual.abs() <= outliers.peaks.third()
        {
            return self.state.model.learn(
                &forecast,
                (&self.room.terms, &self.room.context),
                gain,
                None,
            );
        }
        self.admit_unusual(Told { decision: decision.clone(), gain, turn }, residual, is_far);
    }

    #[inline(never)]
    fn admit_unusual(&mut self, told: Told, residual: f64, is_far: bool) {
        if told.turn.is_some() {
            return self.accept(told, true);
        }
        match is_far {
            true => match self.state.outliers.extend_run(told, residual) {
                Some(leap) => self.state.model.leap(leap),
                None => return,
            },
            false => self.state.outliers.run.push((told, residual)),
        }
        while !self.state.outliers.run.is_empty() {
            let (told, _) = self.state.outliers.run.remove(0);
            self.accept(told, true);
        }
    }

    /// Learns from it unless it is to be doubted, and then from any that it has cleared of doubt.
    /// One from before a change is no news.
    #[inline(never)]
    fn accept(&mut self, mut told: Told, may_doubt: bool) {
        if told.turn.is_some_and(|turn| self.state.model.has_changed_since(turn)) {
            return;
        }
        let forecast = self.forecast(&told.decision);
        let (model, outliers) = (&mut self.state.model, &mut self.state.outliers);
        let (residual, _) = model.judge(&forecast, model.brought_forward(told.gain, told.turn));
        if may_doubt && outliers.doubts(residual) {
            told.turn = told.turn.or(Some(model.turn()));
            outliers.doubted.push((told, residual));
        } else {
            model.learn(&forecast, (&self.room.terms, &self.room.context), told.gain, told.turn);
        }
        while let Some(cleared) = self.state.outliers.take_cleared() {
            self.accept(cleared, false);
        }
    }

    #[inline(always)]
    fn note_words(&mut self, Decision { options, context, index, .. }: &Decision) {
        if context.all.is_empty() && options.features.all.is_empty() {
            return;
        }
        let state = &mut self.state;
        state.context_words.note_categories(&context.all);
        state.context_words.note_numbers(&context.all);
        state.option_words.note_categories(options.features_of(*index));
        // Units are those of what is offered. What is chosen may hardly vary.
        state
            .option_words
            .note_numbers(options.features_of(state.model.learned() as usize % options.len()));
    }

    #[inline(always)]
    fn forecast(&mut self, Decision { options, context, index, .. }: &Decision) -> Forecast {
        self.set_context(context);
        self.set_terms(options, *index);
        self.state.model.forecast(options.id(*index), &self.room.terms, &self.room.context)
    }
}

/// The residuals of that option's doubted gains, but for those that no jackpot could explain.
#[inline(always)]
pub fn doubted_gains(outliers: &Outliers<Told>, id: u64) -> impl Iterator<Item = f64> {
    let is_own = move |(Told { decision, .. }, residual): &&(Told, f64)| {
        *residual > 0.0
            && decision.options.id(decision.index) == id
            && !outliers.is_absurd(*residual)
    };
    outliers.doubted.iter().filter(is_own).map(|&(_, residual)| residual)
}
