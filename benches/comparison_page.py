"""Write the page that compares every learner on every environment, and its picture."""

import sys
from pathlib import Path

import driftwise as dw
from driftwise._text import number
from driftwise.cli.catalogue import ENVS, LEARNERS

DIM, HORIZON, SEEDS = 8, 20_000, 20
OURS = ("tracker", "parameter-free")
DRAWN = ("stationary", "random-switching", "rotating", "lower-bound")
# One would need a column of its own, and the other would cover the tracker.
HIDDEN = ("ader", "tracker-budget")


def markdown(rows):
    lines = ["| " + " | ".join(row) + " |" for row in rows]
    return "\n".join([lines[0], "| --- " + "| ---: " * (len(rows[0]) - 1) + "|", *lines[1:]])


def table(summary, game):
    found = {(row.learner, row.env): row for row in summary if row.game == game}

    def cell(row):
        if row is None:
            return "n/a"
        return f"**{number(row.mean)}**" if row.excess is None else number(row.mean)

    learners = [name for name in LEARNERS if any(name == learner for learner, _ in found)]
    body = [[name, *(cell(found.get((name, env))) for env in ENVS)] for name in learners]
    return markdown([["", *ENVS], *body])


def defeats(comparison):
    """For each of our learners, the baselines that beat it beyond doubt, and where."""
    summary, lines = comparison.summary(), []
    for ours in (name for name in LEARNERS if name.startswith(OURS)):
        beaten = []
        for row in (row for row in summary if row.learner == ours):
            rivals = [
                one.learner
                for one in summary
                if (one.env, one.game) == (row.env, row.game) and not one.learner.startswith(OURS)
            ]
            if better := [
                one for one in rivals if comparison.difference(ours, one, row.env)[1][0] > 0
            ]:
                beaten.append(f"{row.env} (to {', '.join(better)})")
        lines.append(f"- `{ours}`: {'; '.join(beaten) or 'nowhere'}.")
    return "\n".join(lines)


if __name__ == "__main__":
    page = Path(sys.argv[1])
    worlds = {name: make(DIM, HORIZON) for name, make in ENVS.items()}
    comparison = dw.compare(LEARNERS, worlds, seeds=SEEDS)
    assert not comparison.failures
    drawn = (run for run in comparison.runs if run.env in DRAWN and run.learner not in HIDDEN)
    dw.Comparison(drawn).plot(page.with_suffix(".png"))
    summary = comparison.summary()
    page.write_text(f"""# All the learners, compared

`make comparison` writes this page. Every learner has its default settings, at d = {DIM} and T =
{HORIZON:,}, over {SEEDS} seeds. Rows are [learners](experiments.md#baselines) and columns are
[environments](experiments.md#environments), by their names in `driftwise compare`. `tracker-budget`
has a budget of 1, and `parameter-free-capped` has `max_norm=1`. Lower [regret](choosing.md#terms)
is better. A column's best is in bold, and n/a means that the environment breaks the learner's
assumption of exact, bounded losses. The baselines are tuned for their worst-case bounds, not for
these problems; [the benchmarks](benchmarks.md#tracker) have peers that are tuned in hindsight.

## In the unit ball: mean regret

{table(summary, "unit ball")}

For reference, with the whole loss vector revealed each round:

{table(summary, "unit ball, gradient feedback")}

## Unconstrained: mean of the signed log10 of regret

A figure of -50 is a gain of about 1e50 beyond the comparator's. A positive one means that the
learner's bets stayed small, and it gained less than a unit comparator would have.

{table(summary, "unconstrained")}

## Where baselines win

These are the cases where a baseline in the same table has less regret, with a paired 95% interval
that excludes zero. On pure noise nothing can be learned, so any difference is chance.

{defeats(comparison)}

![Regret over time on four environments]({page.stem}.png)
""")
