"""Users' files as loss vectors, for the command line. Nothing is left out without a note."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from driftwise._extras import require
from driftwise.cli.tables.cells import Options, Table, chosen_columns, to_numbers
from driftwise.cli.tables.delimited import read_delimited

__all__ = ["Options", "read"]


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
            return to_numbers(
                frame[rows].with_columns(as_text), frame.columns, rows + 1, "row", options, ".", []
            )
        return read_delimited(path, options)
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
    chosen = chosen_columns(names, options.columns)
    return Table(rows[:, chosen], [names[index] for index in chosen])
