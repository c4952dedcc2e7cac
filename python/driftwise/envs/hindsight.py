"""The best comparator in hindsight."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from driftwise import _core
from driftwise._arrays import Floats
from driftwise.sets import ActionSet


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


def best_in(action_set: ActionSet, source: object, switches: int) -> BestComparator:
    """For losses as the core reads them."""
    starts, rounds, vectors, loss, gap = _core.best_cuts(source, switches, action_set)
    return BestComparator(tuple(starts), vectors.reshape(len(starts), -1), rounds, loss, gap)
