import numpy as np
import pytest
from helpers import step, unit_rows
from problems import Problem, regret
from seeds import batch, usually

import driftwise as dw

SWITCHING = Problem("switches", 3, dim=5, rounds=6000)


def mean_regret(problem, seed, unit=1.0, **options):
    runs = []
    for each in batch(seed, 4):
        means, losses, added = problem.draw(each)
        learner = dw.Tracker(problem.dim, seed=each, **options)
        runs.append(regret(learner, means, unit * losses, unit * added))
    return np.mean(runs)


def test_it_halves_the_regret_of_exponential_weights_tuned_in_hindsight():
    def figure(seed):
        env = dw.envs.Switching(8, 20_000, switches=4, seed=seed + 1)
        rivals = [
            dw.ExponentialWeights(8, eta, share=5e-5, seed=seed) for eta in (0.02, 0.05, 0.1, 0.2)
        ]
        best = min(dw.simulate(rival, env).regret for rival in rivals)
        return dw.simulate(dw.Tracker(8, seed=seed), env).regret / best

    usually(figure, 0.5)


@pytest.mark.parametrize("offset", [False, True])
def test_the_scale_of_the_losses_makes_no_difference(offset):
    def figure(seed):
        units = 1.0, 2.0**-200, 2.0**200, 1e-6, 1e6
        plain, *scaled = (mean_regret(SWITCHING, seed, unit, offset=offset) for unit in units)
        changes = np.abs(np.divide(scaled, plain) - 1)
        # Powers of two change no rounding, so the runs are the same; others differ by chance only.
        assert changes[:2].max() < 1e-6
        return changes[2:].max()

    usually(figure, 0.1, seeds=1)


@pytest.mark.parametrize("added", ["outliers", "offset"])
def test_outliers_and_an_offset_cost_little(added):
    def figure(seed):
        spoilt = Problem("switches", 3, dim=5, rounds=6000, added=added)
        return mean_regret(spoilt, seed, offset=added == "offset") / mean_regret(SWITCHING, seed)

    usually(figure, 1.5, seeds=1)


@pytest.mark.parametrize(
    ("gain", "shift", "offset"),
    [(1e6, 0, False), (1e-6, 0, False), (1, 1e3, True), (1e4, -1e7, True)],
)
def test_it_recovers_when_the_scale_or_the_offset_jumps(gain, shift, offset):
    def figure(seed):
        learner, (means, losses, added) = (
            dw.Tracker(5, offset=offset, seed=seed),
            SWITCHING.draw(seed),
        )
        before = regret(learner, means, losses, added)
        return regret(learner, means, gain * losses, added + shift) / before

    usually(figure, 2)


@pytest.mark.parametrize("offset", [False, True])
@pytest.mark.parametrize("calm", ["zero", "constant", "noise-free", "noise"])
def test_it_still_follows_a_switch_after_a_long_calm(calm, offset):
    def figure(seed):
        learner, env = (
            dw.Tracker(4, offset=offset, seed=seed),
            dw.envs.Switching(4, 3000, 1, seed=seed + 1),
        )
        dw.simulate(learner, env)
        rounds = 200_000
        if calm == "constant":
            dw.simulate(learner, lambda t, w: 0.25, rounds=rounds)
        elif calm == "zero":
            dw.simulate(learner, np.zeros((rounds, 4)))
        else:
            dw.simulate(
                learner, dw.envs.Switching(4, rounds, 0, edge=float(calm != "noise"), seed=seed + 2)
            )
        assert np.isfinite(learner.estimate().covariance).all()
        return dw.simulate(learner, env).expected_regret

    # Playing at random would have a regret of 1,500.
    usually(figure, 1500 / 3, seeds=1)


def test_noise_that_appears_is_not_taken_for_endless_switches():
    def figure(seed):
        learner = dw.Tracker(4, seed=seed)
        dw.simulate(learner, dw.envs.Switching(4, 30_000, 1, edge=1.0, seed=2))
        return dw.simulate(learner, dw.envs.Switching(4, 3000, 1, seed=1)).expected_regret

    usually(figure, 250, exceeding=0.01, seeds=10)


def test_estimate_agrees_with_least_squares_and_its_spread_covers_the_truth():
    def figure(seed):
        gaps, noises, errors = [], [], []
        for rng in map(np.random.default_rng, batch(seed, 40)):
            actions, truth = unit_rows(rng, 1000, 3), rng.standard_normal(3)
            losses = 7 + actions @ truth + 0.5 * rng.standard_normal(1000)
            learner = dw.Tracker(3, offset=True, seed=0)
            learner.observe(actions, losses)
            estimate = learner.estimate()
            fit = np.linalg.lstsq(np.c_[actions, np.ones(1000)], losses)[0]
            gaps.append([*estimate.mean, estimate.offset] - fit)
            noises.append(estimate.noise / 0.5 - 1)
            errors.append((estimate.mean - truth) / estimate.std)
        return np.abs(gaps).max(), np.abs(noises).max(), np.std(errors), -np.std(errors)

    usually(figure, (0.15, 0.15, 1.0, -0.2), seeds=1)


