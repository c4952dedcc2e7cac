"""Ordinary problems, made by crossing independent factors, beside a textbook learner.

    python benches/crossed.py plain|options|knobs FIRST LAST

`plain` keeps the problems of `options` that have no context. Higher outcomes are better. A *share*
is regret over that of uniform play. A learner *fails* a problem where its share is above twice the
textbook's plus 0.1 or, for knobs, above that of standing still plus 0.15. The textbook learners are
told what ours must find out. Constants are tuned on numbers from 1,000.
"""

import sys
from collections import defaultdict
from multiprocessing import Pool
from types import SimpleNamespace

import numpy as np
from late import Late

import driftwise as dw

ROUNDS = 30_000
ROUND = np.arange(ROUNDS)
SEEDS = 2


# Each kind of outcome turns a worth near 1 into (means, outcomes). Worth has a row for each
# round, or is one round's.
def clicks(rng):
    rate = np.exp(rng.uniform(np.log(0.01), np.log(0.25)))
    return lambda worth, u, z: (np.minimum(rate * worth, 1), 1.0 * (u < rate * worth))


def ratings(rng):
    def rate(worth, u, z):
        liked = np.minimum(0.3 * worth, 1)
        return 1.5 + 3 * liked, 1 + 3.0 * (u < liked) + (z > 0)

    return rate


def revenue(rng):
    rate = rng.uniform(0.03, 0.15)
    return lambda worth, u, z: (
        40 * np.minimum(rate * worth, 1),
        40 * np.exp(0.8 * z - 0.32) * (u < rate * worth),
    )


def prices(rng):
    def sell(worth, u, z):
        price = np.geomspace(10, 100, np.shape(worth)[-1]).round()
        return worth * 1.0, price * (u < worth / price)

    return sell


def latency(rng):
    timeouts = rng.choice([0, 0.002])

    def wait(worth, u, z):
        usual = 100 / (0.5 + worth / 2)
        return -usual * (1 - timeouts) - 2000 * timeouts, -np.where(
            u < timeouts, 2000, usual * np.exp(0.5 * z - 0.125)
        )

    return wait


def measured(rng):
    unit, noise = 10 ** rng.uniform(-3, 3), rng.choice([0, 0.3, 2])
    return lambda worth, u, z: (unit * (20 + worth), unit * (20 + worth + noise * z))


