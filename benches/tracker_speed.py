"""A step of Tracker from Python, beside Thompson samplers on other libraries' regressions."""

import numpy as np
from peers import BayesianBandits, River
from timing import race

import driftwise as dw

DIM, ROUNDS = 8, 5000


def stepping(learner, slopes):
    """The loss is read off one coordinate, since a NumPy product would be much of the step."""

    def work():
        for slope in slopes:
            learner.update(slope * learner.act().item(0))

    return work


if __name__ == "__main__":
    slopes = np.random.default_rng(0).uniform(-0.3, 1, ROUNDS).tolist()
    learners = {
        "Tracker": dw.Tracker(DIM, seed=0),
        "river": River(DIM, memory=300, spread=1),
        "bayesianbandits": BayesianBandits(DIM, memory=300, spread=1),
    }
    times = race(*(stepping(learner, slopes) for learner in learners.values()), repeats=7)
    for name, taken in zip(learners, times, strict=True):
        print(f"{name:16} {taken / ROUNDS * 1e6:6.1f} us a round, {taken / times[0]:5.1f}x")
