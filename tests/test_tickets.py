import copy
import io
import json
import os
import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from catalogue import LEARNERS
from helpers import axis_losses, exact, run_python, step
from late import Late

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
    for ticket in (other.ask(), other.ask().id, 0):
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


WITH_TICKETS = [name for name, make in LEARNERS.items() if make().feedback == "bandit"]


@pytest.mark.parametrize("name", WITH_TICKETS)
def test_the_order_of_telling_a_batch_makes_no_difference(name):
    rng, actions = np.random.default_rng(0), []
    for order in (lambda losses: range(40), np.argsort, lambda losses: rng.permutation(40)):
        learner = LEARNERS[name]()
        for rows in np.split(axis_losses(0, 200, learner.dim), 5):
            tickets = learner.ask(40)
            losses = np.vecdot(rows, [ticket.action for ticket in tickets])
            for index in order(losses):
                if index % 7 != 3:
                    learner.tell(tickets[index], losses[index])
            learner = copy.deepcopy(learner)
        actions.append([learner.mean(), learner.act()])
    np.testing.assert_array_equal(actions[1:], [actions[0]] * 2)


@pytest.mark.parametrize("name", ["DiscountedThompson", "Exp3S", "BanditOverBandit", "Corral"])
def test_other_learners_lose_little_when_gains_are_told_before_losses(name):
    env, totals = dw.envs.Switching(3, 20_000, switches=0, edge=0.3, seed=1), []
    for due in (lambda loss: 50, lambda loss: 1 if loss < -0.2 else 50):
        learner, waiting, total = getattr(dw.baselines, name)(3, 20_000, seed=0), {}, 0.0
        for t, row in enumerate(env.losses()):
            ticket = learner.ask()
            total += (loss := row @ ticket.action)
            waiting.setdefault(t + due(loss), []).append((ticket, loss))
            for pair in waiting.pop(t, ()):
                learner.tell(*pair)
        totals.append(total)
    assert totals[1] < 0.8 * totals[0] < 0


def test_a_ticket_that_is_never_told_holds_up_nothing():
    learner = dw.Tracker(2, seed=0)
    _, *rest = learner.ask(50)
    for ticket in rest:
        learner.tell(ticket, ticket.action @ [3.0, -1.0])
    before = pickle.dumps(learner)
    assert learner.estimate().mean == pytest.approx([3, -1], abs=0.05)
    assert (learner.rounds, len(learner.tickets), pickle.dumps(learner)) == (49, 1, before)
    assert learner.act() @ [3, -1] < -3


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pl.Series, iter])
def test_many_tickets_are_told_at_once_or_not_at_all(form):
    learner = dw.Tracker(2, seed=0)
    ids, losses = [ticket.id for ticket in learner.ask(6)], np.arange(6.0)
    twin, before = copy.deepcopy(learner), pickle.dumps(learner)
    for bad_ids, bad_losses, message in [
        ([*ids[:5], 7], losses, "not one of this learner's"),
        ([*ids[:5], ids[0]], losses, "given twice"),
        (ids, [*losses[:5], np.nan], "finite"),
        (ids, losses[:5], "each of the 6 tickets"),
    ]:
        with pytest.raises(ValueError, match=message):
            learner.tell(form(bad_ids), bad_losses)
        assert pickle.dumps(learner) == before
    learner.tell(form(ids[::-1]), losses[::-1])
    for id_, loss in zip(ids, losses, strict=True):
        twin.tell(id_, loss)
    assert pickle.dumps(learner) == pickle.dumps(twin)


def test_expire_settles_all_but_the_last_asked():
    learner = dw.Tracker(2, seed=0)
    tickets = learner.ask(10)
    learner.tell([tickets[2], tickets[8]], -1.0)
    twin = copy.deepcopy(learner)
    assert learner.expire(3, 0.0) == 6
    twin.tell([*tickets[:2], *tickets[3:7]], 0.0)
    assert (learner.tickets, learner.rounds) == ([tickets[7], tickets[9]], 8)
    assert pickle.dumps(learner) == pickle.dumps(twin)
    assert (learner.expire(100), learner.expire(0), learner.tickets) == (0, 2, [])

    budgeted = EVERY["tracker"]()
    budgeted.ask(3)
    with pytest.raises(ValueError, match="lipschitz"):
        budgeted.expire(0, 5.0)
    assert len(budgeted.tickets) == 3


def test_ids_survive_json_and_floats_and_differ_across_copies_restarts_and_forks():
    learner = dw.Tracker(2, seed=0)
    ids = [ticket.id for each in (copy.deepcopy(learner), learner) for ticket in each.ask(3)]
    code = "import driftwise as dw; print(dw.Tracker(2, seed=0).ask().id)"
    ids += [int(run_python(code)) for _ in range(2)]
    if hasattr(os, "fork"):
        reader, writer = os.pipe()
        with warnings.catch_warnings(action="ignore"):
            child = os.fork()
        if not child:
            os.write(writer, str(learner.ask().id).encode())
            os._exit(0)
        ids += [int(os.read(reader, 99)), learner.ask().id]
        os.waitpid(child, 0)
    assert len(set(ids)) == len(ids)
    assert [int(float(id_)) for id_ in json.loads(json.dumps(ids))] == ids


