"""A quadratic loss whose optimum moves inside a box."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

import numpy as np

from driftwise import _core
from driftwise._arrays import Floats
from driftwise.envs.generated import Generated, Times

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Bowl(Generated):
    """The loss `baseline + (x - u) @ A @ (x - u)` of `dim` knobs x, each from -1 to 1.

    The optimum u is uniform in the ball of radius 0.7, so a learner in the box or in the unit ball
    can explore on every side of it. Regret is against u, for every learner. The losses are not
    linear, so there are no loss vectors: read `optimum`, and evaluate `loss` and `regret`.

    Args:
        dim: The number of knobs.
        horizon: The number of rounds.
        switches: How many times the optimum is redrawn.
        drift: Between switches the optimum walks at random, and forgets where it was about this
            many times in a run. As for `RandomWalk`, `horizon * dim / 8` is then at most about 1e9.
        condition: The eigenvalues of A fall geometrically from 1 to `1 / condition`. Above 1, that
            makes a valley along random axes, and `dim` must be from 2 to 512.
        noise: The standard deviation of Gaussian noise on the loss that a bandit learner observes.
            Regret is measured without it.
        baseline: The loss at the optimum.
        times: Whether the switches are `"regular"` or `"random"`.
        seed: `None` takes a fresh one, which `seed` then shows.

    Example:
        >>> env = Bowl(dim=2, horizon=100, switches=1, noise=0.0, baseline=5.0, seed=0)
        >>> best = env.optimum()[70]
        >>> env.loss(70, best), round(env.regret(70, best + [0.3, 0.4]), 9), env.switch_rounds()
        (5.0, 0.25, [50])
    """

    _native: _core.Bowl
    _usual: ClassVar[dict[str, object]] = {
        "times": "regular",
        "drift": 0.0,
        "condition": 1.0,
        "baseline": 0.0,
    }

    def __init__(
        self,
        dim: int,
        horizon: int,
        *,
        switches: int = 4,
        drift: float = 0.0,
        condition: float = 1.0,
        noise: float = 0.1,
        baseline: float = 0.0,
        times: Times = "regular",
        seed: int | None = None,
    ) -> None:
        arguments = {name: value for name, value in locals().items() if name != "self"}
        self._hold(_core.Bowl(arguments), {}, arguments)

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        """The lowest and highest corners of the box. The loss goes on beyond it."""
        return np.full(self.dim, -1.0), np.full(self.dim, 1.0)

    @property
    def hessian(self) -> Floats:
        """The matrix 2 A, so that the gradient is `hessian @ (x - u)`."""
        return self._native.hessian()

    @property
    def lipschitz(self) -> float:
        """No gradient in the unit ball is longer than this."""
        return 2 * (1 + self._native.reach)

    @property
    def loss_bound(self) -> float:
        """The most that an observed loss in the unit ball can be, in root mean square."""
        highest = self.baseline + (1 + self._native.reach) ** 2
        return math.hypot(max(-self.baseline, highest), self.noise)

    def optimum(self, start: int = 0, stop: int | None = None) -> Floats:
        """Return the best setting in each of rounds `start` to `stop`, one a row."""
        return self._read("comparator", start, stop)

    def comparator(self, start: int = 0, stop: int | None = None) -> Floats:
        return self.optimum(start, stop)

    def loss(self, round: int, action: ArrayLike) -> float:
        """Return the loss that a learner observes for that action, with that round's noise."""
        return self._native.evaluate(round, action)[0]

    def regret(self, round: int, action: ArrayLike) -> float:
        """Return how much more that action loses than the round's optimum, without noise."""
        return self._native.evaluate(round, action)[1]

    def losses(self, start: int = 0, stop: int | None = None) -> NoReturn:
        """Raise `TypeError`, since a bowl has no loss vectors."""
        _refuse("losses()")

    def to_gymnasium(self) -> NoReturn:
        """Raise `TypeError`, since that interface plays loss vectors."""
        _refuse("to_gymnasium()")

    def _source(self) -> Any:
        _refuse("a comparator other than its optimum")

    def _offers(self) -> dict[str, object]:
        return {"bounds": self.bounds, "loss_bound": self.loss_bound}


def _refuse(what: str) -> NoReturn:
    raise TypeError(
        f"{what} needs linear losses, and a Bowl's are quadratic; use its optimum(),"
        " loss(round, action) and regret(round, action)"
    )
