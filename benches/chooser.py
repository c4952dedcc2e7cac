"""Chooser, untuned: its regret beside tuned peers, and its time beside Vowpal Wabbit's.

`plain`, `context`, `growth` or `speed` runs that part alone. `retune` tunes the peers again.
"""

import sys

import choice_peers as peers
import choices
import numpy as np
from generated_choices import play
from timing import race

import driftwise as dw


def regrets(problems, seeds, peer, space):
    ratios = []
    for problem in problems:
        own = [play(dw.Chooser(maximize=True, seed=seed), problem(seed)) for seed in range(seeds)]
        theirs, setting = peers.tuned(peer, space, problem, seeds)
        ratios.append(np.mean(own) / np.mean(theirs))
        cells = (
            f"{np.mean(runs):8.0f} +-{np.std(runs, ddof=1) / np.sqrt(seeds):5.0f}"
            for runs in (own, theirs)
        )
        print(f"{problem.__name__:18}", *cells, f"{ratios[-1]:5.2f}", setting, flush=True)
    print(f"geometric mean {np.exp(np.log(ratios).mean()):.2f}\n", flush=True)


def growth():
    """Regret as a run on still click rates goes on."""
    rates, lengths = np.linspace(0.04, 0.06, 5), [10**4, 10**5, 10**6]
    regrets = []
    for seed in range(6):
        chooser, rng = dw.Chooser(maximize=True, seed=seed), np.random.default_rng(seed)
        clicks = (rng.random((lengths[-1], 1)) < rates).tolist()
        picks, names = [], list(range(len(rates)))
        for row in clicks:
            picks.append((ticket := chooser.ask(names)).index)
            chooser.tell(ticket, row[ticket.index])
        regrets.append([(rates.max() - rates[picks[:length]]).sum() for length in lengths])
    print(
        *(
            f"{length:,} rounds: {regret:.0f}"
            for length, regret in zip(lengths, np.mean(regrets, 0), strict=True)
        ),
        sep="\n",
    )


def ours(rounds):
    """Each round has options, a context and a reward for each name."""

    def work():
        chooser = dw.Chooser(maximize=True, seed=0)
        for options, context, rewards in rounds:
            ticket = chooser.ask(options, context)
            chooser.tell(ticket, rewards[ticket.action])

    return work


def vowpal_wabbit(rounds):
    """Its lines of text are made beforehand, which flatters it."""
    from vowpalwabbit import Workspace

    def words(fields):
        return " ".join(f"{k}={v}" if isinstance(v, str) else f"{k}:{v}" for k, v in fields.items())

    texts = [
        [f"shared |u {words(context)}"]
        + [
            f"|a id={name} {words(options[name]) if isinstance(options, dict) else ''}"
            for name in options
        ]
        for options, context, _ in rounds
    ]

    def work():
        model = Workspace("--cb_explore_adf --squarecb -q ua --quiet")
        for lines, (options, _, rewards) in zip(texts, rounds, strict=True):
            chances = model.predict(lines)
            index = chances.index(max(chances))
            label = f"0:{-rewards[list(options)[index]]}:{chances[index]} "
            model.learn([*lines[: index + 1], label + lines[index + 1], *lines[index + 2 :]])

    return work


def first_rounds(problem, count=5000):
    def options(row):
        names = np.flatnonzero(~np.isnan(row)).tolist()
        return {name: problem.features[name] for name in names} if problem.features else names

    rows = zip(
        problem.mean[:count], problem.contexts, problem.reward[:count].tolist(), strict=False
    )
    return [(options(mean), context, rewards) for mean, context, rewards in rows]


def speed():
    for problem in (choices.shop, choices.digits):
        rounds = first_rounds(problem(0))
        own, theirs = (
            each / len(rounds) * 1e6
            for each in race(ours(rounds), vowpal_wabbit(rounds), repeats=3)
        )
        print(
            f"{problem.__name__}: {own:.1f} us, Vowpal Wabbit {theirs:.0f} us, {theirs / own:.1f}x"
        )
    rng = np.random.default_rng(0)
    for count in (5, 100, 10_000, 100_000):
        names, rates, length = (
            list(range(count)),
            rng.uniform(0.02, 0.1, count),
            10**6 // count + 200,
        )
        rewards = [
            (rng.random(count) < rates).astype(float).tolist()
            for _ in range(min(length, 10**6 // count))
        ]
        (taken,) = race(
            ours([(names, None, rewards[at % len(rewards)]) for at in range(length)]), repeats=3
        )
        print(f"{count:,} plain options: {taken / length * 1e6:,.2f} us")
    for present in (10, 100, 1000):
        words = [rng.choice(5000, present, replace=False) for _ in range(200_000 // present)]
        rounds = [
            (range(5), {f"w{word}": True for word in row}, rng.random(5).tolist()) for row in words
        ]
        (taken,) = race(ours([(list(names), *rest) for names, *rest in rounds]), repeats=3)
        print(f"5 options, {present} of 5,000 words present: {taken / len(rounds) * 1e6:.0f} us")


if __name__ == "__main__":
    parts = set(sys.argv[1:]) - {"retune"} or ["plain", "context", "growth", "speed"]
    if "plain" in parts:
        regrets(choices.PLAIN, 12, peers.discounted, peers.DISCOUNTED)
    if "context" in parts:
        regrets(choices.CONTEXTUAL, 3, peers.linear, peers.LINEAR)
    if "growth" in parts:
        growth()
    if "speed" in parts:
        speed()
