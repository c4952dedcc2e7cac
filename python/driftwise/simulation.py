"""One run of a learner against a sequence of losses."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from driftwise import _core
from driftwise._arrays import real_array
from driftwise._progress import Progress
from driftwise.envs import Switching
from driftwise.learner import Learner
from driftwise.result import Member, Result

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_MOST_SWITCH_MARKS = 64


def simulate(
    learner: Learner[Any],
    losses: Switching | ArrayLike,
    *,
    start: int = 0,
    rounds: int | None = None,
    comparator: ArrayLike | None = None,
    progress: bool | None = None,
) -> Result:
    """Play `learner` against `losses`, and advance it. The loop runs in Rust, without the GIL.

    Args:
        learner: If it has an action pending, that is the first one played.
        losses: An environment, or an array with one loss vector a row. A float64 or float32 array
            is read in place.
        start: The first round, or row, to play.
        rounds: How many to play. By default, all that are left.
        comparator: What regret is measured against: one vector, or one for each row of `losses`.
            By default the environment's own or, for an array, the best fixed unit vector for the
            rounds played so far.
        progress: Whether a long run shows a bar. By default it does on a terminal.

    Raises:
        ValueError: A row is not finite, or is longer than the learner's `lipschitz`. This, and a
            `KeyboardInterrupt`, carry the result so far as `.partial`; the learner is then exactly
            as after `partial.rounds` rounds.

    Example:
        >>> from driftwise import ParameterFreeBandit, envs
        >>> env = envs.Switching(dim=4, horizon=50_000, switches=2, seed=1)
        >>> result = simulate(ParameterFreeBandit(4, 50_000, seed=0), env)
        >>> result.switches, result.total_loss < -1e50
        (2, True)
    """
    if not isinstance(learner, Learner):
        raise TypeError(f"learner must be a learner, got {type(learner).__name__}")
    env = losses if isinstance(losses, Switching) else None
    source = losses._native if isinstance(losses, Switching) else real_array("losses", losses)
    if comparator is not None:
        comparator = real_array("comparator", comparator)
        if comparator.ndim == 1:
            horizon = source.horizon if isinstance(source, _core.Environment) else source.size
            comparator = np.broadcast_to(comparator, (horizon, comparator.size))
    simulation = _core.Simulation()
    try:
        with Progress(progress, " rounds") as report:
            simulation.run(
                learner, report, losses=source, comparator=comparator, start=start, rounds=rounds
            )
        return _result(simulation, env)
    except BaseException as error:
        if simulation.started:
            vars(error)["partial"] = _result(simulation, env)
        raise


def _result(simulation: _core.Simulation, env: Switching | None) -> Result:
    score = simulation.score()
    members = score.pop("members")
    wealths = score.pop("wealth_curves").reshape(-1, len(members)).T
    regrets = score.pop("direction_regret_curves").reshape(-1, len(members)).T
    score["members"] = tuple(
        Member(
            eta=eta,
            guard=guard,
            plays=plays,
            log_wealth=None if wealth is None else float(_log(wealth)),
            direction_regret=regret,
            log_wealth_curve=None if wealth is None else _log(wealths[index]),
            direction_regret_curve=regrets[index],
        )
        for index, (eta, guard, plays, wealth, regret) in enumerate(members)
    )
    if env is None:
        score["expected_regret"] = score["expected_regret_curve"] = None
    marks = env.switch_rounds() if env and env.switches <= _MOST_SWITCH_MARKS else []
    start, end = score["start"], score["start"] + score["rounds"]
    return Result(**score, switch_rounds=tuple(mark for mark in marks if start < mark < end))


def _log(wealth: Any) -> Any:
    return np.log(np.maximum(wealth, np.finfo(float).tiny))
