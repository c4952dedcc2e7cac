"""Cost a round, peak memory and finiteness as a run grows. Each length has its own process."""

import resource
import subprocess
import sys
import time

import numpy as np

import driftwise as dw


def play(rounds):
    env = dw.envs.Switching(8, rounds, seed=1)
    seconds = []
    for _ in range(max(1, 2_000_000 // rounds)):
        learner = dw.ParameterFreeBandit(8, rounds, seed=0)
        started = time.perf_counter()
        result = dw.simulate(learner, env)
        seconds.append(time.perf_counter() - started)
    curves = [result.regret_curve, *(member.log_wealth_curve for member in result.members)]
    finite = np.isfinite(curves).all() and np.isfinite(learner.act()).all()
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{rounds:>11,} rounds  {np.median(seconds) / rounds * 1e9:4.0f} ns a round"
        f"  {megabytes:.0f} MB  finite: {finite}  highest total loss {result.loss_curve.max():.3g}"
    )


if __name__ == "__main__":
    if sys.argv[1:]:
        play(int(sys.argv[1]))
    else:
        for rounds in (10**5, 10**7):
            subprocess.run([sys.executable, __file__, str(rounds)], check=True)
