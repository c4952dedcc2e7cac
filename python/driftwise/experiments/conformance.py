"""One suite of checks for the protocol that every learner follows."""

from __future__ import annotations

import copy
import pickle
from collections.abc import Callable
from typing import Any

import numpy as np

from driftwise._arrays import Floats, as_vector
from driftwise.experiments import _chooser_checks
from driftwise.experiments._expect import Make, expect, expect_refusal
from driftwise.experiments.simulation import simulate
from driftwise.learners.base import Learner, LinearLoss
from driftwise.sets import Box, Simplex, action_set_of

_ROUNDS = 300


def check_learner(learner: Any) -> None:
    """Check that a learner follows the protocol, and keeps the promises that it declares.

    `mean` and `forfeit` are checked if it has them. It is checked on copies, and stays as it was.
    One with `ask` and `probabilities`, such as a `Chooser`, is checked through
    `ask(options, context)` and `tell` instead.

    Args:
        learner: A learner with no action pending, which `copy.deepcopy` can copy with its random
            state; or a function that makes the same seeded learner each time.

    Raises:
        AssertionError: Listing every check that failed.

    Example:
        >>> from driftwise import ParameterFreeBandit
        >>> check_learner(ParameterFreeBandit(dim=3))
    """
    plays = hasattr(learner, "act") or hasattr(learner, "ask")
    is_factory = callable(learner) and (isinstance(learner, type) or not plays)
    make = learner if is_factory else lambda: copy.deepcopy(learner)
    failures = []
    for check in _chooser_checks.CHECKS if _is_chooser(make) else _CHECKS:
        try:
            check(make)
        except Exception as error:
            failures.append(f"- {check.__name__.strip('_').replace('_', ' ')}: {error!r}")
    if failures:
        raise AssertionError("\n".join(["the learner failed these checks:", *failures]))


def _is_chooser(make: Make) -> bool:
    try:
        learner = make()
    except Exception:
        # The checks will report it.
        return False
    return hasattr(learner, "ask") and callable(getattr(learner, "probabilities", None))


def _action(learner: Any) -> Floats:
    return as_vector(learner.act())


def _tell(learner: Any, vector: Floats, action: Floats) -> None:
    kind = getattr(learner, "feedback", "bandit")
    if kind == "gradient":
        learner.update(vector if np.ndim(learner.act()) else float(vector[0]))
    else:
        learner.update(LinearLoss(vector) if kind == "full" else float(vector @ action))


def _losses(make: Make) -> Floats:
    """Rows with one entry each, whose products round the same in any order."""
    learner, rng = make(), np.random.default_rng(0)
    losses = np.zeros((_ROUNDS, _action(learner).size))
    axes = rng.integers(min(3, losses.shape[1]), size=_ROUNDS)
    losses[np.arange(_ROUNDS), axes] = rng.uniform(-0.5, 1, _ROUNDS)
    return losses * (getattr(learner, "lipschitz", None) or 1.0)


def _play(learner: Any, losses: Floats, meddle: Callable[[Any], Any] = lambda _: None) -> Floats:
    """Return the actions. `meddle` is called in mid-round, and may return another learner."""
    actions = []
    for round_, vector in enumerate(losses):
        actions.append(_action(learner))
        if round_ % 37 == 5:
            learner = meddle(learner) or learner
        _tell(learner, vector, actions[-1])
    return np.array(actions)


def _expect_no_effect(make: Make, meddle: Callable[[Any], Any]) -> None:
    losses = _losses(make)
    expect(np.array_equal(_play(make(), losses), _play(make(), losses, meddle)), "actions differ")


def _actions_are_finite_and_as_declared(make: Make) -> None:
    learner = make()
    actions = _play(learner, _losses(make))
    expect(actions.ndim == 2 and np.isfinite(actions).all(), "an action is not a finite vector")
    expect(actions.shape[1] == getattr(learner, "dim", actions.shape[1]), "dim is wrong")
    limit = getattr(learner, "max_norm", None) or np.inf
    expect(np.linalg.norm(actions, axis=1).max() <= limit * (1 + 1e-12), "max_norm is passed")
    if isinstance(box := action_set_of(learner), Box):
        expect(np.allclose(actions, actions.clip(box.low, box.high)), "the box is left")
    if isinstance(action_set_of(learner), Simplex):
        expect(actions.min() > -1e-8 and np.allclose(actions.sum(1), 1), "the simplex is left")


