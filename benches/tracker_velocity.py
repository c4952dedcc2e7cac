"""Would a filter that also tracks velocity follow drift better? Both are tuned in hindsight, and
see the same random actions. The figure is the mean squared error of the loss vector."""

import itertools

import numpy as np
from problems import OTHERS, STANDARD, unit


def errors(problem, settings):
    """One filter for each setting: the variances of its steps in position and in velocity."""
    (means, losses, _), dim = problem.draw(0), problem.dim
    actions = np.c_[unit(np.random.default_rng(1), *means.shape), np.zeros_like(means)]
    move = np.eye(2 * dim) + 0.999 * np.eye(2 * dim, k=dim) - np.diag([0] * dim + [1e-3] * dim)
    added = np.array([np.diag(np.repeat(pair, dim)) for pair in settings])
    mean, covariance = np.zeros((len(settings), 2 * dim)), added + np.diag([0.1] * dim + [0] * dim)
    noise, total = (1 - problem.edge) ** 2 / dim, 0.0
    for truth, loss, x in zip(means, losses, actions, strict=True):
        total += ((mean[:, :dim] - truth) ** 2).sum(axis=1) / len(means)
        cross = covariance @ x
        gain = cross / (cross @ x + noise)[:, None]
        mean = (mean + gain * (loss @ x[:dim] - mean @ x)[:, None]) @ move.T
        covariance = move @ (covariance - gain[:, :, None] * cross[:, None]) @ move.T + added
    return total


if __name__ == "__main__":
    settings = np.array([*itertools.product(np.logspace(-9, -3, 19), [0, 1e-12, 1e-10, 1e-8])])
    print(f"{'':20} {'position':>9} {'and velocity':>13}")
    for name in ("drift, pace 16", "weak drift, pace 4", "d = 4, rotation"):
        found = errors(OTHERS.get(name) or STANDARD[name][0], settings)
        still = settings[:, 1] == 0
        print(f"{name:20} {found[still].min():9.5f} {found[~still].min():13.5f}")
