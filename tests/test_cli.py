import pytest

import driftwise as dw
from driftwise.cli import main


def test_simulate_prints_a_summary_and_draws(tmp_path, capsys):
    assert main(["simulate", "--horizon", "1e5", "--plot", str(tmp_path / "run.png")]) == 0
    env = dw.envs.Switching(8, 100_000, seed=0)
    expected = dw.simulate(dw.ParameterFreeBandit(8, 100_000, seed=0), env)
    assert expected.summary() in capsys.readouterr().out
    assert (tmp_path / "run.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("options", [["--edge", "2"], ["--dim", "0"], ["--plot", "no/such.png"]])
def test_bad_input_is_one_line_and_a_failure(options, capsys):
    assert main(["simulate", "--horizon", "100", *options]) == 2
    assert capsys.readouterr().err.count("\n") == 1


@pytest.mark.parametrize("rounds", [0, 1, 300])
def test_any_run_can_be_drawn(rounds, tmp_path):
    env = dw.envs.Switching(2, 300, seed=0)
    for learner, panels in (
        (dw.ParameterFreeBandit(2, 300), 3),
        (dw.ExponentialWeights(2, 0.1, share=0), 1),
    ):
        assert (
            len(dw.simulate(learner, env, rounds=rounds).plot(tmp_path / "run.svg").axes) == panels
        )
