"""`Tracker` with default settings, on feedback as real systems give it.

Unless a test says otherwise, its figure is regret over that of random play: 0 is perfect and 1 has
learned nothing.
"""

import functools
import pickle

import numpy as np
import pytest
from generated import Problem
from late import Late
from problems import regret
from seeds import batch, usually

import driftwise as dw


def arms(draw, due=lambda t, loss: t):
    """`draw(rng)` gives losses and their means. A loss is told at the round `due`, or never."""

    def figure(seed):
        losses, means = draw(np.random.default_rng(seed))
        gaps = np.broadcast_to(means - np.min(means, -1, keepdims=True), losses.shape)
        learner, rows = dw.Tracker(losses.shape[1], seed=seed), np.eye(losses.shape[1])
        late, picks = Late(learner.tell), []
        for t, row in enumerate(losses.tolist()):
            ticket = learner.ask(candidates=rows)
            picks.append(arm := ticket.index)
            late(ticket, row[arm], due(t, row[arm]))
        return gaps[np.arange(len(picks)), picks].sum() / gaps.mean(1).sum()

    return figure


def clicks(rng, rounds=30_000):
    rates = rng.permutation([0.03, 0.06, 0.09, 0.15])
    return -1.0 * (rng.random((rounds, 4)) < rates), -rates


def test_clicks_at_once_and_misses_at_a_timeout():
    usually(arms(clicks, lambda t, loss: t + (2 if loss else 200)), 0.08)


