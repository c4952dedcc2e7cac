"""Losses that a function chooses as the game is played."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

import numpy as np

from driftwise._arrays import Floats, as_vector, finite_array
from driftwise._core import whole_number
from driftwise._text import number
from driftwise.learners.base import LinearLoss
from driftwise.sets import ActionSet, Ball, Box, Simplex, action_set_of

LossFunction = Callable[[int, Any], Any]


@dataclass(frozen=True)
class Adversary:
    """Losses that react to the learner, for `compare`. Each run gets a fresh function.

    Attributes:
        make: `make(seed)` gives a function `losses(round, action)` that returns the loss vector.
        dim: The length of a loss vector.
        horizon: The number of rounds.
    """

    make: Callable[[int], LossFunction]
    _: KW_ONLY
    dim: int
    horizon: int

    def __post_init__(self) -> None:
        if not callable(self.make):
            raise TypeError(f"make must be callable, got {type(self.make).__name__}")
        for name in ("dim", "horizon"):
            if (count := whole_number(name, getattr(self, name))) < 1:
                raise ValueError(f"{name} must be at least 1, got {count}")
            object.__setattr__(self, name, count)


class Answerer:
    """Wraps the user's function to give the loss, the feedback, the comparator and its loss."""

    def __init__(
        self,
        losses: LossFunction,
        learner: object,
        comparator: np.ndarray[Any, Any] | None,
        stateless: bool,
    ) -> None:
        self._losses, self._comparator, self._stateless = losses, comparator, stateless
        self._feedback = getattr(learner, "feedback", "bandit")
        self._lipschitz = getattr(learner, "lipschitz", None)
        self._action_set = action_set_of(learner)
        self._total: Any = 0.0
        self._least = 0.0
        self.gives_vectors: bool | None = None

    def __call__(self, round_: int, action: Any) -> tuple[Any, ...]:
        played = as_vector(action)  # The function may write to its argument.
        best = self._comparator_at(round_, played)
        value = self._losses(round_, action)
        is_vector = not isinstance(value, float | tuple) and np.ndim(value) > 0
        if self.gives_vectors is None:
            self.gives_vectors = is_vector
        if is_vector != self.gives_vectors:
            raise TypeError(f"losses must return a vector always or never; see round {round_}")
        if is_vector:
            return self._from_vector(self._checked(round_, value, played), played, best)
        loss, feedback = self._split(round_, value)
        if not self._stateless and (best is not None or self._feedback == "full"):
            purpose = "full feedback" if best is None else "the comparator's loss"
            raise ValueError(
                f"losses would be called again each round for {purpose}, which corrupts a function"
                " with state or random draws; return the loss vector, or pass stateless=True"
            )
        if best is None:
            return loss, feedback, None, 0.0
        theirs = best.copy() if np.ndim(action) or isinstance(action, dict) else best.item()
        if isinstance(action, dict):
            theirs = dict(zip(action, theirs.tolist(), strict=True))
        again = self._losses(round_, theirs)
        return loss, feedback, best, self._split(round_, again)[0]

    def _comparator_at(self, round_: int, action: Any) -> Any:
        if (comparator := self._comparator) is None:
            return None
        if comparator.ndim > 1 and round_ >= len(comparator):
            raise ValueError(f"comparator has no row {round_}; give one for every round")
        best = comparator[round_] if comparator.ndim > 1 else comparator
        if best.size != np.size(action):
            raise ValueError(f"comparator has dim {best.size}, but an action has {np.size(action)}")
        return best

    def _split(self, round_: int, value: Any) -> tuple[Any, Any]:
        if self._feedback != "gradient":
            return value, partial(self._losses, round_) if self._feedback == "full" else value
        if not (isinstance(value, tuple) and len(value) == 2):
            raise TypeError(
                "for gradient feedback, losses must return a tuple (loss, gradient) or a vector"
            )
        return value

    def _checked(self, round_: int, value: Any, played: Floats) -> Floats:
        name = f"the loss vector of round {round_}"
        # A copy, since the function may reuse its array and a learner may keep it.
        vector = finite_array(name, value, 1).copy()
        if vector.size != played.size:
            raise ValueError(f"{name} has dim {vector.size}, but an action has {played.size}")
        if self._lipschitz is not None and np.linalg.norm(vector) > self._lipschitz * (1 + 1e-6):
            raise ValueError(f"{name} is longer than lipschitz, {number(self._lipschitz)}")
        return vector

    def _from_vector(self, vector: Floats, played: Floats, best: Any) -> tuple[Any, ...]:
        loss = float(vector @ played)
        feedback = {"gradient": vector, "full": LinearLoss(vector)}.get(self._feedback, loss)
        if best is not None:
            return loss, feedback, best, float(vector @ best.ravel())
        # These steps sum to the loss of the best fixed action so far.
        self._total = self._total + vector
        before, self._least = self._least, _least_loss(self._action_set, self._total)
        return loss, feedback, None, self._least - before


def _least_loss(action_set: ActionSet, total: Floats) -> float:
    if isinstance(action_set, Box):
        return float(np.minimum(total * action_set.low, total * action_set.high).sum())
    if isinstance(action_set, Simplex):
        return float(total.min())
    return -(action_set or Ball()).radius * float(np.linalg.norm(total))
