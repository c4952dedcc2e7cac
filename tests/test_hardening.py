"""Whatever is passed, the answer is a finite result or a clear error."""

import contextlib
import copy
import dataclasses
import decimal
import fractions
import inspect
import sys
import threading

import numpy as np
import pandas as pd
import polars as pl
import pytest
from catalogue import CHOOSERS, LEARNERS
from helpers import exact, run_python, step
from hypothesis import given, settings
from hypothesis import strategies as st
from visits import assert_sound_chooser, in_service

import driftwise as dw

EXTREME = [
    0.0,
    -0.0,
    5e-324,
    1e-200,
    1e-50,
    1e-20,
    0.3,
    1.0,
    -1.0,
    7.0,
    1e6,
    1e20,
    1e50,
    1e100,
    1e150,
    -1e300,
]
ODD = [
    *(np.nan, np.inf, -np.inf, 0, 1, 2, 3, 17, -1, 10**15, 2**63, 2**64, 10**400, True, None),
    *("", "1", "kt", "gradient", "paper", "random", b"1", 1j, object(), int, {}, (), [[]], [None]),
    *(
        [1.0],
        [1, 2],
        (0, 1),
        (-1e20, 1e20),
        [[1, 2], [3]],
        np.eye(3),
        np.zeros((0, 3)),
        np.float32(2),
        np.uint8(3),
    ),
    *(
        decimal.Decimal("0.5"),
        fractions.Fraction(1, 3),
        np.datetime64("2024"),
        np.ma.masked,
        [dw.KT()],
        dw.ONS(),
    ),
]
anything = st.sampled_from([*EXTREME, *ODD])
extreme = st.sampled_from(EXTREME)


def refusals():
    """A panic in Rust is neither of these, and nor is an OverflowError or an IndexError."""
    return contextlib.suppress(ValueError, TypeError)


def calls_to(function, data, **usual):
    """Call it with the usual arguments, but for one or two."""
    parameters = inspect.signature(function).parameters
    arguments = {name: value for name, value in usual.items() if name in parameters}
    odd = data.draw(
        st.dictionaries(st.sampled_from(list(parameters)), anything, min_size=1, max_size=2)
    )
    return function(**arguments | odd)


def assert_sound(learner):
    action = np.atleast_1d(learner.act())
    assert np.isfinite(action).all()
    assert np.isfinite(learner.mean()).all()
    assert np.linalg.norm(action) <= learner.max_norm
    np.testing.assert_array_equal(copy.deepcopy(learner).act(), learner.act())


CLASSES = sorted({type(make()) for make in LEARNERS.values()}, key=lambda cls: cls.__name__)


@pytest.mark.parametrize("cls", CLASSES)
@settings(max_examples=150)
@given(data=st.data())
def test_every_learners_constructor(cls, data):
    usual = {"dim": 3, "horizon": 50, "eta": 0.1, "share": 0.1, "seed": 0, "learners": None}
    if cls in (dw.ScaleDirection, dw.UniformSampling, dw.IterateAdding):
        usual |= {"scale": dw.KT(), "direction": LEARNERS["weights"](), "learners": [dw.KT()] * 2}
    if cls is dw.Tuner:
        usual |= data.draw(st.sampled_from([{"knobs": [(0, 1), (2, 3)]}, {"bounds": (0, [1, 2])}]))
    learner = None
    with refusals():
        learner = calls_to(cls, data, **usual)
    if learner is not None:
        losses = dw.envs.Flips(learner.dim, 60, 1, edge=0.9, seed=0).losses() * (
            learner.lipschitz or 1
        )
        assert np.isfinite(dw.simulate(learner, losses).regret)
        assert_sound(learner)


