"""The learner for named options."""

from __future__ import annotations

from typing import Any

from driftwise._core import Asker
from driftwise.learners.base import Fact, Learner
from driftwise.learners.estimates import OptionEstimates


class Chooser(Asker, Learner[Any]):
    """Picks one of the options on offer, in a context, and follows outcomes that change.

    Options may come and go, and a new one starts from what those with like features have shown. It
    needs no scale, rate or horizon, and seeks the best mean of outcomes that may be clicks, revenue
    or latency, told late and in any order. It has no worst-case regret bound.

    Args:
        maximize: Whether higher outcomes are better. By default they are losses.
        explore: A share of the choices that is spread evenly over the options, so that a log of
            them can later evaluate any policy. It explores enough for its own sake without.
        seed: `None` takes a fresh one.

    Example:
        >>> chooser = Chooser(maximize=True, seed=0)
        >>> for visit in range(400):
        ...     country = ["de", "fr"][visit % 2]
        ...     ticket = chooser.ask(["red", "green"], context={"country": country})
        ...     chooser.tell(ticket, (ticket.action == "red") == (country == "de"))
        >>> chooser.ask(["red", "green"], context={"country": "fr"}).action
        'green'
    """

    maximize = Fact[bool]("Whether higher outcomes are better.")
    explore = Fact[float]("The share of the choices that is spread evenly.")

    def __init__(
        self, *, maximize: bool = False, explore: float = 0.0, seed: int | None = None
    ) -> None:
        self._build("Chooser", locals())

    def estimate(self, options: object, context: object = None) -> OptionEstimates:
        """Return each option's expected outcome now, and its uncertainty. This changes nothing.

        The arguments are those of `ask`. The result maps names to estimates, prints as a table and
        has a `plot`. Its intervals are the model's beliefs; `evaluate` relies on no model.
        """
        names, beliefs, limits = self._estimate(options, context)
        return OptionEstimates(
            dict(zip(names, beliefs, strict=True)), maximize=self.maximize, limits=limits
        )
