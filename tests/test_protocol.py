"""What users may pass, and what they hear when they may not."""

import numpy as np
import pytest
from helpers import axis_losses, step

import driftwise as dw


def bandit(**settings):
    return dw.ParameterFreeBandit(**{"dim": 3, "horizon": 100, "seed": 0} | settings)


def weights(**settings):
    return dw.ExponentialWeights(**{"dim": 3, "eta": 0.1, "share": 0.01, "seed": 0} | settings)


@pytest.mark.parametrize("make", [bandit, weights])
@pytest.mark.parametrize(
    ("loss", "error", "message"),
    [
        (float("nan"), ValueError, "loss must be finite"),
        (-float("inf"), ValueError, "loss must be finite"),
        (np.ma.masked, ValueError, "loss must be finite"),
        (1.01, ValueError, r"beyond lipschitz \* \|action\|"),
        (10**400, ValueError, "loss is too large"),
        (np.zeros(3), ValueError, r"loss must be one number.*\(3,\)"),
        ([0.0], ValueError, "loss must be one number"),
        ("0.0", TypeError, "loss must be made of real numbers"),
        (None, TypeError, "loss must be made of real numbers"),
        (np.complex128(0), TypeError, "loss must be made of real numbers"),
    ],
)
def test_a_bad_loss_is_refused_and_changes_nothing(make, loss, error, message):
    learner, losses = make(), axis_losses(0, 50, 3)
    learner.act()
    with pytest.raises(error, match=message):
        learner.update(loss)
    np.testing.assert_array_equal(step(learner, losses), step(make(), losses))


@pytest.mark.parametrize("kind", [int, np.float32, np.int8, np.array, np.float64])
def test_any_real_number_is_a_loss(kind):
    learners = weights(lipschitz=100.0), weights(lipschitz=100.0)
    for learner, loss in zip(learners, (2.0, kind(2)), strict=True):
        learner.act()
        learner.update(loss)
    np.testing.assert_array_equal(learners[0].mean(), learners[1].mean())


@pytest.mark.parametrize(
    ("make", "settings", "error"),
    [
        (bandit, {"dim": 0}, ValueError),
        (bandit, {"dim": -1}, ValueError),
        (bandit, {"dim": 10**12}, ValueError),
        (bandit, {"dim": 2.5}, ValueError),
        (bandit, {"dim": "3"}, TypeError),
        (bandit, {"dim": True}, TypeError),
        (bandit, {"dim": None}, TypeError),
        (bandit, {"horizon": 0}, ValueError),
        (bandit, {"budget": 0.0}, ValueError),
        (bandit, {"lipschitz": float("nan")}, ValueError),
        (bandit, {"max_norm": float("inf")}, ValueError),
        (bandit, {"scale": "newton"}, ValueError),
        (bandit, {"grid": 1}, TypeError),
        (bandit, {"seed": -1}, ValueError),
        (weights, {"eta": -1.0}, ValueError),
        (weights, {"share": 1.0}, ValueError),
        (weights, {"max_components": 1}, ValueError),
        (weights, {"guard": True, "eta": 0.5}, ValueError),
        (weights, {"guard": "no"}, TypeError),
        (dw.KT, {"budget": -1}, ValueError),
    ],
)
def test_a_bad_parameter_is_named(make, settings, error):
    with pytest.raises(error, match=next(iter(settings))):
        make(**settings)


def test_parts_that_do_not_fit_are_refused():
    with pytest.raises(TypeError, match="scale must take gradient feedback"):
        dw.ScaleDirection(weights(), dw.ONS())
    with pytest.raises(ValueError, match="lipschitz"):
        dw.ScaleDirection(dw.ONS(lipschitz=2.0), weights())
    with pytest.raises(ValueError, match="share one dim"):
        dw.UniformSampling([weights(), weights(dim=4)])
    with pytest.raises(ValueError, match="number of learners"):
        dw.UniformSampling([])
    with pytest.raises(TypeError, match=r"learners\[1\] must be a learner"):
        dw.UniformSampling([weights(), 3])
    with pytest.raises(ValueError, match="weights"):
        dw.UniformSampling([weights(), weights()], weights=[1, 0])
    pending = weights()
    pending.act()
    with pytest.raises(ValueError, match="pending"):
        dw.UniformSampling([pending])


def test_act_repeats_until_the_round_ends():
    learner = bandit()
    with pytest.raises(ValueError, match="call act"):
        learner.update(0.0)
    first = learner.act()
    kept, first[:] = first.copy(), 9.0
    np.testing.assert_array_equal(learner.act(), kept)
    learner.forfeit()
    assert learner.rounds == 1
    assert not np.array_equal(learner.act(), kept)


def test_combiners_copy_their_parts_and_show_snapshots():
    direction = weights()
    learner = dw.ScaleDirection(dw.ONS(), direction)
    step(learner, axis_losses(0, 20, 3))
    assert not direction.mean().any()
    assert learner.direction.mean().any()
    with pytest.raises(TypeError, match="read-only"):
        learner.direction.act()
    with pytest.raises(AttributeError, match="read-only"):
        direction.eta = 1.0


def test_tiny_actions_neither_refuse_a_true_loss_nor_overflow_on_a_large_one():
    nested = dw.ScaleDirection(dw.ONS(), dw.ScaleDirection(dw.ONS(), bandit()))
    assert np.abs(step(nested, axis_losses(0, 20, 3))).max() < 1e-162
    learner = dw.ScaleDirection(dw.OnlineGradientDescent(1), dw.PerturbedGradient(2, 0.1, seed=0))
    learner.act()
    learner.update(1e60)
    assert learner.scale.mean() == pytest.approx([-1.0])
