"""What every environment offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from driftwise._arrays import Floats
from driftwise.envs.hindsight import BestComparator

if TYPE_CHECKING:
    from driftwise.envs.gym import BanditEnv


class Environment(ABC):
    """An immutable sequence of losses. Linear ones are given by their vectors."""

    @property
    @abstractmethod
    def dim(self) -> int:
        """The length of a loss vector."""

    @property
    @abstractmethod
    def horizon(self) -> int:
        """The number of rounds."""

    @property
    @abstractmethod
    def lipschitz(self) -> float | None:
        """No loss vector is longer than this. `None` if they are unbounded."""

    @property
    def noise(self) -> float:
        """The standard deviation of what is added to each observed loss."""
        return 0.0

    @abstractmethod
    def losses(self, start: int = 0, stop: int | None = None) -> Floats:
        """Return the loss vectors of rounds `start` to `stop`, one a row."""

    @abstractmethod
    def comparator(self, start: int = 0, stop: int | None = None) -> Floats:
        """Return the actions that regret in the unit ball is measured against, one a row."""

    def observation_noise(self, start: int = 0, stop: int | None = None) -> Floats:
        """Return what is added to the observed loss in each of those rounds."""
        return np.zeros(len(range(self.horizon)[start:stop]))

    @abstractmethod
    def switch_rounds(self) -> list[int]:
        """Return the rounds at which the comparator switches. Drift does not count."""

    @abstractmethod
    def with_seed(self, seed: int) -> Self:
        """Return the same kind of environment, drawn from that seed."""

    def to_gymnasium(self) -> BanditEnv:
        """Return it as a gymnasium environment, with actions in the unit ball."""
        from driftwise._extras import require

        require("gymnasium", "gym")
        from driftwise.envs.gym import BanditEnv

        return BanditEnv(self)

    @abstractmethod
    def _source(self) -> Any:
        """The losses as the core reads them."""

    def _comparator_for(self, learner: object) -> BestComparator | None:
        """The comparator in that learner's set, if the core cannot find it as it plays."""
        return None

    def _offers(self) -> dict[str, object]:
        """What `compare` can tell a learner of it, beyond `dim` and `horizon`."""
        return {}

    def _switch_count(self) -> int | None:
        """The number of switches that it was asked for, if it takes one."""
        return None

    def _marks(self, most: int) -> list[int]:
        """The switches that every learner meets, unless there are more than `most`."""
        return []

    def _fingerprint(self) -> str:
        """Equal for two environments only if they give the same results."""
        return repr(self)
