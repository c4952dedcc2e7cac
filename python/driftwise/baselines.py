"""Learners from the literature, tuned as their analyses prescribe.

All but `PABLO` play in the unit ball. In the bounds, d is `dim`, T is `horizon`, G is `lipschitz`,
and S and P are the comparator's switches and path length. They are on the expected regret, for
losses fixed before play and a horizon long enough that no step size is capped.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import ClassVar

from driftwise._arrays import Floats
from driftwise.learners.base import AnyLearner, Fact, Learner

__all__ = [
    "PABLO",
    "PBGD",
    "Ader",
    "BanditGradientDescent",
    "BanditOverBandit",
    "Corral",
    "DiscountedThompson",
    "Exp3S",
    "MirrorDescent",
    "SCRiBLe",
]


class Baseline(Learner[Floats]):
    """A learner tuned for a horizon and a bound on the losses.

    Args:
        dim: The length of an action.
        horizon: The number of rounds that it is tuned for; it may play on past them.
        lipschitz: The largest norm of a loss vector.
        seed: `None` takes the enclosing pool's seed, or else a fresh one.
    """

    _shown: ClassVar[tuple[str, ...]] = ("dim", "horizon", "lipschitz")

    horizon = Fact[int]("The number of rounds that it is tuned for.")

    def __init__(
        self, dim: int, horizon: int, *, lipschitz: float = 1.0, seed: int | None = None
    ) -> None:
        self._tune(locals())

    def _tune(self, arguments: dict[str, object]) -> None:
        ours = next(cls for cls in type(self).__mro__ if cls.__module__ == __name__)
        self._build(ours.__name__, arguments)


class BanditGradientDescent(Baseline):
    """Gradient descent on one-point estimates (Flaxman, Kalai and McMahan, 2005).

    Its regret is at most `4 G sqrt(d) (1 + 2 P)^(1/4) T^(3/4)` for the `path_length` P given.
    """

    _shown = (*Baseline._shown, "path_length")

    path_length = Fact[float]("The comparator's movement that it is tuned for.")

    def __init__(
        self,
        dim: int,
        horizon: int,
        *,
        path_length: float = 0.0,
        lipschitz: float = 1.0,
        seed: int | None = None,
    ) -> None:
        self._tune(locals())


class PBGD(Baseline):
    """`Ader` on one-point estimates (Zhao, Wang, Zhang and Zhou, 2021).

    Its regret is of order `G sqrt(d (1 + P)) T^(3/4)`, without knowing P.
    """


class MirrorDescent(Baseline):
    """Mirror descent on the ball (Bubeck, Cesa-Bianchi and Kakade, 2012).

    Its regret against a fixed comparator is at most `3 G sqrt(d T ln T)`.
    """


class SCRiBLe(Baseline):
    """Follows the leader under a self-concordant barrier (Abernethy, Hazan and Rakhlin, 2008).

    Its regret against a fixed comparator is at most `G + 2 d G sqrt(2 T ln T)`.
    """


class Exp3S(Baseline):
    """Exp3.S (Auer, Cesa-Bianchi, Freund and Schapire, 2002), on the K = 2 d signed axes.

    Against sequences of those arms with at most `switches` S, its regret is at most
    `4 G sqrt((e - 1) K T ((S + 1) ln(K T) + e))`. It cannot reach the rest of the ball.
    """

    _shown = (*Baseline._shown, "switches")

    switches = Fact[int]("The number of switches that it is tuned for.")

    def __init__(
        self,
        dim: int,
        horizon: int,
        *,
        switches: int = 0,
        lipschitz: float = 1.0,
        seed: int | None = None,
    ) -> None:
        self._tune(locals())


class BanditOverBandit(Baseline):
    """Bandit-over-Bandit (Cheung, Simchi-Levi and Zhu, 2019), on guarded `ExponentialWeights`.

    Every `d sqrt(T)` rounds, Exp3 picks a step size for a fresh learner. Its regret is of order
    `G sqrt(d) T^(3/4) + G d sqrt(S T)`, up to logarithms.
    """


class Corral(Baseline):
    """Corral (Agarwal, Luo, Neyshabur and Schapire, 2017): a bandit that learns whom to let play.

    With M `learners` in the unit ball, its regret against the actions that any one of them proposes
    is of order `G sqrt(M T) ln T`. They get their losses divided by their probabilities, which
    voids their own bounds unless they allow for it, and they may have no budget. By default they
    are guarded `ExponentialWeights` with a grid of step sizes.
    """

    def __init__(
        self,
        dim: int,
        horizon: int,
        *,
        learners: Iterable[AnyLearner] | None = None,
        lipschitz: float = 1.0,
        seed: int | None = None,
    ) -> None:
        self._tune(locals())


class DiscountedThompson(Baseline):
    """Linear Thompson sampling that discounts the past. It has no worst-case bound.

    It tolerates noise and needs no bound on the losses. `dim` is at most 2,048.

    Args:
        discount: What the past, and the prior, count for after one more round; from 1/2 to 1. By
            default `1 - 1 / sqrt(d T)`.
        signal: The norm that it expects of the loss vector.
        noise: The standard deviation that it expects of a loss. By default `signal / sqrt(4 d)`.
    """

    _shown = ()

    discount = Fact[float]("What the past counts for after one more round.")
    signal = Fact[float]("The norm that it expects of the loss vector.")
    noise = Fact[float]("The standard deviation that it expects of a loss.")
    loss_vector = Fact[Floats]("The posterior's mean.")

    def __init__(
        self,
        dim: int,
        horizon: int,
        *,
        discount: float | None = None,
        signal: float = 1.0,
        noise: float | None = None,
        seed: int | None = None,
    ) -> None:
        self._tune(locals())


class PABLO(Baseline):
    """Perturbs a parameter-free dynamic learner (Jacobsen, Baudry, Ito and Cesa-Bianchi, 2026).

    It plays on all of R^d, up to a norm of 1e100. Against comparators of norm M its regret is of
    order `d G (epsilon + M + P) + G sqrt(d M (M + P) T)`, up to logarithms. What it can lose is
    bounded only in expectation, so it declares no budget.
    """

    _shown = (*Baseline._shown, "epsilon")

    epsilon = Fact[float]("The size of its first bets.")

    def __init__(
        self,
        dim: int,
        horizon: int,
        *,
        epsilon: float = 1.0,
        lipschitz: float = 1.0,
        seed: int | None = None,
    ) -> None:
        self._tune(locals())


class Ader(Baseline):
    """Ader (Zhang, Lu and Zhou, 2018), the full-information reference: `update` takes the gradient.

    With K = 1 + ceil(log2(1 + 4 T) / 2) experts, its regret on every sequence is at most
    `1.07 G sqrt(T (1 + 2 P)) + G sqrt(T / 2) (1 + 2 ln(K + 1))`.
    """
