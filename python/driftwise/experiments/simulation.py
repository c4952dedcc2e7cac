"""One run of a learner against a sequence of losses."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from driftwise import _core
from driftwise._arrays import real_array
from driftwise.envs import Environment, Replay, Synthetic
from driftwise.envs.hindsight import BestComparator
from driftwise.experiments._progress import Progress
from driftwise.experiments.result import Member, Result
from driftwise.learners.base import AnyLearner

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

LossFunction = Callable[[int, Any], Any]

_MOST_SWITCH_MARKS = 64


def simulate(
    learner: AnyLearner,
    losses: Environment | ArrayLike | LossFunction,
    *,
    start: int = 0,
    rounds: int | None = None,
    comparator: ArrayLike | None = None,
    threads: int | None = None,
    progress: bool | Callable[[int, int], object] | None = None,
) -> Result:
    """Play `learner` against `losses`, and advance it. The loop runs in Rust.

    The GIL is released unless the learner or the losses are written in Python.

    Args:
        learner: If it has an action pending, that is the first one played.
        losses: An environment, or an array with one loss vector a row. A float64 or float32 array
            is read in place. Or a function `losses(round, action)` that returns the loss or, for a
            learner with gradient feedback, the loss and the gradient; it needs `rounds`.
        start: The first round, or row, to play.
        rounds: How many to play. By default, all that are left.
        comparator: What regret is measured against: one vector, or one for each row of `losses`.
            By default the best action in the learner's `action_set`, or in the unit ball if it has
            none: against an environment's expected losses or, for an array, fixed for the rounds
            played so far. A function has none by default, and is called a second time each round
            for the loss of one that is given.
        threads: The most to use; by default one for each core. A long run of a native pool is
            shared among them by member, and gives the same bits as on one.
        progress: Whether a long run shows a bar. By default it does on a terminal. Or a function,
            called about 20 times a second with the rounds done and planned.

    Raises:
        ValueError: A row is not finite, or is longer than the learner's `lipschitz`. This, a
            `KeyboardInterrupt` and any exception from your own code carry the result so far as
            `.partial`. The learner is then as after `partial.rounds` rounds, with the next action
            pending if your code failed on it.

    Example:
        >>> from driftwise import ParameterFreeBandit, envs
        >>> env = envs.Switching(dim=4, horizon=50_000, switches=2, seed=1)
        >>> result = simulate(ParameterFreeBandit(4, 50_000, seed=0), env)
        >>> result.switches, result.total_loss < -1e50
        (2, True)
    """
    if hasattr(losses, "columns") and not isinstance(losses, Environment):
        losses = Replay(losses)
    env = losses if isinstance(losses, Environment) else None
    best = env._comparator_for(learner) if env and comparator is None else None
    comparator = comparator if best is None else best
    given = None if comparator is None else real_array("comparator", comparator)
    scored = given is not None or not callable(losses)
    simulation, threads = _core.Simulation(), thread_count(threads)
    try:
        with Progress(progress, " rounds") as report:
            if callable(losses):
                answer = _answerer(losses, getattr(learner, "feedback", "bandit"), given)
                simulation.run_against(learner, report, answer, start, rounds)
            else:
                source: Any = env._source() if env else real_array("losses", losses)
                if given is not None and given.ndim == 1:
                    horizon = env.horizon if env else source.size
                    given = np.broadcast_to(given, (horizon, given.size))
                span = {"start": start, "rounds": rounds, "threads": threads}
                simulation.run(learner, report, source, given, span)
        return _result(simulation, env, best, scored)
    except BaseException as error:
        if simulation.started:
            vars(error)["partial"] = _result(simulation, env, best, scored)
        raise


def thread_count(threads: int | None) -> int:
    """The number asked for, or else one for each core that this process may use."""
    if threads is None:
        return (
            len(os.sched_getaffinity(0))
            if hasattr(os, "sched_getaffinity")
            else os.cpu_count() or 1
        )
    if not 1 <= (count := _core.whole_number("threads", threads)) <= 1024:
        raise ValueError(f"threads must be between 1 and 1024, got {threads}")
    return count


def _answerer(
    losses: LossFunction, feedback: str, comparator: np.ndarray[Any, Any] | None
) -> LossFunction:
    """Wrap the user's function to give the loss, the feedback, the comparator and its loss."""

    def evaluate(round_: int, action: Any) -> tuple[Any, Any]:
        value = losses(round_, action)
        if feedback != "gradient":
            return value, partial(losses, round_) if feedback == "full" else value
        if not (isinstance(value, tuple) and len(value) == 2):
            raise TypeError("for gradient feedback, losses must return a tuple (loss, gradient)")
        return value

    def answer(round_: int, action: Any) -> tuple[Any, ...]:
        if comparator is None:
            return *evaluate(round_, action), None, 0.0
        if comparator.ndim > 1 and round_ >= len(comparator):
            raise ValueError(f"comparator has no row {round_}; give one for every round")
        best = comparator[round_] if comparator.ndim > 1 else comparator
        if best.size != np.size(action):
            raise ValueError(f"comparator has dim {best.size}, but an action has {np.size(action)}")
        as_action = best.copy() if np.ndim(action) else best.item()
        return *evaluate(round_, action), best, evaluate(round_, as_action)[0]

    return answer


def _result(
    simulation: _core.Simulation, env: Environment | None, best: BestComparator | None, scored: bool
) -> Result:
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
            direction_regret=regret if scored else None,
            log_wealth_curve=None if wealth is None else _log(wealths[index]),
            direction_regret_curve=regrets[index] if scored else None,
        )
        for index, (eta, guard, plays, wealth, regret) in enumerate(members)
    )
    if not scored:
        score["regret"] = score["regret_curve"] = None
    if not isinstance(env, Synthetic):
        score["expected_regret"] = score["expected_regret_curve"] = None
    marks = env._marks(_MOST_SWITCH_MARKS) if env else []
    if best is not None and len(best.starts) <= _MOST_SWITCH_MARKS + 1:
        marks = list(best.starts)
    start, end = score["start"], score["start"] + score["rounds"]
    return Result(**score, switch_rounds=tuple(mark for mark in marks if start < mark < end))


def _log(wealth: Any) -> Any:
    return np.log(np.maximum(wealth, np.finfo(float).tiny))
