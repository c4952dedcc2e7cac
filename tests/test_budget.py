"""The exact sum of the losses never exceeds the budget."""

import numpy as np
import pytest
from helpers import exact, unit_rows
from hypothesis import given
from hypothesis import strategies as st

import driftwise as dw

SCALES = ["ons", "kt", "freegrad"]
ALL_THE_SLACK = 1 + 0.999e-6


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("seed", range(5))
def test_on_random_sequences(scale, seed):
    rng = np.random.default_rng(seed)
    budget, lipschitz = 10 ** rng.uniform(-3, 3, 2)
    learner = dw.ParameterFreeBandit(
        3, 3000, budget=budget, lipschitz=lipschitz, scale=scale, seed=seed
    )
    total = 0
    for row in lipschitz * unit_rows(rng, 3000, 3):
        loss = row @ learner.act()
        learner.update(loss)
        total += exact(loss)
        assert total <= exact(budget)


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize(
    ("dim", "horizon", "direction"),
    [
        (1, 1000, "exp-weights"),
        (5, 1000, "exp-weights"),
        (5, None, "exp-weights"),
        (2, 50, "gradient"),
    ],
)
def test_against_an_adversary_who_gives_the_ceiling_and_takes_it_back(
    scale, dim, horizon, direction
):
    learner = dw.ParameterFreeBandit(dim, horizon, direction=direction, scale=scale, seed=0)
    total, longest = 0, 0.0
    for giving in [True] * 15_000 + [False] * 30_000:
        length = np.linalg.norm(learner.act())
        loss = (-1 if giving else 1) * length * ALL_THE_SLACK
        learner.update(loss)
        total += exact(loss)
        longest = max(longest, length)
        assert total <= exact(1.0)
    assert 0.99e100 < longest <= 1e100
    assert length < 1e-2 * longest, "the adversary did not win the learner's stake back"


@pytest.mark.parametrize("make", [dw.KT, dw.ONS])
def test_when_nothing_is_left_over_from_the_ceiling(make):
    """Wins at the ceiling are never staked again. Without them, only rounding is left to lose."""
    learner, total = make(), 0
    while abs(learner.act()) < 1e99:
        total -= exact(learner.act())
        learner.update(-1.0)
    won = -total
    for _ in range(20_000):
        total += abs(exact(learner.act()))
        learner.update(np.sign(learner.act()))
        assert total <= exact(1.0)
    assert -total < won // 10**5


@pytest.mark.parametrize("make", [dw.KT, dw.ONS, dw.FreeGrad])
def test_the_worst_case_spends_nearly_all_of_it_even_when_forfeited(make):
    learner, total = make(budget=3.0), 0
    for n in range(20_000):
        total += abs(exact(learner.act()))
        learner.forfeit() if n % 2 else learner.update(np.sign(learner.act()))
    assert exact(1.5) < total <= exact(3.0)


@given(
    make=st.sampled_from([dw.KT, dw.ONS, dw.FreeGrad]),
    max_norm=st.sampled_from([1e-3, 1.0, 1e100]),
    runs=st.lists(st.tuples(st.floats(-1, 1), st.integers(1, 100)), max_size=12),
)
def test_scale_learners_on_generated_gradients(make, max_norm, runs):
    learner, total = make(max_norm=max_norm), 0
    for gradient, count in runs:
        for _ in range(count):
            scale = learner.act()
            learner.update(gradient)
            total += exact(scale) * exact(gradient)
            assert 0 < abs(scale) <= max_norm
            assert total <= exact(1.0) ** 2


def test_a_pool_has_a_budget_only_if_every_member_has():
    direction = dw.ExponentialWeights(2, 0.1, share=0.01)
    scaled = dw.ScaleDirection(dw.KT(budget=2.0), direction)
    assert dw.UniformSampling([scaled, scaled]).budget == 4.0
    assert dw.UniformSampling([scaled, direction]).budget is None


def test_a_scale_that_plays_zero_keeps_the_smallest_budget():
    scale = dw.CoinBetting(1, budget=1e-50, lipschitz=1e50)
    learner, total = dw.ScaleDirection(scale, dw.PerturbedGradient(1, 1e-60, seed=0)), 0.0
    for _ in range(200):
        total += 1e50 * abs(learner.act()[0])
        learner.forfeit()
    assert total <= 1e-50
