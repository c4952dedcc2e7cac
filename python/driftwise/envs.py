"""Environments: sequences of loss vectors that are generated as they are played."""

from __future__ import annotations

from driftwise import _core
from driftwise._arrays import Floats


class Switching:
    """Losses `edge * m + (1 - edge) * z`, where the unit vector m is redrawn now and then.

    The noise z is uniform on the unit sphere, so no loss vector is longer than 1. The comparator
    is -m.

    Args:
        dim: The length of a loss vector.
        horizon: The number of rounds.
        switches: How many times m is redrawn, at equally spaced rounds.
        edge: The strength of the signal, from 0 to 1.
        seed: `None` takes a fresh one, which `seed` then shows.

    Example:
        >>> env = Switching(dim=3, horizon=100, switches=1, seed=0)
        >>> env.losses().shape, env.switch_rounds()
        ((100, 3), [50])
    """

    def __init__(
        self, dim: int, horizon: int, switches: int = 4, edge: float = 0.5, seed: int | None = None
    ) -> None:
        self._native = _core.Environment(
            dim=dim, horizon=horizon, switches=switches, edge=edge, seed=seed
        )
        self._switches, self._edge = int(switches), float(edge)

    @property
    def dim(self) -> int:
        return self._native.dim

    @property
    def horizon(self) -> int:
        return self._native.horizon

    @property
    def switches(self) -> int:
        return self._switches

    @property
    def edge(self) -> float:
        return self._edge

    @property
    def seed(self) -> int:
        return self._native.seed

    def losses(self, start: int = 0, stop: int | None = None) -> Floats:
        """Return the loss vectors of rounds `start` to `stop`, one a row."""
        return self._native.read(True, start, self.horizon if stop is None else stop)

    def comparator(self, start: int = 0, stop: int | None = None) -> Floats:
        """Return the best unit actions of rounds `start` to `stop`, one a row."""
        return self._native.read(False, start, self.horizon if stop is None else stop)

    def switch_rounds(self) -> list[int]:
        """Return the first round of each new m."""
        return [self._native.segment_start(segment + 1) for segment in range(self.switches)]

    def __repr__(self) -> str:
        names = ("dim", "horizon", "switches", "edge", "seed")
        return f"Switching({', '.join(f'{name}={getattr(self, name)}' for name in names)})"
