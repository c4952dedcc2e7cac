"""Other libraries' Bayesian regressions as Thompson samplers with our protocol.

A search through the libraries would be very slow, so each has a twin, which does the same
arithmetic in NumPy on many runs at once. Twins only choose a setting: the figures are the
libraries' own.
"""

import numpy as np


class Sampler:
    def act(self):
        drawn = self.draw()
        self.action = drawn / -np.sqrt(drawn @ drawn)
        return self.action

    def choose(self, candidates):
        index = int((candidates @ self.draw()).argmin())
        self.action = candidates[index]
        return index


class River(Sampler):
    """river's discounted regression. It has no sampler, so this draws from its precision."""

    def __init__(self, dim, memory, spread, seed=0, noise=0.2):
        from river.linear_model import BayesianLinearRegression

        self.dim, self.spread, self.rng = dim, spread, np.random.default_rng(seed)
        # With smoothing river keeps a weighted mean, not a sum; beta scales it back.
        smoothing = 1 - 1 / memory if memory < np.inf else None
        self.model = BayesianLinearRegression(1, (memory if smoothing else 1) / noise**2, smoothing)
        self.model.learn_one(dict.fromkeys(range(dim), 0.0), 0.0)

    def draw(self):
        dim, model = self.dim, self.model
        precision = model._ss_arr[:dim, :dim] + 1e-6 * np.eye(dim)
        jitter = np.linalg.cholesky(precision) @ self.rng.standard_normal(dim)
        return np.linalg.solve(precision, model._eta_arr[:dim] + self.spread * jitter)

    def update(self, loss):
        self.model.learn_one(dict(enumerate(self.action.tolist())), loss)


class BayesianBandits(Sampler):
    """bayesianbandits' normal regression, with its stabilised forgetting."""

    def __init__(self, dim, memory, spread, seed=0, noise=0.2):
        from bayesianbandits import NormalRegressor, StabilizedForgetting

        forgetting = StabilizedForgetting(1 - 1 / memory) if memory < np.inf else None
        self.axes = np.eye(dim)
        self.model = NormalRegressor(
            1 / spread**2, 1 / (noise * spread) ** 2, forgetting=forgetting, random_state=seed
        )

    def draw(self):
        return self.model.sample(self.axes)[0]

    def update(self, loss):
        self.model.partial_fit(self.action[None], np.array([loss]))


def river_twin(draws, noise, settings):
    """The regret of `River` on each draw of a problem, for each memory and spread."""
    means, losses, added = (np.stack(part, axis=1) for part in zip(*draws, strict=True))
    rounds, seeds, dim = means.shape
    memory, spread = np.array(settings).T[..., None]
    normals = [np.random.default_rng(seed).standard_normal((rounds, dim)) for seed in range(seeds)]
    keep, sums = 1 - 1 / memory, np.zeros((seeds, len(settings), dim))
    precision = keep[..., None] * np.tile(np.eye(dim), (seeds, 1, 1, 1))
    total = np.linalg.norm(means, axis=2).sum(axis=0)[:, None]
    for mean, loss, extra, normal in zip(means, losses, added, np.stack(normals, 1), strict=True):
        padded = precision + 1e-6 * np.eye(dim)
        jitter = np.vecdot(np.linalg.cholesky(padded), normal[:, None, None])
        drawn = np.linalg.solve(padded, (sums + spread * jitter)[..., None])[..., 0]
        action = drawn / -np.sqrt(np.vecdot(drawn, drawn))[..., None]
        total = total + np.vecdot(action, mean[:, None])
        seen, weighted = np.vecdot(action, loss[:, None]) + extra[:, None], action / noise**2
        sums = keep * sums + seen[..., None] * weighted
        precision *= keep[..., None]
        precision += weighted[..., None] * action[..., None, :]
    return total


def bayesianbandits_twin(rows, right, settings):
    """How often `BayesianBandits` names the right class, for each memory, spread and noise.

    `rows` and `right` are indexed by round and seed. Classes share no coefficients, so each has its
    own small regression.
    """
    memory, spread, noise = np.array(settings).T[..., None]
    shape, dim = (right.shape[1], len(settings), right.max() + 1), rows.shape[2]
    rngs, keep = list(map(np.random.default_rng, range(shape[0]))), (1 - 1 / memory)[..., None]
    sums, squares = np.zeros((*shape, dim)), np.zeros((*shape, dim, dim))
    ridge = noise[..., None, None] ** 2 * np.eye(dim)
    (runs, rules), hits = np.indices(shape[:2]), 0
    for row, answer in zip(rows[:, :, None], right, strict=True):
        normal = np.array([rng.standard_normal((1, shape[2], 1, dim)) for rng in rngs])
        precision = squares + ridge
        jitter = (noise * spread)[..., None] * np.vecdot(np.linalg.cholesky(precision), normal)
        drawn = np.linalg.solve(precision, (sums + jitter)[..., None])[..., 0]
        pick = np.vecdot(drawn, row[:, None]).argmin(axis=2)
        hits += (hit := pick == answer[:, None])
        sums *= keep
        squares *= keep[..., None]
        sums[runs, rules, pick] -= hit[..., None] * row
        squares[runs, rules, pick] += row[..., None] * row[..., None, :]
    return hits
