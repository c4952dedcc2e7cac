"""What the environments that the core generates have in common."""

from __future__ import annotations

from typing import Any, ClassVar, Literal, Self

import numpy as np

from driftwise import _core
from driftwise._arrays import Floats
from driftwise.envs.base import Environment

Times = Literal["regular", "random"]


class Generated(Environment):
    """Drawn from a seed as it is read, so its expected losses are known."""

    # What `repr` leaves out.
    _usual: ClassVar[dict[str, object]] = {"times": "regular", "tails": None, "noise": 0.0}

    def _create(self, motion: str, fixed: dict[str, object], /, **arguments: object) -> None:
        self._hold(_core.Environment({"motion": motion} | arguments | fixed), fixed, arguments)

    def _hold(
        self,
        native: _core.Environment | _core.Bowl,
        fixed: dict[str, object],
        arguments: dict[str, object],
    ) -> None:
        self._native = native
        # As plain values, so that they print and pickle the same however they were given.
        plain = {name: np.asarray(value).item() for name, value in arguments.items()}
        self._arguments = plain | {"dim": self.dim, "horizon": self.horizon, "seed": self.seed}
        self._settings = fixed | self._arguments

    def __getattr__(self, name: str) -> Any:
        try:
            return vars(self)["_settings"][name]
        except KeyError:
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}") from None

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_"):
            raise AttributeError(f"{name} is read-only; make a new environment to change it")
        super().__setattr__(name, value)

    @property
    def dim(self) -> int:
        return self._native.dim

    @property
    def horizon(self) -> int:
        return self._native.horizon

    @property
    def seed(self) -> int:
        return self._native.seed

    @property
    def noise(self) -> float:
        return float(self.__getattr__("noise"))

    def losses(self, start: int = 0, stop: int | None = None) -> Floats:
        return self._read("losses", start, stop)

    def observation_noise(self, start: int = 0, stop: int | None = None) -> Floats:
        return self._read("noise", start, stop)[:, 0]

    def switch_rounds(self) -> list[int]:
        if self._native.switches > 10**7:
            raise ValueError("there are more than ten million switches, too many to list")
        return [self._native.stretch_start(index + 1) for index in range(self._native.switches)]

    def with_seed(self, seed: int) -> Self:
        return type(self)(**self._arguments | {"seed": seed})

    def _read(self, what: str, start: int, stop: int | None) -> Floats:
        return self._native.read(what, start, self.horizon if stop is None else stop)

    def _source(self) -> Any:
        return self._native

    def _switch_count(self) -> int | None:
        return self._native.switches if "switches" in self._settings else None

    def _marks(self, most: int) -> list[int]:
        return self.switch_rounds() if self._native.switches <= most else []

    def __reduce__(self) -> tuple[Any, ...]:
        return _remake, (type(self), self._arguments)

    def __repr__(self) -> str:
        shown = (f"{k}={v!r}" for k, v in self._arguments.items() if self._usual.get(k, ...) != v)
        return f"{type(self).__name__}({', '.join(shown)})"


def _remake(cls: type[Generated], arguments: dict[str, Any]) -> Generated:
    return cls(**arguments)
