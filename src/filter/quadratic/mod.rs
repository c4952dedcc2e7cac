//! Tracking a loss that is nearly quadratic about a centre that moves.
//!
//! ```text
//! loss = level + <g, u> + u' H u / 2 + noise,    where u = position - centre
//! ```
//!
//! That is linear in (g, H, level), so Kalman filters learn it. When the optimum moves by m, the
//! slope g changes by -H m. When the centre moves, the quadratic is written again about the new one,
//! and H is partly forgotten, since the loss is no quadratic.
//!
//! | File | Job |
//! | --- | --- |
//! | `start.rs` | the first losses, which give the scale |
//! | `prior.rs` | what the filters believe at first |
//! | `filters.rs` | the coefficients, in eight filters |
//! | `changes.rs` | drift and jumps, and the births of filters |
//! | `shape.rs`, `belief.rs` | the bowl's axes, and the slope and curvature along each |
//! | `noise.rs` | the noise |
//! | `outliers.rs` | losses far from what was expected |
//! | `tuning.rs` | the constants |

mod belief;
mod changes;
mod filters;
mod noise;
mod outliers;
mod prior;
mod saved;
mod shape;
mod start;
mod tuning;

pub use belief::Belief;
pub use shape::Shape;
pub use start::{FirstLosses, Scale};

use serde::{Deserialize, Serialize};

use super::likelihood::Fit;
use super::pace::Pace;
use crate::math::lanes::*;
use crate::math::{between, larger, smaller};
use changes::Changes;
use filters::Filters;
use noise::{Noise, tempered};
use outliers::Outliers;
use tuning::*;

pub const MOST_KNOBS: usize = 100;
/// In the model's unit. Powers of it stay finite.
const LARGEST_LOSS: f64 = 1e30;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct QuadraticModel {
    origin: f64,
    unit: f64,
    /// The prior deviation of a slope, or the least that rare events have since called for.
    least_slope: f64,
    /// The variance of the tails that the filters began with, if tails made them start again.
    prior_tails: f64,
    time: u64,
    /// When the centre last moved, and when it may next.
    moved: u64,
    due: u64,
    filters: Filters,
    shape: Shape,
    changes: Changes,
    noise: Noise,
    pace: Pace,
    outliers: Outliers,
}

/// What the filters expect of a loss.
#[derive(Clone, Copy)]
struct Forecast {
    /// Each one's, with the noise.
    means: Lanes,
    variances: Lanes,
    /// Their mixture's.
    mean: f64,
    variance: f64,
}

/// The rounds from one move of the centre to the next: whole pairs, and enough to share its cost.
pub fn interval(dim: usize) -> u64 {
    2 * ((dim as u64 + 6) / 4)
}

/// Roughly how many floats a model holds.
pub fn floats(dim: usize) -> usize {
    LANES * (filters::Terms { dim }.level() + 4).pow(2) / 2
}

impl QuadraticModel {
    fn scaled(&self, loss: f64) -> f64 {
        between((loss - self.origin) / self.unit, -LARGEST_LOSS, LARGEST_LOSS)
    }

