"""Search for the learners' constants, and measure what each is worth, on generated problems.

It needs a build with the `search` feature, which `make tuning ARGS="..."` makes.

    list                               every constant, by its struct and its name
    compare SUITE COUNT SETTING ...    each setting, such as BANK.jump_share=0,TURNS.turn=1
    search SUITE SECONDS NAME ...      simultaneous perturbation in the logarithms of those

A figure is regret over that of the present constants, on the same problems. No table in the docs
uses any of them. A rule is turned off by a constant that it could never reach.
"""

import multiprocessing
import os
import re
import sys
import time
from functools import partial
from pathlib import Path

import crossed
import generated
import generated_choices as choices
import generated_knobs
import knobs
import numpy as np

import driftwise as dw

# Each is added to a share of random play's regret, so that one near zero does not decide a mean.
FLOOR = 0.01
PROBLEMS_A_JOB = 12


def constants():
    found = {}
    for path in sorted(Path(__file__).parents[1].glob("src/**/*.rs")):
        for name, fields in re.findall(r"(\w+): Tuning \{(.*?)\n    \}", path.read_text(), re.S):
            pairs = re.findall(r"^ +(\w+): (\S+),$", fields, re.M)
            found |= {f"{name}.{field}": float(value) for field, value in pairs}
    return found


def on_an_environment(seed, dims=(2, 12)):
    rng = np.random.default_rng(seed)
    draw = partial(generated.log_uniform, rng)
    dim, rounds = round(draw(*dims)), round(draw(4000, 25_000))
    shared = {"edge": draw(0.1, 0.9), "seed": seed}
    switches, pace = round(draw(1, 50)), draw(0.5, 30)
    env = [
        dw.envs.Switching(dim, rounds, 0, **shared),
        dw.envs.Switching(dim, rounds, switches, times="random", **shared),
        dw.envs.Flips(dim, rounds, switches, times="random", **shared),
        dw.envs.RandomWalk(dim, rounds, pace, **shared),
    ][rng.choice(4, p=[0.15, 0.4, 0.05, 0.4])]
    bounds, offset = (-1, 1) if rng.random() < 0.2 else None, rng.random() < 0.25 or None
    learner = dw.Tracker(dim, bounds=bounds, offset=offset, seed=seed)
    regret = dw.simulate(learner, env, threads=1, progress=False).expected_regret
    return regret / (shared["edge"] * rounds)


def on_real_feedback(seed):
    motion = ["none", "none", "none", "switches", "one feature", "drift"][seed % 6]
    problem = generated.Problem(seed, motion)
    return problem.play(problem.tracker())


def among_options(make, seed):
    problem, _ = make(seed)
    regret = choices.play(dw.Chooser(maximize=True, seed=seed), problem)
    return regret / (problem.mean.max(1) - problem.mean.mean(1)).sum()


def on_crossed_options(factors, seed):
    problem = crossed.option_problem(1000 + seed, factors)
    return crossed.play_options(dw.Chooser(maximize=True, seed=seed), problem)


def on_generated_knobs(seed):
    problem = generated_knobs.generate(seed)
    tuner = dw.Tuner(bounds=(-1, np.ones(problem.best.shape[1])), seed=seed)
    shape = partial(problem.expected, best=problem.best, stretch=problem.stretch)
    anywhere = np.random.default_rng(seed).uniform(-1, 1, problem.best.shape)
    return knobs.play(tuner, problem) / (shape(anywhere) - shape(problem.best.clip(-1, 1))).sum()


def on_crossed_knobs(seed):
    few = {name: one for name, one in crossed.KNOB_FACTORS["knobs"].items() if one[0] < 20}
    problem = crossed.knob_problem(1000 + seed, crossed.KNOB_FACTORS | {"knobs": few})
    box = np.zeros(problem.knobs), np.ones(problem.knobs)
    return crossed.play_knobs(dw.Tuner(bounds=box, maximize=True, seed=seed), problem)


SUITES = {
    "options": {
        "generated": partial(among_options, choices.plain),
        "crossed": partial(on_crossed_options, crossed.PLAIN_FACTORS),
        "hidden": partial(among_options, choices.hidden),
    },
    "contexts": {
        "classes": partial(among_options, choices.classes),
        "catalogue": partial(among_options, choices.catalogue),
        "crossed": partial(on_crossed_options, crossed.CONTEXT_FACTORS),
    },
    "tracker": {
        "environments": on_an_environment,
        "wide": partial(on_an_environment, dims=(33, 80)),
        "feedback": on_real_feedback,
    },
    "tuner": {"generated": on_generated_knobs, "crossed": on_crossed_knobs},
}


def play(job):
    """In a new process, since the constants are read once."""
    suite, setting, seeds = job
    os.environ.update({name: repr(float(value)) for name, value in setting.items()})
    return [[FLOOR + max(one(seed), 0) for one in SUITES[suite].values()] for seed in seeds]


def new_pool():
    return multiprocessing.get_context("fork").Pool(maxtasksperchild=1)


def compare(suite, count, settings):
    parts = np.array_split(np.arange(count), os.cpu_count())
    with new_pool() as pool:
        jobs = [(suite, one, part.tolist()) for one in [{}, *settings] for part in parts]
        played, present = pool.imap(play, jobs), None
        print("The geometric mean with its error, and then the ratio of the means.")
        for setting in [{}, *settings]:
            shares = np.vstack([next(played) for _ in parts])
            present = shares if present is None else present
            logs, means = np.log(shares / present), shares.mean(0) / present.mean(0)
            cells = zip(SUITES[suite], logs.T, means, strict=True)
            print(
                *(
                    f"{k} {np.exp(a.mean()):.3f} +-{a.std() / count**0.5:.3f} {b:.2f}"
                    for k, a, b in cells
                ),
                setting or np.exp(np.log(shares).mean(0)).round(4),
                sep="   ",
                flush=True,
            )


def search(suite, seconds, start):
    rng, point, path = np.random.default_rng(), np.log(list(start.values())), []
    deadline = time.time() + seconds
    with new_pool() as pool:
        while time.time() < deadline:
            turn = 0.4 * rng.choice([-1.0, 1.0], len(point))
            seeds = rng.integers(10**4, 10**9, PROBLEMS_A_JOB).tolist()
            both = (dict(zip(start, np.exp(point + one), strict=True)) for one in (turn, -turn))
            up, down = np.array(pool.map(play, [(suite, one, seeds) for one in both], 1))
            # A mean of logarithms would forgive rare failures.
            point = point - 1.5 * turn * np.mean(
                (up - down) / np.minimum(up, down).clip((up + down) / 6)
            )
            path.append(point)
    return dict(zip(start, np.exp(np.mean(path[len(path) // 2 :], axis=0)), strict=True))


def read(text, present):
    pairs = (word.split("=") for word in text.split(","))
    setting = {name: float(value) for name, value in pairs}
    if unknown := setting.keys() - present:
        sys.exit(f"there is no constant {unknown.pop()}")
    return setting


if __name__ == "__main__":
    present = constants()
    match sys.argv[1:]:
        case ["list"]:
            print(
                *(f"{name} = {value:g}" for name, value in present.items()), len(present), sep="\n"
            )
        case ["compare", suite, count, *settings]:
            compare(suite, int(count), [read(text, present) for text in settings])
        case ["search", suite, seconds, *names]:
            found = search(suite, float(seconds), {name: present[name] for name in names})
            print(",".join(f"{name}={value:.3g}" for name, value in found.items()))
        case _:
            sys.exit(__doc__)
