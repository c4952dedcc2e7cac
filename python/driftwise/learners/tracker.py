"""The learner for bounded actions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from driftwise._arrays import Floats
from driftwise.learners.base import Fact, VectorLearner
from driftwise.learners.covariance import FactoredCovariance, outer_sum

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_WIDEST_MATRIX = 512


@dataclass(frozen=True, eq=False)
class Estimate:
    """What a `Tracker` believes: that a loss is `offset + <mean, action>`, plus noise.

    Until it has seen a loss other than zero it knows no scale, and the spreads are arbitrary.

    Attributes:
        mean: The current loss vector.
        covariance: Its uncertainty, which includes the chance that it has just switched. Beyond
            512 dimensions it is a `FactoredCovariance`.
        offset: The constant in every loss; zero while it has found none.
        noise: The standard deviation of the noise, without outliers that it discounts.
    """

    mean: Floats
    covariance: Floats | FactoredCovariance
    offset: float
    noise: float

    @property
    def std(self) -> Floats:
        """The standard deviation of each entry of `mean`."""
        return np.sqrt(np.abs(self.covariance.diagonal()))


class Tracker(VectorLearner[Floats]):
    """Follows a moving loss vector with actions in a ball, in a box, or among candidates.

    It weighs Kalman filters that expect the loss vector to stay, jump, reverse or drift, and
    explores as much as it expects to pay off. It needs no horizon and no loss scale, and minimises
    the mean of losses that may be skewed, tied or late. It has no worst-case regret bound. Its
    model is linear, so it plays on the edge of the set and never finds an optimum inside it:
    `Tuner` does.

    Args:
        dim: The length of an action, up to 100,000.
        radius: That of the ball.
        bounds: `(low, high)`, each one number or `dim`, for a box in place of the ball.
        offset: Whether an unknown, slowly drifting constant is added to every loss. `None`
            finds out.
        budget: The most that it can lose in all, against any adversary. Actions are then shrunk
            towards zero until its winnings cover them. It needs `lipschitz` and exact losses.
        lipschitz: The largest norm of a loss vector. A loss beyond it is refused.
        seed: `None` takes the enclosing pool's seed, or else a fresh one.

    Example:
        >>> learner = Tracker(2, bounds=([0, 10], [1, 20]), seed=0)
        >>> for _ in range(100):
        ...     learner.update(learner.act() @ [-3.0, 0.5])
        >>> learner.mean()
        array([ 1., 10.])
    """

    radius = Fact[float | None]("That of the ball, unless there is a box.")
    offset = Fact[bool | None]("Whether there is a constant in every loss, if it was told.")

    def __init__(
        self,
        dim: int,
        *,
        radius: float = 1.0,
        bounds: tuple[ArrayLike, ArrayLike] | None = None,
        offset: bool | None = None,
        budget: float | None = None,
        lipschitz: float | None = None,
        seed: int | None = None,
    ) -> None:
        self._build("Tracker", locals())

    @property
    def bounds(self) -> tuple[list[float], list[float]] | None:
        """The lowest and highest corners of the box, if there is one."""
        corners = self._fact("bounds")
        return None if corners is None else (corners[0].tolist(), corners[1].tolist())

    @property
    def columns(self) -> list[str] | None:
        """The names in the first DataFrame that it was given. Actions are in that order."""
        return self._columns()

    def choose(self, candidates: ArrayLike) -> int:
        """Return the index of the row to play, and make that row the pending action.

        The `(n, dim)` array may differ every round. Its columns may be in any units, and `radius`
        and `bounds` do not apply to it. A DataFrame's columns are matched by name. A tracker with a
        budget cannot choose.

        Example:
            >>> learner, offers = Tracker(2, seed=0), np.array([[1, 0], [0, 1], [1, 1]])
            >>> for _ in range(50):
            ...     learner.update(offers[learner.choose(offers)] @ [2.0, -1.0])
            >>> learner.choose(offers)
            1
        """
        return self._choose(candidates)

    def observe(self, action: ArrayLike, loss: ArrayLike) -> None:
        """Learn from an action that it did not choose, or from rows of them, oldest first.

        If any is refused, none is learned. Wealth, `rounds` and a pending action are left alone.
        A DataFrame's columns are matched by name.
        """
        self._observe(action, loss)

    def estimate(self) -> Estimate:
        """Return the current loss vector and its uncertainty. This changes nothing."""
        own, factors, weights = self._fact("uncertainty")
        covariance: Floats | FactoredCovariance
        if self.dim > _WIDEST_MATRIX:
            covariance = FactoredCovariance(own[0], factors, weights)
        else:
            covariance = (np.diag(own[0]) if len(own) == 1 else own) + outer_sum(factors, weights)
        mean, offset, noise = map(self._fact, ("loss_vector", "baseline", "noise"))
        return Estimate(mean, covariance, offset, noise)
