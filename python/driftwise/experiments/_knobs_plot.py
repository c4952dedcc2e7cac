"""Pictures of each knob against its optimum."""

from __future__ import annotations

import math
from os import PathLike
from typing import TYPE_CHECKING, Any

from driftwise._extras import require
from driftwise.experiments._plots import draw_score, finish, line_style, name_entries, round_axis
from driftwise.experiments.runs import MOST_KNOBS

if TYPE_CHECKING:
    from collections.abc import Iterable

    from matplotlib.figure import Figure

    from driftwise.experiments._drawn import DrawnResult
    from driftwise.experiments.runs import Run

_MOST_ROWS = 4
_OPTIMUM: dict[str, Any] = {"color": "black", "lw": 1.3, "zorder": 3}
_DOTS: dict[str, Any] = {"ls": "", "marker": ".", "ms": 2.5, "mew": 0, "alpha": 0.5}


def plot_run(result: DrawnResult, path: str | PathLike[str] | None) -> Figure:
    """The regret, and below it a panel for each of the first knobs."""
    optimum, played, means = result.optimum_curve, result.action_curve, result.mean_curve
    assert optimum is not None
    assert played is not None
    rounds, count = result.start + result.curve_rounds, min(optimum.shape[1], MOST_KNOBS)
    figure, panels = _panels(count, result.switch_rounds, rows_above=1, legend_rows=1)
    draw_score(figure.add_subplot(panels[0].get_gridspec()[0, :]), result, rounds)
    for knob, axes in enumerate(panels):
        lines = axes.plot(rounds, optimum[:, knob], label="optimum", **_OPTIMUM)
        lines += axes.plot(rounds, played[:, knob], color="C0", label="played", **_DOTS)
        if means is not None:
            lines += axes.plot(rounds, means[:, knob], color="C1", lw=1.1, label="mean()", zorder=4)
    figure.legend(handles=lines, loc="outside lower center", ncols=3, frameon=False, markerscale=3)
    return finish(figure, path)


def plot_runs(runs: list[Run], path: str | PathLike[str] | None) -> Figure:
    """Several learners on one bowl and seed."""
    first = runs[0]
    count, names = len(first.optimum_curves), ["optimum", *(run.learner for run in runs)]
    figure, panels = _panels(count, first.switch_rounds, 0, legend_rows=math.ceil(len(names) / 3))
    for knob, axes in enumerate(panels):
        lines = axes.plot(first.curve_rounds, first.optimum_curves[knob], **_OPTIMUM)
        for place, run in enumerate(runs):
            lines += axes.plot(run.curve_rounds, run.knob_curves[knob], lw=1.1, **line_style(place))
    figure.suptitle(f"{first.env}, seed {first.seed}", parse_math=False, fontsize=11)
    blanks = ["name"] * len(names)
    legend = figure.legend(lines, blanks, loc="outside lower center", ncols=3, frameon=False)
    name_entries(legend, names)
    return finish(figure, path)


def _panels(
    count: int, switch_rounds: Iterable[int], rows_above: int, legend_rows: int
) -> tuple[Figure, list[Any]]:
    """One for each knob, column by column, on a grid with some free rows at the top."""
    columns = math.ceil(count / _MOST_ROWS)
    rows = math.ceil(count / columns)
    size = (5 + 4 * columns, 0.9 + 1.5 * rows + 2.0 * rows_above + 0.25 * legend_rows)
    figure: Figure = require("matplotlib.pyplot", "plot").figure(figsize=size, layout="constrained")
    grid, panels = figure.add_gridspec(rows_above + rows, columns), list[Any]()
    for knob in range(count):
        (column, row), first = divmod(knob, rows), panels[0] if panels else None
        axes = figure.add_subplot(grid[rows_above + row, column], sharex=first, sharey=first)
        round_axis(axes, switch_rounds)
        axes.set_ylabel(f"knob {knob}")
        if row < rows - 1:
            axes.set_xlabel("")
            axes.tick_params(labelbottom=knob == count - 1)
        panels.append(axes)
    return figure, panels
