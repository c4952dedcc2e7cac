//! Every kind of learner: the description that builds a new one, and the way back from a saved one.

use serde::Deserialize;

use crate::combine::{
    IterateAdding, Parts, ScaleDirection, UniformSampling, iterate_adding, scale_direction,
    uniform_sampling,
};
use crate::error::Result;
use crate::learner::{Learner, Part};
use crate::learners::baselines::*;
use crate::learners::chooser::{self, Chooser};
use crate::learners::exp_weights::{self, ExponentialWeights};
use crate::learners::gradient::{OnlineGradientDescent, PerturbedGradient, descent, perturbed};
use crate::learners::scale::{self, Limits, Strategy};
use crate::learners::tracker::{self, Tracker};
use crate::learners::tuner::{self, Tuner};
use crate::recipes::{self, Recipe, baselines, coin_betting, parameter_free};
use crate::saved::{self, State};

/// Named as the Python classes are. Each one's settings refuse a field that they do not know.
#[derive(Debug, Deserialize)]
pub enum Spec {
    Chooser(chooser::Settings),
    Tuner(tuner::Settings),
    Tracker(tracker::Settings),
    ParameterFreeBandit(parameter_free::Settings),
    CoinBetting(coin_betting::Settings),
    KT(Limits),
    ONS(Limits),
    FreeGrad(Limits),
    ExponentialWeights(exp_weights::Settings),
    OnlineGradientDescent(descent::Settings),
    PerturbedGradient(perturbed::Settings),
    ScaleDirection(scale_direction::Settings),
    IterateAdding(iterate_adding::Settings),
    UniformSampling(uniform_sampling::Settings),
    Ader(baselines::Game),
    BanditGradientDescent(baselines::BanditGradientDescent),
    BanditOverBandit(baselines::Game),
    Corral(baselines::Corral),
    DiscountedThompson(baselines::DiscountedThompson),
    Exp3S(baselines::Exp3S),
    MirrorDescent(baselines::Game),
    PABLO(baselines::Pablo),
    PBGD(baselines::Pbgd),
    SCRiBLe(baselines::Game),
    SPSA(spsa::Settings),
    DiscountedUCB(baselines::DiscountedUcb),
    BetaThompson(baselines::BetaThompson),
}

fn boxed(learner: Result<impl Learner>) -> Result<Part> {
    Ok(Box::new(learner?))
}

impl Spec {
    pub fn build(self, given: &dyn Parts) -> Result<Part> {
        match self {
            Self::Chooser(settings) => boxed(Chooser::new(settings)),
            Self::Tuner(settings) => boxed(Tuner::new(settings)),
            Self::Tracker(settings) => recipes::tracker::build(settings),
            Self::ParameterFreeBandit(settings) => boxed(settings.build(given)),
            Self::CoinBetting(settings) => boxed(settings.build()),
            Self::KT(limits) => Ok(Strategy::Kt.bettor(limits.checked()?)),
            Self::ONS(limits) => Ok(Strategy::Ons.bettor(limits.checked()?)),
            Self::FreeGrad(limits) => Ok(Strategy::FreeGrad.bettor(limits.checked()?)),
            Self::ExponentialWeights(settings) => boxed(ExponentialWeights::new(settings)),
            Self::OnlineGradientDescent(settings) => boxed(OnlineGradientDescent::new(settings)),
            Self::PerturbedGradient(settings) => boxed(PerturbedGradient::new(settings)),
            Self::ScaleDirection(settings) => boxed(settings.build(given)),
            Self::IterateAdding(settings) => boxed(settings.build(given)),
            Self::UniformSampling(settings) => boxed(settings.build(given)),
            Self::Ader(game) => boxed(game.ader()),
            Self::BanditGradientDescent(settings) => boxed(settings.build()),
            Self::BanditOverBandit(game) => boxed(game.bandit_over_bandit()),
            Self::Corral(settings) => boxed(settings.build(given)),
            Self::DiscountedThompson(settings) => boxed(settings.build()),
            Self::Exp3S(settings) => boxed(settings.build()),
            Self::MirrorDescent(game) => boxed(game.mirror_descent()),
            Self::PABLO(settings) => boxed(settings.build()),
            Self::PBGD(settings) => boxed(settings.build()),
            Self::SCRiBLe(game) => boxed(game.scrible()),
            Self::SPSA(settings) => boxed(Spsa::new(settings)),
            Self::DiscountedUCB(settings) => boxed(settings.build()),
            Self::BetaThompson(settings) => boxed(settings.build()),
        }
    }
}

/// Each learner refuses any state that could make it panic or hang.
pub fn restore(saved::Learner { state, parts }: saved::Learner) -> Result<Part> {
    let parts = parts.into_iter().map(restore).collect::<Result<_>>()?;
    match state {
        State::Chooser(saved) => boxed(Chooser::restore(*saved)),
        State::Tuner(saved) => boxed(Tuner::restore(*saved)),
        State::Tracker(saved) => boxed(Tracker::restore(*saved)),
        State::Bettor(saved) => scale::restore(&saved),
        State::ExponentialWeights(saved) => boxed(ExponentialWeights::restore(saved)),
        State::GradientDescent(saved) => boxed(OnlineGradientDescent::restore(saved)),
        State::PerturbedGradient(saved) => boxed(PerturbedGradient::restore(saved)),
        State::ScaleDirection => boxed(ScaleDirection::restore(parts)),
        State::IterateAdding => boxed(IterateAdding::restore(parts)),
        State::UniformSampling(saved) => boxed(UniformSampling::restore(saved, parts)),
        State::Recipe(saved) => boxed(Recipe::restore(saved, parts)),
        State::Ader(saved) => boxed(Ader::restore(saved)),
        State::BanditOverBandit(saved) => boxed(BanditOverBandit::restore(saved, parts)),
        State::Corral(saved) => boxed(Corral::restore(saved, parts)),
        State::DynamicMirror(saved) => boxed(DynamicMirror::restore(saved)),
        State::Exp3S(saved) => boxed(Exp3S::restore(saved)),
        State::MirrorDescent(saved) => boxed(MirrorDescent::restore(saved)),
        State::OnePoint(saved) => boxed(OnePoint::restore(saved, parts)),
        State::Scrible(saved) => boxed(Scrible::restore(saved)),
        State::Spsa(saved) => boxed(Spsa::restore(*saved)),
        State::Thompson(saved) => boxed(Thompson::restore(saved)),
        State::DiscountedUcb(saved) => boxed(DiscountedUcb::restore(saved)),
        State::BetaThompson(saved) => boxed(BetaThompson::restore(saved)),
    }
}
