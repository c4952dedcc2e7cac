"""Tracker in many dimensions: its time beside one Kalman filter on BLAS.

Any arguments are the dimensions.
"""

import sys

import numpy as np
from scipy.linalg import blas
from timing import race, run

import driftwise as dw


def kalman(rows):
    """One filter, with no choice of action."""

    def work():
        mean, covariance = np.zeros(rows.shape[1]), np.eye(rows.shape[1], order="F")
        for row in rows:
            cross = covariance @ row
            variance = row @ cross + 1
            mean += cross * ((row[0] - row @ mean) / variance)
            blas.dger(-1 / variance, cross, cross, a=covariance, overwrite_a=True)

    return work


def candidates(rng, dim, count=100):
    """Twenty lists of rows whose variances along their principal axes fall as 1 / rank."""
    mixing = np.linalg.qr(rng.normal(size=(dim, dim)))[0] / np.sqrt(np.arange(1, dim + 1))
    pool = rng.normal(size=(20 * count, dim)) @ mixing.T * np.sqrt(dim)
    return pool + rng.normal(size=dim)


def choosing(dim, rounds, seed=0, switches=1):
    rng = np.random.default_rng(seed)
    pool, learner, regret = candidates(rng, dim), dw.Tracker(dim, seed=seed), 0.0
    for _ in range(switches + 1):
        means = pool @ rng.normal(size=dim)
        means /= means.std()
        for start in rng.integers(len(pool) - 100, size=rounds // (switches + 1)):
            mean = means[start + learner.choose(pool[start : start + 100])]
            learner.update(mean + rng.normal())
            regret += mean - means[start : start + 100].min()
    return regret


def speed(dim):
    rounds = 10**7 // dim
    env = dw.envs.Switching(dim, rounds, seed=1)
    ball, box = (
        taken / rounds
        for taken in race(
            run(lambda: dw.Tracker(dim, seed=0), env),
            run(lambda: dw.Tracker(dim, bounds=(-1, 1), seed=0), env),
            repeats=3,
        )
    )
    line = f"d = {dim}: ball {ball * 1e6:.1f} us, box {box * 1e6:.1f} us"
    if dim <= 512:
        filtered, listed = race(kalman(env.losses(0, 2000)), lambda: choosing(dim, 2000), repeats=3)
        line += f", one Kalman filter {filtered * 500:.1f} us, 100 candidates {listed * 500:.0f} us"
    print(line, flush=True)


if __name__ == "__main__":
    for dim in [int(word) for word in sys.argv[1:]] or [8, 32, 33, 128, 512, 5000, 100_000]:
        speed(dim)
