"""Claims about random runs, tested at a stated rate of false alarms.

`DRIFTWISE_TEST_SEED=1 pytest` runs every such test on other seeds.
"""

import itertools
import math
import os

import numpy as np

FALSE_ALARMS = 1e-3
FIRST = 10_000 * int(os.environ.get("DRIFTWISE_TEST_SEED", "0"))


def too_many(exceeding, seeds):
    """The fewest bad seeds that chance puts before `seeds` good ones only as a false alarm."""
    chance = 1.0
    for bad in itertools.count():
        if chance <= FALSE_ALARMS * (1 + 1e-9):
            return bad
        chance -= math.comb(seeds + bad - 1, bad) * exceeding**bad * (1 - exceeding) ** seeds


def usually(figure, limit, exceeding=0.1, seeds=2):
    """Assert that `figure(seed)` is above `limit` for at most the share `exceeding` of all seeds.

    This is a binomial test that stops once its verdict is settled. It passes at `seeds` good seeds,
    and by default fails at four bad ones. A true claim fails at most one time in a thousand. More
    `seeds` catch a false one more often: a claim about rare runs needs many.

    A figure may be several numbers, each with its limit. NaN is above any limit.
    """
    __tracebackhide__ = True
    good, bad, most = 0, {}, too_many(exceeding, seeds)
    for seed in itertools.count(FIRST):
        found = np.asarray(figure(seed), float)
        if (found <= limit).all():
            good += 1
        else:
            bad[seed] = found.round(4).tolist()
        if good == seeds:
            return
        if len(bad) == most:
            raise AssertionError(f"{most} of {most + good} seeds are above {limit}: {bad}")


def batch(seed, count):
    """Seeds for a figure that takes many runs. No two batches of one size share any."""
    return range(seed * count, (seed + 1) * count)
