"""What `Chooser` learns, with default settings, from feedback as it really comes.

Unless a test says otherwise, its figure is regret over that of random play.
"""

import numpy as np
import pytest
from generated_choices import Choices, play
from late import Late
from seeds import batch, usually

import driftwise as dw

GAPS = np.array([0, -0.2, -0.4, -0.6])


def regret(draw, due=lambda round_, loss: round_):
    """`draw(rng)` gives losses and their means. A loss is told at the round `due`, or never."""

    def figure(seed):
        losses, means = draw(np.random.default_rng(seed))
        gaps = np.broadcast_to(means - np.min(means, -1, keepdims=True), losses.shape)
        chooser, names, picks = dw.Chooser(seed=seed), list(range(len(gaps[0]))), []
        late = Late(chooser.tell)
        for round_, row in enumerate(losses.tolist()):
            ticket = chooser.ask(names)
            picks.append(pick := ticket.action)
            late(ticket.id, row[pick], due(round_, row[pick]))
        return gaps[np.arange(len(picks)), picks].sum() / gaps.mean(1).sum()

    return figure


def clicks(rng):
    rates = rng.permutation([0.03, 0.06, 0.09, 0.15])
    return -1.0 * (rng.random((30_000, 4)) < rates), -rates


@pytest.mark.parametrize(
    ("due", "limit"),
    [
        (lambda round_, loss: round_ + (2 if loss else 200), 0.1),
        (lambda round_, loss: round_ // 1000 * 1000 + 999, 0.13),
        (lambda round_, loss: None if round_ % 5 == 0 else round_ + 20, 0.08),
    ],
    ids=["misses at a timeout", "batches with clicks first", "a fifth never told"],
)
def test_clicks_that_come_late(due, limit):
    usually(regret(clicks, due), limit)


def baskets(rng):
    size, rates = np.array([80.0, 20, 10, 5]), np.array([0.04, 0.06, 0.09, 0.15])
    sold = rng.random((30_000, 4)) < rates
    fees = rng.uniform(0.05, 0.15, sold.shape)
    return fees - size * sold * rng.lognormal(-0.18, 0.6, sold.shape), -size * rates


def disasters(rng):
    gain, risk = np.array([1, 0.8, 0.6, 0.4]), np.array([0.02, 0.01, 0, 0])
    return 100 * (rng.random((30_000, 4)) < risk) - gain, 100 * risk - gain


def timeouts(rng):
    losses = rng.normal([90, 110], 10, (20_000, 2))
    losses[rng.random(20_000) < 0.03, 0] = 2000
    return losses, np.array([147.3, 110])


def jackpots(rng):
    steady = rng.normal(-1, 0.01, 30_000)
    return np.c_[steady, -40 * (rng.random(30_000) < 0.05)], np.array([-1, -2.0])


@pytest.mark.parametrize(
    ("draw", "limit"), [(baskets, 0.2), (disasters, 0.25), (timeouts, 0.35), (jackpots, 0.5)]
)
def test_it_seeks_the_best_mean_and_not_the_best_median(draw, limit):
    usually(regret(draw), limit)


def test_latencies_that_are_told_when_they_end():
    usually(regret(timeouts, lambda round_, loss: round_ + int(loss / 10)), 0.5)


def test_the_worst_of_a_hundred_starts():
    means = np.linspace(-2, -3, 5)
    figure = regret(lambda rng: (rng.normal(means, 1, (3000, 5)), means))
    usually(figure, 0.3, exceeding=0.001, seeds=100)


@pytest.mark.parametrize("place", [0, 1, 7, 1000, 1001])
def test_one_absurd_outcome(place):
    def draw(rng):
        losses = rng.normal(GAPS + 100, 1, (10_000, 4))
        losses[place] = 1e30 * (-1) ** place
        return losses, GAPS

    usually(regret(draw), 0.08)


def test_an_option_that_is_not_played_becomes_the_best():
    means = np.tile([-1, -0.5, -0.5, -0.5], (25_000, 1))
    means[5000:, 1] = -3
    usually(regret(lambda rng: (rng.normal(means, 0.01), means)), 0.1)


def test_all_options_change_at_once():
    def draw(rng):
        rates = np.repeat(rng.random((8, 10)), 2000, axis=0)
        return -1.0 * (rng.random(rates.shape) < rates), -rates

    usually(regret(draw), 0.1)


ROUNDS = np.arange(20_000)[:, None]


@pytest.mark.parametrize(
    ("level", "limit"),
    [
        (1e4 * (ROUNDS > 5000), 0.07),
        (-1e4 * (ROUNDS > 5000), 0.07),
        (20 * (ROUNDS // 2000 % 2), 0.2),
    ],
    ids=["leaps up", "leaps down", "shifts"],
)
def test_a_level_that_all_share(level, limit):
    usually(regret(lambda rng: (rng.normal(GAPS + level, 1), GAPS)), limit)


def test_far_smaller_units_with_a_change_of_the_best():
    means = np.where(ROUNDS < 5000, GAPS, GAPS[::-1])
    units = np.where(ROUNDS < 5000, 1, 1e-8)
    usually(regret(lambda rng: (rng.normal(means, 1) * units, means)), 0.2)


def with_context(mean, rng, contexts, seed, features=None, noise=0.3):
    problem = Choices(mean, rng.normal(mean, noise), contexts, features)
    return play(dw.Chooser(maximize=True, seed=seed), problem) / (mean.max(1) - mean.mean(1)).sum()


@pytest.mark.parametrize("spoilt", [None, 0, 1000])
def test_numbers_in_any_units_with_gaps_ids_and_one_absurd_value(spoilt):
    def figure(seed):
        rng = np.random.default_rng(seed)
        rows = rng.normal(size=(6000, 3))
        slopes = np.repeat(rng.normal(size=(2, 3, 4)), 3000, axis=0)
        contexts = [
            {"year": 2000 + a, "rate": 1e-9 * b, "cents": 1e7 * c, "user": f"u{place}", "gap": None}
            for place, (a, b, c) in enumerate(rows.tolist())
        ]
        if spoilt is not None:
            contexts[spoilt]["year"] = 1e30
        return with_context(np.einsum("td,tdk->tk", rows, slopes), rng, contexts, seed)

    usually(figure, 0.06)


@pytest.mark.parametrize("size", [10, 300])
def test_a_context_that_moves_all_options_far_more_than_they_differ(size):
    def figure(seed):
        rng = np.random.default_rng(seed)
        country = rng.integers(6, size=10_000)
        mean = rng.normal(0, size, 6)[country, None] + rng.normal(0, 0.5, (6, 3))[country]
        return with_context(mean, rng, [{"country": str(one)} for one in country], seed)

    usually(figure, 0.15)


def test_a_key_that_appears_late():
    def figure(seed):
        rng = np.random.default_rng(seed)
        flag = rng.random(9000) < 0.5
        mean = np.c_[np.full(9000, 0.1), np.where(flag, 1, -1) * (np.arange(9000) >= 3000)]
        contexts = [{"a": "b"}] * 3000 + [{"a": "b", "new": one} for one in flag[3000:].tolist()]
        return with_context(mean, rng, contexts, seed)

    usually(figure, 0.1)


def test_a_new_option_starts_from_those_like_it():
    def figure(seed):
        rng, chooser = np.random.default_rng(seed), dw.Chooser(maximize=True, seed=seed)

        def item():
            return {"kind": ["hat", "shoe"][rng.integers(2)], "price": rng.uniform(10, 90)}

        def mean(item):
            return (item["kind"] == "shoe") - item["price"] / 50

        items = [item() for _ in range(60)]
        chooser.observe(
            {
                "options": {name: items[name]},
                "action": name,
                "outcome": rng.normal(mean(items[name]), 0.5),
            }
            for name in rng.integers(60, size=3000).tolist()
        )
        new = {f"new {name}": item() for name in range(30)}
        errors = [found.mean - mean(new[name]) for name, found in chooser.estimate(new).items()]
        return np.sqrt(np.mean(np.square(errors)))

    usually(figure, 0.2)


def test_a_new_option_does_not_get_a_whole_batch():
    chooser = dw.Chooser(maximize=True, seed=0)
    chooser.observe({"action": "ab"[row % 2], "outcome": row % 7 == 0} for row in range(5000))
    assert 0.05 < chooser.probabilities(["a", "b", "new"])["new"] < 0.4


def test_a_rare_click_rate_is_estimated_with_a_useless_context():
    def figure(seed):
        rng, chooser = np.random.default_rng(seed), dw.Chooser(maximize=True, seed=0)
        chooser.observe(
            {"action": row % 5, "context": {"hour": str(row % 8)}, "outcome": click}
            for row, click in enumerate((rng.random(20_000) < 0.004).tolist())
        )
        found = chooser.estimate(range(5), {"hour": "3"})
        return abs(np.mean(list(found.mean.values())) - 0.0045), max(found.std.values())

    usually(figure, (0.0025, 0.01))


def test_intervals_cover_the_means_of_a_log():
    def figure(seed):
        covered, stds = [], []
        for each in batch(seed, 30):
            rng, chooser = np.random.default_rng(each), dw.Chooser(seed=seed)
            means, names = rng.normal(100, 3, 6), rng.integers(6, size=1500)
            outcomes = means[names] + 5 * (rng.lognormal(0, 0.7, 1500) - np.exp(0.245))
            rows = zip(names.tolist(), outcomes.tolist(), strict=True)
            chooser.observe({"action": name, "outcome": outcome} for name, outcome in rows)
            for name, found in chooser.estimate(range(6)).items():
                covered.append(found.interval[0] < means[name] < found.interval[1])
                stds.append(found.std)
        return 1 - np.mean(covered), max(stds)

    usually(figure, (0.07, 2))


def test_simulating_is_asking_and_telling_and_beats_the_baselines():
    env = dw.envs.Clicks(6, 30_000, switches=2, seed=0)
    whole, stepped, total = dw.Chooser(maximize=True, seed=0), dw.Chooser(maximize=True, seed=0), 0
    for row in env.losses().tolist():
        ticket = stepped.ask(range(6))
        stepped.tell(ticket, -row[ticket.action])
        total += row[ticket.action]
    assert (dw.simulate(whole, env).total_loss, whole.rounds) == (total, 30_000)
    assert whole.probabilities(range(6)) == stepped.probabilities(range(6))
    rivals = [dw.Chooser, dw.baselines.DiscountedUCB, dw.baselines.BetaThompson]

    def is_beaten(seed):
        env = dw.envs.Clicks(6, 30_000, switches=2, seed=seed)
        return dw.compare(rivals, env, seeds=4).summary()[0].learner != "Chooser"

    usually(is_beaten, 0)
    with pytest.raises(ValueError, match="needs an environment"):
        dw.simulate(whole, lambda round_, action: 0.0, rounds=3)
