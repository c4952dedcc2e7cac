"""Learners from the literature, each with the source of its constants.

`DiscountedUCB` and `BetaThompson` pick one of `dim` options, `PABLO` is unconstrained, `SPSA` plays
in a box, and the rest play in the unit ball. In the bounds, d is `dim`, T is `horizon`, G is
`lipschitz`, and S and P are the comparator's switches and path length. They are on the expected
regret, for losses fixed before play and a horizon long enough that no step size is capped.

PyNOL (github.com/li-lf/PyNOL) is the library of the group behind `Ader` and `PBGD`. It starts
gradient descent at a random point by default, and these start at the centre.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, ClassVar

from driftwise._arrays import Floats
from driftwise.learners.base import AnyLearner, Fact, VectorLearner

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

__all__ = [
    "PABLO",
    "PBGD",
    "SPSA",
    "Ader",
    "BanditGradientDescent",
    "BanditOverBandit",
    "BetaThompson",
    "Corral",
    "DiscountedThompson",
    "DiscountedUCB",
    "Exp3S",
    "MirrorDescent",
    "SCRiBLe",
]


class Baseline(VectorLearner[Floats]):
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


class OnePointBaseline(Baseline):
    """A learner that estimates a gradient from one loss, which need only be convex.

    Args:
        loss_bound: Give it in place of `lipschitz` for losses that are noisy or not linear, such as
            a `Bowl`'s. It is the largest root mean square of a loss in the unit ball, and takes the
            place of G in the tuning. No loss is then refused for its size. The bound on regret
            keeps its order, with G the larger of this and the longest gradient. It subtracts no
            baseline, so a constant in the losses slows it down.
    """

    @property
    def loss_bound(self) -> float | None:
        """The size of loss that it is tuned for, if that was given in place of `lipschitz`."""
        bound: float | None = self._fact("loss_bound") if self.lipschitz is None else None
        return bound

    def __repr__(self) -> str:
        return super().__repr__().replace("lipschitz=None", f"loss_bound={self.loss_bound!r}")


class BanditGradientDescent(OnePointBaseline):
    """Gradient descent on one-point estimates (Flaxman, Kalai and McMahan, 2005).

    Its regret is at most `4 G sqrt(d) (7 + 2 P)^(1/4) T^(3/4)` for the `path_length` P given.

    With q = (7 + 2 P) / T, it perturbs by `r = min(1 / 2, sqrt(d) q^(1/4) / 2)`, and its step is
    `r sqrt(q) / (d G)`. At P = 0 these are the constants of PyNOL's bandit example. The term in P
    is derived here from the bound, and the cap keeps short runs inside the ball.

    For losses that are noisy or not linear, give `loss_bound`, as `OnePointBaseline` describes.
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
        loss_bound: float | None = None,
        seed: int | None = None,
    ) -> None:
        self._tune(locals())


class PBGD(OnePointBaseline):
    """`Ader` on one-point estimates (Zhao, Wang, Zhang and Zhou, 2021).

    Its regret is of order `G sqrt(d (1 + P)) T^(3/4)`, without knowing P.

    The perturbation `r = min(1 / 2, sqrt(d) T^(-1/4))`, the prior and the steps are PyNOL's. The
    steps double from `sqrt(7 / d) / (G T^(3/4))` until they pass `sqrt(1 + 2 T / 7)` times that.
    The weights' rate is fixed at `2 r / ((1 - r) d G sqrt(T))`. That is the mean of PyNOL's
    `r / (d G sqrt(t))` in round t, over the experts' radius 1 - r, and does as well on `Switching`.

    For losses that are noisy or not linear, give `loss_bound`, as `OnePointBaseline` describes.
    """

    def __init__(
        self,
        dim: int,
        horizon: int,
        *,
        lipschitz: float = 1.0,
        loss_bound: float | None = None,
        seed: int | None = None,
    ) -> None:
        self._tune(locals())


