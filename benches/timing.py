"""Timing for the scripts here. Rivals are timed in turn, so that noise falls on all alike."""

import time

import driftwise as dw


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def race(*works, repeats=5):
    """The fewest seconds that each takes, since other work on the machine only adds to them."""
    laps = [[seconds(work) for work in works] for _ in range(repeats)]
    return [min(times) for times in zip(*laps, strict=True)]


def run(make, losses, **options):
    """The work of playing a new learner against the losses, on one thread."""
    return lambda: dw.simulate(make(), losses, **{"threads": 1, "progress": False} | options)
