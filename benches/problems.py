"""Problems for `Tracker`: the expected loss vectors, the actual ones, and what is added to them."""

from dataclasses import dataclass

import numpy as np


def unit(rng, *shape):
    vectors = rng.standard_normal(shape)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


@dataclass(frozen=True)
class Problem:
    """l = edge * m + (1 - edge) * z. `motion` is how m moves, and `amount` how much."""

    motion: str = "switches"
    amount: float = 0
    edge: float = 0.5
    dim: int = 8
    rounds: int = 20_000
    added: str = ""

    def path(self, rng):
        dim, rounds, time = self.dim, self.rounds, np.arange(self.rounds) / self.rounds
        stretch = (np.arange(rounds) * (int(self.amount) + 1)) // rounds
        if self.motion == "drift":
            path = unit(rng, rounds, dim)
            for t in range(1, rounds):
                path[t] = path[t - 1] + np.sqrt(2 * self.amount / rounds) * path[t]
                path[t] /= np.sqrt(path[t] @ path[t])
            return path
        if self.motion == "turns":
            angle, plane = 2 * np.pi * self.amount * time, np.linalg.qr(unit(rng, dim, 2))[0]
            return np.c_[np.cos(angle), np.sin(angle)] @ plane.T
        if self.motion == "flips":
            return unit(rng, dim) * (-1.0) ** stretch[:, None]
        if self.motion == "random switches":
            stretch = np.cumsum(rng.random(rounds) < self.amount / rounds)
        if self.motion == "bursts":
            # Long calms teach it that switches are rare; then many come at once.
            chance = (time % 0.25 > 0.23) * self.amount / rounds / 0.08
            stretch = np.cumsum(rng.random(rounds) < chance)
        choices = unit(rng, stretch[-1] + 1, dim)
        if self.motion == "hidden switches":
            # The old optimum keeps its loss, so playing it shows no sign of the switch.
            for index in range(1, len(choices)):
                old = choices[index - 1] / np.linalg.norm(choices[index - 1])
                across = choices[index] - (choices[index] @ old) * old
                choices[index] = choices[index - 1] + 0.5 * across / np.linalg.norm(across)
            choices /= np.linalg.norm(choices[-1])
        return choices[stretch]

    def draw(self, seed):
        rng, rounds = np.random.default_rng(seed), self.rounds
        means = self.edge * self.path(rng)
        losses = means + (1 - self.edge) * unit(rng, rounds, self.dim)
        added = {
            "": lambda: np.zeros(rounds),
            "heavy tails": lambda: 0.3 * rng.standard_t(2.5, rounds),
            "skew": lambda: 0.3 * (rng.lognormal(size=rounds) - np.exp(0.5)),
            "outliers": lambda: 100 * rng.standard_normal(rounds) * (rng.random(rounds) < 0.03),
            "changing noise": lambda: (
                rng.standard_normal(rounds) * (np.arange(rounds) % 4000 > 3000)
            ),
            "offset": lambda: 10 + np.sin(2 * np.pi * np.arange(rounds) / 10_000),
        }[self.added]()
        return means, losses, added


def regret(learner, means, losses, added):
    """Against the best unit action of each round, without the noise."""
    actions = np.empty_like(losses)
    for t, (loss, extra) in enumerate(zip(losses, added.tolist(), strict=True)):
        actions[t] = action = learner.act()
        learner.update(loss.dot(action) + extra)
    return np.vecdot(means, actions).sum() + np.linalg.norm(means, axis=1).sum()


STANDARD = {
    "stationary": Problem(),
    "4 switches": Problem("switches", 4),
    "16 switches": Problem("switches", 16),
    "64 switches": Problem("switches", 64),
    "16 flips": Problem("flips", 16),
    "drift, pace 16": Problem("drift", 16),
    "weak, 4 switches": Problem("switches", 4, edge=0.1),
    "weak drift, pace 4": Problem("drift", 4, edge=0.1),
}

OTHERS = {
    "d = 2, random switches": Problem("random switches", 10, 0.3, 2, 10_000),
    "d = 3, 500 rounds, stationary": Problem(dim=3, rounds=500),
    "d = 30, 3 switches": Problem("switches", 3, 0.4, 30, 10_000),
    "d = 20, stationary": Problem(edge=0.3, dim=20, rounds=5000),
    "d = 4, rotation": Problem("turns", 3, 0.5, 4, 10_000),
    "d = 12, slow drift": Problem("drift", 0.5, 0.6, 12, 10_000),
    "d = 3, fast drift": Problem("drift", 40, 0.6, 3, 5000),
    "no noise, 20 switches": Problem("random switches", 20, 1.0, 6, 5000),
    "heavy tails": Problem("switches", 4, 0.5, 6, 10_000, "heavy tails"),
    "skewed noise": Problem("switches", 4, 0.5, 6, 10_000, "skew"),
    "3% outliers": Problem("switches", 4, 0.5, 6, 10_000, "outliers"),
    "changing noise": Problem("switches", 4, 0.5, 6, 10_000, "changing noise"),
    "adversary: bursts of switches": Problem("bursts", 24, 0.5, 5, 10_000),
    "adversary: hidden switches": Problem("hidden switches", 5, 0.7, 5, 10_000),
    "adversary: a flip every 25 rounds": Problem("flips", 199, 0.5, 4, 5000),
}
