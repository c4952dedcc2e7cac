"""Tracker's regret with default settings. `alone` runs only the standard problems, and `peer` only
those beside river, which is tuned on each in hindsight."""

import sys
from dataclasses import replace

import numpy as np
from peers import River, settings
from problems import OTHERS, STANDARD, regret

import driftwise as dw

SEEDS = 60


def ours(problem, **options):
    runs = [
        regret(dw.Tracker(problem.dim, seed=seed, **options), *problem.draw(seed))
        for seed in range(SEEDS)
    ]
    return np.mean(runs), np.std(runs, ddof=1) / np.sqrt(SEEDS)


def against_peer(problem):
    """Tuned on one draw and compared on ten, or on more if they are short."""
    draws = [problem.draw(seed) for seed in range(10 * max(1, 2000 // problem.rounds))]
    tuning = draws[: len(draws) // 10]
    noise = max(0.01, np.sqrt((1 - problem.edge) ** 2 / problem.dim + draws[0][2].var()))

    def mean(make, draws):
        runs = [regret(make(problem.dim, seed=seed), *draw) for seed, draw in enumerate(draws)]
        return np.mean(runs)

    best = min(settings(River, noise=noise), key=lambda make: mean(make, tuning))
    return mean(dw.Tracker, draws), mean(best, draws)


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
            print("{:36} {:8.0f} {:12.0f}".format(name, *against_peer(problem)), flush=True)
