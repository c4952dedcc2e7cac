"""Tracker beside bayesianbandits, as a contextual bandit on real labelled data.

Each round shows a random row, the learner names a class, and it learns only whether it was right.
The classes' meanings are shuffled at equally spaced rounds. Regret counts the mistakes beyond those
of the least-squares classifier fitted to all the labels, which knows every shuffle.

The data come with scikit-learn and river, and are from the UCI Machine Learning Repository: Wine,
Breast Cancer Wisconsin, Optical Recognition of Handwritten Digits, and Image Segmentation.
Name some of `wine`, `cancer`, `segments` and `digits` to run only those.
"""

import sys

import numpy as np
from peers import BayesianBandits, settings
from river.datasets import ImageSegments
from sklearn import datasets

import driftwise as dw

ROUNDS, SHUFFLES, SEEDS, COMPONENTS = 6000, 3, 10, 8


def segments():
    rows, labels = zip(*ImageSegments(), strict=True)
    return np.array([list(row.values()) for row in rows]), np.unique(labels, return_inverse=True)[1]


def contexts(rows):
    """The leading principal components, and a constant."""
    spread = rows.std(axis=0)
    scores = np.linalg.svd((rows - rows.mean(axis=0))[:, spread > 0] / spread[spread > 0], False)[0]
    return np.c_[scores[:, :COMPONENTS] * np.sqrt(len(rows)), np.ones(len(rows))]


def regret(make, rows, labels, seed):
    rng, classes = np.random.default_rng(seed), np.eye(labels.max() + 1)
    fitted = (rows @ np.linalg.lstsq(rows, classes[labels])[0]).argmax(axis=1)
    learner, total = make(len(classes) * rows.shape[1], seed=seed), 0
    meaning = rng.permutation(len(classes))
    for stretch in np.split(rng.integers(len(rows), size=ROUNDS), SHUFFLES + 1):
        for row in stretch:
            right = meaning[learner.choose(np.kron(classes, rows[row]))] == labels[row]
            learner.update(-float(right))
            total += int(fitted[row] == labels[row]) - right
        before = meaning
        while (meaning == before).all():
            meaning = rng.permutation(before)
    return total


def compare(rows, labels):
    def mean(make):
        return np.mean([regret(make, rows, labels, seed) for seed in range(SEEDS)])

    peers = settings(BayesianBandits, (None, 1000, 300, 100), (0.1, 0.3, 0.8), noise=0.4)
    best = min(peers, key=lambda make: regret(make, rows, labels, 0))
    return mean(dw.Tracker), mean(best)


if __name__ == "__main__":
    print(f"{'':14} {'Tracker':>8} {'tuned peer':>11} {'ratio':>6}")
    for name, (rows, labels) in {
        "wine": datasets.load_wine(return_X_y=True),
        "cancer": datasets.load_breast_cancer(return_X_y=True),
        "segments": segments(),
        "digits": datasets.load_digits(return_X_y=True),
    }.items():
        if sys.argv[1:] and name not in sys.argv:
            continue
        ours, theirs = compare(contexts(rows), labels)
        print(f"{name:14} {ours:8.0f} {theirs:11.0f} {ours / theirs:6.2f}", flush=True)
