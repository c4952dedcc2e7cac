"""What regret is measured against, for functions and for pieces of a recording."""

from functools import partial

import numpy as np
import pytest

import driftwise as dw

LOSSES = np.random.default_rng(0).uniform(-0.4, 0.5, (200, 3))


class Still:
    feedback = "full"

    def __init__(self, action_set=None):
        self.action_set = action_set

    def act(self):
        return np.full(3, 0.1)

    def update(self, loss):
        loss(np.zeros(3))


class Spiteful:
    size = 1.0

    def __init__(self, seed):
        self.last = np.random.default_rng(seed).normal(size=2)

    def __call__(self, round_, action):
        vector, self.last = self.last / (np.linalg.norm(self.last) or 1), action
        return self.size * vector


SETS = [None, dw.Ball(3), dw.Box(0, [1, 2, 3]), dw.Box(-1, 2)]


@pytest.mark.parametrize("switches", [0, 2])
@pytest.mark.parametrize("action_set", SETS)
def test_the_pieces_of_a_replay_share_its_comparator(action_set, switches):
    env, learner = dw.envs.Replay(LOSSES, switches=switches), Still(action_set)
    best = np.asarray(dw.metrics.best_comparator(LOSSES, switches, action_set=action_set))
    regrets = (LOSSES * (0.1 - best)).sum(axis=1)
    assert dw.simulate(learner, env, rounds=7).regret == pytest.approx(regrets[:7].sum())
    assert dw.simulate(learner, env, start=190).regret == pytest.approx(regrets[190:].sum())


@pytest.mark.parametrize("comparator", [None, [0.0, -1.0, 0.0]])
@pytest.mark.parametrize(
    "make",
    [partial(dw.ParameterFreeBandit, 3, seed=0), partial(dw.CoinBetting, 3)]
    + [partial(Still, action_set) for action_set in SETS],
)
def test_a_function_of_vectors_is_called_once_and_scored_as_its_array(make, comparator):
    rows = iter(LOSSES)
    found = dw.simulate(make(), lambda t, w: next(rows), rounds=200, comparator=comparator)
    expected = dw.simulate(make(), LOSSES, comparator=comparator)
    np.testing.assert_allclose(found.regret_curve, expected.regret_curve, atol=1e-9)


def test_a_learner_of_one_number_takes_vectors_of_one():
    found = dw.simulate(dw.ONS(), lambda t, w: LOSSES[t, :1], rounds=200)
    assert found.regret == pytest.approx(dw.simulate(dw.ONS(), LOSSES[:, :1]).regret)


@pytest.mark.parametrize(
    ("learner", "comparator"), [(dw.Tracker(3, seed=0), [1, 0, 0]), (Still(), None)]
)
def test_a_second_call_needs_consent(learner, comparator):
    calls = []
    with pytest.raises(ValueError, match="stateless=True"):
        dw.simulate(learner, lambda t, w: calls.append(t) or 0.5, rounds=5, comparator=comparator)
    assert calls == [0]


@pytest.mark.parametrize(
    ("second", "message"),
    [([2.0, 0], "lipschitz"), ([np.nan, 0], "finite"), ([0.0], "dim 1"), (0.5, "always or never")],
)
def test_a_bad_vector_stops_the_run(second, message):
    with pytest.raises((ValueError, TypeError), match=message) as raised:
        dw.simulate(dw.ParameterFreeBandit(2), lambda t, w: second if t else [1, 0], rounds=5)
    assert raised.value.partial.rounds == 1


def test_compare_gives_each_run_a_fresh_adversary(monkeypatch):
    adversary = dw.Adversary(Spiteful, dim=2, horizon=100)
    found = dw.compare([dw.Tracker], adversary, seeds=3)
    assert [run.regret for run in found.runs] == [
        dw.simulate(dw.Tracker(2, seed=seed), Spiteful(seed), rounds=100).regret
        for seed in range(3)
    ]
    assert all(run.key for run in found.runs)
    monkeypatch.setattr(Spiteful, "size", 0.5)
    resumed = dw.compare([dw.Tracker], adversary, seeds=3, resume=found)
    assert resumed.runs[0].regret != found.runs[0].regret


def test_compare_explains_an_adversary_that_it_cannot_use():
    with pytest.raises(TypeError, match="Adversary"):
        dw.compare([dw.Tracker], Spiteful(0), seeds=1)
    numbers = dw.Adversary(lambda seed: lambda t, w: 0.5, dim=2, horizon=5)
    assert "loss vector" in dw.compare([dw.Tracker], numbers, seeds=1).failures[0].reason