def test_observe_takes_one_or_a_batch_and_refuses_a_bad_batch_whole():
    actions = unit_rows(np.random.default_rng(0), 50, 3)
    one, whole = dw.Tracker(3, seed=0), dw.Tracker(3, seed=0)
    for action in actions:
        one.observe(list(action), action[0])
    with pytest.raises(ValueError, match=r"loss must be finite.*row 49"):
        whole.observe(actions, [*actions[1:, 0], np.nan])
    with pytest.raises(ValueError, match="one number for each of the 50"):
        whole.observe(actions, actions[1:, 0])
    with pytest.raises(ValueError, match=r"shape \(n, 3\)"):
        whole.observe(actions.T, actions[:3, 0])
    whole.observe(np.asfortranarray(actions), actions[:, 0])
    np.testing.assert_array_equal(one.act(), whole.act())
    assert whole.mean() == pytest.approx([-1, 0, 0], abs=0.02)


def test_observe_leaves_wealth_alone():
    learner, twin = (dw.Tracker(2, budget=1.0, lipschitz=1.0, seed=0) for _ in range(2))
    learner.observe(np.tile(np.eye(2), (50, 1)), [-0.9, 0.1] * 50)
    assert learner.estimate().mean == pytest.approx([-0.9, 0.1], abs=0.01)
    assert np.linalg.norm(learner.act()) == pytest.approx(np.linalg.norm(twin.act()))


@pytest.mark.parametrize("options", [{}, {"budget": 50.0, "lipschitz": 6.0}])
def test_a_box_is_in_the_users_own_units(options):
    low, high = np.array([0, -1e-3, -200, 0]), np.array([1, 1e-3, 0, 0])
    if options:
        low, high = np.array([0, -1, -2, 0]), np.array([1, 1, 0, 0])
    learner, widths = (
        dw.Tracker(4, bounds=(low, high), seed=0, **options),
        np.maximum(high - low, 1e-3),
    )
    noise = np.random.default_rng(0).uniform(-1, 1, (2000, 4))
    for signs in ([1, -1, 1, 0], [-1, 1, 1, 0], [-1, -1, -1, 0]):
        actions = step(learner, (signs + noise) / widths * [1, 1, 1, 0])
        assert ((low <= actions) & (actions <= high)).all()
        best = np.where(np.array(signs) > 0, low, high)
        assert np.abs((actions[-500:] - best) / widths).mean() < 0.05


@pytest.mark.parametrize("units", [np.ones(6), np.logspace(-4, 4, 6)])
def test_choose_learns_among_changing_candidates_in_any_units(units):
    def figure(seed):
        rng, learner, lost = np.random.default_rng(seed), dw.Tracker(6, seed=seed), []
        for truth in unit_rows(rng, 3, 6):
            for _ in range(1000):
                offers = rng.standard_normal((rng.integers(1, 12), 6))
                index = learner.choose(offers * units)
                np.testing.assert_array_equal(learner.act(), offers[index] * units)
                learner.update(offers[index] @ truth + 0.5 * rng.standard_normal())
                lost.append(offers[index] @ truth - (offers @ truth).min())
        return np.mean(lost)

    usually(figure, 0.04)


