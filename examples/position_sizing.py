"""Size positions in five strategies from total profit alone, never down more than $2,000.

Each position is between nothing and $10,000. Only the total profit of each period is reported, and
it is linear in the positions. Which strategies pay changes twice. The market is simulated.
"""

import numpy as np

import driftwise as dw

PERIODS, LIMIT, WORST_RETURN = 4000, 10_000, 0.02
rng = np.random.default_rng(0)
regimes = 0.004 * np.array([[1, 1, -1, -1, 0.5], [-1, 1, 1, -0.5, -1], [-1, -1, 0.5, 1, 1]])

# A loss vector is minus the returns, so its norm is at most this.
lipschitz = WORST_RETURN * np.sqrt(5)
desk = dw.Tracker(5, bounds=(0, LIMIT), budget=2000, lipschitz=lipschitz, seed=0)

profit = lowest = even_profit = 0.0
for edges in regimes:
    for _ in range(PERIODS):
        positions = desk.act()
        returns = rng.normal(edges, 0.006).clip(-WORST_RETURN, WORST_RETURN)
        desk.update(-(positions @ returns))
        profit += positions @ returns
        even_profit += LIMIT / 2 * returns.sum()
        lowest = min(lowest, profit)
    print(f"true edges {edges * 1e4} bp, positions {desk.mean().round(-2)}")

best = PERIODS * LIMIT * regimes.clip(0).sum()
print(f"profit ${profit:,.0f} of a possible ${best:,.0f}; equal positions made ${even_profit:,.0f}")
print(f"the most it was ever down: ${abs(lowest):,.0f}")
assert lowest >= -2000
assert profit > 0.7 * best
