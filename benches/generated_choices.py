"""Random problems for `Chooser`, on which its constants are tuned. Higher rewards are better."""

from typing import NamedTuple

import numpy as np


class Choices(NamedTuple):
    """`mean` and `reward` have a row for each round, and NaN where an option is not on offer."""

    mean: np.ndarray
    reward: np.ndarray
    contexts: list | None = None
    features: list | None = None

    def regret(self, picks):
        return float((np.nanmax(self.mean, 1) - self.mean[np.arange(len(picks)), picks]).sum())


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def scores(rng, motion, count, steps=500):
    """Standard normal scores, one column for each option."""
    changes, draws = log_uniform(rng, 1, 12), rng.standard_normal((steps + 1, count))
    if motion == "drift":
        keep = np.exp(-changes / steps)
        for step in range(1, steps):
            draws[step] = keep * draws[step - 1] + np.sqrt(1 - keep**2) * draws[step]
        return draws[:steps]
    chance = {"still": 0, "together": changes, "apart": changes / 2, "few": 3 / count}
    moves = rng.random((steps, 1 if motion in ("together", "steps") else count))
    eras = np.broadcast_to(
        np.cumsum(moves < chance.get(motion, changes) / steps, 0), (steps, count)
    )
    if motion == "steps":
        for era in range(1, eras.max() + 1):
            draws[era] = 0.8 * draws[era - 1] + 0.6 * draws[era]
    return np.take_along_axis(draws, eras, 0)


MOTIONS = "still", "together", "apart", "few", "drift", "steps"


def plain(seed):
    """Options without context. Also returns a few words on the problem."""
    rng, motion = np.random.default_rng([7, seed]), MOTIONS[seed % len(MOTIONS)]
    count, kind = round(log_uniform(rng, 2, 50)), rng.choice(["clicks", "coins", "sales", "normal"])
    rounds = 500 * round(log_uniform(rng, *((40, 160) if kind in ("clicks", "sales") else (6, 40))))
    score = np.repeat(scores(rng, motion, count), rounds // 500, 0)
    level = np.zeros((rounds, 1))
    if has_level := rng.random() < 0.2:
        level[:, 0] = log_uniform(rng, 0.5, 3) * np.sin(
            np.arange(rounds) / rounds * rng.uniform(5, 60)
        )
    luck = rng.random((rounds, 1))
    if kind == "normal":
        mean = 10 + log_uniform(rng, 0.1, 3) * (score + level)
        reward = mean + rng.standard_normal((rounds, 1))
    else:
        centre, spread = (
            (0, rng.uniform(0.4, 1.6))
            if kind == "coins"
            else (-rng.uniform(2, 4), rng.uniform(0.15, 0.7))
        )
        mean = 1 / (1 + np.exp(-centre - spread * (score + 0.5 * level)))
        reward = (luck < mean).astype(float)
    if kind == "sales":
        basket = rng.uniform(20, 40, count)
        reward = reward * basket * rng.lognormal(-0.32, 0.8, (rounds, 1)) + rng.normal(
            0, 0.02, (rounds, 1)
        )
        mean = mean * basket
    return Choices(mean, reward), f"{motion} {kind}{' level' * has_level} K={count} T={rounds}"


def hidden(seed):
    """What playing the best option cannot show: rare large gains, or a rise of another option."""
    rng = np.random.default_rng([11, seed])
    count, rounds = round(log_uniform(rng, 2, 8)), round(log_uniform(rng, 8000, 60_000))
    luck = rng.random((rounds, count))
    if seed % 3 == 0:
        rate = np.exp(rng.uniform(np.log(0.004), np.log(0.2), count))
        mean = np.tile(rng.uniform(0.4, 1.2, count), (rounds, 1))
        fees = rng.choice([0, 0.02]) * rng.normal(size=luck.shape)
        return Choices(mean, (luck < rate) * mean / rate + fees), "jackpots"
    mean = np.tile(rng.uniform(0.1, 0.55, count), (rounds, 1))
    start, option = int(rounds * rng.uniform(0.2, 0.8)), rng.choice(mean[0].argsort()[:-1])
    end = start + int(rounds * rng.uniform(0.15, 0.6))
    mean[start:end, option] = mean[0].max() + rng.uniform(0.15, 0.4)
    reward = 1.0 * (luck < mean) if seed % 3 == 1 else rng.normal(mean, log_uniform(rng, 0.03, 1))
    return Choices(mean, reward), "a rise"


def classes(seed):
    """Name the class of a row of correlated columns in odd units. The names may be shuffled."""
    rng, rounds = np.random.default_rng([8, seed]), 5000
    count, dim, rank = rng.integers(2, 12), round(log_uniform(rng, 4, 50)), rng.integers(3, 12)
    labels, centres = (
        rng.integers(count, size=rounds),
        rng.normal(0, rng.uniform(1, 3), (count, rank)),
    )
    rows = (centres[labels] + rng.normal(size=(rounds, rank))) @ rng.normal(size=(rank, dim))
    rows += rng.normal(0, rng.uniform(0.3, 2), rows.shape)
    rows = np.maximum(rows, np.where(rng.random(dim) < 0.3, 0, -np.inf)) * rng.lognormal(0, 2, dim)
    names = np.array([rng.permutation(count) for _ in range(rng.integers(1, 4))])
    right = np.eye(count)[names[np.arange(rounds) * len(names) // rounds, labels]]
    return Choices(right, right, rows.tolist()), f"classes K={count} d={dim}"


def catalogue(seed):
    """Clicks on items of several kinds, which visitors of several kinds like more or less."""
    rng, rounds = np.random.default_rng([9, seed]), 20_000
    count, kinds, groups = rng.integers(4, 25), rng.integers(2, 6), rng.integers(2, 6)
    kind, group = rng.integers(kinds, size=count), rng.integers(groups, size=rounds)
    tastes = rng.normal(0, rng.uniform(0, 0.9), (rng.integers(1, 4), groups, kinds))
    hour = rng.uniform(0, 24, rounds)
    score = tastes[np.arange(rounds) * len(tastes) // rounds, group][:, kind]
    score += rng.normal(0, rng.uniform(0.1, 0.6), count) + np.outer(
        hour / 7 - 1.7, rng.normal(0.2, 0.2, kinds)[kind]
    )
    mean = 1 / (1 + np.exp(rng.uniform(1, 3) - score))
    contexts = [
        {"group": str(one), "hour": other} for one, other in zip(group, hour.tolist(), strict=True)
    ]
    features = [{"kind": str(one)} for one in kind]
    reward = (rng.random((rounds, 1)) < mean).astype(float)
    return Choices(mean, reward, contexts, features), f"catalogue K={count}"


def play(chooser, problem):
    """Return the regret of a chooser that maximises. An option's name is its column."""
    offered, picks, options = ~np.isnan(problem.mean), [], None
    has_changed = np.r_[True, (offered[1:] != offered[:-1]).any(axis=1)].tolist()
    for round_, context in enumerate(problem.contexts or [None] * len(offered)):
        if has_changed[round_]:
            options = np.flatnonzero(offered[round_]).tolist()
            if problem.features:
                options = {name: problem.features[name] for name in options}
        ticket = chooser.ask(options, context)
        picks.append(pick := ticket.action)
        chooser.tell(ticket, problem.reward.item(round_, pick))
    return problem.regret(picks)
