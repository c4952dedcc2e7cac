"""What open tickets cost a `Chooser`. Each figure is a ratio of times, and should be under 3.

python benches/tickets.py
"""

import time

import numpy as np

import driftwise as dw


def seconds(job, times):
    start = time.process_time()
    for _ in range(times):
        job()
    return (time.process_time() - start) / times


def looking():
    rng, chooser = np.random.default_rng(0), dw.Chooser(seed=0)
    outcomes = rng.normal(size=50_000).tolist()
    chooser.observe({"action": name, "outcome": outcome} for name, outcome in enumerate(outcomes))
    at_rest = seconds(lambda: chooser.probabilities([1, 2]), 2000)
    chooser.ask([1, 2])
    chooser.tell(chooser.ask([1, 2]), 0.3)
    return seconds(lambda: chooser.probabilities([1, 2]), 200) / at_rest


def expiring(keep):
    rng, chooser = np.random.default_rng(0), dw.Chooser(maximize=True, seed=0)

    def one_round():
        ticket = chooser.ask([0, 1, 2])
        if rng.random() < 0.2:
            chooser.tell(ticket, 1.0)
        chooser.expire(keep, 0.0)

    for _ in range(70_000):
        one_round()
    return seconds(one_round, 5000)


if __name__ == "__main__":
    print(f"{looking():5.2f}  a look while one ticket is told early, over one at rest")
    ratio = expiring(50_000) / expiring(5000)
    print(f"{ratio:5.2f}  a round that expires all but 50,000 tickets, over all but 5,000")
