//! One outcome through the model.

use serde::{Deserialize, Serialize};

use super::effects::{Context, Term};
use super::means::{Belief, Input, Own, Scales, Surprise};
use super::tuning::OPTIONS;
use super::{OptionModel, clock};
use crate::filter::outliers::{Leap, is_far};
use crate::filter::variance::Variance;
use crate::math::elementary::exp;
use crate::math::lanes::*;
use crate::math::{between, larger, smaller};

/// An option in a context, with what [`OptionModel::forecast`] found.
pub struct Forecast {
    id: u64,
    own: Belief,
    lanes: Option<[Lanes; 2]>,
    /// The mean and the variance of the effects.
    rest: (f64, f64),
    mean: f64,
}

/// How things stood at an outcome's turn: the outcomes learned, and the origin.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Turn(pub f64, pub f64);

impl OptionModel {
    pub fn turn(&self) -> Turn {
        Turn(self.learned as f64, self.origin)
    }

    /// What an outcome of that turn would be, after the leaps since.
    pub fn brought_forward(&self, outcome: f64, turn: Option<Turn>) -> f64 {
        outcome + turn.map_or(0.0, |Turn(_, origin)| self.origin - origin)
    }

    /// Whether it believes that the means have changed since that turn.
    pub fn has_changed_since(&self, Turn(time, _): Turn) -> bool {
        let (changes, now) = (&self.means.changes, self.learned as f64);
        vectorized!(simd => changes.weight_since(simd, time) + changes.weight_drifted(simd, time, now))
            > 0.5
    }

    /// With two values, the variance of an outcome follows from its mean.
    #[inline(always)]
    fn pair_variance(&self, mean: f64, scales: &Scales) -> Option<f64> {
        let least = OPTIONS.least_pair_noise * scales.noise;
        self.pair().map(|[low, high]| larger((mean - low) * (high - mean), least))
    }

    /// Brings the terms' filters up to date. They wait for the scale, on which their prior depends.
    #[inline(never)]
    pub fn forecast(&mut self, id: u64, terms: &[Term], context: &Context) -> Forecast {
        vectorized!(simd => {
            let (scales, mut lanes, mut rest) = (self.scales(), None, (0.0, 0.0));
            if !terms.is_empty() && self.has_scale() {
                let (means, variances) = self.effects.forecast(simd, self.moment(), terms, context);
                (lanes, rest) = (Some([Lanes(*means), Lanes(*variances)]), self.effects.lanes.mix(means, variances * scales.noise));
            }
            let own = self.means.belief(simd, &scales, self.means.get(id));
            Forecast { id, own, lanes, rest, mean: self.level(simd) + own.mean + rest.0 }
        })
    }

    /// The outcome's residual, and whether neither noise nor a change of the means could explain it.
    /// One of only two values is never far.
    #[inline(always)]
    pub fn judge(&self, forecast: &Forecast, outcome: f64) -> (f64, bool) {
        let Forecast { own, rest, mean, .. } = forecast;
        let variance = own.variance + own.noise + rest.1 + self.means.shown_spread();
        let is_usual = self.pair().is_some_and(|pair| pair.contains(&outcome));
        (outcome - mean, self.learned == 0 || !is_usual && is_far(outcome - mean, variance))
    }

    /// Moves the level, and widens the noise if that has leapt too.
    #[cold]
    pub fn leap(&mut self, Leap { step, square }: Leap) {
        self.origin += step;
        if is_far(square.sqrt(), self.noise.value + self.means.shown_spread()) {
            self.noise = Variance::new(square, 2.0);
        }
        if self.learned > 0 {
            self.means.leap(&self.scales(), step * step + square);
        }
    }

