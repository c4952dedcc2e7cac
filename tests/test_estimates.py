import pickle

import numpy as np
import pytest

import driftwise as dw


@pytest.mark.parametrize("maximize", [False, True])
def test_a_chooser_estimates_each_option_by_name_and_is_not_changed(maximize):
    rng, means = np.random.default_rng(0), {"slow": 120, 7: 110, "fast": 100}
    chooser = dw.Chooser(maximize=maximize, seed=0)
    chooser.observe(
        [{"action": name, "outcome": rng.normal(means[name])} for name in list(means) * 200]
    )
    before = pickle.dumps(chooser)
    found = chooser.estimate([*means])
    assert pickle.dumps(chooser) == before
    assert list(found) == list(means)
    assert found.mean == pytest.approx(means, abs=2)
    assert found.best == ("slow" if maximize else "fast")
    mean, std, interval = found[7]
    assert interval == pytest.approx((mean - 1.96 * std, mean + 1.96 * std))
    assert chooser.estimate(["new"]).std["new"] > found.std[7] > 0
    assert pickle.loads(pickle.dumps(found)) == found
    with pytest.raises(TypeError):
        found["new"] = found[7]


def test_a_new_chooser_has_finite_estimates():
    found = dw.Chooser(seed=0).estimate(["a", "b"], {"country": "de"})
    assert np.isfinite(found.to_frame()[["mean", "std", "low", "high"]].to_numpy()).all()
    assert len(repr(found).splitlines()) == 3


def test_the_table_and_the_frame_put_the_best_first():
    found = dw.OptionEstimates({"a\nb": (5001.234, 0.5), 2: (5000.111, 0.25)}, maximize=False)
    assert repr(found).splitlines() == [
        "option      mean   std   95% low  95% high",
        "2       5,000.11  0.25  4,999.62  5,000.60",
        "a\\nb    5,001.23  0.50  5,000.25  5,002.21",
    ]
    assert found.to_frame()["option"].tolist() == [2, "a\nb"]


@pytest.mark.parametrize("belief", [(0, 0), (1, 0), (1e100, 1e99), (3e-30, 1e-31), (1, 1e-200)])
def test_any_size_fits_in_the_table(belief):
    assert len(repr(dw.OptionEstimates({"a": belief}, maximize=True))) < 170


def test_many_options_are_cut_short_and_names_stay_text(tmp_path):
    names = ["$5 or $\\oops{", "\x1b[2J", "x" * 500, *range(97)]
    beliefs = {name: (-place, 1.0) for place, name in enumerate(names)}
    found = dw.OptionEstimates(beliefs, maximize=True)
    lines = repr(found).splitlines()
    assert (len(lines), lines[-1]) == (22, "... and 80 more")
    assert all(line.isprintable() and len(line) < 80 for line in lines)
    assert len(found.to_frame()) == 100
    axes = found.plot(tmp_path / "options.png").axes[0]
    assert [label.get_text() for label in axes.get_yticklabels()][:2] == [names[0], "\\x1b[2J"]
    assert "20 of 100" in axes.get_title()
    assert (tmp_path / "options.png").stat().st_size > 0


@pytest.mark.parametrize("maximize", [False, True])
@pytest.mark.parametrize(("usual", "rare"), [(0, 1), (1, 0)])
def test_an_interval_for_clicks_stays_between_the_two_outcomes(maximize, usual, rare):
    chooser = dw.Chooser(maximize=maximize)
    chooser.observe(
        [{"action": t % 2, "outcome": rare if t % 200 == 10 else usual} for t in range(1000)]
    )
    mean, std, (low, high) = chooser.estimate([1])[1]
    assert abs(mean - usual) < 1.9 * std
    assert 0 <= low < high <= 1
