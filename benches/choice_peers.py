"""Peers for `Chooser`, in NumPy. Each plays many settings at once, and returns their regrets.

They are told the mean and the deviation of a problem's rewards, which `Chooser` is not.
"""

from functools import partial

import numpy as np
import peer_search

# The memory is in rounds.
DISCOUNTED = {
    "grid": {
        "rule": ("UCB", "Thompson"),
        "memory": (30, 55, 100, 170, 300, 550, 1000, 1700, 3000, 5500, 10_000, 30_000, np.inf),
        "width": (0.11, 0.15, 0.2, 0.27, 0.35, 0.45, 0.6, 0.8, 1.0),
    },
    "start": {
        "memory": (100, 300, 1000, 3000, 10_000, 30_000, np.inf),
        "width": (0.2, 0.35, 0.6, 1.0),
    },
}
# A coefficient's first variance is `prior` to the power log10(columns): 0.1 shares a variance of 1
# among the columns, and 1 gives that to each. It gains the share `drift` of this in a round.
LINEAR = {
    "grid": {
        "drift": (0, 1e-6, 1e-5, 3e-5, 1e-4, 3e-4, 1e-3),
        "width": (0.18, 0.25, 0.35, 0.5, 0.7, 1.0, 1.4, 2.0),
        "prior": (0.1, 0.18, 0.32, 0.56, 1.0),
    },
    "start": {"drift": (0, 1e-5, 1e-4, 1e-3), "width": (0.25, 0.5, 1.0, 2.0), "prior": (0.1, 1.0)},
}


def standard(values, axis=None):
    spread = values.std(axis)
    return (values - values.mean(axis)) / np.where(spread > 0, spread, 1)


def discounted(problem, seeds, settings):
    """UCB or Thompson sampling that forgets. The result has a row for each seed."""
    rewards = np.stack([standard(problem(seed).reward).astype("f4") for seed in seeds], axis=1)
    rule, memory, width = (np.array(column)[:, None] for column in zip(*settings, strict=True))
    samples = rule == "Thompson"
    rng, keep = np.random.default_rng(0), 1 - 1 / memory
    sums, counts = np.zeros((2, len(seeds), len(settings), rewards.shape[2]))
    runs, rules = np.indices(sums.shape[:2])
    picks, plays = np.empty((len(rewards), *runs.shape), "i2"), 0
    for round_, reward in enumerate(rewards):
        plays = keep * plays + 1
        draws = rng.standard_normal((len(seeds), 1, sums.shape[2]))
        bonus = width * np.where(samples, draws, np.sqrt(np.log(1 + plays)))
        weight = counts + 1
        picks[round_] = pick = ((sums + bonus * np.sqrt(weight)) / weight).argmax(axis=2)
        sums *= keep
        counts *= keep
        sums[runs, rules, pick] += reward[runs, pick]
        counts[runs, rules, pick] += 1
    return [list(map(problem(seed).regret, picks[:, at].T)) for at, seed in enumerate(seeds)]


def columns(contexts):
    """Standardised numbers, a standardised column for each category, and a constant."""
    found = []
    for key in contexts[0]:
        values = np.array([context[key] for context in contexts])
        found.append(values[:, None] == np.unique(values) if values.dtype.kind == "U" else values)
    return np.c_[standard(np.column_stack(found).astype(float), 0), np.ones(len(contexts))]


def linear_run(problem, settings):
    rows, rewards = columns(problem.contexts), standard(problem.reward)
    (drift, width, prior), rules = np.array(settings).T[..., None], np.arange(len(settings))
    count, identity = rewards.shape[1], np.eye(rows.shape[1])
    prior = (1 / len(identity)) ** -np.log10(prior)
    means = np.zeros((len(settings), count, len(identity)))
    covariances = prior[..., None, None] * np.tile(identity, (count, 1, 1))
    # An option's drift is added to its covariance only when it is played.
    last, picks = np.zeros((len(settings), count)), []
    for round_, (row, is_absent) in enumerate(zip(rows, np.isnan(problem.mean), strict=True)):
        drifted = prior * drift * (round_ - last)
        cross = (covariances.reshape(-1, len(row)) @ row).reshape(means.shape)
        cross += drifted[..., None] * row
        expected, variance = means @ row, cross @ row
        pick = np.where(is_absent, -np.inf, expected + width * np.sqrt(variance)).argmax(axis=1)
        at = rules, pick
        gain = cross[at] / (variance[at] + 1)[:, None]
        means[at] += gain * (rewards[round_, pick] - expected[at])[:, None]
        covariances[at] += (
            drifted[at][:, None, None] * identity - gain[:, :, None] * cross[at][:, None]
        )
        last[at] = round_
        picks.append(pick)
    return list(map(problem.regret, np.transpose(picks)))


def linear(problem, seeds, settings):
    """LinUCB with drift: a Kalman filter for each option, on the context."""
    return [linear_run(problem(seed), settings) for seed in seeds]


def tuned(peer, space, problem, seeds):
    """The regret on each seed of the setting that is best on those very seeds, and that setting.

    Runs are so noisy that a wider grid, searched on other seeds, often picks a worse setting.
    """
    regrets = partial(peer, problem, range(seeds))
    name = f"{peer.__name__}: {problem.__name__}"
    return peer_search.tuned(name, lambda best: regrets([best]), regrets, **space)
