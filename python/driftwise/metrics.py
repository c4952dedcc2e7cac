"""Regret, and measures of how much a comparator moves. Sequences have one vector a row."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from driftwise._arrays import finite_array
from driftwise.envs import Environment
from driftwise.envs.hindsight import BestComparator as BestComparator
from driftwise.envs.hindsight import best_in
from driftwise.sets import ActionSet, Ball

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def dynamic_regret(losses: ArrayLike, actions: ArrayLike, comparator: ArrayLike) -> float:
    """Return the sum of `<l_t, w_t - u_t>`. The comparator may be one vector for all rounds.

    Example:
        >>> dynamic_regret([[1, 0], [0, 1]], [[0, 0], [0, 1]], [-1, 0])
        2.0
    """
    vectors, played = finite_array("losses", losses, 2), finite_array("actions", actions, 2)
    best = finite_array("comparator", comparator, 1, 2)
    if played.shape != vectors.shape or best.shape != vectors.shape[-best.ndim :]:
        shapes = f"{vectors.shape}, {played.shape} and {best.shape}"
        raise ValueError(f"losses, actions and comparator must match in shape, got {shapes}")
    return float(np.vecdot(vectors, played - best).sum())


def switches(comparator: ArrayLike) -> int:
    """Return the number of rounds on which the comparator differs from the round before."""
    return int(np.diff(finite_array("comparator", comparator, 2), axis=0).any(axis=1).sum())


def path_length(comparator: ArrayLike) -> float:
    """Return the sum of the Euclidean distances between consecutive comparators."""
    steps = np.diff(finite_array("comparator", comparator, 2), axis=0)
    return float(np.linalg.norm(steps, axis=1).sum())


def distributional_path_length(probabilities: ArrayLike) -> float:
    """Return the sum of `|p_t - p_(t-1)|_1`, for distributions over one finite set of points.

    A switch between point masses counts 2. If the points lie within a bound's `norm`, the bound
    holds against the distributions' means with `switches` set to half of this.

    Example:
        >>> distributional_path_length([[1, 0], [0.75, 0.25], [0, 1]])
        2.0
    """
    rows = finite_array("probabilities", probabilities, 2)
    if (rows < 0).any() or not np.allclose(rows.sum(axis=1), 1):
        raise ValueError("each row of probabilities must be non-negative and sum to 1")
    return float(np.abs(np.diff(rows, axis=0)).sum())


def best_comparator(
    losses: Environment | ArrayLike,
    switches: int,
    *,
    radius: float = 1.0,
    action_set: ActionSet = None,
) -> BestComparator:
    """Return the comparator of least loss with at most `switches` switches.

    It stays in `action_set`, such as a learner's, or else in the ball of that `radius`.

    It is exact for up to `min(8192, sqrt(4e9 / (switches + 1 + dim)))` rounds. On a longer run the
    switches are placed exactly among that many equally spaced rounds, and each is then moved to
    the best round between its neighbours. If that leaves fewer than four candidates a switch,
    neighbouring stretches are merged greedily instead. Either way `gap` bounds the shortfall.

    It keeps a running sum of the losses, so it needs as much memory as they would.

    Example:
        >>> best = best_comparator([[1.0], [1.0], [-2.0]], switches=1)
        >>> best.starts, best.loss, best.gap
        ((0, 2), -4.0, 0.0)
    """
    ball = Ball(radius)
    if action_set is not None and ball != Ball():
        raise ValueError("give radius or action_set, not both")
    source = losses._source() if isinstance(losses, Environment) else losses
    return best_in(ball if action_set is None else action_set, source, switches)