def test_a_batch_can_choose_among_candidates():
    learner, offers = dw.Tracker(2, seed=0), np.array([[1.0, 0], [0, 1], [1, 1]])
    for _ in range(4):
        tickets = learner.ask(30, candidates=offers)
        learner.tell(tickets, offers[[ticket.index for ticket in tickets]] @ [2.0, -1.0])
    assert sum(ticket.index == 1 for ticket in tickets) > 25


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frames_columns_are_matched_by_name(frame):
    rng, learner, twin = np.random.default_rng(0), dw.Tracker(3, seed=0), dw.Tracker(3, seed=0)
    with pytest.raises(ValueError, match="finite"):
        learner.choose(frame({"x": [np.nan], "y": [0.0], "z": [0.0]}))
    for round_, rows in enumerate(rng.normal(size=(60, 4, 3))):
        order = rng.permutation(3) if round_ else range(3)
        given = frame({"abc"[column]: rows[:, column] for column in order})
        ticket = learner.ask(candidates=given)
        assert ticket.index == twin.choose(rows)
        np.testing.assert_array_equal(ticket.action, rows[ticket.index])
        learner.tell(ticket, rows[ticket.index, 0])
        twin.update(rows[ticket.index, 0])
        learner.observe(given, rows[:, 0])
        twin.observe(rows, rows[:, 0])
        learner = copy.deepcopy(learner)
    learner.observe(pd.Series({"c": 3.0, "a": 1.0, "b": 2.0}), 1.0)
    twin.observe([1, 2, 3], 1.0)
    np.testing.assert_array_equal(learner.estimate().mean, twin.estimate().mean)
    assert learner.columns == ["a", "b", "c"]
    with pytest.raises(ValueError, match='column "c" is missing'):
        learner.choose(frame({"a": [0.0], "b": [0.0], "d": [0.0]}))


@pytest.mark.parametrize("name", ["tracker", "bandit", "corral"])
def test_replicas_from_a_file_object_explore_apart(name):
    learner, file = LEARNERS[name](), io.BytesIO()
    step(learner, axis_losses(0, 30, 3))
    learner.save(file)
    replicas = [dw.load(io.BytesIO(file.getvalue()), seed=seed) for seed in (None, 0, 1, 1)]
    np.testing.assert_array_equal([each.mean() for each in replicas], [learner.mean()] * 4)
    same, first, second, again = (each.act().tobytes() for each in replicas)
    assert learner.act().tobytes() == same != first != second == again
    for bad, error, message in [
        (io.StringIO("text"), TypeError, '"rb"'),
        (io.BytesIO(file.getvalue()[:-1]), ValueError, "truncated"),
        (3, TypeError, "binary file object"),
    ]:
        with pytest.raises(error, match=message):
            dw.load(bad)


def test_a_batch_from_a_pool_holds_about_one_stake_of_each_member():
    member = dw.ScaleDirection(dw.ONS(), dw.Tracker(2, seed=0))
    pool = dw.UniformSampling([member] * 4, seed=0)
    step(pool, np.tile([0.5, 0.0], (300, 1)))
    stakes = sum(np.linalg.norm(copy.deepcopy(each).act()) for each in pool.learners)
    assert 0.6 * stakes < sum(np.linalg.norm(each.action) for each in pool.ask(400)) < 1.3 * stakes


def test_the_mean_counts_losses_that_the_next_action_will():
    learner = dw.PerturbedGradient(2, 0.01, seed=0)
    _, ticket, *rest = learner.ask(9)
    learner.tell([ticket, *rest], [0.5] + [0.0] * 7)
    np.testing.assert_allclose(learner.mean(), -0.01 * 0.5 * ticket.action)


@pytest.mark.parametrize("delay", ["clicks first", "misses first", "short and random"])
def test_the_order_of_telling_does_not_change_what_is_learned(delay):
    """With `explore=1` it makes the same choices whatever it has been told."""

    def estimates(due):
        chooser, rng = dw.Chooser(explore=1, seed=0), np.random.default_rng(0)
        late = Late(chooser.tell)
        for t, luck in enumerate(rng.random(4000)):
            ticket = chooser.ask([0, 1, 2])
            click = float(luck < 0.05 * (1 + (ticket.action + t // 2000) % 3))
            late(ticket, click, min(due(t, click), 3999))
        return chooser.estimate([0, 1, 2]).mean

    due = {
        "clicks first": lambda t, click: t if click else t + 500 - t % 100,
        "misses first": lambda t, click: t + 100 * click,
        "short and random": lambda t, click: t + t * 7919 % 20,
    }[delay]
    # Nothing shows that clicks are late until some have come, so the very first are passed over.
    margin = 0.005 * (delay == "misses first")
    assert estimates(due) == pytest.approx(estimates(lambda t, click: t), abs=margin)


def test_where_most_are_never_told_the_wait_ends():
    learner, rng = dw.Tracker(2, seed=0), np.random.default_rng(0)
    for t in range(8000):
        ticket = learner.ask()
        if rng.random() < 0.3:
            learner.tell(ticket, ticket.action[0] * (1 if t < 7500 else -1) + rng.normal(0, 0.1))
    assert learner.mean()[0] > 0.9