# A level multiplies every action's worth alike.
LEVELS = {
    "steady": lambda rng: np.ones(ROUNDS),
    "daily cycle": lambda rng: 1 + 0.5 * np.sin(2 * np.pi * ROUND / rng.uniform(500, 5000)),
    "good and bad days": lambda rng: np.exp(0.3 * rng.normal(size=ROUNDS))[
        ROUND // rng.integers(300, 2000)
    ],
    "visitors": lambda rng: rng.gamma(2, 0.5, ROUNDS)[ROUND // 20],
    "incidents": lambda rng: np.where(
        rng.choice([8, 200]) > (ROUND + 1000) % 3000, rng.choice([0.02, 3]), 1
    ),
}


# Telling gives the round after which an outcome is told, from its round and whether it is above
# the median.
def batches(rng):
    size = rng.choice([50, 1000])
    return lambda t, good: t - t % size + size - 1


def good_first(rng):
    timeout = rng.choice([50, 200, 1000])
    return lambda t, good: np.where(good, t, t + timeout - t % 50 + 49)


def good_last(rng):
    lag = rng.choice([5, 30, 300])
    return lambda t, good: t + good * (1 + t * 7919 % (2 * lag))


TELLING = {
    "at once": lambda rng: lambda t, good: t + 0 * good,
    "steady delay": lambda rng: lambda t, good: t + 100 + 0 * good,
    "batches": batches,
    "good first": good_first,
    "good last": good_last,
}


# A context gives (dicts, the segment of each round, a factor on all worths). Each segment has
# its own best option.
def no_context(rng):
    return [None] * ROUNDS, np.zeros(ROUNDS, int), 1.0


def idle(rng):
    users, sizes = rng.integers(5000, size=ROUNDS), rng.lognormal(3, 1, ROUNDS)
    return [
        {"user": f"u{u}", "size": s, "time": 1.8e9 + t}
        for t, (u, s) in enumerate(zip(users.tolist(), sizes.tolist(), strict=True))
    ], *no_context(rng)[1:]


def score(rng):
    scores = rng.normal(size=ROUNDS)
    return (
        [{"score": s} for s in scores.tolist()],
        np.zeros(ROUNDS, int),
        2 / (1 + np.exp(-2 * scores)),
    )


def segments(rng):
    segment = rng.choice(3, ROUNDS, p=[0.5, 0.4, 0.1])
    return [{"country": ["de", "fr", None][s]} for s in segment], segment, 1.0


def two_keys(rng):
    segment = rng.integers(4, size=ROUNDS)
    return [{"device": "pm"[s // 2], "new": bool(s % 2)} for s in segment], segment, 1.0


OPTION_FACTORS = {
    "outcome": {f.__name__: f for f in (clicks, ratings, revenue, prices, latency, measured)},
    "level": LEVELS,
    "telling": TELLING,
    "context": {
        "none": no_context,
        "none again": no_context,
        "idle": idle,
        "score": score,
        "segments": segments,
        "two keys": two_keys,
    },
    "epochs": {"still": 1, "still again": 1, "switches": 3},
    "options": {str(n): n for n in (2, 4, 8, 20)},
}
PLAIN_FACTORS = OPTION_FACTORS | {"context": {"none": no_context}}
CONTEXT_FACTORS = OPTION_FACTORS | {
    "context": {f.__name__: f for f in (idle, score, segments, two_keys)}
}


def pick(factors, rng):
    names = {factor: list(kinds)[rng.integers(len(kinds))] for factor, kinds in factors.items()}
    return SimpleNamespace(**{f: factors[f][name] for f, name in names.items()}), {
        f: n.removesuffix(" again") for f, n in names.items()
    }


def option_problem(number, factors=OPTION_FACTORS):
    rng = np.random.default_rng([1, number])
    kind, names = pick(factors, rng)
    contexts, segment, scale = kind.context(rng)
    ladder = np.linspace(0.5, 1.5, kind.options)
    worth = rng.permuted(np.tile(ladder, (kind.epochs, segment.max() + 1, 1)), axis=2)[
        ROUND * kind.epochs // ROUNDS, segment
    ]
    worth = worth * (kind.level(rng) * scale)[:, None]
    mean, outcome = kind.outcome(rng)(worth, rng.random(worth.shape), rng.normal(size=worth.shape))
    due = np.broadcast_to(
        kind.telling(rng)(ROUND[:, None], outcome > np.median(outcome)), outcome.shape
    )
    return SimpleNamespace(
        names=names,
        contexts=contexts,
        segment=segment,
        mean=mean,
        outcome=outcome,
        due=due,
        changes=kind.epochs > 1,
    )


def play_options(learner, problem):
    options, late, chosen = list(range(problem.mean.shape[1])), Late(learner.tell), []
    for t, context in enumerate(problem.contexts):
        ticket = learner.ask(options, context)
        chosen.append(ticket.action)
        late(ticket, problem.outcome.item(t, chosen[-1]), problem.due.item(t, chosen[-1]))
    gaps = problem.mean.max(1, keepdims=True) - problem.mean
    return gaps[ROUND, chosen].sum() / gaps.mean(1).sum()


class Thompson:
    """Thompson sampling in each true segment, with 2% uniform play. It forgets only if it must."""

    def __init__(self, problem, seed):
        rng, shape = np.random.default_rng(seed), problem.mean.shape
        self.rounds = zip(
            problem.segment.tolist(), rng.normal(size=shape), rng.random(ROUNDS) < 0.02, strict=True
        )
        self.centre, self.spread = problem.outcome.mean(), problem.outcome.std()
        self.sums = np.zeros((problem.segment.max() + 1, 3, shape[1]))
        self.memory, self.told = (1 - 100 / 4000 if problem.changes else 1), 0

    def ask(self, options, context):
        segment, normals, explores = next(self.rounds)
        count, total, squares = self.sums[segment]
        mean = total / (count + 1)
        draws = mean + normals * np.sqrt((squares - mean * total + 5) / (count + 5) / (count + 1))
        return SimpleNamespace(
            action=int((normals if explores else draws).argmax()), segment=segment
        )

    def tell(self, ticket, outcome):
        outcome = (outcome - self.centre) / self.spread
        self.sums[ticket.segment, :, ticket.action] += 1, outcome, outcome**2
        self.told += 1
        if self.told % 100 == 0:
            self.sums *= self.memory


# A shape turns the distance from the optimum, in shares of each range, into a worth of at most 1.5.
KNOB_FACTORS = {
    "outcome": {f.__name__: f for f in (clicks, ratings, revenue, latency, measured)},
    "level": LEVELS,
    "telling": TELLING,
    "shape": {
        "bell": lambda away: 1.5 * np.exp(-6 * np.mean(away**2, -1)),
        "bowl": lambda away: np.maximum(1.5 - 4 * np.mean(away**2, -1), 0.01),
        "lopsided": lambda away: 1.5 * np.exp(-np.mean(np.expm1(3 * away) - 3 * away, -1)),
    },
    "epochs": {"still": 1, "still again": 1, "switches": 3},
    "knobs": {"1": (1, 1), "2": (2, 2), "4 of 6": (6, 4), "12": (12, 12), "5 of 40": (40, 5)},
}


def knob_problem(number, factors=KNOB_FACTORS):
    rng = np.random.default_rng([2, number])
    kind, names = pick(factors, rng)
    knobs, active = kind.knobs
    best = rng.uniform(0.1, 0.9, (kind.epochs, active))[ROUND * kind.epochs // ROUNDS]
    level, draw, luck = (
        kind.level(rng),
        kind.outcome(rng),
        (rng.random(ROUNDS), rng.normal(size=ROUNDS)),
    )

    def respond(t, setting):
        return draw(level[t] * kind.shape(setting[..., :active] - best[t]), luck[0][t], luck[1][t])

    def regret(settings):
        return (respond(ROUND, best)[0] - respond(ROUND, settings)[0]).sum()

    still = np.full((ROUNDS, knobs), 0.5)
    uniform, usual = regret(rng.random(still.shape)), respond(ROUND, still)[1]
    return SimpleNamespace(
        names=names,
        knobs=knobs,
        respond=respond,
        due=kind.telling(rng),
        median=np.median(usual),
        usual=usual,
        share=lambda settings: regret(settings) / uniform,
        still=regret(still) / uniform,
        changes=kind.epochs > 1,
    )


def play_knobs(learner, problem):
    late, settings = Late(learner.tell), []
    for t in range(ROUNDS):
        ticket = learner.ask()
        settings.append(ticket.action)
        outcome = float(problem.respond(t, ticket.action)[1])
        late(ticket, outcome, int(problem.due(t, outcome > problem.median)))
    return problem.share(np.array(settings))


class SPSA:
    """Opposite pairs 0.1 from a centre that steps on their difference, whose spread it is told."""

    def __init__(self, problem, seed):
        self.signs = np.random.default_rng(seed).choice([-1.0, 1.0], (ROUNDS // 2, problem.knobs))
        self.centre, self.asked, self.halves = np.full(problem.knobs, 0.5), 0, {}
        self.spread = np.hypot(
            np.diff(problem.usual).std(),
            0.02 * np.ptp(problem.respond(ROUND, self.centre / 2)[0] - problem.usual.mean()),
        )
        self.least, self.knobs = (0.002 if problem.changes else 0), problem.knobs

    def ask(self):
        pair, side = divmod(self.asked, 2)
        self.asked += 1
        return SimpleNamespace(
            pair=pair,
            side=1 - 2 * side,
            action=np.clip(self.centre + (0.1 - 0.2 * side) * self.signs[pair], 0, 1),
        )

    def tell(self, ticket, outcome):
        if ticket.pair not in self.halves:
            self.halves[ticket.pair] = ticket.side * outcome
            return
        difference = np.clip(
            (self.halves.pop(ticket.pair) + ticket.side * outcome) / (self.spread + 1e-300), -10, 10
        )
        gain = max(0.3 / (ticket.pair + 2000) ** 0.65, self.least) / self.knobs**0.25
        self.centre = np.clip(self.centre + gain * difference * self.signs[ticket.pair], 0, 1)


def score_options(number, factors=OPTION_FACTORS):
    problem = option_problem(number, factors)
    ours = np.mean([play_options(dw.Chooser(maximize=True, seed=s), problem) for s in range(SEEDS)])
    book = np.mean([play_options(Thompson(problem, s), problem) for s in range(SEEDS)])
    return problem.names, ours, book, ours > 2 * book + 0.1


def score_knobs(number, factors=KNOB_FACTORS):
    problem = knob_problem(number, factors)
    box = np.zeros(problem.knobs), np.ones(problem.knobs)
    ours = np.mean(
        [play_knobs(dw.Tuner(bounds=box, maximize=True, seed=s), problem) for s in range(SEEDS)]
    )
    book = np.mean([play_knobs(SPSA(problem, s), problem) for s in range(SEEDS)])
    return problem.names, ours, book, ours > min(2 * book + 0.1, problem.still + 0.15)


def summarise(rows):
    """The geometric mean of (our share + 0.01) / (the textbook's + 0.01), and the rate of fails."""
    _, ours, book, failed = zip(*rows, strict=True)
    ratios = (np.array(ours) + 0.01) / (np.array(book) + 0.01)
    return np.exp(np.log(ratios).mean()), np.mean(failed)


def report(rows):
    groups = defaultdict(list)
    for row in rows:
        for pair in row[0].items():
            groups["{}: {}".format(*pair)].append(row)
    for name, group in [*sorted(groups.items()), ("all", rows)]:
        print(
            "{:28}{:4} problems  ratio {:.2f}  fails {:.0%}".format(
                name, len(group), *summarise(group)
            )
        )


if __name__ == "__main__":
    kind, numbers = sys.argv[1], range(int(sys.argv[2]), int(sys.argv[3]))
    if kind == "plain":
        numbers = [one for one in numbers if option_problem(one).names["context"] == "none"]
    with Pool() as pool:
        report(pool.map(score_knobs if kind == "knobs" else score_options, numbers, 1))
