"""What the commands share."""

from __future__ import annotations

import argparse
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import driftwise as dw
from driftwise._text import printable


def whole(text: str) -> int:
    """A whole number, which may be written 1_000_000 or 1e6."""
    try:
        if text.isdecimal() or (float(text).is_integer() and float(text) >= 0):
            return int(text if text.isdecimal() else float(text))
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")


def comma_list(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def play(
    args: argparse.Namespace, learner: Any, env: dw.envs.Environment, source: dict[str, list[str]]
) -> None:
    started = time.perf_counter()
    result = dw.simulate(learner, env, threads=args.threads)
    seconds = time.perf_counter() - started
    if args.json:
        print(json.dumps(totals(learner, env, result) | source, indent=1))
    else:
        used = [f"columns used: {', '.join(source['columns'])}", *source["notes"]] if source else []
        print(*map(printable, used), learner, env, f"\n{result}", sep="\n")
        print(f"\nplayed in {seconds:.2f} s", file=sys.stderr)
    draw(args.plot, result.plot)


def totals(learner: Any, env: dw.envs.Environment, result: dw.Result) -> dict[str, Any]:
    """A run as JSON."""
    names = ("rounds", "total_loss", "regret", "expected_regret", "switches", "path_length")
    each = ("eta", "guard", "plays", "log_wealth", "direction_regret")
    members = [{name: getattr(member, name) for name in each} for member in result.members]
    score = {name: getattr(result, name) for name in (*names, "ceiling_round")}
    return {"learner": repr(learner), "env": repr(env), **score, "members": members}


def draw(path: Path | None, plot: Callable[[Path], object]) -> None:
    if path:
        plot(path)
        print(f"picture saved as {path}", file=sys.stderr)
