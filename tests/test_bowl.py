"""The bowl against NumPy, and runs on it against the same runs by hand."""

import copy
import json
import pickle
from functools import partial

import numpy as np
import pytest
from helpers import Fixed

import driftwise as dw
from driftwise.baselines import PBGD, SPSA, Ader, BanditGradientDescent, SCRiBLe
from driftwise.cli import main
from driftwise.envs import Bowl

BUSY = {"switches": 3, "drift": 2.0, "times": "random", "baseline": -7.0, "seed": 1}


class Climber:
    """It knows only its bounds, and keeps whichever of two settings lost less."""

    def __init__(self, knobs=None, *, bounds=None, seed=None):
        self.action_set, self.rng = dw.Box(*bounds), np.random.default_rng(seed)
        self.best = self.trial = np.mean(bounds, axis=0)
        self.to_beat = None

    def act(self):
        return self.best if self.to_beat is None else self.trial

    def update(self, loss):
        if self.to_beat is None:
            box, step = self.action_set, self.rng.normal(0, 0.1, self.best.size)
            self.to_beat, self.trial = loss, (self.best + step).clip(box.low, box.high)
        else:
            self.to_beat, self.best = None, self.trial if loss < self.to_beat else self.best


@pytest.mark.parametrize(("dim", "condition"), [(1, 1), (7, 1), (2, 30), (19, 1e6)])
def test_the_loss_is_the_quadratic_described(dim, condition):
    env = Bowl(dim, 600, condition=condition, noise=0.3, **BUSY)
    actions = np.random.default_rng(0).uniform(-1, 1, (600, dim))
    gaps, matrix, noise = actions - env.optimum(), env.hessian / 2, env.observation_noise()
    excess = np.vecdot(gaps @ matrix, gaps)
    order = np.random.default_rng(0).permutation(600)[:100]
    np.testing.assert_allclose([env.regret(t, actions[t]) for t in order], excess[order])
    np.testing.assert_allclose(
        [env.loss(t, actions[t]) for t in order], (excess - 7 + noise)[order]
    )
    np.testing.assert_allclose(np.linalg.eigvalsh(matrix), np.geomspace(1 / condition, 1, dim))
    assert np.count_nonzero(matrix) == (dim if condition == 1 else dim**2)
    assert noise.std() == pytest.approx(0.3, rel=0.1)


@pytest.mark.parametrize("dim", [1, 2, 7])
def test_the_optimum_is_uniform_in_its_ball(dim):
    optimum = Bowl(dim, 4000, switches=3999, seed=0).optimum()
    volumes = np.sort((np.linalg.norm(optimum, axis=1) / 0.7) ** dim)
    assert volumes.max() <= 1
    np.testing.assert_allclose(volumes, np.linspace(0, 1, 4000), atol=0.03)
    np.testing.assert_allclose(optimum.mean(axis=0), 0, atol=0.03)


@pytest.mark.parametrize("times", ["regular", "random"])
def test_it_drifts_between_the_same_jumps_and_can_be_entered_anywhere(times):
    make = partial(Bowl, 6, 2048, switches=7, times=times, seed=0)
    still, drifting, switches = make().optimum(), make(drift=1.0).optimum(), make().switch_rounds()
    assert (np.flatnonzero(np.diff(still, axis=0).any(axis=1)) + 1).tolist() == switches
    np.testing.assert_array_equal(drifting[switches], still[switches])
    steps = np.delete(np.diff(drifting, axis=0), np.subtract(switches, 1), axis=0)
    # Six of a step's eight coordinates are seen, and one direction in eight leaves the sphere.
    assert np.vecdot(steps, steps).mean() == pytest.approx(0.49 * 2 / 2048 * 42 / 64, rel=0.05)
    np.testing.assert_array_equal(make(drift=1.0).optimum(1300, 1900), drifting[1300:1900])


@pytest.mark.parametrize(
    "make",
    [
        lambda env: SPSA(3, 700, seed=0),
        lambda env: BanditGradientDescent(3, 700, loss_bound=env.loss_bound, seed=0),
        lambda env: PBGD(3, 700, loss_bound=env.loss_bound, seed=0),
        lambda env: Climber(bounds=env.bounds, seed=0),
    ],
)
def test_simulating_is_the_same_as_stepping(make):
    env = Bowl(3, 700, condition=10, **BUSY)
    learner, actions, means = make(env), [], []
    for t in range(700):
        actions.append(learner.act())
        learner.update(env.loss(t, actions[-1]))
        means.append(learner.mean() if hasattr(learner, "mean") else None)
    result, gaps = dw.simulate(make(env), env), actions - env.optimum()
    np.testing.assert_array_equal(result.action_curve, actions)
    np.testing.assert_array_equal(result.optimum_curve, env.optimum())
    np.testing.assert_array_equal(result.mean_curve, None if means[0] is None else means)
    regret = np.vecdot(gaps @ env.hessian / 2, gaps).cumsum()
    np.testing.assert_allclose([result.regret_curve, result.expected_regret_curve], [regret] * 2)
    np.testing.assert_allclose(result.loss_curve, regret - 7 * result.curve_rounds)
    assert result.path_length == pytest.approx(dw.metrics.path_length(env.optimum()))
    assert list(result.switch_rounds) == env.switch_rounds()


