"""The demo's picture."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING

from driftwise._extras import require
from driftwise._text import number
from driftwise.experiments._plots import finish, round_axis
from driftwise.experiments.demo.following import ALIGNED

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from driftwise.experiments.demo.following import Following
    from driftwise.experiments.demo.growth import Growth
    from driftwise.experiments.result import Result

_MOST_LABELS = 9


def plot_demo(
    result: Result, following: Following, growth: Growth, path: str | PathLike[str] | None
) -> Figure:
    pyplot = require("matplotlib.pyplot", "plot")
    figure: Figure = pyplot.figure(figsize=(11, 7.5), layout="constrained")
    panels = figure.subplot_mosaic("AA;BC", gridspec_kw={"hspace": 0.08})
    _draw_following(panels["A"], result, following)
    _draw_growth(panels["B"], result, growth, "Growth beside the best possible", shown=(0, 2, 3))
    _draw_growth(
        panels["C"], result, growth, "Enlarged: the learner and its best member", shown=(0, 1)
    )
    if note := result._ceiling_note():
        figure.suptitle(note, color="C3", fontsize=11)
    return finish(figure, path)


def _draw_following(axes: Axes, result: Result, following: Following) -> None:
    horizon = result.rounds
    round_axis(axes, result.switch_rounds)
    axes.plot(following.rounds, following.alignment, lw=1.2)
    axes.axhline(ALIGNED, color="0.6", lw=0.8, ls="--")
    axes.set(ylabel="alignment with the optimum (cosine)", xlim=(0, horizon), ylim=(-1.05, 1.05))
    axes.set_title("Following each switch", loc="left")
    if not following.stretches:
        return
    axes.set_title(f"shaded: the rounds until alignment reaches {ALIGNED}", loc="right", size=10)
    stops = [*result.switch_rounds[1:], horizon]
    for stretch, stop in zip(following.stretches, stops, strict=True):
        reached = stop if stretch.delay is None else stretch.start + stretch.delay
        axes.axvspan(stretch.start, reached, color="C0", alpha=0.12, lw=0)
        if len(stops) <= _MOST_LABELS:
            label = "not reached" if stretch.delay is None else f"{stretch.delay:,} rounds"
            axes.text(stretch.start + horizon / 200, -0.97, label)


def _draw_growth(
    axes: Axes, result: Result, growth: Growth, title: str, shown: tuple[int, ...]
) -> None:
    rounds = growth.rounds
    round_axis(axes, [mark for mark in result.switch_rounds if mark < rounds[-1]])
    for index, (name, curve) in enumerate(growth.named().items()):
        if index in shown:
            axes.plot([0, *rounds], [0, *curve], f"C{index}", label=f"{name}: {number(curve[-1])}")
    axes.set(ylabel="ln(wealth / starting wealth)", xlim=(0, rounds[-1]))
    axes.set_title(title, loc="left")
    axes.legend(loc="upper left", reverse=True, edgecolor="none", framealpha=0.9)
