"""Scale learners: they choose one number, and are told the slope of the loss in it."""

from driftwise.learners.base import Fact, VectorLearner


class ScaleLearner(VectorLearner[float]):
    """A learner on the real line that bets a fraction of its wealth.

    `act()` gives a float v that is never zero. `update(g)` takes the gradient, so the round's loss
    is `g * v`.

    Args:
        budget: The exact sum of the losses never exceeds this, whatever the gradients.
        lipschitz: The largest `|g|`.
        max_norm: The largest `|v|`. The regret bound holds for comparators up to this size.
    """

    _name: str

    wealth = Fact[float]("What it bets a fraction of. It starts at half the budget.")

    def __init__(
        self, *, budget: float = 1.0, lipschitz: float = 1.0, max_norm: float = 1e100
    ) -> None:
        self._build(self._name, locals())


class KT(ScaleLearner):
    """The Krichevsky-Trofimov bettor: it bets the mean of its past wins.

    Its regret against u over n rounds is of order `budget + lipschitz |u| sqrt(n log(n |u|))`.
    The arguments are those of `ScaleLearner`.

    Example:
        >>> scale = KT()
        >>> for _ in range(20):
        ...     v = scale.act()
        ...     scale.update(-1.0)
        >>> scale.act() > 1000
        True
    """

    _name = "KT"


class ONS(ScaleLearner):
    """A bettor that tunes its fraction by the online Newton step.

    Its regret against u is of order `budget + |u| sqrt(V log(V |u|))`, where V is the sum of the
    squared gradients, so it beats `KT` when they are small. The arguments are those of
    `ScaleLearner`.

    Example:
        >>> scale = ONS(max_norm=10.0)
        >>> for _ in range(100):
        ...     v = scale.act()
        ...     scale.update(0.2)
        >>> scale.act()
        -10.0
    """

    _name = "ONS"


class FreeGrad(ScaleLearner):
    """FreeGrad (Mhammedi and Koolen, 2020): it bets from a closed-form potential.

    Its regret has the form of that of `ONS`, with a smaller logarithm. The arguments are those of
    `ScaleLearner`.

    Example:
        >>> scale = FreeGrad()
        >>> for _ in range(100):
        ...     v = scale.act()
        ...     scale.update(-0.5)
        >>> scale.act() > 1000
        True
    """

    _name = "FreeGrad"
