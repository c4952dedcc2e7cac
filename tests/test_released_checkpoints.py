"""The files that earlier releases wrote, and what a summary alone keeps."""

import copy
import io
import json
import pickle
from pathlib import Path

import msgpack
import numpy as np
import pytest
from catalogue import EVERY
from checkpoints import scenes, switches
from helpers import axis_losses, sealed, step

import driftwise as dw

FIXTURES = Path(__file__).parent / "checkpoints"
IN_SERVICE = sorted(FIXTURES.glob("v*/in-service/*.dw"))
SWITCHED = sorted(FIXTURES.glob("v*/switched/*.dw"))


def label(path):
    return f"{path.parts[-3]}-{path.stem}"


def expectation(path):
    return json.loads(path.with_name("expected.json").read_text())[path.stem]


def caches(tree):
    if isinstance(tree, dict) and "revision" in tree:
        yield tree
    elif isinstance(tree, dict | list):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from caches(branch)


def body(checkpoint):
    return msgpack.unpackb(checkpoint[24:], strict_map_key=False)


def from_another_revision(checkpoint):
    """As a release with other filters sees it."""
    tree = body(checkpoint)
    for cache in caches(tree):
        cache |= {"revision": 999, "state": b"\xc1"}
    return sealed(msgpack.packb(tree), int.from_bytes(checkpoint[8:12], "little"))


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("v1/*.dw")), ids=lambda path: path.stem)
def test_version_1_opens_whole(path):
    expected, learner = expectation(path), dw.load(path)
    assert (repr(learner), learner.rounds) == (expected["repr"], 60)
    np.testing.assert_allclose(learner.mean(), expected["mean"], rtol=1e-9)
    np.testing.assert_array_equal(learner.act(), expected["pending"])
    assert np.isfinite(
        step(learner, axis_losses(0, 50, learner.dim) * (learner.lipschitz or 1))
    ).all()


@pytest.mark.parametrize("path", IN_SERVICE, ids=label)
def test_a_released_learner_keeps_its_estimate_wealth_tickets_and_regret(path):
    expected, learner = (
        expectation(path),
        dw.load(io.BytesIO(from_another_revision(path.read_bytes()))),
    )
    has_summary = len([*caches(body(learner._encode()))]) > 1
    for each in learner, copy.deepcopy(learner):
        found = scenes.state(each)
        for name in ("repr", "rounds", "tickets", "wealths"):
            assert found[name] == expected[name]
        if isinstance(each, dw.Chooser):
            # Version 2 showed the outcomes that wait for open tickets as learned, and they still
            # wait. Its probabilities, and so its "later loss", are a matter of how it explores.
            settled = path.with_name("chooser-without-tickets.json")
            then = json.loads(settled.read_text()) if settled.exists() else expected["mean"]
            _, means, deviations = np.transpose(found["mean"]) / np.transpose(then)
            np.testing.assert_allclose(means, 1, rtol=1e-9)
            np.testing.assert_allclose(np.log2(deviations), 0, atol=0.6)
            continue
        np.testing.assert_allclose(found["mean"], expected["mean"], rtol=1e-9)
        for name, value in expected.get("estimate", {}).items():
            margin = 0.25 * np.ptp(value, axis=1, keepdims=True) if name == "intervals" else 0
            assert np.isclose(found["estimate"][name], value, 1e-9, margin).all(), name
        later = scenes.play_on(path.stem, each)
        # A tuner's is near zero, give or take 1 or 2 by its probes. Its start is off by over 30.
        margin = 4 * isinstance(each, dw.Tuner)
        assert later == pytest.approx(expected["later loss"], 0.05 if has_summary else 1e-9, margin)


@pytest.mark.parametrize("path", SWITCHED, ids=label)
def test_one_that_was_saved_just_after_a_switch_keeps_its_estimates_and_follows_it(path, request):
    expected, checkpoint = expectation(path), from_another_revision(path.read_bytes())
    means, deviations = np.transpose(switches.estimates(dw.load(io.BytesIO(checkpoint))))
    np.testing.assert_allclose(means, np.transpose(expected["estimates"])[0], rtol=1e-9)
    np.testing.assert_allclose(
        np.log2(deviations / np.transpose(expected["estimates"])[1]), 0, atol=0.6
    )
    if (path.parts[-3], path.stem) == ("v3", "chooser"):
        reason = "its summary loses the weight on a recent change: regret is 43 against 18"
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    assert switches.later_regret(path.stem, checkpoint) < 1.5 * expected["later regret"]


@pytest.mark.parametrize(
    "path", [one for one in IN_SERVICE + SWITCHED if "v3" in one.parts], ids=label
)
def test_a_cache_changes_only_with_its_revision(path):
    """If this fails, raise the `REVISION` of the state whose fields have changed."""
    then, now = (caches(body(one)) for one in (path.read_bytes(), dw.load(path)._encode()))
    for old, new in zip(then, now, strict=True):
        assert old["state"] == new["state"] or old["revision"] < new["revision"]


@pytest.mark.parametrize("name", [name for name in EVERY if name.startswith(("tr", "tu", "ch"))])
@pytest.mark.parametrize("rounds", [0, 3, 12, 300])
def test_a_summary_alone_keeps_the_estimate_at_any_age(name, rounds):
    learner = EVERY[name]()
    is_chooser = isinstance(learner, dw.Chooser)
    losses = np.random.default_rng(0).uniform(0, 0.1, (400, 3 if is_chooser else learner.dim))
    if rounds:
        dw.simulate(learner, losses, rounds=rounds)
    resumed = dw.load(io.BytesIO(from_another_revision(learner._encode())))
    means = [
        [*one.estimate(range(3)).mean.values()] if is_chooser else one.mean()
        for one in (learner, resumed)
    ]
    np.testing.assert_allclose(*means, rtol=1e-9)
    assert np.isfinite(dw.simulate(resumed, losses, start=rounds).total_loss)


def test_released_pickles_open():
    with (FIXTURES / "v1" / "objects.pickle").open("rb") as file:
        tracker, estimate, ticket, result, env, replay, best, comparison, *rest = pickle.load(file)
    np.testing.assert_allclose(tracker.estimate().covariance, estimate.covariance, rtol=1e-9)
    tracker.tell(ticket, 0.0)
    assert (result.members[0].plays, tracker.rounds, best.rounds) == (50, 51, 50)
    np.testing.assert_array_equal(replay.losses(), env.losses(0, 5))
    assert dw.simulate(dw.Tracker(2), replay).switches == 1
    assert comparison.summary() == [rest[6]]
    kinds = dw.KT, dw.CoinBetting, dw.PerturbedGradient, dw.IterateAdding, dw.baselines.SCRiBLe
    assert tuple(map(type, rest[:6])) == (*kinds, dw.LinearLoss)
    assert rest[7:] == [dw.simulate, dw.compare, dw.check_learner, dw.load, dw.bounds.regret]
