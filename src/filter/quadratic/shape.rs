//! The bowl's axes, and its curvature along each. They set the size of every change that is expected.

use serde::{Deserialize, Serialize};

use super::belief::Belief;
use super::filters::{Filters, Terms};
use super::tuning::*;
use crate::error::{Result, ensure};
use crate::math::eigen::eigenvectors;
use crate::math::lanes::*;
use crate::math::larger;

const MOST_COUPLED_TERMS: usize = WIDEST_COUPLED * (WIDEST_COUPLED + 3) / 2;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shape {
    terms: Terms,
    /// The axes, end to end, unless they are the knobs themselves.
    pub axes: Vec<f64>,
    /// Along each axis, the curvature made positive, and the slope if it is pressed on a bound.
    pub curvatures: Vec<f64>,
    pub pressures: Vec<f64>,
    /// It is also about how much the curvature may change over a unit distance.
    pub mean_curvature: f64,
    /// Whether the noise has fallen steeply since the axes were found.
    pub is_stale: bool,
    /// Along each axis, as of the last survey.
    #[serde(skip)]
    pub beliefs: Vec<Belief>,
    /// Room for the mixture's covariance.
    #[serde(skip)]
    moments: Vec<f64>,
}

pub fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).fold(0.0, |sum, (left, right)| sum + left * right)
}

/// The mixture's belief along one knob.
pub fn along_knob(filters: &Filters, weights: &[f64; LANES], knob: usize) -> Belief {
    vectorized!(simd => {
        let (weights, own) = (Wide::load_array_ref(simd, weights), filters.terms.curvature(knob, knob));
        let slope = (knob, filters.average(weights, knob));
        let curvature = (own, filters.average(weights, own));
        Belief {
            slope: slope.1,
            curvature: curvature.1,
            slope_variance: filters.moment(weights, slope, slope).abs(),
            curvature_variance: filters.moment(weights, curvature, curvature).abs() + 1e-200,
            covariance: filters.moment(weights, slope, curvature),
        }
    })
}

impl Shape {
    /// A round bowl.
    pub fn new(terms: Terms, curvature: f64) -> Self {
        let dim = terms.dim;
        let [entries, moments] =
            [dim, terms.level()].map(|side| if terms.is_coupled() { side * side } else { 0 });
        Self {
            terms,
            axes: (0..entries).map(|entry| f64::from(entry % (dim + 1) == 0)).collect(),
            curvatures: vec![curvature; dim],
            pressures: vec![0.0; dim],
            mean_curvature: curvature,
            is_stale: false,
            beliefs: vec![Belief::default(); dim],
            moments: vec![0.0; moments],
        }
    }

    pub fn resume(&mut self, terms: Terms) -> Result<()> {
        let sizes =
            |one: &Self| [one.terms.dim, one.axes.len(), one.curvatures.len(), one.pressures.len()];
        let fresh = Self::new(terms, 1.0);
        ensure!(sizes(self) == sizes(&fresh), "the axes have the wrong size");
        (self.beliefs, self.moments) = (fresh.beliefs, fresh.moments);
        Ok(())
    }

    /// The knobs that an axis moves, each with its share.
    #[inline(always)]
    pub fn axis(&self, axis: usize) -> impl Iterator<Item = (usize, f64)> {
        let dim = self.terms.dim;
        let shares = self.axes.get(axis * dim..(axis + 1) * dim).unwrap_or(&[1.0]);
        self.terms.partners(axis).zip(shares.iter().copied())
    }

    #[inline(always)]
    pub fn along(&self, axis: usize, vector: &[f64]) -> f64 {
        self.axis(axis).fold(0.0, |sum, (knob, share)| sum + share * vector[knob])
    }

    /// How far the best value of one knob moves, when another is moved by one and held there.
    pub fn follows(&self, knob: usize, held: usize) -> f64 {
        let each = self.axes.chunks_exact(self.terms.dim).zip(&self.curvatures);
        let (between, own) = each.fold((0.0, 1e-300), |sums, (axis, curvature)| {
            let share = axis[held] / curvature;
            (sums.0 + share * axis[knob], sums.1 + share * axis[held])
        });
        between / own
    }

    /// A squared length in which each axis counts by its curvature, so that idle knobs do not.
    pub fn square(&self, vector: &[f64]) -> f64 {
        let each = self.curvatures.iter().enumerate();
        let sum = each.fold(0.0, |sum, (axis, own)| sum + own * self.along(axis, vector).powi(2));
        sum / self.mean_curvature
    }

    /// Finds the axes and the beliefs along them. A knob pressed on its bound is an axis by itself.
    pub fn survey(&mut self, filters: &mut Filters, weights: &[f64; LANES], pressed: &[bool]) {
        if self.terms.is_coupled() {
            self.survey_coupled(filters, weights, pressed);
        } else {
            for (knob, belief) in self.beliefs.iter_mut().enumerate() {
                *belief = along_knob(filters, weights, knob);
            }
        }
        if std::mem::take(&mut self.is_stale) {
            self.doubt_curvatures(filters);
        }
        for (axis, belief) in self.beliefs.iter().enumerate() {
            self.curvatures[axis] = belief.positive(QUADRATIC.caution);
            self.pressures[axis] = if pressed[axis] { belief.slope } else { 0.0 };
        }
        self.mean_curvature = self.curvatures.iter().sum::<f64>() / self.terms.dim as f64;
    }

