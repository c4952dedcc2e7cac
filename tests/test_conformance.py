import numpy as np
import pytest
from catalogue import LEARNERS

import driftwise as dw


@pytest.mark.parametrize("name", LEARNERS)
def test_every_learner_conforms(name):
    dw.check_learner(LEARNERS[name]())


def test_the_catalogue_has_every_learner():
    shipped = {
        cls for cls in dw.Learner._classes.values() if cls.__module__.startswith("driftwise")
    }
    concrete = {cls for cls in shipped if not shipped & set(cls.__subclasses__())}
    assert concrete <= {type(make()) for make in LEARNERS.values()}


class Careful:
    dim, max_norm = 2, 1.0

    def __init__(self):
        self.rng, self.pending = np.random.default_rng(0), None

    def act(self):
        if self.pending is None:
            self.pending = self.rng.uniform(-0.5, 0.5, 2)
        return self.pending.copy()

    def update(self, loss):
        if self.pending is None or np.ndim(loss) or not np.isfinite(loss):
            raise ValueError("refused")
        self.pending = None


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ({"max_norm": 0.1}, "max_norm is passed"),
        ({"dim": 3}, "dim is wrong"),
        ({"budget": 1.0}, "the budget holds"),
        ({"lipschitz": 1.0}, "bad feedback is refused"),
        ({"act": lambda self: self.rng.random(2) / 2}, "act repeats"),
        ({"update": lambda self, loss: None}, "update needs an action"),
        ({"mean": lambda self: self.rng.random(2)}, "mean changes nothing"),
        ({"forfeit": lambda self: None}, "forfeit ends the round"),
    ],
)
def test_the_suite_passes_a_careful_learner_and_names_each_fault(fault, complaint):
    dw.check_learner(Careful)
    with pytest.raises(AssertionError, match=complaint):
        dw.check_learner(type("Faulty", (Careful,), fault))
