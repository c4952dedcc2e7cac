"""Small, ordinary situations in which a learner can go wrong in silence.

Unless a test says otherwise, its figure is regret over that of random play, in the second half of
a run.
"""

import io
import math

import numpy as np
from late import Late
from seeds import usually

import driftwise as dw

RATES = np.array([0.75, 0.875, 1, 1.125, 1.5])


def regret(draw, lag=lambda outcome, rng: 0, start=None):
    """`draw(rng)` gives outcomes, of which higher ones are better, and their means."""

    def figure(seed):
        rng, chooser = np.random.default_rng(seed), dw.Chooser(maximize=True, seed=seed)
        outcomes, means = draw(rng)
        late, names, picks = Late(chooser.tell), list(range(outcomes.shape[1])), []
        for t in range(len(outcomes)):
            ticket = chooser.ask(names)
            picks.append(pick := ticket.action)
            outcome = outcomes.item(t, pick)
            late(ticket, outcome, t + math.ceil(lag(outcome, rng)))
        gaps = np.broadcast_to(means.max(-1, keepdims=True) - means, outcomes.shape)
        scored = np.arange(start or len(picks) // 2, len(picks))
        return gaps[scored, np.take(picks, scored)].sum() / gaps[scored].mean(1).sum()

    return figure


def clicks(rates, rounds, worth=1.0):
    return lambda rng: (worth * (rng.random((rounds, rates.shape[-1])) < rates), worth * rates)


def test_clicks_told_at_once_and_misses_left_to_expire():
    def figure(seed):
        chooser, picks = dw.Chooser(maximize=True, seed=seed), []
        for t, luck in enumerate(np.random.default_rng(seed).random(100_000).tolist()):
            ticket = chooser.ask([0, 1, 2, 3, 4])
            picks.append(pick := ticket.action)
            if luck < 0.01 * RATES.item(pick):
                chooser.tell(ticket, 1.0)
            if t % 100 == 99:
                chooser.expire(200, 0.0)
        return (1.5 - RATES[picks[50_000:]].mean()) / (1.5 - RATES.mean())

    usually(figure, 0.15)


def test_misses_at_once_and_clicks_later():
    draw = clicks(0.04 * RATES, 40_000)
    usually(regret(draw, lambda click, rng: click and rng.exponential(20)), 0.1)


def test_latencies_told_as_requests_end():
    def draw(rng):
        means = -np.array([1, 1.05, 1.1, 1.2, 1.4])
        return means * rng.lognormal(-0.125, 0.5, (40_000, 5)), means

    usually(regret(draw, lambda outcome, rng: -5 * outcome), 0.06)


def test_a_daily_swing_of_all_click_rates():
    swing = 1 + 0.5 * np.sin(2 * np.pi * np.arange(100_000) / 2000)
    usually(
        regret(clicks(np.outer(swing, np.linspace(0.03, 0.05, 5)), 100_000)), 0.15, exceeding=0.25
    )


def test_eight_slow_requests_now_and_then():
    def draw(rng):
        means, is_slow = -rng.normal(100, 5, 20), np.arange(40_000)[:, None] % 2000 > 1991
        return means + 10 * rng.normal(size=(40_000, 20)) - 200 * is_slow, means

    usually(regret(draw), 0.08)


def test_no_run_is_stuck_on_a_cheap_product_beside_a_dear_one_that_seldom_sells():
    draw = clicks(np.array([0.05, 0.01]), 60_000, np.array([10.0, 100]))
    usually(regret(draw), 0.9, exceeding=0.002, seeds=15)


def test_an_unplayed_option_rises_after_a_long_calm():
    """The figure is for the 10,000 rounds after the rise. Never noticing scores 1.1."""
    rates = np.repeat([[0.5, 0.2, 0.3], [0.5, 0.8, 0.3]], [100_000, 10_000], axis=0)
    usually(regret(clicks(rates, 110_000), start=100_000), 0.5)


def test_outcomes_from_before_a_switch_come_late():
    """The figure is how far they move a Chooser's estimates, or a Tuner's best guess."""

    def moved(learner, ask, loss, look, rng):
        late = Late(learner.tell)
        for t in range(2000):
            ticket, is_held = ask(), t < 1000 and t % 4 == 0
            outcome = loss(ticket.action, t // 1000) + rng.normal(0, 0.1)
            late(ticket, outcome, 2000 if is_held else t)
        before = np.array(look())
        late(None, None, None)
        return np.abs(look() - before).max()

    def figure(seed):
        chooser, tuner = dw.Chooser(seed=seed), dw.Tuner([(-1, 1)] * 2, seed=seed)
        return moved(
            chooser,
            lambda: chooser.ask(range(3)),
            lambda name, era: name != 2 * era,
            lambda: list(chooser.estimate(range(3)).mean.values()),
            rng := np.random.default_rng(seed),
        ), moved(tuner, tuner.ask, lambda x, era: np.square(x - 0.5 + era).sum(), tuner.mean, rng)

    usually(figure, 0.15)


def test_a_tracker_in_33_dimensions_on_a_moving_baseline():
    def figure(seed):
        rng, tracker, regrets = np.random.default_rng(seed), dw.Tracker(33, seed=seed), []
        vector = rng.normal(size=33)
        vector /= np.linalg.norm(vector)
        for added in rng.normal(2 * np.sin(2 * np.pi * np.arange(6000) / 288), 0.1):
            regrets.append(tracker.act() @ vector + 1)
            tracker.update(regrets[-1] + added)
        return np.mean(regrets[3000:])

    usually(figure, 0.08)


def test_a_tracker_reads_a_log_of_100_positive_columns():
    """The figure is the share of the 95% intervals that miss."""

    def figure(seed):
        rng, tracker = np.random.default_rng(seed), dw.Tracker(100, seed=seed)
        truth, rows = rng.normal(size=100) / 10, rng.random((600, 100))
        tracker.observe(rows, rows @ truth + 0.1 * rng.normal(size=600))
        estimate = tracker.estimate()
        return np.mean(abs(estimate.mean - truth) > 1.96 * estimate.std)

    usually(figure, 0.1)


def test_looking_while_a_ticket_is_told_early_changes_nothing():
    def checkpoint():
        chooser.save(file := io.BytesIO())
        return file.getvalue()

    chooser, outcomes = dw.Chooser(seed=0), np.random.default_rng(0).normal(size=500).tolist()
    chooser.observe({"action": row % 50, "outcome": one} for row, one in enumerate(outcomes))
    chooser.ask([1, 2])
    chooser.tell(chooser.ask([1, 2]), 0.3)
    before = checkpoint()
    for names in ([1, 2], [1, 2], [2, 3, "new"]):
        chooser.probabilities(names)
        chooser.estimate(names)
        assert checkpoint() == before
