"""Learning from bandit feedback in a changing world."""

from driftwise import baselines, bounds, envs, metrics
from driftwise._core import VERSION as __version__
from driftwise._core import Ticket
from driftwise.combine import IterateAdding, ScaleDirection, UniformSampling
from driftwise.comparison import Comparison
from driftwise.conformance import check_learner
from driftwise.direction import ExponentialWeights, OnlineGradientDescent, PerturbedGradient
from driftwise.learner import Learner, LinearLoss, load
from driftwise.recipes import CoinBetting, ParameterFreeBandit
from driftwise.result import Member, Result
from driftwise.scale import KT, ONS, FreeGrad
from driftwise.simulation import simulate
from driftwise.sweep import compare
from driftwise.tracker import Estimate, Tracker

__all__ = [
    "KT",
    "ONS",
    "CoinBetting",
    "Comparison",
    "Estimate",
    "ExponentialWeights",
    "FreeGrad",
    "IterateAdding",
    "Learner",
    "LinearLoss",
    "Member",
    "OnlineGradientDescent",
    "ParameterFreeBandit",
    "PerturbedGradient",
    "Result",
    "ScaleDirection",
    "Ticket",
    "Tracker",
    "UniformSampling",
    "__version__",
    "baselines",
    "bounds",
    "check_learner",
    "compare",
    "envs",
    "load",
    "metrics",
    "simulate",
]
