"""The paper's learner."""

from __future__ import annotations

from typing import Literal

from driftwise._arrays import Floats
from driftwise.combine import ScaleDirection
from driftwise.learner import Fact, Learner


class ParameterFreeBandit(Learner[Floats]):
    """A linear bandit on all of R^d that follows a moving optimum (Theorem 3.3).

    It is a `UniformSampling` pool with one `ScaleDirection` for each step size of a grid. The
    exact sum of its losses never exceeds `budget`, against any adversary. For losses fixed before
    play and the default grid, its expected regret against every comparator with S switches and
    norm up to M is of order `budget + M lipschitz dim sqrt((S + 1) T)`, up to logarithms,
    provided M is at most `max_norm` over the number of step sizes.

    While it wins, its actions grow exponentially, up to `max_norm`.

    Args:
        dim: The length of an action.
        horizon: The number of rounds T that it is tuned for.
        lipschitz: The largest norm of a loss vector. Losses must be exact: `<l, w>` with no noise
            or constant added.
        budget: The most that it can lose in all.
        max_norm: No action is longer than this.
        scale: The scale learner.
        grid: `"trimmed"` has guarded steps that carry the bound and larger ones that win on easy
            problems. `"paper"` is the paper's Equation 1, for which no bound is proved.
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

    _shown = ("dim", "horizon", "lipschitz", "budget", "max_norm", "scale", "grid")

    horizon = Fact[int]("The number of rounds that it is tuned for.")
    scale = Fact[str]("The name of the scale learner.")
    grid = Fact[str]("The name of the grid of step sizes.")
    weights = Fact[Floats]("The probability with which each of `learners` is sampled.")

    def __init__(
        self,
        dim: int,
        horizon: int,
        *,
        lipschitz: float = 1.0,
        budget: float = 1.0,
        max_norm: float = 1e100,
        scale: Literal["ons", "kt"] = "ons",
        grid: Literal["trimmed", "paper"] = "trimmed",
        seed: int | None = None,
    ) -> None:
        self._build(
            "ParameterFreeBandit",
            dim=dim,
            horizon=horizon,
            lipschitz=lipschitz,
            budget=budget,
            max_norm=max_norm,
            scale=scale,
            grid=grid,
            seed=seed,
        )

    @property
    def learners(self) -> tuple[ScaleDirection, ...]:
        """Snapshots of the pool's learners, largest step size first."""
        (pool,) = self._parts()
        return tuple(pool.learners)
