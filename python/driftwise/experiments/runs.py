"""One run of a sweep, and the scale on which runs are compared."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from driftwise._arrays import Floats

UNCONSTRAINED = "unconstrained"
# As many as a picture can show.
MOST_KNOBS = 8


@dataclass(frozen=True)
class Run:
    """One learner on one environment for one seed.

    Attributes:
        key: Equal for two runs only if they must give the same result. Empty if that is unknown.
        game: The learner's action set, and its feedback if that is not bandit.
        reason: Why the status is not `"ok"`. The numbers are then `None`.
        family: The name of the factory that made a grid's environments. Without a grid, `env`.
        switches: The grid's number, or else the environment's. `None` for drift or an adversary.
        comparator_switches: The most allowed to the comparator, if `hindsight` was asked for.
        comparator_gap: Regret against the very best such comparator is at most this much more.
        knob_curves: On a `Bowl`, a curve for each of the first eight knobs: of the learner's
            `mean()`, or else of the setting played.
        optimum_curves: The optimum's, likewise.
    """

    learner: str
    env: str
    seed: int
    key: str
    game: str | None = None
    status: Literal["ok", "not applicable", "failed"] = "ok"
    reason: str | None = None
    regret: float | None = None
    expected_regret: float | None = None
    total_loss: float | None = None
    curve_rounds: tuple[int, ...] = ()
    regret_curve: tuple[float, ...] = ()
    switch_rounds: tuple[int, ...] = ()
    family: str | None = None
    dim: int | None = None
    rounds: int | None = None
    switches: int | None = None
    comparator_switches: int | None = None
    comparator_gap: float | None = None
    knob_curves: tuple[tuple[float, ...], ...] = ()
    optimum_curves: tuple[tuple[float, ...], ...] = ()

    def _to_line(self) -> str:
        import json

        return json.dumps(vars(self))


def signed_log(values: Any) -> Floats:
    logs: Floats = np.sign(values) * np.log10(1 + np.abs(values))
    return logs


def needs_logarithm(game: str, by_learner: dict[str, list[Run]]) -> bool:
    largest = max(abs(run.regret or 0) for runs in by_learner.values() for run in runs)
    return game.startswith(UNCONSTRAINED) or largest > 1e9
