"""Tracker beside bayesianbandits, as a contextual bandit on real labelled data.

Each round shows a random row, the learner names a class, and it learns only whether it was right.
The classes' meanings are shuffled at equally spaced rounds. Regret counts the mistakes beyond those
of the least-squares classifier fitted to all the labels, which knows every shuffle.

The data come with scikit-learn and river, and are from the UCI Machine Learning Repository: Wine,
Breast Cancer Wisconsin, Optical Recognition of Handwritten Digits, and Image Segmentation.
Name some of `wine`, `cancer`, `segments` and `digits` to run only those. `retune` tunes the
peer again.
"""

import sys
from functools import partial

import numpy as np
from peer_search import tuned
from peers import BayesianBandits, bayesianbandits_twin
from river.datasets import ImageSegments
from sklearn import datasets

import driftwise as dw

ROUNDS, SHUFFLES, SEEDS, COMPONENTS = 6000, 3, 10, 8
GRID = {
    "memory": (30, 55, 100, 170, 300, 550, 1000, 3000, np.inf),
    "spread": (0.025, 0.05, 0.1, 0.17, 0.3, 0.8),
    "noise": (0.4, 0.8, 1.6),
}
START = {"memory": (100, 300), "spread": (0.025, 0.1, 0.3), "noise": (0.4, 1.6)}


def segments():
    rows, labels = zip(*ImageSegments(), strict=True)
    return np.array([list(row.values()) for row in rows]), np.unique(labels, return_inverse=True)[1]


def contexts(rows):
    """The leading principal components, and a constant."""
    spread = rows.std(axis=0)
    scores = np.linalg.svd((rows - rows.mean(axis=0))[:, spread > 0] / spread[spread > 0], False)[0]
    return np.c_[scores[:, :COMPONENTS] * np.sqrt(len(rows)), np.ones(len(rows))]


def draw(rows, labels, seed):
    """Each round's row, the right name for it, and how often the fitted classifier is right."""
    rng, classes = np.random.default_rng(seed), np.eye(labels.max() + 1)
    fitted = (rows @ np.linalg.lstsq(rows, classes[labels])[0]).argmax(axis=1)
    meaning, shown, right = rng.permutation(len(classes)), rng.integers(len(rows), size=ROUNDS), []
    for stretch in np.split(shown, SHUFFLES + 1):
        right.extend(meaning.argsort()[labels[stretch]])
        before = meaning
        while (meaning == before).all():
            meaning = rng.permutation(before)
    return rows[shown], np.array(right), np.sum(fitted[shown] == labels[shown])


def regret(make, seed, rows, right, total):
    classes = np.eye(right.max() + 1)
    learner = make(len(classes) * rows.shape[1], seed=seed)
    for row, answer in zip(rows, right, strict=True):
        hit = learner.choose(np.kron(classes, row)) == answer
        learner.update(-float(hit))
        total -= hit
    return total


def compare(name, rows, labels):
    """The peer is tuned on the very draws that both then play."""
    draws = [draw(rows, labels, seed) for seed in range(SEEDS)]
    shown, right, totals = (np.stack(part) for part in zip(*draws, strict=True))

    def regrets(make):
        return [regret(make, seed, *each) for seed, each in enumerate(draws)]

    theirs, setting = tuned(
        f"bayesianbandits: {name}",
        lambda best: regrets(partial(BayesianBandits, **dict(zip(GRID, best, strict=True)))),
        lambda many: totals[:, None] - bayesianbandits_twin(shown.swapaxes(0, 1), right.T, many),
        GRID,
        start=START,
    )
    return np.mean(regrets(dw.Tracker)), np.mean(theirs), setting


if __name__ == "__main__":
    print(f"{'':14} {'Tracker':>8} {'tuned peer':>11} {'ratio':>6}")
    for name, (rows, labels) in {
        "wine": datasets.load_wine(return_X_y=True),
        "cancer": datasets.load_breast_cancer(return_X_y=True),
        "segments": segments(),
        "digits": datasets.load_digits(return_X_y=True),
    }.items():
        if set(sys.argv[1:]) - {"retune"} and name not in sys.argv:
            continue
        ours, theirs, setting = compare(name, contexts(rows), labels)
        print(f"{name:14} {ours:8.0f} {theirs:11.0f} {ours / theirs:6.2f}", setting, flush=True)
