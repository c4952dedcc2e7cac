"""Sweeps on two threads, the baselines' speed, memory maps, and other libraries beside ours."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import reference
from peers import BayesianBandits, River
from problems import Problem, regret
from timing import race, run, seconds

import driftwise as dw

MILLION = 1_000_000
ENSEMBLES = ("Ader", "BanditOverBandit", "Corral", "PABLO", "PBGD")


def sweep_on_threads():
    sweep = partial(
        dw.compare,
        [dw.ParameterFreeBandit],
        dw.envs.Switching(8, MILLION),
        seeds=20,
        progress=False,
    )
    one, two = race(partial(sweep, threads=1), partial(sweep, threads=2), repeats=3)
    print(
        f"20 seeds of a million rounds: {one / two:.2f} times as fast on two threads (target 1.8)"
    )


def baselines():
    env, rival = dw.envs.Switching(8, MILLION, seed=1), reference.ParameterFreeBandit(8, MILLION, 0)
    reference.simulate(rival, env.losses(0, 20_000))
    losses = env.losses(20_000, 25_000)
    for name in dw.baselines.__all__:
        make = partial(getattr(dw.baselines, name), 8, MILLION, seed=0)
        ours, theirs = race(run(make, env), partial(reference.simulate, rival, losses), repeats=3)
        ratio, target = theirs / len(losses) / (ours / MILLION), 50 if name in ENSEMBLES else 150
        print(f"  {name:22} {ours * 1000:4.0f} ns a round  {ratio:4.0f}x NumPy (target {target}x)")


def private_megabytes():
    """Linux counts a map's pages apart, as the system's cache of the file."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("RssAnon:")[1].split()[0]) / 1024


def memory_maps():
    env, peak = dw.envs.Switching(8, 10 * MILLION, seed=1), []
    with tempfile.TemporaryDirectory() as folder:
        rows = np.lib.format.open_memmap(Path(folder, "rows.npy"), "w+", float, (env.horizon, 8))
        for start in range(0, env.horizon, 100_000):
            rows[start : start + 100_000] = env.losses(start, start + 100_000)
        rows.flush()
        make, before = partial(dw.ParameterFreeBandit, 8, MILLION, seed=0), private_megabytes()
        usual, tenfold = race(run(make, rows[:MILLION]), run(make, rows), repeats=3)
        dw.simulate(
            make(), dw.envs.Replay(rows), progress=lambda *_: peak.append(private_megabytes())
        )
    print(
        f"a 640 MB map takes {tenfold / usual:.1f} times as long as a tenth of it, "
        f"and {max(peak) - before:.0f} MB more memory"
    )


def beside_other_libraries():
    """Stepped from Python with a NumPy product for the loss. Memory 100 suits this problem."""
    draws = [Problem("switches", 4).draw(seed) for seed in range(5)]
    for name, make in {
        "Tracker": dw.Tracker,
        "DiscountedThompson": partial(
            dw.baselines.DiscountedThompson, horizon=20_000, discount=0.99
        ),
        "river": partial(River, memory=100, spread=0.6),
        "bayesianbandits": partial(BayesianBandits, memory=100, spread=0.6),
    }.items():
        regrets = []

        def play(make=make, regrets=regrets):
            regrets += [regret(make(8, seed=seed), *draw) for seed, draw in enumerate(draws)]

        make(8)
        taken = seconds(play) / (5 * 20_000)
        print(f"  {name:22} {taken * 1e6:6.1f} us a round  regret {np.mean(regrets):.0f}")


if __name__ == "__main__":
    sweep_on_threads()
    baselines()
    memory_maps()
    beside_other_libraries()
