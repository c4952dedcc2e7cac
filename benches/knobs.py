"""Problems whose best setting lies inside the box [-1, 1]^d, and moves. Lower losses are better.

Each takes a seed and gives a `Knobs`. `play(tuner, problem)` gives the regret.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Knobs(NamedTuple):
    """`expected(x, best, stretch)` and `observed(expected, x, luck)` take one x, or many."""

    best: np.ndarray  # (T, d)
    stretch: np.ndarray  # (d, d)
    luck: np.ndarray  # (T, 2): the baseline and the noise
    expected: Callable
    observed: Callable


def play(tuner, problem):
    best, stretch, luck, expected, observed = problem
    played = np.empty_like(best)
    for t, (target, row) in enumerate(zip(best, luck, strict=True)):
        played[t] = x = tuner.act()
        tuner.update(observed(expected(x, target, stretch), x, row))
    return float(
        np.sum(expected(played, best, stretch) - expected(best.clip(-1, 1), best, stretch))
    )


def offset(x, best, stretch):
    return (x - best) @ stretch.T


def bowl(x, best, stretch):
    return np.square(offset(x, best, stretch)).sum(-1)


def hill(x, best, stretch):
    return 1 - np.exp(-bowl(x, best, stretch))


def funnel(x, best, stretch):
    return np.log1p(bowl(x, best, stretch))


def lost_revenue(x, best, stretch):
    """The price is 0.6 + x / 2, and demand is logistic."""
    price, ideal = 0.6 + x[..., 0] / 2, 0.6 + best[..., 0] / 2
    return -price / (1 + np.exp(4 * price / ideal - 4 - np.log(3)))


def added(expected, x, luck):
    return expected + luck[0] + luck[1]


def multiplied(expected, x, luck):
    return (expected + luck[0]) * np.exp(luck[1])


def sold(expected, x, luck):
    price = 0.6 + x[..., 0] / 2
    return -price * (luck[1] * price < -expected)


def jumping(rng, horizon, dim, count, reach=0.7):
    return rng.uniform(-reach, reach, (count + 1, dim))[np.arange(horizon) * (count + 1) // horizon]


def walking(rng, horizon, dim, step):
    return 0.7 * np.sin(
        rng.uniform(0, 6.3, dim) + np.cumsum(rng.normal(0, step, (horizon, dim)), 0)
    )


def rotated(rng, dim, condition):
    return (
        2
        * np.geomspace(1, condition**-0.5, dim)[:, None]
        * np.linalg.qr(rng.normal(size=(dim, dim)))[0]
    )


def make(rng, best, noise, baseline=3.0, stretch=None, expected=bowl, observed=added):
    luck = np.c_[np.broadcast_to(baseline, len(best)), rng.normal(0, noise, len(best))]
    return Knobs(
        best, np.eye(best.shape[1]) if stretch is None else stretch, luck, expected, observed
    )


T = 20_000


def still(seed):
    rng = np.random.default_rng(seed)
    return make(rng, jumping(rng, T, 4, 0), 0.2)


def jumps(seed):
    rng = np.random.default_rng(seed)
    return make(rng, jumping(rng, T, 4, 6), 0.2)


def walk(seed):
    rng = np.random.default_rng(seed)
    return make(rng, walking(rng, T, 4, 0.01), 0.2)


def valley(seed):
    rng = np.random.default_rng(seed)
    baseline = 10 + np.cumsum(rng.normal(0, 0.01, T))
    return make(rng, jumping(rng, T, 6, 3), 0.1, baseline, rotated(rng, 6, 100))


def price(seed):
    rng, horizon = np.random.default_rng(seed), 50_000
    luck = np.c_[np.zeros(horizon), rng.random(horizon)]
    return Knobs(jumping(rng, horizon, 1, 4, 0.55), np.eye(1), luck, lost_revenue, sold)


def circling(seed):
    rng = np.random.default_rng(seed)
    angle = rng.uniform(0, 6.3) + np.arange(T) * 4 * np.pi / T
    return make(rng, 0.6 * np.c_[np.cos(angle), np.sin(angle)], 0.1, 0.0, 2 * np.eye(2), hill)


def wide(seed):
    rng = np.random.default_rng(seed)
    return make(rng, walking(rng, T, 20, 0.003), 0.2, stretch=np.diag(np.geomspace(0.3, 1, 20)))


def short(seed):
    rng = np.random.default_rng(seed)
    return make(rng, jumping(rng, 300, 3, 0), 0.03, 1.0, rotated(rng, 3, 10), funnel, multiplied)


def edge(seed):
    """The best value of some knobs is at an end of their range."""
    rng = np.random.default_rng(seed)
    return make(rng, jumping(rng, T, 5, 4, reach=1.5), 0.2)


KNOBS = [still, jumps, walk, valley, price, circling, wide, short, edge]
