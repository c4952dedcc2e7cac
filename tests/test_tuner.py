"""What a Tuner takes and gives. `test_tuner_learning.py` has what it learns."""

import copy
import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import driftwise as dw
from driftwise import Knob

KNOBS = {"price": (5, 20), "workers": Knob(1, 64, integer=True, log=True)}


def latency(setting):
    return (setting["price"] - 9) ** 2 / 20 + np.log(setting["workers"] / 12) ** 2


def tuned(rounds=60, **options):
    tuner = dw.Tuner(KNOBS, **{"seed": 0} | options)
    for _ in range(rounds):
        tuner.update(latency(tuner.act()))
    return tuner


def test_named_settings_are_plain_dicts_in_the_order_given():
    tuner = tuned()
    for setting in (tuner.act(), tuner.mean(), tuner.ask().action, tuner.estimate().best):
        assert [(name, type(value)) for name, value in setting.items()] == [
            ("price", float),
            ("workers", int),
        ]
        assert json.loads(json.dumps(setting)) == setting
    assert tuner.knobs == {"price": Knob(5, 20), "workers": KNOBS["workers"]}
    assert tuner.action_set == dw.Box(*tuner.bounds) == dw.Box([5, 1], [20, 64])
    assert eval(repr(tuner), vars(dw)).knobs == tuner.knobs
    dw.check_learner(dw.Tuner(KNOBS, seed=0))


def test_names_and_units_change_nothing():
    tuners = [
        dw.Tuner({"a": (-1, 1), "b": (-1, 1)}, seed=0),
        dw.Tuner(bounds=([0, -1e-9], [4e12, 1e-9]), maximize=True, seed=0),
        dw.Tuner([Knob(1e-3, 1e3, log=True), (-1, 1)], seed=0),
    ]
    positions = [
        lambda setting: np.array(list(setting.values())),
        lambda x: np.array([x[0] / 2e12 - 1, x[1] * 1e9]),
        lambda x: np.array([np.log10(x[0]) / 3, x[1]]),
    ]
    for noise in np.random.default_rng(0).normal(0, 0.1, 100):
        played = [position(tuner.act()) for position, tuner in zip(positions, tuners, strict=True)]
        np.testing.assert_allclose(played[1:], [played[0]] * 2, atol=1e-6)
        loss = np.square(played[0] - 0.3).sum() + noise
        for tuner, outcome in zip(tuners, (loss, 5e40 - 1e40 * loss, 1e-40 * loss), strict=True):
            tuner.update(outcome)


@pytest.mark.parametrize(
    ("arguments", "first"),
    [
        ({"knobs": KNOBS}, {"price": 12.5, "workers": 8}),
        ({"knobs": KNOBS, "start": {"workers": 3}}, {"price": 12.5, "workers": 3}),
        ({"knobs": KNOBS, "start": [5.1, 64]}, {"price": 5.1, "workers": 64}),
        ({"knobs": KNOBS, "start": pd.Series({"price": 7.7})}, {"price": 7.7, "workers": 8}),
        ({"bounds": (0, 1)}, [0.5]),
        ({"bounds": (0, 1), "start": [0.1, 0.7]}, [0.1, 0.7]),
        ({"bounds": ([0, 2], 4), "start": 3}, [3, 3]),
    ],
)
def test_the_first_setting_is_exactly_the_start(arguments, first):
    tuner = dw.Tuner(**arguments)
    np.testing.assert_equal([tuner.act(), tuner.mean(), tuner.start], [first] * 3)


@st.composite
def knobs(draw):
    integer, log = draw(st.booleans()), draw(st.booleans())
    if integer:
        low = draw(st.integers(1 if log else -50, 50))
        return Knob(low, low + draw(st.sampled_from([0, 1, 2, 7, 10**6])), integer=True, log=log)
    low = draw(st.sampled_from([1e-9, 0.1, 3.0, 1e9])) * (
        1 if log else draw(st.sampled_from([1, -1]))
    )
    return Knob(low, low + abs(low) * draw(st.sampled_from([0, 1e-3, 1, 1e6])), log=log)


