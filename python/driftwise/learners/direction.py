"""Direction learners: their actions are bounded."""

from driftwise._arrays import Floats
from driftwise.learners.base import Fact, VectorLearner


class ExponentialWeights(VectorLearner[Floats]):
    """Continuous exponential weights with fixed share on the unit ball (Algorithm 3).

    It samples x from a mixture of densities `exp(<tilt, x>)`, estimates the loss vector without
    bias as `Q^-1 x loss`, multiplies the density by `exp(-eta <estimate, x>)`, and mixes in a
    share of the uniform one. With the guard, its expected regret against a comparator with S
    switches is of order `(S + 1) dim / eta + eta dim lipschitz^2 T`, up to logarithms. Without
    the guard no bound is proved.

    Args:
        dim: The length of an action.
        eta: The step size.
        share: The weight given to the uniform density each round; `1 / (T + 1)` suits a horizon
            T. `None` gives `1 / (n + 1)` in round n.
        max_components: The size of the mixture, passed only to keep the components that the
            bound needs. `None` is the exact algorithm, whose n-th round takes time linear in n.
        guard: Explore just enough to keep `eta |estimate| <= 2`. It needs
            `eta <= 1 / (lipschitz * dim)`.
        lipschitz: The largest norm of a loss vector.
        seed: `None` takes the enclosing pool's seed, or else a fresh one.

    Example:
        >>> learner = ExponentialWeights(2, 0.03, share=0.001, seed=0)
        >>> for _ in range(1000):
        ...     learner.update(learner.act()[0])
        >>> float(learner.mean()[0]) < -0.8
        True
    """

    eta = Fact[float]("The step size.")
    share = Fact[float | None]("The weight given to the uniform density each round.")
    max_components = Fact[int | None]("The size of the mixture.")
    guard = Fact[bool]("Whether it explores enough for the regret bound.")
    exploration = Fact[float]("The probability that the next action is uniform on the sphere.")
    weights = Fact[Floats]("The components' weights, oldest first.")
    tilts = Fact[Floats]("The components' tilts, one a row, oldest first.")

    def __init__(
        self,
        dim: int,
        eta: float,
        *,
        share: float | None,
        max_components: int | None = 16,
        guard: bool = False,
        lipschitz: float = 1.0,
        seed: int | None = None,
    ) -> None:
        self._build("ExponentialWeights", locals())

    def second_moment(self) -> Floats:
        """Return Q, the exact expectation of `outer(x, x)` for the next action x."""
        if self.dim > 4096:
            raise ValueError(f"dim must be at most 4096 for the whole of Q, got {self.dim}")
        moment: Floats = self._fact("second_moment")
        return moment


class PerturbedGradient(VectorLearner[Floats]):
    """Gradient descent on the unit ball from bandit feedback, in time linear in `dim`.

    It plays `z + sqrt(dim) s`, with s a random signed axis, and moves z against the unbiased
    estimate `sqrt(dim) loss s`. Its expected regret against a comparator in the unit ball with
    path length P is at most `(1 + 2 P) / (2 eta) + eta dim sum |l|^2`.

    Only z stays in the unit ball. Actions are up to `max_norm = 1 + sqrt(dim)` long.

    Args:
        dim: The length of an action.
        eta: The step size.
        seed: `None` takes the enclosing pool's seed, or else a fresh one.

    Example:
        >>> learner = PerturbedGradient(4, 0.01, seed=0)
        >>> for _ in range(1000):
        ...     learner.update(learner.act()[0])
        >>> float(learner.mean()[0]) < -0.9, round(learner.max_norm, 9)
        (True, 3.0)
    """

    eta = Fact[float]("The step size.")

    def __init__(self, dim: int, eta: float, *, seed: int | None = None) -> None:
        self._build("PerturbedGradient", locals())


class OnlineGradientDescent(VectorLearner[Floats]):
    """Projected gradient descent on a ball. `update` takes the gradient.

    With V the sum of the squared gradients, its regret against a comparator in the ball with path
    length P is at most `(radius^2 + 2 radius P) / (2 eta) + eta V / 2`.

    Args:
        dim: The length of an action.
        eta: The step size. `None` adapts it to V, for a regret of `(2 radius + P) sqrt(2 V)`.
        radius: That of the ball.

    Example:
        >>> learner = OnlineGradientDescent(2, eta=0.5)
        >>> w = learner.act()
        >>> learner.update([1.0, 0.0])
        >>> learner.act()
        array([-0.5,  0. ])
    """

    eta = Fact[float | None]("The step size, if it is fixed.")
    radius = Fact[float]("That of the ball.")

    def __init__(self, dim: int, eta: float | None = None, *, radius: float = 1.0) -> None:
        self._build("OnlineGradientDescent", locals())
