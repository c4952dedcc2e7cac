"""Tracker's regret over that of random play, on generated problems that never change."""

from concurrent.futures import ProcessPoolExecutor

import numpy as np
from generated import KINDS, Problem


def play(seed):
    problem = Problem(seed)
    found = problem.least_squares() < 0.02
    return problem.kind, problem.play(problem.tracker()), found, found and problem.is_solvable()


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        runs = list(pool.map(play, range(20_000, 21_000), chunksize=10))
    kinds, scores, once, always = map(np.array, zip(*runs, strict=True))
    print(f"{'':12} {'problems':>8} {'median':>7} {'worst':>6}")
    for kind in KINDS:
        own = scores[always & (kinds == kind)]
        print(f"{kind:12} {len(own):8} {np.median(own):7.3f} {own.max():6.2f}")
    for name, chosen in [("ten times out of ten", always), ("at the first attempt", once)]:
        above = (scores[chosen] > 0.5).sum()
        print(f"least squares finds the best {name} in {chosen.sum()}; {above} are above a half")
