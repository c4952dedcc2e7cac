"""The Rust core against the NumPy reference, with default settings and full mixtures."""

from functools import cache

import numpy as np
import pytest
import reference

import driftwise as dw

HORIZON = 1_000_000
WARM_UP = 30_000
DIMS = [2, 8, 32, 128, 1024]


def environment(dim):
    return dw.envs.Switching(dim, HORIZON, switches=4, seed=3)


@cache
def warm_reference(dim):
    learner = reference.ParameterFreeBandit(dim, HORIZON, seed=2)
    reference.simulate(learner, environment(dim).losses(0, WARM_UP))
    return learner


@pytest.mark.parametrize("dim", DIMS)
def test_whole_run(race, side, dim):
    """Ours includes making the learner and generating the losses. The reference does neither."""
    env = environment(dim)
    if side == "driftwise":
        rounds = HORIZON // max(1, dim // 64)

        def work():
            dw.simulate(dw.ParameterFreeBandit(dim, HORIZON, seed=2), env, rounds=rounds, threads=1)
    else:
        rounds, learner = 5000, warm_reference(dim)
        losses = env.losses(WARM_UP, WARM_UP + rounds)

        def work():
            reference.simulate(learner, losses)

    race(f"simulate, d = {dim}", work, rounds)


@pytest.mark.parametrize("dim", DIMS)
def test_act_and_update(race, side, dim):
    """The loss is read off one coordinate: a NumPy product would cost more than our round."""
    if side == "driftwise":
        rounds = 200_000 // max(1, dim // 32)
        learner = dw.ParameterFreeBandit(dim, HORIZON, seed=2)
        dw.simulate(learner, environment(dim), rounds=WARM_UP)
    else:
        rounds, learner = 5000, warm_reference(dim)
    slopes = np.random.default_rng(0).uniform(-0.3, 1, rounds).tolist()

    def work():
        for slope in slopes:
            learner.update(slope * learner.act().item(0))

    race(f"act and update, d = {dim}", work, rounds)