@pytest.mark.parametrize("condition", [1, 10])
def test_a_gradient_learner_gets_exact_gradients(condition):
    env = Bowl(9, 200, condition=condition, **BUSY)
    learner, hessian = Ader(9, 200, lipschitz=env.lipschitz), env.hessian
    result = dw.simulate(copy.deepcopy(learner), env)
    for best, played in zip(env.optimum(), result.action_curve, strict=True):
        np.testing.assert_allclose(learner.act(), played, atol=1e-12)
        learner.update(hessian @ (learner.act() - best))


def test_pieces_add_up_and_thinned_curves_end_at_the_last_round():
    env, learner = Bowl(2, 5003, **BUSY), SPSA(2, 5003, seed=0)
    whole = dw.simulate(copy.deepcopy(learner), env)
    pieces = [dw.simulate(learner, env, start=a, rounds=n) for a, n in [(0, 1301), (1301, None)]]
    assert sum(piece.regret for piece in pieces) == pytest.approx(whole.regret, rel=1e-12)
    for run in (whole, *pieces):
        rounds = run.start + run.curve_rounds - 1
        np.testing.assert_array_equal(run.optimum_curve, env.optimum()[rounds])
    np.testing.assert_array_equal(whole.mean_curve[-1], learner.mean())
    assert dw.simulate(learner, env, rounds=0).action_curve.shape == (0, 2)
    assert dw.simulate(SPSA(300, 5), Bowl(300, 5)).mean_curve.shape == (5, 100)


def test_a_huge_baseline_does_not_round_the_regret_away():
    low, high = (Bowl(2, 50, baseline=each, seed=0) for each in (0, 1e30))
    assert dw.simulate(Fixed([0, 0]), high).regret == dw.simulate(Fixed([0, 0]), low).regret > 0


def test_a_stopped_run_leaves_whole_curves():
    def interrupt(done, planned):
        raise KeyboardInterrupt

    env, learner = Bowl(2, 10**12, seed=0), SPSA(2, 10**12, seed=0)
    with pytest.raises(KeyboardInterrupt) as stopped:
        dw.simulate(learner, env, progress=interrupt)
    assert stopped.value.partial.rounds == learner.rounds > 0
    np.testing.assert_array_equal(stopped.value.partial.mean_curve, [learner.mean()])

    wild, actions = Climber(bounds=env.bounds), iter([[0.1, 0.2], [0.3, 0.4], [1e90, 0]])
    wild.action_set, wild.act, wild.update = None, lambda: next(actions), lambda loss: None
    with pytest.raises(ValueError, match="keep it near the box") as stopped:
        dw.simulate(wild, env)
    assert stopped.value.partial.action_curve.tolist() == [[0.3, 0.4]]


@pytest.mark.parametrize("make", [BanditGradientDescent, PBGD])
def test_a_loss_bound_tunes_as_lipschitz_does_and_refuses_no_loss(make):
    convex, linear = make(2, 500, loss_bound=3.0, seed=0), make(2, 500, lipschitz=3.0, seed=0)
    for learner in (convex, linear):
        dw.simulate(learner, dw.envs.Switching(2, 500, seed=0))
    np.testing.assert_array_equal(convex.act(), linear.act())
    assert (convex.lipschitz, linear.loss_bound) == (None, None)
    assert "loss_bound=3.0" in repr(copy.deepcopy(convex))
    dw.simulate(convex, Bowl(2, 200, noise=1e50, seed=0))
    assert np.linalg.norm(convex.act()) <= 1
    with pytest.raises(ValueError, match="not both"):
        make(2, 500, lipschitz=2.0, loss_bound=3.0)

    env = Bowl(2, 50_000, switches=0, seed=3)
    result = dw.simulate(make(2, 50_000, loss_bound=env.loss_bound, seed=0), env)
    assert np.linalg.norm(result.mean_curve[-1] - env.optimum(0, 1)) < 0.05
    assert np.linalg.norm(env.optimum(0, 1)) > 0.25


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda dim: dw.Chooser(), "picks among options"),
        (lambda dim: dw.baselines.DiscountedUCB(dim, 50), "picks among options"),
        (lambda dim: SPSA(dim, 50, bounds=([-1, 0], 1)), "knob 1 between 0.0 and 1.0"),
        (lambda dim: dw.Tracker(dim, radius=0.5), "knob 0 between -0.5 and 0.5"),
        (lambda dim: dw.ParameterFreeBandit(dim), "budget"),
        (lambda dim: PBGD(dim, 50), "loss_bound"),
        (lambda dim: Ader(dim, 50), "gradients reach 3.4"),
        (lambda dim: type("Full", (Fixed,), {"feedback": "full"})([0, 0]), "whole loss function"),
    ],
)
def test_a_learner_that_cannot_play_is_told_why(make, cause):
    with pytest.raises(ValueError, match=cause):
        dw.simulate(make(2), Bowl(2, 50))
    (run,) = dw.compare([make], Bowl(2, 50), seeds=1).runs
    assert run.status == "not applicable"
    assert cause in run.reason


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda env: env.losses(), TypeError, "needs linear losses"),
        (lambda env: env.to_gymnasium(), TypeError, "needs linear losses"),
        (lambda env: dw.metrics.best_comparator(env, 1), TypeError, "needs linear losses"),
        (lambda env: dw.simulate(SPSA(2, 9), env, comparator=[0, 0]), TypeError, "its optimum"),
        (lambda env: dw.compare([SPSA], env, seeds=1, hindsight=0), ValueError, "hindsight"),
        (lambda env: dw.simulate(SPSA(3, 9), env), ValueError, "dim 2 but the learner has dim 3"),
        (lambda env: dw.simulate(SPSA(2, 9), env, start=51), ValueError, "too few"),
        (lambda env: env.loss(50, [0, 0]), ValueError, "round must be"),
        (lambda env: env.loss(0, [0, np.nan]), ValueError, "finite"),
        (lambda env: env.regret(0, [0]), ValueError, "shape"),
        (lambda env: Bowl(1, 50, condition=2), ValueError, "dim, for a condition above 1"),
        (lambda env: Bowl(2, 50, drift=-1), ValueError, "drift"),
    ],
)
def test_bad_calls_name_their_cause(call, error, message):
    with pytest.raises(error, match=message):
        call(Bowl(2, 50))


