"""Learners in mid-service, and what is read from them to show that a checkpoint kept them whole.

`python -m checkpoints.scenes FOLDER`, from `tests`, saves them with the installed release.
Do that once for each format version, and never again for that version.
"""

import json
import sys
from pathlib import Path

import numpy as np
import visits

import driftwise as dw
from driftwise._arrays import as_vector

ROUNDS = 1500
KNOBS = {"price": (5, 20), "workers": dw.Knob(1, 64, integer=True, log=True)}


def losses(dim):
    """The last switch is well before `ROUNDS`, so what was learned is worth much afterwards."""
    return dw.envs.Switching(dim, ROUNDS + 300, switches=1, seed=4).losses()


def scaled(direction):
    return dw.ScaleDirection(dw.ONS(max_norm=1.0), direction)


def nested_pools():
    weights = [dw.ExponentialWeights(11, eta, share=0.001) for eta in (0.05, 0.2)]
    inner = dw.UniformSampling([*map(scaled, weights)], weights=[1, 3])
    tracker = dw.Tracker(11, budget=1.0, lipschitz=1.0)
    bandit = dw.ParameterFreeBandit(11, 50, max_norm=1.0, direction="gradient")
    return dw.UniformSampling([inner, tracker, bandit], seed=1)


SCENES = {
    "ball": lambda: dw.Tracker(9, seed=1),
    "box": lambda: dw.Tracker(3, bounds=([0, -1, 2], [1, 3, 4]), offset=True, seed=1),
    "budget": lambda: dw.Tracker(4, budget=2.0, lipschitz=1.0, seed=1),
    "candidates": lambda: dw.Tracker(3, offset=True, seed=1),
    "nested-pools": nested_pools,
    "bandit": lambda: dw.ParameterFreeBandit(10, 60, max_norm=1.0, seed=1),
    "tuner": lambda: dw.Tuner(bounds=(-1, [1, 2, 3]), seed=1),
    "tuner-named": lambda: dw.Tuner(KNOBS, max_step=0.2, maximize=True, seed=1),
    "tuner-wide": lambda: dw.Tuner(bounds=(-1, np.ones(9)), seed=1),
    "chooser": lambda: dw.Chooser(explore=0.1, seed=1),
    **{
        name.lower(): lambda name=name: getattr(dw.baselines, name)(9, 2000, seed=1)
        for name in dw.baselines.__all__
        if name != "Ader"
    },
}


def offers(round_):
    return dw.envs.PureNoise(3, 5, seed=round_).losses() * [1, 100, 1] + [0, 0, 2000]


def choose(learner, rounds):
    """The sum of the losses, less their baseline."""
    total, vectors = 0.0, losses(3) / [1, 100, 1]
    for round_ in rounds:
        values = (offers(round_) - [0, 0, 2000]) @ vectors[round_]
        total += (loss := values[learner.choose(offers(round_))])
        learner.update(loss + 7)
    return total


def valley(tuner):
    """The outcome of a round's setting, on a bowl that is laid over the tuner's box."""
    (low, high), sign = np.array(tuner.bounds), -1 if tuner.maximize else 1
    bowl = dw.envs.Bowl(tuner.dim, ROUNDS + 300, switches=1, condition=5, seed=4)
    return lambda round_, x: sign * bowl.loss(round_, 2 * (as_vector(x) - low) / (high - low) - 1)


def tune(tuner, start, rounds):
    return dw.simulate(tuner, valley(tuner), start=start, rounds=rounds).total_loss


def serve(name):
    """With tickets open, and a settled one between them."""
    learner = SCENES[name]()
    if name == "chooser":
        return visits.in_service(learner)
    if isinstance(learner, dw.Tuner):
        tune(learner, 0, ROUNDS)
        tickets = learner.ask(9)
    elif name == "candidates":
        choose(learner, range(ROUNDS))
        tickets = [learner.ask(candidates=offers(round_)) for round_ in range(9)]
    else:
        dw.simulate(learner, losses(learner.dim), rounds=ROUNDS)
        tickets = learner.ask(9)
    learner.cancel(tickets[3])
    return learner


def wealths(learner):
    if hasattr(learner, "wealth"):
        return [learner.wealth]
    return [wealth for part in learner._parts() for wealth in wealths(part)]


def state(learner):
    found = {"repr": repr(learner), "rounds": learner.rounds, "wealths": []}
    if isinstance(learner, dw.Chooser):
        tickets = [one.record() for one in learner.tickets]
        return found | {"mean": visits.beliefs(learner), "tickets": json.loads(json.dumps(tickets))}
    found["mean"] = as_vector(learner.mean()).tolist()
    found["tickets"] = [
        [one.id, as_vector(one.action).tolist(), one.index] for one in learner.tickets
    ]
    if isinstance(learner, dw.Tuner):
        estimate = learner.estimate()
        found["estimate"] = {"intervals": list(estimate.interval.values()), "noise": estimate.noise}
    if isinstance(learner, dw.Tracker):
        estimate = vars(learner.estimate())
        found["estimate"] = {name: np.asarray(value).tolist() for name, value in estimate.items()}
    is_baseline = type(learner).__name__ in dw.baselines.__all__
    return found | {"wealths": [] if is_baseline else wealths(learner)}


def play_on(name, learner):
    """Tell the open tickets, and return the total loss of the rounds that are left."""
    if name == "chooser":
        learner.expire(0, 1.0)
        return sum(one.probability for one in visits.serve(learner, visits.visits(100, seed=4)))
    if isinstance(learner, dw.Tuner):
        for ticket in learner.tickets:
            learner.tell(ticket, valley(learner)(ROUNDS, ticket.action))
        return tune(learner, ROUNDS, 300)
    vectors = losses(learner.dim)
    for ticket, vector in zip(learner.tickets, vectors[ROUNDS - 9 :], strict=False):
        if name == "candidates":
            learner.tell(ticket.id, (ticket.action - [0, 0, 2000]) / [1, 100, 1] @ vector + 7)
        else:
            learner.tell(ticket.id, ticket.action @ vector)
    if name == "candidates":
        return choose(learner, range(ROUNDS, len(vectors)))
    return dw.simulate(learner, vectors, start=ROUNDS).total_loss


if __name__ == "__main__":
    folder, expected = Path(sys.argv[1]), {}
    folder.mkdir()
    for name in SCENES:
        learner = serve(name)
        learner.save(folder / f"{name}.dw")
        expected[name] = state(learner) | {"later loss": play_on(name, learner)}
    lines = (f"{json.dumps(name)}: {json.dumps(one)}" for name, one in expected.items())
    (folder / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
