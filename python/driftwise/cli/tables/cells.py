"""From cells of text to numbers: which columns hold losses, and what each cell says."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from driftwise._columns import is_saved_index, refuse_doubtful

if TYPE_CHECKING:
    from polars import DataFrame, Series

_DATE = r"^\d{1,4}[-/.]\d{1,2}([-/.]\d{1,4}|$)|^\d{1,2}:\d\d|^\d{1,2}[- ]\p{L}{3}"
# Whatever has a digit and no word is meant as a number, though it may be one that we cannot read.
_MEANT_AS_NUMBER = (
    r"(?i)^[^\p{L}]*\d[^\p{L}]*(e[-+]?\d+)?\s*(\p{L}{1,3})?$|^[-+]?(nan|inf|infinity)$"
)
GAP = r"(?i)^(na|n/a|nan|null|none|-|#.*)$"
UNNAMED = "unnamed"
_TOTAL = (
    r"(?i)^(grand |sub)?(total|sum|summe|gesamt|mean|average)s?\b"
    r"|^(std|stdev|std\.? dev\.?|standard deviation|variance|median|count|min|max)$"
)


@dataclass(frozen=True)
class Options:
    columns: Sequence[str] | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    skip_rows: int = 0
    skip_footer: int = 0
    skip_gaps: bool = False
    header: str = "auto"


@dataclass
class Table:
    rows: Any
    columns: list[str]
    notes: list[str] = field(default_factory=list)


def is_date(cells: Series) -> Series:
    return (cells.str.contains(_DATE) & ~cells.str.contains(r"^\d+\.\d+$")).fill_null(False)


def is_number(cells: Series) -> Series:
    return cells.str.contains(_MEANT_AS_NUMBER).fill_null(False) & ~is_date(cells)


def number_pattern(decimal: str) -> str:
    group, point = "[ \u00a0\u202f'" + ("," if decimal == "." else ".") + "]", re.escape(decimal)
    return rf"^[-+]?((\d+|[1-9]\d{{0,2}}({group}\d{{3}})+)({point}\d*)?|{point}\d+)([eE][-+]?\d+)?$"


def chosen_columns(names: list[str], wanted: Sequence[str]) -> list[int]:
    """Columns go by name, or else by their place from 1."""
    chosen = []
    for name in wanted:
        if names.count(name) == 1:
            chosen.append(names.index(name))
        elif name.isdecimal() and 1 <= int(name) <= len(names):
            chosen.append(int(name) - 1)
        else:
            raise ValueError(f"--columns names {name!r}, which is not one of: {', '.join(names)}")
    return chosen


def _is_gap(cells: Series) -> Series:
    return cells.str.contains(GAP).fill_null(True)


def _why_left_out(name: str, cells: Series, indexes: Collection[str]) -> str | None:
    if cells.is_null().all():
        return "empty"
    if name in indexes or is_saved_index(name):
        return "an index"
    gaps = _is_gap(cells)
    return None if (is_number(cells) & ~gaps).any() or gaps.all() else "not numbers"


def _parse(cells: Series, decimal: str) -> tuple[Any, bool]:
    """The numbers, with NaN for any other cell, and whether they are percentages."""
    percent = bool((cells.str.ends_with("%") | _is_gap(cells)).all())
    if percent:
        cells = cells.str.strip_suffix("%").str.strip_chars()
    plain = cells.str.replace_all(f"[^-+0-9eE{decimal}]", "").str.replace(",", ".", literal=True)
    valid = cells.str.contains(number_pattern(decimal)).fill_null(False).to_numpy()
    return np.where(valid, plain.cast(float, strict=False).to_numpy(), np.nan), percent


def _footer(cells: Series) -> int | None:
    """Where totals begin, if the column ends in their names, or its dates stop short."""
    is_total = cells.str.contains(_TOTAL).fill_null(False).to_numpy()
    if (dated := is_date(cells).to_numpy()).mean() > 0.5:
        is_total = ~dated
    data = np.flatnonzero(~is_total)
    return int(data[-1]) + 1 if len(data) and is_total[-1] else None


def to_numbers(
    cells: DataFrame,
    names: list[str],
    places: Any,
    unit: str,
    options: Options,
    decimal: str,
    notes: list[str],
    indexes: Collection[str] = (),
) -> Table:
    chosen = [] if options.columns is None else chosen_columns(names, options.columns)
    for index, (name, column) in enumerate(zip(names, cells, strict=True)):
        if cells.height and (footer := _footer(column)) is not None:
            place = f"{unit} {places[footer]}, column {name}"
            raise ValueError(
                f"{place} looks like a total or a note; remove it, or give --skip-footer"
            )
        if options.columns is not None or (column.is_null().all() and name == str(index + 1)):
            continue
        if reason := _why_left_out(name, column, indexes):
            notes.append(f"left out: column {name} ({reason}), unless named in --columns")
        else:
            chosen.append(index)
    if not chosen or not cells.height:
        raise ValueError("it has no column of numbers; check --delimiter, or give --columns")

    rows, used = np.empty((cells.height, len(chosen))), [names[index] for index in chosen]
    percent, gaps = np.zeros(len(chosen), bool), np.zeros(rows.shape, bool)
    for target, index in enumerate(chosen):
        rows[:, target], percent[target] = _parse(cells.to_series(index), decimal)
        gaps[:, target] = _is_gap(cells.to_series(index)).to_numpy()
    kept = np.asarray(~(gaps.any(axis=1) & options.skip_gaps))
    if (bad := np.argwhere(~np.isfinite(rows) & kept[:, None])).size:
        row, target = map(int, bad[0])
        cell, place = cells[row, chosen[target]], f"{unit} {places[row]}, column {used[target]}"
        fault = "is empty" if cell is None else f"has {cell!r}, which is not a finite number"
        remedy = {0: "--skip-rows or --header", cells.height - 1: "--skip-footer"}.get(
            row, "--decimal"
        )
        remedy = "--skip-gaps" if gaps[row, target] else remedy
        raise ValueError(f"{place} {fault}; correct it, or see --columns and {remedy}")
    if not kept.any():
        empty = used[gaps.sum(axis=0).argmax()]
        raise ValueError(f"every row has a gap, most in column {empty}; give --columns")
    if not kept.all():
        notes.append(f"left out for gaps: {(~kept).sum()} in all, from {unit} {places[~kept][0]}")
        rows = rows[kept]
    if options.columns is None:
        refuse_doubtful(zip(used, rows.T, strict=True), "--columns")
    rows[:, percent] /= 100
    return Table(rows, used, notes)
