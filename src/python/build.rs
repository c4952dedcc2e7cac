//! From the name of a Python class and its arguments to a learner.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::convert::*;
use super::player::Player;
use crate::combine::{ScaleDirection, UniformSampling};
use crate::direction::exp_weights::{self, ExponentialWeights};
use crate::learner::Part;
use crate::recipes::parameter_free::{self, parameter_free_bandit};
use crate::scale::{self, Limits};

pub fn build(name: &str, given: &Arguments) -> PyResult<Part> {
    Ok(match name {
        "KT" | "ONS" => scale::by_name(&name.to_lowercase(), limits(given)?.checked()?)?,
        "ExponentialWeights" => {
            let settings = exp_weights::Settings {
                dim: given.get("dim", size)?,
                eta: given.get("eta", number)?,
                share: given.optional("share", number)?,
                max_components: given.optional("max_components", size)?,
                guard: given.get("guard", flag)?,
                lipschitz: given.get("lipschitz", number)?,
            };
            Box::new(ExponentialWeights::new(settings, given.seed()?)?)
        }
        "ScaleDirection" => {
            Box::new(ScaleDirection::new(given.get("scale", part)?, given.get("direction", part)?)?)
        }
        "UniformSampling" => {
            let weights = given.optional("weights", numbers)?;
            Box::new(UniformSampling::new(given.get("learners", parts)?, weights, given.seed()?)?)
        }
        "ParameterFreeBandit" => {
            let settings = parameter_free::Settings {
                dim: given.get("dim", size)?,
                horizon: given.get("horizon", count)?,
                limits: limits(given)?,
                scale: &given.get("scale", text)?,
                grid: &given.get("grid", text)?,
            };
            Box::new(parameter_free_bandit(settings, given.seed()?)?)
        }
        _ => return Err(PyValueError::new_err(format!("no learner is called {name}"))),
    })
}

fn limits(given: &Arguments) -> PyResult<Limits> {
    Ok(Limits {
        budget: given.get("budget", number)?,
        lipschitz: given.get("lipschitz", number)?,
        max_norm: given.get("max_norm", number)?,
    })
}

fn part(name: &str, value: &Object) -> PyResult<Part> {
    let native = value.cast::<Player>().map_err(|_| wrong_type(name, "a learner", value))?;
    native.get().with(|seat| Ok(seat.player.to_part()?))
}

fn parts(name: &str, value: &Object) -> PyResult<Vec<Part>> {
    let each = value.try_iter().map_err(|_| wrong_type(name, "a list of learners", value))?;
    each.enumerate().map(|(index, one)| part(&format!("{name}[{index}]"), &one?)).collect()
}