@pytest.mark.parametrize("name", LEARNERS)
@settings(max_examples=40)
@given(data=st.data())
def test_every_call_on_a_learner(name, data):
    learner = LEARNERS[name]()
    vectors = st.lists(extreme, min_size=learner.dim, max_size=learner.dim)
    values = st.one_of(anything, extreme, vectors, st.lists(vectors, min_size=1, max_size=3))
    methods = {
        "update": 1,
        "ask": 1,
        "tell": 2,
        "cancel": 1,
        "expire": 2,
        "forfeit": 1,
        "choose": 1,
        "observe": 2,
    }
    names = st.sampled_from(
        [method for method in methods if hasattr(learner, method)] + ["update"] * 3
    )
    for method in data.draw(st.lists(names, max_size=12)):
        if method != "choose":
            learner.act()
        before = learner._encode()
        try:
            getattr(learner, method)(*(data.draw(values) for _ in range(methods[method])))
        except (ValueError, TypeError):
            assert learner._encode() == before
    assert_sound(learner)


@pytest.mark.parametrize("name", LEARNERS)
@settings(max_examples=15)
@given(runs=st.lists(st.tuples(extreme, st.integers(1, 300)), min_size=1, max_size=6))
def test_losses_that_swing_over_every_scale(name, runs):
    learner = LEARNERS[name]()
    for size, rounds in runs:
        size = np.clip(size, *np.array([-1, 1]) * (learner.lipschitz or 1e100))
        dw.simulate(learner, size * dw.envs.Switching(learner.dim, rounds, 0, seed=0).losses())
    assert_sound(learner)
    if isinstance(learner, dw.Tracker):
        assert np.isfinite(learner.estimate().covariance).all()
    if isinstance(learner, dw.Tuner):
        assert np.isfinite(list(learner.estimate().interval.values())).all()


@given(data=st.data())
def test_a_choosers_constructor(data):
    chooser = None
    with refusals():
        chooser = calls_to(dw.Chooser, data, seed=0)
    if chooser is not None:
        assert_sound_chooser(in_service(chooser, 20))


TABULAR = [
    *(pd.NA, pd.NaT, pd.DataFrame, pd.DataFrame(), pd.DataFrame([[1, 2]], columns=["a", "a"])),
    *(pd.Series([1, 2], index=["a", "a"]), pd.Series({"columns": "a"}), pd.DataFrame({"a": [[]]})),
    *(pl.DataFrame(), pl.DataFrame({"a": [1]}).lazy(), pl.Series(["a", None]), np.ones((1, 1, 1))),
    *(fractions.Fraction(10**400), decimal.Decimal("sNaN"), "\ud800", "[" * 10**5, range(3)),
    *(np.array(1), np.timedelta64(1), {1, "a", None}, dict),
]
scraps = st.sampled_from([*EXTREME, *ODD, *TABULAR])
keys = st.sampled_from(["red", "age", 0, 1, "1", "", 1.5, None, True, (1, 2), 2**64])
junk = st.recursive(
    scraps,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.tuples(keys, inner)
        | st.dictionaries(keys, inner, max_size=3)
    ),
    max_leaves=4,
)
SERVING = in_service(CHOOSERS["chooser"](), 30)


def assert_works_or_changes_nothing(call):
    chooser = copy.deepcopy(SERVING)
    before = chooser._encode()
    try:
        call(chooser)
    except (ValueError, TypeError):
        assert chooser._encode() == before
    else:
        assert_sound_chooser(copy.deepcopy(chooser))


def every_use_of(bad):
    good = {"options": ["red", 1], "context": {"age": 1}, "action": "red", "outcome": 1.0}
    questions = [(bad, None), ([bad], None), ({"red": bad}, None), ({"red": {"age": bad}}, None)]
    for asked in [*questions, (["red"], bad), (["red"], {"age": bad})]:
        yield lambda chooser, asked=asked: chooser.tell(chooser.ask(*asked), 1.0)
        yield lambda chooser, asked=asked: chooser.probabilities(*asked)
    for log in [bad, [good, bad], *([good, good | {key: bad}] for key in good)]:
        yield lambda chooser, log=log: chooser.observe(log)
    for key in good:
        frame = pd.DataFrame([good, good], dtype=object)
        frame[key] = np.fromiter([good[key], bad], dtype=object)
        yield lambda chooser, frame=frame: chooser.observe(frame)
    yield lambda chooser: chooser.tell(chooser.tickets[0], bad)
    yield lambda chooser: chooser.tell(chooser.tickets[:2], [1.0, bad])
    yield lambda chooser: chooser.tell(bad, 1.0)
    yield lambda chooser: chooser.expire(1, bad)
    yield lambda chooser: chooser.cancel(bad)