    /// Learns from the loss at that offset from the centre. If it was far from what was expected, it
    /// returns by how much it was worse. One that comes `lateness` losses after its turn is no sign
    /// of a change.
    pub fn learn(&mut self, offset: &[f64], loss: f64, lateness: Option<f64>) -> Option<f64> {
        let (loss, mut forecast) = (self.scaled(loss), self.forecast(offset));
        let (residual, dim) = (loss - forecast.mean, offset.len());
        let is_beyond = |square: f64| residual * residual > larger(square, self.outliers.limit());
        // Where large residuals are part of the mean, it takes a record, or two in a row.
        let usual = if self.outliers.follows_one(self.time) {
            0.0
        } else {
            QUADRATIC.usual_tails * self.outliers.limit()
        };
        let is_surprise =
            residual * residual > larger(QUADRATIC.surprise * forecast.variance, usual);
        let is_startling = is_beyond(QUADRATIC.startling * forecast.variance);
        let reach = (self.shape.mean_curvature * dim as f64).powi(2) + forecast.variance;
        let is_absurd = is_beyond(QUADRATIC.absurd * reach);
        let is_outlying = residual * residual > QUADRATIC.outlying * forecast.variance;
        if is_absurd {
            self.outliers.note_absurd(loss, residual);
        }
        self.outliers.note(self.time, loss, is_outlying.then_some((offset, residual)));
        if is_surprise && !is_absurd && lateness.is_none() {
            self.changes.surprise(&mut self.filters, &self.shape, residual, self.time as f64);
            // The next losses will show whether it was an outlier, so nothing moves before them.
            self.due = self.due.max(self.time + 3).min(self.moved + 3 * interval(dim));
            forecast = Forecast {
                mean: forecast.mean,
                variance: forecast.variance,
                ..self.forecast(offset)
            };
        }
        if !is_absurd {
            self.update(loss, forecast, lateness);
        }
        self.time += 1;
        let has_jumped = || {
            self.changes.has_jumped_since(self.time as f64 - QUADRATIC.settling * (dim + 2) as f64)
        };
        let has_new_outlier = self.outliers.review(self.time, dim, has_jumped);
        if has_new_outlier || self.time.is_multiple_of(TAIL_REVIEW) {
            self.allow_for_tails(has_new_outlier);
        }
        is_startling.then_some(residual * self.unit)
    }

    fn forecast(&mut self, offset: &[f64]) -> Forecast {
        let (means, variances) = self.filters.project(offset);
        let noise = self.noise.variance;
        vectorized!(simd => {
            let weights = self.changes.weights.load(simd);
            // The margin keeps each update clear of its rounding errors.
            let variances = fma(variances.load(simd), 1.0 + 1e-10, noise);
            let mean = (means.load(simd) * weights).reduce_sum();
            let gaps = means.load(simd) - mean;
            let variance = (fma(gaps, gaps, variances) * weights).reduce_sum();
            Forecast { means, variances: Lanes(*variances), mean, variance }
        })
    }

    /// Whether it believes that the loss has jumped within that many of the latest losses.
    pub fn has_changed_within(&self, losses: f64) -> bool {
        vectorized!(simd => {
            let were_alive = self.changes.were_alive(simd, self.time as f64 - losses);
            were_alive.select(self.changes.weights.load(simd), splat(simd, 0.0)).reduce_sum() < 0.5
        })
    }

    fn update(&mut self, loss: f64, forecast: Forecast, lateness: Option<f64>) {
        let Forecast { means, variances, mean, variance } = forecast;
        let (limit, noise) = (self.outliers.limit(), self.noise.variance);
        let largest = larger(QUADRATIC.outlying * variance, limit).sqrt();
        let residual = between(loss - mean, -largest, largest);
        let (residuals, precisions) = vectorized!(simd => {
            let fit = Fit::new(loss - means.load(simd), variances.load(simd), QUADRATIC.outlying, limit);
            let mut precisions = fit.precision;
            if let Some(lateness) = lateness {
                let were_alive = self.changes.were_alive(simd, self.time as f64 - lateness);
                let walked = fma(precisions, lateness * self.pace.wander() * noise, 1.0);
                precisions = were_alive.select(precisions / walked, splat(simd, 0.0));
            } else {
                let usual = Fit::new(splat(simd, loss - mean), splat(simd, variance), QUADRATIC.outlying, limit);
                self.changes.weigh(tempered(fit.log_density - usual.log_density, self.noise.trusted()));
                self.pace.learn(simd, residual, variance, noise / variance, self.noise.rarity());
            }
            (Lanes(*fit.residual), Lanes(*precisions))
        });
        self.filters.learn(residuals, precisions, self.pace.wander() * noise);
        let rounding = 1e-12 * (mean.abs() + (self.origin / self.unit).abs());
        let floor =
            larger(QUADRATIC.least_noise * self.shape.mean_curvature, smaller(rounding, 1.0));
        if let Some(factor) =
            self.noise.learn(residual * residual / variance, noise / variance, floor * floor)
        {
            self.filters.narrow(factor);
            self.shape.is_stale = true;
        }
    }

