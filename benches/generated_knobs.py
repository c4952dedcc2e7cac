"""Random problems for `Tuner`, of many shapes. Its constants were chosen on seeds below 1000."""

import numpy as np
from knobs import (
    Knobs,
    added,
    bowl,
    funnel,
    hill,
    jumping,
    lost_revenue,
    multiplied,
    offset,
    rotated,
    sold,
    walking,
)


def cone(x, best, stretch):
    return np.sqrt(bowl(x, best, stretch))


def basin(x, best, stretch):
    square = bowl(x, best, stretch)
    return square * (square + 0.1)


def wall(x, best, stretch):
    """Gentle on one side and exponential on the other, as a queue near its capacity."""
    u = 2 * offset(x, best, stretch)
    return (np.exp(u) - u - 1).sum(-1) / 2


def banana(x, best, stretch):
    u = offset(x, best, stretch)
    return u[..., 0] ** 2 + ((u[..., 1:] + u[..., :1] ** 2) ** 2).sum(-1)


def kink(x, best, stretch):
    u = offset(x, best, stretch)
    return np.maximum(1.5 * u, -0.4 * u).sum(-1)


def missed_sales(x, best, stretch):
    return -1 / (1 + bowl(x, best, stretch))


def bought(expected, x, luck):
    """`luck` holds the basket over the best rate of sales, and a uniform number over that rate."""
    return -luck[0] * (luck[1] < -expected)


SHAPES = [bowl, hill, funnel, cone, basin, wall, banana, kink, missed_sales, lost_revenue]


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def path(rng, horizon, dim, reach):
    kind = rng.choice(["still", "jumps", "walk", "cycle"], p=[0.25, 0.35, 0.25, 0.15])
    if kind == "still" or horizon < 1000:
        return jumping(rng, horizon, dim, 0, reach)
    if kind == "jumps":
        return jumping(rng, horizon, dim, rng.integers(1, 2 + horizon // 2500), reach)
    if kind == "walk":
        return walking(rng, horizon, dim, log_uniform(rng, 0.001, 0.015)) * reach / 0.7
    angles = np.arange(horizon)[:, None] * rng.uniform(0.5, 1.5, dim) * log_uniform(rng, 1e-4, 1e-3)
    return reach * np.sin(rng.uniform(0, 6.3, dim) + angles)


def scatter(rng, horizon):
    """Of mean zero, and of deviation about one."""
    kind = rng.choice(["normal", "tails", "skewed", "timeouts"], p=[0.64, 0.12, 0.12, 0.12])
    if kind == "tails":
        return rng.standard_t(2.5, horizon) / 1.5
    if kind == "skewed":
        return (rng.lognormal(0, 1, horizon) - np.exp(0.5)) / 2.16
    if kind == "timeouts":
        return rng.normal(0, 0.3, horizon) + 10 * ((rng.random(horizon) < 0.01) - 0.01)
    return rng.normal(size=horizon)


def baseline(rng, horizon, noise):
    kind = rng.choice(["none", "walk", "cycle", "steps"], p=[0.5, 0.2, 0.15, 0.15])
    if kind == "walk":
        return np.cumsum(rng.normal(0, noise * log_uniform(rng, 0.01, 0.5), horizon))
    if kind == "cycle":
        return 10 * noise * np.sin(np.arange(horizon) / log_uniform(rng, 50, 1000))
    if kind == "steps":
        return 10 * noise * jumping(rng, horizon, 1, horizon // 2000)[:, 0]
    return np.zeros(horizon)


def generate(seed):
    rng = np.random.default_rng([seed, 14])
    shape = ([bowl] * 4 + SHAPES)[seed % 14]
    dim = int(rng.choice([1, 2, 2, 3, 3, 4, 4, 5, 6, 8, 12, 20]))
    horizon = int(rng.choice([400, 3000, 10_000, 20_000], p=[0.15, 0.15, 0.3, 0.4]))
    if shape is lost_revenue:
        luck = np.c_[np.zeros(30_000), rng.random(30_000)]
        return Knobs(path(rng, 30_000, 1, 0.55), np.eye(1), luck, shape, sold)
    if shape is missed_sales:
        dim, horizon = min(dim, 3), 30_000
    stretch = np.diag(rng.permutation(np.geomspace(1, rng.uniform(0.2, 1), dim)))
    kind, reach = rng.choice(["plain", "valley", "edge", "idle"], p=[0.4, 0.3, 0.15, 0.15]), 0.7
    if kind == "valley":
        stretch = rotated(rng, dim, log_uniform(rng, 3, 200)) / 2
    elif kind == "edge" and shape is not banana:
        reach = 1.4
    elif kind == "idle":
        stretch[(dim + 1) // 2 :] = 0
    stretch *= log_uniform(rng, 0.7, 2.5) / (np.sqrt(max(dim / 2, 1)) if shape is hill else 1)
    best = path(rng, horizon, dim, reach)
    if shape is missed_sales:
        rate, spread = log_uniform(rng, 0.02, 0.3), rng.choice([0, 0.6])
        baskets = rng.lognormal(-(spread**2) / 2, spread, horizon)
        return Knobs(best, stretch, np.c_[baskets, rng.random(horizon)] / rate, shape, bought)
    noise = log_uniform(rng, 0.01, 0.4 if horizon > 1000 else 0.1)
    if rng.random() < 0.2:
        luck = np.c_[np.ones(horizon), rng.normal(0, noise, horizon)]
        return Knobs(best, stretch, luck, shape, multiplied)
    luck = np.c_[5 + baseline(rng, horizon, noise), noise * scatter(rng, horizon)]
    return Knobs(best, stretch, luck, shape, added)
