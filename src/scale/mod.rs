//! Scale learners: one-dimensional learners that bet a fraction of their wealth.

mod bettor;
mod kt;
mod ons;

pub use bettor::{Bettor, Limits, Rule};
pub use kt::Kt;
pub use ons::Ons;

use crate::error::{Result, one_of};
use crate::learner::Part;

/// The scale learner that users call `name`.
pub fn by_name(name: &str, limits: Limits) -> Result<Part> {
    type Make = fn(Limits) -> Result<Part>;
    let make: [(_, Make); _] = [("ons", Bettor::<Ons>::part), ("kt", Bettor::<Kt>::part)];
    one_of("scale", name, &make)?(limits)
}
