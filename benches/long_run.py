"""Cost a round, peak memory and the budget as a run grows. Each run has a process of its own."""

import resource
import subprocess
import sys
import time

import numpy as np

import driftwise as dw

LEARNERS = {
    "ParameterFreeBandit": lambda rounds: dw.ParameterFreeBandit(8, rounds, seed=0),
    "Tracker": lambda rounds: dw.Tracker(8, budget=1.0, lipschitz=1.0, seed=0),
}


def play(name, rounds, edge):
    env, seconds = dw.envs.Switching(8, rounds, edge=edge, seed=1), []
    for _ in range(max(2, 2_000_000 // rounds)):
        learner, started = LEARNERS[name](rounds), time.perf_counter()
        result = dw.simulate(learner, env, threads=1, progress=False)
        seconds.append(time.perf_counter() - started)
    curves = [result.regret_curve, *(member.log_wealth_curve for member in result.members)]
    finite = np.isfinite(curves).all() and np.isfinite(learner.act()).all()
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{name:20} {rounds:>11,} rounds, edge {edge}: {min(seconds) / rounds * 1e9:4.0f} ns,"
        f" {megabytes:.0f} MB, finite: {finite}, highest total loss {result.loss_curve.max():.3g}"
    )


if __name__ == "__main__":
    if sys.argv[1:]:
        play(sys.argv[1], int(sys.argv[2]), float(sys.argv[3]))
    else:
        # With no edge there is nothing to win, so the budget of 1 is under the most strain.
        for name in LEARNERS:
            for rounds, edge in [(10**5, 0.5), (10**7, 0.5), (10**7, 0.0)]:
                subprocess.run([sys.executable, __file__, name, str(rounds), str(edge)], check=True)
