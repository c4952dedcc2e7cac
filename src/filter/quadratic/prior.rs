//! What the filters believe at first, and when they must start again with other sizes.

use super::QuadraticModel;
use super::changes::Changes;
use super::filters::Filters;
use super::noise::{Baseline, Noise};
use super::outliers::Outliers;
use super::shape::Shape;
use super::start::{FirstLosses, Scale};
use super::tuning::*;
use crate::math::lanes::*;
use crate::math::{between, larger, smaller};

/// The prior deviation of a slope, where the mean is made of rare events with that variance.
fn rare_slope(variance: f64, rarity: f64, dim: usize) -> f64 {
    FIRST_SLOPE * (RARE_SIGNAL * variance / (rarity * USUAL_SPREAD * (dim as f64).sqrt())).sqrt()
}

/// The kurtosis, over a Gaussian's, of events that come once in that many rounds.
fn rarity_of(gap: f64) -> f64 {
    between(gap, 3.0, LONGEST_GAP) / 3.0
}

impl QuadraticModel {
    /// The model that has learned from those losses.
    pub fn new(dim: usize, first: &FirstLosses, scale: Scale) -> Self {
        let Scale { origin, unit, square, spread, gap } = scale;
        let rarity = gap.map_or(1.0, rarity_of);
        let (slope, noise) = match gap {
            Some(_) => (rare_slope(square, rarity, dim), square),
            None => (
                FIRST_SLOPE * (square / larger(spread, 0.25 * USUAL_SPREAD)).sqrt(),
                FIRST_NOISE * square,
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
            if loss.abs() <= FIRST_OUTLYING {
                let forecast = model.forecast(offset);
                model.update(loss, forecast);
            }
        }
        (model.time, model.due) = (first.seen, first.seen);
        model
    }

    /// One that knows only the sizes of things.
    fn with_prior(dim: usize, time: u64, level: f64, slope: f64, noise: Noise) -> Self {
        let (mut filters, all) = (Filters::new(dim), Lanes([1.0; LANES]));
        let (terms, curvature) = (filters.terms, CURVATURE_OVER_SLOPE * slope);
        let [mean, common, own, coupling] = FIRST_CURVATURES.map(|share| share * curvature);
        filters.mean[terms.level()].fill(level);
        let variance = 4.0 * noise.0.variance + 0.2 * slope * slope * dim as f64;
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
            baseline: Baseline::new(),
            outliers: Outliers::default(),
        }
    }

    /// Large residuals that are part of the mean are noise. If they are far more than has been
    /// allowed for, then all that was learned without them was of another objective. If they have
    /// become far more frequent, the prior is too narrow. If the first few happened to be close
    /// together, it is too wide.
    #[cold]
    pub(super) fn allow_for_tails(&mut self, has_new_outlier: bool) {
        let noise = self.noise.0.variance;
        let Some(skew) = self.outliers.skew(self.time) else {
            return self.noise.0.tail_kurtosis = 1.0;
        };
        let rarity = larger(rarity_of(skew.gap) * smaller(skew.variance / noise, 1.0).powi(2), 1.0);
        self.noise.0.tail_kurtosis = rarity;
        let dim = self.filters.terms.dim;
        let slope = rare_slope(skew.variance, rarity_of(skew.gap), dim);
        if !has_new_outlier || skew.variance < 0.5 * noise {
            return;
        }
        let has_grown = skew.variance > TAIL_REFIT * noise || slope > TAIL_REFIT * self.least_slope;
        let was_overstated = TAIL_REFIT * skew.variance < self.prior_tails
            && (self.time as f64) < EARLY_EVENTS * skew.gap;
        self.least_slope = smaller(self.least_slope, slope);
        if has_grown || was_overstated {
            let known = if has_grown {
                self.shape.state.mean_curvature / CURVATURE_OVER_SLOPE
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