@pytest.mark.filterwarnings("ignore:.*converting a masked element")
def test_every_odd_value_in_every_place_of_a_chooser():
    for bad in [*EXTREME, *ODD, *TABULAR]:
        for call in every_use_of(bad):
            assert_works_or_changes_nothing(call)


@pytest.mark.filterwarnings("ignore:.*converting a masked element")
@settings(max_examples=60)
@given(bad=junk)
def test_nested_junk_in_every_place_of_a_chooser(bad):
    for call in every_use_of(bad):
        assert_works_or_changes_nothing(call)


sizes = extreme.map(lambda size: float(np.clip(size, -1e100, 1e100)))


@pytest.mark.parametrize("name", CHOOSERS)
@settings(max_examples=40)
@given(runs=st.lists(st.tuples(sizes, sizes, sizes, st.integers(1, 200)), min_size=1, max_size=6))
def test_outcomes_and_features_that_swing_over_every_scale(name, runs):
    chooser, rng = CHOOSERS[name](), np.random.default_rng(0)
    for outcome, age, price, rounds in runs:
        for shares in rng.choice([1.0, 1.0, -1.0, 0.37, 0.0], (rounds, 4)):
            options = {"red": {"price": price * shares[0]}, "green": {"price": price * shares[1]}}
            ticket = chooser.ask(options, {"age": age * shares[2]})
            assert 0 < ticket.probability <= 1
            chooser.tell(ticket, outcome * shares[3])
        assert_sound_chooser(chooser)
    assert_sound_chooser(copy.deepcopy(chooser))


ENVIRONMENTS = [
    getattr(dw.envs, name) for name in dw.envs.__all__ if name not in ("Environment", "Synthetic")
]


@pytest.mark.parametrize("cls", ENVIRONMENTS)
@given(data=st.data())
def test_every_environments_constructor(cls, data):
    with refusals():
        env = calls_to(cls, data, dim=3, horizon=40, seed=0, data=np.eye(3))
        read = env.optimum if cls is dw.envs.Bowl else env.losses
        last = read(max(0, env.horizon - 3)), env.comparator(max(0, env.horizon - 3))
        assert np.isfinite(last).all()
        assert np.isfinite(dw.simulate(dw.Tracker(env.dim), env, rounds=min(9, env.horizon)).regret)


FUNCTIONS = [
    dw.simulate,
    dw.compare,
    *(
        getattr(dw.metrics, name)
        for name in ("dynamic_regret", "switches", "path_length", "best_comparator")
    ),
    dw.metrics.distributional_path_length,
    *(
        getattr(dw.bounds, name)
        for name in (
            "regret",
            "scale_regret",
            "complexity",
            "geometric_grid",
            "lemma_b1",
            "lemma_b2",
        )
    ),
]


def numbers_in(result):
    """Every number in a result. A kind of result that is not known here is an error."""
    if isinstance(result, dw.Comparison):
        result = result.runs
    elif dataclasses.is_dataclass(result):
        result = [getattr(result, field.name) for field in dataclasses.fields(result)]
    if isinstance(result, list | tuple):
        return [number for part in result for number in numbers_in(part)]
    if result is None or isinstance(result, str):
        return []
    return np.asarray(result, dtype=float).ravel().tolist()


