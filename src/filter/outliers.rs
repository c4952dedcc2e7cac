//! Outcomes far from what was expected, which wait until it is clear what they are.
//!
//! - Several in a row are a *leap* of the level or of the scale. By Chebyshev's inequality, if the
//!   variance is right then independent noise gives such a run with a chance of at most `far` to the
//!   minus [`RUN`], or one in 59,000, whatever its law. The first outcomes are such a run.
//! - One far beyond all others may be a mistake. It is *doubted* until two more have come about as
//!   far. From then on they count in full, as the mean demands.

use serde::{Deserialize, Serialize};

use crate::constants::constants;

constants! {
    OUTLIERS: Tuning {
        /// A residual is far if its square is this many times its variance.
        far: 9.0,
        /// It is doubted if it is this many times the third largest.
        margin: 12.0,
        /// It is absurd if it is this many times too large.
        absurd: 1e4,
    }
}

pub const RUN: usize = 5;

/// The three largest sizes so far. Nothing that has happened only once or twice can move the third.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Peaks(pub [f64; 3]);

impl Peaks {
    #[inline(always)]
    pub fn note(&mut self, residual: f64) {
        if residual.abs() > self.0[2] {
            self.0[2] = residual.abs();
            self.0.sort_unstable_by(|a, b| b.total_cmp(a));
        }
    }

    #[inline(always)]
    pub fn third(&self) -> f64 {
        self.0[2]
    }
}

/// Each waits with its residual.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outliers<T> {
    pub run: Vec<(T, f64)>,
    pub doubted: Vec<(T, f64)>,
    pub peaks: Peaks,
}

/// What a run shows. Neither figure can be set by one of its outcomes.
#[derive(Clone, Copy)]
pub struct Leap {
    /// Their median residual.
    pub step: f64,
    /// About the variance of the rest.
    pub square: f64,
}

impl<T> Default for Outliers<T> {
    fn default() -> Self {
        Self { run: Vec::new(), doubted: Vec::new(), peaks: Peaks::default() }
    }
}

#[inline(always)]
pub fn is_far(residual: f64, variance: f64) -> bool {
    residual * residual > OUTLIERS.far * variance
}

impl<T> Outliers<T> {
    /// Adds a far one to the run, and says if that has become a leap.
    pub fn extend_run(&mut self, outcome: T, residual: f64) -> Option<Leap> {
        self.run.push((outcome, residual));
        let mut residuals = self.run.first_chunk::<RUN>()?.each_ref().map(|&(_, own)| own);
        residuals.sort_unstable_by(f64::total_cmp);
        let step = residuals[RUN / 2];
        let mut squares = residuals.map(|own| (own - step).powi(2));
        squares.sort_unstable_by(f64::total_cmp);
        Some(Leap { step, square: squares[RUN - 2] })
    }

    /// Takes note of a residual that is no leap, and says if it is to be doubted.
    #[inline(always)]
    pub fn doubts(&mut self, residual: f64) -> bool {
        self.peaks.note(residual);
        self.excess(residual) > 1.0
    }

    /// Its size, over the largest that is believed.
    #[inline(always)]
    pub fn excess(&self, residual: f64) -> f64 {
        residual.abs() / (OUTLIERS.margin * self.peaks.third() + f64::MIN_POSITIVE)
    }

    #[inline(always)]
    pub fn is_absurd(&self, residual: f64) -> bool {
        self.excess(residual) > OUTLIERS.absurd
    }

    /// One that is no longer in doubt.
    #[inline(always)]
    pub fn take_cleared(&mut self) -> Option<T> {
        let place = self.doubted.iter().position(|&(_, residual)| self.excess(residual) <= 1.0)?;
        Some(self.doubted.remove(place).0)
    }
}
