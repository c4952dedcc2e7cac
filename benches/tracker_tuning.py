"""Search for Tracker's constants, on generated problems that no table in the docs uses.

The score is the geometric mean of regret over that of the present constants. Each step moves every
constant a little, on a logarithmic scale, along the slope that random pairs of trials show. The
result is then scored on fresh problems.

    python benches/tracker_tuning.py [STEPS] [NAME ...]
"""

import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import driftwise as dw
from driftwise import _core

FILTER, POLICY = _core.tunings()
# Counts and correlations are left as they are, unless they are asked for by name.
FIXED = {"loud_streak", "jump_correlation", "reversal_correlation", "stretch_fade"}
PAIRS, PROBLEMS, SPREAD, STEP = 12, 12, 0.25, 3.0


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def regret(seed, constants):
    """On the problem that the seed generates."""
    rng = np.random.default_rng(seed)
    dim, rounds = round(log_uniform(rng, 2, 16)), round(log_uniform(rng, 2000, 20_000))
    shared = {"edge": log_uniform(rng, 0.1, 0.9), "seed": seed}
    switches, pace = round(log_uniform(rng, 1, 50)), log_uniform(rng, 0.5, 30)
    env = [
        dw.envs.Switching(dim, rounds, 0, **shared),
        dw.envs.Switching(dim, rounds, switches, times="random", **shared),
        dw.envs.Flips(dim, rounds, switches, times="random", **shared),
        dw.envs.RandomWalk(dim, rounds, pace, **shared),
    ][rng.choice(4, p=[0.2, 0.4, 0.1, 0.3])]
    learner = dw.Tracker(dim, bounds=(-1, 1) if rng.random() < 0.25 else None, seed=seed)
    _core.retune(learner, *({name: constants[name] for name in own} for own in (FILTER, POLICY)))
    return dw.simulate(learner, env, threads=1, progress=False).expected_regret


def score(job):
    seeds, constants = job
    return np.mean([np.log(1 + regret(seed, constants)) for seed in seeds])


def search(pool, steps, names):
    rng, present, logs = np.random.default_rng(0), FILTER | POLICY, np.zeros(len(names))

    def moved(by):
        return present | {
            name: present[name] * np.exp(log) for name, log in zip(names, by, strict=True)
        }

    for _ in range(steps):
        turns = SPREAD * rng.choice([-1.0, 1.0], (PAIRS, len(names)))
        seeds = rng.integers(10**6, 10**9, (PAIRS, PROBLEMS)).tolist()
        jobs = [
            (own, moved(logs + sign * turn))
            for own, turn in zip(seeds, turns, strict=True)
            for sign in (1, -1)
        ]
        gaps = np.reshape(list(pool.map(score, jobs)), (PAIRS, 2)) @ [0.5, -0.5]
        logs -= STEP * gaps.clip(-0.1, 0.1) @ np.sign(turns) / PAIRS
    return moved(logs)


if __name__ == "__main__":
    present = FILTER | POLICY
    names = sys.argv[2:] or [name for name in present if name not in FIXED]
    with ProcessPoolExecutor() as pool:
        found = search(pool, int(sys.argv[1]) if sys.argv[1:] else 100, names)
        new, old = pool.map(score, [(range(1000, 1600), found), (range(1000, 1600), present)])
    for name in names:
        print(f"{name:22} {present[name]:10.3g} -> {found[name]:.3g}")
    print(f"regret on 600 fresh problems: {np.exp(new - old):.3f} times the present constants'")
