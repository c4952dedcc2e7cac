"""Which columns of numbers are played unasked. Files and DataFrames share this rule."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from driftwise._arrays import Floats

LABEL = r"(?i)^(date|time|ts|timestamp|datetime|year|month|day|week|id|index|round)$"
_MISSING_CODES = (-99, -99.9, -99.99, -999, -999.9, -999.99, -9999, -99999, 999, 9999, 99999)


def is_saved_index(name: object) -> bool:
    """Whether this is what an index without a name is called once it is saved."""
    return bool(re.fullmatch(r"|unnamed|Unnamed: 0|__index_level_\d+__", str(name)))


def refuse_doubtful(columns: Iterable[tuple[Any, Any]], option: str) -> None:
    """Raise if any of these named columns may hold something other than losses."""
    doubts = [
        f"column {name} may {doubt}"
        for name, values in columns
        if (doubt := _doubt(str(name), np.asarray(values, np.float64)))
    ]
    if doubts:
        more = f" (and {len(doubts) - 3} more)" if len(doubts) > 3 else ""
        raise ValueError(f"{'; '.join(doubts[:3])}{more}; name the columns to play with {option}")


def _doubt(name: str, values: Floats) -> str | None:
    # Gaps and huge numbers have a refusal of their own, which names the row.
    values = values[np.abs(values) <= 1e100]
    if not len(values):
        return None
    if _is_index(name, values):
        return "be an index or a date"
    if (code := _missing_code(values)) is not None:
        return f"use {code} for a missing value"
    return "hold prices or other levels" if _is_level(values) else None


def _is_index(name: str, values: Floats) -> bool:
    whole, least, steps = (values == np.round(values)).all(), values.min(), np.diff(values)
    # The name is not enough, since DAY and TS are also shares.
    if re.match(LABEL, name) and (whole or least >= 0):
        return True
    if whole and least >= 1000:
        return True
    if np.count_nonzero(steps) < 3 or not ((steps >= 0).all() or (steps <= 0).all()):
        return False
    return bool(whole or np.allclose(steps, steps[0], rtol=1e-3, atol=0))


def _missing_code(values: Floats) -> float | None:
    large = values[np.abs(values) >= 99]
    for code in _MISSING_CODES:
        # The tolerance is for float32.
        if np.isclose(large, code, rtol=1e-7).any():
            others = np.abs(values[~np.isclose(values, code, rtol=1e-7)])
            if not len(others) or 5 * np.median(others) < abs(code):
                return code
    return None


def _is_level(values: Floats) -> bool:
    """Levels are positive and move by a small part of themselves. Small ones must also wander."""
    if len(values) < 3 or values.min() <= 0:
        return False
    steps = np.abs(np.diff(values))
    if not steps.any() or np.median(steps) > 0.1 * np.median(values):
        return False
    wanders = np.median(steps) > 0 and np.mean(steps**2) < 0.5 * values.var()
    return bool(np.median(values) > 2 or (values.max() > 1 and wanders))
