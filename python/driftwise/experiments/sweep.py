"""Many runs: every learner on every environment, for every seed."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from driftwise import _core
from driftwise._text import number
from driftwise.envs import Environment, Replay
from driftwise.experiments._journal import journal
from driftwise.experiments._progress import Progress
from driftwise.experiments.adversary import Adversary
from driftwise.experiments.comparison import Comparison
from driftwise.experiments.runs import UNCONSTRAINED, Run
from driftwise.experiments.simulation import simulate, thread_count
from driftwise.sets import Ball, action_set_of

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

Factory = Callable[..., Any]

_MOST_RUNS = 200_000
_CURVE_POINTS = 200


def compare(
    learners: Mapping[str, Factory] | Iterable[Factory],
    envs: Mapping[str, Any] | Iterable[Any] | Environment | Adversary,
    *,
    seeds: int | Iterable[int],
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
            learner's class, is given whichever of `dim`, `horizon` and `seed` it takes. Any other
            is called as `factory(dim, horizon, seed)`.
        envs: Environments, arrays or `Adversary`s, in a list or by name. An adversary's losses
            depend on the learner, and regret is against the best fixed action for those it gave.
        seeds: The seeds, or how many to count from 0.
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
    tasks, stop = _plan(learners, envs, seeds), threading.Event()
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
                    runs[index] = replace(earlier, learner=task.blank.learner, env=task.blank.env)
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


@dataclass(frozen=True)
class _Task:
    make: Callable[[], Any]
    env: Environment | Adversary
    blank: Run

    def failed(self, error: Exception) -> Run:
        return replace(self.blank, status="failed", reason=f"{type(error).__name__}: {error}")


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


def _plan(learners: Any, envs: Any, seeds: Any) -> list[_Task]:
    from hashlib import sha256
    from itertools import islice

    from driftwise.experiments._identity import identity

    factories = _named("learners", learners, _factory_name)
    for name, factory in factories.items():
        if not callable(factory):
            raise TypeError(f"learners must be factories, such as classes, but {name} is not")
    single = isinstance(envs, Environment | Adversary) or callable(envs) or hasattr(envs, "shape")
    worlds = _named("envs", [envs] if single else envs, lambda env: type(_as_env(env)).__name__)
    counted = seeds if isinstance(seeds, Iterable) else range(_core.whole_number("seeds", seeds))
    seeds = [_core.whole_number("seeds", seed) for seed in islice(counted, _MOST_RUNS + 1)]
    if not 0 < len(seeds) * len(factories) * len(worlds) <= _MOST_RUNS:
        raise ValueError(f"learners, envs and seeds must make from 1 to {_MOST_RUNS:,} runs")
    if len(set(seeds)) < len(seeds):
        raise ValueError("seeds must all differ, or the intervals would be too narrow")

    tasks = []
    for env_name, given in worlds.items():
        template = _as_env(given)
        fixed = "" if isinstance(template, Adversary) else template.with_seed(0)._fingerprint()
        for seed in seeds:
            env: Environment | Adversary
            if isinstance(template, Adversary):
                env, state = template, identity(partial(template.make, seed)).hex()
                fingerprint = state and f"{env.dim} {env.horizon} {state}"
            else:
                env, fingerprint = template.with_seed(seed), fixed
            for name, factory in factories.items():
                make = _bind(factory, env, seed)
                who = identity(make) if fingerprint else b""
                key = sha256(f"{_core.VERSION} {fingerprint} {seed}".encode() + who).hexdigest()
                tasks.append(_Task(make, env, Run(name, env_name, seed, key if who else "")))
    return tasks


def _as_env(given: Any) -> Environment | Adversary:
    if isinstance(given, Environment | Adversary):
        return given
    if callable(given):
        raise TypeError(
            "runs cannot share a function; give Adversary(make, dim=, horizon=), where make(seed)"
            " returns a fresh one"
        )
    return Replay(given)


def _factory_name(factory: Any) -> str:
    if isinstance(factory, partial):
        settings = ", ".join(f"{name}={value!r}" for name, value in factory.keywords.items())
        return f"{_factory_name(factory.func)}({settings})"
    return str(getattr(factory, "__name__", type(factory).__name__))


def _named(argument: str, items: Any, name_of: Callable[[Any], str]) -> dict[str, Any]:
    if not isinstance(items, Iterable):
        raise TypeError(f"{argument} must be a list or a dict, got {type(items).__name__}")
    pairs = items.items() if isinstance(items, Mapping) else ((name_of(one), one) for one in items)
    named: dict[str, Any] = {}
    for name, item in pairs:
        unique, copy = str(name), 1
        while unique in named:
            unique = f"{name} {(copy := copy + 1)}"
        named[unique] = item
    return named


def _bind(factory: Factory, env: Environment | Adversary, seed: int) -> Callable[[], Any]:
    from inspect import signature

    offered: dict[str, Any] = {"dim": env.dim, "horizon": env.horizon, "seed": seed}
    accepted = signature(factory)
    open_ended = any(each.kind is each.VAR_KEYWORD for each in accepted.parameters.values())
    names = {*accepted.parameters, *(["seed"] if open_ended else [])}
    by_name = {
        name: offered[name]
        for name in offered.keys() & names - getattr(factory, "keywords", {}).keys()
    }
    try:
        accepted.bind(**by_name)
    except TypeError:
        by_name = {}
    return partial(factory, **by_name) if "dim" in by_name else partial(factory, *offered.values())


def _perform(task: _Task, stop: threading.Event | None = None) -> Run:
    def check_stop(done: int, planned: int) -> None:
        if stop is not None and stop.is_set():
            raise InterruptedError("the comparison was stopped")

    learner, env = task.make(), task.env
    run = replace(task.blank, game=_game(learner))
    if isinstance(env, Adversary):
        losses = env.make(run.seed)
        result = simulate(learner, losses, rounds=env.horizon, progress=check_stop)
    elif reason := _unmet_assumption(learner, env):
        return replace(run, status="not applicable", reason=reason)
    else:
        result = simulate(learner, env, threads=1, progress=check_stop)
    if result.regret_curve is None:
        raise TypeError("an adversary must return the loss vector, or there is no regret to rank")
    thinned = slice(None, None, -max(1, len(result.curve_rounds) // _CURVE_POINTS))
    return replace(
        run,
        regret=result.regret,
        expected_regret=result.expected_regret,
        total_loss=result.total_loss,
        curve_rounds=tuple(result.curve_rounds[thinned][::-1].tolist()),
        regret_curve=tuple(result.regret_curve[thinned][::-1].tolist()),
        switch_rounds=result.switch_rounds,
    )


def _game(learner: Any) -> str:
    """Only learners with the same actions and the same feedback can be ranked."""
    action_set, feedback = action_set_of(learner), getattr(learner, "feedback", "bandit")
    actions = UNCONSTRAINED if action_set is None else str(action_set)
    longest = getattr(learner, "max_norm", None) or 0
    if isinstance(action_set, Ball) and longest > action_set.radius * (1 + 1e-6):
        actions += f", exploring out to {number(longest)}"
    return actions if feedback == "bandit" else f"{actions}, {feedback} feedback"


def _unmet_assumption(learner: Any, env: Environment) -> str | None:
    if (allowed := getattr(learner, "lipschitz", None)) is None:
        return None
    if env.noise and getattr(learner, "feedback", "bandit") == "bandit":
        return "it assumes exact losses, and these are noisy"
    if env.lipschitz is None:
        return "it assumes bounded losses, and these are not"
    if env.lipschitz > allowed * (1 + 1e-6):
        return f"its lipschitz is {number(allowed)}, and losses reach {number(env.lipschitz)}"
    return None
