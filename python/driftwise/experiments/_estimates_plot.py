"""The picture of what a `Chooser` expects of each option."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING

from driftwise._extras import require
from driftwise.experiments._plots import finish

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_estimates(
    shown: Sequence[tuple[str, float, tuple[float, float]]],
    total: int,
    maximize: bool,
    path: str | PathLike[str] | None,
) -> Figure:
    """Each of `shown` is a label, a mean and its interval."""
    labels, means, intervals = zip(*shown, strict=True)
    places = range(len(shown))
    size = (6 + 0.08 * max(map(len, labels)), 1.4 + 0.28 * len(shown))
    figure: Figure = require("matplotlib.pyplot", "plot").figure(figsize=size, layout="constrained")
    axes = figure.subplots()
    lows, highs = zip(*intervals, strict=True)
    axes.hlines(places, lows, highs, lw=1.5)
    axes.plot(means, places, "o")
    axes.axvline(means[0], color="0.75", lw=0.8, ls=":", zorder=0)
    # Names are the user's text, in which a dollar is a dollar.
    axes.set_yticks(places, labels, parse_math=False, usetex=False)
    which = "each option" if len(shown) == total else f"the best {len(shown)} of {total:,} options"
    axes.set(
        title=f"Expected outcome of {which}",
        xlabel=f"mean and 95% interval ({'higher' if maximize else 'lower'} is better)",
        ylim=(len(shown) - 0.5, -0.5),
    )
    axes.ticklabel_format(axis="x", useOffset=False)
    axes.locator_params(axis="x", nbins=6)
    axes.spines[["top", "right"]].set_visible(False)
    return finish(figure, path)
