"""`Tracker` with default settings, on feedback as real systems give it.

Unless a test says otherwise, its figure is regret over that of random play: 0 is perfect and 1 has
learned nothing.
"""

import pickle

import numpy as np
import pytest
from generated import Problem
from problems import regret

import driftwise as dw

SEEDS = range(6)


def at_most(limit):
    def check(case):
        def test():
            assert case() <= limit

        return test

    return check


class Arms:
    """`Tracker` with one column for each arm."""

    def __init__(self, count, seed):
        self.learner, self.rows = dw.Tracker(count, seed=seed), np.eye(count)

    def ask(self):
        ticket = self.learner.ask(candidates=self.rows)
        return ticket, ticket.index

    def tell(self, ticket, loss):
        self.learner.tell(ticket, loss)


def arms(draw, due=lambda t, loss: t, seeds=SEEDS, combine=np.mean):
    """`draw(rng)` gives losses and their means. A loss is told at the round `due`, or never."""
    figures = []
    for seed in seeds:
        losses, means = draw(np.random.default_rng(seed))
        gaps = np.broadcast_to(means - np.min(means, -1, keepdims=True), losses.shape)
        player, waiting, regret = Arms(losses.shape[1], seed), {}, 0.0
        for t, row in enumerate(losses.tolist()):
            ticket, arm = player.ask()
            regret += gaps[t, arm]
            waiting.setdefault(due(t, row[arm]), []).append((row[arm], ticket))
            for loss, ticket in sorted(waiting.pop(t, ()), key=lambda pair: pair[0]):
                player.tell(ticket, loss)
        figures.append(regret / gaps.mean(1).sum())
    return combine(figures)


def clicks(rng, rounds=30_000):
    rates = rng.permutation([0.03, 0.06, 0.09, 0.15])
    return -1.0 * (rng.random((rounds, 4)) < rates), -rates


@at_most(0.08)
def test_clicks_at_once_and_misses_at_a_timeout():
    return arms(clicks, lambda t, loss: t + (2 if loss else 200))


