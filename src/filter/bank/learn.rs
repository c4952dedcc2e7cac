//! One loss through the steps of the bank's equations.

use super::FilterBank;
use crate::filter::changes::Trigger;
use crate::filter::history::Prediction;
use crate::filter::layout::MOST_GROUPS;
use crate::filter::likelihood::Fit;
use crate::filter::tuning::BANK;
use crate::math::elementary::exp;
use crate::math::lanes::*;
use crate::math::vector::dot_slices;
use crate::math::{larger, smaller};

pub struct Input<'a> {
    /// It ends with a 1 if there is an offset.
    pub x: &'a [f64],
    /// For [`FeatureNoise`], if the noise may depend on the action.
    pub presence: Option<&'a [Lanes]>,
    pub loss: f64,
    pub round: f64,
    /// Squared residuals up to this are never outliers. It is zero unless the tails are lopsided.
    pub tail_limit: f64,
}

impl FilterBank {
    /// Also returns whether the losses have outgrown it, so that it has started again.
    #[inline(always)]
    pub fn learn<S: Simd>(&mut self, simd: S, input: Input) -> (Prediction, bool) {
        let Input { x, presence, round, tail_limit, .. } = input;
        let (size, zero, lateness) = (x.len(), splat(simd, 0.0), self.newest - round);
        let is_late = lateness > 0.0;
        if is_late && self.weight_before(simd, round) < 0.5 {
            return Default::default();
        }
        if self.rounds == 0 && self.has_offset() && !self.scales.are_known() {
            self.origin = input.loss;
        }
        let loss = input.loss - self.origin;
        self.newest = larger(self.newest, round);
        self.note_features(simd, x);
        if !self.scales.are_known() && loss != 0.0 {
            self.begin_with(self.origin, loss * loss, None, 0.0);
        }
        let (is_skewed, ceiling) =
            (self.scales.are_skewed(tail_limit), larger(self.usual_square(), tail_limit));
        let (memory, prior_count) = self.scales.memories(is_skewed);
        let noise = match presence {
            Some(presence) => self.feature_noise.of(simd, presence, self.scales.noise, prior_count),
            None => self.scales.noise,
        };
        // A switch may have come just now. A filter born for it should see this loss too.
        self.mean(simd);
        std::mem::swap(&mut self.mean, &mut self.last_mean);
        self.mean_is_current = false;
        let miss = loss - dot_slices(simd, x, &flat(&self.last_mean)[..size]);
        if self.scales.are_known() && !is_late && miss * miss > BANK.surprise * noise {
            let may_be_leap = self.has_offset()
                && miss * miss > larger(BANK.leap * noise, if is_skewed { ceiling } else { 0.0 });
            self.give_birth(
                simd,
                if may_be_leap { Trigger::Leap(miss) } else { Trigger::Surprise },
            );
        }
        self.rounds += 1;

        let (mut weights, mut predicted, mut expected, mut average) = (zero, zero, zero, zero);
        let mut fits = [Fit { residual: zero, precision: zero, log_density: zero }; MOST_GROUPS];
        for ((group, cross), fit) in
            self.groups.iter().zip(self.cross.chunks_exact_mut(size)).zip(&mut fits)
        {
            let (mean, variance) = group.project(simd, x, cross);
            let (mut weight, variance) = (group.weight.load(simd), variance.abs() + noise);
            *fit = Fit::new(loss - mean, variance, BANK.outlying, ceiling);
            if is_late {
                weight = group.since.load(simd).simd_le(round).select(weight, zero);
                // Not in the density, or losses that are late for being large would favour drift.
                let drift =
                    (group.drift.load(simd) * lateness).min(2.0) * self.scales.loss_variance();
                fit.precision *= variance / (variance + drift);
            }
            weights += weight;
            predicted = fma(weight, mean, predicted);
            expected = fma(weight, variance, expected);
            average = fma(weight, fit.log_density, average);
        }
        let share = if is_late { 1.0 / weights.reduce_sum() } else { 1.0 };
        let (residual, variance) =
            (loss - share * predicted.reduce_sum(), share * expected.reduce_sum());
        let square = residual * residual;
        let is_rare_event = is_skewed && (BANK.rare_event * variance..ceiling).contains(&square);
        let mut best = zero + f64::NEG_INFINITY;
        for (group, fit) in self.groups.iter().zip(&mut fits) {
            if is_rare_event {
                fit.temper(share * average.reduce_sum());
            }
            if is_late {
                fit.excuse(group.since.load(simd).simd_gt(round), share * average.reduce_sum());
            }
            best = group.weight.load(simd).simd_gt(0.0).select(best.max(fit.log_density), best);
        }

        let prior = self.scales.prior(&self.shape, &self.squares);
        let (best, mut total, mut surprise, mut signal) = (best.reduce_max(), zero, zero, zero);
        for ((group, cross), fit) in
            self.groups.iter_mut().zip(self.cross.chunks_exact_mut(size)).zip(&fits)
        {
            let &Fit { residual, precision, log_density } = fit;
            let weight = group.weight.load(simd) * exp((log_density - best).clamp(-60.0, 0.0));
            group.weight.store(weight);
            let mean_square = group.learn(x, cross, residual, precision, &prior);
            total += weight;
            surprise = fma(weight, residual * precision * residual, surprise);
            signal = fma(weight, mean_square, signal);
        }
        let (total, signal) = (total.reduce_sum(), signal.reduce_sum());
        if !(total > 0.0 && signal < 1e250) {
            self.start_over();
            return (Prediction::default(), true);
        }
        self.normalise(simd, total);
        self.mean_square = signal / total;

        let mut is_shock = false;
        if self.scales.are_known() {
            let noise_square = smaller(share * surprise.reduce_sum() / total * noise, 1e250);
            self.scales.learn(noise_square, self.mean_square, memory, ceiling, is_skewed);
            if let Some(presence) = presence {
                self.feature_noise.learn(
                    simd,
                    presence,
                    noise_square,
                    memory,
                    is_skewed.then_some(ceiling),
                );
            }
            is_shock = self.scales.watch(loss, square, variance, tail_limit > 0.0);
        }
        if is_shock {
            self.feature_noise.forget();
        }
        self.give_birth(simd, if is_shock { Trigger::Shock } else { Trigger::Routine });
        (
            Prediction { residual, variance: if self.scales.are_known() { variance } else { 0.0 } },
            is_shock,
        )
    }

    /// That of the filters that believe in no switch since that round.
    #[inline(always)]
    fn weight_before<S: Simd>(&self, simd: S, round: f64) -> f64 {
        let (mut sum, zero) = (splat(simd, 0.0), splat(simd, 0.0));
        for group in &self.groups {
            sum += group.since.load(simd).simd_le(round).select(group.weight.load(simd), zero);
        }
        sum.reduce_sum()
    }
}
