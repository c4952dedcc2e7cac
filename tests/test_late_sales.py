"""Revenue among zeros, where the zeros are known at once and the sales come late."""

import copy

import numpy as np
import pytest
from late import Late
from seeds import usually

import driftwise as dw

PRICES = np.linspace(5, 40, 6)
DELAYS = {
    "by basket": lambda t, sale, rng: int(100 * sale),
    "large ones": lambda t, sale, rng: 1000 * (sale > 30),
    "long tail": lambda t, sale, rng: int(rng.lognormal(5, 1.5)),
    "nightly": lambda t, sale, rng: 1999 - t % 2000,
}


def revenue(price):
    """At most 1.35. A sale is worth about the price."""
    return price * 0.12 / (1 + np.exp((price - 20) / 4))


class Chooser:
    def __init__(self, seed):
        self.learner = dw.Chooser(maximize=True, seed=seed)

    def ask(self):
        ticket = self.learner.ask(range(6))
        return ticket.id, PRICES[ticket.action]

    def tell(self, ticket, sale):
        self.learner.tell(ticket, sale)

    def hope(self):
        return max(each.mean for each in self.learner.estimate(range(6)).values())


class Tuner(Chooser):
    def __init__(self, seed):
        self.learner = dw.Tuner({"price": (5, 40)}, maximize=True, seed=seed)

    def ask(self):
        ticket = self.learner.ask()
        return ticket.id, ticket.action["price"]

    def hope(self):
        return self.learner.estimate().outcome or 0.0


class Tracker:
    def __init__(self, seed):
        self.learner, self.rows = dw.Tracker(6, seed=seed), np.eye(6)

    def ask(self):
        ticket = self.learner.ask(candidates=self.rows)
        return ticket.id, PRICES[ticket.index]

    def tell(self, ticket, sale):
        self.learner.tell(ticket, -sale)

    def hope(self):
        estimate = self.learner.estimate()
        return -estimate.mean.min() - estimate.offset


def sell(shop, delay, rounds, seed):
    """Yields each round's price, once what is due has been told."""
    rng, late = np.random.default_rng(seed), Late(shop.tell)
    for t, basket in enumerate(rng.lognormal(-0.18, 0.6, rounds)):
        ticket, price = shop.ask()
        sale = price * basket * (rng.random() * price < revenue(price))
        late(ticket, sale, t + (delay(t, sale, rng) if sale else 0))
        yield price


@pytest.mark.parametrize("delay", DELAYS)
@pytest.mark.parametrize("make", [Chooser, Tuner, Tracker])
def test_sales_told_together_are_not_taken_for_the_mean(make, delay):
    def figure(seed):
        shop = make(seed)
        days = enumerate(sell(shop, DELAYS[delay], 6000, seed))
        hopes = [shop.hope() for t, _ in days if t % 200 == 199]
        return max(hopes), -hopes[-1]

    usually(figure, (4, -0.5), exceeding=0.2)


def test_a_late_sale_of_an_option_that_is_no_longer_played_is_no_change():
    def figure(seed):
        prices = np.fromiter(sell(Chooser(seed), DELAYS["by basket"], 40_000, seed), float)
        return 1 - revenue(prices[20_000:]).mean() / revenue(PRICES).max()

    usually(figure, 0.2)


@pytest.mark.parametrize("make", [Chooser, Tuner])
def test_a_checkpoint_keeps_late_sales_in_their_places(make):
    whole, relay = make(0), make(0)
    runs = [sell(shop, lambda t, sale, rng: int(10 * sale), 1200, 0) for shop in (whole, relay)]
    for t, (price, same) in enumerate(zip(*runs, strict=True)):
        assert price == same
        if t % 10 == 0:
            relay.learner = copy.deepcopy(relay.learner)
    assert whole.hope() == relay.hope()


def test_every_late_loss_is_learned_from_exactly_once():
    learner, rng = dw.PerturbedGradient(2, 1e-4, seed=0), np.random.default_rng(0)
    late, expected = Late(learner.tell), np.zeros(2)
    for t in range(3000):
        centre, ticket, sale = learner.mean(), learner.ask(), float(rng.random() < 0.1)
        expected += 1e-4 * sale * (ticket.action - centre)
        late(ticket, -sale, min(t + int(sale * rng.lognormal(4, 1.5)), 2999))
    np.testing.assert_allclose(learner.mean(), expected, atol=1e-12)
