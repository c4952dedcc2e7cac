import copy
import pickle

import numpy as np
import pytest
from helpers import axis_losses, exact, step

import driftwise as dw

BUDGETED = {
    "tracker": lambda: dw.Tracker(3, budget=1.0, lipschitz=1.0, seed=0),
    "box": lambda: dw.Tracker(3, bounds=(0, 50), budget=1.0, lipschitz=1.0, seed=0),
    "ons": lambda: dw.ParameterFreeBandit(3, 100, seed=0),
    "kt": lambda: dw.ParameterFreeBandit(3, 2, scale="kt", max_norm=1e6, seed=0),
    "freegrad": lambda: dw.ParameterFreeBandit(3, 2, scale="freegrad", seed=0),
}
EVERY = BUDGETED | {"unbudgeted": lambda: dw.Tracker(3, seed=0)}


@pytest.mark.parametrize("name", EVERY)
def test_prompt_tickets_are_the_same_as_stepping(name):
    learner, losses, actions = EVERY[name](), axis_losses(0, 300, 3), []
    for row in losses:
        ticket = learner.ask()
        actions.append(ticket.action)
        learner.tell(ticket, row @ ticket.action)
    np.testing.assert_array_equal(actions, step(EVERY[name](), losses))


@pytest.mark.parametrize("name", BUDGETED)
@pytest.mark.parametrize("seed", range(12))
def test_the_budget_holds_against_an_adversary_who_chooses_the_order(name, seed):
    """It gives wins to inflate the bets, opens many, and then settles them as suits it."""
    learner, rng, total, open_ = BUDGETED[name](), np.random.default_rng(seed), 0, []

    def worst(ticket):
        return np.linalg.norm(ticket.action) * (1 + 0.99e-6)

    for _ in range(12):
        for _ in range(rng.choice([0, 2, 10, 60])):
            ticket = learner.ask()
            learner.tell(ticket, -worst(ticket))
            total -= exact(worst(ticket))
        count = int(rng.integers(1, 60))
        open_ += learner.ask(count) if rng.random() < 0.5 else [learner.ask() for _ in range(count)]
        assert total + sum(exact(worst(ticket)) for ticket in open_) <= exact(1.0)
        open_.sort(key=worst, reverse=bool(rng.random() < 0.5))
        for _ in range(rng.integers(len(open_) + 1)):
            ticket, fate = open_.pop(), rng.random()
            if fate < 0.15:
                learner.cancel(ticket)
                continue
            learner.forfeit(ticket) if fate < 0.3 else learner.tell(ticket, worst(ticket))
            total += exact(worst(ticket))
    assert learner.tickets == sorted(open_, key=lambda ticket: ticket.id)
    assert copy.deepcopy(learner).tickets == learner.tickets


@pytest.mark.parametrize(
    ("name", "least_gain"), [("unbudgeted", 8500), ("tracker", 7000), ("ons", 1e9)]
)
def test_it_learns_from_late_shuffled_feedback(name, least_gain):
    learner, rng, gain, waiting = EVERY[name](), np.random.default_rng(0), 0.0, []
    for row in dw.envs.Switching(3, 20_000, switches=2, seed=1).losses():
        ticket = learner.ask()
        waiting.append((ticket.id, row @ ticket.action))
        gain -= waiting[-1][1]
        if len(waiting) > 30:
            learner.tell(*waiting.pop(rng.integers(30)))
    assert gain > least_gain


def test_a_batch_splits_one_stake_and_cancelling_refunds_it():
    learner = dw.Tracker(2, radius=1e9, budget=1.0, lipschitz=1.0, seed=0)
    step(learner, np.tile([0.5, 0.0], (60, 1)))
    single = learner.ask()
    learner.cancel(single)
    batch = learner.ask(10)
    stake = np.linalg.norm(single.action)
    assert 0.7 * stake < sum(np.linalg.norm(ticket.action) for ticket in batch) <= 1.001 * stake
    for ticket in batch:
        learner.cancel(ticket)
    assert np.linalg.norm(learner.act()) == pytest.approx(stake)
    assert learner.rounds == 60


@pytest.mark.parametrize("name", EVERY)
def test_a_ticket_survives_a_checkpoint_and_is_settled_once(name, tmp_path):
    learner = EVERY[name]()
    first, second = learner.ask(2)
    learner.save(tmp_path / "learner.dw")
    resumed = dw.load(tmp_path / "learner.dw")
    for each in learner, resumed:
        with pytest.raises(ValueError, match="finite"):
            each.tell(second, np.nan)
        each.tell(pickle.loads(pickle.dumps(second)), 0.5 * second.action[0])
        for settle in (lambda ticket, each=each: each.tell(ticket, 0.0), each.cancel, each.forfeit):
            with pytest.raises(ValueError, match="settled already"):
                settle(second)
        assert each.tickets == [first]
    np.testing.assert_array_equal(learner.act(), resumed.act())


def test_foreign_and_excess_tickets_are_refused():
    learner, other = dw.Tracker(2, seed=0), dw.Tracker(2, seed=1)
    learner.ask()
    for ticket in (other.ask(), 7):
        with pytest.raises(ValueError, match="not one of this learner's"):
            learner.tell(ticket, 0.0)
    with pytest.raises(TypeError, match="ticket"):
        learner.tell(0.5, 0.0)
    with pytest.raises(ValueError, match="limit of 65536"):
        learner.ask(65_536)
    with pytest.raises(ValueError, match="ticket open"):
        dw.UniformSampling([learner])
    with pytest.raises(TypeError, match="bandit feedback"):
        dw.KT().ask()
    assert len(learner.tickets) == 1


def test_a_ticket_can_choose_among_candidates():
    learner, offers = dw.Tracker(2, seed=0), np.array([[1.0, 0], [0, 1], [1, 1]])
    for _ in range(20):
        for ticket in [learner.ask(candidates=offers) for _ in range(5)]:
            learner.tell(ticket, offers[ticket.index] @ [2.0, -1.0])
    assert learner.ask(candidates=offers).index == 1
