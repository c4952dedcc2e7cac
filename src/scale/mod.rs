//! Scale learners: one-dimensional learners that bet a fraction of their wealth.

mod bettor;
mod free_grad;
mod kt;
mod ons;

pub use bettor::Limits;

use crate::error::{Result, one_of};
use crate::learner::Part;
use bettor::Bettor;

/// ONS, on scales from zero up.
pub fn positive(limits: Limits) -> Part {
    Box::new(Bettor::<ons::Ons>::one_sided(limits))
}

/// The scale learner that users call `name`.
pub fn by_name(name: &str, limits: Limits) -> Result<Part> {
    type Make = fn(Limits) -> Part;
    let make: [(_, Make); _] = [
        ("ons", |limits| Box::new(Bettor::<ons::Ons>::new(limits))),
        ("kt", |limits| Box::new(Bettor::<kt::Kt>::new(limits))),
        ("freegrad", |limits| Box::new(Bettor::<free_grad::FreeGrad>::new(limits))),
    ];
    Ok(one_of("scale", name, &make)?(limits))
}
