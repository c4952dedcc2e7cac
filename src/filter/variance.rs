//! A running variance, whose memory holds enough large values however rare they are.

use serde::{Deserialize, Serialize};

use crate::constants::constants;
use crate::math::{larger, smaller};
use crate::saved;

constants! {
    VARIANCE: Tuning {
        /// The squares that it is averaged over, for each unit of kurtosis.
        memory: 130.0,
        /// A fall is steep if it leaves less than this share.
        steep: 0.05,
        /// It has fallen after this many squares below it, for each unit of kurtosis. Rare events
        /// that go on as before give such a run with a chance of about e to the minus this.
        fallen: 15.0,
    }
}

const NORMAL_KURTOSIS: f64 = 3.0;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Variance {
    pub value: f64,
    pub count: f64,
    kurtosis: f64,
    /// The run of squares below it: its length, the sum of its later half, and the kurtosis before it.
    quiet: (f64, f64, f64),
}

impl Variance {
    pub const UNKNOWN: Self =
        Self { value: 0.0, count: 0.0, kurtosis: 0.0, quiet: (0.0, 0.0, NORMAL_KURTOSIS) };

    pub fn new(value: f64, count: f64) -> Self {
        saved::Noise { variance: value, kurtosis: NORMAL_KURTOSIS, count }.into()
    }

    /// At least a normal's. For events among zeros, it is about the rounds from one to the next.
    #[inline(always)]
    pub fn kurtosis(&self) -> f64 {
        larger(self.kurtosis, NORMAL_KURTOSIS)
    }

    /// It is averaged over at least `memory` squares. Returns whether it has just fallen steeply,
    /// which no average could follow.
    #[inline(always)]
    pub fn learn(&mut self, square: f64, memory: f64, may_fall: bool) -> bool {
        self.count = smaller(self.count + 1.0, larger(VARIANCE.memory * self.kurtosis(), memory));
        let rate = 1.0 / self.count;
        let value = self.value + rate * (square - self.value);
        if value > 1e-280 {
            let (old, new) = (self.value / value, square / value);
            self.kurtosis = (1.0 - rate) * self.kurtosis * old * old + rate * new * new;
        }
        self.value = value;
        let (length, sum, kurtosis) = self.quiet;
        let patience = VARIANCE.fallen * kurtosis;
        // The earlier half may be the fall itself.
        let later = if 2.0 * length >= patience { square } else { 0.0 };
        self.quiet = match may_fall && square < value {
            true => (length + 1.0, sum + later, kurtosis),
            false => (0.0, 0.0, self.kurtosis()),
        };
        if self.quiet.0 <= patience {
            return false;
        }
        *self = Self::new(2.0 * self.quiet.1 / self.quiet.0, VARIANCE.fallen * NORMAL_KURTOSIS);
        self.value < VARIANCE.steep * value
    }

    /// Whether it has been about that low for longer than a fall takes to show.
    pub fn has_long_been(&self, value: f64) -> bool {
        self.count > 3.0 * VARIANCE.fallen * NORMAL_KURTOSIS && self.value < 4.0 * value
    }

    pub fn summary(&self) -> saved::Noise {
        saved::Noise { variance: self.value, kurtosis: self.kurtosis(), count: self.count }
    }
}

impl From<saved::Noise> for Variance {
    fn from(saved::Noise { variance, kurtosis, count }: saved::Noise) -> Self {
        Self { value: variance, count, kurtosis, quiet: (0.0, 0.0, kurtosis) }
    }
}
