"""No run of a sweep is lost, stale or ranked unfairly."""

import abc
import logging
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cache, partial

import numpy as np
import pytest

import driftwise as dw
from driftwise import envs

ONES = np.ones((10, 1))
GAIN = 1.0


class Base:
    size = 0.1
    dim, max_norm = 1, 1.0


class Fixed(Base):
    def __init__(self, dim=1):
        pass

    @property
    def played(self):
        return self.size * GAIN

    def act(self):
        return [self.played] if "a" in {"a", "b", "c", "d"} else None

    def update(self, loss):
        pass


class Meanwhile(ThreadPoolExecutor):
    """Does something when a sweep has its file open."""

    def __init__(self, action):
        super().__init__(1)
        self.action = action

    def submit(self, *work):
        self.action()
        return super().submit(*work)


def sweep(path, **more):
    return dw.compare([Fixed], ONES, seeds=1, resume=path, **more)


def elsewhere(code, path, **variables):
    variables["PYTHONPATH"] = os.pathsep.join([os.path.dirname(__file__), *sys.path])
    command = [sys.executable, "-c", f"from test_sweeps import *; path = sys.argv[1]; {code}", path]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)


def test_a_second_sweep_on_one_file_is_refused(tmp_path):
    path = tmp_path / "runs.jsonl"

    def intrude():
        with ThreadPoolExecutor(1) as thread, pytest.raises(BlockingIOError, match="another sweep"):
            thread.submit(sweep, path).result()
        assert "another sweep" in elsewhere("sweep(path)", path).stderr

    with Meanwhile(intrude) as executor:
        found = sweep(path, executor=executor)
    assert not found.failures
    assert dw.Comparison.load(path).runs == found.runs == sweep(path).runs


def test_a_crash_does_not_leave_the_file_locked(tmp_path):
    path = tmp_path / "runs.jsonl"
    assert elsewhere("sweep(path, executor=Meanwhile(lambda: os._exit(7)))", path).returncode == 7
    assert sweep(path).runs[0].status == "ok"


@pytest.mark.skipif(sys.platform == "win32", reason="an open file cannot be replaced")
def test_a_file_replaced_during_a_sweep_is_reported(tmp_path):
    path = tmp_path / "runs.jsonl"
    with (
        Meanwhile(lambda: dw.Comparison([]).save(path)) as executor,
        pytest.raises(OSError, match="replaced") as raised,
    ):
        sweep(path, executor=executor)
    assert len(raised.value.partial.runs) == 1


@pytest.mark.parametrize(
    "change",
    [
        (Base, "size", -0.5),
        (Fixed, "played", property(lambda self: -0.5)),
        (sys.modules[__name__], "GAIN", -2.0),
    ],
)
def test_a_changed_python_learner_is_run_again(change, monkeypatch):
    first = dw.compare([Fixed], ONES, seeds=1)
    assert first.runs[0].key == dw.compare([Fixed], ONES, seeds=1).runs[0].key != ""
    monkeypatch.setattr(*change)
    resumed = dw.compare([Fixed], ONES, seeds=1, resume=first)
    assert resumed.runs == dw.compare([Fixed], ONES, seeds=1).runs
    assert resumed.runs[0].total_loss != first.runs[0].total_loss


@cache
def halved(size):
    return size / 2


@dataclass(slots=True)
class Dressed(abc.ABC):
    choose: object
    dim: int = 1
    rng: object = field(default_factory=partial(np.random.default_rng, 0))
    log = logging.getLogger("dressed")

    @staticmethod
    def shrink(size):
        return halved(size)

    def act(self):
        return [self.shrink(self.choose("size"))]

    def update(self, loss):
        self.log.debug("%s", loss)


def test_a_learner_is_recognised_through_decorators_and_bound_methods():
    def key(size):
        return dw.compare([lambda dim: Dressed({"size": size}.get)], ONES, seeds=1).runs[0].key

    assert "" != key(1.0) == key(1.0) != key(0.5)


def test_an_unchanged_python_learner_is_recognised_by_another_process():
    printed = elsewhere("print(sweep(None).runs[0].key)", "", PYTHONHASHSEED="5").stdout
    assert printed.strip() == sweep(None).runs[0].key != ""


def test_failing_does_not_improve_a_rank():
    (run,) = sweep(None).runs
    steady = [replace(run, learner="steady", seed=seed, regret=5.0) for seed in range(20)]
    lucky = [replace(run, learner="lucky", regret=1.0)] + [
        replace(run, learner="lucky", seed=seed, status="failed", game=None, regret=None)
        for seed in range(1, 20)
    ]
    found = dw.Comparison(lucky + steady)
    assert [(row.learner, row.failed) for row in found.summary()] == [("steady", 0), ("lucky", 19)]
    assert "1 (19 failed)" in str(found)


def test_an_unfinished_sweep_is_ranked_on_shared_seeds():
    (run,) = sweep(None).runs
    scores = [("worse", 0, 2.0), ("better", 0, 1.0), ("better", 1, 9.0)]
    found = dw.Comparison(replace(run, learner=who, seed=s, regret=r) for who, s, r in scores)
    assert found.summary()[0].learner == "better"


def test_a_failed_save_leaves_no_figure_open(tmp_path):
    from matplotlib import pyplot

    before = pyplot.get_fignums()
    for drawn in (sweep(None), dw.simulate(Fixed(), ONES)):
        with pytest.raises(FileNotFoundError):
            drawn.plot(tmp_path / "missing" / "picture.png")
    assert pyplot.get_fignums() == before


def test_gymnasium_keeps_the_users_generator():
    game = envs.Switching(2, 10).to_gymnasium()
    game.np_random = mine = np.random.default_rng(3)
    game.reset()
    assert game.np_random is mine
