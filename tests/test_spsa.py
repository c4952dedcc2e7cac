"""SPSA against the same steps in NumPy, and its pairs under late and missing losses."""

import copy

import numpy as np
import pytest

import driftwise as dw
from driftwise.baselines import SPSA

LOW, HIGH = np.array([0.0, -5.0, 100.0]), np.array([1.0, 3.0, 300.0])


@pytest.mark.parametrize("decay", [True, False])
def test_it_takes_spalls_steps(decay):
    learner = SPSA(3, 400, bounds=(LOW, HIGH), step=0.03, perturbation=0.1, decay=decay, seed=0)
    rng, x, sizes, all_signs, capped = np.random.default_rng(0), np.full(3, 0.5), [], [], 0
    alpha, gamma, delay = 0.602 * decay, 0.101 * decay, 20
    for k in range(200):
        # The first optimum lies beyond a wall, and the second has far steeper slopes.
        best, height = ([0.3, 1.2, 0.6], 1) if k < 100 else ([0.8, 0.2, 0.5], 30)
        shares, losses = [], []
        for _ in range(2):
            shares.append((learner.act() - LOW) / (HIGH - LOW))
            losses.append(height * np.sum((shares[-1] - best) ** 2) + 0.01 * rng.normal())
            learner.update(losses[-1])
        c, signs = 0.1 / (k + 1) ** gamma, np.sign(shares[0] - shares[1])
        np.testing.assert_allclose(shares, x.clip(c, 1 - c) + np.outer([c, -c], signs), atol=1e-9)
        slope = (losses[0] - losses[1]) / (2 * c)
        sizes.append(abs(slope))
        usual = np.mean(sizes[:20])
        a = 0.03 * (1 + delay) ** alpha / usual
        x = (x - a / (k + 1 + delay) ** alpha * slope.clip(-4 * usual, 4 * usual) * signs).clip(
            0, 1
        )
        np.testing.assert_allclose(learner.mean(), LOW + x * (HIGH - LOW), atol=1e-7)
        all_signs.append(signs)
        capped += abs(slope) > 4 * usual
    assert capped
    assert np.abs(np.corrcoef(np.transpose(all_signs)) - np.eye(3)).max() < 0.25


def test_its_defaults_are_near_the_best_of_a_grid_and_constant_gains_follow_better():
    def regret(**gains):
        envs = [dw.envs.Bowl(4, 5000, seed=seed) for seed in range(3)]
        return sum(dw.simulate(SPSA(4, 5000, seed=0, **gains), env).regret for env in envs)

    grid = [(step, size) for step in (0.003, 0.01, 0.03) for size in (0.015, 0.04, 0.1)]
    for decay in (True, False):
        best = min(regret(step=step, perturbation=size, decay=decay) for step, size in grid)
        assert regret(decay=decay) < 1.25 * best
    assert regret(decay=False) < regret()


def test_the_units_and_the_baseline_of_the_losses_do_not_matter():
    env, means = dw.envs.Bowl(2, 300, seed=0), []
    for unit, baseline in [(1, 0), (1e-30, 0), (1e6, 1e8)]:
        learner = SPSA(2, 300, seed=0)
        for t in range(300):
            learner.update(baseline + unit * env.loss(t, learner.act()))
        means.append(learner.mean())
    np.testing.assert_allclose(means, [means[0]] * 3, atol=1e-9)


def test_tickets_are_paired_however_their_losses_come():
    learner = SPSA(2, 100, step=0.1, seed=0)
    tickets = learner.ask(6)
    actions = np.array([ticket.action for ticket in tickets])
    np.testing.assert_allclose(actions[::2], -actions[1::2])
    learner.forfeit(tickets[0])
    learner.tell([tickets[4], tickets[2], tickets[1]], [9.0, 1.0, 50.0])
    learner.cancel(tickets[5])
    assert not learner.mean().any()
    learner = copy.deepcopy(learner)
    learner.tell(tickets[3], 2.0)
    np.testing.assert_allclose(learner.mean(), 0.2 * np.sign(actions[2]))


def test_a_lost_first_half_starts_a_new_pair_and_nothing_piles_up():
    learner, sizes = SPSA(2, 100, seed=0), set()
    for _ in range(20):
        before = learner.mean()
        learner.act()
        learner.forfeit()
        for loss in (1.0, 2.0):
            learner.act()
            learner.update(loss)
        assert (learner.mean() != before).all()
        learner.ask(2)
        learner.expire(0)
        sizes.add(len(learner._encode()))
    assert max(sizes) - min(sizes) < 20


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bounds": (1, 1)}, "nothing to choose"),
        ({"bounds": ([0, 0, 0], 1)}, "one number or 2"),
        ({"perturbation": 0.6}, "perturbation"),
        ({"step": 0}, "step"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        SPSA(2, 100, **settings)