    /// With less noise the probes are shorter, and the curvature that longer ones showed may not
    /// hold. Unless it is doubted, one far too high would keep them too short ever to show that.
    #[cold]
    fn doubt_curvatures(&mut self, filters: &mut Filters) {
        for axis in 0..self.terms.dim {
            let Belief { curvature, curvature_variance, .. } = self.beliefs[axis];
            let added =
                larger((QUADRATIC.stale_doubt * curvature).powi(2) - curvature_variance, 0.0);
            self.beliefs[axis].curvature_variance += added;
            let pairs =
                self.axis(axis).flat_map(|row| self.axis(axis).map(move |column| (row, column)));
            let shares: Vec<_> = pairs
                .filter(|(row, column)| column.0 <= row.0)
                .map(|(row, column)| (self.terms.curvature(row.0, column.0), row.1 * column.1))
                .collect();
            for (place, &(row, own)) in shares.iter().enumerate() {
                for &(column, other) in &shares[..=place] {
                    filters.widen(row, column, &Lanes([added; LANES]), own * other);
                }
            }
        }
    }

    fn survey_coupled(&mut self, filters: &Filters, weights: &[f64; LANES], pressed: &[bool]) {
        let (terms, dim, size) = (self.terms, self.terms.dim, self.terms.level());
        let (mut mean, moments) = ([0.0; MOST_COUPLED_TERMS], &mut self.moments);
        vectorized!(simd => {
            let weights = Wide::load_array_ref(simd, weights);
            for row in 0..size {
                mean[row] = filters.average(weights, row);
                for column in 0..=row {
                    let moment = filters.moment(weights, (row, mean[row]), (column, mean[column]));
                    (moments[row * size + column], moments[column * size + row]) = (moment, moment);
                }
            }
        });
        let mut hessian = [0.0; WIDEST_COUPLED * WIDEST_COUPLED];
        for (row, entries) in hessian.chunks_exact_mut(dim).take(dim).enumerate() {
            for column in (0..dim).filter(|&other| other == row || !pressed[row] && !pressed[other])
            {
                entries[column] = mean[terms.curvature(row, column)];
            }
        }
        eigenvectors(&mut hessian, &mut self.axes, dim);
        for (axis, belief) in self.axes.chunks_exact(dim).zip(&mut self.beliefs) {
            let [mut features, mut with_slope, mut with_curvature] = [[0.0; MOST_COUPLED_TERMS]; 3];
            terms.expand(axis, &mut features);
            for (index, (row, feature)) in moments.chunks_exact(size).zip(features).enumerate() {
                let sums = if index < dim { &mut with_slope } else { &mut with_curvature };
                sums.iter_mut().zip(row).for_each(|(sum, moment)| *sum += feature * moment);
            }
            // The quadratic part of the loss, one unit along, is half the curvature.
            let halves = &features[dim..size];
            *belief = Belief {
                slope: dot(axis, &mean),
                curvature: 2.0 * dot(halves, &mean[dim..]),
                slope_variance: dot(axis, &with_slope).abs(),
                curvature_variance: 4.0 * dot(halves, &with_curvature[dim..]).abs() + 1e-200,
                covariance: 2.0 * dot(axis, &with_curvature),
            };
        }
    }

    /// The variance that a move of the optimum gives the slope along an axis, over that of the move.
    #[inline(always)]
    pub fn leverage(&self, axis: usize) -> f64 {
        // Less than the square of the curvature, since a flat axis may not stay flat.
        let (own, mean) = (self.curvatures[axis], self.mean_curvature);
        own * (own * mean).sqrt()
    }

    /// The slope along each axis takes a step, whose variance is that times each filter's factor.
    #[inline(always)]
    pub fn widen_slopes(
        &self,
        filters: &mut Filters,
        factors: &Lanes,
        variance: impl Fn(usize) -> f64,
    ) {
        let (dim, axes) = (self.terms.dim, &self.axes);
        if !self.terms.is_coupled() {
            return (0..dim).for_each(|knob| filters.widen(knob, knob, factors, variance(knob)));
        }
        let mut variances = [0.0; WIDEST_COUPLED];
        (0..dim).for_each(|axis| variances[axis] = variance(axis));
        for row in 0..dim {
            for column in 0..=row {
                let each = axes.chunks_exact(dim).zip(variances);
                let sum = each.fold(0.0, |sum, (axis, own)| sum + axis[row] * axis[column] * own);
                filters.widen(row, column, factors, sum);
            }
        }
    }

    /// The curvatures take steps, alone and all together. Each filter's factor is the variance of
    /// such a step over the square of the curvature.
    pub fn widen_curvatures(&self, filters: &mut Filters, factors: &Lanes) {
        let Self { ref curvatures, mean_curvature, .. } = *self;
        let (terms, mut sizes) =
            (self.terms, [QUADRATIC.flat_share * mean_curvature; super::MOST_KNOBS]);
        for (axis, curvature) in curvatures.iter().enumerate() {
            let size = (1.0 - QUADRATIC.flat_share) * curvature;
            self.axis(axis).for_each(|(knob, share)| sizes[knob] += share * share * size);
        }
        for row in 0..terms.dim {
            let own = terms.curvature(row, row);
            filters.widen(own, own, factors, 2.0 * sizes[row] * sizes[row]);
            for column in 0..row {
                let product = sizes[row] * sizes[column];
                filters.widen(own, terms.curvature(column, column), factors, product);
                if terms.is_coupled() {
                    let between = terms.curvature(row, column);
                    filters.widen(between, between, factors, QUADRATIC.coupling_change * product);
                }
            }
        }
    }
}
