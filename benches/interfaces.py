"""Every learner through every interface; the floor; two threads; and the cost of starting."""

import contextlib
import io
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import reference
from timing import race, run

import driftwise as dw
from driftwise import _core, cli
from driftwise.cli.catalogue import LEARNERS

PARTS = {
    "ExponentialWeights": lambda dim, horizon, seed: dw.ExponentialWeights(
        dim, 0.5 / dim, share=None, seed=seed
    ),
    "PerturbedGradient": lambda dim, horizon, seed: dw.PerturbedGradient(dim, 0.01, seed=seed),
    "OnlineGradientDescent": lambda dim, horizon, seed: dw.OnlineGradientDescent(dim),
    "CoinBetting": lambda dim, horizon, seed: dw.CoinBetting(dim),
    "IterateAdding": lambda dim, horizon, seed: dw.IterateAdding([dw.CoinBetting(dim)] * 2),
}
SCALES = {
    cls.__name__: lambda dim, horizon, seed, cls=cls: cls() for cls in (dw.KT, dw.ONS, dw.FreeGrad)
}


def row(name, factory, dim, rounds, folder):
    """Microseconds a round, each with making the learner, and then for a save and a load."""
    env = dw.envs.Switching(dim, rounds, seed=0)
    losses, make = env.losses(), partial(factory, dim, rounds, seed=0)
    is_bandit, slopes = make().feedback == "bandit", losses[:, 0].tolist()
    np.save(folder / "losses.npy", losses)

    def step():
        learner = make()
        if is_bandit:
            for slope in slopes:
                learner.update(slope * learner.act().item(0))
        else:
            for gradient in losses:
                learner.act()
                learner.update(gradient)

    def tickets():
        learner = make()
        for slope in slopes:
            ticket = learner.ask()
            learner.tell(ticket, slope * ticket.action.item(0))

    def command():
        with contextlib.redirect_stdout(io.StringIO()):
            cli.main(
                [
                    "replay",
                    str(folder / "losses.npy"),
                    "--learner",
                    name,
                    "--json",
                    "--threads",
                    "1",
                ]
            )

    sweep = partial(dw.compare, [factory], env, seeds=1, threads=1, progress=False)
    works = [
        step,
        is_bandit and tickets,
        run(make, env),
        run(make, losses),
        sweep,
        name in LEARNERS and command,
    ]
    cells = [f"{race(work, repeats=3)[0] / rounds * 1e6:.3g}" if work else "-" for work in works]
    dw.simulate(played := make(), env)
    saving = race(
        partial(played.save, folder / "saved"), partial(dw.load, folder / "saved"), repeats=3
    )
    return (
        f"| {name} | {' | '.join(cells)} | {' | '.join(f'{each * 1e6:,.0f}' for each in saving)} |"
    )


def table(dim, rounds, learners):
    print(f"\nd = {dim}, T = {rounds:,}, in microseconds\n")
    print("| | step | tickets | environment | array | compare | command | save | load |")
    print("| --- " + "| ---: " * 8 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for name, factory in learners.items():
            print(row(name, factory, dim, rounds, Path(folder)), flush=True)


def floor_and_threads():
    for dim in (2, 8, 32, 128, 1024):
        rounds = 4 * 10**7 // (dim + 32)
        env, make = (
            dw.envs.Switching(dim, rounds, seed=1),
            partial(dw.ParameterFreeBandit, dim, 10**6, seed=0),
        )
        floor, one, two = race(
            partial(_core.play_at_random, env._native, rounds),
            run(make, env),
            run(make, env, threads=2),
            repeats=7,
        )
        print(
            f"d = {dim}: the floor is {floor / rounds * 1e9:.0f} ns and we take {one / floor:.1f} "
            f"times that; two threads are {one / two:.2f} times as fast (target 1.6)"
        )


def starting():
    env, rival = dw.envs.Switching(8, 10**6, seed=1), reference.ParameterFreeBandit(8, 10**6, 0)
    reference.simulate(rival, env.losses(0, 20_000))
    theirs = partial(reference.simulate, rival, env.losses(20_000, 20_020))
    for label, horizon in [("a horizon", 10**6), ("none", None)]:
        short, twenty = race(
            run(partial(dw.ParameterFreeBandit, 8, horizon), env, rounds=100), theirs, repeats=101
        )
        cost = 20 * short / twenty
        print(f"a new learner with {label} and 100 rounds: {cost:.1f} NumPy rounds (target 20)")
    code = "import numpy, time as t; s = t.time(); import driftwise; print(t.time() - s)"
    added = [float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(9)]
    print(f"import adds {np.median(added) * 1e3:.0f} ms to NumPy's (target 30)")


if __name__ == "__main__":
    starting()
    floor_and_threads()
    table(5, 101, {name: LEARNERS[name] for name in ("tracker", "parameter-free", "thompson")})
    table(1, 50_001, SCALES)
    table(7, 50_001, LEARNERS | PARTS)
    table(203, 1001, LEARNERS | PARTS)
