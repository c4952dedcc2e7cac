"""Show each visitor one of today's offers, when tastes shift and purchases are reported late.

The chance of a purchase is linear in an offer's features. The shop is simulated.
"""

from collections import deque

import numpy as np

import driftwise as dw

FEATURES = ["discount", "free delivery", "premium brand", "bundle"]
VISITORS, DELAY = 20_000, 50
rng = np.random.default_rng(0)
seasons = {"sales": [0.4, 0.1, -0.08, 0.0], "gifts": [0.0, -0.05, 0.15, 0.1]}

shop = dw.Tracker(len(FEATURES), seed=0)
waiting = deque()
for season, taste in seasons.items():
    sold = at_random = at_best = 0.0
    for _ in range(VISITORS):
        offers = np.c_[rng.uniform(0, 0.5, 6), rng.random((6, 3)) < 0.3]
        ticket = shop.ask(candidates=offers)
        chances = 0.15 + offers @ taste
        waiting.append((ticket, rng.random() < chances[ticket.index]))
        if len(waiting) > DELAY:
            ticket_then, bought = waiting.popleft()
            shop.tell(ticket_then, loss=-float(bought))
        sold += chances[ticket.index] / VISITORS
        at_random += chances.mean() / VISITORS
        at_best += chances.max() / VISITORS
    print(f"{season}: {sold:.1%} buy; at random {at_random:.1%}, at best {at_best:.1%}")
    estimate = shop.estimate()
    for name, effect, error in zip(FEATURES, -estimate.mean, estimate.std, strict=True):
        print(f"  {name:14} {effect:+.2f} +- {error:.2f}")
    assert sold > (at_random + 3 * at_best) / 4
