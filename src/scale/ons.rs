//! The online Newton step on log-wealth (Cutkosky and Orabona, 2018).
//!
//! Its regret grows with the sum of squared gradients, where KT's grows with their number.

use super::Rule;

/// 2 / (2 - ln 3)
const STEP: f64 = 2.0 / (2.0 - 1.098_612_288_668_109_8);

#[derive(Clone, Debug, Default)]
pub struct Ons {
    fraction: f64,
    /// The sum of the squared derivatives of log-wealth.
    curvature: f64,
}

impl Rule for Ons {
    const NAME: &str = "ONS";

    fn fraction(&self) -> f64 {
        self.fraction
    }

    fn observe(&mut self, gradient: f64) {
        let derivative = gradient / (1.0 - gradient * self.fraction);
        self.curvature += derivative * derivative;
        self.fraction =
            (self.fraction - STEP * derivative / (1.0 + self.curvature)).clamp(-0.5, 0.5);
    }
}
