//! From a user's keys and values to numbers of order one.
//!
//! A category is a feature of its own from the second time that it is seen, so that values which
//! never recur, such as ids, cost nothing. A number is standardised and clipped. One that is often
//! missing also has a feature for being present.

use serde::{Deserialize, Serialize};

use crate::choice::Field;
use crate::error::{Result, ensure};
use crate::filter::options::{Feature, SLOTS};
use crate::math::table::{self, Table, forget_half};
use crate::math::{larger, smaller};
use crate::saved;

/// Of categories, and of the keys of numbers.
const MOST_WORDS: usize = 1 << 17;
/// In deviations.
const CLIP: f64 = 3.5;
/// The first values give a median and a spread, which one absurd value cannot move.
const FIRST_VALUES: usize = 5;
/// The values that a mean and a variance are averaged over.
const MEMORY: f64 = 20_000.0;
/// A value this many deviations out counts as only that far. So many in a row mean new units.
const OUTLYING: (f64, f64) = (10.0, 8.0);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Column {
    /// The rows that had it, and the first and the last of them.
    seen: f64,
    first_row: f64,
    last: f64,
    /// Its values, until there are enough for a median.
    first: Vec<f64>,
    /// The values that the mean and the variance are averaged over.
    count: f64,
    mean: f64,
    variance: f64,
    /// The outlying values in a row or, while it is constant, the size of its first change.
    outliers: f64,
    slot: Option<u8>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Vocabulary {
    /// How often each has been seen, and when last.
    categories: Table<(f64, f64)>,
    columns: Table<Column>,
    /// The columns that have a place in the dense covariances.
    slots: usize,
    rows: f64,
}

impl Vocabulary {
    /// Adds the features of those fields. This changes nothing.
    #[inline(always)]
    pub fn encode(&self, fields: &[Field], out: &mut Vec<Feature>) {
        for field in fields {
            let present = Feature { id: field.id, value: 1.0, slot: None };
            if let Some(number) = field.number() {
                let Some(column) = self.columns.get(&field.id) else { continue };
                if column.variance > 0.0 {
                    let value = (number - column.mean) / column.variance.sqrt();
                    let value = larger(smaller(value, CLIP), -CLIP);
                    out.push(Feature { id: !field.id, value, slot: column.slot });
                }
                if column.seen >= 2.0 && column.seen < 0.9 * self.rows {
                    out.push(present);
                }
            } else if field.is_category()
                && self.categories.get(&field.id).is_some_and(|&(seen, _)| seen >= 2.0)
            {
                out.push(present);
            }
        }
    }

    /// Takes in the categories of a row.
    pub fn note_categories(&mut self, fields: &[Field]) {
        for field in fields.iter().filter(|field| field.is_category()) {
            if self.categories.len() >= MOST_WORDS {
                forget_half(&mut self.categories, |&(_, last)| last);
            }
            let (seen, last) = self.categories.entry(field.id).or_default();
            (*seen, *last) = (*seen + 1.0, self.rows);
        }
    }

    /// Takes in the numbers of a row, and counts it.
    pub fn note_numbers(&mut self, fields: &[Field]) {
        self.rows += 1.0;
        for field in fields {
            let Some(number) = field.number() else { continue };
            if self.columns.len() >= MOST_WORDS {
                forget_half(&mut self.columns, |column| column.last);
            }
            let column = self
                .columns
                .entry(field.id)
                .or_insert_with(|| Column { first_row: self.rows, ..Column::default() });
            column.last = self.rows;
            note(column, number);
            // Columns that are usually there are those that may be correlated.
            if column.slot.is_none()
                && column.variance > 0.0
                && self.slots < SLOTS
                && 2.0 * column.seen > self.rows - column.first_row
            {
                (column.slot, self.slots) = (Some(self.slots as u8), self.slots + 1);
            }
        }
    }

    pub fn summary(&self) -> saved::Vocabulary {
        let column = |&Column { seen, mean, variance, slot, .. }: &Column| saved::NumberColumn {
            seen,
            mean,
            variance,
            slot,
        };
        let categories = table::save(&self.categories, |&(seen, _)| seen);
        saved::Vocabulary {
            rows: self.rows,
            categories,
            columns: table::save(&self.columns, column),
        }
    }

    pub fn from_summary(
        saved::Vocabulary { rows, categories, columns }: saved::Vocabulary,
    ) -> Self {
        let column = |(id, saved::NumberColumn { seen, mean, variance, slot })| {
            let count = if variance > 0.0 { smaller(seen, MEMORY) } else { 0.0 };
            (id, Column { seen, last: seen, count, mean, variance, slot, ..Column::default() })
        };
        Self {
            categories: categories.into_iter().map(|(id, seen)| (id, (seen, seen))).collect(),
            slots: columns
                .iter()
                .filter_map(|(_, one)| one.slot)
                .max()
                .map_or(0, |last| usize::from(last) + 1),
            columns: columns.into_iter().map(column).collect(),
            rows,
        }
    }

    pub fn check(&self) -> Result<()> {
        let fits = |&Column { seen, count, mean, variance, slot, ref first, .. }: &Column| {
            [seen, count, mean, variance].iter().chain(first).all(|number| number.abs() < 1e210)
                && count >= 0.0
                && first.len() < FIRST_VALUES
                && slot.is_none_or(|slot| usize::from(slot) < self.slots)
        };
        ensure!(
            self.slots <= SLOTS && self.columns.values().all(fits),
            "the units of a feature are out of range"
        );
        Ok(())
    }
}

#[inline(always)]
fn note(column: &mut Column, number: f64) {
    column.seen += 1.0;
    if column.count == 0.0 {
        column.first.push(number);
        if column.first.len() == FIRST_VALUES {
            begin(column);
        }
        return;
    }
    let (gap, limit) = (number - column.mean, OUTLYING.0 * column.variance.sqrt());
    // A column that has been constant takes its scale from the smaller of its first two changes.
    if column.variance == 0.0 {
        if gap != 0.0 {
            let size =
                if column.outliers > 0.0 { smaller(gap.abs(), column.outliers) } else { 0.0 };
            column.variance = size * size / smaller(column.count, 25.0);
            column.outliers = if size > 0.0 { 0.0 } else { gap.abs() };
        }
        column.count = smaller(column.count + 1.0, MEMORY);
        return;
    }
    column.outliers = if gap.abs() > limit { column.outliers + 1.0 } else { 0.0 };
    if column.outliers >= OUTLYING.1 {
        (column.count, column.outliers) = (0.0, 0.0);
        return;
    }
    let gap = larger(smaller(gap, limit), -limit);
    column.count = smaller(column.count + 1.0, MEMORY);
    let rate = 1.0 / column.count;
    column.mean += gap * rate;
    column.variance = (column.variance + gap * gap * rate) * (1.0 - rate);
}

#[cold]
fn begin(column: &mut Column) {
    let mut first = std::mem::take(&mut column.first);
    first.sort_unstable_by(f64::total_cmp);
    column.mean = first[FIRST_VALUES / 2];
    let mut gaps: Vec<_> = first.iter().map(|number| (number - column.mean).abs()).collect();
    gaps.sort_unstable_by(f64::total_cmp);
    (column.variance, column.count) = (gaps[FIRST_VALUES - 2].powi(2), FIRST_VALUES as f64);
}