    /// Whether the losses have left the scale that it was made for, so that it must be made again.
    pub fn is_lost(&self) -> bool {
        let sizes = 1e-20..1e20;
        self.outliers.upsets > QUADRATIC.most_upsets
            || self.noise.variance < QUADRATIC.tails_gone * self.prior_tails
            || !(sizes.contains(&self.noise.variance.sqrt())
                && sizes.contains(&self.shape.mean_curvature))
    }

    /// Whether it expects rare events, so that a run of equal losses is no news.
    pub fn expects_ties(&self) -> bool {
        self.outliers.tails.is_lopsided()
    }

    pub fn is_due(&self) -> bool {
        self.time >= self.due
    }

    /// Lets the rounds since the last move pass, and finds the axes. A knob that is `pressed` on its
    /// bound is an axis by itself.
    pub fn survey(&mut self, pressed: &[bool]) {
        let rounds = (self.time - self.moved) as f64;
        self.changes.drift(&mut self.filters, &self.shape, self.noise.variance, rounds);
        self.shape.survey(&mut self.filters, &self.changes.weights, pressed);
    }

    /// Moves the centre by `step`. It is then `lead` from the recent positions.
    pub fn recentre(&mut self, step: &[f64], lead: &[f64]) {
        let (Self { filters, shape, .. }, all) = (&mut *self, |factor| Lanes([factor; LANES]));
        filters.recentre(step);
        let (moved, lead) = (shape.square(step), shape.square(lead));
        let forgotten = QUADRATIC.forgetting * moved;
        shape.widen_curvatures(filters, &all(forgotten));
        let change = QUADRATIC.slope_forgetting * forgotten * lead * shape.mean_curvature;
        shape.widen_slopes(filters, &all(change), |axis| shape.curvatures[axis]);
        self.changes.review(&mut self.filters, &self.shape, self.time as f64);
        (self.moved, self.due) = (self.time, self.time + interval(step.len()));
    }

    /// The losses that it has seen.
    pub fn age(&self) -> u64 {
        self.time
    }

    /// The size in the user's losses of one of its own.
    pub fn unit(&self) -> f64 {
        self.unit
    }

    /// About the most that a smooth loss departs from the model within a unit, in the user's units.
    pub fn roughness(&self) -> f64 {
        self.unit * self.shape.mean_curvature
    }

    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// The variance of the noise, and its kurtosis over a Gaussian's.
    pub fn noise(&self) -> (f64, f64) {
        (self.noise.variance, self.noise.rarity())
    }

    /// Whether it can see no noise beside its curvature.
    pub fn is_noiseless(&self) -> bool {
        self.noise.variance < (3.0 * QUADRATIC.least_noise * self.shape.mean_curvature).powi(2)
    }

    pub fn along_knob(&self, knob: usize) -> Belief {
        shape::along_knob(&self.filters, &self.changes.weights, knob)
    }

    fn level(&self) -> f64 {
        shape::dot(&*self.changes.weights, &*self.filters.mean[self.filters.terms.level()])
    }

    /// How much worse a loss is than is expected at that offset, in deviations. An outlier is cut.
    pub fn contrast(&mut self, offset: &[f64], loss: f64) -> f64 {
        let Forecast { mean, variance, .. } = self.forecast(offset);
        let largest = (QUADRATIC.outlying * self.noise.rarity().powi(2)).sqrt();
        between((self.scaled(loss) - mean) / variance.sqrt(), -largest, largest)
    }

    /// The expected loss at that offset, and the deviation of the noise, in the user's units.
    pub fn expected(&mut self, offset: &[f64]) -> (f64, f64) {
        let mean = self.forecast(offset).mean;
        (self.origin + self.unit * mean, self.unit * self.noise.variance.sqrt())
    }
}
