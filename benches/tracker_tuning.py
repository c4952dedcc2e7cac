"""Search for Tracker's constants, on generated problems that no table in the docs uses.

The score is the geometric mean of regret over that of the present constants. Each step moves every
constant a little, on a logarithmic scale, along the slope that random pairs of trials show. The
result is then scored on fresh problems.

    python benches/tracker_tuning.py [STEPS] [NAME ...]
"""

import re
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import repeat

import generated
import numpy as np

import driftwise as dw
from driftwise import _core

FILTER, POLICY = _core.tunings()
# These are searched unless others are named. The rest are counts, correlations and guards. The
# score would lower `probing` and `fixed_spread`, but the worst runs set those, not the mean.
USUAL = re.findall(
    r"\w+",
    """
    first_stretch longest_stretch restart_share jump_share drift_share wander_share birth_evidence
    drift_bonus clear_drift offset_variance usual_wander signal_memory least_signal prior_events
    turn widening widest_turn drift_fading length_spread box_spread candidate_spread""",
)
PAIRS, SPREAD, STEP = 40, 0.3, 2.5
# The problems in each trial: of our environments, and with feedback as real systems give it.
ENVIRONMENTS, GENERATED = 6, 2


def tuned(learner, constants):
    _core.retune(learner, *({name: constants[name] for name in own} for own in (FILTER, POLICY)))
    return learner


def on_an_environment(seed, constants):
    rng = np.random.default_rng(seed)
    draw = partial(generated.log_uniform, rng)
    dim, rounds = round(draw(2, 12)), round(draw(4000, 25_000))
    shared = {"edge": draw(0.1, 0.9), "seed": seed}
    switches, pace = round(draw(1, 50)), draw(0.5, 30)
    env = [
        dw.envs.Switching(dim, rounds, 0, **shared),
        dw.envs.Switching(dim, rounds, switches, times="random", **shared),
        dw.envs.Flips(dim, rounds, switches, times="random", **shared),
        dw.envs.RandomWalk(dim, rounds, pace, **shared),
    ][rng.choice(4, p=[0.15, 0.4, 0.05, 0.4])]
    bounds, offset = (-1, 1) if rng.random() < 0.2 else None, rng.random() < 0.25 or None
    learner = tuned(dw.Tracker(dim, bounds=bounds, offset=offset, seed=seed), constants)
    return 1 + dw.simulate(learner, env, threads=1, progress=False).expected_regret


def on_real_feedback(seed, constants):
    motion = ["none", "none", "none", "switches", "one feature", "drift"][seed % 6]
    problem = generated.Problem(seed, motion)
    return 0.02 + problem.play(tuned(problem.tracker(), constants))


def score(job):
    first, constants = job
    plays = [on_an_environment] * ENVIRONMENTS + [on_real_feedback] * GENERATED
    return np.mean([np.log(play(first + index, constants)) for index, play in enumerate(plays)])


def search(pool, steps, names):
    rng, present, logs = np.random.default_rng(0), FILTER | POLICY, np.zeros(len(names))

    def moved(by):
        return present | {
            name: present[name] * np.exp(log) for name, log in zip(names, by, strict=True)
        }

    for _ in range(steps):
        turns = SPREAD * rng.choice([-1.0, 1.0], (PAIRS, len(names)))
        seeds = rng.integers(10**6, 10**9, PAIRS).tolist()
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
    names = sys.argv[2:] or USUAL
    with ProcessPoolExecutor() as pool:
        found = search(pool, int(sys.argv[1]) if sys.argv[1:] else 40, names)
        fresh = range(10**5, 10**5 + 1000, 10)
        new, old = (
            np.mean([*pool.map(score, zip(fresh, repeat(one)))]) for one in (found, present)
        )
    for name in names:
        print(f"{name:22} {present[name]:10.3g} -> {found[name]:.3g}")
    print(f"regret on 800 fresh problems: {np.exp(new - old):.3f} times the present constants'")
