"""Random problems with feedback as real systems give it: skewed, tied, on a baseline, and late.

A loss is `unit * (baseline + steady + noise + event)`. The steady part and the event's chance are
both linear in the action, and may pull in opposite directions.
"""

import numpy as np
from late import Late

import driftwise as dw

SETS = ("ball", "box", "arms", "rows", "changing rows")
KINDS = ("normal", "exact", "heavy tails", "clicks", "revenue", "timeouts", "lottery")
DELAYS = ("none", "steady", "events first", "events last", "sorted batches", "random", "gaps")


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


class Problem:
    """`motion` is "none", "switches", "one feature" or "drift". Any field may be fixed."""

    def __init__(self, seed, motion="none", rounds=8000, **fixed):
        rng = self.rng = np.random.default_rng(seed)
        self.seed, self.motion, self.rounds = seed, motion, rounds
        self.set, self.kind, self.delay = (
            str(rng.choice(names)) for names in (SETS, KINDS, DELAYS)
        )
        self.dim, self.lag = int(rng.integers(2, 9)), round(log_uniform(rng, 5, 250))
        self.unit = log_uniform(rng, 1e-4, 1e4)
        self.baseline = rng.choice([0, 1, -1]) * log_uniform(rng, 0.3, 1000)
        self.noise, self.chance = log_uniform(rng, 0.1, 2), log_uniform(rng, 0.02, 0.3)
        self.changes = log_uniform(rng, 1, 12)
        vars(self).update(fixed)
        self._draw_actions()
        self._draw_losses()

    def __repr__(self):
        shown = (
            "seed",
            "set",
            "kind",
            "delay",
            "motion",
            "dim",
            "lag",
            "baseline",
            "noise",
            "chance",
        )
        return ", ".join(
            f"{name}={getattr(self, name):.6}"
            if isinstance(getattr(self, name), float)
            else f"{name}={getattr(self, name)}"
            for name in shown
        )

    def _draw_actions(self):
        """An action is `centre + sizes * z`, and each loss is linear in z."""
        rng, dim = self.rng, self.dim
        self.sizes, self.centre, self.rows = np.ones(dim), np.zeros(dim), None
        if self.set == "ball":
            self.sizes *= log_uniform(rng, 0.01, 100)
        elif self.set != "arms":
            self.sizes = np.exp(rng.uniform(-5, 5, dim))
            self.centre = self.sizes * rng.choice([0, 0, 1, 1, 30], dim)
        if self.set == "arms":
            self.rows = np.eye(dim)[None]
        elif self.set.endswith("rows"):
            self.rows = rng.uniform(
                -1, 1, (1 if self.set == "rows" else 500, rng.integers(3, 11), dim)
            )

    def _path(self):
        """Vectors whose product with any z is at most 1 in size."""
        rng, rounds, dim = self.rng, self.rounds, self.dim
        stretch = np.cumsum(rng.random(rounds) < self.changes / rounds)
        draws = rng.standard_normal((stretch[-1] + 1, dim))
        if self.motion == "one feature":
            for index in range(1, len(draws)):
                draws[index] = np.where(
                    np.arange(dim) == rng.integers(dim), 1.5 * draws[index], draws[index - 1]
                )
        path = draws[stretch * (self.motion in ("switches", "one feature"))]
        if self.motion == "drift":
            from scipy.signal import lfilter

            keep = 1 - self.changes / rounds / 2
            steps = np.sqrt(1 - keep**2) * rng.standard_normal((rounds, dim))
            path = lfilter([1], [1, -keep], steps, axis=0, zi=draws[:1])[0]
        order = {"ball": 2, "arms": np.inf}.get(self.set, 1)
        return path / np.linalg.norm(path, order, axis=1).max()

    def _draw_losses(self):
        rng, rounds, kind = self.rng, self.rounds, self.kind
        self.steady, self.slope = self._path(), 0.9 * self.chance * self._path()
        self.added = self.noise * (
            rng.standard_t(2.5, rounds) if kind == "heavy tails" else rng.standard_normal(rounds)
        )
        size = {"clicks": -1, "revenue": -1, "timeouts": 1, "lottery": -1}.get(
            kind, 0
        ) / self.chance
        self.events = size * (
            rng.lognormal(-0.5, 1, rounds) if kind == "revenue" else np.ones(rounds)
        )
        if kind in ("timeouts", "lottery"):
            self.steady, self.added = 0.3 * self.steady, 0.1 * self.added
        elif kind in ("clicks", "revenue"):
            self.steady = 0 * self.steady
        if kind in ("exact", "clicks", "revenue"):
            self.added = 0 * self.added
        self.means, self.draws = self.steady + size * self.slope, rng.random(rounds)
        self.waits = rng.lognormal(0, 1, rounds)

    def losses(self, rounds, z):
        happened = self.draws[rounds] < self.chance + np.vecdot(self.slope[rounds], z)
        parts = (
            np.vecdot(self.steady[rounds], z) + self.added[rounds] + happened * self.events[rounds]
        )
        return self.unit * (self.baseline + parts)

    def due(self, t, happened):
        """The round at which it is told, if ever."""
        match self.delay:
            case "steady":
                return t + self.lag
            case "events first" | "events last":
                return t + (self.lag if happened == (self.delay == "events last") else 1)
            case "sorted batches":
                return t // self.lag * self.lag + self.lag - 1
            case "random":
                return t + int(self.lag / 3 * self.waits[t])
            case "gaps":
                return None if self.waits[t] > 2.3 else t + 10
        return t

    def offered(self):
        return self.rows[np.arange(self.rounds) % len(self.rows)]

    def best_against(self, vectors):
        if self.set == "ball":
            return -vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        if self.set == "box":
            return -np.sign(vectors)
        offered = self.offered()
        return offered[np.arange(self.rounds), np.vecdot(offered, vectors[:, None]).argmin(axis=1)]

    def random_plays(self, rng):
        if self.rows is None:
            return self.best_against(rng.standard_normal((self.rounds, self.dim)))
        return self.offered()[
            np.arange(self.rounds), rng.integers(self.rows.shape[1], size=self.rounds)
        ]

    def score(self, plays):
        """Regret over that of random play."""
        best = np.vecdot(self.means, self.best_against(self.means)).sum()
        usual = 0 if self.rows is None else np.vecdot(self.means, self.offered().mean(axis=1)).sum()
        return (np.vecdot(self.means, plays).sum() - best) / (usual - best)

    def least_squares(self, attempt=0):
        """The score of the best action under a fit to as many random plays."""
        rng = np.random.default_rng([self.seed, 1 + attempt])
        plays = self.random_plays(rng)
        losses = self.losses(rng.permutation(self.rounds), plays)
        fit = np.linalg.lstsq(np.c_[plays, np.ones(self.rounds)], losses - np.median(losses))[0]
        return self.score(self.best_against(np.tile(fit[:-1], (self.rounds, 1))))

    def is_solvable(self):
        """Whether least squares finds the best action, and not by luck: ten times out of ten."""
        return all(self.least_squares(attempt) < 0.02 for attempt in range(10))

    def tracker(self, **options):
        low, high = self.centre - self.sizes, self.centre + self.sizes
        limits = {"ball": {"radius": self.sizes[0]}, "box": {"bounds": (low, high)}}.get(
            self.set, {}
        )
        return dw.Tracker(self.dim, seed=self.seed, **limits, **options)

    def play(self, learner):
        """Its score."""
        offers = [None] if self.rows is None else list(self.centre + self.sizes * self.rows)
        plays, late = np.empty((self.rounds, self.dim)), Late(learner.tell)
        vectors = np.stack([self.steady, self.slope], axis=1)
        rest = zip(self.added.tolist(), self.draws.tolist(), self.events.tolist(), strict=True)
        for t, (added, draw, event) in enumerate(rest):
            ticket = learner.ask(candidates=offers[t % len(offers)])
            z = plays[t] = (ticket.action - self.centre) / self.sizes
            steady, slope = vectors[t].dot(z).tolist()
            happened = draw < self.chance + slope
            loss = self.unit * (self.baseline + (steady + added + happened * event))
            late(ticket, loss, self.due(t, happened))
        return self.score(plays)
