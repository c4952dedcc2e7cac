"""Pictures of results."""

from __future__ import annotations

from collections.abc import Iterable
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from driftwise._extras import require
from driftwise._text import number

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.legend import Legend

    from driftwise.experiments._drawn import DrawnMember, DrawnResult

# Past this, a curve is drawn by its orders of magnitude.
_LINEAR_LIMIT = 1e7
_LONGEST_LEGEND = 36
_STYLES = ("-", "--", ":", "-.")


def plot_result(result: DrawnResult, path: str | PathLike[str] | None) -> Figure:
    pyplot = require("matplotlib.pyplot", "plot")
    members = result.members
    bets = any(member.log_wealth is not None for member in members)
    directed = members[0].direction_regret is not None and (bets or len(members) > 1)
    panels = [draw_score] + [_draw_wealth] * bets + [_draw_directions] * directed
    figure: Figure = pyplot.figure(figsize=(2 + 4 * len(panels), 4.2), layout="constrained")
    colours = pyplot.get_cmap("turbo")(np.linspace(0.92, 0.05, len(members)))
    for axes, draw in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        if draw is not draw_score:
            axes.set_prop_cycle(color=colours)
        draw(axes, result, result.start + result.curve_rounds)
    if directed and 1 < len(members) <= _LONGEST_LEGEND:
        columns = 1 + len(members) // 18
        figure.legend(loc="outside right center", title="step size", frameon=False, ncols=columns)
    return finish(figure, path)


def finish(figure: Figure, path: str | PathLike[str] | None) -> Figure:
    if path is not None:
        try:
            figure.savefig(path, dpi=120)
        finally:
            require("matplotlib.pyplot", "plot").close(figure)
    return figure


def draw_score(axes: Axes, result: DrawnResult, rounds: Any) -> None:
    round_axis(axes, result.switch_rounds)
    gain = -result.loss_curve
    # Nothing compounds on a bowl, however large its baseline.
    if result.optimum_curve is not None or np.abs(gain).max(initial=0) <= _LINEAR_LIMIT:
        name, curve = (
            ("loss", -gain) if result.regret_curve is None else ("regret", result.regret_curve)
        )
        axes.plot(rounds, curve)
        axes.set(title=f"Total {name}: {number(curve[-1:].sum())}", ylabel=name)
        return
    axes.plot(rounds, np.sign(gain) * np.log10(1 + np.abs(gain)))
    axes.set(title=f"Total gain: {number(-result.total_loss)}", ylabel="gain (minus the loss)")
    axes.yaxis.set_major_formatter(lambda order, _: signed_power(order))
    _stretch_early_growth(axes, result)


def _draw_wealth(axes: Axes, result: DrawnResult, rounds: Any) -> None:
    round_axis(axes, result.switch_rounds)
    for member in result.members:
        curve = np.nan * rounds if member.log_wealth_curve is None else member.log_wealth_curve
        axes.plot(rounds, curve / np.log(10), _style(member), lw=1.3)
    axes.set(title="Wealth that sets the scale", ylabel="wealth")
    axes.yaxis.set_major_formatter(lambda order, _: f"$10^{{{order:g}}}$")
    _stretch_early_growth(axes, result)


def _draw_directions(axes: Axes, result: DrawnResult, rounds: Any) -> None:
    round_axis(axes, result.switch_rounds)
    for index, member in enumerate(result.members):
        label = f"learner {index}" if member.eta is None else f"{member.eta:.3g}"
        label += " unguarded" if member.guard is False else ""
        if member.direction_regret_curve is not None:
            axes.plot(rounds, member.direction_regret_curve, _style(member), lw=1.3, label=label)
    axes.set(title="Regret of the direction", ylabel="regret on its own rounds")


def _style(member: DrawnMember) -> str:
    return "--" if member.guard is False else "-"


def _stretch_early_growth(axes: Axes, result: DrawnResult) -> None:
    """If the ceiling came early, a linear axis would squeeze the growth into a vertical line."""
    early, whole = np.abs(result.loss_curve[: len(result.loss_curve) // 5]), abs(result.total_loss)
    if result.start == 0 and whole > 1e20 and early.max(initial=0) > whole**0.9:
        formatter = axes.xaxis.get_major_formatter()
        axes.set(xscale="log", xlabel=axes.get_xlabel().replace("round", "round, log scale"))
        axes.xaxis.set_major_formatter(formatter)


def round_axis(axes: Axes, switch_rounds: Iterable[int]) -> None:
    """Label the rounds, and mark the switches."""
    marks = [axes.axvline(mark, color="0.75", lw=0.8, ls=":", zorder=0) for mark in switch_rounds]
    axes.set_xlabel("round (dotted: a switch)" if marks else "round")
    axes.xaxis.set_major_formatter(require("matplotlib.ticker", "plot").EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)


def line_style(place: int) -> dict[str, Any]:
    """That of one among many learners."""
    cycle, colour = divmod(place, 10)
    return {"color": f"C{colour}", "ls": _STYLES[cycle % 4]}


def name_entries(legend: Legend, names: Iterable[str]) -> None:
    """Set afterwards, because matplotlib would read some names as formulas or hide them."""
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False)


def signed_power(order: float) -> str:
    return "0" if order == 0 else f"${'-' if order < 0 else ''}10^{{{abs(order):g}}}$"
