"""How closely a learner's direction follows the optimum."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from driftwise._arrays import Floats
from driftwise.envs import Environment
from driftwise.experiments.simulation import simulate
from driftwise.learners.base import VectorLearner

# A cosine of 0.7 is an angle of about 45 degrees.
ALIGNED = 0.7

_EVEN_SAMPLES = 1000
_SAMPLES_AFTER_A_SWITCH = 100


@dataclass(frozen=True)
class Stretch:
    """The rounds from one switch to the next, or to the end.

    Attributes:
        delay: The rounds until the alignment was first seen at `ALIGNED`, if it ever was.
    """

    start: int
    first_alignment: float
    delay: int | None
    last_alignment: float


@dataclass(frozen=True, eq=False)
class Following:
    """The cosine between `learner.mean()` and the optimum, just before each of `rounds`."""

    rounds: tuple[int, ...]
    alignment: Floats
    stretches: tuple[Stretch, ...]


def follow(
    learner: VectorLearner[Floats],
    env: Environment,
    switch_rounds: tuple[int, ...],
    threads: int | None,
) -> Following:
    """Play the learner, pausing to look at it. Pauses do not change its actions."""
    spans = list(pairwise([0, *switch_rounds, env.horizon]))
    samples = set(range(0, env.horizon, -(-env.horizon // _EVEN_SAMPLES)))
    for start, stop in spans:
        # Closer together just after the switch, so that a short delay is resolved too.
        offsets = np.geomspace(1, stop - start, _SAMPLES_AFTER_A_SWITCH)
        samples.update(start + round(offset) - 1 for offset in offsets.tolist())
    rounds, cosines = sorted(samples), {}
    for now, later in pairwise([*rounds, env.horizon]):
        action, best = learner.mean(), env.comparator(now, now + 1)[0]
        cosines[now] = float(action @ best / (np.linalg.norm(action) or 1.0))
        simulate(learner, env, start=now, rounds=later - now, threads=threads, progress=False)
    stretches = []
    for start, stop in spans[1:]:
        delays = (now - start for now in rounds if start <= now < stop and cosines[now] >= ALIGNED)
        stretches.append(Stretch(start, cosines[start], next(delays, None), cosines[stop - 1]))
    return Following(tuple(rounds), np.array(list(cosines.values())), tuple(stretches))
