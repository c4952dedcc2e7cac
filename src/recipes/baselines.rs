//! The baselines, tuned as their analyses prescribe. The Python classes state the bounds.

use std::f64::consts::E;

use libm::log;

use super::{Recipe, grid};
use crate::baselines::ader::Ader;
use crate::baselines::bandit_over_bandit::BanditOverBandit;
use crate::baselines::corral::Corral;
use crate::baselines::dynamic_mirror::DynamicMirror;
use crate::baselines::exp3s::Exp3S;
use crate::baselines::mirror_descent::MirrorDescent;
use crate::baselines::one_point::{OnePoint, Perturbation};
use crate::baselines::scrible::Scrible;
use crate::baselines::thompson::Thompson;
use crate::direction::exp_weights::{self, DEFAULT_COMPONENTS, ExponentialWeights};
use crate::direction::gradient_descent::OnlineGradientDescent;
use crate::error::{DIMS, HORIZONS, MAGNITUDES, Result, within};
use crate::learner::{Fact, Learner, Part};
use crate::math::random::Seed;

/// What the baselines are tuned for.
#[derive(Clone, Copy, Debug)]
pub struct Game {
    dim: usize,
    horizon: u64,
    lipschitz: f64,
    seed: Seed,
}

impl Game {
    pub fn new(dim: usize, horizon: u64, lipschitz: f64, seed: Seed) -> Result<Self> {
        within("dim", dim, DIMS)?;
        within("horizon", horizon, HORIZONS)?;
        within("lipschitz", lipschitz, MAGNITUDES)?;
        Ok(Self { dim, horizon, lipschitz, seed })
    }

    /// d, T and G.
    fn sizes(self) -> (f64, f64, f64) {
        (self.dim as f64, self.horizon.max(2) as f64, self.lipschitz)
    }

    fn named<const N: usize>(
        self,
        name: &str,
        settings: [(&str, Fact); N],
        assembly: impl Learner,
    ) -> Result<Recipe> {
        let mut recipe = Recipe::new(name, settings, assembly);
        recipe.settings.extend([
            ("horizon".into(), self.horizon.into()),
            ("lipschitz".into(), self.lipschitz.into()),
        ]);
        Ok(recipe)
    }

    /// Guarded exponential weights for that many rounds, one for each step of the trimmed grid.
    fn guarded_weights(self, rounds: u64) -> Vec<exp_weights::Settings> {
        let Self { dim, lipschitz, .. } = self;
        let (share, max_components) = (Some(1.0 / (rounds as f64 + 1.0)), Some(DEFAULT_COMPONENTS));
        let steps = grid::trimmed(dim, rounds).into_iter().filter(|step| step.guard);
        steps
            .map(|step| exp_weights::Settings {
                dim,
                eta: step.eta / lipschitz,
                share,
                max_components,
                guard: true,
                lipschitz,
            })
            .collect()
    }

    pub fn bandit_gradient_descent(self, path_length: f64) -> Result<Recipe> {
        let (d, t, g) = self.sizes();
        let travel = (1.0 + 2.0 * within("path_length", path_length, 0.0..=1e16)?) / t;
        let radius = (d * travel.sqrt() / 4.0).sqrt().min(0.5);
        let descent = OnlineGradientDescent::new(
            self.dim,
            Some(radius * travel.sqrt() / (d * g)),
            1.0 - radius,
        )?;
        let assembly =
            OnePoint::new(Box::new(descent), Perturbation::Sphere { radius }, self.seed)?;
        self.named("BanditGradientDescent", [("path_length", path_length.into())], assembly)
    }

    pub fn pbgd(self) -> Result<Recipe> {
        let (d, t, g) = self.sizes();
        let radius = (d / (4.0 * t.sqrt())).sqrt().min(0.5);
        let ader = Ader::new(self.dim, t, 1.0 - radius, d * g / radius)?;
        self.named(
            "PBGD",
            [],
            OnePoint::new(Box::new(ader), Perturbation::Sphere { radius }, self.seed)?,
        )
    }

