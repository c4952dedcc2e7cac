"""The commands, and their arguments."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NoReturn

import driftwise as dw
from driftwise._extras import require
from driftwise._text import printable
from driftwise.cli import replay, simulate
from driftwise.cli.catalogue import BOWL_LEARNERS, BOWLS, ENVS, LEARNERS
from driftwise.cli.common import comma_list, draw, whole

_USUAL_LEARNERS = "tracker,thompson,mirror-descent,corral,parameter-free,pablo"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message}; see {self.prog} --help")


def _names_from(linear: dict[str, Any], others: dict[str, Any]) -> Callable[[str], list[str]]:
    known = linear | others

    def names(text: str) -> list[str]:
        if unknown := [name for name in comma_list(text) if name not in known and text != "all"]:
            raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(known)}")
        return list(linear) if text == "all" else comma_list(text)

    return names


def _picture(text: str) -> Path:
    """Checked before the run, so that a long one is not wasted."""
    require("matplotlib", "plot")
    path = Path(text)
    if path.suffix.lower() not in (".png", ".svg", ".pdf", ".jpg") or not path.parent.is_dir():
        raise argparse.ArgumentTypeError("it must be a .png, .svg or .pdf in a folder that exists")
    return path


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="driftwise", description=dw.__doc__)
    parser.add_argument("--version", action="version", version=dw.__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Callable[[argparse.Namespace], None], name: str) -> Callable[..., Any]:
        style = argparse.ArgumentDefaultsHelpFormatter
        sub = commands.add_parser(
            name, help=run.__doc__, description=run.__doc__, formatter_class=style
        )
        sub.set_defaults(command=run)
        sub.add_argument("--json", action="store_true", help="print JSON in place of tables")
        sub.add_argument("--plot", type=_picture, metavar="FILE", help="save a picture")
        sub.add_argument("--threads", type=whole, help="how many to use; by default all cores")
        return sub.add_argument

    simulate.add_arguments(command(simulate.run, "simulate"))

    add = command(_compare, "compare")
    add(
        "--learners",
        type=_names_from(LEARNERS, BOWL_LEARNERS),
        default=_USUAL_LEARNERS,
        help=f"all, or some of: {', '.join(LEARNERS)}; by name only: {', '.join(BOWL_LEARNERS)}",
    )
    add(
        "--envs",
        type=_names_from(ENVS, BOWLS),
        default="switching,random-walk",
        help=f"all, or some of: {', '.join(ENVS)}; by name only: {', '.join(BOWLS)}",
    )
    add("--dim", type=whole, default=8, help="length of an action")
    add("--horizon", "--rounds", type=whole, default=20_000, help="rounds in a run")
    add("--seeds", type=whole, default=10, help="runs of each learner on each environment")
    add("--resume", type=Path, metavar="FILE", help="keep finished runs here, and skip those in it")
    add("--plot-knobs", type=_picture, metavar="FILE", help="draw the knobs of the first bowl")

    replay.add_arguments(command(replay.run, "replay"))
    return parser


def _compare(args: argparse.Namespace) -> None:
    """Run several learners on several environments, over many seeds."""
    if args.plot_knobs and not BOWLS.keys() & args.envs:
        raise ValueError(f"--plot-knobs needs --envs with one of {', '.join(BOWLS)}")
    comparison = dw.compare(
        {name: (LEARNERS | BOWL_LEARNERS)[name] for name in args.learners},
        {name: (ENVS | BOWLS)[name](args.dim, args.horizon) for name in args.envs},
        seeds=args.seeds,
        threads=args.threads,
        resume=args.resume,
    )
    if args.json:
        brief = ("learner", "env", "seed", "game", "status", "reason", "regret", "total_loss")
        runs = [{name: getattr(run, name) for name in brief} for run in comparison.runs]
        print(
            json.dumps({"summary": list(map(asdict, comparison.summary())), "runs": runs}, indent=1)
        )
    else:
        print(comparison)
    if comparison.summary():
        draw(args.plot, comparison.plot)
        draw(args.plot_knobs, comparison.plot_knobs)
    if failures := comparison.failures:
        raise ValueError(f"{len(failures)} runs failed, the first with {failures[0].reason}")


def main(argv: Sequence[str] | None = None) -> int:
    try:
        args = _parser().parse_args(argv)
        args.command(args)
    except KeyboardInterrupt as interrupt:
        print(f"interrupted\n\n{getattr(interrupt, 'partial', '')}".strip(), file=sys.stderr)
        return 130
    except (ValueError, OSError, ImportError) as error:
        print(f"driftwise: error: {printable(str(error))}", file=sys.stderr)
        return 2
    return 0
