import itertools

import numpy as np
import pytest

import driftwise as dw
from driftwise import metrics


@pytest.mark.parametrize("switches", [0, 1, 2, 4, 11, 50])
@pytest.mark.parametrize("dim", [1, 3, 10])
def test_best_comparator_is_exact_on_short_runs(switches, dim):
    losses = np.random.default_rng(dim).standard_normal((12, dim))
    most = max(
        sum(np.linalg.norm(part.sum(axis=0)) for part in np.split(losses, cuts))
        for count in range(min(switches, 11) + 1)
        for cuts in itertools.combinations(range(1, 12), count)
    )
    best = metrics.best_comparator(losses, switches, radius=2.0)
    assert (best.loss, best.gap) == (pytest.approx(-2 * most), 0)
    assert np.vecdot(losses, best).sum() == pytest.approx(best.loss)
    assert metrics.switches(best) <= switches


@pytest.mark.parametrize("switches", [6, 2000])
def test_on_long_runs_it_beats_the_true_comparator(switches):
    env = dw.envs.Switching(8, 100_003, switches=switches, seed=0)
    best = metrics.best_comparator(env, switches)
    assert best.loss <= np.vecdot(env.losses(), env.comparator()).sum()
    assert len(best.starts) == switches + 1
    assert best.gap < (0.002 if switches == 6 else 0.5) * -best.loss


def test_metrics_agree_with_a_run():
    env = dw.envs.Switching(3, 500, switches=3, seed=0)
    best = metrics.best_comparator(env.losses(), 5)
    result = dw.simulate(dw.OnlineGradientDescent(3), env, comparator=best)
    assert result.regret == pytest.approx(result.total_loss - best.loss)
    assert result.switches == metrics.switches(best) == 5
    assert result.path_length == pytest.approx(metrics.path_length(best))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.best_comparator([[np.nan]], 1), "row 0 of losses"),
        (lambda: metrics.best_comparator(np.zeros((0, 2)), 1), "number of rounds"),
        (lambda: metrics.best_comparator([[1.0]], -1), "switches"),
        (lambda: metrics.path_length([1, 2]), "2 dimensions"),
        (lambda: metrics.dynamic_regret([[1, 2]], [[1, 2]], [1]), "match in shape"),
        (lambda: metrics.distributional_path_length([[0.5, 0.4]]), "sum to 1"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
