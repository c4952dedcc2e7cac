"""What the gradient direction, an unknown horizon and assembly by hand cost or save."""

from functools import partial

import numpy as np
from reference import trimmed_grid
from timing import race, run

import driftwise as dw

HORIZON = 1_000_000


def by_hand():
    steps = trimmed_grid(8, HORIZON)
    members = [
        dw.ScaleDirection(
            dw.ONS(budget=1 / len(steps)),
            dw.ExponentialWeights(8, eta, share=1 / (HORIZON + 1), guard=guard),
        )
        for eta, guard in steps
    ]
    return dw.UniformSampling(members, seed=0)


def speeds():
    env = dw.envs.Switching(8, HORIZON, seed=1)
    recipe = partial(dw.ParameterFreeBandit, 8, HORIZON, seed=0)
    makers = recipe, partial(recipe, direction="gradient"), by_hand
    default, gradient, assembled = race(*(run(make, env) for make in makers))
    print(f"gradient direction at d = 8: {default / gradient:.2f} times as fast")
    print(f"pool assembled by hand: {assembled / default:.2f} times the recipe's time")
    for dim in (100, 1000, 10_000):
        make = partial(dw.ParameterFreeBandit, dim, HORIZON, direction="gradient", seed=0)
        rounds = 10**8 // dim // 4
        (taken,) = race(run(make, dw.envs.Switching(dim, rounds, seed=1)), repeats=3)
        print(
            f"gradient direction at d = {dim:,}: {taken / rounds / dim * 1e9:.2f} ns a coordinate"
        )


def growth(dim, rounds, switches, edge, direction, seeds=10):
    """The richest learner's log-wealth with no horizon, over that with the horizon known, at the
    last point before either nears the ceiling."""
    gained = np.zeros(2)
    for seed in range(seeds):
        env = dw.envs.Switching(dim, rounds, switches, edge, seed)
        curves = []
        for horizon in (None, rounds):
            learner = dw.ParameterFreeBandit(dim, horizon, direction=direction, seed=seed)
            members = dw.simulate(learner, env, progress=False).members
            curves.append(np.max([member.log_wealth_curve for member in members], axis=0))
        below = np.maximum.accumulate(np.max(curves, axis=0)) < np.log(1e95)
        gained += np.array(curves)[:, below][:, -1]
    return gained / seeds


if __name__ == "__main__":
    speeds()
    print("log-wealth with no horizon and with it known")
    problems = [
        (2, 20_000, 8, 0.3),
        (8, 20_000, 4, 0.5),
        (8, 200_000, 4, 0.15),
        (32, 200_000, 2, 0.3),
    ]
    for direction in ("exp-weights", "gradient"):
        for problem in problems:
            unknown, known = growth(*problem, direction)
            label = "d = {}, T = {:,}, {} switches, edge {}".format(*problem)
            print(f"  {direction:12} {label:44} {unknown:4.0f} {known:4.0f}  {unknown / known:.2f}")
