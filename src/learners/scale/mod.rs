//! Scale learners: one-dimensional learners that bet a fraction of their wealth.

mod bettor;
mod free_grad;
mod kt;
mod ons;

pub use bettor::Limits;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::learner::Part;
use crate::saved;
use bettor::Bettor;
use free_grad::FreeGrad;
use kt::Kt;
use ons::Ons;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Strategy {
    Ons,
    Kt,
    FreeGrad,
}

impl Strategy {
    /// The limits must be [`Limits::checked`], or a share of such limits.
    pub fn bettor(self, limits: Limits) -> Part {
        match self {
            Self::Ons => Box::new(Bettor::<Ons>::new(limits)),
            Self::Kt => Box::new(Bettor::<Kt>::new(limits)),
            Self::FreeGrad => Box::new(Bettor::<FreeGrad>::new(limits)),
        }
    }
}

/// ONS, on scales from zero up.
pub fn positive(limits: Limits) -> Part {
    Box::new(Bettor::<Ons>::one_sided(limits))
}

pub fn restore(saved: &saved::Bettor) -> Result<Part> {
    match saved.rule {
        saved::Rule::Ons { fraction, curvature } => {
            Bettor::restore(Ons { fraction, curvature }, saved)
        }
        saved::Rule::Kt { winnings, rounds } => Bettor::restore(Kt { winnings, rounds }, saved),
        saved::Rule::FreeGrad { winnings, squares } => {
            Bettor::restore(FreeGrad { winnings, squares }, saved)
        }
    }
}
