"""The demo's run, and its summary."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import asdict, dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any

from driftwise._text import number, table
from driftwise.envs import Environment
from driftwise.experiments.demo.following import ALIGNED, Following, follow
from driftwise.experiments.demo.growth import Growth, measure_growth
from driftwise.experiments.result import Result
from driftwise.experiments.simulation import simulate
from driftwise.learners.recipes import ParameterFreeBandit

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Demo:
    result: Result
    following: Following
    growth: Growth

    @classmethod
    def run(cls, learner: ParameterFreeBandit, env: Environment, threads: int | None) -> Demo:
        """Only copies of the learner play."""
        result = simulate(deepcopy(learner), env, threads=threads)
        try:
            following = follow(deepcopy(learner), env, result.switch_rounds, threads)
            return cls(result, following, measure_growth(learner, env, result))
        except KeyboardInterrupt as interrupt:
            vars(interrupt)["partial"] = result  # In place of that of one short piece.
            raise

    def figures(self) -> dict[str, Any]:
        """For JSON. They are rounded, since NumPy's last bits vary with the processor."""

        def rounded(values: dict[str, Any]) -> dict[str, Any]:
            return {k: round(v, 4) if isinstance(v, float) else v for k, v in values.items()}

        stretches = [rounded(asdict(stretch)) for stretch in self.following.stretches]
        curves = ("achieved", "best_member", "best_step", "oracle")
        ends = rounded({name: getattr(self.growth, name)[-1] for name in curves})
        steps = {"member_eta": self.growth.member_eta, "eta": self.growth.eta}
        growth = {"rounds": int(self.growth.rounds[-1]), **ends, **steps}
        return {"stretches": stretches, "growth": growth}

    def plot(self, path: str | PathLike[str] | None = None) -> Figure:
        from driftwise.experiments.demo.picture import plot_demo

        return plot_demo(self.result, self.following, self.growth, path)

    def __str__(self) -> str:
        parts = [self.result._ceiling_note(), self._following_text(), self._growth_text()]
        return "\n\n".join(filter(None, parts))

    def _following_text(self) -> str:
        title = "Following the optimum. Alignment is the cosine between it and the mean action."
        if not self.following.stretches:
            why = "too many switches to list" if self.result.switches else "no switches"
            return f"{title}\nThere are {why}. It ends at {self.following.alignment[-1]:.2f}."
        head = (
            "switch",
            "round",
            "alignment then",
            f"rounds to reach {ALIGNED}",
            "final alignment",
        )
        rows = [
            (
                str(index),
                f"{stretch.start:,}",
                f"{stretch.first_alignment:.2f}",
                "not reached" if stretch.delay is None else f"{stretch.delay:,}",
                f"{stretch.last_alignment:.2f}",
            )
            for index, stretch in enumerate(self.following.stretches, 1)
        ]
        return f"{title}\n{table([head, *rows])}"

    def _growth_text(self) -> str:
        growth, count = self.growth, len(self.result.members)
        rounds = growth.rounds[-1]
        rows = [("", "log-wealth", "per 1,000 rounds")] + [
            (name, number(curve[-1]), f"{1000 * curve[-1] / rounds:.2f}")
            for name, curve in growth.named().items()
        ]
        span = f"the first {rounds:,}" if rounds < self.result.rounds else f"{rounds:,}"
        text = (
            f"Growth over {span} rounds. Log-wealth is ln(wealth / starting wealth).\n"
            f"{table(rows, left=1)}\n"
            "The last two stake the fraction of their wealth that is best in hindsight."
        )
        if count > 1:
            text += (
                f"\nThe learner is not told the step size, so each of the {count} in its pool plays"
                f" 1/{count} of the rounds."
            )
        return text
