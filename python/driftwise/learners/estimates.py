"""What a `Chooser` expects of each option."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple

from driftwise._extras import require
from driftwise._text import numbers_to_within, printable, table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NORMAL_975 = 1.959963984540054
_MOST_SHOWN, _LONGEST_LABEL = 20, 40


class OptionEstimate(NamedTuple):
    """An option's expected outcome. `std` and the 95% `interval` are of that mean."""

    mean: float
    std: float
    interval: tuple[float, float]


class OptionEstimates(Mapping[Any, OptionEstimate]):
    """A read-only mapping from each option's name to its `OptionEstimate`, in the order given.

    Its table, its frame and its picture put the best first.
    """

    def __init__(
        self,
        beliefs: Mapping[Any, tuple[float, float]],
        *,
        maximize: bool,
        limits: Sequence[float] | None = None,
    ) -> None:
        least, most = limits or (-math.inf, math.inf)

        def interval(mean: float, std: float) -> tuple[float, float]:
            return max(mean - _NORMAL_975 * std, least), min(mean + _NORMAL_975 * std, most)

        self._maximize = maximize
        self._by_name = {
            name: OptionEstimate(mean, std, interval(mean, std))
            for name, (mean, std) in beliefs.items()
        }

    def __getitem__(self, name: Any) -> OptionEstimate:
        return self._by_name[name]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self._by_name)

    @property
    def mean(self) -> dict[Any, float]:
        """Each option's expected outcome."""
        return {name: each.mean for name, each in self.items()}

    @property
    def std(self) -> dict[Any, float]:
        """The standard deviation of each of those means."""
        return {name: each.std for name, each in self.items()}

    @property
    def best(self) -> Any:
        """The name with the best mean: the highest if the chooser maximizes, else the lowest."""
        return self._ranked()[0][0]

    def to_frame(self) -> Any:
        """Return a pandas DataFrame of `option`, `mean`, `std`, `low` and `high`."""
        rows = [(name, each.mean, each.std, *each.interval) for name, each in self._ranked()]
        columns = ["option", "mean", "std", "low", "high"]
        return require("pandas", "tables").DataFrame(rows, columns=columns)

    def plot(self, path: str | PathLike[str] | None = None) -> Figure:
        """Draw the best 20 options, and save the picture if given a path. Needs matplotlib."""
        from driftwise.experiments._estimates_plot import plot_estimates

        shown = [(label, each.mean, each.interval) for label, each in self._shown()]
        return plot_estimates(shown, len(self), self._maximize, path)

    def __repr__(self) -> str:
        shown = self._shown()
        values = [value for _, each in shown for value in (each.mean, each.std, *each.interval)]
        cells = numbers_to_within(values, min(each.std for _, each in shown))
        rows = [("option", "mean", "std", "95% low", "95% high")] + [
            (label, *cells[4 * place : 4 * place + 4]) for place, (label, _) in enumerate(shown)
        ]
        hidden = len(self) - len(shown)
        return table(rows, left=1) + (f"\n... and {hidden:,} more" if hidden else "")

    def _ranked(self) -> list[tuple[Any, OptionEstimate]]:
        return sorted(self.items(), key=lambda item: item[1].mean, reverse=self._maximize)

    def _shown(self) -> list[tuple[str, OptionEstimate]]:
        return [(_label(name), each) for name, each in self._ranked()[:_MOST_SHOWN]]


def _label(name: object) -> str:
    """A long name loses its middle, since paths and codes often differ only at the end."""
    text, half = printable(str(name)), _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[: half - 3]}...{text[-half:]}"