class SPSA(Baseline):
    """Simultaneous perturbation stochastic approximation (Spall, 1992), in a box.

    It starts at the centre. Pair k of rounds plays `x + c_k s` and `x - c_k s`, for random signs s,
    and steps against the slope between their losses. So it ignores a baseline and tolerates noise.
    It has no bound on regret against an optimum that moves.

    The gains are `c_k = c / (k + 1)^0.101` and `a_k = a / (k + 1 + A)^0.602`, where A is a tenth of
    the pairs in the horizon, and a is set from the size of the first slopes. Those are Spall's
    guidelines of 1998, from second-hand accounts. The rest is this library's: a follows the mean of
    the first 20 slopes, a slope counts as at most four times that mean, and near a wall a pair
    moves inwards whole. The defaults were chosen on `Bowl`, in 1 to 16 dimensions.

    Tickets alternate between the halves of a pair. If one has no loss, the other's is dropped.

    Args:
        bounds: `(low, high)`, each one number or `dim`.
        step: How far the first steps move each knob, as a share of its range. By default
            `0.02 / sqrt(d)`, or `0.015 / sqrt(d)` without decay.
        perturbation: c, as a share of each range; at most 1/2. By default `0.08 / d^(1/4)`, or
            half that without decay.
        decay: `False` keeps both gains constant, as is usual when the optimum moves.
    """

    _shown = ()

    step = Fact[float]("How far the first steps move each knob, as a share of its range.")
    perturbation = Fact[float]("How far the first pair lies from its centre, likewise.")
    decay = Fact[bool]("Whether the gains shrink.")

    def __init__(
        self,
        dim: int,
        horizon: int,
        *,
        bounds: tuple[ArrayLike, ArrayLike] = (-1.0, 1.0),
        step: float | None = None,
        perturbation: float | None = None,
        decay: bool = True,
        seed: int | None = None,
    ) -> None:
        self._tune(locals())

    @property
    def bounds(self) -> tuple[list[float], list[float]]:
        """The lowest and highest corners of the box."""
        low, high = self._fact("bounds").tolist()
        return low, high


class MirrorDescent(Baseline):
    """Mirror descent on the ball (Bubeck, Cesa-Bianchi and Kakade, 2012).

    Its regret against a fixed comparator is at most `3 G sqrt(d T ln T)`.

    Its step is `min(sqrt(ln T / (2 d T)), 1 / (2 d)) / G`, and it keeps `1 / sqrt(T)` from the
    edge. These follow a second-hand account, and have not been checked against the paper.
    """


class SCRiBLe(Baseline):
    """Follows the leader under a self-concordant barrier (Abernethy, Hazan and Rakhlin, 2008).

    Its regret against a fixed comparator is at most `G + 2 d G sqrt(2 T ln T)`.

    Its step, `min(sqrt(ln T / (2 T)), 1 / 4) / (d G)`, is derived here from the bound, and has not
    been checked against the paper.
    """


class Exp3S(Baseline):
    """Exp3.S (Auer, Cesa-Bianchi, Freund and Schapire, 2002), on the K = 2 d signed axes.

    Against sequences of those arms with at most `switches` S, its regret is at most
    `4 G sqrt((e - 1) K T ((S + 1) ln(K T) + e))`. It cannot reach the rest of the ball.

    Its share `1 / T` and its exploration are those of the paper's Corollary 8.3, as SMPyBandits
    gives it, for S + 1 stretches.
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

    The block length, the exploration and the scale of the rewards are those of equations 11 to 14
    in arXiv:1903.01461, from a second-hand account, without noise. There Exp3 picks the window of a
    learner for stochastic losses; the learner and the grid of steps here are this library's.
    """


