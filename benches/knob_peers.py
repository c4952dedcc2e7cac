"""Tuner's peers: SPSA that is tuned for each problem, and the packages Optuna and CMA-ES."""

import numpy as np
import peer_search

# The onset is the share of the run over which the gain and the probe begin to decay.
GRID = {
    "rule": ("paired", "seeking"),
    "gain": (0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3),
    "probe": (0.01, 0.02, 0.04, 0.08, 0.16),
    "onset": (0.001, 0.01, 0.1, np.inf),
}


def spsa(problem, settings, seed):
    """The regret of each setting. They run side by side, on the same noise.

    Paired SPSA plays both signs of a probe. Extremum seeking plays one, against a running mean.
    """
    best, stretch, luck, expected, observed = problem
    (horizon, dim), rng = best.shape, np.random.default_rng(seed)
    rule, gain, probe, onset = (np.array(column) for column in zip(*settings, strict=True))
    paired, centre = rule == "paired", np.zeros((len(settings), dim))
    total, before = np.zeros((2, len(settings)))
    signs = rng.choice([-1.0, 1.0], (horizon, dim))
    for t, (target, row) in enumerate(zip(best, luck, strict=True)):
        age = 1 + (t - t % 2) / (onset * horizon)
        size = probe * age**-0.25
        direction = np.where(paired[:, None], signs[t - t % 2] * (1 - 2 * (t % 2)), signs[t])
        x = (centre + size[:, None] * direction).clip(-1, 1)
        total += (loss := expected(x, target, stretch))
        loss = observed(loss, x, row)
        before = before if t else loss
        slope = (loss - before) / size * np.where(paired, t % 2 / 2, 1)
        before = np.where(paired, loss, before + 0.1 * (loss - before))
        centre = (centre - (gain / age * slope)[:, None] * direction).clip(-1, 1)
    return total - expected(best.clip(-1, 1), best, stretch).sum()


def tuned_spsa(name, tuning, scored):
    """The regrets on `scored` of the setting that is best on `tuning`, and that setting.

    Both map the seeds of the probes to problems.
    """

    def regrets(problems, settings):
        return [spsa(problem, settings, seed) for seed, problem in problems.items()]

    return peer_search.tuned(
        f"spsa: {name}",
        lambda best: regrets(scored, [best]),
        lambda settings: regrets(tuning, settings),
        GRID,
        hedge=True,
        reach=2,
    )


class Optuna:
    """Its default sampler, TPE."""

    def __init__(self, dim, seed):
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
        self.dim = dim

    def act(self):
        self.trial = self.study.ask()
        return np.array([self.trial.suggest_float(str(knob), -1, 1) for knob in range(self.dim)])

    def update(self, loss):
        self.study.tell(self.trial, float(loss))


class CMA:
    """The package `cma`, with the first step that its manual advises: a quarter of the range.

    Whenever it says that it has finished, it starts again from where it is.
    """

    def __init__(self, dim, seed):
        self.seed = seed
        self.begin(np.zeros(dim))

    def begin(self, start):
        import cma

        self.seed += 1000
        options = {"bounds": [-1, 1], "seed": self.seed, "verbose": -9}
        # Its cap on the step fails in one dimension.
        options |= {"maxstd": np.inf} if len(start) == 1 else {}
        self.search = cma.CMAEvolutionStrategy(start, 0.5, options)
        self.generation, self.losses = self.search.ask(), []

    def act(self):
        return self.generation[len(self.losses)]

    def update(self, loss):
        self.losses.append(float(loss))
        if len(self.losses) < len(self.generation):
            return
        self.search.tell(self.generation, self.losses)
        if self.search.stop():
            return self.begin(self.search.result.xfavorite.clip(-0.99, 0.99))
        self.generation, self.losses = self.search.ask(), []
