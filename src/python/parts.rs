//! The learners that a user gives to a combiner.

use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::actor::as_native;
use super::convert::*;
use super::foreign::Foreign;
use crate::combine::{Given, MOST_MEMBERS, Parts};
use crate::error::{LARGEST_FOOTPRINT, Result, within};
use crate::learner::{Declaration, Feedback, Part};

impl Parts for Bound<'_, PyDict> {
    fn one(&self, Given(name): &Given, defaults: Declaration) -> Result<Part> {
        Ok(part(name, &self.as_any().get_item(name)?, defaults)?)
    }

    fn list(&self, Given(name): &Given, default_feedback: Feedback) -> Result<Vec<Part>> {
        Ok(parts(name, &self.as_any().get_item(name)?, default_feedback)?)
    }

    fn made(&self, Given(name): &Given, eta: f64, defaults: Declaration) -> Result<Part> {
        let made = self.as_any().get_item(name)?.call1((eta,))?;
        Ok(part(&format!("direction({eta:?})"), &made, defaults)?)
    }
}

/// A copy of a native learner, or a reference to any other.
fn part(name: &str, value: &Object, defaults: Declaration) -> PyResult<Part> {
    match as_native(value)? {
        Some(native) => native.get().with(|held| Ok(held.player.to_part()?)),
        None => Ok(Box::new(Foreign::new(name, value, defaults)?)),
    }
}

fn parts(name: &str, value: &Object, feedback: Feedback) -> PyResult<Vec<Part>> {
    let each = value.try_iter().map_err(|_| wrong_type(name, "a list of learners", value))?;
    // One too many is enough to be refused, even from an endless iterator.
    let members: Vec<_> = each.take(MOST_MEMBERS + 1).collect::<PyResult<_>>()?;
    // Counted before anything is copied.
    let mut footprint = 0;
    for member in &members {
        if let Some(native) = as_native(member)? {
            footprint += native.get().with(|held| Ok(held.player.learner().footprint()))?;
        }
    }
    within("the floats that learners hold together", footprint, 0..=LARGEST_FOOTPRINT)?;
    let dim = members.iter().find_map(|member| member.getattr("dim").ok()?.extract().ok());
    let defaults = Declaration { dim: dim.unwrap_or(0), feedback, ..Declaration::default() };
    members
        .iter()
        .enumerate()
        .map(|(index, one)| part(&format!("{name}[{index}]"), one, defaults.clone()))
        .collect()
}
