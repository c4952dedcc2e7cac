"""The learner for knobs whose best values lie inside their ranges."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from driftwise._arrays import real_array
from driftwise.learners.base import Fact, VectorLearner
from driftwise.learners.knob_estimates import KnobEstimate, KnobEstimates
from driftwise.learners.knobs import Knob, as_rows, describe

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Range = Knob | tuple[float, float]


class Tuner(VectorLearner[Any]):
    """Follows the best setting of up to 100 knobs, while it moves.

    It fits a quadratic about its best guess, moves downhill, and probes about as far as it is
    unsure. It needs no step size, probe size, noise level or horizon, and seeks the best mean of
    outcomes that may be skewed, mostly zeros, on a drifting baseline, or late. It is a local
    method: of several dips, it may settle in one that is not the deepest. It has no regret bound.

    Args:
        knobs: A dict from each name to a `Knob` or a pair `(low, high)`; settings are then dicts.
            Or a list of those; settings are then arrays.
        bounds: In place of `knobs`, `(low, high)`, each one number or one for each knob. Settings
            are then arrays.
        start: The first setting, as a dict that may leave knobs out, or an array. By default the
            middle of each range.
        max_step: The most that a knob may move from one setting to the next, as a share of its
            range, or of its logarithm's for a `log` knob. An integer may always move by one.
        maximize: Whether higher outcomes are better. By default they are losses.
        seed: `None` takes a fresh one.

    Example:
        >>> tuner = Tuner({"price": (5, 20), "workers": Knob(1, 64, integer=True)}, seed=0)
        >>> for _ in range(300):
        ...     setting = tuner.act()
        ...     tuner.update((setting["price"] - 9) ** 2 + (setting["workers"] - 12) ** 2 / 10)
        >>> round(tuner.mean()["price"], 1), tuner.mean()["workers"]
        (9.0, 12)
    """

    _shown = ("knobs", "max_step", "maximize")

    max_step = Fact[float | None]("The most that a knob may move, as a share of its range.")
    maximize = Fact[bool]("Whether higher outcomes are better.")

    def __init__(
        self,
        knobs: Mapping[str, Range] | Sequence[Range] | None = None,
        *,
        bounds: tuple[ArrayLike, ArrayLike] | None = None,
        start: Mapping[str, float] | ArrayLike | None = None,
        max_step: float | None = None,
        maximize: bool = False,
        seed: int | None = None,
    ) -> None:
        settings = {"self": self, "max_step": max_step, "maximize": maximize, "seed": seed}
        described = describe(knobs, bounds, start)
        self._build(
            "Tuner", settings | {"knobs": described, "is_named": isinstance(knobs, Mapping)}
        )

    @property
    def knobs(self) -> dict[str, Knob] | list[Knob]:
        """The ranges, by name if they have names."""
        names, knobs = [], []
        for name, low, high, integer, log, _ in self._fact("knobs"):
            ends = (int(low), int(high)) if integer else (low, high)
            names.append(name)
            knobs.append(Knob(*ends, integer=integer, log=log))
        return knobs if names[0] is None else dict(zip(names, knobs, strict=True))

    @property
    def bounds(self) -> tuple[list[float], list[float]]:
        """The least and the greatest value of each knob."""
        _, low, high, *_ = zip(*self._fact("knobs"), strict=True)
        return list(low), list(high)

    @property
    def start(self) -> Any:
        """The setting that it began with."""
        knobs = self._fact("knobs")
        if knobs[0][0] is None:
            return np.array([knob[-1] for knob in knobs])
        return {name: int(start) if integer else start for name, _, _, integer, _, start in knobs}

    def observe(self, setting: Any, loss: ArrayLike) -> None:
        """Learn from a setting that it did not choose, or from many, oldest first.

        Many are a list of settings, an array of rows, a dict of columns or a DataFrame. Named knobs
        are matched by name. If any is refused, none is learned. `rounds` and a pending setting are
        left alone. A grid search, or a log sorted by a knob, is shuffled first.
        """
        names = [name for name, *_ in self._fact("knobs")]
        rows = real_array("setting", setting if names[0] is None else as_rows(setting, names))
        if rows.ndim == 1 and (len(names) == 1 or not rows.size):
            rows = rows.reshape(-1, len(names))
        self._observe(rows, loss)

    def estimate(self) -> KnobEstimates:
        """Return the best setting, an interval for each knob, and which knobs matter.

        This changes nothing. The intervals are the model's beliefs about the dip that it is in.
        """
        *columns, outcome, noise = self._fact("estimate")
        best = self.mean()
        values = best if isinstance(best, dict) else dict(enumerate(best.tolist()))
        each = {
            name: KnobEstimate(value, (type(value)(low), type(value)(high)), bool(matters))
            for (name, value), low, high, matters in zip(values.items(), *columns, strict=True)
        }
        return KnobEstimates(each, best, outcome, noise)
