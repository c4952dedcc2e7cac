"""Regret, and measures of how much a comparator moves. Sequences have one vector a row."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from driftwise import _core
from driftwise._arrays import Floats, finite_array
from driftwise.envs import Environment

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


@dataclass(frozen=True, eq=False)
class BestComparator:
    """A piecewise constant comparator.

    Attributes:
        starts: The first round of each stretch.
        vectors: The comparator on each stretch, one a row.
        rounds: The number of rounds in all.
        loss: Its total loss.
        gap: No comparator within the limits loses less than `loss - gap`. Zero if it is exact.
    """

    starts: tuple[int, ...]
    vectors: Floats
    rounds: int
    loss: float
    gap: float

    def __array__(self, dtype: object = None, copy: bool | None = None) -> Floats:
        """One row a round, so that it can be passed wherever a comparator can."""
        return np.repeat(self.vectors, np.diff([*self.starts, self.rounds]), axis=0)


def best_comparator(
    losses: Environment | ArrayLike, switches: int, *, radius: float = 1.0
) -> BestComparator:
    """Return the comparator of least loss with at most `switches` switches and norm `radius`.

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
    if (radius := float(finite_array("radius", radius, 0))) < 0:
        raise ValueError(f"radius must not be negative, got {radius}")
    source = losses._sources()[0] if isinstance(losses, Environment) else losses
    starts, rounds, flat_sums, gap = _core.best_cuts(source, switches)
    sums = flat_sums.reshape(len(starts), -1)
    gains = np.linalg.norm(sums, axis=1, keepdims=True)
    vectors = -radius * sums / np.where(gains > 0, gains, 1)
    return BestComparator(
        tuple(starts), vectors, rounds, -radius * float(gains.sum()), radius * gap
    )
