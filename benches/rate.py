"""How the best direction learner's regret grows with the rounds T and the switches S.

Each point is one `ParameterFreeBandit`, so the step size is tuned through its grid alone. A learner
plays about T / N rounds, and its regret on them is multiplied by N.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import driftwise as dw

DIM, SEEDS = 4, 6
HORIZONS, FIXED_SWITCHES = [10**5, 3 * 10**5, 10**6, 3 * 10**6, 10**7], 7
STRETCHES, FIXED_HORIZON = [4, 8, 16, 32, 64, 128], 3 * 10**6


def best_regret(direction, horizon, switches):
    regrets = []
    for seed in range(SEEDS):
        learner = dw.ParameterFreeBandit(DIM, horizon, direction=direction, seed=seed)
        env = dw.envs.Switching(DIM, horizon, switches, seed=seed)
        members = dw.simulate(learner, env, progress=False).members
        regrets.append([each.direction_regret * horizon / each.plays for each in members])
    return np.mean(regrets, axis=0).min()


if __name__ == "__main__":
    figure, (by_rounds, by_switches) = plt.subplots(1, 2, figsize=(9, 3.8), layout="constrained")
    by_rounds.set(xlabel=f"rounds T (S = {FIXED_SWITCHES})", ylabel="regret of the best direction")
    by_switches.set(xlabel=f"1 + switches S (T = {FIXED_HORIZON:,})")
    for direction in ("exp-weights", "gradient"):
        for axes, name, sizes, settings in [
            (by_rounds, "T", HORIZONS, [(each, FIXED_SWITCHES) for each in HORIZONS]),
            (by_switches, "1 + S", STRETCHES, [(FIXED_HORIZON, each - 1) for each in STRETCHES]),
        ]:
            regrets = [best_regret(direction, *setting) for setting in settings]
            exponent, intercept = np.polyfit(np.log(sizes), np.log(regrets), 1)
            # The bound's logarithms: N grows as ln T, and so does the exp-weights' Lambda.
            logs = np.log([each for each, _ in settings]) ** (1 if direction != "gradient" else 0.5)
            bare = np.polyfit(np.log(sizes), np.log(regrets / logs), 1)[0]
            print(f"{direction}: exponent {exponent:.2f} in {name}, {bare:.2f} without logarithms")
            (dots,) = axes.loglog(sizes, regrets, "o", label=f"{direction}: slope {exponent:.2f}")
            axes.loglog(sizes, np.exp(intercept) * np.power(sizes, exponent), c=dots.get_color())
            axes.legend(frameon=False)
    figure.savefig(sys.argv[1] if sys.argv[1:] else "rate.png", dpi=110)
