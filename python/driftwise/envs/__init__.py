"""Environments: sequences of losses, each with a comparator. All but `Bowl`'s are linear.

All but `Replay` are generated as they are played, so their memory does not grow with the horizon.
"""

from driftwise.envs.base import Environment
from driftwise.envs.bowl import Bowl
from driftwise.envs.clicks import Clicks
from driftwise.envs.replay import Replay
from driftwise.envs.synthetic import (
    Flips,
    HeavyTails,
    LowerBound,
    Noisy,
    PureNoise,
    RandomWalk,
    Rotating,
    Switching,
    Synthetic,
)

__all__ = [
    "Bowl",
    "Clicks",
    "Environment",
    "Flips",
    "HeavyTails",
    "LowerBound",
    "Noisy",
    "PureNoise",
    "RandomWalk",
    "Replay",
    "Rotating",
    "Switching",
    "Synthetic",
]
