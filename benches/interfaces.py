"""Write the page on what each way of driving a learner costs, and what a checkpoint does."""

import io
import sys
from functools import partial
from pathlib import Path

import numpy as np
from timing import race, run

import driftwise as dw

ROUNDS, BATCH, DIMS, OPTIONS = 10_000, 100, (5, 200), (5, 1000, 100_000)
LEARNERS = {
    f"`{make.__name__}`, d = {dim}": partial(make, dim, seed=0)
    for make in (dw.Tracker, dw.ParameterFreeBandit)
    for dim in DIMS
}
KNOBS = 4, 100


def figure(value):
    return f"{float(f'{value:.2g}'):,g}"


def table(heads, rows):
    lines = [["", *heads], ["---"] + ["---:"] * len(heads)]
    lines += [[name, *map(figure, values)] for name, values in rows.items()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def rounds(make):
    """Each way plays the same losses, which lie along the first axis, with a new learner."""
    losses = np.zeros((ROUNDS, make().dim))
    losses[:, 0] = np.random.default_rng(0).uniform(-0.3, 1, ROUNDS)
    slopes = losses[:, 0].tolist()

    def steps():
        learner = make()
        for slope in slopes:
            learner.update(slope * learner.act().item(0))

    def tickets():
        learner = make()
        for slope in slopes:
            ticket = learner.ask()
            learner.tell(ticket, slope * ticket.action.item(0))

    def batches():
        learner = make()
        for start in range(0, ROUNDS, BATCH):
            asked = learner.ask(BATCH)
            pairs = zip(asked, slopes[start : start + BATCH], strict=True)
            learner.tell(asked, [slope * ticket.action.item(0) for ticket, slope in pairs])

    function = run(make, lambda round_, _: losses[round_], rounds=ROUNDS)
    times = race(run(make, losses), function, steps, tickets, batches, repeats=9)
    return [taken / ROUNDS * 1e6 for taken in times]


def checkpoint(learner):
    learner.save(file := io.BytesIO())
    saved = file.getvalue()
    times = race(lambda: learner.save(io.BytesIO()), lambda: dw.load(io.BytesIO(saved)), repeats=9)
    return [len(saved) / 1e3, *(taken * 1e3 for taken in times)]


def played():
    for name, make in LEARNERS.items():
        learner = make()
        dw.simulate(learner, dw.envs.Switching(learner.dim, ROUNDS, seed=0), progress=False)
        yield name, learner
    for count in KNOBS:
        bowl = dw.envs.Bowl(count, ROUNDS, seed=0)
        dw.simulate(tuner := dw.Tuner(bounds=bowl.bounds, seed=0), bowl, progress=False)
        yield f"`Tuner`, {count} knobs", tuner
    for count in OPTIONS:
        chooser, rng = dw.Chooser(seed=0), np.random.default_rng(0)
        outcomes = rng.normal(size=max(ROUNDS, 2 * count)).tolist()
        chooser.observe([{"action": at % count, "outcome": one} for at, one in enumerate(outcomes)])
        yield f"`Chooser`, {count:,} options", chooser


if __name__ == "__main__":
    ways = [
        "`simulate` on an array",
        "`simulate` on a function",
        "`act` and `update`",
        "`ask` and `tell`",
        f"the same, {BATCH} at once",
    ]
    by_way = table(ways, {name: rounds(make) for name, make in LEARNERS.items()})
    saves = {name: checkpoint(learner) for name, learner in played()}
    Path(sys.argv[1]).write_text(f"""# The cost of each interface

`python benches/interfaces.py docs/interfaces.md` writes this page. Times are the best of nine, on
one core of an AMD EPYC with AVX-512, and d is the length of an action.

## Which interface

Use `simulate` on an array or an environment when the losses are known beforehand, since its loop
stays in Rust. Use `act` and `update` in a loop of your own, and [tickets](late-feedback.md) when
losses come late. `simulate` on a Python function is by far the slowest, so step the learner
yourself if you need no `Result`. These are microseconds a round, over a new learner's first
{ROUNDS:,} rounds.

{by_way}

A `Chooser`'s time depends on [its options and context](benchmarks.md#choosers-speed), and a
`Tuner`'s on [its knobs](benchmarks.md#tuners-speed).

## What a save costs

Each learner has seen at least {ROUNDS:,} losses, and its [checkpoint](checkpoints.md) goes to
memory. Saving to a path also waits for the disk. A save costs many rounds, so save on a timer.

{table(["size, kB", "`save`, ms", "`load`, ms"], saves)}
""")