@at_most(0.1)
def test_each_batch_told_clicks_first():
    return arms(clicks, lambda t, loss: t // 1000 * 1000 + 999)


@at_most(0.08)
def test_a_fifth_never_told():
    return arms(clicks, lambda t, loss: None if t % 5 == 0 else t + 20)


@at_most(0.08)
def test_clicks_less_a_small_cost():
    def draw(rng):
        losses, means = clicks(rng)
        return losses - 0.02 * means + 1e-4 * rng.random(losses.shape), 0.98 * means

    return arms(draw)


@at_most(0.25)
def test_baskets_of_varying_size():
    def draw(rng):
        size = np.array([80.0, 20, 10, 5])
        rates = np.array([0.04, 0.06, 0.09, 0.15])
        sold = rng.random((30_000, 4)) < rates
        return -size * sold * rng.lognormal(-0.18, 0.6, sold.shape), -size * rates

    return arms(draw)


@at_most(0.2)
def test_steady_gains_with_rare_disasters():
    def draw(rng):
        gain, risk = np.array([1, 0.8, 0.6, 0.4]), np.array([0.02, 0.01, 0, 0])
        return 100 * (rng.random((30_000, 4)) < risk) - gain, 100 * risk - gain

    return arms(draw)


@at_most(0.25)
def test_skewed_losses_in_the_ball():
    """One round in five is a gain of 1 along the first axis; the rest are small losses."""
    figures = []
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        losses = rng.normal(0, 0.007, (20_000, 8))
        losses[:, 0] += np.where(rng.random(20_000) < 0.2, -1, 0.05)
        figures.append(
            1 - dw.simulate(dw.Tracker(8, seed=seed), losses).total_loss / losses[:, 0].sum()
        )
    return np.mean(figures)


@at_most(4)
def test_estimate_from_a_log_with_timeouts():
    """The figure is the error in reported deviations."""
    rng, learner = np.random.default_rng(0), dw.Tracker(2, seed=0)
    arm = rng.integers(2, size=20_000)
    slow = (arm == 0) & (rng.random(20_000) < 0.03)
    learner.observe(np.eye(2)[arm], np.where(slow, 2000, rng.normal(90 + 20 * arm, 10)))
    estimate = learner.estimate()
    return abs(estimate.offset + estimate.mean[0] - 147.3) / estimate.std[0]


@at_most(0.07)
def test_a_baseline_that_nobody_declared():
    figures = []
    for seed in SEEDS:
        learner, total = dw.Tracker(8, seed=seed), 0.0
        for row in dw.envs.Switching(8, 20_000, switches=4, seed=seed).losses():
            loss = learner.act() @ row
            learner.update(loss + 50)
            total += loss
        figures.append(1 + total / 10_000)
    return np.mean(figures)


@at_most(0.25)
def test_the_worst_of_a_hundred_starts():
    means = np.array([0.0, -0.25, -0.5, -0.75, -1.0]) - 2
    return arms(lambda rng: (rng.normal(means, 1, (3000, 5)), means), seeds=range(100), combine=max)


@at_most(0.1)
def test_an_unplayed_arm_becomes_best():
    def draw(rng):
        means = np.tile([-1, -0.5, -0.5, -0.5], (25_000, 1))
        means[5000:, 1] = -3
        return rng.normal(means, 0.01), means

    return arms(draw)


@at_most(0.1)
def test_an_unused_corner_becomes_best():
    figures = []
    for seed in SEEDS:
        learner = dw.Tracker(2, bounds=(0, 1), seed=seed)
        dw.simulate(learner, np.tile([-1.0, 1], (5000, 1)))
        figures.append(
            2 + dw.simulate(learner, np.tile([-1.0, -5], (20_000, 1))).total_loss / 60_000
        )
    return np.mean(figures)


def among_random_rows(seed, spoil):
    rng, learner, regret = np.random.default_rng(seed), dw.Tracker(2, seed=seed), 0.0
    for t, rows in enumerate(rng.normal(size=(5000, 10, 2))):
        means = rows @ [1 if t < 1100 else -1, 0.2]
        rows, extra = spoil(t, rows)
        index = learner.choose(rows)
        learner.update(means[index] + rng.normal(0, 0.5) + extra)
        regret += means[index] - means.min()
    return regret / (5000 * 1.57)


@at_most(0.02)
def test_one_absurd_feature():
    def spoil(t, rows):
        rows[0, 0] = 1e9 if t == 1000 else rows[0, 0]
        return rows, 0.0

    return np.mean([among_random_rows(seed, spoil) for seed in SEEDS])


@at_most(0.02)
def test_one_absurd_loss_at_the_start_or_later():
    spoilers = [lambda t, rows, at=at: (rows, 3 + 1e30 * (t == at)) for at in (0, 1000)]
    return max(np.mean([among_random_rows(seed, spoil) for seed in SEEDS]) for spoil in spoilers)


@at_most(0.05)
def test_a_log_in_mixed_units_row_by_row():
    """The figure is the estimate's relative error."""
    rng, learner = np.random.default_rng(0), dw.Tracker(4, offset=True, seed=0)
    theta, units = np.array([0.5, -0.3, 0.2, 0.1]), np.array([1e4, 1, 1e-3, 50])
    for row in rng.normal(size=(1000, 4)):
        learner.observe(row * units, 3 + row @ theta + rng.normal(0, 0.1))
    return np.linalg.norm(learner.estimate().mean * units - theta) / np.linalg.norm(theta)


@at_most(0)
def test_an_id_from_before_a_restart():
    """The figure is 1 if a loss was credited to an action that did not earn it."""
    learner = dw.Tracker(3, seed=0)
    saved = pickle.dumps(learner)
    lost = learner.ask(candidates=[[1, 0, 0]]).id
    restarted = pickle.loads(saved)
    restarted.ask(candidates=[[0, 0, 1]])
    try:
        restarted.tell(lost, -5.0)
    except ValueError:
        return 0
    return 1


@at_most(0.1)
def test_regret_is_against_what_it_may_play():
    """The figure is the reported regret over the best possible gain, in size."""
    env = dw.envs.Switching(8, 20_000, switches=1, seed=0)
    small, box = dw.Tracker(8, radius=0.5, seed=0), dw.Tracker(8, bounds=(-1, 1), seed=0)
    return max(
        abs(dw.simulate(small, env).regret) / 5000, abs(dw.simulate(box, env).regret) / 23_000
    )


@at_most(0.25)
def test_latencies_told_as_they_complete():
    def draw(rng):
        means = rng.permutation([60.0, 80, 100, 130])
        return means * rng.lognormal(-0.5, 1, (10_000, 4)), means

    return arms(draw, lambda t, loss: t + int(loss))


@at_most(0.5)
def test_jackpots_beside_an_exact_steady_gain():
    def draw(rng):
        costs, chances = np.array([-0.2, -0.1, 0.1, 0]), np.array([0, 0, 0.1, 0])
        return costs - 10 * (rng.random((20_000, 4)) < chances), costs - 10 * chances

    return arms(draw)


def switching_arms(rng, rounds=12_000):
    means = np.repeat([rng.permutation([0.0, 0.5, 1, 1.5]) for _ in range(4)], rounds // 4, axis=0)
    return rng.normal(means + 20, 0.5), means


@pytest.mark.parametrize(
    "due",
    [
        lambda t, loss: t + 100,
        lambda t, loss: t + int(40 * np.exp(2 * (loss - 20.75))) % 400,
        lambda t, loss: t + (t * 7919) % 200,
        lambda t, loss: None if t % 3 == 0 else t + (5000 if t % 500 == 1 else 10),
    ],
    ids=["steady", "as they complete", "random", "stragglers and gaps"],
)
def test_a_switch_is_followed_under_delay(due):
    """Waiting 400 rounds at each of the three switches costs 0.1 by itself."""
    assert arms(switching_arms, due, seeds=range(3)) < 0.2


def test_a_loss_from_before_a_switch_does_not_count_after_it():
    rng, learner = np.random.default_rng(0), dw.Tracker(2, offset=False, seed=0)
    forgotten = []
    for truth in ([1.0, 0], [-1.0, 0]):
        for round_ in range(1000):
            ticket = learner.ask()
            loss = ticket.action @ truth + 0.1 * rng.standard_normal()
            if truth[0] > 0 and round_ % 4 == 0:
                forgotten.append((ticket, loss))
            else:
                learner.tell(ticket, loss)
    learner.tell(*zip(*forgotten, strict=True))
    assert learner.estimate().mean[0] == pytest.approx(-1, abs=0.05)


@pytest.mark.parametrize("sizes", [(100, -100), (100, -10)], ids=["opposite", "unequal"])
def test_rare_losses_count_even_if_they_fall_on_both_sides(sizes):
    """One arm has the rare losses and another the rare gains, or one has both."""
    rng, learner = np.random.default_rng(0), dw.Tracker(2, offset=False, seed=0)
    arm, rare = rng.integers(2, size=30_000), rng.random(30_000) < 0.02
    side = arm if sizes[1] == -100 else rng.integers(2, size=30_000)
    losses = rng.normal(0, 0.3, 30_000) + rare * np.take(sizes, side)
    learner.observe(np.eye(2)[arm], losses)
    means = [losses[arm == each].mean() for each in range(2)]
    assert learner.estimate().mean == pytest.approx(means, abs=0.35)


@pytest.mark.parametrize("at", [0, 1, 40, 3000])
@pytest.mark.parametrize("size", [1e30, -1e9])
def test_one_absurd_loss_among_clicks_does_no_lasting_harm(at, size):
    def draw(rng):
        losses, means = clicks(rng, 15_000)
        losses[at] = size
        return losses, means

    assert arms(draw, seeds=range(3)) < 0.15


@pytest.mark.parametrize("at", [0, 1, 5, 500])
def test_one_absurd_feature_in_a_log_does_no_lasting_harm(at):
    rng, learner = np.random.default_rng(at), dw.Tracker(3, seed=0)
    rows = rng.normal(size=(1000, 3))
    losses = rows @ [1, -1, 0.5] + rng.normal(0, 0.3, 1000)
    rows[at, 1] = 1e12
    learner.observe(rows, losses)
    assert learner.estimate().mean == pytest.approx([1, -1, 0.5], abs=0.06)


def test_a_log_row_by_row_learns_the_same_bits_as_one_batch():
    rng, (one, batch) = np.random.default_rng(0), (dw.Tracker(3, seed=0) for _ in range(2))
    rows = rng.normal(size=(700, 3)) * [1e5, 1e-4, 1] + [0, 0, 2000]
    losses = rows @ [1e-5, 1e4, -1] + rng.normal(size=700)
    for row, loss in zip(rows, losses, strict=True):
        one.observe(row, loss)
    batch.observe(rows, losses)
    assert pickle.dumps(one) == pickle.dumps(batch)
    assert batch.estimate().mean == pytest.approx([1e-5, 1e4, -1], rel=0.15)


@pytest.mark.parametrize("kind", ["units", "clicks", "unequal noise", "switches"])
def test_reported_deviations_cover_the_truth(kind):
    errors = []
    for seed in range(80):
        rng, learner = np.random.default_rng(seed), dw.Tracker(3, seed=0)
        units, arm = np.exp(rng.uniform(-9, 9, 3)), rng.integers(3, size=1500)
        rows, truth = np.eye(3)[arm], rng.uniform(0.05, 0.2, 3)
        if kind == "clicks":
            losses = rng.random(1500) < truth[arm]
        elif kind == "unequal noise":
            losses = rng.normal(truth[arm], 0.1 * 3.0**arm)
        else:
            stretch = np.cumsum(rng.random(1500) < (kind == "switches") / 400)
            path, rows = rng.normal(size=(stretch[-1] + 1, 3))[stretch], rng.normal(size=(1500, 3))
            losses = 40 + np.vecdot(rows, path) + rng.normal(size=1500)
            rows, truth = rows * units, path[-1] / units
        learner.observe(rows, losses)
        estimate = learner.estimate()
        offset = estimate.offset if kind in ("clicks", "unequal noise") else 0
        errors.append(np.abs(offset + estimate.mean - truth) / estimate.std)
    assert np.mean(np.array(errors) < 1.96) > 0.92
    assert 0.62 < np.mean(np.array(errors) < 1) < 0.96


@pytest.mark.parametrize("baseline", [0, 0.5, -1, 1e6])
def test_the_default_finds_out_whether_there_is_a_baseline(baseline):
    regrets = {None: 0.0, False: 0.0}
    for seed in range(16):
        env = dw.envs.Switching(5, 6000, switches=5, seed=seed)
        losses, means = env.losses(), -env.edge * env.comparator()
        for offset, added in [(None, baseline), (False, 0)]:
            learner = dw.Tracker(5, offset=offset, seed=seed)
            regrets[offset] += regret(learner, means, losses, np.full(6000, added))
    assert regrets[None] < (1.25 if baseline else 1.05) * regrets[False]


def test_it_has_under_half_the_regret_of_random_play_where_least_squares_finds_the_best():
    """A few in a hundred pass a half, where least squares too needs most of the run."""
    solvable = [problem for problem in map(Problem, range(200)) if problem.is_solvable()]
    scores = {problem: problem.play(problem.tracker()) for problem in solvable}
    above = [problem for problem, score in scores.items() if score > 0.5]
    assert len(above) <= 0.03 * len(solvable) > 3
    assert max(scores.values()) < 1
    assert [problem for problem in above if Problem(problem.seed, rounds=2000).is_solvable()] == []
