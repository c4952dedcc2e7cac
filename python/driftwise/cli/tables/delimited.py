"""The layout of a text file: its delimiter, titles, header and decimal mark."""

from __future__ import annotations

import csv
import re
from io import StringIO
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from driftwise._columns import LABEL, is_saved_index
from driftwise._extras import require
from driftwise.cli.tables.cells import (
    GAP,
    UNNAMED,
    Options,
    Table,
    is_date,
    is_number,
    number_pattern,
    to_numbers,
)

if TYPE_CHECKING:
    from polars import DataFrame


def read_delimited(path: Path, options: Options) -> Table:
    polars = require("polars", "tables")
    try:
        text = path.read_text(options.encoding)
        if "\0" in text:
            raise UnicodeError
    except UnicodeError:
        raise ValueError(
            f"it is not {options.encoding} text; give --encoding, such as cp1252 or utf-16"
        ) from None
    lines = StringIO(text.rstrip()).readlines()
    lines = lines[options.skip_rows : max(0, len(lines) - options.skip_footer)]
    lines = [line.removeprefix("# ") for line in lines]
    delimiter = options.delimiter or _delimiter(lines)
    if delimiter == " ":
        lines, delimiter = [re.sub(r"[ \t]+", "\t", line.strip()) + "\n" for line in lines], "\t"
    cells = _cells(lines, delimiter)
    # A quoted cell may run over several lines.
    breaks = polars.sum_horizontal(polars.all().str.count_matches("\n", literal=True))
    spans = 1 + cells.select(breaks).to_series().to_numpy().astype(int)
    starts = np.cumsum(spans) - spans
    tidy = polars.all().str.strip_chars().str.replace_all(r"\s*\n\s*", " ")
    cells = cells.select(tidy.str.replace("\u2212", "-").replace("", None))
    filled = cells.select(polars.sum_horizontal(polars.all().is_not_null())).to_series().to_numpy()
    kept = filled > 0
    first = _first_data_row(cells.filter(kept), options.header)
    usual = np.median(filled[kept][first:])
    # Among the data, a row of empty cells is a round that lacks its numbers. A blank line is not.
    data = np.flatnonzero(kept)[first:]
    for row in data[0] + np.flatnonzero(~kept[data[0] : data[-1]]):
        kept[row] = bool(lines[starts[row]].strip(" \n"))
    cells, places = cells.filter(kept), options.skip_rows + 1 + starts[kept]

    names, notes = [str(index + 1) for index in range(cells.width)], []
    has_header = first > 0 and (
        options.header == "yes"
        or filled[kept][first - 1] + (cells[first - 1, 0] is None) >= max(usual - 1, min(usual, 2))
    )
    if has_header:
        given = list(cells.row(first - 1))
        # R leaves out the name of its column of row names, where pandas leaves it blank.
        header = next(csv.reader(lines[starts[kept][first - 1] :], delimiter=delimiter))
        if given[0] and len(header) == usual - 1:
            given = [None, *given[:-1]]
        names = [name or place for name, place in zip(given, names, strict=True)]
        names[0] = given[0] or UNNAMED
    if titles := places[: first - has_header].tolist():
        notes.append(f"skipped as a title: line {', '.join(map(str, titles))}")
    decimal = options.decimal or _decimal_mark(cells[first:], delimiter)
    return to_numbers(cells[first:], names, places[first:], "line", options, decimal, notes)


def _cells(lines: list[str], delimiter: str) -> DataFrame:
    # Under a made-up header as wide as the widest row, a title is only a short row.
    width = max([1, *map(len, csv.reader(lines, delimiter=delimiter))])
    source = "".join([delimiter.join(map(str, range(width))), "\n", *lines]).encode()
    cells: DataFrame = require("polars", "tables").read_csv(
        source, separator=delimiter, infer_schema=False
    )
    return cells


def _delimiter(lines: list[str]) -> str:
    """A comma comes late, since it is also a decimal mark. Libraries' sniffers put it first."""
    sample = [re.sub(r'"[^"]*"', "", line).strip(" \n") for line in lines[-200:] if line.strip()]
    for mark in "\t;|, ":
        if 2 * sum(mark in line for line in sample) > len(sample):
            break
    else:
        return ";"
    with_comma = [line for line in sample if "," in line]
    if mark == "," and all(re.fullmatch(r"[-+]?\d+,\d+", line) for line in with_comma):
        raise ValueError(f"{with_comma[0]} may be one number or two; give --delimiter ';' or ','")
    return mark


def _first_data_row(cells: DataFrame, header: str) -> int:
    if header != "auto" and cells.height > (header == "yes"):
        return int(header == "yes")
    head = cells[:1000]
    numeric = np.column_stack([is_number(column).to_numpy() for column in head])
    dated = np.column_stack([is_date(column).to_numpy() for column in head])
    for index, row in enumerate(head.rows()):
        numbers = [cell for cell, found in zip(row, numeric[index], strict=True) if found]
        below = slice(index + 1, index + 20)
        dates = dated[below].all(axis=0) & dated[below].any(axis=0)
        gaps = all(re.match(GAP, cell) for cell in row if cell)
        if gaps or (dated[index] & dates).any():
            return index
        # Columns may be named by numbers: 0, 1, 2, or years, or the codes of shares.
        if not numbers or dates.any() or re.match(LABEL, row[0] or ""):
            continue
        if row[0] and is_saved_index(row[0]):
            continue
        # pandas calls a Series without a name 0.
        is_series = numbers == ["0"]
        if is_series and row[0] is None and head[below].to_series().is_not_null().all():
            continue
        if (len(numbers) < 2 and not is_series) or not all(map(str.isdecimal, numbers)):
            return index
        fractions = [
            [bool(re.search(r"[.,e]", cell or "")) for cell in each] for each in head[below].rows()
        ]
        counts_up = not is_series and all(int(b) - int(a) == 1 for a, b in pairwise(numbers))
        if counts_up and np.any(fractions):
            continue
        if counts_up or (len(fractions) > 3 and np.array(fractions)[:, numeric[index]].all()):
            raise ValueError(
                f"the first row ({', '.join(numbers)}) may be a header; give --header yes or no"
            )
        return index
    raise ValueError("it has no row of numbers; check --delimiter")


def _decimal_mark(cells: DataFrame, delimiter: str) -> str:
    numbers = require("polars", "tables").concat(
        [column.filter(is_number(column)) for column in cells]
    )
    fits = {mark: numbers.str.contains(number_pattern(mark)) for mark in ".,"}
    only_point, only_comma = (fits["."] & ~fits[","]).sum(), (fits[","] & ~fits["."]).sum()
    either = numbers.filter(
        fits["."] & fits[","] & numbers.str.contains("," if delimiter == "," else "[.,]")
    )
    if not only_point and not only_comma and len(either):
        raise ValueError(f"{either[0]} may be a fraction or in thousands; give --decimal . or ,")
    return "," if only_comma > only_point else "."
