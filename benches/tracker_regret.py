"""Tracker's regret with default settings. `alone` runs only the standard problems, and `peer` only
those beside river, which is tuned on each in hindsight. `retune` tunes it again."""

import sys
from dataclasses import replace
from functools import partial

import numpy as np
from peer_search import tuned
from peers import River, river_twin
from problems import OTHERS, STANDARD, regret

import driftwise as dw

SEEDS = 60
GRID = {
    "memory": (10, 17, 30, 55, 100, 170, 300, 550, 1000, 3000, 10_000, np.inf),
    "spread": (0.3, 0.42, 0.6, 0.85, 1.2),
}
START = {"memory": (30, 100, 300, 1000, np.inf), "spread": (0.6,)}


def ours(problem, **options):
    runs = [
        regret(dw.Tracker(problem.dim, seed=seed, **options), *problem.draw(seed))
        for seed in range(SEEDS)
    ]
    return np.mean(runs), np.std(runs, ddof=1) / np.sqrt(SEEDS)


def against_peer(name, problem):
    """On ten draws, or on more if they are short. The peer is tuned on those very draws."""
    draws = [problem.draw(seed) for seed in range(10 * max(1, 2000 // problem.rounds))]
    noise = max(0.01, np.sqrt((1 - problem.edge) ** 2 / problem.dim + draws[0][2].var()))

    def regrets(make):
        return [regret(make(seed=seed), *draw) for seed, draw in enumerate(draws)]

    theirs, setting = tuned(
        f"river: {name}",
        lambda best: regrets(partial(River, problem.dim, *best, noise=noise)),
        partial(river_twin, draws, noise),
        GRID,
        start=START,
    )
    return np.mean(regrets(partial(dw.Tracker, problem.dim))), np.mean(theirs), setting


def alone():
    print(f"{'':20} {'regret':>12} {'over offset=False':>18} {'with a baseline':>16}")
    for name, problem in STANDARD.items():
        (mean, error), (told, _) = ours(problem), ours(problem, offset=False)
        shifted, _ = ours(replace(problem, added="offset"))
        ratios = f"{mean / told:17.2f}x {shifted / told:15.2f}x"
        print(f"{name:20} {mean:6.0f} +-{error:3.0f} {ratios}", flush=True)


if __name__ == "__main__":
    if "peer" not in sys.argv:
        alone()
    if "alone" not in sys.argv:
        print(f"{'':36} {'Tracker':>8} {'tuned river':>12}")
        for name, problem in OTHERS.items():
            print(
                "{:36} {:8.0f} {:12.0f}  {}".format(name, *against_peer(name, problem)), flush=True
            )
