//! FreeGrad (Mhammedi and Koolen, 2020), with the bound on the gradients known.
//!
//! It bets a fraction of a potential that its wealth always exceeds, rather than of the wealth.

use super::bettor::{COUNTS, Rule};
use crate::saved;

#[derive(Clone, Debug, Default)]
pub struct FreeGrad {
    /// Minus the sum of the gradients.
    pub winnings: f64,
    /// The sum of their squares.
    pub squares: f64,
}

impl Rule for FreeGrad {
    const NAME: &str = "FreeGrad";

    fn fraction(&self) -> f64 {
        let (variance, lead) = (1.0 + self.squares, self.winnings.abs());
        self.winnings * (2.0 * variance + lead) / (2.0 * (variance + lead) * (variance + lead))
    }

    fn capital(&self, _wealth: f64, initial: f64) -> f64 {
        let (variance, lead) = (1.0 + self.squares, self.winnings.abs());
        initial / variance.sqrt() * libm::exp(lead * lead / (2.0 * (variance + lead)))
    }

    fn observe(&mut self, gradient: f64) {
        self.winnings -= gradient;
        self.squares += gradient * gradient;
    }

    fn save(&self) -> saved::Rule {
        saved::Rule::FreeGrad { winnings: self.winnings, squares: self.squares }
    }

    fn is_valid(&self) -> bool {
        COUNTS.contains(&self.squares) && COUNTS.contains(&self.winnings.abs())
    }
}
