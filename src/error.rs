//! What can go wrong, and the limits that every constructor checks.

use std::fmt::Debug;
use std::ops::RangeInclusive;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A value outside what the call accepts.
    #[error("{0}")]
    Value(String),
    /// The wrong kind of thing altogether.
    #[error("{0}")]
    Type(String),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// Raised by the user's own code, and carried back untouched.
    #[error(transparent)]
    Foreign(Box<dyn std::error::Error + Send + Sync>),
}

/// Returns an [`Error::Value`] unless the condition holds. A NaN fails any comparison.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::Error::Value(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;

pub const DIMS: RangeInclusive<usize> = 1..=100_000;
/// Round counts stay exact as floats.
pub const HORIZONS: RangeInclusive<u64> = 1..=1_000_000_000_000_000;
/// No counter in a checkpoint can honestly be beyond this.
pub const MOST_ROUNDS: u64 = 1 << 62;
/// The floats that one learner may hold: 2 GB.
pub const LARGEST_FOOTPRINT: usize = 1 << 28;
/// Budgets and loss scales whose products and ratios can still be squared.
pub const MAGNITUDES: RangeInclusive<f64> = 1e-50..=1e50;
/// Action norms that can still be squared.
pub const NORMS: RangeInclusive<f64> = 1e-50..=1e150;

/// For the numbers of a saved state. NaN is in no range.
pub fn all_within(numbers: &[f64], range: RangeInclusive<f64>) -> bool {
    numbers.iter().all(|number| range.contains(number))
}

pub fn within<T: PartialOrd + Debug>(name: &str, value: T, range: RangeInclusive<T>) -> Result<T> {
    let (low, high) = (range.start(), range.end());
    ensure!(range.contains(&value), "{name} must be between {low:?} and {high:?}, got {value:?}");
    Ok(value)
}
