//! The tracker as users make it: alone or, with a budget, as the direction of a bettor.

use std::collections::BTreeMap;

use super::Recipe;
use crate::combine::ScaleDirection;
use crate::error::{Error, Result, ensure};
use crate::learner::{Learner, Part};
use crate::learners::scale::{self, Limits};
use crate::learners::tracker::{Settings, Tracker};
use crate::sets::Bounds;

pub fn build(settings: Settings) -> Result<Part> {
    let Some(budget) = settings.budget else { return Ok(Box::new(Tracker::new(settings)?)) };
    ensure!(
        settings.offset != Some(true),
        "budget needs exact losses, so it cannot go with offset; drop one"
    );
    let Some(lipschitz) = settings.lipschitz else {
        return Err(Error::Value(
            "budget needs lipschitz, a bound on the norm of a loss vector".into(),
        ));
    };
    let direction = Tracker::new(settings)?;
    let declaration = direction.declaration();
    ensure!(
        declaration.action_set.bounds().is_none_or(Bounds::contains_zero),
        "budget shrinks actions towards zero, so bounds must contain zero"
    );
    let max_norm = declaration.max_norm.unwrap_or_default();
    let scale = scale::positive(Limits { budget, lipschitz, max_norm }.checked()?);
    let assembly = ScaleDirection::new(scale, Box::new(direction))?;
    // Its settings are read from the tracker within.
    Ok(Box::new(Recipe::new("Tracker", &BTreeMap::<&str, f64>::new(), assembly)))
}
