"""Tuner, untuned: its regret and time beside its peers', and how well it knows itself.

`spsa`, `packages`, `shapes`, `estimates` or `speed` runs that part alone. `retune` tunes SPSA
again.
"""

import sys
import time
from collections import defaultdict
from functools import partial

import generated_knobs
import knob_peers as peers
import knobs
import numpy as np
from timing import race, run

import driftwise as dw

SEEDS, OTHER_SEEDS = range(6), range(100, 103)


def tuner(dim, seed):
    return dw.Tuner(bounds=(-np.ones(dim), 1), seed=seed)


def regret(make, problem, seed):
    return knobs.play(make(problem.best.shape[1], seed), problem)


def geometric_mean(ratios):
    return np.exp(np.log(ratios).mean())


def spsa():
    ratios = []
    for problem in knobs.KNOBS:
        tuning = dict(enumerate(map(problem, OTHER_SEEDS)))
        scored = {seed: problem(seed) for seed in SEEDS}
        theirs, setting = peers.tuned_spsa(problem.__name__, tuning, scored)
        own = [regret(tuner, each, seed) for seed, each in scored.items()]
        ratios.append(np.mean(own) / np.mean(theirs))
        cells = (
            f"{np.mean(each):8.1f} +-{np.std(each, ddof=1) / 6**0.5:6.1f}" for each in (own, theirs)
        )
        print(f"{problem.__name__:9}", *cells, f"{ratios[-1]:5.2f}", setting, flush=True)
    print(f"geometric mean {geometric_mean(ratios):.2f}\n")


class Timed:
    """Adds up the time inside a learner's calls."""

    def __init__(self, learner, laps):
        self.learner, self.laps = learner, laps

    def act(self):
        self.started = time.perf_counter()
        setting = self.learner.act()
        self.started -= time.perf_counter()
        return setting

    def update(self, loss):
        self.started += time.perf_counter()
        self.learner.update(loss)
        self.laps.append(time.perf_counter() - self.started)


def packages():
    """Optuna's rounds take longer and longer, so it plays only the first thousand."""
    for rounds, seeds, rivals in [(1000, 2, [peers.CMA, peers.Optuna]), (None, 6, [peers.CMA])]:
        laps = {make: [] for make in [tuner, *rivals]}
        print(f"{rounds or 'all'} rounds:", *(make.__name__ for make in laps))
        for problem in knobs.KNOBS:
            cells = defaultdict(float)
            for seed, whole in enumerate(map(problem, range(seeds))):
                part = whole._replace(best=whole.best[:rounds], luck=whole.luck[:rounds])
                for make, own in laps.items():
                    learner = Timed(make(part.best.shape[1], seed), own)
                    cells[make] += knobs.play(learner, part) / seeds
            print(f"{problem.__name__:9}", *(f"{cell:9.1f}" for cell in cells.values()), flush=True)
        print("us a round", *(f"{np.mean(own) * 1e6:8.1f}" for own in laps.values()), "\n")


def shapes():
    """The peer is tuned on the very problem that it then plays, with other probes."""
    ratios = defaultdict(list)
    for seed in range(1008, 1148):
        problem = generated_knobs.generate(seed)
        (theirs,), _ = peers.tuned_spsa(f"generated {seed}", {0: problem}, {seed: problem})
        for name in (problem.expected.__name__, "all"):
            ratios[name].append(regret(tuner, problem, seed) / theirs)
    for name, each in sorted(ratios.items()):
        won = np.mean(np.less(each, 1))
        print(f"{name:13} {len(each):3} {geometric_mean(each):5.2f}", end=", ")
        print(f"lower in {won:4.0%}, worst {max(each):.1f}")


def estimates():
    """Two knobs matter, and two do not."""
    stretch = np.diag([1.0, 1, 0, 0])
    for name, shape, rounds, step in [
        ("still", knobs.bowl, 300, 0),
        ("still", knobs.bowl, 3000, 0),
        ("still", knobs.bowl, 20_000, 0),
        ("drifting", knobs.bowl, 10_000, 0.005),
        ("lopsided", generated_knobs.wall, 3000, 0),
    ]:
        found = []
        for seed in range(100, 200):
            rng, learner = np.random.default_rng(seed), tuner(4, seed)
            best = knobs.walking(rng, rounds, 4, step)
            knobs.play(learner, knobs.make(rng, best, 0.2, stretch=stretch, expected=shape))
            for (_, (low, high), matters), truth in zip(
                learner.estimate().values(), best[-1], strict=True
            ):
                found.append((low <= truth <= high, (high - low) / 2, matters))
        covers, width, matters = np.reshape(found, (-1, 2, 2, 3)).transpose(3, 1, 0, 2)
        print(
            f"{name:9} {rounds:6}: covers {covers[0].mean():.1%}, median width"
            f" {np.median(width[0]):.0%} of the range, finds {matters[0].mean():.0%},"
            f" and {matters[1].mean():.1%} falsely"
        )


def speed():
    """The losses are those of an earlier run with the same seed, so only the learner is timed."""

    def stepping(make, losses):
        def work():
            learner = make()
            for loss in losses:
                learner.act()
                learner.update(loss)

        return work

    def with_tickets(make, losses):
        def work():
            learner = make()
            for loss in losses:
                learner.tell(learner.ask(), loss)

        return work

    print("knobs, and us a round: arrays, dicts, dicts with tickets, simulate, observe")
    for dim in (1, 4, 8, 9, 20, 100):
        rounds = 20_000 if dim < 100 else 4000
        bowl, learner, settings, losses = dw.envs.Bowl(dim, rounds, seed=0), tuner(dim, 0), [], []
        for t in range(rounds):
            settings.append(learner.act())
            losses.append(bowl.loss(t, settings[-1]))
            learner.update(losses[-1])
        arrays = partial(tuner, dim, 0)
        named = partial(dw.Tuner, {f"knob {place}": (-1, 1) for place in range(dim)}, seed=0)
        log = np.array(settings), np.array(losses)
        times = race(
            stepping(arrays, losses),
            stepping(named, losses),
            with_tickets(named, losses),
            run(arrays, bowl),
            lambda arrays=arrays, log=log: arrays().observe(*log),
        )
        print(f"{dim:4}", *(f"{seconds / rounds * 1e6:7.2f}" for seconds in times))


if __name__ == "__main__":
    for part in (speed, spsa, packages, shapes, estimates):
        if part.__name__ in (set(sys.argv[1:]) - {"retune"} or [part.__name__]):
            part()