def test_each_batch_told_clicks_first():
    usually(arms(clicks, lambda t, loss: t // 1000 * 1000 + 999), 0.1)


def test_a_fifth_never_told():
    usually(arms(clicks, lambda t, loss: None if t % 5 == 0 else t + 20), 0.08)


def test_clicks_less_a_small_cost():
    def draw(rng):
        losses, means = clicks(rng)
        return losses - 0.02 * means + 1e-4 * rng.random(losses.shape), 0.98 * means

    usually(arms(draw), 0.08)


def test_baskets_of_varying_size():
    def draw(rng):
        size = np.array([80.0, 20, 10, 5])
        rates = np.array([0.04, 0.06, 0.09, 0.15])
        sold = rng.random((30_000, 4)) < rates
        return -size * sold * rng.lognormal(-0.18, 0.6, sold.shape), -size * rates

    usually(arms(draw), 0.25)


def test_steady_gains_with_rare_disasters():
    def draw(rng):
        gain, risk = np.array([1, 0.8, 0.6, 0.4]), np.array([0.02, 0.01, 0, 0])
        return 100 * (rng.random((30_000, 4)) < risk) - gain, 100 * risk - gain

    usually(arms(draw), 0.2)


def test_skewed_losses_in_the_ball():
    """One round in five is a gain of 1 along the first axis; the rest are small losses."""

    def figure(seed):
        rng = np.random.default_rng(seed)
        losses = rng.normal(0, 0.007, (20_000, 8))
        losses[:, 0] += np.where(rng.random(20_000) < 0.2, -1, 0.05)
        return 1 - dw.simulate(dw.Tracker(8, seed=seed), losses).total_loss / losses[:, 0].sum()

    usually(figure, 0.25)


def test_estimate_from_a_log_with_timeouts():
    """The figure is the error in reported deviations."""

    def figure(seed):
        rng, learner = np.random.default_rng(seed), dw.Tracker(2, seed=seed)
        arm = rng.integers(2, size=20_000)
        slow = (arm == 0) & (rng.random(20_000) < 0.03)
        learner.observe(np.eye(2)[arm], np.where(slow, 2000, rng.normal(90 + 20 * arm, 10)))
        estimate = learner.estimate()
        return abs(estimate.offset + estimate.mean[0] - 147.3) / estimate.std[0]

    usually(figure, 4)


def test_a_baseline_that_nobody_declared():
    def figure(seed):
        learner, total = dw.Tracker(8, seed=seed), 0.0
        for row in dw.envs.Switching(8, 20_000, switches=4, seed=seed).losses():
            loss = learner.act() @ row
            learner.update(loss + 50)
            total += loss
        return 1 + total / 10_000

    usually(figure, 0.07)


def test_the_worst_of_a_hundred_starts():
    means = np.array([0.0, -0.25, -0.5, -0.75, -1.0]) - 2
    figure = arms(lambda rng: (rng.normal(means, 1, (3000, 5)), means))
    usually(figure, 0.25, exceeding=0.001, seeds=100)


def test_an_unplayed_arm_becomes_best():
    def draw(rng):
        means = np.tile([-1, -0.5, -0.5, -0.5], (25_000, 1))
        means[5000:, 1] = -3
        return rng.normal(means, 0.01), means

    usually(arms(draw), 0.1)


def test_an_unused_corner_becomes_best():
    def figure(seed):
        learner = dw.Tracker(2, bounds=(0, 1), seed=seed)
        dw.simulate(learner, np.tile([-1.0, 1], (5000, 1)))
        return 2 + dw.simulate(learner, np.tile([-1.0, -5], (20_000, 1))).total_loss / 60_000

    usually(figure, 0.1)


def among_random_rows(seed, spoil):
    rng, learner, regret = np.random.default_rng(seed), dw.Tracker(2, seed=seed), 0.0
    for t, rows in enumerate(rng.normal(size=(5000, 10, 2))):
        means = rows @ [1 if t < 1100 else -1, 0.2]
        rows, extra = spoil(t, rows)
        index = learner.choose(rows)
        learner.update(means[index] + rng.normal(0, 0.5) + extra)
        regret += means[index] - means.min()
    return regret / (5000 * 1.57)


def test_one_absurd_feature():
    def spoil(t, rows):
        rows[0, 0] = 1e9 if t == 1000 else rows[0, 0]
        return rows, 0.0

    usually(lambda seed: among_random_rows(seed, spoil), 0.02)


@pytest.mark.parametrize("at", [0, 1000])
def test_one_absurd_loss_at_the_start_or_later(at):
    def spoil(t, rows):
        return rows, 3 + 1e30 * (t == at)

    usually(lambda seed: among_random_rows(seed, spoil), 0.02)


def test_a_log_in_mixed_units_row_by_row():
    """The figure is the estimate's relative error."""

    def figure(seed):
        rng, learner = np.random.default_rng(seed), dw.Tracker(4, offset=True, seed=seed)
        theta, units = np.array([0.5, -0.3, 0.2, 0.1]), np.array([1e4, 1, 1e-3, 50])
        for row in rng.normal(size=(1000, 4)):
            learner.observe(row * units, 3 + row @ theta + rng.normal(0, 0.1))
        return np.linalg.norm(learner.estimate().mean * units - theta) / np.linalg.norm(theta)

    usually(figure, 0.05)


def test_an_id_from_before_a_restart():
    """Its loss must not be credited to an action that did not earn it."""
    learner = dw.Tracker(3, seed=0)
    saved = pickle.dumps(learner)
    lost = learner.ask(candidates=[[1, 0, 0]]).id
    restarted = pickle.loads(saved)
    restarted.ask(candidates=[[0, 0, 1]])
    with pytest.raises(ValueError, match="ticket"):
        restarted.tell(lost, -5.0)


def test_regret_is_against_what_it_may_play():
    """The figure is the reported regret over the best possible gain, in size."""

    def figure(seed):
        env = dw.envs.Switching(8, 20_000, switches=1, seed=seed)
        small, box = dw.Tracker(8, radius=0.5, seed=seed), dw.Tracker(8, bounds=(-1, 1), seed=seed)
        return max(
            abs(dw.simulate(small, env).regret) / 5000, abs(dw.simulate(box, env).regret) / 23_000
        )

    usually(figure, 0.1)


def test_latencies_told_as_they_complete():
    def draw(rng):
        means = rng.permutation([60.0, 80, 100, 130])
        return means * rng.lognormal(-0.5, 1, (10_000, 4)), means

    usually(arms(draw, lambda t, loss: t + int(loss)), 0.25)


def test_jackpots_beside_an_exact_steady_gain():
    def draw(rng):
        costs, chances = np.array([-0.2, -0.1, 0.1, 0]), np.array([0, 0, 0.1, 0])
        return costs - 10 * (rng.random((20_000, 4)) < chances), costs - 10 * chances

    usually(arms(draw), 0.5)


def switching_arms(rng, rounds=12_000):
    means = np.repeat([rng.permutation([0.0, 0.5, 1, 1.5]) for _ in range(4)], rounds // 4, axis=0)
    return rng.normal(means + 20, 0.5), means


@pytest.mark.parametrize(
    "due",
    [
        lambda t, loss: t + int(40 * np.exp(2 * (loss - 20.75))) % 400,
        lambda t, loss: t + (t * 7919) % 200,
        lambda t, loss: None if t % 3 == 0 else t + (5000 if t % 500 == 1 else 10),
    ],
    ids=["as they complete", "random", "stragglers and gaps"],
)
def test_a_switch_is_followed_under_delay(due):
    """Waiting 400 rounds at each of the three switches costs 0.1 by itself."""
    usually(arms(switching_arms, due), 0.2)


def test_a_loss_from_before_a_switch_does_not_count_after_it():
    def figure(seed):
        rng, learner = np.random.default_rng(seed), dw.Tracker(2, offset=False, seed=seed)
        late = Late(learner.tell)
        for t in range(2000):
            ticket = learner.ask()
            loss = ticket.action[0] * (1 if t < 1000 else -1) + 0.1 * rng.standard_normal()
            late(ticket, loss, 2000 if t < 1000 and t % 4 == 0 else t)
        late(None, None, None)
        return abs(learner.estimate().mean[0] + 1)

    usually(figure, 0.05)


@pytest.mark.parametrize("sizes", [(100, -100), (100, -10)], ids=["opposite", "unequal"])
def test_rare_losses_count_even_if_they_fall_on_both_sides(sizes):
    """One arm has the rare losses and another the rare gains, or one has both."""

    def figure(seed):
        rng, learner = np.random.default_rng(seed), dw.Tracker(2, offset=False, seed=seed)
        arm, rare = rng.integers(2, size=30_000), rng.random(30_000) < 0.02
        side = arm if sizes[1] == -100 else rng.integers(2, size=30_000)
        losses = rng.normal(0, 0.3, 30_000) + rare * np.take(sizes, side)
        learner.observe(np.eye(2)[arm], losses)
        means = [losses[arm == each].mean() for each in range(2)]
        return np.abs(learner.estimate().mean - means).max()

    usually(figure, 0.35)


@pytest.mark.parametrize("at", [0, 1, 40, 3000])
@pytest.mark.parametrize("size", [1e30, -1e9])
def test_one_absurd_loss_among_clicks_does_no_lasting_harm(at, size):
    def draw(rng):
        losses, means = clicks(rng, 15_000)
        losses[at] = size
        return losses, means

    usually(arms(draw), 0.15)


@pytest.mark.parametrize("at", [0, 1, 5, 500])
def test_one_absurd_feature_in_a_log_does_no_lasting_harm(at):
    def figure(seed):
        rng, learner = np.random.default_rng([seed, at]), dw.Tracker(3, seed=seed)
        rows = rng.normal(size=(1000, 3))
        losses = rows @ [1, -1, 0.5] + rng.normal(0, 0.3, 1000)
        rows[at, 1] = 1e12
        learner.observe(rows, losses)
        return np.abs(learner.estimate().mean - [1, -1, 0.5]).max()

    usually(figure, 0.06)


def test_a_log_row_by_row_learns_the_same_bits_as_one_batch():
    rng, (one, whole) = np.random.default_rng(0), (dw.Tracker(3, seed=0) for _ in range(2))
    rows = rng.normal(size=(700, 3)) * [1e5, 1e-4, 1] + [0, 0, 2000]
    losses = rows @ [1e-5, 1e4, -1] + rng.normal(size=700)
    for row, loss in zip(rows, losses, strict=True):
        one.observe(row, loss)
    whole.observe(rows, losses)
    assert pickle.dumps(one) == pickle.dumps(whole)
    assert whole.estimate().mean == pytest.approx([1e-5, 1e4, -1], rel=0.15)


@pytest.mark.parametrize("kind", ["units", "clicks", "unequal noise", "switches"])
def test_reported_deviations_cover_the_truth(kind):
    def figure(seed):
        # One-hot rows cannot tell an offset from their means, so its doubt would be in every one.
        errors, offset = [], False if kind in ("clicks", "unequal noise") else None
        for each in batch(seed, 80):
            rng, learner = np.random.default_rng(each), dw.Tracker(3, offset=offset, seed=seed)
            units, arm = np.exp(rng.uniform(-9, 9, 3)), rng.integers(3, size=1500)
            rows, truth = np.eye(3)[arm], rng.uniform(0.05, 0.2, 3)
            if kind == "clicks":
                losses = rng.random(1500) < truth[arm]
            elif kind == "unequal noise":
                losses = rng.normal(truth[arm], 0.1 * 3.0**arm)
            else:
                stretch = np.cumsum(rng.random(1500) < (kind == "switches") / 400)
                path, rows = (
                    rng.normal(size=(stretch[-1] + 1, 3))[stretch],
                    rng.normal(size=(1500, 3)),
                )
                losses = 40 + np.vecdot(rows, path) + rng.normal(size=1500)
                rows, truth = rows * units, path[-1] / units
            learner.observe(rows, losses)
            estimate = learner.estimate()
            errors.append(np.abs(estimate.mean - truth) / estimate.std)
        return np.mean(np.array(errors) > 1.96), abs(np.mean(np.array(errors) < 1) - 0.79)

    # Over 92% are within 1.96 deviations, and from 62% to 96% within one.
    usually(figure, (0.08, 0.17), seeds=1)


@pytest.mark.parametrize("baseline", [0, 0.5, -1, 1e6])
def test_the_default_finds_out_whether_there_is_a_baseline(baseline):
    def figure(seed):
        regrets = {None: 0.0, False: 0.0}
        for each in batch(seed, 16):
            env = dw.envs.Switching(5, 6000, switches=5, seed=each)
            losses, means = env.losses(), -env.edge * env.comparator()
            for offset, added in [(None, baseline), (False, 0)]:
                learner = dw.Tracker(5, offset=offset, seed=each)
                regrets[offset] += regret(learner, means, losses, np.full(6000, added))
        return regrets[None] / regrets[False]

    usually(figure, 1.25 if baseline else 1.05, seeds=1)


def test_it_has_under_half_the_regret_of_random_play_where_least_squares_finds_the_best():
    """A few in a hundred pass a half, where least squares too needs most of the run."""

    @functools.cache
    def played(seed):
        problem = next(one for one in map(Problem, batch(seed, 100)) if one.is_solvable())
        return problem.seed, problem.play(problem.tracker())

    def is_bad(seed):
        number, score = played(seed)
        return score >= 1 or (score > 0.5 and Problem(number, rounds=2000).is_solvable())

    usually(lambda seed: played(seed)[1], 0.5, exceeding=0.03, seeds=50)
    usually(is_bad, 0, exceeding=0.003, seeds=50)
