"""Problems on which `Chooser` is reported. Each takes a seed, and higher rewards are better."""

import numpy as np
from generated_choices import Choices


def stages(values, horizon):
    return np.asarray(values)[np.arange(horizon) * len(values) // horizon]


def clicks(mean, rng, **rest):
    return Choices(mean, (rng.random((len(mean), 1)) < mean).astype(float), **rest)


def ab_still(seed):
    rng = np.random.default_rng(seed)
    return clicks(stages([rng.permutation(np.linspace(0.04, 0.06, 5))], 100_000), rng)


def ab_switch(seed):
    rng = np.random.default_rng(seed)
    return clicks(stages(rng.uniform(0.02, 0.08, (5, 5)), 100_000), rng)


def coarse(seed):
    rng = np.random.default_rng(seed)
    return clicks(stages(rng.random((11, 10)), 20_000), rng)


def sleeper(seed):
    """The option being played does not change; another overtakes it for a while."""
    mean = np.tile([0.5, 0.3, 0.4], (10_000, 1))
    mean[3000:5000, 2] = 0.9
    return clicks(mean, np.random.default_rng(seed))


def many(seed):
    """A hundred options, each redrawn on its own about twice."""
    rng = np.random.default_rng(seed)
    era = np.cumsum(rng.random((1000, 100)) < 0.002, 0)
    rates = np.take_along_axis(rng.beta(2, 60, (era.max() + 1, 100)), era, 0)
    return clicks(stages(rates, 100_000), rng)


def wander(seed):
    rng = np.random.default_rng(seed)
    z = rng.standard_normal((1000, 10))
    for t in range(1, 1000):
        z[t] = 0.995 * z[t - 1] + np.sqrt(1 - 0.995**2) * z[t]
    return clicks(stages(1 / (1 + np.exp(2.2 - 0.6 * z)), 100_000), rng)


def revenue(seed):
    """Rare sales of varying size, less a small fee on every round."""
    rng, horizon = np.random.default_rng(seed), 100_000
    rate, sold, *_ = clicks(stages(rng.uniform(0.02, 0.1, (3, 6)), horizon), rng)
    basket, fee = rng.uniform(30, 60, 6), rng.uniform(0.05, 0.15, (horizon, 1))
    return Choices(
        rate * basket - 0.1, sold * basket * rng.lognormal(-0.18, 0.6, (horizon, 1)) - fee
    )


def besson_2(seed):
    """Problem 2 of Besson and Kaufmann, where GLR-klUCB has regret 113, and its best variant 89."""
    rates = [[0.4, 0.5, 0.9], [0.5, 0.4, 0.7], [0.6, 0.3, 0.5], [0.7, 0.2, 0.3], [0.8, 0.1, 0.1]]
    return clicks(stages(rates, 5000), np.random.default_rng(seed))


def classify(x, labels, horizon, seed, shuffles=0):
    """Name a row's class, in raw units. The regret is the number of mistakes."""
    rng = np.random.default_rng(seed)
    labels = np.unique(labels, return_inverse=True)[1]
    rows, count = rng.integers(len(x), size=horizon), labels.max() + 1
    names = stages([rng.permutation(count) for _ in range(shuffles + 1)], horizon)
    right = np.eye(count)[names[np.arange(horizon), labels[rows]]]
    table = [{f"x{i}": value for i, value in enumerate(row)} for row in np.asarray(x).tolist()]
    return Choices(right, right, [table[row] for row in rows])


def digits(seed, shuffles=0):
    """UCI handwritten digits (Alpaydin and Kaynak), from scikit-learn."""
    from sklearn.datasets import load_digits

    return classify(*load_digits(return_X_y=True), 10_000, seed, shuffles)


def digits_shuffled(seed):
    return digits(seed, shuffles=2)


def segments_shuffled(seed):
    """UCI image segmentation, from river."""
    from river.datasets import ImageSegments

    x, labels = zip(*ImageSegments(), strict=True)
    return classify([list(row.values()) for row in x], labels, 10_000, seed, shuffles=2)


def shop(seed):
    """Thirty items at a time, which come and go. Each segment likes some categories."""
    rng, horizon, count = np.random.default_rng(seed), 60_000, 90
    category, segment = rng.integers(6, size=count), rng.integers(4, size=horizon)
    device, age = rng.integers(3, size=horizon), rng.uniform(18, 70, horizon)
    taste = stages(rng.normal(0, 0.6, (2, 4, 6)), horizon)[np.arange(horizon), segment]
    logit = -3.3 + rng.normal(0, 0.4, count) + taste[:, category] + 0.3 * device[:, None]
    logit += np.outer((age - 44) / 15, rng.normal(0, 0.2, 6)[category])
    place = np.arange(count) - np.arange(horizon)[:, None] // 1000
    mean = np.where((place >= 0) & (place < 30), 1 / (1 + np.exp(-logit)), np.nan)
    contexts = [
        {"segment": f"s{s}", "device": f"d{d}", "age": a}
        for s, d, a in zip(segment, device, age.tolist(), strict=True)
    ]
    return clicks(mean, rng, contexts=contexts, features=[{"category": f"c{c}"} for c in category])


PLAIN = ab_still, ab_switch, coarse, sleeper, many, wander, revenue, besson_2
CONTEXTUAL = digits, digits_shuffled, segments_shuffled, shop
