"""Learning from bandit feedback in a changing world."""

from driftwise import _moved as _moved
from driftwise import baselines, bounds, envs, metrics
from driftwise._core import VERSION as __version__
from driftwise._core import Ticket
from driftwise.experiments.adversary import Adversary
from driftwise.experiments.comparison import Comparison
from driftwise.experiments.conformance import check_learner
from driftwise.experiments.evaluation import Evaluation, evaluate
from driftwise.experiments.exponents import PowerLaw, fit_exponents
from driftwise.experiments.result import Member, Result
from driftwise.experiments.simulation import simulate
from driftwise.experiments.sweep import compare
from driftwise.learners.base import Learner, LinearLoss, load
from driftwise.learners.chooser import Chooser
from driftwise.learners.combine import IterateAdding, ScaleDirection, UniformSampling
from driftwise.learners.covariance import FactoredCovariance
from driftwise.learners.direction import (
    ExponentialWeights,
    OnlineGradientDescent,
    PerturbedGradient,
)
from driftwise.learners.estimates import OptionEstimate, OptionEstimates
from driftwise.learners.knob_estimates import KnobEstimate, KnobEstimates
from driftwise.learners.knobs import Knob
from driftwise.learners.recipes import CoinBetting, ParameterFreeBandit
from driftwise.learners.scale import KT, ONS, FreeGrad
from driftwise.learners.tracker import Estimate, Tracker
from driftwise.learners.tuner import Tuner
from driftwise.sets import Ball, Box, Simplex

__all__ = [
    "KT",
    "ONS",
    "Adversary",
    "Ball",
    "Box",
    "Chooser",
    "CoinBetting",
    "Comparison",
    "Estimate",
    "Evaluation",
    "ExponentialWeights",
    "FactoredCovariance",
    "FreeGrad",
    "IterateAdding",
    "Knob",
    "KnobEstimate",
    "KnobEstimates",
    "Learner",
    "LinearLoss",
    "Member",
    "OnlineGradientDescent",
    "OptionEstimate",
    "OptionEstimates",
    "ParameterFreeBandit",
    "PerturbedGradient",
    "PowerLaw",
    "Result",
    "ScaleDirection",
    "Simplex",
    "Ticket",
    "Tracker",
    "Tuner",
    "UniformSampling",
    "__version__",
    "baselines",
    "bounds",
    "check_learner",
    "compare",
    "envs",
    "evaluate",
    "fit_exponents",
    "load",
    "metrics",
    "simulate",
]
