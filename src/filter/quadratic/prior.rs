//! What the filters believe at first, and when they must start again with other sizes.

use super::QuadraticModel;
use super::changes::Changes;
use super::filters::Filters;
use super::noise::Noise;
use super::outliers::Outliers;
use super::shape::Shape;
use super::start::{FirstLosses, Scale};
use super::tuning::*;
use crate::filter::pace::Pace;
use crate::math::lanes::*;
use crate::math::{between, larger, smaller};

/// The prior deviation of a slope, where the mean is made of rare events with that variance.
fn rare_slope(variance: f64, rarity: f64, dim: usize) -> f64 {
    QUADRATIC.first_slope
        * (QUADRATIC.rare_signal * variance
            / (rarity * QUADRATIC.usual_spread * (dim as f64).sqrt()))
        .sqrt()
}

/// The kurtosis, over a Gaussian's, of events that come once in that many rounds.
fn rarity_of(gap: f64) -> f64 {
    between(gap, 3.0, QUADRATIC.longest_gap) / 3.0
}

impl QuadraticModel {
    /// The model that has learned from those losses.
    pub fn new(dim: usize, first: &FirstLosses, scale: Scale) -> Self {
        let Scale { origin, unit, square, spread, gap } = scale;
        let rarity = gap.map_or(1.0, rarity_of);
        let (slope, noise) = match gap {
            Some(_) => (rare_slope(square, rarity, dim), square),
            None => (
                QUADRATIC.first_slope
                    * (square / larger(spread, 0.25 * QUADRATIC.usual_spread)).sqrt(),
                QUADRATIC.first_noise * square,
            ),
        };
        let mut model = Self {
            origin,
            unit,
            ..Self::with_prior(dim, 0, 0.0, slope, Noise::new(noise, 1.0, rarity))
        };
        let losses: Vec<_> = first.kept.iter().map(|(_, loss)| model.scaled(*loss)).collect();
        if let Some(gap) = gap {
            let events = first.kept.iter().zip(&losses).filter(|(_, loss)| **loss != 0.0);
            model.outliers.expect(events.map(|((offset, _), &loss)| (&offset[..], loss)), gap);
        }
        for ((offset, _), loss) in first.kept.iter().zip(losses) {
            if loss.abs() <= QUADRATIC.first_outlying {
                let forecast = model.forecast(offset);
                model.update(loss, forecast, None);
            }
        }
        (model.time, model.due) = (first.seen, first.seen);
        model
    }

    /// One that knows only the sizes of things.
    pub(super) fn with_prior(dim: usize, time: u64, level: f64, slope: f64, noise: Noise) -> Self {
        let (mut filters, all) = (Filters::new(dim), Lanes([1.0; LANES]));
        let (terms, curvature) = (filters.terms, QUADRATIC.curvature_over_slope * slope);
        let [mean, common, own, coupling] = FIRST_CURVATURES.map(|share| share * curvature);
        filters.mean[terms.level()].fill(level);
        let variance = 4.0 * noise.variance + 0.2 * slope * slope * dim as f64;
        filters.widen(terms.level(), terms.level(), &all, variance);
        for row in 0..dim {
            let index = terms.curvature(row, row);
            filters.mean[index].fill(mean);
            filters.widen(row, row, &all, slope * slope);
            filters.widen(index, index, &all, own * own);
            for column in 0..=row {
                filters.widen(index, terms.curvature(column, column), &all, common * common);
            }
            for between in (terms.partners(row).start..row).map(|other| terms.curvature(row, other))
            {
                filters.widen(between, between, &all, coupling * coupling);
            }
        }
        Self {
            origin: 0.0,
            unit: 1.0,
            least_slope: slope,
            prior_tails: 0.0,
            time,
            moved: time,
            due: time,
            filters,
            shape: Shape::new(terms, curvature),
            changes: Changes::new(dim, noise.rarity(), time as f64),
            noise,
            pace: Pace::new(0.5),
            outliers: Outliers::default(),
        }
    }

    /// Large residuals that are part of the mean are noise. If they are far more than has been
    /// allowed for, then all that was learned without them was of another objective. If they have
    /// become far more frequent, the prior is too narrow. If the first few happened to be close
    /// together, it is too wide.
    #[cold]
    pub(super) fn allow_for_tails(&mut self, has_new_outlier: bool) {
        let noise = self.noise.variance;
        let Some(skew) = self.outliers.skew(self.time) else {
            return self.noise.tail_kurtosis = 1.0;
        };
        let rarity = larger(rarity_of(skew.gap) * smaller(skew.variance / noise, 1.0).powi(2), 1.0);
        self.noise.tail_kurtosis = rarity;
        let dim = self.filters.terms.dim;
        let slope = rare_slope(skew.variance, rarity_of(skew.gap), dim);
        if !has_new_outlier || skew.variance < 0.5 * noise {
            return;
        }
        let has_grown = skew.variance > QUADRATIC.tail_refit * noise
            || slope > QUADRATIC.tail_refit * self.least_slope;
        let was_overstated = QUADRATIC.tail_refit * skew.variance < self.prior_tails
            && (self.time as f64) < QUADRATIC.early_events * skew.gap;
        self.least_slope = smaller(self.least_slope, slope);
        if has_grown || was_overstated {
            let known = if has_grown {
                self.shape.mean_curvature / QUADRATIC.curvature_over_slope
            } else {
                0.0
            };
            let (slope, noise) = (larger(known, slope), larger(noise, skew.variance));
            *self = Self {
                origin: self.origin,
                unit: self.unit,
                prior_tails: noise,
                outliers: std::mem::take(&mut self.outliers),
                ..Self::with_prior(
                    dim,
                    self.time,
                    self.level(),
                    slope,
                    Noise::new(noise, 6.0, rarity),
                )
            };
        }
    }
}
