"""Users' files as loss vectors, for the command line. Nothing is left out without a note."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from driftwise._extras import require

if TYPE_CHECKING:
    from polars import DataFrame, Series

_DATE = r"^\d{1,4}[-/.]\d{1,2}([-/.]\d{1,4}|$)|^\d{1,2}:\d\d|^\d{1,2}[- ]\p{L}{3}"
# Whatever has a digit and no word is meant as a number, though it may be one that we cannot read.
_MEANT_AS_NUMBER = (
    r"(?i)^[^\p{L}]*\d[^\p{L}]*(e[-+]?\d+)?\s*(\p{L}{1,3})?$|^[-+]?(nan|inf|infinity)$"
)
_GAP = r"(?i)^(na|n/a|null|none|-|#.*)$"
_UNNAMED = "unnamed"
_LABEL = r"(?i)^(unnamed(: 0)?|date|time|ts|timestamp|datetime|year|month|day|week|id|index|round|__index_level_\d+__)$"
_TOTAL = r"(?i)^(grand |sub)?(total|sum|summe|gesamt|mean|average)s?\b"


@dataclass(frozen=True)
class Options:
    columns: Sequence[str] | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    skip_rows: int = 0
    skip_footer: int = 0
    header: str = "auto"


@dataclass
class Table:
    rows: Any
    columns: list[str]
    notes: list[str] = field(default_factory=list)


def read(path: Path, options: Options) -> Table:
    if path.suffix.lower() == ".npy":
        return _read_array(path, options)
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".npz", ".json", ".gz", ".zip"):
        raise ValueError(f"{path.suffix} files cannot be read; save it as .csv, .parquet or .npy")
    polars = require("polars", "tables")
    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            with path.open("rb") as file:
                frame = polars.read_parquet(file)
            rows = np.arange(max(0, frame.height - options.skip_footer))[options.skip_rows :]
            as_text = (
                polars.lit("nested").alias(name) if kind.is_nested() else polars.col(name).cast(str)
                for name, kind in frame.schema.items()
            )
            return _numbers(
                frame[rows].with_columns(as_text), frame.columns, rows + 1, "row", options, ".", []
            )
        return _read_text(path, options)
    except polars.exceptions.PolarsError as error:
        raise ValueError(f"it cannot be read as a table: {str(error).splitlines()[0]}") from None


def _read_array(path: Path, options: Options) -> Table:
    try:
        rows = np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError):
        raise ValueError("it is not a whole .npy file of numbers") from None
    if getattr(rows, "ndim", 0) not in (1, 2):
        raise ValueError("it must hold one array of shape (rounds, dim)")
    rows = (rows if rows.ndim == 2 else rows[:, None])[
        options.skip_rows : max(0, len(rows) - options.skip_footer)
    ]
    names = [str(index + 1) for index in range(rows.shape[1])]
    if options.columns is None:
        return Table(rows, names)
    chosen = _chosen(names, options.columns)
    return Table(rows[:, chosen], [names[index] for index in chosen])


def _read_text(path: Path, options: Options) -> Table:
    polars = require("polars", "tables")
    try:
        text = path.read_text(options.encoding)
        if "\0" in text:
            raise UnicodeError
    except UnicodeError:
        raise ValueError(
            f"it is not {options.encoding} text; give --encoding, such as cp1252 or utf-16"
        ) from None
    lines = text.rstrip().split("\n")
    lines = lines[options.skip_rows : max(0, len(lines) - options.skip_footer)]
    lines = [line.removeprefix("# ") for line in lines]
    delimiter = options.delimiter or _delimiter(lines)
    if delimiter == " ":
        lines, delimiter = ["\t".join(line.split()) for line in lines], "\t"
    # Under a made-up header as wide as the widest line, a title is only a short row.
    width = 1 + max((line.count(delimiter) for line in lines), default=0)
    source = "\n".join([delimiter.join(map(str, range(width))), *lines, ""]).encode()
    cells = polars.read_csv(source, separator=delimiter, infer_schema=False)
    cells = cells.select(
        polars.all().str.strip_chars().str.replace("\u2212", "-").replace("", None)
    )
    filled = cells.select(polars.sum_horizontal(polars.all().is_not_null())).to_series().to_numpy()
    cells, places = cells.filter(filled > 0), options.skip_rows + 1 + np.flatnonzero(filled)

    first = _first_data_row(cells, options.header)
    names, notes = [str(index + 1) for index in range(width)], []
    usual = np.median(filled[filled > 0][first:])
    has_header = first > 0 and (
        options.header == "yes" or filled[filled > 0][first - 1] >= max(usual - 1, min(usual, 2))
    )
    if has_header:
        given = list(cells.row(first - 1))
        # R leaves out the name of its column of row names, where pandas leaves it blank.
        if (
            given[0]
            and lines[places[first - 1] - options.skip_rows - 1].count(delimiter) == usual - 2
        ):
            given = [None, *given[:-1]]
        names = [name or place for name, place in zip(given, names, strict=True)]
        names[0] = given[0] or _UNNAMED
    if titles := places[: first - has_header].tolist():
        notes.append(f"skipped as a title: line {', '.join(map(str, titles))}")
    decimal = options.decimal or _decimal_mark(cells[first:], delimiter)
    return _numbers(cells[first:], names, places[first:], "line", options, decimal, notes)


def _delimiter(lines: list[str]) -> str:
    """A comma comes late, since it is also a decimal mark. Libraries' sniffers put it first."""
    sample = [re.sub(r'"[^"]*"', "", line).strip(" ") for line in lines[-200:] if line.strip()]
    for mark in "\t;|, ":
        if 2 * sum(mark in line for line in sample) > len(sample):
            break
    else:
        return ";"
    with_comma = [line for line in sample if "," in line]
    if mark == "," and all(re.fullmatch(r"[-+]?\d+,\d+", line) for line in with_comma):
        raise ValueError(f"{with_comma[0]} may be one number or two; give --delimiter ';' or ','")
    return mark