def test_rare_clicks_are_not_taken_for_outliers_or_switches():
    def figure(seed):
        rng, learner = np.random.default_rng(seed), dw.Tracker(4, seed=seed)
        arms, picks = np.eye(4), []
        for rates in ([0.02, 0.02, 0.06, 0.02], [0.07, 0.02, 0.01, 0.02]):
            for _ in range(15_000):
                index = learner.choose(arms)
                learner.update(-float(rng.random() < rates[index]))
                picks.append(rates[index] == max(rates))
        return 1 - np.mean(picks)

    usually(figure, 0.3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dim": 100_001}, "dim must be between 1 and 100000"),
        ({"budget": 1.0}, "budget needs lipschitz"),
        ({"budget": 1.0, "lipschitz": 1.0, "offset": True}, "cannot go with offset"),
        ({"budget": 1.0, "lipschitz": 1.0, "bounds": (1, 2)}, "must contain zero"),
        ({"bounds": (1, 0)}, "low <= high"),
        ({"bounds": (0, np.inf)}, "low <= high"),
        ({"bounds": (0, 0)}, "nothing to choose"),
        ({"bounds": ([0, 0, 0], 1)}, "one number or 2"),
        ({"bounds": (0, 1), "radius": 2.0}, "not both"),
        ({"radius": 0}, "radius"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        dw.Tracker(**{"dim": 2} | options)


def test_bad_candidates_change_nothing():
    learner, twin = dw.Tracker(2, seed=0), dw.Tracker(2, seed=0)
    for candidates in ([[1e9, 0], [0, np.nan]], np.zeros((0, 2)), [1, 0], [[1, 2, 3]]):
        with pytest.raises(ValueError, match="candidates"):
            learner.choose(candidates)
    np.testing.assert_array_equal(learner.act(), twin.act())
    with pytest.raises(ValueError, match="pending"):
        learner.choose(np.eye(2))
    with pytest.raises(TypeError, match="without a budget"):
        dw.Tracker(2, budget=1.0, lipschitz=1.0).choose(np.eye(2))


def test_with_a_budget_it_reaches_full_size_and_can_join_a_pool():
    budgeted = dw.Tracker(8, budget=1.0, lipschitz=1.0, seed=0)
    pool = dw.UniformSampling([budgeted, dw.ParameterFreeBandit(8, 20_000)], seed=0)
    assert pool.budget == 2.0
    assert dw.bounds.regret(pool, 20_000) < np.inf

    def figure(seed):
        env = dw.envs.Switching(8, 20_000, seed=seed + 1)
        budgeted, free = (
            dw.Tracker(8, budget=1.0, lipschitz=1.0, seed=seed),
            dw.Tracker(8, seed=seed),
        )
        return dw.simulate(budgeted, env).regret / dw.simulate(free, env).regret

    usually(figure, 1.5)


def test_with_an_offset_features_may_be_far_from_zero():
    def figure(seed):
        rng, chooser, right = np.random.default_rng(seed), dw.Tracker(2, offset=True, seed=seed), []
        for truth in ([1, 0.5], [-0.5, 1]):
            for _ in range(1500):
                offers = rng.standard_normal((4, 2)) + [2000, 0]
                index = chooser.choose(offers)
                chooser.update(offers[index] @ truth + 7 + 0.1 * rng.standard_normal())
                right.append(index == (offers @ truth).argmin())
        boxed = dw.Tracker(2, bounds=(1000, 1001), offset=True, seed=seed)
        dw.simulate(boxed, lambda t, w: w @ [1, -0.5] + 7 + 0.1 * rng.standard_normal(), rounds=500)
        estimate = boxed.estimate()
        error = abs(estimate.offset + estimate.mean @ [1000, 1001] - 506.5)
        return 1 - np.mean(right), list(boxed.mean()) != [1000, 1001], error

    usually(figure, (0.07, 0, 0.1))


@pytest.mark.parametrize("unit", [1e-4, 1e4])
def test_a_log_may_be_in_any_units(unit):
    def figure(seed):
        rng, learner = np.random.default_rng(seed), dw.Tracker(2, seed=seed)
        logged = rng.standard_normal((1000, 2))
        learner.observe(logged * [1, unit], logged.sum(axis=1) + 0.1 * rng.standard_normal(1000))
        return np.abs(learner.estimate().mean * [1, unit] - 1).max()

    usually(figure, 0.05)


@pytest.mark.parametrize("radius", [2.0**-6, 2.0**6])
def test_the_radius_only_scales_the_actions(radius):
    losses = dw.envs.Switching(4, 60, switches=0, seed=1).losses()
    plain, scaled = (dw.Tracker(4, radius=each, offset=False, seed=0) for each in (1, radius))
    np.testing.assert_allclose(step(scaled, losses) / radius, step(plain, losses), atol=1e-6)


def test_a_loss_from_before_a_clear_switch_changes_nothing():
    rng, learner = np.random.default_rng(0), dw.Tracker(2, offset=False, seed=0)
    step(learner, rng.normal([1, 0], 0.3, (300, 2)))
    old = learner.ask()
    for row in [*rng.normal([1, 0], 0.3, (50, 2)), *rng.normal([-1, 0], 0.3, (15, 2))]:
        ticket = learner.ask()
        learner.tell(ticket, row @ ticket.action)
    before = learner.estimate()
    learner.tell(old, old.action[0])
    np.testing.assert_array_equal(learner.estimate().covariance, before.covariance)


@pytest.mark.parametrize("size", [30, -30, 1e6])
def test_one_gross_outlier_hardly_moves_the_estimate(size):
    """The figure is the move, at once and 20 rounds on. At 30, least squares would move by 0.3."""

    def figure(seed):
        rng = np.random.default_rng(seed)
        rows = unit_rows(rng, 221, 2)
        losses = rows[:, 0] + rng.normal(0, 0.3, 221)

        def estimate(outlier, rounds):
            learner = dw.Tracker(2, offset=True, seed=seed)
            learner.observe(rows[:rounds], (losses + outlier * (np.arange(221) == 200))[:rounds])
            return np.append(learner.estimate().mean, learner.estimate().offset)

        return [np.linalg.norm(estimate(size, end) - estimate(0, end)) for end in (201, 221)]

    usually(figure, 0.05)


def test_one_absurd_gain_does_not_hide_that_rare_losses_count():
    def figure(seed):
        rng, learner = np.random.default_rng(seed), dw.Tracker(1, offset=False, seed=seed)
        losses = rng.normal(0, 0.3, 6000)
        losses[100::50], losses[75] = 50, -1e6
        learner.observe(np.ones((6000, 1)), losses)
        return abs(learner.estimate().mean[0] - 1)

    usually(figure, 0.5)
