//! From the user's rows to what a filter bank takes: centred, with a prior that suits their units.

use std::ops::RangeInclusive;

use crate::checkpoint::saved;
use crate::error::{Result, ensure};
use crate::filter::FilterBank;
use crate::math::{larger, smaller};
use crate::sets::ActionSet;

/// The sizes of features whose prior variances stay far from overflow.
pub const SIZES: RangeInclusive<f64> = 1e-20..=1e20;
/// How many of a feature's values its size is averaged over.
const MEMORY: f64 = 2000.0;

#[derive(Clone, Debug)]
pub struct Features {
    units: Vec<Unit>,
    offset: bool,
    /// A centred row, and then a 1 for the offset.
    row: Vec<f64>,
}

/// The size of a coordinate's changes within the set or, if it is fixed, its own.
pub fn extent(set: &ActionSet, index: usize) -> f64 {
    let (low, high) = set.range(index);
    let extent = if low < high { (high - low) / 2.0 } else { high.abs() };
    extent.max(*SIZES.start())
}

fn column(rows: &[f64], dim: usize, index: usize) -> impl Iterator<Item = f64> + Clone {
    rows[index..].iter().step_by(dim).copied()
}

impl Features {
    pub fn new(set: &ActionSet, dim: usize, offset: bool) -> Self {
        let middle = |(low, high)| if offset { f64::midpoint(low, high) } else { 0.0 };
        Self::from_units(
            (0..dim).map(|index| Unit::centred(middle(set.range(index)))).collect(),
            offset,
        )
    }

    fn from_units(units: Vec<Unit>, offset: bool) -> Self {
        Self { row: vec![1.0; units.len() + usize::from(offset)], units, offset }
    }

    pub fn save(&self) -> Vec<saved::Unit> {
        let unit =
            |&Unit { centre, count, mean_square }| saved::Unit { centre, count, mean_square };
        self.units.iter().map(unit).collect()
    }

    pub fn restore(units: &[saved::Unit], dim: usize, offset: bool) -> Result<Self> {
        let is_valid = |unit: &saved::Unit| {
            unit.centre.abs() <= *SIZES.end()
                && (0.0..=MEMORY).contains(&unit.count)
                && (0.0..1e50).contains(&unit.mean_square)
        };
        ensure!(
            units.len() == dim && units.iter().all(is_valid),
            "the sizes of the features do not fit"
        );
        let unit =
            |&saved::Unit { centre, count, mean_square }| Unit { centre, count, mean_square };
        Ok(Self::from_units(units.iter().map(unit).collect(), offset))
    }

    #[inline(always)]
    pub fn of(&mut self, action: &[f64]) -> &[f64] {
        for ((feature, entry), unit) in self.row.iter_mut().zip(action).zip(&self.units) {
            *feature = entry - unit.centre;
        }
        &self.row
    }

    pub fn centres(&self) -> impl Iterator<Item = f64> {
        self.units.iter().map(|unit| unit.centre)
    }

    /// Suits the bank to candidates, which lie end to end.
    pub fn note_candidates(&mut self, rows: &[f64], bank: &mut FilterBank) {
        let dim = self.units.len();
        self.centre_on_first(rows, bank);
        for (index, unit) in self.units.iter_mut().enumerate() {
            unit.note(column(rows, dim, index), index, bank);
        }
    }

    /// A log far larger or smaller than the action set is of candidates, in units of their own.
    pub fn note_log(&mut self, rows: &[f64], set: &ActionSet, bank: &mut FilterBank) {
        let dim = self.units.len();
        let is_large = |(index, unit): (usize, &Unit)| {
            let (low, high) = set.range(index);
            unit.size_of(column(rows, dim, index))
                > 2.0 * (low - unit.centre).abs().max((high - unit.centre).abs())
        };
        if self.units.iter().enumerate().any(is_large) {
            self.centre_on_first(rows, bank);
        }
        for (index, unit) in self.units.iter_mut().enumerate() {
            let is_small = rows.len() >= 10 * dim
                && unit.size_of(column(rows, dim, index)) < 0.01 * extent(set, index);
            if is_small || is_large((index, unit)) {
                unit.note(column(rows, dim, index), index, bank);
            }
        }
    }

    /// Centres cannot move once anything has been learned.
    fn centre_on_first(&mut self, rows: &[f64], bank: &FilterBank) {
        if self.offset && bank.is_new() {
            let dim = self.units.len();
            self.units = (0..dim).map(|index| Unit::for_first(column(rows, dim, index))).collect();
        }
    }
}

/// Zeros are left out: a feature that is rarely present need not be a small one.
#[derive(Clone, Copy, Debug, Default)]
struct Unit {
    /// Taken from the feature, if there is an offset to make up for it.
    centre: f64,
    count: f64,
    mean_square: f64,
}

impl Unit {
    fn centred(centre: f64) -> Self {
        Self { centre, ..Self::default() }
    }

    /// The size of the column's features about the centre, or zero if there are none.
    fn size_of(&self, column: impl Iterator<Item = f64>) -> f64 {
        let (count, squares) = self.sum_up(column);
        (squares / larger(count, 1.0)).sqrt()
    }

    #[inline(always)]
    fn sum_up(&self, column: impl Iterator<Item = f64>) -> (f64, f64) {
        column.map(|feature| feature - self.centre).fold((0.0, 0.0), |(count, squares), feature| {
            (count + f64::from(u8::from(feature != 0.0)), squares + feature * feature)
        })
    }

    /// A column far from zero for its spread, such as a year, is centred on its first entry.
    fn for_first(mut column: impl Iterator<Item = f64> + Clone) -> Self {
        let raw = Self::default().size_of(column.clone());
        let centred = Self::centred(column.clone().next().unwrap_or(0.0));
        let spread = centred.size_of(&mut column);
        if raw > 4.0 * spread { centred } else { Self::default() }
    }

    /// Takes in a column of features, and revises its prior if that no longer suits.
    #[inline(always)]
    fn note(&mut self, column: impl Iterator<Item = f64>, index: usize, bank: &mut FilterBank) {
        let (count, squares) = self.sum_up(column);
        if count == 0.0 {
            return;
        }
        self.mean_square = (self.count * self.mean_square + squares) / (self.count + count);
        self.count = smaller(self.count + count, MEMORY);
        let square = larger(self.mean_square, SIZES.start() * SIZES.start());
        if !(0.5..=2.0).contains(&(square * bank.shape(index))) {
            bank.reshape(index, 1.0 / square);
        }
    }
}
