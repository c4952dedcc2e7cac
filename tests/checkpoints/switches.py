"""Learners that were saved just after their world changed, while they only suspected it.

`python -m checkpoints.switches FOLDER`, from `tests`, saves them with the installed release. Do
that once for each format version, and never again for that version.
"""

import io
import json
import sys
from pathlib import Path

import numpy as np

import driftwise as dw

SWITCH, LATER = 600, 800
NAMES = ["a", "b", "c"]
CONTEXTS = [None] + [{"country": one, "age": age} for one in ("de", "fr") for age in (20, 60)]


def vector(dim, t):
    return np.random.default_rng([dim, t >= SWITCH]).normal(size=dim) / dim**0.5


def track(learner, t, rng):
    """Each of these plays a round, and returns its regret."""
    theta = vector(learner.dim, t)
    learner.update((loss := learner.act() @ theta) + 3 + rng.normal(0, 0.2))
    return loss + np.linalg.norm(theta)


def tune(learner, t, rng):
    loss = np.square(learner.act() - (0.5 if t < SWITCH else -0.3)).sum()
    learner.update(1000 * (loss + 3 + rng.normal(0, 0.2)))
    return loss


def choose(learner, t, rng, context=None, is_click=True):
    means = np.roll(
        [0.2, 0.4, 0.7], (t >= SWITCH) + (context is not None and context["country"] == "de")
    )
    means += (context["age"] - 40) / 200 if context else 0
    mean = means[(ticket := learner.ask(NAMES, context)).index]
    learner.tell(ticket, rng.random() < mean if is_click else 50 + mean + rng.normal(0, 0.2))
    return means.max() - mean


def choose_in_context(learner, t, rng):
    return choose(learner, t, rng, CONTEXTS[1 + rng.integers(4)], is_click=False)


def new_chooser():
    return dw.Chooser(maximize=True, seed=1)


# Each is made, is played, and is saved that many rounds after the switch.
SCENES = {
    "tracker": (lambda: dw.Tracker(3, seed=1), track, 3),
    "tracker-wide": (lambda: dw.Tracker(33, seed=1), track, 3),
    "tuner": (lambda: dw.Tuner([(-1, 1)] * 2, seed=1), tune, 3),
    "chooser": (new_chooser, choose, 15),
    "chooser-context": (new_chooser, choose_in_context, 10),
}


def estimates(learner):
    """Rows of a mean and a deviation, or for a tuner half the width of an interval."""
    if isinstance(learner, dw.Chooser):
        asked = CONTEXTS if learner.rounds < SWITCH + 12 else CONTEXTS[:1]
        found = [learner.estimate([*NAMES, "new"], context) for context in asked]
        return [[one.mean, one.std] for each in found for one in each.values()]
    estimate = learner.estimate()
    if isinstance(learner, dw.Tuner):
        return [[one.best, np.ptp(one.interval) / 2] for one in estimate.values()]
    return np.c_[estimate.mean, estimate.std].tolist()


def later_regret(name, checkpoint):
    """The median over replicas."""
    _, play, waited = SCENES[name]

    def regret(seed):
        learner, rng = dw.load(io.BytesIO(checkpoint), seed=seed), np.random.default_rng(seed)
        return sum(play(learner, SWITCH + waited + t, rng) for t in range(LATER))

    return float(np.median([regret(seed) for seed in range(15)]))


if __name__ == "__main__":
    folder, expected = Path(sys.argv[1]), {}
    folder.mkdir()
    for name, (make, play, waited) in SCENES.items():
        learner, rng = make(), np.random.default_rng(0)
        for t in range(SWITCH + waited):
            play(learner, t, rng)
        learner.save(path := folder / f"{name}.dw")
        regret = later_regret(name, path.read_bytes())
        expected[name] = {"estimates": estimates(learner), "later regret": regret}
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")