def _is_date(cells: Series) -> Series:
    return (cells.str.contains(_DATE) & ~cells.str.contains(r"^\d+\.\d+$")).fill_null(False)


def _is_number(cells: Series) -> Series:
    return cells.str.contains(_MEANT_AS_NUMBER).fill_null(False) & ~_is_date(cells)


def _first_data_row(cells: DataFrame, header: str) -> int:
    if header != "auto" and cells.height > (header == "yes"):
        return int(header == "yes")
    head = cells[:1000]
    numeric = np.column_stack([_is_number(column).to_numpy() for column in head])
    dated = np.column_stack([_is_date(column).to_numpy() for column in head])
    for index, row in enumerate(head.rows()):
        numbers = [cell for cell, found in zip(row, numeric[index], strict=True) if found]
        below = slice(index + 1, index + 20)
        dates = dated[below].all(axis=0) & dated[below].any(axis=0)
        gaps = all(re.match(_GAP, cell) for cell in row if cell)
        if gaps or (dated[index] & dates).any():
            return index
        # Columns may be named by numbers: 0, 1, 2, or years, or the codes of shares.
        if not numbers or dates.any() or re.match(_LABEL, row[0] or ""):
            continue
        if len(numbers) < 2 or not all(map(str.isdecimal, numbers)):
            return index
        fractions = [
            [bool(re.search(r"[.,e]", cell or "")) for cell in each] for each in head[below].rows()
        ]
        counts_up = all(int(b) - int(a) == 1 for a, b in pairwise(numbers))
        if counts_up and np.any(fractions):
            continue
        if counts_up or (len(fractions) > 3 and np.array(fractions)[:, numeric[index]].all()):
            raise ValueError(
                f"the row {', '.join(numbers)} may be a header; give --header yes or no"
            )
        return index
    raise ValueError("it has no row of numbers; check --delimiter")


