"""An environment under gymnasium's interface."""

from __future__ import annotations

from typing import Any, Protocol, Self

import gymnasium
import numpy as np

from driftwise._arrays import Floats, finite_array

_NUMBERS_READ_AT_ONCE = 1 << 14


class _Losses(Protocol):
    """What is needed of an `Environment`."""

    @property
    def dim(self) -> int: ...
    @property
    def horizon(self) -> int: ...
    @property
    def lipschitz(self) -> float | None: ...
    def losses(self, start: int, stop: int) -> Floats: ...
    def observation_noise(self, start: int, stop: int) -> Floats: ...
    def with_seed(self, seed: int) -> Self: ...


class BanditEnv(gymnasium.Env[Any, Floats]):
    """There is nothing to observe, and the reward is minus the observed loss.

    An action longer than 1 is shrunk onto the unit sphere. An episode is truncated at the horizon.
    `reset(seed=s)` plays `env.with_seed(s)`; later resets draw their seeds from that, and a first
    reset without one plays `env` itself. Only a reset with a seed replaces an `np_random` of yours.
    """

    def __init__(self, env: _Losses) -> None:
        self.loss_bound = env.lipschitz  # Finding it refuses recorded data that is not finite.
        self.action_space = gymnasium.spaces.Box(-1.0, 1.0, (env.dim,), np.float64)
        self.observation_space = gymnasium.spaces.Discrete(1)
        self._env, self._round, self._is_fresh = env, env.horizon, True
        self._ahead: list[tuple[Floats, float]] = []

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is None and self._is_fresh:
            if self._np_random is None:  # Otherwise it is the user's.
                self.np_random = np.random.default_rng(getattr(self._env, "seed", 0))
        else:
            self._env = self._env.with_seed(
                int(self.np_random.integers(2**63)) if seed is None else seed
            )
        self._round, self._ahead, self._is_fresh = 0, [], False
        return 0, {}

    def step(self, action: Floats) -> tuple[int, float, bool, bool, dict[str, Any]]:
        env, action = self._env, finite_array("action", action, 1)
        if action.size != env.dim:
            raise ValueError(f"action must have shape ({env.dim},), got {action.shape}")
        if self._round == env.horizon:
            raise gymnasium.error.ResetNeeded("no episode is running; call reset()")
        if not self._ahead:
            span = self._round, min(env.horizon, self._round + 1 + _NUMBERS_READ_AT_ONCE // env.dim)
            self._ahead = list(zip(env.losses(*span), env.observation_noise(*span), strict=True))[
                ::-1
            ]
        vector, noise = self._ahead.pop()
        self._round += 1
        loss = vector @ action / max(1.0, float(np.linalg.norm(action)))
        return 0, -float(loss + noise), False, self._round == env.horizon, {}