def _the_same_seed_gives_the_same_actions(make: Make) -> None:
    _expect_no_effect(make, lambda _: None)


def _act_repeats_a_new_copy_of_the_pending_action(make: Make) -> None:
    def scribble(learner: Any) -> None:
        before, handed_out = _action(learner), learner.act()
        if isinstance(handed_out, np.ndarray):
            handed_out += 1
        elif isinstance(handed_out, dict):
            handed_out.clear()
        expect(np.array_equal(_action(learner), before), "the action changed")

    _expect_no_effect(make, scribble)


def _update_needs_an_action(make: Make) -> None:
    learner, vector = make(), _losses(make)[0]
    zero = 0 * vector if getattr(learner, "feedback", "bandit") == "gradient" else 0.0
    expect_refusal(learner.update, zero)
    _tell(learner, vector, _action(learner))
    expect_refusal(learner.update, zero)


def _bad_feedback_is_refused_and_changes_nothing(make: Make) -> None:
    def offer(learner: Any) -> None:
        kind, action = getattr(learner, "feedback", "bandit"), _action(learner)
        if kind == "full":
            return
        sizes = [np.nan, np.inf]
        if lipschitz := getattr(learner, "lipschitz", None):
            sizes.append(2 * lipschitz * (1 + float(np.linalg.norm(action))))
        is_vector = kind == "gradient" and np.ndim(learner.act())
        for size in sizes:
            expect_refusal(learner.update, np.full(action.size, size) if is_vector else size)
        expect_refusal(learner.update, np.zeros(action.size + 1))

    _expect_no_effect(make, offer)


def _mean_changes_nothing(make: Make) -> None:
    def look(learner: Any) -> None:
        mean = learner.mean()
        expect(np.shape(mean) == np.shape(learner.act()), "the mean is not shaped as an action")
        expect(np.isfinite(as_vector(mean)).all(), "the mean is not finite")

    if hasattr(make(), "mean"):
        _expect_no_effect(make, look)


def _forfeit_ends_the_round(make: Make) -> None:
    learner = make()
    if hasattr(learner, "forfeit"):
        expect_refusal(learner.forfeit)
        learner.act()
        learner.forfeit()
        expect_refusal(learner.forfeit)
        expect(np.isfinite(_play(learner, _losses(make))).all(), "an action is not finite")


def _the_budget_holds_against_an_adversary(make: Make) -> None:
    from fractions import Fraction

    for gifts in (0, 40):
        learner, total = make(), Fraction()
        if (budget := getattr(learner, "budget", None)) is None:
            return
        for round_ in range(gifts + _ROUNDS):
            action = _action(learner)
            size = (getattr(learner, "lipschitz", None) or 1.0) * (-1 if round_ < gifts else 1)
            vector = size * (action / (np.linalg.norm(action) or 1.0))
            _tell(learner, vector, action)
            total += Fraction(float(vector @ action))
            expect(total <= budget, f"the losses reach {float(total)}, past {budget}")


def _simulating_is_the_same_as_stepping(make: Make) -> None:
    losses, stepped, simulated = _losses(make), make(), make()
    _play(stepped, losses)
    simulate(simulated, losses, progress=False)
    expect(np.array_equal(_play(stepped, losses), _play(simulated, losses)), "actions differ")


def _a_native_learner_resumes_from_a_checkpoint(make: Make) -> None:
    if isinstance(learner := make(), Learner) and learner._fact("native"):
        _expect_no_effect(make, lambda learner: pickle.loads(pickle.dumps(learner)))


_CHECKS = (
    _actions_are_finite_and_as_declared,
    _the_same_seed_gives_the_same_actions,
    _act_repeats_a_new_copy_of_the_pending_action,
    _update_needs_an_action,
    _bad_feedback_is_refused_and_changes_nothing,
    _mean_changes_nothing,
    _forfeit_ends_the_round,
    _the_budget_holds_against_an_adversary,
    _simulating_is_the_same_as_stepping,
    _a_native_learner_resumes_from_a_checkpoint,
)
