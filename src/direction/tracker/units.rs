//! The sizes of features that come in the user's own units, so that the prior can suit them.

use serde::{Deserialize, Serialize};

use super::EXTENTS;
use super::belief::Belief;
use crate::math::{larger, smaller};

/// How many of a feature's values its size is averaged over.
const MEMORY: f64 = 2000.0;

/// Zeros are left out: a feature that is rarely present need not be a small one.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Unit {
    /// Taken from the feature, if there is an offset to make up for it.
    pub centre: f64,
    count: f64,
    mean_square: f64,
}

impl Unit {
    pub fn centred(centre: f64) -> Self {
        Self { centre, ..Self::default() }
    }

    /// The size of the column's features about the centre, or zero if there are none.
    pub fn size_of(&self, column: impl Iterator<Item = f64>) -> f64 {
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
    pub fn for_first(mut column: impl Iterator<Item = f64> + Clone) -> Self {
        let raw = Self::default().size_of(column.clone());
        let centred = Self::centred(column.clone().next().unwrap_or(0.0));
        let spread = centred.size_of(&mut column);
        if raw > 4.0 * spread { centred } else { Self::default() }
    }

    pub fn is_valid(&self) -> bool {
        self.centre.abs() <= *EXTENTS.end()
            && (0.0..=MEMORY).contains(&self.count)
            && (0.0..1e50).contains(&self.mean_square)
    }

    /// Takes in a column of features, and revises its prior if that no longer suits.
    #[inline(always)]
    pub fn note(&mut self, column: impl Iterator<Item = f64>, index: usize, belief: &mut Belief) {
        let (count, squares) = self.sum_up(column);
        if count == 0.0 {
            return;
        }
        self.mean_square = (self.count * self.mean_square + squares) / (self.count + count);
        self.count = smaller(self.count + count, MEMORY);
        let square = larger(self.mean_square, EXTENTS.start() * EXTENTS.start());
        if !(0.5..=2.0).contains(&(square * belief.shape[index])) {
            belief.reshape(index, 1.0 / square);
        }
    }
}