    /// Just after [`Self::forecast`].
    #[inline(never)]
    pub fn learn(
        &mut self,
        forecast: &Forecast,
        input: (&[Term], &Context),
        outcome: f64,
        turn: Option<Turn>,
    ) {
        if self.values.len() < 3 && !self.values.contains(&outcome) {
            self.values.push(outcome);
            self.values.sort_unstable_by(f64::total_cmp);
        }
        let (&Forecast { id, own, ref lanes, rest, mean }, scales) = (forecast, self.scales());
        // With two values, a linear prediction beyond the one that came is no error.
        let limits = match self.pair().filter(|_| lanes.is_some()) {
            Some([_, high]) if outcome == high => (f64::MIN, high),
            Some([low, _]) => (low, f64::MAX),
            None => (f64::MIN, f64::MAX),
        };
        let (outcome, turn) = (self.brought_forward(outcome, turn), turn.map(|turn| turn.0));
        let residual = outcome - between(mean, limits.0, limits.1);
        if !(residual.abs() < 1e110 && own.variance + own.noise + rest.1 < 1e250) {
            return;
        }
        let variance = self.pair_variance(mean, &scales).filter(|_| lanes.is_none());
        let own_part =
            Input { outcome: mean - rest.0 - self.origin + residual, rest: rest.1, turn, variance };
        // A long run of one of two values is no change of scale.
        let (expected, may_fall) = (own.mean + rest.0, self.pair().is_none());
        vectorized!(simd => {
            self.teach_effects(simd, forecast, input, (outcome, turn), limits);
            let (surprise, option) = self.means.learn(simd, &scales, id, own_part);
            option.review_rise(simd, &scales, &surprise, larger(self.usual - expected, 0.0));
            option.noise.learn(surprise.square, 0.0, may_fall);
            (option.last, option.tries) = (scales.now + 1.0, option.tries + 1.0);
            let own_noise = option.noise;
            self.learned += 1;
            self.usual += (expected - self.usual) / OPTIONS.usual_memory;
            // The pooled noise also falls when play moves to an option that was always quiet.
            if self.noise.learn(surprise.square, 0.0, may_fall) && !own_noise.has_long_been(self.noise.value) {
                self.means.note_fall(&self.noise, self.learned as f64, own_part.outcome);
                self.effects.lanes.note_fall(self.learned as f64 + 0.5);
            }
            self.loudest = larger(self.loudest * (1.0 - 1.0 / OPTIONS.loudest_memory), self.noise.value);
            if self.has_scale() {
                self.means.review_spread(simd, &self.scales());
            }
        });
    }

    /// A lane whose prediction is beyond those limits has nothing to learn.
    #[inline(always)]
    fn teach_effects<S: Simd>(
        &mut self,
        simd: S,
        &Forecast { own, ref lanes, rest, mean, .. }: &Forecast,
        (terms, context): (&[Term], &Context),
        (outcome, turn): (f64, Option<f64>),
        (least, most): (f64, f64),
    ) {
        let Some([means, doubts]) = lanes else { return };
        let (scales, zero) = (self.scales(), splat(simd, 0.0));
        let (mut predicted, doubts) =
            (means.load(simd) + (mean - rest.0), doubts.load(simd) * scales.noise);
        let is_taught = predicted.simd_ge(least)
            & predicted.simd_le(most)
            & self.effects.lanes.were_alive(simd, turn);
        let precisions = splat(simd, scales.noise) / (doubts + (own.noise + own.variance));
        self.effects.learn(terms, context, outcome - predicted, is_taught.select(precisions, zero));
        if turn.is_some() {
            return;
        }
        if let Some([low, high]) = self.pair() {
            let (above, below, blur) = (predicted - low, high - predicted, doubts * OPTIONS.blur);
            predicted = (fma(above, above, blur).sqrt() - fma(below, below, blur).sqrt()
                + (low + high))
                * 0.5;
        }
        let (mean, _) = self.effects.lanes.mix(predicted, zero);
        let variance =
            self.pair_variance(mean, &scales).unwrap_or(own.noise + own.variance + rest.1);
        self.effects.lanes.weigh(self.moment(), outcome - predicted, variance);
    }
}

impl Own {
    /// The odds that it has risen unseen, for each unit of the chance of that over the clock.
    #[inline(always)]
    pub fn risen_by(&self, now: f64) -> f64 {
        self.risen + (now - self.last + 1.0) / clock(now)
    }

    /// Multiplies those odds by the likelihood ratio of a rise that closes that gap, and more. An
    /// option that has shown no noise may have jackpots to show.
    #[inline(always)]
    fn review_rise<S: Simd>(&mut self, simd: S, scales: &Scales, surprise: &Surprise, gap: f64) {
        let rise = gap
            + OPTIONS.rise_by_noise * scales.noise.sqrt()
            + OPTIONS.rise_by_spread * scales.spread.sqrt();
        let quietness = larger(1.0 - self.noise.value / (OPTIONS.quiet * scales.noise), 0.0);
        let variance = surprise.variance * (1.0 + OPTIONS.quiet_doubt * quietness);
        let gain = between(rise / variance * (surprise.residual - 0.5 * rise), -30.0, 30.0);
        self.risen =
            smaller(self.risen_by(scales.now) * exp(splat(simd, gain))[0], OPTIONS.surest_rise);
    }
}
