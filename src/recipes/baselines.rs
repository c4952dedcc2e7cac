//! The baselines' tunings. The Python classes state their sources and their bounds.

use std::f64::consts::E;

use libm::log;
use serde::{Deserialize, Serialize};

use super::{Recipe, grid};
use crate::combine::{Given, Parts};
use crate::error::{DIMS, HORIZONS, MAGNITUDES, Result, ensure, within};
use crate::learner::{Feedback, Learner, Part};
use crate::learners::baselines::{self as parts, Ader, OnePoint, Perturbation};
use crate::learners::exp_weights::{self, DEFAULT_COMPONENTS, ExponentialWeights};
use crate::learners::gradient::{OnlineGradientDescent, descent};
use crate::math::random::Seed;

/// Each is tuned for a dimension, a horizon and a bound on the losses, and some for more.
macro_rules! settings {
    ($($name:ident { $($(#[$attribute:meta])* $extra:ident: $type:ty),* })+) => {$(
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            dim: usize,
            horizon: u64,
            lipschitz: f64,
            #[serde(skip_serializing)]
            seed: Seed,
            $($(#[$attribute])* $extra: $type,)*
        }

        impl $name {
            fn sizes(&self) -> Result<(f64, f64, f64)> {
                sizes(self.dim, self.horizon, within("lipschitz", self.lipschitz, MAGNITUDES)?)
            }

            fn named(&self, name: &str, assembly: impl Learner) -> Result<Recipe> {
                Ok(Recipe::new(name, self, assembly).with_lipschitz(self.lipschitz))
            }
        }
    )+};
}

settings! {
    Game {}
    BanditGradientDescent { path_length: f64, loss_bound: Option<f64> }
    Pbgd { loss_bound: Option<f64> }
    Corral { #[serde(skip_serializing)] learners: Option<Given> }
    Exp3S { switches: u64 }
    Pablo { epsilon: f64 }
}

/// d, T and G.
fn sizes(dim: usize, horizon: u64, scale: f64) -> Result<(f64, f64, f64)> {
    Ok((
        within("dim", dim, DIMS)? as f64,
        within("horizon", horizon, HORIZONS)?.max(2) as f64,
        scale,
    ))
}

/// Guarded exponential weights for that many rounds, one for each step of the trimmed grid.
fn guarded_weights(
    dim: usize,
    rounds: u64,
    lipschitz: f64,
    seed: Seed,
) -> Vec<exp_weights::Settings> {
    let (share, max_components) = (Some(1.0 / (rounds as f64 + 1.0)), Some(DEFAULT_COMPONENTS));
    let steps = grid::trimmed(dim, rounds).into_iter().filter(|step| step.guard);
    let settings = |step: grid::Step| {
        let eta = step.eta / lipschitz;
        exp_weights::Settings { dim, eta, share, max_components, guard: true, lipschitz, seed }
    };
    steps.map(settings).collect()
}

/// What a one-point learner is tuned for. In the unit ball, `lipschitz` bounds a linear loss.
fn largest_loss(lipschitz: f64, loss_bound: Option<f64>) -> Result<f64> {
    let Some(bound) = loss_bound else { return Ok(lipschitz) };
    ensure!(lipschitz == 1.0, "give lipschitz or loss_bound, not both");
    within("loss_bound", bound, MAGNITUDES)
}

/// With a `loss_bound`, the losses need be neither exact nor linear.
fn relaxed(mut recipe: Recipe, loss_bound: Option<f64>) -> Recipe {
    recipe.label.lipschitz.take_if(|_| loss_bound.is_some());
    recipe
}

impl BanditGradientDescent {
    pub fn build(&self) -> Result<Recipe> {
        let (d, t, g) = self.sizes()?;
        let g = largest_loss(g, self.loss_bound)?;
        let travel = (7.0 + 2.0 * within("path_length", self.path_length, 0.0..=1e16)?) / t;
        let radius = (d * travel.sqrt() / 4.0).sqrt().min(0.5);
        let eta = Some(radius * travel.sqrt() / (d * g));
        let descent = OnlineGradientDescent::new(descent::Settings {
            dim: self.dim,
            eta,
            radius: 1.0 - radius,
        })?;
        let assembly =
            OnePoint::new(Box::new(descent), Perturbation::Sphere { radius }, self.seed)?;
        Ok(relaxed(self.named("BanditGradientDescent", assembly)?, self.loss_bound))
    }
}

impl Pbgd {
    pub fn build(&self) -> Result<Recipe> {
        let (d, t, g) = self.sizes()?;
        let g = largest_loss(g, self.loss_bound)?;
        let radius = (d / t.sqrt()).sqrt().min(0.5);
        let step = |path: f64| ((7.0 + path) / (d * t * t.sqrt())).sqrt() / g;
        let steps = grid::doubling(step(0.0), step(2.0 * t));
        let ader = Ader::new(self.dim, t, 1.0 - radius, d * g / radius, &steps)?;
        let assembly = OnePoint::new(Box::new(ader), Perturbation::Sphere { radius }, self.seed)?;
        Ok(relaxed(self.named("PBGD", assembly)?, self.loss_bound))
    }
}

impl Game {
    pub fn ader(&self) -> Result<Recipe> {
        let (_, t, g) = self.sizes()?;
        let step = |path: f64| ((14.0 + 4.0 * path) / t).sqrt() / g;
        let steps = grid::doubling(step(0.0), step(2.0 * t));
        self.named("Ader", Ader::new(self.dim, t, 1.0, g, &steps)?)
    }

    pub fn mirror_descent(&self) -> Result<Recipe> {
        let (d, t, g) = self.sizes()?;
        let (eta, margin) =
            ((log(t) / (2.0 * d * t)).sqrt().min(0.5 / d) / g, t.sqrt().recip().min(0.5));
        self.named("MirrorDescent", parts::MirrorDescent::new(self.dim, eta, margin, self.seed)?)
    }

    pub fn scrible(&self) -> Result<Recipe> {
        let (d, t, g) = self.sizes()?;
        let eta = (log(t) / (2.0 * t)).sqrt().min(0.25) / (d * g);
        self.named("SCRiBLe", parts::Scrible::new(self.dim, eta, self.seed))
    }

    pub fn bandit_over_bandit(&self) -> Result<Recipe> {
        let (d, t, g) = self.sizes()?;
        let block_length = (d * t.sqrt()).min(t).floor();
        let choices = guarded_weights(self.dim, block_length as u64, g, self.seed);
        let (count, blocks) = (choices.len() as f64, (t / block_length).ceil());
        let exploration = (count * log(count) / ((E - 1.0) * blocks)).sqrt();
        let assembly =
            parts::BanditOverBandit::new(choices, exploration, block_length as u64, self.seed)?;
        self.named("BanditOverBandit", assembly)
    }
}

impl Exp3S {
    pub fn build(&self) -> Result<Recipe> {
        let (d, t, g) = self.sizes()?;
        let stretches = self.switches as f64 + 1.0;
        let exploration = (2.0 * d * (stretches * log(2.0 * d * t) + E) / ((E - 1.0) * t)).sqrt();
        self.named("Exp3S", parts::Exp3S::new(self.dim, exploration, 1.0 / t, g, self.seed))
    }
}

impl Corral {
    pub fn build(&self, given: &dyn Parts) -> Result<Recipe> {
        let (_, t, g) = self.sizes()?;
        let weights = |settings| Ok(Box::new(ExponentialWeights::new(settings)?) as Part);
        let members = match &self.learners {
            Some(learners) => given.list(learners, Feedback::Bandit),
            None => guarded_weights(self.dim, self.horizon, g, self.seed)
                .into_iter()
                .map(weights)
                .collect(),
        };
        let corral = parts::Corral::new(members?, t, g, self.seed)?;
        within("the dim of learners", corral.declaration().dim, self.dim..=self.dim)?;
        self.named("Corral", corral)
    }
}

impl Pablo {
    pub fn build(&self) -> Result<Recipe> {
        let (d, t, g) = self.sizes()?;
        let unit = within("epsilon", self.epsilon, 1e-10..=1e10)? / t;
        let steps: Vec<f64> = grid::paper(self.horizon).iter().map(|step| step.eta).collect();
        let mirror = parts::DynamicMirror::new(
            self.dim,
            t,
            &steps,
            2.0 * d * g,
            unit,
            1e100 / (1.0 + d.sqrt()),
        )?;
        self.named(
            "PABLO",
            OnePoint::new(Box::new(mirror), Perturbation::Axes { floor: unit }, self.seed)?,
        )
    }
}

/// It assumes no bound on the losses: `signal` only sets the scale of its prior.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DiscountedThompson {
    dim: usize,
    horizon: u64,
    discount: Option<f64>,
    signal: f64,
    noise: Option<f64>,
    #[serde(skip_serializing)]
    seed: Seed,
}

impl DiscountedThompson {
    pub fn build(mut self) -> Result<Recipe> {
        let (d, t, g) = sizes(self.dim, self.horizon, within("signal", self.signal, MAGNITUDES)?)?;
        let discount = *self.discount.get_or_insert((1.0 - 1.0 / (d * t).sqrt()).max(0.5));
        let noise = *self.noise.get_or_insert(0.5 * g / d.sqrt());
        let assembly = parts::Thompson::new(self.dim, discount, g, noise, self.seed)?;
        Ok(Recipe::new("DiscountedThompson", &self, assembly))
    }
}

/// The discount of Garivier and Moulines for that many switches.
fn discount_for(switches: u64, horizon: u64) -> Result<f64> {
    let share = switches as f64 / within("horizon", horizon, HORIZONS)? as f64;
    Ok(1.0 - share.min(1.0).sqrt() / 4.0)
}

/// It declares no `lipschitz`, since a row of clicks may be as long as sqrt(d).
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DiscountedUcb {
    dim: usize,
    horizon: u64,
    switches: u64,
    discount: Option<f64>,
    width: f64,
    #[serde(skip_serializing)]
    seed: Seed,
}

impl DiscountedUcb {
    pub fn build(mut self) -> Result<Recipe> {
        let discount = *self.discount.get_or_insert(discount_for(self.switches, self.horizon)?);
        let assembly = parts::DiscountedUcb::new(self.dim, discount, self.width, self.seed)?;
        Ok(Recipe::new("DiscountedUCB", &self, assembly))
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BetaThompson {
    dim: usize,
    horizon: u64,
    switches: u64,
    discount: Option<f64>,
    #[serde(skip_serializing)]
    seed: Seed,
}

impl BetaThompson {
    pub fn build(mut self) -> Result<Recipe> {
        let discount = *self.discount.get_or_insert(discount_for(self.switches, self.horizon)?);
        let assembly = parts::BetaThompson::new(self.dim, discount, self.seed)?;
        Ok(Recipe::new("BetaThompson", &self, assembly))
    }
}
