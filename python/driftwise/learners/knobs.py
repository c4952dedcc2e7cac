"""Knobs, and the ways in which users give their ranges and their values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from driftwise._arrays import Floats, real_array

MOST_KNOBS = 100


@dataclass(frozen=True, repr=False)
class Knob:
    """The range of one of a `Tuner`'s knobs, with both ends included.

    Attributes:
        low: The least value.
        high: The greatest.
        integer: Whether it takes only whole numbers.
        log: Whether ratios matter rather than differences, as for a learning rate or a batch size.
            `low` must then be above zero.
    """

    low: float
    high: float
    _: KW_ONLY
    integer: bool = False
    log: bool = False

    def __repr__(self) -> str:
        flags = "".join(f", {flag}=True" for flag in ("integer", "log") if getattr(self, flag))
        return f"Knob({self.low!r}, {self.high!r}{flags})"


def describe(knobs: Any, bounds: Any, start: Any) -> dict[str, dict[str, Any]]:
    """Each knob's range and start, by its name or else its place. The core checks the numbers."""
    if (knobs is None) == (bounds is None):
        raise TypeError("give either knobs, a dict of ranges, or bounds=(low, high)")
    if bounds is not None:
        knobs = _from_bounds(bounds, start)
    elif not isinstance(knobs, Mapping | list | tuple | np.ndarray) or not _has_length(knobs):
        raise TypeError(f"knobs must be a dict or a list of ranges, got {type(knobs).__name__}")
    _check_count(len(knobs))
    if not isinstance(knobs, Mapping):
        knobs = {str(place): knob for place, knob in enumerate(knobs)}
    if odd := [name for name in knobs if not isinstance(name, str)]:
        raise TypeError(f"the names of knobs must be strings, got {odd[0]!r}")
    starts = _starts(start, list(knobs))
    return {
        name: vars(_as_knob(name, knob)) | {"start": starts.get(name)}
        for name, knob in knobs.items()
    }


def as_rows(settings: Any, names: Sequence[str]) -> Any:
    """One setting or many, with their values in the order of `names`. Other columns are dropped."""
    fields = settings.dtype.names if isinstance(settings, np.ndarray | np.void) else None
    if fields or hasattr(settings, "keys") or hasattr(settings, "columns"):
        if missing := [name for name in names if name not in (fields or settings)]:
            raise ValueError(f"the setting has no value for knob {missing[0]}")
        columns = [real_array(f"knob {name}", settings[name]) for name in names]
        if len({column.shape for column in columns}) > 1:
            raise ValueError("every knob must have the same number of values")
        return np.stack(columns, axis=-1)
    if isinstance(settings, list | tuple) and settings and hasattr(settings[0], "keys"):
        try:
            return [[setting[name] for name in names] for setting in settings]
        except (KeyError, IndexError, TypeError):
            return [as_rows(setting, names) for setting in settings]
    return settings


def _has_length(value: Any) -> bool:
    return not isinstance(value, np.ndarray) or value.ndim > 0


def _check_count(count: int) -> None:
    if not 1 <= count <= MOST_KNOBS:
        raise ValueError(f"the number of knobs must be between 1 and {MOST_KNOBS}, got {count}")


def _is_pair(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray) and _has_length(value) and len(value) == 2


def _as_knob(name: str, knob: Any) -> Knob:
    if isinstance(knob, Knob):
        return knob
    if not _is_pair(knob):
        raise TypeError(f"knob {name} must be a Knob or a pair (low, high), got {knob!r:.40}")
    return Knob(*knob)


def _from_bounds(bounds: Any, start: Any) -> Floats:
    # SciPy's form, which with two knobs could be taken for ours.
    is_ranges = isinstance(bounds, list) and all(
        _is_pair(each) and isinstance(each, tuple) for each in bounds
    )
    if is_ranges or not _is_pair(bounds):
        raise TypeError("bounds must be a tuple (low, high); give a list of ranges as knobs")
    low, high = (real_array("bounds", corner) for corner in bounds)
    if max(low.ndim, high.ndim) > 1 or (low.ndim == high.ndim == 1 and low.size != high.size):
        raise ValueError(
            "each of bounds must be one number or a list of one length, got shapes"
            f" {low.shape} and {high.shape}"
        )
    listed = [corner for corner in (low, high) if corner.ndim]
    count = (listed[0] if listed else real_array("start", 0 if start is None else start)).size
    _check_count(count)
    return np.stack([np.broadcast_to(corner, count) for corner in (low, high)], axis=1)


def _starts(start: Any, names: list[str]) -> Mapping[str, Any]:
    if start is None:
        return {}
    if hasattr(start, "keys") and callable(start.keys) and not isinstance(start, type):
        if unknown := [name for name in start.keys() if name not in names]:  # noqa: SIM118
            raise ValueError(f"start names {unknown[0]!r}, which is not one of the knobs")
        return dict(start)
    values = real_array("start", start)
    if values.ndim > 1 or (values.ndim and values.size != len(names)):
        raise ValueError(f"start must have one number for each of the {len(names)} knobs")
    return dict(zip(names, np.broadcast_to(values, len(names)).tolist(), strict=True))
