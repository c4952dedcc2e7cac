"""One table of scenarios, which `Chooser`, `Tuner` and `Tracker` all run.

    python benches/scenarios.py [SEEDS] [WORD ...]

Every action has a *worth* of at most 1.5. A scenario turns that into an outcome, of which higher
ones are better, and says when it is told. A figure is the worth lost in the second half of a run,
over what random play loses. This prints its median and its ninth decile.
"""

import sys
from collections.abc import Callable
from multiprocessing import Pool
from typing import NamedTuple

import numpy as np
from late import Late

import driftwise as dw


class Options:
    """Each player draws a best action for each of two eras."""

    noise = 1.0

    def __init__(self, rng, seed):
        self.worths = rng.permutation([[0.5, 1.5], [0.8, 1.1], [1.1, 0.8], [1.5, 0.5]]).T.tolist()
        self.at_random = 0.525, 0.525
        self.begin(seed)

    def begin(self, seed):
        self.learner = dw.Chooser(seed=seed)

    def ask(self, era):
        ticket = self.learner.ask([0, 1, 2, 3])
        return ticket, self.worths[era][ticket.index]


class Rows(Options):
    def begin(self, seed):
        self.learner, self.rows = dw.Tracker(4, seed=seed), np.eye(4)

    def ask(self, era):
        ticket = self.learner.ask(candidates=self.rows)
        return ticket, self.worths[era][ticket.index]


class Ball:
    dim, noise = 4, 1.0

    def __init__(self, rng, seed):
        best = rng.normal(size=(2, self.dim))
        self.best, self.at_random = best / np.linalg.norm(best, axis=1, keepdims=True), (0.5, 0.5)
        self.learner = dw.Tracker(self.dim, seed=seed)

    def ask(self, era):
        ticket = self.learner.ask()
        return ticket, 1 + 0.5 * float(ticket.action.dot(self.best[era]))


class WideBall(Ball):
    """A random action shows a third of the signal that it does in `Ball`, so the noise is less."""

    dim, noise = 40, 0.3


class Knobs:
    noise = 1.0

    def __init__(self, rng, seed):
        first = rng.choice([-1, 1], 2) * rng.uniform(0.3, 0.6, 2)
        self.best, anywhere = [first, -first], rng.uniform(-1, 1, (2000, 2))
        self.at_random = [
            1.5 - 1.5 * np.exp(-np.square(anywhere - one).sum(1)).mean() for one in self.best
        ]
        self.learner = dw.Tuner([(-1, 1)] * 2, seed=seed)

    def ask(self, era):
        gap = (ticket := self.learner.ask()).action - self.best[era]
        return ticket, 1.5 * float(np.exp(-gap.dot(gap)))


PLAYERS = {"chooser": Options, "rows": Rows, "ball": Ball, "wide": WideBall, "tuner": Knobs}


# Each kind of outcome takes a worth, a uniform number and a normal one.
def measured(worth, u, z):
    return worth + 0.3 * z


def clicks(worth, u, z):
    return float(u < 0.15 * worth)


def sales(worth, u, z):
    return 40 * np.exp(0.6 * z) if u < 0.15 * worth else 0.0


def latency(worth, u, z):
    return -np.exp(0.3 * z) * (2 - worth) * (8 if u < 0.01 else 1)


def swing(t, rng):
    return np.sin(t / 150)


