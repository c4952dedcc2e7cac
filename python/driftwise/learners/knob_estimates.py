"""What a `Tuner` believes of each knob."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from driftwise._extras import require
from driftwise._text import numbers_to_within, table


class KnobEstimate(NamedTuple):
    """A knob's best value, a 95% interval for it, and whether it has shown an effect."""

    best: float
    interval: tuple[float, float]
    matters: bool


@dataclass(frozen=True, eq=False, repr=False)
class KnobEstimates(Mapping[Any, KnobEstimate]):
    """A read-only mapping from each knob's name, or else its place, to its `KnobEstimate`.

    Attributes:
        best: The best setting, as `Tuner.mean` gives it.
        outcome: The outcome that is expected there now. `None` until outcomes have varied.
        noise: The standard deviation of an outcome about its mean, likewise.
    """

    _each: dict[Any, KnobEstimate]
    best: Any
    outcome: float | None
    noise: float | None

    def __getitem__(self, name: Any) -> KnobEstimate:
        return self._each[name]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._each)

    def __len__(self) -> int:
        return len(self._each)

    @property
    def interval(self) -> dict[Any, tuple[float, float]]:
        """Each knob's interval."""
        return {name: each.interval for name, each in self.items()}

    @property
    def matters(self) -> list[Any]:
        """The knobs that have shown an effect. Others may have one that is too small to see yet."""
        return [name for name, each in self.items() if each.matters]

    def to_frame(self) -> Any:
        """Return a pandas DataFrame of `knob`, `best`, `low`, `high` and `matters`."""
        rows = [(name, each.best, *each.interval, each.matters) for name, each in self.items()]
        columns = ["knob", "best", "low", "high", "matters"]
        return require("pandas", "tables").DataFrame(rows, columns=columns)

    def __repr__(self) -> str:
        rows: list[tuple[str, ...]] = [("knob", "best", "95% low", "95% high", "matters")]
        for name, (best, (low, high), matters) in self.items():
            values = (best, low, high)
            cells = (
                map(str, values) if isinstance(best, int) else numbers_to_within(values, high - low)
            )
            rows.append((str(name), *cells, "yes" if matters else "not seen"))
        return table(rows, left=1)
