//! The online Newton step on log-wealth (Cutkosky and Orabona, 2018).
//!
//! Its regret grows with the sum of squared gradients, where KT's grows with their number.

use super::bettor::{COUNTS, Rule};
use crate::saved;

/// 2 / (2 - ln 3)
const STEP: f64 = 2.0 / (2.0 - 1.098_612_288_668_109_8);

#[derive(Clone, Debug, Default)]
pub struct Ons {
    pub fraction: f64,
    /// The sum of the squared derivatives of log-wealth.
    pub curvature: f64,
}

impl Rule for Ons {
    const NAME: &str = "ONS";

    fn fraction(&self) -> f64 {
        self.fraction
    }

    fn observe(&mut self, gradient: f64) {
        // The derivative is gradient / growth. Written so, neither division waits for the other.
        let (growth, square) = (1.0 - gradient * self.fraction, gradient * gradient);
        let step = STEP * gradient * growth / ((1.0 + self.curvature) * (growth * growth) + square);
        self.curvature += square / (growth * growth);
        self.fraction = (self.fraction - step).clamp(-0.5, 0.5);
    }

    fn save(&self) -> saved::Rule {
        saved::Rule::Ons { fraction: self.fraction, curvature: self.curvature }
    }

    fn is_valid(&self) -> bool {
        COUNTS.contains(&self.curvature) && self.fraction.abs() <= 0.5
    }
}
