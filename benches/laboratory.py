"""The baselines' speed, and the replay of a memory map.

`threads` times a sweep on two threads instead, and needs two idle cores.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from timing import race, run

import driftwise as dw

MILLION = 1_000_000


def sweep_on_threads():
    sweep = partial(
        dw.compare,
        [dw.ParameterFreeBandit],
        dw.envs.Switching(8, MILLION),
        seeds=20,
        progress=False,
    )
    one, two = race(partial(sweep, threads=1), partial(sweep, threads=2), repeats=3)
    print(f"20 seeds of a million rounds: {one / two:.2f} times as fast on two threads")


def baselines():
    env = dw.envs.Switching(8, MILLION, seed=1)
    for name in dw.baselines.__all__:
        (taken,) = race(run(partial(getattr(dw.baselines, name), 8, MILLION, seed=0), env))
        print(f"  {name:22} {taken / MILLION * 1e9:4.0f} ns a round")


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


if __name__ == "__main__":
    if "threads" in sys.argv:
        sweep_on_threads()
    else:
        baselines()
        memory_maps()
