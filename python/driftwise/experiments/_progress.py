"""A progress bar that costs nothing until a run turns out to be long."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, NoReturn, Self

if TYPE_CHECKING:
    from tqdm import tqdm


class Progress:
    """Call it with the work done and planned.

    `wanted=None` shows the bar only on a terminal, and a function is called in its place.
    """

    def __init__(self, wanted: bool | Callable[[int, int], object] | None, unit: str) -> None:
        self._wanted = bool(sys.stderr and sys.stderr.isatty()) if wanted is None else wanted
        self._unit = unit
        self._bar: tqdm[NoReturn] | None = None

    def __call__(self, done: int, planned: int) -> None:
        if callable(self._wanted):
            self._wanted(done, planned)
        if callable(self._wanted) or not self._wanted:
            return
        if self._bar is None:
            from tqdm import tqdm

            self._bar = tqdm(
                total=planned, initial=done, unit=self._unit, unit_scale=planned > 9999, leave=False
            )
        self._bar.update(done - self._bar.n)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
