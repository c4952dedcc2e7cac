"""The `simulate` command."""

from __future__ import annotations

import argparse
import json
from collections.abc import Callable
from typing import Any

import driftwise as dw
from driftwise.cli.common import draw, play, totals, whole
from driftwise.experiments.demo.report import Demo


def add_arguments(add: Callable[..., Any]) -> None:
    add("--dim", type=whole, default=8, help="length of an action")
    add("--horizon", "--rounds", type=whole, default=200_000, help="rounds to play")
    add("--switches", type=whole, default=4, help="times that the optimum moves")
    # Strong enough to follow each switch, and weak enough to keep the wealth below the ceiling.
    add("--edge", type=float, default=0.09, help="strength of the signal, from 0 to 1")
    add("--budget", type=float, default=1.0, help="the most that the learner can lose")
    add("--max-norm", type=float, default=1e100, help="the longest action")
    add("--direction", choices=["exp-weights", "gradient"], default="exp-weights", help="learner")
    add("--scale", choices=["ons", "kt", "freegrad"], default="ons", help="learner")
    add("--grid", choices=["trimmed", "paper"], default="trimmed", help="grid of step sizes")
    add("--seed", type=whole, default=0, help="for the learner and the environment")
    add("--totals", action="store_true", help="show only regret and each step size; it is quicker")


def run(args: argparse.Namespace) -> None:
    """Play the paper's learner against a switching environment."""
    env = dw.envs.Switching(args.dim, args.horizon, args.switches, args.edge, args.seed)
    names = ("budget", "max_norm", "direction", "scale", "grid", "seed")
    learner = dw.ParameterFreeBandit(
        args.dim, args.horizon, **{name: getattr(args, name) for name in names}
    )
    if args.totals:
        play(args, learner, env, {})
        return
    demo = Demo.run(learner, env, args.threads)
    if args.json:
        print(json.dumps(totals(learner, env, demo.result) | demo.figures(), indent=1))
    else:
        print(learner, env, f"\n{demo}", sep="\n")
    draw(args.plot, demo.plot)
