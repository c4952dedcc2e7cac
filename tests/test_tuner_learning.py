"""What a Tuner learns. Unless a test says otherwise, a figure is its regret over that of standing
still in the middle: 0 is perfect, and 1 has learned nothing."""

import copy

import generated_knobs
import knobs
import numpy as np
import pytest
from late import Late
from seeds import batch, usually

import driftwise as dw
from driftwise import Knob

BEST = np.array([0.5, -0.4])


def regret(outcome, rounds=2000, due=lambda t, loss: t, **options):
    """`outcome(t, square, rng)` is told at the round `due`, or never."""

    def figure(seed):
        tuner = dw.Tuner(bounds=(-1, [1, 1]), seed=seed, **options)
        rng, late, total = np.random.default_rng(seed), Late(tuner.tell), 0.0
        for t in range(rounds):
            ticket = tuner.ask()
            gap = ticket.action - BEST
            total += (square := float(gap @ gap))
            loss = outcome(t, square, rng)
            late(ticket.id, loss, due(t, loss))
        return total / (rounds * BEST @ BEST)

    return figure


def noisy(square, rng):
    return square + rng.normal(0, 0.1)


AWKWARD = {
    "plain": lambda t, square, rng: noisy(square, rng),
    "no noise": lambda t, square, rng: square,
    "a daily baseline": lambda t, square, rng: noisy(square, rng) + 50 + 3 * np.sin(t / 40),
    "a baseline that leaps": lambda t, square, rng: noisy(square, rng) + 1e4 * (t > 300),
    "absurd first": lambda t, square, rng: noisy(square, rng) + 1e30 * (t == 0),
    "absurd twice": lambda t, square, rng: noisy(square, rng) - 1e90 * (t in (3, 500)),
    "heavy tails": lambda t, square, rng: square + 0.05 * rng.standard_t(2),
    "louder noise": lambda t, square, rng: square + rng.normal(0, 0.001 if t < 500 else 0.1),
    "larger units": lambda t, square, rng: noisy(square, rng) * (1e6 if t > 300 else 1),
    "smaller units": lambda t, square, rng: noisy(square, rng) * (1e-6 if t > 100 else 1),
    "six orders of size": lambda t, square, rng: np.exp(30 * square + rng.normal(0, 0.1)),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_losses_cost_it_little(name):
    usually(regret(AWKWARD[name]), 0.1)


@pytest.mark.parametrize(
    "due",
    [
        lambda t, loss: t + 30,
        lambda t, loss: t + int(np.clip(200 * loss, 0, 60)),
        lambda t, loss: t // 50 * 50 + 49,
        lambda t, loss: None if t % 5 == 0 else t + 5,
    ],
    ids=["late", "later if worse", "sorted batches", "a fifth never"],
)
def test_late_losses_cost_it_little(due):
    usually(regret(AWKWARD["plain"], due=due), 0.15)


def test_small_steps_get_there():
    usually(regret(AWKWARD["plain"], max_step=0.01), 0.1)


def test_sales_among_zeros_told_long_before_the_zeros():
    def revenue(t, square, rng):
        return rng.lognormal(3, 0.6) if rng.random() < 0.15 * np.exp(-2 * square) else 0.0

    usually(regret(revenue, 20_000, lambda t, sale: t + (2 if sale else 200), maximize=True), 0.3)


def test_it_seeks_the_mean_where_the_median_is_best_elsewhere():
    def latency(t, square, rng):
        return -0.3 * square + rng.normal(0, 0.01) + 30 * (rng.random() < 0.01 + 0.06 * square)

    # The median is least in a corner, where the figure would be 10.
    usually(regret(latency, 20_000), 0.7)


@pytest.mark.parametrize("shape", generated_knobs.SHAPES[:8], ids=lambda shape: shape.__name__)
@pytest.mark.parametrize("path", ["jumps", "walk"])
def test_it_follows_an_optimum_along_a_valley(shape, path):
    def figure(seed):
        rng = np.random.default_rng(seed)
        best = (
            knobs.jumping(rng, 3000, 3, 2)
            if path == "jumps"
            else knobs.walking(rng, 3000, 3, 0.002)
        )
        stretch = knobs.rotated(rng, 3, 20) / 1.5
        problem = knobs.make(rng, best, 0.03, np.cumsum(rng.normal(0, 0.003, 3000)), stretch, shape)
        standing = shape(np.zeros(3), best, stretch).sum()
        return knobs.play(dw.Tuner(bounds=(-1, np.ones(3)), seed=seed), problem) / standing

    usually(figure, 0.35)


def last_guess(tuner, loss, rounds, noise=0.0, seed=0):
    for error in np.random.default_rng(seed).normal(0, noise, rounds):
        tuner.update(loss(tuner.act()) + error)
    return tuner.mean()


@pytest.mark.parametrize("dim", [8, 9, 100])
def test_many_knobs(dim):
    def figure(seed):
        best = np.random.default_rng(seed).uniform(-0.7, 0.7, dim)
        tuner = dw.Tuner(bounds=(-1, np.ones(dim)), seed=seed)
        found = last_guess(tuner, lambda x: np.square(x - best).sum(), 25 * dim, 0.02, seed)
        return np.square(found - best).sum() / (best @ best)

    usually(figure, 0.02)


def test_it_rests_on_a_bound_and_leaves_when_the_inside_becomes_better():
    def figure(seed):
        tuner, played = dw.Tuner(bounds=(0, [1, 1]), seed=seed), []

        def loss(x):
            played.append(x[0])
            return x[0] + (x[1] - 0.3) ** 2

        rest = last_guess(tuner, loss, 2000, 0.02, seed)[0]
        away = np.mean(np.not_equal(played[1000:], 0))
        # The loss where it stands is the same as before.
        found = last_guess(tuner, lambda x: x[0] * (x[0] - 1) + (x[1] - 0.3) ** 2, 6000, 0.02, seed)
        return rest, away, np.abs(found - [0.5, 0.3]).max()

    usually(figure, (0, 0.05, 0.1))


def test_whole_numbers_switches_and_logarithms():
    def figure(seed):
        ranges = [
            Knob(0, 1, integer=True),
            Knob(1, 4096, integer=True, log=True),
            Knob(1e-6, 1, log=True),
        ]
        tuner = dw.Tuner(ranges, seed=seed)
        found = last_guess(
            tuner,
            lambda x: x[0] + np.log(x[1] / 7) ** 2 + np.log10(x[2] / 3e-5) ** 2,
            800,
            0.01,
            seed,
        )
        return np.abs(found - [0, 7, 3e-5]) / [1, 7, 3e-5]

    usually(figure, 0.1)


def test_a_continuous_knob_suits_the_whole_number_that_is_played():
    def figure(seed):
        tuner = dw.Tuner([Knob(0, 5, integer=True), (0, 5)], seed=seed)
        found = last_guess(tuner, lambda x: (x[0] - x[1]) ** 2 + (x[0] - 2.3) ** 2, 1000)
        return np.abs(found - 2).max()

    usually(figure, 0.05)


def test_it_searches_wider_while_nothing_sells():
    def figure(seed):
        tuner = dw.Tuner(bounds=(0, 100), start=95, maximize=True, seed=seed)
        found = last_guess(tuner, lambda x: x[0] * max(0, 40 - x[0]), 1000)
        return abs(found[0] - 20)

    usually(figure, 1)


def test_a_long_search_still_tries_the_inside():
    def figure(seed):
        tuner = dw.Tuner(bounds=(0, 1), seed=seed)
        last_guess(tuner, lambda _: 0, 10_000)
        return np.mean([ticket.action[0] in (0, 1) for ticket in tuner.ask(400)])

    usually(figure, 0.6)


def test_a_log_starts_it_warm():
    def figure(seed):
        rng = np.random.default_rng(seed)
        settings, tuner = rng.uniform(-1, 1, (1000, 2)), dw.Tuner(bounds=(-1, [1, 1]), seed=seed)
        tuner.observe(settings, np.square(settings - BEST).sum(1) + rng.normal(7, 0.1, 1000))
        errors = np.abs(tuner.mean() - BEST).max(), abs(tuner.estimate().outcome - 7)
        return *errors, np.median(
            [np.square(ticket.action - BEST).sum() for ticket in tuner.ask(20)]
        )

    usually(figure, (0.05, 0.05, 0.01))


def test_estimates_cover_the_optimum_and_name_the_knobs_that_matter():
    def figure(seed):
        covered, widths, matters, noises = [], [], [], []
        for each in batch(seed, 25):
            rng, tuner = np.random.default_rng(each), dw.Tuner(bounds=(-1, np.ones(3)), seed=each)
            best = rng.uniform(-0.7, 0.7, 2)
            path = np.tile([*best, 0], (1500, 1))
            knobs.play(tuner, knobs.make(rng, path, 0.05, stretch=np.diag([1.0, 1, 0])))
            estimate = tuner.estimate()
            low, high = np.transpose(list(estimate.interval.values()))
            covered += list((low[:2] <= best) & (best <= high[:2]))
            widths.append(high - low)
            matters.append([knob.matters for knob in estimate.values()])
            noises.append(estimate.noise)
        return (
            np.mean(np.logical_not(covered)),
            *np.median(widths, 0) * [1, 1, -1],
            np.abs(np.mean(matters, 0) - [1, 1, 0]).max(),
            abs(np.median(noises) / 0.05 - 1),
        )

    usually(figure, (0.08, 0.25, 0.25, -1, 0.15, 0.1), seeds=1)


@pytest.mark.parametrize(
    "name", ["heavy tails", "louder noise", "six orders of size", "wall", "sales"]
)
def test_a_checkpoint_holds_all_of_its_state(name):
    outcome = (
        AWKWARD.get(name)
        or {
            "wall": lambda t, square, rng: noisy(square, rng) + 20 * (square < 0.1),
            "sales": lambda t, square, rng: -float(rng.random() < 0.05 * np.exp(-square)),
        }[name]
    )
    original, rng = (
        dw.Tuner([(-1, 1), Knob(-9, 9, integer=True)], max_step=0.2, seed=0),
        np.random.default_rng(0),
    )
    relay = copy.deepcopy(original)
    for t in range(700):
        np.testing.assert_array_equal(x := original.act(), relay.act())
        loss, relay = outcome(t, np.square(x / [1, 9] - BEST).sum(), rng), copy.deepcopy(relay)
        original.update(loss)
        relay.update(loss)


def sales(tuner, chance, outcome, rounds, seed):
    """The settings played."""
    rng, played = np.random.default_rng(seed), []
    for luck, basket in zip(rng.random(rounds), rng.lognormal(-0.125, 0.5, rounds), strict=True):
        played.append(x := float(tuner.act()[0]))
        tuner.update(outcome(x, basket * (luck < chance(x))))
    return np.array(played)


def test_it_finds_a_peak_that_is_nearer_to_a_bound_than_its_probes_are_long():
    def figure(seed):
        tuner = dw.Tuner(bounds=(5, 200), start=12, maximize=True, seed=seed)

        def chance(price):
            return 0.3 / (1 + np.exp((price - 15) / 2.5))

        prices = sales(tuner, chance, np.multiply, 8000, seed)[4000:]
        np.testing.assert_array_equal(copy.deepcopy(tuner).act(), tuner.act())
        return -np.mean(prices * chance(prices))

    # The bound earns 1.47, and the peak 2.77.
    usually(figure, -2.3)


def test_a_steady_cost_does_not_hide_the_rare_gains_that_it_buys():
    def figure(seed):
        tuner = dw.Tuner(bounds=(0, 2), maximize=True, seed=seed)
        bids = sales(
            tuner,
            lambda bid: 0.1 * (1 - np.exp(-2 * bid)),
            lambda bid, sale: 20 * sale - bid,
            8000,
            seed,
        )[4000:]
        return -np.mean(2 * (1 - np.exp(-2 * bids)) - bids)

    # Not bidding earns nothing, and the best bid 0.81.
    usually(figure, -0.45)


def test_integers_step_along_a_valley_together():
    def figure(seed):
        tuner = dw.Tuner([Knob(0, 20, integer=True)] * 2, seed=seed)
        found = last_guess(
            tuner, lambda x: (x[0] - x[1]) ** 2 + 0.02 * (x.sum() - 30) ** 2, 3000, 0.05, seed
        )
        return np.abs(found - 15).max()

    usually(figure, 1)


@pytest.mark.parametrize("kind", ["grid", "sorted"])
def test_a_log_that_sweeps_a_knob_is_not_taken_for_change(kind):
    def figure(seed):
        rng, tuner = np.random.default_rng(seed), dw.Tuner(bounds=(-1, [1, 1]), seed=seed)
        settings = np.mgrid[-1:1:5j, -1:1:5j].reshape(2, -1).T.repeat(24, axis=0)
        if kind == "sorted":
            settings = np.c_[np.linspace(-1, 1, 600), rng.uniform(-1, 1, 600)]
        tuner.observe(settings, np.square(settings - BEST).sum(1) + rng.normal(0, 0.01, 600))
        return np.abs(tuner.mean() - BEST).max()

    usually(figure, 0.03)


def test_its_own_log_teaches_what_it_learned_last():
    bowl, twin = dw.envs.Bowl(2, 1500, switches=2, seed=0), dw.Tuner(bounds=(-1, [1, 1]), seed=1)
    tuner, settings, losses = dw.Tuner(bounds=(-1, [1, 1]), seed=0), [], []
    for t in range(1500):
        settings.append(tuner.act())
        losses.append(bowl.loss(t, settings[-1]))
        tuner.update(losses[-1])
    twin.observe(settings, losses)
    np.testing.assert_array_equal(twin.mean(), tuner.mean())


def test_a_log_far_from_the_optimum_leaves_it_in_doubt():
    def figure(seed):
        rng, tuner = np.random.default_rng(seed), dw.Tuner(bounds=(0, 1), seed=seed)
        settings = rng.uniform(0, 0.2, 2000)
        tuner.observe(settings, (settings - 0.7) ** 2 + rng.normal(0, 0.01, 2000))
        return -tuner.estimate()[0].interval[1]

    usually(figure, -0.6)