def test_it_prints_and_pickles_as_it_was_made():
    env = Bowl(2, 50, condition=5, noise=0)
    for twin in (eval(repr(env)), pickle.loads(pickle.dumps(env))):
        assert twin.loss(40, [0, 1]) == env.loss(40, [0, 1])


def test_compare_ranks_boxes_and_balls_together_and_keeps_their_knobs(tmp_path):
    env, file = Bowl(2, 600, switches=1, noise=0.01), tmp_path / "runs.jsonl"
    found = dw.compare([PBGD, Climber, SPSA, SCRiBLe], env, seeds=2, resume=file)
    assert [row.game for row in found.summary()] == ["optimum inside"] * 3
    assert set(dw.Comparison.load(file).runs) == set(found.runs)
    runs = {run.learner: run for run in found.runs if run.seed == 1}
    for learner, curve in [
        (Climber(bounds=env.bounds, seed=1), "action_curve"),
        (PBGD(2, 600, loss_bound=env.loss_bound, seed=1), "mean_curve"),
    ]:
        alone, run = dw.simulate(learner, env.with_seed(1)), runs[type(learner).__name__]
        rows = np.subtract(run.curve_rounds, 1)
        assert run.regret == alone.regret
        np.testing.assert_array_equal(run.knob_curves, getattr(alone, curve)[rows].T)

    figure = found.plot_knobs(seed=1)
    names = [text.get_text() for text in figure.legends[0].get_texts()]
    assert names == ["optimum", "PBGD", "Climber", "SPSA"]
    optimum, _, climber, _ = (line.get_ydata() for line in figure.axes[1].lines[1:])
    np.testing.assert_array_equal(optimum, env.with_seed(1).optimum()[rows, 1])
    np.testing.assert_array_equal(climber, runs["Climber"].knob_curves[1])
    with pytest.raises(ValueError, match="seed=5"):
        found.plot_knobs(seed=5)


def test_a_run_is_drawn_knob_by_knob():
    result = dw.simulate(SPSA(5, 100, seed=0), Bowl(5, 100, switches=0, baseline=1e9, seed=0))
    *knobs, score = result.plot().axes
    assert score.get_ylabel() == "regret"
    assert sorted(axes.get_ylabel() for axes in knobs) == [f"knob {knob}" for knob in range(5)]
    curves = np.array([result.optimum_curve, result.action_curve, result.mean_curve])
    for axes in knobs:
        drawn = [line.get_ydata() for line in axes.lines]
        np.testing.assert_array_equal(drawn, curves[..., int(axes.get_ylabel()[-1])])


def test_the_command_line_compares_on_bowls(tmp_path, capsys):
    picture = tmp_path / "knobs.svg"
    common = ["compare", "--dim=1", "--horizon=200", "--seeds=1", f"--plot-knobs={picture}"]
    assert main([*common, "--learners=spsa-constant,bgd", "--envs=drifting-bowl", "--json"]) == 0
    assert len(json.loads(capsys.readouterr().out)["summary"]) == 2
    assert picture.exists()
    assert main(common) == 2
    assert "--plot-knobs needs" in capsys.readouterr().err


def test_a_tuner_that_maximizes_is_not_given_losses():
    tuner = dw.Tuner(bounds=(-1, [1, 1]), maximize=True)
    with pytest.raises(ValueError, match="must not maximize"):
        dw.simulate(tuner, dw.envs.Bowl(2, 100, seed=0))
    assert tuner.rounds == 0
