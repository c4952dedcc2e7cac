"""A Tuner whose best setting is at the edge of a cliff."""

import copy

import numpy as np
import pytest
from late import Late
from seeds import usually

import driftwise as dw
from driftwise import Knob


def cliff(x, wall):
    """More of the first knob is better, up to a wall that costs twenty times its whole range."""
    return 20 * (x[0] > wall) - x[0] + np.square(x[1:] - 0.3).sum()


def play(tuner, walls, seed, delay=0):
    """The regret of each round. Standing in the middle costs 0.2 or more, with the wall at 0.7."""
    rng, late, regrets = np.random.default_rng(seed), Late(tuner.tell), []
    for t, wall in enumerate(walls):
        ticket = tuner.ask()
        loss = cliff(ticket.action, wall)
        regrets.append(loss + min(wall, 1))
        late(ticket, loss + rng.normal(0, 0.05), t + delay)
    return np.array(regrets)


@pytest.mark.parametrize(
    ("dim", "delay", "max_step"), [(1, 0, None), (1, 20, None), (12, 0, None), (2, 0, 0.02)]
)
def test_it_stops_falling_over(dim, delay, max_step):
    def figure(seed):
        tuner = dw.Tuner(bounds=(0, np.ones(dim)), max_step=max_step, seed=seed)
        regret = play(tuner, np.full(5000, 0.7), seed, delay)[2000:].mean()
        best, (low, high), matters = tuner.estimate()[0]
        np.testing.assert_array_equal(tuner.bounds, [np.zeros(dim), np.ones(dim)])
        return regret, not 0.65 < low <= best <= 0.7 < high < 0.8, not matters

    usually(figure, (0.07, 0, 0))


@pytest.mark.parametrize("later", [0.1, 0.6, 0.9, np.inf])
def test_it_follows_a_wall_that_moves_or_goes(later):
    def figure(seed):
        tuner = dw.Tuner(bounds=(0, [1, 1]), seed=seed)
        return play(tuner, np.repeat([0.7, later], [2000, 7000]), seed)[-2000:].mean()

    usually(figure, 0.08)


def test_a_batch_that_runs_out_of_memory_and_a_timeout_that_is_too_short():
    def figure(seed):
        knobs = {"batch": Knob(1, 4096, integer=True, log=True), "timeout": (1, 30)}
        tuner, rng = dw.Tuner(knobs, maximize=True, seed=seed), np.random.default_rng(seed)
        outcomes = []
        for _ in range(5000):
            batch, timeout = tuner.act().values()
            outcomes.append((batch <= 300 and timeout >= 8) * (100 + np.log(batch) - timeout / 10))
            tuner.update(outcomes[-1] + rng.normal(0, 0.1))
        errors = np.divide(list(tuner.mean().values()), [280, 8.8]) - 1
        return np.mean(np.equal(outcomes[2000:], 0)), np.abs(errors).max()

    usually(figure, (0.004, 0.11))


def test_a_log_shows_it_the_wall():
    def figure(seed):
        rng, tuner = np.random.default_rng(seed), dw.Tuner(bounds=(0, [1, 1]), seed=seed)
        settings = rng.uniform(0, [0.75, 1], (2000, 2))
        tuner.observe(settings, [cliff(x, 0.7) + rng.normal(0, 0.05) for x in settings])
        return play(tuner, np.full(1000, 0.7), seed).mean()

    usually(figure, 0.1)


def test_a_checkpoint_holds_its_limits():
    original = dw.Tuner([(0, 1), Knob(-9, 9, integer=True)], seed=0)
    relay, rng = copy.deepcopy(original), np.random.default_rng(0)
    for wall in np.repeat([0.7, 0.4, 2], [500, 500, 1500]):
        np.testing.assert_array_equal(x := original.act(), relay.act())
        loss = 3 * (x[0] > wall) - x[0] + x[1] ** 2 / 100 + rng.normal(0, 0.02)
        relay = copy.deepcopy(relay)
        original.update(loss)
        relay.update(loss)
    assert relay.mean()[0] == 1
