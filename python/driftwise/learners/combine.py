"""Learners made of other learners.

A combiner copies the native learners that it is given, and shows its own as read-only snapshots.
A learner written in Python is held by reference.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from driftwise._arrays import Floats
from driftwise.learners.base import AnyLearner, Fact, VectorLearner


class ScaleDirection(VectorLearner[Floats]):
    """The product of a scale and a direction (Algorithm 2).

    It plays `v * beta / direction.max_norm`. Its budget and `max_norm` are the scale's. Its regret
    is the scale's against M, the comparator's largest norm, plus M times the direction's against
    the comparator over M.

    Args:
        scale: A learner in one dimension with gradient feedback, such as `ONS`.
        direction: A learner with a `max_norm`, and bandit or gradient feedback.

    Example:
        >>> from driftwise import ONS, ExponentialWeights
        >>> learner = ScaleDirection(ONS(budget=5.0), ExponentialWeights(3, 0.1, share=0.01))
        >>> learner.dim, learner.budget
        (3, 5.0)
    """

    def __init__(self, scale: AnyLearner, direction: AnyLearner) -> None:
        self._build("ScaleDirection", locals())

    @property
    def scale(self) -> Any:
        """A snapshot of the scale learner."""
        return self._parts()[0]

    @property
    def direction(self) -> Any:
        """A snapshot of the direction learner."""
        return self._parts()[1]


class UniformSampling(VectorLearner[Floats]):
    """Each round one learner, sampled at random, plays and learns (Algorithm 1).

    For linear losses fixed before play, the expected regret against u is at most that of any
    learner k against `u / weights[k]` on its own rounds, plus the others' budgets. The pool's
    budget is the sum of its learners', if all have one.

    Args:
        learners: Learners with the same `dim` and kind of feedback.
        weights: Positive numbers in proportion to which they are sampled. Equal by default.
        seed: It also seeds the learners that were given none.

    Example:
        >>> from driftwise import ONS, ExponentialWeights
        >>> directions = [ExponentialWeights(3, eta, share=0.01) for eta in (0.1, 0.2)]
        >>> pool = UniformSampling([ScaleDirection(ONS(), each) for each in directions], seed=0)
        >>> pool.budget, pool.learners[1].direction.eta
        (2.0, 0.2)
    """

    _shown = ("learners",)

    weights = Fact[Floats]("The probability with which each learner is sampled.")

    def __init__(
        self,
        learners: Iterable[AnyLearner],
        *,
        weights: Sequence[float] | Floats | None = None,
        seed: int | None = None,
    ) -> None:
        self._build("UniformSampling", locals())

    @property
    def learners(self) -> tuple[Any, ...]:
        """Snapshots of the learners."""
        return self._parts()


class IterateAdding(VectorLearner[Floats]):
    """Play the sum of the learners' actions, and give each the gradient (the paper's Section 2).

    The regret is at most any one learner's, plus the others' budgets.

    Args:
        learners: Learners with the same `dim` and gradient feedback.

    Example:
        >>> from driftwise import CoinBetting, OnlineGradientDescent
        >>> learner = IterateAdding([CoinBetting(2), OnlineGradientDescent(2, eta=0.1)])
        >>> learner.feedback, learner.budget
        ('gradient', None)
    """

    def __init__(self, learners: Iterable[AnyLearner]) -> None:
        self._build("IterateAdding", locals())

    @property
    def learners(self) -> tuple[Any, ...]:
        """Snapshots of the learners."""
        return self._parts()
