"""Plain-text tables."""

from collections.abc import Sequence


def number(value: float | None) -> str:
    """Four significant digits, without an exponent for everyday sizes."""
    if value is None:
        return "-"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.4g}"


def printable(text: str) -> str:
    """On one line, and with nothing that a terminal would obey."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def table(rows: Sequence[Sequence[str]], left: int = 0) -> str:
    """Align the first `left` columns to the left and the rest to the right."""
    rows = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if column < left else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    )
