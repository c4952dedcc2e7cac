"""One of every learner that we ship, in each of its modes."""

from functools import partial

import driftwise as dw


def weights(dim=3, **settings):
    return dw.ExponentialWeights(dim, 0.3, **{"share": 0.01, "seed": 0} | settings)


LEARNERS = {
    "kt": dw.KT,
    "ons": lambda: dw.ONS(budget=3.0, lipschitz=0.5, max_norm=20.0),
    "freegrad": dw.FreeGrad,
    "weights": weights,
    "weights-guarded": lambda: weights(guard=True, max_components=4),
    "weights-exact": lambda: weights(18, max_components=None, share=None),
    "weights-wide": lambda: weights(21, max_components=5),
    "perturbed": lambda: dw.PerturbedGradient(11, 0.05, seed=0),
    "descent": lambda: dw.OnlineGradientDescent(3, 0.1, radius=2.0),
    "descent-adaptive": lambda: dw.OnlineGradientDescent(9),
    "coin-betting": lambda: dw.CoinBetting(3),
    "scale-direction": lambda: dw.ScaleDirection(dw.KT(), dw.PerturbedGradient(2, 0.1, seed=0)),
    "adding": lambda: dw.IterateAdding([dw.CoinBetting(2), dw.CoinBetting(2, scale="kt")]),
    "pool-gradient": lambda: dw.UniformSampling([dw.KT(), dw.ONS()], weights=[1, 2], seed=0),
    "tracker": lambda: dw.Tracker(3, radius=2.0, seed=0),
    "tracker-box": lambda: dw.Tracker(2, bounds=([0, -5], [1, 3]), offset=True, seed=0),
    "tracker-wide": lambda: dw.Tracker(33, seed=0),
    "tracker-wide-box": lambda: dw.Tracker(40, bounds=(0, 2), offset=True, seed=0),
    "tracker-budget": lambda: dw.Tracker(2, budget=2.0, lipschitz=3.0, seed=0),
    "tuner": lambda: dw.Tuner(bounds=(-1, [1, 2, 1]), seed=0),
    "tuner-mixed": lambda: dw.Tuner(
        [(0, 2), dw.Knob(1, 9, integer=True, log=True), dw.Knob(0, 1, integer=True)],
        max_step=0.1,
        maximize=True,
        seed=0,
    ),
    "tuner-wide": lambda: dw.Tuner(bounds=(-1, 1), start=[0.5] * 9, seed=0),
    **{
        name.lower(): partial(getattr(dw.baselines, name), 3, 200, seed=0)
        for name in dw.baselines.__all__
    },
    "spsa-constant": lambda: dw.baselines.SPSA(2, 200, bounds=([0, -5], 3), decay=False, seed=0),
    "pbgd-convex": lambda: dw.baselines.PBGD(3, 200, loss_bound=2.0, seed=0),
    "bandit": lambda: dw.ParameterFreeBandit(3, 100, seed=0),
    "bandit-anytime": lambda: dw.ParameterFreeBandit(2, scale="freegrad", max_norm=2.0, seed=0),
    "bandit-paper": lambda: dw.ParameterFreeBandit(9, 20, scale="kt", grid="paper", seed=0),
    "bandit-gradient": lambda: dw.ParameterFreeBandit(3, direction="gradient", seed=0),
}

# These play no vectors, so they have tests of their own beside those of the rest.
CHOOSERS = {
    "chooser": lambda: dw.Chooser(seed=0),
    "chooser-exploring": lambda: dw.Chooser(maximize=True, explore=0.1, seed=0),
}
EVERY = LEARNERS | CHOOSERS
