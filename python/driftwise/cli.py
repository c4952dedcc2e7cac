"""The `driftwise` command."""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import driftwise as dw
from driftwise._extras import require


def _whole(text: str) -> int:
    """A whole number, which may be written 1_000_000 or 1e6."""
    try:
        if text.isdecimal() or float(text).is_integer():
            return int(text if text.isdecimal() else float(text))
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="driftwise", description=dw.__doc__)
    parser.add_argument("--version", action="version", version=dw.__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    simulate = commands.add_parser(
        "simulate",
        help="play the paper's learner against a switching environment",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    simulate.set_defaults(command=_simulate)
    add = simulate.add_argument
    add("--dim", type=_whole, default=8, help="length of an action")
    add("--horizon", "--rounds", type=_whole, default=1_000_000, help="rounds to play")
    add("--switches", type=_whole, default=4, help="times that the optimum moves")
    add("--edge", type=float, default=0.5, help="strength of the signal, from 0 to 1")
    add("--budget", type=float, default=1.0, help="the most that the learner can lose")
    add("--max-norm", type=float, default=1e100, help="the longest action")
    add(
        "--direction",
        choices=["exp-weights", "gradient"],
        default="exp-weights",
        help="its learner",
    )
    add("--scale", choices=["ons", "kt", "freegrad"], default="ons", help="scale learner")
    add("--grid", choices=["trimmed", "paper"], default="trimmed", help="grid of step sizes")
    add("--seed", type=_whole, default=0, help="for the learner and the environment")
    add("--plot", type=Path, metavar="FILE", help="save a picture (.png, .svg or .pdf)")
    return parser


def _simulate(args: argparse.Namespace) -> None:
    env = dw.envs.Switching(args.dim, args.horizon, args.switches, args.edge, args.seed)
    learner = dw.ParameterFreeBandit(
        args.dim,
        args.horizon,
        budget=args.budget,
        max_norm=args.max_norm,
        direction=args.direction,
        scale=args.scale,
        grid=args.grid,
        seed=args.seed,
    )
    if args.plot:
        require("matplotlib", "plot")
    started = time.perf_counter()
    result = dw.simulate(learner, env)
    print(f"{learner}\n{env}\nplayed in {time.perf_counter() - started:.2f} s\n\n{result}")
    if args.plot:
        result.plot(args.plot)
        print(f"\npicture saved as {args.plot}")


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    try:
        args.command(args)
    except KeyboardInterrupt as interrupt:
        print(f"interrupted\n\n{getattr(interrupt, 'partial', '')}".strip(), file=sys.stderr)
        return 130
    except (ValueError, OSError, ImportError) as error:
        print(f"driftwise: error: {error}", file=sys.stderr)
        return 2
    return 0
