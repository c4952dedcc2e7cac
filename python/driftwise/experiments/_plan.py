"""From the arguments of `compare` to a list of runs, each with the key that resumes it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from driftwise import _core
from driftwise.envs import Bowl, Environment
from driftwise.experiments._grid import Grid, World, worlds_of
from driftwise.experiments.adversary import Adversary
from driftwise.experiments.runs import Run

if TYPE_CHECKING:
    from inspect import Signature

Factory = Callable[..., Any]

_MOST_RUNS = 200_000


@dataclass(frozen=True)
class Task:
    make: Callable[[], Any]
    env: Environment | Adversary
    blank: Run

    def failed(self, error: Exception) -> Run:
        return replace(self.blank, status="failed", reason=f"{type(error).__name__}: {error}")

    def resumed(self, earlier: Run) -> Run:
        """Its outcome under this sweep's labels, which are no part of the key."""
        labels = ("learner", "env", "family", "dim", "rounds", "switches")
        return replace(earlier, **{name: getattr(self.blank, name) for name in labels})


def plan(learners: Any, envs: Any, seeds: Any, grid: Grid, hindsight: bool | int) -> list[Task]:
    from itertools import islice

    factories = _named("learners", learners, _factory_name)
    for name, factory in factories.items():
        if not callable(factory):
            raise TypeError(f"learners must be factories, such as classes, but {name} is not")
    single = isinstance(envs, Environment | Adversary) or callable(envs) or hasattr(envs, "shape")
    families = _named("envs", [envs] if single else envs, _env_name)
    counted = seeds if isinstance(seeds, Iterable) else range(_core.whole_number("seeds", seeds))
    seeds = [_core.whole_number("seeds", seed) for seed in islice(counted, _MOST_RUNS + 1)]
    if not 0 < len(seeds) * len(factories) * len(families) * grid.size <= _MOST_RUNS:
        raise ValueError(f"learners, envs and seeds must make from 1 to {_MOST_RUNS:,} runs")
    if len(set(seeds)) < len(seeds):
        raise ValueError("seeds must all differ, or the intervals would be too narrow")
    return [
        task
        for family, given in families.items()
        for world in worlds_of(family, given, grid)
        for task in _tasks(world, factories, seeds, _comparator_switches(world, hindsight))
    ]


def _tasks(
    world: World, factories: dict[str, Factory], seeds: list[int], allowed: int | None
) -> Iterator[Task]:
    from hashlib import sha256

    from driftwise.experiments._identity import identity

    template = world.env
    fixed = "" if isinstance(template, Adversary) else template.with_seed(0)._fingerprint()
    scoring = "" if allowed is None else f" hindsight {allowed}"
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
            key = sha256(f"{_core.VERSION} {fingerprint} {seed}{scoring}".encode() + who)
            blank = Run(
                name,
                world.name,
                seed,
                key.hexdigest() if who else "",
                family=world.family,
                dim=env.dim,
                rounds=env.horizon,
                switches=world.switches,
                comparator_switches=allowed,
            )
            yield Task(make, env, blank)


def _comparator_switches(world: World, hindsight: bool | int) -> int | None:
    if hindsight is not False and isinstance(world.env, Bowl):
        raise ValueError(
            f"hindsight needs linear losses, and {world.name} is a Bowl, whose regret is against"
            " its optimum; compare it apart"
        )
    if not isinstance(hindsight, bool):
        return _core.whole_number("hindsight", hindsight)
    if hindsight and world.switches is None:
        raise ValueError(
            f"hindsight=True needs a number of switches, and {world.name} has none;"
            " give the number, as in hindsight=4"
        )
    return world.switches if hindsight else None


def _env_name(given: Any) -> str:
    if callable(given):
        return _factory_name(given)
    return type(given).__name__ if isinstance(given, Environment | Adversary) else "Replay"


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
    known = offered | (env._offers() if isinstance(env, Environment) else {})
    if "dim" in names:  # It has a set of its own, with which bounds may conflict.
        known.pop("bounds", None)
    by_name = {
        name: known[name] for name in known.keys() & names - getattr(factory, "keywords", {}).keys()
    }
    seed_is_keyword = any(
        each.name == "seed" and each.kind is each.KEYWORD_ONLY
        for each in accepted.parameters.values()
    )
    has_size = "dim" in by_name or "bounds" in by_name
    prefers_names = has_size or seed_is_keyword or not _binds(accepted, *offered.values())
    if prefers_names and _binds(accepted, **by_name):
        return partial(factory, **by_name)
    return partial(factory, *offered.values())


def _binds(accepted: Signature, /, *arguments: object, **keywords: object) -> bool:
    try:
        accepted.bind(*arguments, **keywords)
    except TypeError:
        return False
    return True
