"""The score of one run."""

from __future__ import annotations

from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from driftwise._arrays import Floats
from driftwise._text import number, table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Member:
    """How one learner of a pool did. In `ParameterFreeBandit`, that is one step size.

    Attributes:
        eta: Its step size, if it has one.
        guard: Whether it is guarded, if it can be.
        plays: The rounds on which it was sampled.
        log_wealth: The natural logarithm of its final wealth, if it bets.
        direction_regret: The regret of its directions on its own rounds, against the comparator
            shrunk or stretched to fit their ball.
        log_wealth_curve: `log_wealth` at each of the result's `curve_rounds`.
        direction_regret_curve: `direction_regret` likewise.
    """

    eta: float | None
    guard: bool | None
    plays: int
    log_wealth: float | None
    direction_regret: float | None
    log_wealth_curve: Floats | None
    direction_regret_curve: Floats | None


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What `simulate` returns. Curves have at most 1,000 points, the last at the last round.

    Attributes:
        start: The first round played.
        rounds: How many were played.
        total_loss: The sum of the learner's losses.
        regret: `total_loss` minus the comparator's, if there is one. An unconstrained learner can
            outgrow the comparator, and then its regret is hugely negative.
        expected_regret: The same with each loss vector replaced by its expectation, if the
            environment knows that.
        switches: How many times the comparator changed.
        path_length: How far it moved in all.
        curve_rounds: The number of rounds played at each point of the curves.
        loss_curve: `total_loss` so far.
        regret_curve: `regret` so far.
        expected_regret_curve: `expected_regret` so far.
        members: The learners of the outermost pool, or else the learner alone.
        switch_rounds: Where the environment switched, if that is seldom enough to draw.
        max_norm: The learner's, which is the ceiling on its bets.
        ceiling_round: The first of `curve_rounds` at which a member's wealth had reached
            `max_norm` times `lipschitz`, the most that it may stake. `None` if none had.
        action_curve: On a `Bowl`, the setting played in the last round of each of `curve_rounds`.
            It has a column for each of the first 100 knobs.
        optimum_curve: That round's optimum, likewise.
        mean_curve: The learner's `mean()` after that round, likewise. `None` if it has none, or is
            a native learner with parts written in Python.
    """

    start: int
    rounds: int
    total_loss: float
    regret: float | None
    expected_regret: float | None
    switches: int
    path_length: float
    curve_rounds: np.ndarray[Any, np.dtype[np.int64]]
    loss_curve: Floats
    regret_curve: Floats | None
    expected_regret_curve: Floats | None
    members: tuple[Member, ...]
    switch_rounds: tuple[int, ...]
    max_norm: float | None = None
    ceiling_round: int | None = None
    action_curve: Floats | None = None
    optimum_curve: Floats | None = None
    mean_curve: Floats | None = None

    def plot(self, path: str | PathLike[str] | None = None) -> Figure:
        """Draw the run, and save the picture if given a path. Needs matplotlib.

        On a `Bowl`, it shows each of the first eight knobs against its optimum.
        """
        from driftwise.experiments._knobs_plot import plot_run
        from driftwise.experiments._plots import plot_result

        return (plot_result if self.optimum_curve is None else plot_run)(self, path)

    def summary(self) -> str:
        """Return the totals and, for a pool, a line for each member."""
        totals = [
            ("rounds", f"{self.rounds:,}"),
            ("total loss", number(self.total_loss)),
            ("regret", number(self.regret)),
            ("comparator switches", f"{self.switches:,}"),
            ("comparator path length", number(self.path_length)),
        ]
        head = f"{self._ceiling_note()}\n\n{table(totals, left=1)}".lstrip()
        if len(self.members) == 1:
            return head
        rows = [("step size", "guard", "plays", "log-wealth", "direction regret")] + [
            (
                number(member.eta),
                {True: "yes", False: "no", None: "-"}[member.guard],
                f"{member.plays:,}",
                number(member.log_wealth),
                number(member.direction_regret),
            )
            for member in self.members
        ]
        return f"{head}\n\n{table(rows)}"

    def _ceiling_note(self) -> str:
        if self.ceiling_round is None:
            return ""
        return (
            f"The wealth reached the ceiling on bets, max_norm = {number(self.max_norm)}, within"
            f" {self.ceiling_round:,} rounds ({self.ceiling_round / self.rounds:.1%} of the run).\n"
            "It cannot compound past that, so the total loss and the regret scale with max_norm."
        )

    def __str__(self) -> str:
        return self.summary()

    def __repr__(self) -> str:
        loss, regret = number(self.total_loss), number(self.regret)
        return f"<Result of {self.rounds:,} rounds: total loss {loss}, regret {regret}>"


def log_wealth(wealth: Any) -> Any:
    """Finite even if everything was lost."""
    return np.log(np.maximum(wealth, np.finfo(float).tiny))
