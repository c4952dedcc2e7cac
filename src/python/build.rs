//! From the name of a Python class and its arguments to a learner.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::convert::*;
use super::foreign::Foreign;
use super::player::as_native;
use crate::combine::{IterateAdding, MOST_MEMBERS, ScaleDirection, UniformSampling};
use crate::direction::exp_weights::{self, ExponentialWeights};
use crate::direction::gradient_descent::OnlineGradientDescent;
use crate::direction::perturbed_gradient::PerturbedGradient;
use crate::direction::tracker;
use crate::error::{LARGEST_FOOTPRINT, MAGNITUDES, within};
use crate::learner::{Declaration, Feedback, Part};
use crate::recipes::baselines::Game;
use crate::recipes::coin_betting::coin_betting;
use crate::recipes::parameter_free::{self, parameter_free_bandit};
use crate::recipes::{self, Recipe};
use crate::scale::{self, Limits};

pub fn build(name: &str, given: &Arguments) -> PyResult<Part> {
    Ok(match name {
        "KT" | "ONS" | "FreeGrad" => {
            scale::by_name(&name.to_lowercase(), limits(given)?.checked()?)?
        }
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
        "PerturbedGradient" => Box::new(PerturbedGradient::new(
            given.get("dim", size)?,
            given.get("eta", number)?,
            given.seed()?,
        )?),
        "OnlineGradientDescent" => Box::new(OnlineGradientDescent::new(
            given.get("dim", size)?,
            given.optional("eta", number)?,
            given.get("radius", number)?,
        )?),
        "CoinBetting" => Box::new(coin_betting(
            given.get("dim", size)?,
            limits(given)?,
            &given.get("scale", text)?,
        )?),
        "ScaleDirection" => Box::new(ScaleDirection::new(
            given.get("scale", scale_part)?,
            given.get("direction", direction_part)?,
        )?),
        "IterateAdding" => Box::new(IterateAdding::new(given.get("learners", added_parts)?)?),
        "UniformSampling" => {
            let weights = given.optional("weights", numbers)?;
            Box::new(UniformSampling::new(
                given.get("learners", sampled_parts)?,
                weights,
                given.seed()?,
            )?)
        }
        "ParameterFreeBandit" => {
            let settings = parameter_free::Settings {
                dim: given.get("dim", size)?,
                horizon: given.optional("horizon", count)?,
                direction: &given.get("direction", text)?,
                limits: limits(given)?,
                scale: &given.get("scale", text)?,
                grid: &given.get("grid", text)?,
            };
            Box::new(parameter_free_bandit(settings, given.seed()?)?)
        }
        "Tracker" => {
            let settings = tracker::Settings {
                dim: given.get("dim", size)?,
                radius: given.get("radius", number)?,
                bounds: given.optional("low", numbers)?.zip(given.optional("high", numbers)?),
                offset: given.get("offset", flag)?,
                lipschitz: given.optional("lipschitz", number)?,
            };
            recipes::tracker::tracker(settings, given.optional("budget", number)?, given.seed()?)?
        }
        _ => Box::new(baseline(name, given)?),
    })
}

fn baseline(name: &str, given: &Arguments) -> PyResult<Recipe> {
    let scale = if name == "DiscountedThompson" { "signal" } else { "lipschitz" };
    let scale = within(scale, given.get(scale, number)?, MAGNITUDES)?;
    let game =
        Game::new(given.get("dim", size)?, given.get("horizon", count)?, scale, given.seed()?)?;
    Ok(match name {
        "Ader" => game.ader(),
        "BanditGradientDescent" => game.bandit_gradient_descent(given.get("path_length", number)?),
        "BanditOverBandit" => game.bandit_over_bandit(),
        "Corral" => game.corral(given.optional("learners", sampled_parts)?),
        "DiscountedThompson" => {
            game.thompson(given.optional("discount", number)?, given.optional("noise", number)?)
        }
        "Exp3S" => game.exp3s(given.get("switches", count)?),
        "MirrorDescent" => game.mirror_descent(),
        "PABLO" => game.pablo(given.get("epsilon", number)?),
        "PBGD" => game.pbgd(),
        "SCRiBLe" => game.scrible(),
        _ => return Err(PyValueError::new_err(format!("no learner is called {name}"))),
    }?)
}

fn limits(given: &Arguments) -> PyResult<Limits> {
    Ok(Limits {
        budget: given.get("budget", number)?,
        lipschitz: given.get("lipschitz", number)?,
        max_norm: given.get("max_norm", number)?,
    })
}

/// A copy of a native learner, or a reference to any other.
fn part(name: &str, value: &Object, defaults: Declaration) -> PyResult<Part> {
    match as_native(value)? {
        Some(native) => native.get().with(|seat| Ok(seat.player.to_part()?)),
        None => Ok(Box::new(Foreign::new(name, value, defaults)?)),
    }
}

fn scale_part(name: &str, value: &Object) -> PyResult<Part> {
    part(
        name,
        value,
        Declaration { dim: 1, feedback: Feedback::Gradient, ..Declaration::default() },
    )
}

fn direction_part(name: &str, value: &Object) -> PyResult<Part> {
    part(name, value, Declaration { max_norm: Some(1.0), ..Declaration::default() })
}

fn sampled_parts(name: &str, value: &Object) -> PyResult<Vec<Part>> {
    parts(name, value, Feedback::Bandit)
}

fn added_parts(name: &str, value: &Object) -> PyResult<Vec<Part>> {
    parts(name, value, Feedback::Gradient)
}

fn parts(name: &str, value: &Object, feedback: Feedback) -> PyResult<Vec<Part>> {
    let each = value.try_iter().map_err(|_| wrong_type(name, "a list of learners", value))?;
    // One too many is enough to be refused, even from an endless iterator.
    let members: Vec<_> = each.take(MOST_MEMBERS + 1).collect::<PyResult<_>>()?;
    // Counted before anything is copied.
    let mut footprint = 0;
    for member in &members {
        if let Some(native) = as_native(member)? {
            footprint += native.get().with(|seat| Ok(seat.player.learner().footprint()))?;
        }
    }
    within("the floats that learners hold together", footprint, 0..=LARGEST_FOOTPRINT)?;
    let dim = members.iter().find_map(|member| member.getattr("dim").ok()?.extract().ok());
    let defaults = Declaration { dim: dim.unwrap_or(0), feedback, ..Declaration::default() };
    members
        .iter()
        .enumerate()
        .map(|(index, one)| part(&format!("{name}[{index}]"), one, defaults))
        .collect()
}
