import multiprocessing
import os
import signal
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from scipy import stats

import driftwise as dw
from driftwise import baselines, envs

LEARNERS = [dw.Tracker, dw.ParameterFreeBandit, baselines.SCRiBLe, baselines.Ader]
ENVS = {
    "switch": envs.Switching(3, 3000),
    "noisy": envs.Noisy(3, 3000),
    "walk": envs.RandomWalk(3, 3000),
}


@pytest.fixture(scope="module")
def comparison():
    return dw.compare(LEARNERS, ENVS, seeds=6, threads=1)


def regrets(comparison, learner, env="switch"):
    return [run.regret for run in comparison.runs if (run.learner, run.env) == (learner, env)]


def test_a_run_is_a_plain_simulation_on_the_seeds_losses(comparison):
    for name, learner in [
        ("Tracker", dw.Tracker(3, seed=4)),
        ("SCRiBLe", baselines.SCRiBLe(3, 3000, seed=4)),
    ]:
        assert (
            regrets(comparison, name)[4]
            == dw.simulate(learner, envs.Switching(3, 3000, seed=4)).regret
        )
    by_position = dw.compare(
        {"SCRiBLe": lambda d, t, s: baselines.SCRiBLe(d, t, seed=s)}, ENVS, seeds=6
    )
    assert regrets(by_position, "SCRiBLe") == regrets(comparison, "SCRiBLe")


@pytest.mark.parametrize("seeds", [2, 3, 6])
def test_statistics_agree_with_scipy(comparison, seeds):
    some = dw.Comparison(run for run in comparison.runs if run.seed < seeds)
    best, second = (row for row in some.summary() if (row.env, row.game) == ("switch", "unit ball"))
    ours, theirs = regrets(some, "Tracker"), regrets(some, "SCRiBLe")
    assert (best.learner, best.mean, best.median) == (
        "Tracker",
        np.mean(ours),
        pytest.approx(np.median(ours)),
    )
    assert second.interval == pytest.approx(
        stats.ttest_rel(theirs, ours).confidence_interval(), rel=1e-5
    )
    assert some.difference("SCRiBLe", "Tracker", "switch") == (second.excess, second.interval)


def test_different_games_are_never_ranked_together(comparison):
    games = {row.learner: row.game for row in comparison.summary()}
    assert len({games[name] for name in ("Tracker", "ParameterFreeBandit", "Ader")}) == 3
    with pytest.raises(ValueError, match="same game"):
        comparison.difference("Tracker", "ParameterFreeBandit", "switch")


@pytest.mark.parametrize(
    ("env", "reason"),
    [
        (envs.Noisy(2, 9), "exact losses"),
        (envs.HeavyTails(2, 9), "bounded losses"),
        (2 * np.eye(2), "losses reach 2"),
    ],
)
def test_a_broken_assumption_is_shown_with_its_reason(env, reason):
    found = dw.compare([dw.Tracker, dw.ParameterFreeBandit], env, seeds=1)
    assert [run.status for run in found.runs] == ["ok", "not applicable"]
    assert reason in str(found)


def fragile(dim, horizon, seed):
    return dw.Tracker(dim, radius=1 / (seed != 1), seed=seed)


def test_one_failing_run_does_not_lose_the_others():
    found = dw.compare([fragile], ENVS["switch"], seeds=3)
    assert [run.status for run in found.runs] == ["ok", "failed", "ok"]
    assert "ZeroDivisionError" in found.failures[0].reason in str(found)
    assert found.summary()[0].runs == 2


def test_it_is_saved_framed_and_drawn_with_names_kept_as_text(comparison, tmp_path):
    comparison.save(tmp_path / "runs.jsonl")
    assert dw.Comparison.load(tmp_path / "runs.jsonl").runs == comparison.runs
    frame = comparison.to_frame()
    assert list(frame.query("learner == 'Tracker' and env == 'switch'").regret) == regrets(
        comparison, "Tracker"
    )
    name = "_<b>$\\nope$"
    odd = dw.compare(
        {name: dw.Tracker, "a\x1b[2J": dw.Tracker}, {name: envs.PureNoise(2, 9)}, seeds=2
    )
    assert "<b>$" not in odd._repr_html_()
    assert "\x1b" not in str(odd)
    figure = dw.Comparison(odd.runs[::2]).plot(tmp_path / "odd.png")
    assert figure.axes[0].get_legend().get_texts()[0].get_text() == name


class Counting(ThreadPoolExecutor):
    submitted = 0

    def submit(self, *work):
        self.submitted += 1
        return super().submit(*work)


def test_an_interrupted_sweep_resumes_without_repeating_finished_runs(tmp_path):
    journal, worlds = tmp_path / "runs.jsonl", [envs.Switching(3, 1000), envs.Switching(3, 10**12)]
    threading.Timer(0.5, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt) as raised:
        dw.compare([dw.Tracker], worlds, seeds=3, resume=journal)
    assert len(raised.value.partial.runs) == 3
    with journal.open("a") as file:
        file.write('{"learner": "cut sho')
    worlds[1] = envs.Switching(3, 2000)
    uncut = dw.compare([dw.Tracker], worlds, seeds=3)
    for resume, learner, repeated in [
        (raised.value.partial, dw.Tracker, 3),
        (journal, dw.Tracker, 3),
        (journal, dw.Tracker, 0),
        (journal, partial(dw.Tracker, offset=True), 6),
    ]:
        with Counting() as executor:
            found = dw.compare(
                {"Tracker": learner}, worlds, seeds=3, resume=resume, executor=executor
            )
        assert (executor.submitted, found.runs == uncut.runs) == (repeated, repeated < 6)
    assert set(dw.Comparison.load(journal).runs) == set(found.runs)


def test_a_learner_that_cannot_be_recognised_is_run_again():
    def fixed(size):
        class Local:
            def act(self):
                return [size]

            def update(self, loss):
                pass

        return lambda dim, rounds, seed: Local()

    first = dw.compare([fixed(0.1)], np.ones((10, 1)), seeds=1)
    assert (
        dw.compare([fixed(1.0)], np.ones((10, 1)), seeds=1, resume=first).runs[0].total_loss == 10
    )


def test_resume_does_not_overwrite_another_file(tmp_path):
    (tmp_path / "notes.txt").write_text("\nprecious")
    with pytest.raises(ValueError, match="not a comparison"):
        dw.compare(LEARNERS, ENVS, seeds=1, resume=tmp_path / "notes.txt")
    assert (tmp_path / "notes.txt").read_text() == "\nprecious"


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_and_then_a_forked_pool_give_the_same_bits(comparison):
    assert dw.compare(LEARNERS, ENVS, seeds=6, threads=3).runs == comparison.runs
    with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
        assert dw.compare(LEARNERS, ENVS, seeds=6, executor=pool).runs == comparison.runs


@pytest.mark.filterwarnings("ignore")
def test_a_dask_cluster_survives_a_killed_worker(comparison, tmp_path):
    from distributed import Client, LocalCluster

    parent, mark = os.getpid(), tmp_path / "killed"

    def killer(dim, horizon, seed):
        if seed == 3 and os.getpid() != parent and not mark.exists():
            mark.touch()
            time.sleep(0.1)
            os.kill(os.getpid(), signal.SIGKILL)
        return dw.Tracker(dim, seed=seed)

    learners = {"Tracker": killer} | {make.__name__: make for make in LEARNERS[1:]}
    settings = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(local_directory=tmp_path, **settings) as cluster, Client(cluster) as client:
        found = dw.compare(learners, ENVS, seeds=6, executor=client.get_executor())
    assert mark.exists()
    assert found.runs == comparison.runs