def _number_pattern(decimal: str) -> str:
    group, point = "[ \u00a0\u202f'" + ("," if decimal == "." else ".") + "]", re.escape(decimal)
    return rf"^[-+]?((\d+|[1-9]\d{{0,2}}({group}\d{{3}})+)({point}\d*)?|{point}\d+)([eE][-+]?\d+)?$"


def _decimal_mark(cells: DataFrame, delimiter: str) -> str:
    numbers = require("polars", "tables").concat(
        [column.filter(_is_number(column)) for column in cells]
    )
    fits = {mark: numbers.str.contains(_number_pattern(mark)) for mark in ".,"}
    only_point, only_comma = (fits["."] & ~fits[","]).sum(), (fits[","] & ~fits["."]).sum()
    either = numbers.filter(
        fits["."] & fits[","] & numbers.str.contains("," if delimiter == "," else "[.,]")
    )
    if not only_point and not only_comma and len(either):
        raise ValueError(f"{either[0]} may be a fraction or in thousands; give --decimal . or ,")
    return "," if only_comma > only_point else "."


def _chosen(names: list[str], wanted: Sequence[str]) -> list[int]:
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


def _why_not_a_loss(name: str, cells: Series) -> str | None:
    if re.match(_LABEL, name):
        return "a label"
    if not _is_number(cells).any() and not cells.str.contains(_GAP).all():
        return "not numbers"
    whole = cells.cast(int, strict=False).to_numpy()
    steps = np.diff(whole)
    return (
        "it counts up or down"
        if len(steps) > 3 and ((steps > 0).all() or (steps < 0).all())
        else None
    )


def _footer(cells: Series) -> int | None:
    """Where totals begin, if the column ends in their names, or its dates stop short."""
    is_total = cells.str.contains(_TOTAL).fill_null(False).to_numpy()
    if (is_date := _is_date(cells).to_numpy()).mean() > 0.5:
        is_total = ~is_date
    data = np.flatnonzero(~is_total)
    return int(data[-1]) + 1 if len(data) and is_total[-1] else None


def _numbers(
    cells: DataFrame,
    names: list[str],
    places: Any,
    unit: str,
    options: Options,
    decimal: str,
    notes: list[str],
) -> Table:
    chosen = [] if options.columns is None else _chosen(names, options.columns)
    for index, (name, column) in enumerate(zip(names, cells, strict=True)):
        if cells.height and (footer := _footer(column)) is not None:
            place = f"{unit} {places[footer]}, column {name}"
            raise ValueError(
                f"{place} looks like a total or a note; remove it, or give --skip-footer"
            )
        if options.columns is not None or (column.is_null().all() and name == str(index + 1)):
            continue
        if reason := "empty" if column.is_null().all() else _why_not_a_loss(name, column):
            notes.append(f"left out: column {name} ({reason}), unless named in --columns")
        else:
            chosen.append(index)
    if not chosen or not cells.height:
        raise ValueError("it has no column of numbers; check --delimiter, or give --columns")

    rows = np.empty((cells.height, len(chosen)))
    for target, index in enumerate(chosen):
        column = cells.to_series(index)
        plain = column.str.replace_all(f"[^-+0-9eE{decimal}]", "").str.replace(
            ",", ".", literal=True
        )
        rows[:, target] = plain.cast(float, strict=False).to_numpy()
        rows[~column.str.contains(_number_pattern(decimal)).fill_null(False).to_numpy(), target] = (
            np.nan
        )
    if (bad := np.argwhere(~np.isfinite(rows))).size:
        row, index = int(bad[0, 0]), chosen[bad[0, 1]]
        cell, place = cells[row, index], f"{unit} {places[row]}, column {names[index]}"
        fault = "is empty" if cell is None else f"has {cell!r}, which is not a finite number"
        remedy = {0: "--skip-rows or --header", cells.height - 1: "--skip-footer"}.get(
            row, "--decimal"
        )
        raise ValueError(f"{place} {fault}; correct it, or see --columns and {remedy}")
    return Table(rows, [names[index] for index in chosen], notes)
