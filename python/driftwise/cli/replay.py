"""The `replay` command."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import driftwise as dw
from driftwise.cli import tables
from driftwise.cli.catalogue import LEARNERS
from driftwise.cli.common import comma_list, play, whole


def add_arguments(add: Callable[..., Any]) -> None:
    add("file", type=Path, help=".npy, .parquet or delimited text, with one loss vector a row")
    add(
        "--learner",
        choices=list(LEARNERS),
        default="tracker",
        metavar="NAME",
        help=", ".join(LEARNERS),
    )
    add("--gains", action="store_true", help="the numbers are gains, so higher is better")
    add("--switches", type=whole, default=0, help="those allowed to the comparator")
    add("--seed", type=whole, default=0, help="for the learner")
    add("--columns", type=comma_list, help="names, or places from 1, with commas between")
    add("--delimiter", type=_delimiter, help="a mark, tab or space; by default as in the file")
    add("--decimal", choices=[".", ","], metavar="MARK", help=". or , by default as in the file")
    add("--encoding", default="utf-8-sig", help="that of a text file")
    add("--header", choices=["auto", "yes", "no"], default="auto", help="is the first line one?")
    add("--skip-gaps", action="store_true", help="leave out rows that lack a number")
    add("--skip-rows", type=whole, default=0, metavar="N", help="lines to skip at the top")
    add("--skip-footer", type=whole, default=0, metavar="N", help="lines to skip at the end")


def _delimiter(text: str) -> str:
    mark = {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)
    if len(mark.encode()) != 1 or mark.isalnum():
        raise argparse.ArgumentTypeError("it must be one punctuation mark, tab or space")
    return mark


def run(args: argparse.Namespace) -> None:
    """Play a learner against the rows of your own file. It sees one number a row."""
    options = tables.Options(
        **{each.name: getattr(args, each.name) for each in fields(tables.Options)}
    )
    try:
        table = tables.read(args.file, options)
        env = dw.envs.Replay(table.rows, switches=args.switches)
        lipschitz = env.lipschitz or 1.0
    except (ValueError, TypeError, LookupError) as error:
        raise ValueError(f"{args.file}: {error}") from None
    if args.gains:
        env = dw.envs.Replay(-env.losses(), switches=args.switches)
    learner = LEARNERS[args.learner](env.dim, env.horizon, lipschitz=lipschitz, seed=args.seed)
    play(args, learner, env, {"columns": table.columns, "notes": table.notes})
