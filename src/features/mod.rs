//! The units of the user's columns, learned as rows come, so that a model's prior can suit them.

pub mod knobs;
mod vocabulary;

pub use vocabulary::Vocabulary;

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::error::all_within;
use crate::filter::Model;
use crate::math::lanes::*;
use crate::math::{larger, smaller};
use crate::sets::ActionSet;

/// The sizes of features whose prior variances stay far from overflow.
pub const SIZES: RangeInclusive<f64> = 1e-20..=1e20;
/// How many of a feature's values its size is averaged over.
const MEMORY: f64 = 2000.0;
/// A square this many times the usual one is left out until it has come three times.
const OUTLYING: f64 = 100.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Features {
    columns: Vec<Column>,
    /// Room for each column's count of values off its centre, and for their squares.
    #[serde(skip)]
    sums: [Vec<f64>; 2],
}

/// The size of a coordinate's changes within the set or, if it is fixed, its own.
pub fn extent(set: &ActionSet, index: usize) -> f64 {
    let (low, high) = set.range(index);
    let extent = if low < high { (high - low) / 2.0 } else { high.abs() };
    extent.max(*SIZES.start())
}

impl Features {
    pub fn new(dim: usize) -> Self {
        Self { columns: vec![Column::default(); dim], sums: Default::default() }
    }

    /// Those of a model that has learned from that many rounds.
    pub fn of(model: &Model, learned: u64) -> Self {
        let count = smaller(learned as f64, MEMORY);
        let column =
            |index| Column { count, mean_square: 1.0 / model.shape(index), ..Column::default() };
        Self { columns: (0..model.dim()).map(column).collect(), sums: Default::default() }
    }

    pub fn fit(&self, dim: usize) -> bool {
        let fits = |&Column { count, mean_square, outliers, mildest }: &Column| {
            all_within(&[count, mean_square, outliers, mildest], 0.0..=1e50)
        };
        self.columns.len() == dim && self.columns.iter().all(fits)
    }

    /// Suits the model to candidates, which lie end to end.
    pub fn note_candidates(&mut self, rows: &[f64], model: &mut Model) {
        if self.columns.iter().all(|column| column.count == 0.0) {
            self.survey(rows, model);
        }
        self.note(rows, model, |_, square| square);
    }

    /// The same for a row of a log. A column of about the set's own size keeps the set's units.
    pub fn note_logged(&mut self, row: &[f64], set: &ActionSet, model: &mut Model) {
        let usual = 1.0 / (16 * row.len()) as f64..=16.0;
        self.note(row, model, |index, square| {
            let own = extent(set, index).powi(2);
            if usual.contains(&(square / own)) { own } else { square }
        });
    }

    #[inline(always)]
    fn note(&mut self, rows: &[f64], model: &mut Model, suited: impl Fn(usize, f64) -> f64) {
        let (dim, [counts, squares]) = (self.columns.len(), &mut self.sums);
        for sums in [&mut *counts, &mut *squares] {
            sums.clear();
            sums.resize(dim, 0.0);
        }
        vectorized!(_simd => for row in rows.chunks_exact(dim) {
            let sums = counts.iter_mut().zip(&mut *squares);
            for ((count, square), (entry, centre)) in sums.zip(row.iter().zip(model.centres())) {
                let value = entry - centre;
                (*count, *square) = (*count + if value != 0.0 { 1.0 } else { 0.0 }, *square + value * value);
            }
        });
        for (index, column) in self.columns.iter_mut().enumerate() {
            if counts[index] > 0.0 {
                column.note(squares[index] / counts[index]);
            }
            let square = larger(suited(index, column.mean_square), SIZES.start() * SIZES.start());
            if column.count > 0.0 && !(0.5..=2.0).contains(&(square * model.shape(index))) {
                model.set_shape(index, 1.0 / square);
            }
        }
    }

    /// Looks again at the first rows that the model has learned from, each time that they double.
    pub fn review(&mut self, model: &mut Model) {
        if let Some(rows) = model.first_actions().map(|rows| rows.collect::<Vec<_>>())
            && rows.len() >= 4
            && rows.len().is_power_of_two()
        {
            self.survey(&rows.concat(), model);
        }
    }

    /// A column far from its centre for its spread, such as a year, is centred on its median. Rows
    /// that all have one sum, as those with a column for each option do, are left as they are.
    #[cold]
    fn survey(&mut self, rows: &[f64], model: &mut Model) {
        let dim = self.columns.len();
        let (rows, count) = (rows.chunks_exact(dim), rows.len() / dim);
        if model.first_actions().is_none() {
            return;
        }
        let mut sums = rows.clone().map(|row| row.iter().sum::<f64>());
        let first = sums.clone().next().unwrap_or(0.0);
        let differ = rows.clone().zip(rows.clone().skip(1)).any(|(one, next)| one != next);
        if !differ {
            return;
        }
        let have_one_sum = sums.all(|sum| (sum - first).abs() < 1e-9 * first.abs());
        model.note_rows();
        for (index, column) in self.columns.iter_mut().enumerate() {
            let mut values: Vec<_> = rows.clone().map(|row| row[index]).collect();
            values.sort_unstable_by(f64::total_cmp);
            let trim = usize::from(count > 5);
            let (median, spread) = (values[count / 2], values[count - 1 - trim] - values[trim]);
            // A column that has not varied may be an option's own, and is best left as it is.
            if spread > 0.0
                && !have_one_sum
                && (median - model.centres()[index]).abs() > 3.0 * spread
            {
                *column = Column::default();
                let squares = rows.clone().map(|row| (row[index] - median).powi(2));
                squares.filter(|&square| square > 0.0).for_each(|square| column.note(square));
                model.set_centre(index, median);
                model.set_shape(
                    index,
                    1.0 / larger(column.mean_square, SIZES.start() * SIZES.start()),
                );
            }
        }
    }
}

/// Zeros are left out: a feature that is rarely present need not be a small one.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Column {
    count: f64,
    mean_square: f64,
    /// How many recent rounds had outlying values, and the least of their squares.
    outliers: f64,
    mildest: f64,
}

impl Column {
    /// Takes in the mean square of one round's values.
    #[inline(always)]
    fn note(&mut self, square: f64) {
        if self.count == 0.0 || self.count == 1.0 && OUTLYING * OUTLYING * square < self.mean_square
        {
            // The first may itself have been the outlier.
            *self = Self { count: 1.0, mean_square: square, ..Self::default() };
        } else if square > OUTLYING * self.mean_square {
            self.mildest = if self.outliers < 0.5 { square } else { smaller(self.mildest, square) };
            self.outliers += 1.0;
            if self.outliers > 2.2 {
                // If they go on, the mean soon follows them.
                *self = Self {
                    count: smaller(self.count, 50.0),
                    mean_square: larger(self.mean_square, self.mildest / 50.0),
                    ..Self::default()
                };
            }
        } else {
            self.count = smaller(self.count + 1.0, MEMORY);
            self.mean_square += (square - self.mean_square) / self.count;
            self.outliers *= 1.0 - 1.0 / MEMORY;
        }
    }
}
