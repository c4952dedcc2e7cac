"""One run of a learner against a sequence of losses."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

from driftwise import _core
from driftwise._arrays import real_array
from driftwise.envs import Bowl, Environment, Replay
from driftwise.envs.generated import Generated
from driftwise.envs.hindsight import BestComparator, best_in
from driftwise.experiments._progress import Progress
from driftwise.experiments.adversary import Answerer, LossFunction
from driftwise.experiments.result import Member, Result, log_wealth
from driftwise.learners.base import AnyLearner
from driftwise.learners.recipes import ParameterFreeBandit
from driftwise.learners.tuner import Tuner
from driftwise.sets import ActionSet, action_set_of

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_MOST_SWITCH_MARKS = 64
_BEST: WeakKeyDictionary[Environment, dict[tuple[ActionSet, int], BestComparator]]
_BEST = WeakKeyDictionary()


def simulate(
    learner: AnyLearner,
    losses: Environment | ArrayLike | LossFunction,
    *,
    start: int = 0,
    rounds: int | None = None,
    comparator: ArrayLike | None = None,
    stateless: bool = False,
    threads: int | None = None,
    progress: bool | Callable[[int, int], object] | None = None,
) -> Result:
    """Play `learner` against `losses`, and advance it. The loop runs in Rust.

    The GIL is released unless the learner or the losses are written in Python.

    Args:
        learner: If it has an action pending, that is the first one played.
        losses: An environment, or an array with one loss vector a row. A float64 or float32 array
            is read in place. Or a function `losses(round, action)`, which needs `rounds`. It
            returns the loss vector, as an array or a list. Or it returns the loss or, for a learner
            with gradient feedback, a tuple of the loss and the gradient.
        start: The first round, or row, to play.
        rounds: How many to play. By default, all that are left.
        comparator: What regret is measured against: one vector, or one for each row of `losses`.
            By default the best action in the learner's `action_set`, or in the unit ball if it has
            none. For a generated environment that is against its expected losses. For a `Replay` it
            is the best over all its rows, whichever are played. For an array, or a function that
            returns vectors, it is fixed for the rounds played so far. Other functions have none.
            On a `Bowl` it is always the optimum.
        stateless: Allows a function that returns the loss to be called more than once a round, as a
            `comparator` or full feedback needs. It must then keep no state and draw nothing random.
        threads: The most to use; by default one for each core. A long run of a native pool is
            shared among them by member, and gives the same bits as on one.
        progress: Whether a long run shows a bar. By default it does on a terminal. Or a function,
            called about 20 times a second with the rounds done and planned.

    Raises:
        ValueError: A row is not finite, or is longer than the learner's `lipschitz`. This, a
            `KeyboardInterrupt` and any exception from your own code carry the result so far as
            `.partial`. The learner is then as after `partial.rounds` rounds, with the next action
            pending if your code failed on it. A learner that cannot play a `Bowl` is refused at
            once, with the cause.

    Example:
        >>> from driftwise import ParameterFreeBandit, envs
        >>> env = envs.Switching(dim=4, horizon=50_000, switches=2, seed=1)
        >>> result = simulate(ParameterFreeBandit(4, 50_000, seed=0), env)
        >>> result.switches, result.total_loss < -1e50
        (2, True)
    """
    if isinstance(learner, Tuner) and learner.maximize and isinstance(losses, Environment):
        raise ValueError("an environment gives losses, so this Tuner must not maximize")
    recording = losses if isinstance(losses, Replay) else None
    if hasattr(losses, "columns") and not isinstance(losses, Environment):
        losses = Replay(losses)
    env = losses if isinstance(losses, Environment) else None
    best = env._comparator_for(learner) if env and comparator is None else None
    comparator = comparator if best is None else best
    if recording and comparator is None:
        first = _core.whole_number("start", start)
        count = recording.horizon if rounds is None else _core.whole_number("rounds", rounds)
        # The core would find the best for only the rounds played.
        if first or count < recording.horizon:
            comparator = best_of_all_rounds(recording, learner, 0).vectors[0]
    given = None if comparator is None else real_array("comparator", comparator)
    answer = Answerer(losses, learner, given, stateless) if callable(losses) else None
    bowl = env if isinstance(env, Bowl) and given is None else None
    directed = given is not None or not (answer or bowl)

    def result() -> Result:
        scored = directed or answer is None or bool(answer.gives_vectors)
        return _result(simulation, learner, env, best, scored, directed)

    simulation, threads = _core.Simulation(), thread_count(threads)
    span = {"start": start, "rounds": rounds, "threads": threads}
    try:
        with Progress(progress, " rounds") as report:
            if answer:
                simulation.run_against(learner, report, answer, start, rounds)
            elif bowl:
                simulation.run_on_bowl(learner, report, bowl._native, span)
            else:
                source: Any = env._source() if env else real_array("losses", losses)
                if given is not None and given.ndim == 1:
                    horizon = env.horizon if env else source.size
                    given = np.broadcast_to(given, (horizon, given.size))
                simulation.run(learner, report, source, given, span)
        return result()
    except BaseException as error:
        if simulation.started:
            vars(error)["partial"] = result()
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


def best_of_all_rounds(env: Environment, learner: object, switches: int) -> BestComparator:
    """Kept, so that the pieces of a recording, or the learners of a sweep, share one search."""
    known, action_set = _BEST.setdefault(env, {}), action_set_of(learner)
    if (action_set, switches) not in known:
        known[action_set, switches] = best_in(action_set, env._source(), switches)
    return known[action_set, switches]


def _result(
    simulation: _core.Simulation,
    learner: object,
    env: Environment | None,
    best: BestComparator | None,
    scored: bool,
    directed: bool,
) -> Result:
    score = simulation.score()
    members = score.pop("members")
    if isinstance(learner, ParameterFreeBandit) and learner.direction is None:
        steps = zip(learner.step_sizes.tolist(), members, strict=True)
        members = [(eta, *member[1:]) for eta, member in steps]
    wealths = score.pop("wealth_curves").reshape(-1, len(members)).T
    regrets = score.pop("direction_regret_curves").reshape(-1, len(members)).T
    score["members"] = tuple(
        Member(
            eta=eta,
            guard=guard,
            plays=plays,
            log_wealth=None if wealth is None else float(log_wealth(wealth)),
            direction_regret=regret if directed else None,
            log_wealth_curve=None if wealth is None else log_wealth(wealths[index]),
            direction_regret_curve=regrets[index] if directed else None,
        )
        for index, (eta, guard, plays, wealth, regret) in enumerate(members)
    )
    score["max_norm"] = max_norm = getattr(learner, "max_norm", None)
    if max_norm and (lipschitz := getattr(learner, "lipschitz", None)):
        reached = score["curve_rounds"][wealths.max(axis=0) >= max_norm * lipschitz]
        score["ceiling_round"] = int(reached[0]) if reached.size else None
    if not scored:
        score["regret"] = score["regret_curve"] = None
    if not isinstance(env, Generated):
        score["expected_regret"] = score["expected_regret_curve"] = None
    marks = env._marks(_MOST_SWITCH_MARKS) if env else []
    if best is not None and len(best.starts) <= _MOST_SWITCH_MARKS + 1:
        marks = list(best.starts)
    start, end = score["start"], score["start"] + score["rounds"]
    return Result(**score, switch_rounds=tuple(mark for mark in marks if start < mark < end))
