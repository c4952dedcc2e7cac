"""Pictures of results."""

from __future__ import annotations

from collections.abc import Iterable
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from driftwise._arrays import Floats
from driftwise._extras import require
from driftwise._text import number

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from driftwise.result import Member, Result

# Past this, a curve is drawn by its orders of magnitude.
_LINEAR_LIMIT = 1e7


def plot_result(result: Result, path: str | PathLike[str] | None) -> Figure:
    pyplot = require("matplotlib.pyplot", "plot")
    bets = any(member.log_wealth is not None for member in result.members)
    pooled = len(result.members) > 1
    panels = 1 + bets + pooled
    figure: Figure = pyplot.figure(figsize=(1.5 + 4.3 * panels, 4.2), layout="constrained")
    axes = iter(figure.subplots(1, panels, squeeze=False)[0])
    colours = pyplot.get_cmap("viridis")(np.linspace(0, 0.9, len(result.members)))
    rounds = result.start + result.curve_rounds
    _draw_score(next(axes), result, rounds)
    if bets:
        _draw_wealth(next(axes), result, rounds, colours)
    if pooled:
        _draw_direction_regret(next(axes), result.members, colours)
    if path is not None:
        figure.savefig(path, dpi=120)
        pyplot.close(figure)
    return figure


def _draw_score(axes: Axes, result: Result, rounds: Any) -> None:
    gain = -result.loss_curve
    if np.abs(gain).max(initial=0) <= _LINEAR_LIMIT:
        axes.plot(rounds, result.regret_curve)
        axes.set(title=f"Regret: {number(result.regret)}", ylabel="regret")
    else:
        axes.plot(rounds, _orders(gain))
        axes.set(title=f"Total gain: {number(-result.total_loss)}", ylabel="gain (minus the loss)")
        axes.yaxis.set_major_formatter(lambda order, _: _signed_power(order))
        axes.yaxis.get_major_locator().set_params(integer=True)
    round_axis(axes, result.switch_rounds)


def _draw_wealth(axes: Axes, result: Result, rounds: Any, colours: Floats) -> None:
    for member, colour in zip(result.members, colours, strict=True):
        if member.log_wealth_curve is not None:
            style = "--" if member.guard is False else "-"
            axes.plot(rounds, member.log_wealth_curve / np.log(10), style, color=colour, lw=1.3)
    title = "Wealth by step size (colours as at right)" if len(colours) > 1 else "Wealth"
    axes.set(title=title, ylabel="wealth")
    axes.yaxis.set_major_formatter(lambda order, _: f"$10^{{{order:g}}}$")
    round_axis(axes, result.switch_rounds)


def _draw_direction_regret(axes: Axes, members: tuple[Member, ...], colours: Floats) -> None:
    labels = [
        (f"learner {index}" if member.eta is None else f"{member.eta:.2g}")
        + (" unguarded" if member.guard is False else "")
        for index, member in enumerate(members)
    ]
    regrets = [member.direction_regret / max(member.plays, 1) for member in members]
    axes.barh(range(len(members)), regrets, color=colours, tick_label=labels)
    axes.invert_yaxis()
    axes.set(title="Direction regret by step size", xlabel="regret per play")
    axes.spines[["top", "right"]].set_visible(False)


def round_axis(axes: Axes, switch_rounds: Iterable[int]) -> None:
    """Label the rounds, and mark the switches."""
    marks = [axes.axvline(mark, color="0.75", lw=0.8, ls=":", zorder=0) for mark in switch_rounds]
    axes.set_xlabel("round (dotted: a switch)" if marks else "round")
    axes.xaxis.set_major_formatter(require("matplotlib.ticker", "plot").EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)


def _orders(values: Floats) -> Floats:
    orders: Floats = np.sign(values) * np.log10(1 + np.abs(values))
    return orders


def _signed_power(order: float) -> str:
    return "0" if order == 0 else f"${'-' if order < 0 else ''}10^{{{abs(order):g}}}$"