@pytest.mark.parametrize("function", FUNCTIONS)
@settings(max_examples=300)
@given(data=st.data())
def test_every_function(function, data, tmp_path_factory):
    learner = {"scale_regret": dw.ONS(), "complexity": LEARNERS["weights"]()}.get(function.__name__)
    usual = dict.fromkeys(("losses", "actions", "comparator", "probabilities", "envs"), np.eye(3))
    usual |= dict.fromkeys(
        ("rounds", "switches", "seeds", "threads", "norm", "p", "v", "v1", "v2"), 1
    )
    usual |= {"smallest": 0.1, "largest": 1.0, "eta": (0.1, 1.0), "delta": (0.1, 1.0)}
    usual |= {"learner": learner or LEARNERS["bandit"](), "learners": [dw.Tracker]}
    results = []
    with refusals(), contextlib.chdir(tmp_path_factory.getbasetemp()):
        results.append(calls_to(function, data, **usual))
    for result in results:
        numbers = numbers_in(result)
        assert numbers
        assert np.isfinite(numbers).all()


@pytest.mark.skipif(sys.platform != "linux", reason="it limits the address space")
def test_sizes_past_the_limits_are_refused_under_a_memory_cap():
    code = """
import itertools, resource, numpy as np, driftwise as dw
wide, endless = dw.Tracker(512), dw.envs.Switching(8, 10**15)
held = int(open("/proc/self/statm").read().split()[0]) * 4096
resource.setrlimit(resource.RLIMIT_AS, (held + 2**27, held + 2**27))
for call in [
    lambda: dw.ParameterFreeBandit(10**9),
    lambda: dw.Tracker(10**6),
    lambda: dw.ExponentialWeights(8, 0.1, share=0.1, max_components=10**9),
    lambda: dw.ExponentialWeights(10**4, 0.1, share=0.1).second_moment(),
    lambda: dw.baselines.DiscountedThompson(10**5, 10),
    lambda: dw.baselines.PABLO(10**9, 10),
    lambda: dw.UniformSampling([wide] * 4000),
    lambda: dw.UniformSampling(itertools.repeat(dw.KT())),
    lambda: wide.ask(10**9),
    lambda: endless.losses(),
    lambda: dw.envs.Switching(8, 10**12, 10**11, times="random"),
    lambda: dw.metrics.best_comparator(endless, 3),
    lambda: dw.compare([dw.Tracker], endless, seeds=10**12),
    lambda: dw.simulate(dw.KT(), np.broadcast_to(0.0, (1, 10**9))),
]:
    try:
        call()
    except ValueError:
        print("refused")
"""
    assert run_python(code).split() == ["refused"] * 14


@pytest.mark.parametrize("name", ["bandit", "tracker-budget"])
def test_two_threads_get_an_error_or_a_correct_result(name):
    """One thread simulates without the GIL while the other keeps trying to use tickets."""
    learner, env, log, busy = (
        LEARNERS[name](),
        dw.envs.Switching(LEARNERS[name]().dim, 10**6, seed=0),
        [],
        0,
    )

    def simulating():
        for _ in range(5):
            log.append(dw.simulate(learner, env, rounds=30_000, threads=1).rounds)

    worker = threading.Thread(target=simulating)
    worker.start()
    while worker.is_alive():
        try:
            learner.mean()
            learner.cancel(10**9)
        except RuntimeError as error:
            busy += "one thread at a time" in str(error)
        except ValueError:
            pass
    twin = LEARNERS[name]()
    for rounds in log:
        dw.simulate(twin, env, rounds=rounds)
    assert busy
    assert len(log) == 5
    assert learner._encode() == twin._encode()


def test_threads_that_share_tickets_lose_none():
    learner, told = LEARNERS["tracker-budget"](), []

    def serve():
        for _ in range(2000):
            ticket = learner.ask()
            learner.tell(ticket, loss := 3 * np.linalg.norm(ticket.action))
            told.append(exact(loss))

    threads = [threading.Thread(target=serve) for _ in range(4)]
    for act in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            act(thread)
    assert (learner.rounds, learner.tickets) == (8000, [])
    assert sum(told) <= exact(learner.budget)
    assert np.isfinite(step(learner, np.zeros((3, 2)))).all()
