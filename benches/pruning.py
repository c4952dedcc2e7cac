"""What keeping 16 components costs in regret, against the exact algorithm."""

import numpy as np

import driftwise as dw

DIM, HORIZON, SEEDS = 8, 3000, 50


def regrets(eta, max_components):
    def one(seed):
        learner = dw.ExponentialWeights(
            DIM, eta, share=1 / (HORIZON + 1), max_components=max_components, seed=seed
        )
        return dw.simulate(learner, dw.envs.Switching(DIM, HORIZON, switches=2, seed=seed)).regret

    return np.array([one(seed) for seed in range(SEEDS)])


if __name__ == "__main__":
    for eta in (0.03, 0.1, 0.3):
        bounded, exact = regrets(eta, 16), regrets(eta, None)
        excess = (bounded - exact) / exact.mean()
        print(
            f"eta {eta:<5} exact {exact.mean():.0f}  16 components {bounded.mean():.0f}"
            f"  {excess.mean():+.1%} +- {excess.std(ddof=1) / SEEDS**0.5:.1%}"
        )