class Corral(Baseline):
    """Corral (Agarwal, Luo, Neyshabur and Schapire, 2017): a bandit that learns whom to let play.

    With M `learners` in the unit ball, its regret against the actions that any one of them proposes
    is of order `G sqrt(M T) ln T`. They get their losses divided by their probabilities, which
    voids their own bounds unless they allow for it, and they may have no budget. By default they
    are guarded `ExponentialWeights` with a grid of step sizes.

    The first rate `sqrt(M / T)`, its growth by `exp(1 / ln T)`, the thresholds and the uniform
    share `1 / T` are the paper's, as SMPyBandits gives them. The first rate is capped here at 0.1,
    which matters below 100 M rounds, so that two Newton steps can normalise the weights.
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

    It tolerates noise and needs no bound on the losses. `dim` is at most 2,048. Its defaults
    are this library's own, and follow no paper.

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


class DiscountedUCB(Baseline):
    """Discounted UCB (Garivier and Moulines, 2011). It plays one of `dim` options, in a `Simplex`.

    It tries each option, and then plays the one with the least `mean - width sqrt(ln n / N)`. N is
    the option's discounted number of plays, `mean` its discounted mean loss, and n the sum of the
    Ns. Ties are broken at random. Only a loss changes its choice, so a batch of tickets all get one
    option, unless several are tied.

    The default discount is the paper's, as SMPyBandits gives it. The paper's width is
    `2 B sqrt(xi)` for losses in a range of length B, from a second-hand account. The default takes
    B = 1 and xi = 1/2; that xi has not been checked against the paper.

    Args:
        switches: The number S that the default discount is tuned for.
        discount: What the past counts for after one more loss; from 0 to 1. By default
            `1 - sqrt(min(1, S / T)) / 4`.
        width: How much it explores. Any loss is taken as it is, so scale this with their range.
            Rare clicks vary far less than their range allows, and do better with less.
    """

    _shown = ()

    switches = Fact[int]("The number of switches that the default discount is tuned for.")
    discount = Fact[float]("What the past counts for after one more loss.")
    width = Fact[float]("The factor on its confidence bounds.")

    def __init__(
        self,
        dim: int,
        horizon: int,
        *,
        switches: int = 1,
        discount: float | None = None,
        width: float = 2**0.5,
        seed: int | None = None,
    ) -> None:
        self._tune(locals())


class BetaThompson(Baseline):
    """Beta-Bernoulli Thompson sampling. It plays one of `dim` options, in a `Simplex`.

    A loss of -1 is a click and 0 is a miss. One between them counts as a click with probability
    `-loss`, and one outside counts as the nearer end. It draws each option's rate from
    `Beta(1 + clicks, 1 + misses)`, and plays the highest.

    Each loss first discounts every option's clicks and misses, as in Raj and Kalyani (2017), from
    second-hand accounts. By default it forgets nothing.

    Args:
        switches: The number that the default discount is tuned for.
        discount: What the past counts for after one more loss; from 0 to 1. The default is borrowed
            from `DiscountedUCB`, and is 1 for no switches.
    """

    _shown = ()

    switches = Fact[int]("The number of switches that the default discount is tuned for.")
    discount = Fact[float]("What the past counts for after one more loss.")

    def __init__(
        self,
        dim: int,
        horizon: int,
        *,
        switches: int = 0,
        discount: float | None = None,
        seed: int | None = None,
    ) -> None:
        self._tune(locals())


class PABLO(Baseline):
    """Perturbs a parameter-free dynamic learner (Jacobsen, Baudry, Ito and Cesa-Bianchi, 2026).

    It plays on all of R^d, up to a norm of 1e100. Against comparators of norm M its regret is of
    order `d G (epsilon + M + P) + G sqrt(d M (M + P) T)`, up to logarithms. What it can lose is
    bounded only in expectation, so it declares no budget.

    Its constants are those of the paper's Algorithms 5 and 6, from a third party's reproduction.
    That takes `(2 d + 1) G` for the longest estimate and divides `epsilon` by d; this takes `2 d G`
    and all of `epsilon`, so its bets grow sooner. The perturbation's floor, `epsilon / T`, is this
    library's choice.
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

    With K = 2 + floor(log2(1 + 4 T / 7) / 2) experts, its regret on every sequence is at most
    `1.07 G sqrt(T max(14, 1 + 2 P)) + G sqrt(T) (1 + ln(K + 1))`.

    The prior and the steps, which double from `sqrt(14 / T) / G`, are PyNOL's. The weights' rate is
    fixed at `2 / (G sqrt(T))`, derived here from the bound. That is twice the mean of PyNOL's
    `1 / (2 G sqrt(t))` in round t, and has less regret on `Switching`.
    """
