"""The learners and environments that the command line knows by name."""

from collections.abc import Callable
from functools import partial
from typing import Any

from driftwise import baselines, envs
from driftwise.learners.recipes import ParameterFreeBandit
from driftwise.learners.tracker import Tracker
from driftwise.learners.tuner import Tuner


def _tracker(dim: int, horizon: int, *, lipschitz: float = 1.0, seed: int | None = None) -> Tracker:
    return Tracker(dim, seed=seed)


def _budgeted_tracker(
    dim: int, horizon: int, *, lipschitz: float = 1.0, seed: int | None = None
) -> Tracker:
    return Tracker(dim, budget=lipschitz, lipschitz=lipschitz, seed=seed)


def _thompson(dim: int, horizon: int, *, lipschitz: float = 1.0, seed: int | None = None) -> Any:
    return baselines.DiscountedThompson(dim, horizon, signal=lipschitz, seed=seed)


def _parameter_free(dim: int, horizon: int, *, lipschitz: float = 1.0, **options: Any) -> Any:
    return ParameterFreeBandit(dim, horizon, lipschitz=lipschitz, budget=lipschitz, **options)


# Each takes `dim`, `horizon`, `lipschitz` and `seed`.
LEARNERS: dict[str, Callable[..., Any]] = {
    "tracker": _tracker,
    "tracker-budget": _budgeted_tracker,
    "thompson": _thompson,
    "mirror-descent": baselines.MirrorDescent,
    "scrible": baselines.SCRiBLe,
    "bgd": baselines.BanditGradientDescent,
    "pbgd": baselines.PBGD,
    "exp3s": baselines.Exp3S,
    "bob": baselines.BanditOverBandit,
    "corral": baselines.Corral,
    "parameter-free-capped": partial(_parameter_free, max_norm=1.0),
    "parameter-free": _parameter_free,
    "parameter-free-gradient": partial(_parameter_free, direction="gradient"),
    "pablo": baselines.PABLO,
    "ader": baselines.Ader,
}

# Each takes `dim` and `horizon`.
ENVS: dict[str, Callable[..., envs.Environment]] = {
    "stationary": partial(envs.Switching, switches=0),
    "switching": envs.Switching,
    "random-switching": partial(envs.Switching, switches=16, times="random"),
    "flips": envs.Flips,
    "random-walk": envs.RandomWalk,
    "rotating": envs.Rotating,
    "pure-noise": envs.PureNoise,
    "lower-bound": envs.LowerBound,
    "heavy-tails": envs.HeavyTails,
    "noisy": envs.Noisy,
}

# Only `compare` offers these, and only by name, since the rest are for linear losses.
BOWL_LEARNERS: dict[str, Callable[..., Any]] = {
    "tuner": Tuner,
    "spsa": baselines.SPSA,
    "spsa-constant": partial(baselines.SPSA, decay=False),
}
BOWLS: dict[str, Callable[..., envs.Environment]] = {
    "bowl": envs.Bowl,
    "drifting-bowl": partial(envs.Bowl, switches=0, drift=4.0),
    "valley": partial(envs.Bowl, condition=30.0),
}
