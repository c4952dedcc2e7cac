//! The Krichevsky-Trofimov bettor (Orabona and Pal, 2016): bet the mean of the past wins.

use super::bettor::{COUNTS, Rule};
use crate::saved;

#[derive(Clone, Debug, Default)]
pub struct Kt {
    /// Minus the sum of the gradients.
    pub winnings: f64,
    pub rounds: f64,
}

impl Rule for Kt {
    const NAME: &str = "KT";

    fn fraction(&self) -> f64 {
        self.winnings / (self.rounds + 1.0)
    }

    fn observe(&mut self, gradient: f64) {
        self.winnings -= gradient;
        self.rounds += 1.0;
    }

    fn save(&self) -> saved::Rule {
        saved::Rule::Kt { winnings: self.winnings, rounds: self.rounds }
    }

    fn is_valid(&self) -> bool {
        COUNTS.contains(&self.rounds) && self.winnings.abs() <= self.rounds
    }
}
