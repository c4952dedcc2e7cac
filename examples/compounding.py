"""Bet on six spreads with no limit on size, from total profit alone, risking $100 in all.

Profit is linear in the stakes, which may be negative. The paper's learner stakes its winnings, so
they compound while an edge lasts. The market is simulated.
"""

import numpy as np

import driftwise as dw

market = dw.envs.Switching(dim=6, horizon=60_000, switches=2, edge=0.08, seed=0)
bettor = dw.ParameterFreeBandit(dim=6, horizon=60_000, budget=100, seed=0)

profit, profits = 0.0, []
for price_falls in market.losses():
    loss = bettor.act() @ price_falls
    bettor.update(loss)
    profit -= loss
    profits.append(profit)

for bets in range(10_000, 60_001, 10_000):
    print(f"after {bets:,} bets: ${profits[bets - 1]:,.0f}")
print(f"the most it was ever down: ${-np.min(profits):.2f}")
assert np.min(profits) >= -100
assert profit > 100
