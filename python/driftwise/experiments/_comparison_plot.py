"""The picture of a comparison."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from driftwise._extras import require
from driftwise.experiments._plots import finish, line_style, name_entries, round_axis, signed_power
from driftwise.experiments.runs import Run, needs_logarithm, signed_log

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def plot_comparison(
    contests: dict[tuple[str, str], dict[str, list[Run]]], path: str | PathLike[str] | None
) -> Figure:
    """A row for each environment and a column for each game."""
    if not contests:
        raise ValueError("no run finished, so there is nothing to draw")
    envs, games = (list(dict.fromkeys(names)) for names in zip(*contests, strict=True))
    if len(envs) * len(games) > 120:
        raise ValueError("there are too many panels to draw; make a Comparison of fewer runs")
    names = {game: _learners_in(contests, game) for game in games}
    heights = [0.32 * (max(map(len, names.values())) + 1) / 2] + [3.0] * len(envs)
    size = (5.2 * len(games), sum(heights))
    figure: Figure = require("matplotlib.pyplot", "plot").figure(figsize=size, layout="constrained")
    grid = figure.subplots(len(heights), len(games), squeeze=False, height_ratios=heights)
    for game, (key, *panels) in zip(games, grid.T, strict=True):
        lines: dict[str, Any] = {}
        for env, axes in zip(envs, panels, strict=True):
            axes.set_title(f"{env}: {game}", parse_math=False, fontsize=11)
            if by_learner := contests.get((env, game)):
                lines |= _draw(axes, by_learner, names[game], needs_logarithm(game, by_learner))
            else:
                axes.set_axis_off()
                axes.text(0.5, 0.5, "no learner applies", ha="center", color="0.4")
        key.set_axis_off()
        handles = [lines[name] for name in names[game]]
        legend = key.legend(handles, ["name"] * len(handles), loc="center", ncols=2, frameon=False)
        legend.set_in_layout(False)
        name_entries(legend, names[game])
    return finish(figure, path)


def _learners_in(contests: dict[tuple[str, str], dict[str, list[Run]]], game: str) -> list[str]:
    played = (by_learner for (_, its_game), by_learner in contests.items() if its_game == game)
    return list(dict.fromkeys(name for by_learner in played for name in by_learner))


def _draw(
    axes: Axes, by_learner: dict[str, list[Run]], names: list[str], logarithmic: bool
) -> dict[str, Any]:
    lines = {}
    for name, runs in by_learner.items():
        curves = np.array([run.regret_curve for run in runs])
        low, median, high = np.quantile(
            signed_log(curves) if logarithmic else curves, [0.1, 0.5, 0.9], axis=0
        )
        style = line_style(names.index(name))
        axes.fill_between(runs[0].curve_rounds, low, high, color=style["color"], alpha=0.15, lw=0)
        (lines[name],) = axes.plot(runs[0].curve_rounds, median, lw=1.4, **style)
    # Switches at random times differ from seed to seed, and are not marked.
    marks = {run.switch_rounds for runs in by_learner.values() for run in runs}
    round_axis(axes, marks.pop() if len(marks) == 1 else ())
    axes.set_ylabel("regret (median, 10% to 90%)")
    if logarithmic:
        axes.yaxis.set_major_formatter(lambda order, _: signed_power(order))
    return lines
