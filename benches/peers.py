"""Other libraries' Bayesian regressions as Thompson samplers with our protocol."""

import itertools
from functools import partial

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
        smoothing = None if memory is None else 1 - 1 / memory
        self.model = BayesianLinearRegression(1, (memory or 1) / noise**2, smoothing)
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

        forgetting = memory and StabilizedForgetting(1 - 1 / memory)
        self.axes = np.eye(dim)
        self.model = NormalRegressor(
            1 / spread**2, 1 / (noise * spread) ** 2, forgetting=forgetting, random_state=seed
        )

    def draw(self):
        return self.model.sample(self.axes)[0]

    def update(self, loss):
        self.model.partial_fit(self.action[None], np.array([loss]))


def settings(peer, memories=(None, 3000, 1000, 300, 100, 30), spreads=(0.6, 1.2), **fixed):
    """Twelve makers, each a function of the dimension and the seed."""
    pairs = itertools.product(memories, spreads)
    return [partial(peer, memory=memory, spread=spread, **fixed) for memory, spread in pairs]
