"""Learners that are assemblies of the other parts."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

from driftwise._arrays import Floats
from driftwise._core import step_sizes
from driftwise.learners.base import AnyLearner, Fact, VectorLearner
from driftwise.learners.combine import ScaleDirection

DirectionName = Literal["exp-weights", "gradient"]
ScaleName = Literal["ons", "kt", "freegrad"]


class ParameterFreeBandit(VectorLearner[Floats]):
    """A linear bandit on all of R^d that follows a moving optimum (Theorem 3.3).

    It is a `UniformSampling` pool with one `ScaleDirection` for each step size of a grid. The
    exact sum of its losses never exceeds `budget`, against any adversary. For losses fixed before
    play and the default grid, its expected regret against every comparator with S switches and
    norm up to M is of order `budget + M lipschitz dim sqrt((S + 1) T)`, up to logarithms,
    provided M is at most `max_norm` times the least of `weights`. `bounds.regret` gives the
    exact figure.

    While it wins, its actions grow exponentially, up to `max_norm`.

    Args:
        dim: The length of an action.
        horizon: The number of rounds that it is tuned for; it may play on past them. `None`
            suits any number, and grows more slowly.
        lipschitz: The largest norm of a loss vector. Losses must be exact: `<l, w>` with no noise
            or constant added.
        budget: The most that it can lose in all.
        max_norm: No action is longer than this.
        direction: `"gradient"` uses `PerturbedGradient`, which is faster, has `sqrt(dim)` for
            `dim` in the bound, and adapts to the comparator's path length. Its directions are up
            to `1 + sqrt(dim)` long and are divided by that, so actions still keep to `max_norm`,
            and the largest M is smaller by that factor. A function `eta -> learner` puts a
            direction learner of your own on the grid: it is called for each of `step_sizes`.
        scale: The scale learner.
        grid: `"trimmed"` has guarded steps that carry the bound and larger ones that win on easy
            problems. `"paper"` is the paper's Equation 1, for which no bound is proved with
            exponential weights. It needs a horizon. `None` is `"paper"` for a direction of your
            own, and otherwise `"trimmed"`.
        seed: `None` takes a fresh one.

    Example:
        >>> learner = ParameterFreeBandit(dim=2, horizon=5000, seed=0)
        >>> total = 0.0
        >>> for _ in range(5000):
        ...     loss = learner.act() @ [0.6, -0.3]
        ...     learner.update(loss)
        ...     total += loss
        >>> bool(total < -1e6)
        True
    """

    horizon = Fact[int | None]("The number of rounds that it is tuned for.")
    direction = Fact[str | None]("The name of the direction learner, unless it is your own.")
    scale = Fact[str]("The name of the scale learner.")
    grid = Fact[str]("The name of the grid of step sizes.")
    weights = Fact[Floats]("The probability with which each of `learners` is sampled.")

    def __init__(
        self,
        dim: int,
        horizon: int | None = None,
        *,
        lipschitz: float = 1.0,
        budget: float = 1.0,
        max_norm: float = 1e100,
        direction: DirectionName | Callable[[float], AnyLearner] = "exp-weights",
        scale: ScaleName = "ons",
        grid: Literal["trimmed", "paper"] | None = None,
        seed: int | None = None,
    ) -> None:
        factory = direction if callable(direction) else None
        if grid is None:
            grid = "trimmed" if factory is None else "paper"
        self._build(
            "ParameterFreeBandit", locals() | ({} if factory is None else {"direction": None})
        )

    @property
    def step_sizes(self) -> Floats:
        """The step size of each of `learners`."""
        names = ("dim", "horizon", "lipschitz", "direction", "grid")
        return step_sizes({name: getattr(self, name) for name in names})

    @property
    def learners(self) -> tuple[ScaleDirection, ...]:
        """Snapshots of the pool's learners, largest step size first."""
        (pool,) = self._parts()
        return tuple(pool.learners)


class CoinBetting(VectorLearner[Floats]):
    """Coin betting in R^d: a scale learner times gradient descent. `update` takes the gradient.

    Its regret against any fixed u is of order `budget + |u| sqrt(V log(V |u|))`, where V is the sum
    of the squared gradients or, with `"kt"`, their number. The other arguments are as for
    `ParameterFreeBandit`.

    Example:
        >>> learner = CoinBetting(2)
        >>> for _ in range(1000):
        ...     learner.update((learner.act() - [30, -40]).clip(-0.7, 0.7))
        >>> bool(learner.act()[0] > 10)
        True
    """

    scale = Fact[str]("The name of the scale learner.")

    def __init__(
        self,
        dim: int,
        *,
        lipschitz: float = 1.0,
        budget: float = 1.0,
        max_norm: float = 1e100,
        scale: ScaleName = "ons",
    ) -> None:
        self._build("CoinBetting", locals())
