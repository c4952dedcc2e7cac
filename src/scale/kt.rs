//! The Krichevsky-Trofimov bettor (Orabona and Pal, 2016): bet the mean of the past wins.

use serde::{Deserialize, Serialize};

use super::bettor::{COUNTS, Rule};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Kt {
    /// Minus the sum of the gradients.
    winnings: f64,
    rounds: f64,
}

impl Rule for Kt {
    fn fraction(&self) -> f64 {
        self.winnings / (self.rounds + 1.0)
    }

    fn observe(&mut self, gradient: f64) {
        self.winnings -= gradient;
        self.rounds += 1.0;
    }

    fn is_valid(&self) -> bool {
        COUNTS.contains(&self.rounds) && self.winnings.abs() <= self.rounds
    }
}
