"""Learning from bandit feedback in a changing world."""

from driftwise import envs
from driftwise._core import VERSION as __version__
from driftwise.combine import ScaleDirection, UniformSampling
from driftwise.direction import ExponentialWeights
from driftwise.learner import Learner
from driftwise.recipes import ParameterFreeBandit
from driftwise.result import Member, Result
from driftwise.scale import KT, ONS
from driftwise.simulation import simulate

__all__ = [
    "KT",
    "ONS",
    "ExponentialWeights",
    "Learner",
    "Member",
    "ParameterFreeBandit",
    "Result",
    "ScaleDirection",
    "UniformSampling",
    "__version__",
    "envs",
    "simulate",
]