@settings(max_examples=40)
@given(st.lists(knobs(), min_size=1, max_size=10), st.sampled_from([None, 1e-4, 0.03, 0.3]))
def test_every_setting_keeps_to_its_bounds_and_its_step(ranges, max_step):
    tuner, rng, played = dw.Tuner(ranges, max_step=max_step, seed=0), np.random.default_rng(0), []
    for _ in range(30):
        tickets = tuner.ask(5)
        played += [ticket.action for ticket in tickets]
        tuner.tell(tickets, rng.standard_cauchy(5))
    for knob, values in zip(ranges, np.transpose(played), strict=True):
        assert knob.low <= values.min() <= values.max() <= knob.high
        assert not knob.integer or (values == values.round()).all()
        scale = np.log if knob.log else np.asarray
        is_short = np.abs(np.diff(scale(values))) <= (max_step or 1) * np.ptp(
            scale([knob.low, knob.high])
        )
        assert (is_short | (knob.integer & (np.abs(np.diff(values)) == 1))).all()


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({}, TypeError, "either knobs"),
        ({"knobs": KNOBS, "bounds": (0, 1)}, TypeError, "either knobs"),
        ({"knobs": 3}, TypeError, "dict or a list"),
        ({"knobs": {}}, ValueError, "between 1 and 100, got 0"),
        ({"bounds": (0, np.ones(101))}, ValueError, "between 1 and 100, got 101"),
        ({"knobs": {1: (0, 1)}}, TypeError, "must be strings"),
        ({"knobs": {"a": (0, 1, 2)}}, TypeError, "knob a must be a Knob or a pair"),
        ({"knobs": {"a": ("0", 1)}}, TypeError, "knobs.a.low"),
        ({"knobs": {"a": (2, 1)}}, ValueError, "knob a must have low <= high"),
        ({"knobs": {"a": (0, np.inf)}}, ValueError, "knob a .* at most"),
        ({"knobs": {"a": Knob(0, 1, log=True)}}, ValueError, "knob a .* above zero"),
        ({"knobs": {"a": Knob(0, 1.5, integer=True)}}, ValueError, "knob a .* whole"),
        ({"knobs": KNOBS, "start": {"workers": 2.5}}, ValueError, "knob workers .* whole"),
        ({"knobs": KNOBS, "start": {"price": 4}}, ValueError, "start for knob price"),
        ({"knobs": KNOBS, "start": {"prize": 6}}, ValueError, "start names 'prize'"),
        ({"knobs": KNOBS, "start": [6, 7, 8]}, ValueError, "each of the 2 knobs"),
        ({"bounds": ([0, 0], [1, 1, 1])}, ValueError, "one length"),
        ({"bounds": [(0, 1), (5, 10)]}, TypeError, "list of ranges as knobs"),
        ({"knobs": KNOBS, "max_step": 0}, ValueError, "max_step must be between"),
        ({"knobs": KNOBS, "max_step": 5}, ValueError, "max_step must be between"),
    ],
)
def test_bad_settings_are_refused_by_name(arguments, error, message):
    with pytest.raises(error, match=message):
        dw.Tuner(**arguments)


def test_open_tickets_probe_differently_and_keep_their_names():
    tuner = tuned()
    tickets = tuner.ask(20)
    assert len({ticket.action["price"] for ticket in tickets}) == 20
    for copies in (pickle.loads(pickle.dumps(tickets)), copy.deepcopy(tuner).tickets):
        assert [each.action for each in copies] == [each.action for each in tickets]
        copy.deepcopy(tuner).tell(copies, 1.0)


def test_every_form_of_a_log_teaches_the_same():
    rng = np.random.default_rng(0)
    columns = {"workers": rng.integers(1, 65, 50), "price": rng.uniform(5, 20, 50)}
    losses, frame = latency(columns), pd.DataFrame(columns | {"note": "text"})
    learned = set()
    for log in (
        columns,
        frame,
        pl.DataFrame(columns),
        frame.to_dict("records"),
        frame.to_records(),
        [row for _, row in frame.iterrows()],
        frame[list(KNOBS)].to_numpy(),
    ):
        (tuner := dw.Tuner(KNOBS, seed=0)).observe(log, losses)
        learned.add(tuner._encode())
    tuner = dw.Tuner(KNOBS, seed=0)
    for (_, row), loss in zip(frame.iterrows(), losses, strict=True):
        tuner.observe(row, loss)
    tuner.observe([], [])
    assert learned == {tuner._encode()}
    assert tuner.rounds == 0


@pytest.mark.parametrize(
    ("log", "losses", "message"),
    [
        ({"price": 6}, 1, "no value for knob workers"),
        ([{"price": 6, "workers": 2}, {"workers": 2}], [1, 2], "no value for knob price"),
        ({"price": [6, 7], "workers": [2]}, [1, 2], "same number of values"),
        ({"price": [6, 1e9], "workers": [2, 2]}, [1, 2], "knob price .* row 1"),
        ({"price": [6, 7], "workers": [2, np.nan]}, [1, 2], "knob workers .* row 1 has NaN"),
        ({"price": [6, 7], "workers": [2, 2]}, [1, np.nan], "loss must be finite"),
        ({"price": [6, 7], "workers": [2, 2]}, [1, 2, 3], "each of the 2"),
    ],
)
def test_a_bad_log_is_refused_whole(log, losses, message):
    tuner = tuned()
    before = tuner._encode()
    with pytest.raises(ValueError, match=message):
        tuner.observe(log, losses)
    assert tuner._encode() == before


def test_an_estimate_changes_nothing_and_reads_as_a_table():
    fresh = dw.Tuner(KNOBS).estimate()
    assert (fresh.interval, fresh.matters) == ({"price": (5, 20), "workers": (1, 64)}, [])
    assert fresh.outcome is fresh.noise is None
    tuner = tuned(300)
    before, estimate = tuner._encode(), tuner.estimate()
    assert tuner._encode() == before
    assert estimate["workers"] == (12, (12, 12), True)
    assert repr(estimate).splitlines()[2].split() == ["workers", "12", "12", "12", "yes"]
    assert estimate.to_frame()["best"].tolist() == list(tuner.mean().values())
    assert list(dw.Tuner(bounds=(0, [1, 1])).estimate()) == [0, 1]


def test_simulate_gives_a_function_named_settings():
    result = dw.simulate(
        dw.Tuner(KNOBS, seed=0),
        lambda _, setting: latency(setting),
        rounds=60,
        comparator=[9, 12],
        stateless=True,
    )
    twin, total = dw.Tuner(KNOBS, seed=0), 0.0
    for _ in range(60):
        total += (loss := latency(twin.act()))
        twin.update(loss)
    assert result.regret == pytest.approx(total)


def test_compare_ranks_it_first_on_a_bowl():
    rivals = [dw.baselines.PBGD, dw.baselines.SPSA, dw.Tuner]
    found = dw.compare(rivals, dw.envs.Bowl(3, 3000, switches=2, condition=10), seeds=3)
    assert [row.learner for row in found.summary()] == ["Tuner", "SPSA", "PBGD"]