def by_batch(t, rng):
    return rng.normal(size=len(t))[t // 50]


def leaps(t, rng):
    return -1.0 * (t % 500 > 491)


class Scenario(NamedTuple):
    """`added(t, rng)` is added to all outcomes, and `factor(t, rng)` multiplies all worths."""

    outcome: Callable = measured
    due: Callable = lambda t, outcome: t
    added: Callable = lambda t, rng: 0 * t
    factor: Callable = lambda t, rng: 1 + 0 * t
    unit: Callable = lambda t: 1 + 0 * t
    has_switch: bool = False
    rounds: int = 6000
    limit: float = 0.2


def rare(outcome, **rest):
    return Scenario(outcome, rounds=24_000, limit=0.35, **rest)


def new_units(unit):
    return Scenario(unit=lambda t: unit ** (t > 6000), has_switch=True, rounds=18_000)


def events_first(timeout):
    return lambda t, outcome: t if outcome else t + timeout - t % 100 + 99


def events_last(t, outcome):
    return t + (outcome > 0) * (1 + t * 7919 % 400)


SCENARIOS = {
    "plain": Scenario(),
    "a switch": Scenario(has_switch=True),
    "clicks": rare(clicks),
    "sales": rare(sales),
    "latency with timeouts": Scenario(latency, rounds=12_000),
    # A level that all actions share says nothing about which is best.
    "a level that swings": Scenario(added=lambda t, rng: 50 + 3 * swing(t, rng)),
    "a level for each batch": Scenario(added=lambda t, rng: 3 * by_batch(t, rng)),
    "a level that leaps for eight rounds": Scenario(added=lambda t, rng: 20 * leaps(t, rng)),
    "the same, from a level of zero": Scenario(added=lambda t, rng: 20 * leaps(t, rng) - 1),
    "a level that leaps for good": Scenario(added=lambda t, rng: 1e4 * (t > 2900)),
    "a switch under a swing": Scenario(added=lambda t, rng: 3 * swing(t, rng), has_switch=True),
    "clicks that swing": rare(clicks, factor=lambda t, rng: 1 + 0.5 * swing(t / 3, rng)),
    # No event erases what was learned.
    "eight absurd rounds": Scenario(added=lambda t, rng: 1e9 * (abs(t - 2990.5) < 4)),
    "absurd first and once more": Scenario(added=lambda t, rng: 1e30 * np.isin(t, [0, 2990])),
    "an outage of clicks": rare(clicks, factor=lambda t, rng: 1.0 * (abs(t - 11_500) > 300)),
    "larger units and a switch": new_units(1e4),
    "smaller units and a switch": new_units(1e-4),
    # The order of telling does not change what is learned.
    "a steady delay": Scenario(due=lambda t, outcome: t + 100, has_switch=True),
    "sorted batches": Scenario(due=lambda t, outcome: t - t % 100 + 99, has_switch=True),
    "a fifth never told": Scenario(due=lambda t, outcome: t + 5 if t % 5 else None),
    "stragglers from before a switch": Scenario(
        due=lambda t, outcome: 3000 if t < 2000 and t % 4 == 0 else t, has_switch=True
    ),
    "latencies told as they end": Scenario(latency, lambda t, y: t + int(-10 * y), rounds=12_000),
    "clicks first, misses at a timeout": rare(clicks, due=events_first(200)),
    "sales first, zeros after a long timeout": rare(sales, due=events_first(3000)),
    "zeros first, sales late": rare(sales, due=events_last),
    "all at once": rare(sales, due=events_last, factor=lambda t, rng: 1 + 0.5 * swing(t / 3, rng)),
}


def limit(player, scenario):
    """What nine runs in ten stay under. A few thousand events teach little in 40 dimensions."""
    return 0.95 if player is WideBall and scenario.outcome in (clicks, sales) else scenario.limit


def figure(player, scenario, seed):
    """A switch comes after a third of the run."""
    rng, rounds = np.random.default_rng(seed), np.arange(scenario.rounds)
    player, lost = player(rng, seed), 0.0
    eras, late = scenario.has_switch & (3 * rounds > len(rounds)), Late(player.learner.tell)
    columns = eras.astype(int), scenario.added(rounds, rng), scenario.factor(rounds, rng)
    columns += scenario.unit(rounds), rng.random(len(rounds)), rng.normal(size=len(rounds))
    for t, (era, added, factor, unit, u, z) in enumerate(
        zip(*(one.tolist() for one in columns), strict=True)
    ):
        ticket, worth = player.ask(era)
        outcome = scenario.outcome(worth * factor, u, player.noise * z)
        late(ticket, -unit * (outcome + added), scenario.due(t, outcome))
        lost += (1.5 - worth) * (2 * t >= len(rounds))
    return lost / (len(rounds) / 2 * player.at_random[era])


def row(job):
    name, seeds = job
    figures = [
        [figure(one, SCENARIOS[name], seed) for seed in range(seeds)] for one in PLAYERS.values()
    ]
    cells = ("{:5.2f} {:4.2f}".format(*np.quantile(one, [0.5, 0.9])) for one in figures)
    return f"{name:40}" + "  ".join(cells)


if __name__ == "__main__":
    seeds, words = int(sys.argv[1]) if sys.argv[1:] else 20, sys.argv[2:] or [""]
    print(" " * 40 + "  ".join(f"{name:>10}" for name in PLAYERS))
    with Pool() as pool:
        jobs = [(name, seeds) for name in SCENARIOS if any(word in name for word in words)]
        print(*pool.imap(row, jobs), sep="\n")
