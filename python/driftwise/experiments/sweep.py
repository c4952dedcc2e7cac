"""Many runs: every learner on every environment, for every seed."""

from __future__ import annotations

import os
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from copy import copy
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from driftwise import _core
from driftwise._arrays import Floats
from driftwise._text import number
from driftwise.envs import Bowl, Environment
from driftwise.envs.hindsight import best_in
from driftwise.experiments._grid import Grid
from driftwise.experiments._journal import journal
from driftwise.experiments._plan import Factory, Task, plan
from driftwise.experiments._progress import Progress
from driftwise.experiments.adversary import Adversary, LossFunction
from driftwise.experiments.comparison import Comparison
from driftwise.experiments.result import Result
from driftwise.experiments.runs import MOST_KNOBS, UNCONSTRAINED, Run
from driftwise.experiments.simulation import best_of_all_rounds, simulate, thread_count
from driftwise.sets import Ball, action_set_of

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

_CURVE_POINTS = 200
# Every set that can play a bowl holds its optimum, so they share one comparator.
_ON_A_BOWL = "optimum inside"


def compare(
    learners: Mapping[str, Factory] | Iterable[Factory],
    envs: Mapping[str, Any] | Iterable[Any] | Environment | Adversary | Factory,
    *,
    seeds: int | Iterable[int],
    dim: int | Iterable[int] | None = None,
    rounds: int | Iterable[int] | None = None,
    switches: int | Iterable[int] | None = None,
    hindsight: bool | int = False,
    threads: int | None = None,
    executor: Executor | None = None,
    resume: str | os.PathLike[str] | Comparison | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Run every learner on every environment for every seed.

    For a given seed all learners face the same losses, those of `env.with_seed(seed)`. Results are
    the same bits however the work is spread. A run that fails is reported and the others go on.

    Args:
        learners: Factories, in a list or by name. One with a parameter called `dim`, such as a
            learner's class, is given whichever of `dim`, `horizon` and `seed` it takes. So is one
            whose `seed` is keyword-only, or that cannot take three arguments. Any other is called
            as `factory(dim, horizon, seed)`. On a `Bowl`, one that takes `bounds` and no `dim` is
            given the bowl's by name, and so is one that takes `loss_bound`.
        envs: Environments, arrays or `Adversary`s, in a list or by name. An adversary's losses
            depend on the learner, and regret is against the best fixed action for those it gave.
            With `dim` and `rounds`, give classes or factories of these instead. Each is called at
            every point of the grid, as `factory(dim, rounds)` or `factory(dim, rounds, switches=)`.
        seeds: The seeds, or how many to count from 0.
        dim: The grid's dimensions: one, or several.
        rounds: Its horizons.
        switches: Its numbers of switches. By default the factory's own.
        hindsight: Measure regret against the best comparator in hindsight, in the learner's set,
            with at most this many switches. `True` allows each environment's own number.
            `metrics.best_comparator` says when the search is exact, and what memory it needs.
        threads: How many runs go at once. By default, one for each core.
        executor: Any `concurrent.futures.Executor`, in place of threads. It is left running.
        resume: A file to which each finished run is added at once, or an earlier comparison. Runs
            found there with the same learner, environment and seed are not repeated, provided that
            the learner can be pickled.
        progress: Whether to show a bar. By default it does on a terminal.

    Raises:
        KeyboardInterrupt: With the finished runs as `.partial`, which can be passed as `resume`.
        BlockingIOError: Another sweep is using the `resume` file. Nothing has been run.
        OSError: The file cannot be written, or was replaced meanwhile. It has `.partial` too.

    Example:
        >>> from driftwise import Tracker, baselines, envs
        >>> env = envs.Switching(dim=4, horizon=2000)
        >>> comparison = compare([Tracker, baselines.SCRiBLe], [env], seeds=5)
        >>> [row.learner for row in comparison.summary()]
        ['Tracker', 'SCRiBLe']
    """
    from concurrent.futures import ThreadPoolExecutor

    if executor is not None and threads is not None:
        raise ValueError("give threads or executor, not both")
    tasks = plan(learners, envs, seeds, Grid(dim, rounds, switches), hindsight)
    stop = threading.Event()
    runs: dict[int, Run] = {}
    try:
        with ExitStack() as stack:
            known, record = stack.enter_context(journal(resume))
            report = stack.enter_context(Progress(progress, " runs"))
            work = _perform
            if executor is None:
                executor = stack.enter_context(ThreadPoolExecutor(thread_count(threads)))
                work = partial(_perform, stop=stop)
            futures: dict[Future[Run], int] = {}
            stack.callback(stop.set)
            stack.callback(lambda: [future.cancel() for future in futures if not future.done()])
            for index, task in enumerate(tasks):
                if earlier := known.get(task.blank.key):
                    runs[index] = task.resumed(earlier)
                    record(runs[index])
                    continue
                try:
                    futures[executor.submit(work, task)] = index
                except Exception as error:
                    runs[index] = task.failed(error)
            for future in _as_completed(futures):
                index = futures[future]
                try:
                    runs[index] = future.result()
                except Exception as error:
                    runs[index] = tasks[index].failed(error)
                record(runs[index])
                report(len(runs), len(tasks))
    except (KeyboardInterrupt, OSError) as stopped:
        vars(stopped)["partial"] = Comparison(runs[index] for index in sorted(runs))
        raise
    return Comparison(runs[index] for index in sorted(runs))


def _as_completed(futures: Collection[Future[Run]]) -> Iterator[Future[Run]]:
    """The standard one waits without a timeout, where Ctrl-C is missed on Windows, or once a
    library such as polars has installed its own handler."""
    from queue import Empty, SimpleQueue

    done: SimpleQueue[Future[Run]] = SimpleQueue()
    for future in futures:
        future.add_done_callback(done.put)
    left = len(futures)
    while left:
        with suppress(Empty):
            yield done.get(timeout=0.1)
            left -= 1


def _perform(task: Task, stop: threading.Event | None = None) -> Run:
    def check_stop(done: int, planned: int) -> None:
        if stop is not None and stop.is_set():
            raise InterruptedError("the comparison was stopped")

    learner, env = task.make(), task.env
    run = replace(task.blank, game=_game(learner, env))
    allowed, best = run.comparator_switches, None
    if isinstance(env, Adversary):
        losses, given = env.make(run.seed), list[Any]()
        losses = losses if allowed is None else _recording(losses, given)
        result = simulate(learner, losses, rounds=env.horizon, progress=check_stop)
        if allowed is not None and result.regret is not None:
            rows = np.reshape(given, (env.horizon, -1))
            best = best_in(action_set_of(learner), rows, allowed)
            result = _rescored(result, np.vecdot(rows, np.asarray(best)))
    elif reason := _unmet_assumption(learner, env):
        return replace(run, status="not applicable", reason=reason)
    else:
        best = None if allowed is None else best_of_all_rounds(env, learner, allowed)
        result = simulate(learner, env, comparator=best, threads=1, progress=check_stop)
    if result.regret_curve is None:
        raise TypeError("an adversary must return the loss vector, or there is no regret to rank")
    thinned = slice(None, None, -max(1, len(result.curve_rounds) // _CURVE_POINTS))

    def by_knob(curve: Floats | None) -> tuple[tuple[float, ...], ...]:
        rows = [] if curve is None else curve[thinned][::-1, :MOST_KNOBS].T.tolist()
        return tuple(map(tuple, rows))

    return replace(
        run,
        regret=result.regret,
        expected_regret=result.expected_regret,
        total_loss=result.total_loss,
        curve_rounds=tuple(result.curve_rounds[thinned][::-1].tolist()),
        regret_curve=tuple(result.regret_curve[thinned][::-1].tolist()),
        switch_rounds=result.switch_rounds,
        comparator_gap=None if best is None else best.gap,
        knob_curves=by_knob(
            result.action_curve if result.mean_curve is None else result.mean_curve
        ),
        optimum_curves=by_knob(result.optimum_curve),
    )


def _recording(losses: LossFunction, given: list[Any]) -> LossFunction:
    def recorded(round_: int, action: Any) -> Any:
        vector = losses(round_, action)
        given.append(copy(vector))  # The function may fill one array again and again.
        return vector

    return recorded


def _rescored(result: Result, comparator_losses: Floats) -> Result:
    curve = result.loss_curve - np.cumsum(comparator_losses)[result.curve_rounds - 1]
    return replace(result, regret=float(curve[-1]), regret_curve=curve)


def _game(learner: Any, env: Environment | Adversary) -> str:
    """Only learners with the same actions and the same feedback can be ranked."""
    action_set, feedback = action_set_of(learner), getattr(learner, "feedback", "bandit")
    actions = UNCONSTRAINED if action_set is None else str(action_set)
    longest = getattr(learner, "max_norm", None) or 0
    if isinstance(env, Bowl):
        actions = _ON_A_BOWL
    elif isinstance(action_set, Ball) and longest > action_set.radius * (1 + 1e-6):
        actions += f", exploring out to {number(longest)}"
    return actions if feedback == "bandit" else f"{actions}, {feedback} feedback"


def _unmet_assumption(learner: Any, env: Environment) -> str | None:
    if isinstance(env, Bowl):
        return _core.bowl_objection(learner, env.dim)
    if (allowed := getattr(learner, "lipschitz", None)) is None:
        return None
    if env.noise and getattr(learner, "feedback", "bandit") == "bandit":
        return "it assumes exact losses, and these are noisy"
    if env.lipschitz is None:
        return "it assumes bounded losses, and these are not"
    if env.lipschitz > allowed * (1 + 1e-6):
        return f"its lipschitz is {number(allowed)}, and losses reach {number(env.lipschitz)}"
    return None
