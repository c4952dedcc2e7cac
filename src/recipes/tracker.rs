//! The tracker as users make it: alone or, with a budget, as the direction of a bettor.

use super::Recipe;
use crate::combine::ScaleDirection;
use crate::direction::tracker::{Settings, Tracker};
use crate::error::{Error, Result, ensure};
use crate::learner::{Learner, Part};
use crate::math::lanes::Lanes;
use crate::math::random::Seed;
use crate::scale::{self, Limits};

pub fn tracker(settings: Settings, budget: Option<f64>, seed: Seed) -> Result<Part> {
    let Some(budget) = budget else { return Ok(Box::new(Tracker::new(settings, seed)?)) };
    ensure!(!settings.offset, "budget needs exact losses, so it cannot go with offset; drop one");
    let Some(lipschitz) = settings.lipschitz else {
        return Err(Error::Value(
            "budget needs lipschitz, a bound on the norm of a loss vector".into(),
        ));
    };
    if let Some((low, high)) = &settings.bounds {
        ensure!(
            low.iter().zip(high).all(|(&low, &high)| low <= 0.0 && high >= 0.0),
            "budget shrinks actions towards zero, so bounds must contain zero"
        );
    }
    let direction = Tracker::new(settings, seed)?;
    let max_norm = direction.declaration().max_norm.unwrap_or_default();
    let scale = scale::positive(Limits { budget, lipschitz, max_norm }.checked()?);
    Ok(Box::new(Recipe::new("Tracker", [], ScaleDirection::new(scale, Box::new(direction))?)))
}

/// Writes the best of the candidates, which lie end to end, as the play, and returns its index.
pub fn choose(learner: &mut dyn Learner, candidates: &[f64], play: &mut [Lanes]) -> Result<usize> {
    match learner.downcast_mut::<Tracker>() {
        Some(tracker) => tracker.choose(candidates, play),
        None => Err(Error::Type(
            "only a Tracker without a budget can choose among candidates, which cannot be shrunk"
                .into(),
        )),
    }
}

/// The tracker within a learner, with or without a budget.
pub fn within(learner: &mut dyn Learner) -> Result<&mut Tracker> {
    let none = || Error::Type("only a Tracker can observe".into());
    match learner.parts() {
        [] => learner.downcast_mut().ok_or_else(none),
        _ => within(&mut **learner.parts_mut().last_mut().ok_or_else(none)?),
    }
}