    pub fn ader(self) -> Result<Recipe> {
        let (_, t, g) = self.sizes();
        self.named("Ader", [], Ader::new(self.dim, t, 1.0, g)?)
    }

    pub fn mirror_descent(self) -> Result<Recipe> {
        let (d, t, g) = self.sizes();
        let eta = (log(t) / (2.0 * d * t)).sqrt().min(0.5 / d) / g;
        self.named(
            "MirrorDescent",
            [],
            MirrorDescent::new(self.dim, eta, t.sqrt().recip().min(0.5), self.seed)?,
        )
    }

    pub fn scrible(self) -> Result<Recipe> {
        let (d, t, g) = self.sizes();
        let eta = (log(t) / (2.0 * t)).sqrt().min(0.25) / (d * g);
        self.named("SCRiBLe", [], Scrible::new(self.dim, eta, self.seed))
    }

    pub fn exp3s(self, switches: u64) -> Result<Recipe> {
        let (d, t, g) = self.sizes();
        let exploration =
            (2.0 * d * ((switches as f64 + 1.0) * log(2.0 * d * t) + E) / ((E - 1.0) * t)).sqrt();
        self.named(
            "Exp3S",
            [("switches", switches.into())],
            Exp3S::new(self.dim, exploration, 1.0 / t, g, self.seed),
        )
    }

    pub fn bandit_over_bandit(self) -> Result<Recipe> {
        let (d, t, _) = self.sizes();
        let block_length = (d * t.sqrt()).min(t).ceil();
        let choices = self.guarded_weights(block_length as u64);
        let (count, blocks) = (choices.len() as f64, (t / block_length).ceil());
        let exploration = (count * log(count) / ((E - 1.0) * blocks)).sqrt();
        self.named(
            "BanditOverBandit",
            [],
            BanditOverBandit::new(choices, exploration, block_length as u64, self.seed)?,
        )
    }

    pub fn corral(self, members: Option<Vec<Part>>) -> Result<Recipe> {
        let (_, t, g) = self.sizes();
        let weights =
            |settings| Ok(Box::new(ExponentialWeights::new(settings, self.seed)?) as Part);
        let members = members.map_or_else(
            || self.guarded_weights(self.horizon).into_iter().map(weights).collect::<Result<_>>(),
            Ok,
        )?;
        let corral = Corral::new(members, t, g, self.seed)?;
        within("the dim of learners", corral.declaration().dim, self.dim..=self.dim)?;
        self.named("Corral", [], corral)
    }

    pub fn pablo(self, epsilon: f64) -> Result<Recipe> {
        let (d, t, g) = self.sizes();
        let unit = within("epsilon", epsilon, 1e-10..=1e10)? / t;
        let steps: Vec<f64> = grid::paper(self.horizon).iter().map(|step| step.eta).collect();
        let mirror =
            DynamicMirror::new(self.dim, t, &steps, 2.0 * d * g, unit, 1e100 / (1.0 + d.sqrt()))?;
        let assembly =
            OnePoint::new(Box::new(mirror), Perturbation::Axes { floor: unit }, self.seed)?;
        self.named("PABLO", [("epsilon", epsilon.into())], assembly)
    }

    /// It assumes no bound on the losses: `lipschitz` only sets the scale of its prior.
    pub fn thompson(self, discount: Option<f64>, noise: Option<f64>) -> Result<Recipe> {
        let (d, t, g) = self.sizes();
        let discount = discount.unwrap_or((1.0 - 1.0 / (d * t).sqrt()).max(0.5));
        let noise = noise.unwrap_or(0.5 * g / d.sqrt());
        let settings = [
            ("horizon", self.horizon.into()),
            ("discount", discount.into()),
            ("signal", g.into()),
            ("noise", noise.into()),
        ];
        Ok(Recipe::new(
            "DiscountedThompson",
            settings,
            Thompson::new(self.dim, discount, g, noise, self.seed)?,
        ))
    }
}
