import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env
from scipy import stats

import driftwise as dw
from driftwise import envs
from driftwise.cli.catalogue import ENVS


@pytest.mark.parametrize("name", ENVS)
@pytest.mark.parametrize("dim", [2, 11])
def test_any_stretch_can_be_read_alone_and_the_run_agrees(name, dim):
    env = ENVS[name](dim, 70_000, seed=3)
    pieces = {
        span: pickle.loads(pickle.dumps(env)).losses(*span)
        for span in [(69_000, 69_999), (255, 513)]
    }
    losses, best = env.losses(), env.comparator()
    for span, piece in pieces.items():
        np.testing.assert_array_equal(piece, losses[slice(*span)])
        np.testing.assert_array_equal(env.losses(*span), piece)
    np.testing.assert_allclose(np.linalg.norm(best, axis=1), 1)
    assert (np.linalg.norm(losses, axis=1).max() <= 1) == (env.lipschitz == 1)
    assert np.vecdot(losses, best).mean() == pytest.approx(-env.edge, abs=0.01)
    assert not np.array_equal(env.with_seed(4).losses(0, 9), losses[:9])

    result = dw.simulate(dw.OnlineGradientDescent(dim), env)
    assert result.total_loss - result.regret == pytest.approx(np.vecdot(losses, best).sum())
    assert result.switches == dw.metrics.switches(best)
    assert result.path_length == pytest.approx(dw.metrics.path_length(best))


def test_random_switches_are_distinct_and_uniform():
    env = envs.Switching(3, 20_000, 2000, seed=0, times="random")
    changed = np.flatnonzero(np.diff(env.comparator(), axis=0).any(axis=1)) + 1
    assert list(changed) == env.switch_rounds()
    assert len(changed) == 2000
    assert stats.kstest(changed / 20_000, "uniform").pvalue > 0.01
    assert np.diff(changed).std() > 7
    assert envs.Switching(2, 5, 4, times="random").switch_rounds() == [1, 2, 3, 4]


def test_each_motion_moves_as_it_says():
    flips = envs.Flips(3, 90, 2, seed=0).comparator()
    np.testing.assert_array_equal(flips[[30, 60]], [-flips[0], flips[0]])
    turning = envs.Rotating(5, 1000, turns=2, seed=0).comparator()
    np.testing.assert_allclose(
        turning @ turning[0], np.cos(np.arange(1000) * np.pi / 250), atol=1e-9
    )
    walk = envs.RandomWalk(8, 50_000, pace=50, seed=0).comparator()
    # Seven eighths of each step is across m, and it is forgotten at that rate.
    assert (np.diff(walk, axis=0) ** 2).sum() == pytest.approx(2 * 50 * 7 / 8, rel=0.01)
    assert np.vecdot(walk[200:], walk[:-200]).mean() == pytest.approx(
        np.exp(-0.2 * 7 / 8), abs=0.02
    )


def test_each_noise_is_as_it_says():
    heavy = envs.PureNoise(3, 20_000, seed=0, tails=2.5).losses()
    assert (
        stats.kstest(1 / np.vecdot(heavy, heavy), stats.chi2(2.5, scale=1 / 2.5).cdf).pvalue > 0.01
    )
    assert (
        stats.kstest(envs.Noisy(3, 20_000, seed=0).observation_noise() / 0.3, "norm").pvalue > 0.01
    )
    hard = envs.LowerBound(4, 10_000, switches=3, seed=0)
    assert hard.edge == 0.04
    np.testing.assert_allclose(np.abs(hard.losses() + 0.04 * hard.comparator()), 0.96 / 2)


def test_observation_noise_reaches_the_learner_but_not_the_score():
    class Fixed:
        def __init__(self):
            self.heard = []
            self.update = self.heard.append

        def act(self):
            return [1.0, 0.0]

    env, learner = envs.Noisy(2, 600, seed=0), Fixed()
    assert dw.simulate(learner, env).total_loss == pytest.approx(env.losses()[:, 0].sum())
    np.testing.assert_array_equal(learner.heard, env.losses()[:, 0] + env.observation_noise())
    with pytest.raises(ValueError, match="needs exact losses"):
        dw.simulate(dw.ParameterFreeBandit(2), env)


def test_a_memory_map_is_replayed_in_place(tmp_path):
    rows = envs.Switching(8, 200_000, seed=0).losses().astype(np.float32)
    np.save(tmp_path / "rows.npy", rows)
    expected = dw.simulate(dw.OnlineGradientDescent(8), rows).regret
    tracemalloc.start()
    env = envs.Replay(np.load(tmp_path / "rows.npy", mmap_mode="r"))
    assert env.lipschitz <= 1 + 1e-6
    assert dw.simulate(dw.OnlineGradientDescent(8), env).regret == expected
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes * 0.6


def test_a_data_frame_is_replayed_by_its_numeric_columns():
    rows = envs.Switching(2, 50, 1, edge=1.0, seed=0).losses()
    frame = pd.DataFrame(
        {"day": pd.date_range("2024", periods=50), "a": rows[:, 0], "b": rows[:, 1]}
    )
    env = envs.Replay(frame, switches=1)
    assert (env.columns, env.switch_rounds()) == (("a", "b"), [25])
    np.testing.assert_allclose(env.comparator(), -rows)
    assert (
        dw.simulate(dw.Tracker(2, seed=0), frame).regret
        == dw.simulate(dw.Tracker(2, seed=0), rows).regret
    )
    with pytest.raises(TypeError, match=r"column 'c' must be made of real numbers.*columns="):
        envs.Replay(frame.assign(c="0,5"))
    with pytest.raises(ValueError, match="row 3, column b is nan"):
        _ = envs.Replay(frame.assign(b=frame.b.mask(frame.index == 3))).lipschitz


@pytest.mark.parametrize("env", [envs.Noisy(3, 40, seed=0), envs.Replay(np.eye(3)[[0, 1, 2] * 9])])
def test_the_gymnasium_adapter(env):
    check_env(env.to_gymnasium(), skip_render_check=True)
    game, seeded = env.to_gymnasium(), env.with_seed(5)
    game.reset(seed=5)
    steps = [game.step(np.array([3.0, 0, 0])) for _ in range(env.horizon)]
    rewards, truncations = [step[1] for step in steps], [step[3] for step in steps]
    np.testing.assert_allclose(rewards, -seeded.losses()[:, 0] - seeded.observation_noise())
    assert truncations == [False] * (env.horizon - 1) + [True]
