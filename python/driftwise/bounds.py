"""The proved regret bounds, with their constants, for a learner as it is configured.

They hold for a learner that starts fresh and gets every loss at once, in exact arithmetic. Those
in expectation need linear losses and a comparator that are fixed before play. `docs/guarantees.md`
derives them.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

from driftwise._arrays import finite_array
from driftwise.learners.base import Learner
from driftwise.learners.combine import IterateAdding, ScaleDirection, UniformSampling
from driftwise.learners.direction import (
    ExponentialWeights,
    OnlineGradientDescent,
    PerturbedGradient,
)
from driftwise.learners.recipes import CoinBetting, ParameterFreeBandit
from driftwise.learners.scale import KT, ONS, ScaleLearner

# exp(-z) <= 1 - z + _PHI z^2 wherever z >= -2, as the guard ensures.
_PHI = (math.e**2 - 3) / 4
# Scale learners size their bets for a lipschitz this much larger, to allow for rounding.
_SLACK = (1 + 1e-6) ** 2


class NoBoundError(ValueError):
    """No regret bound is proved for this learner against this comparator."""


@dataclass(frozen=True)
class _Game:
    rounds: float
    switches: float
    path_length: float
    norm: float
    lipschitz: float
    # The probability that a round reaches the learner.
    rate: float = 1.0

    @property
    def plays(self) -> float:
        return self.rate * self.rounds

    def stretched(self, factor: float) -> _Game:
        return replace(self, norm=self.norm * factor, path_length=self.path_length * factor)


def regret(
    learner: Learner[Any],
    rounds: int,
    *,
    switches: float = 0,
    path_length: float | None = None,
    norm: float = 1.0,
    lipschitz: float | None = None,
) -> float:
    """Return a bound on the expected regret against every comparator within the given limits.

    For a learner with a budget it is at most the trivial `budget + norm * lipschitz * rounds`.

    Args:
        learner: Any assembly of the parts of this package.
        rounds: The length of the run. It may differ from the learner's horizon.
        switches: How often the comparator may change.
        path_length: How far it may move in all. By default `2 * norm * switches`.
        norm: Its largest norm.
        lipschitz: The largest norm of a loss vector. By default the learner's, or else 1.

    Raises:
        NoBoundError: As for unguarded exponential weights, or a comparator past the ceiling.

    Example:
        >>> bound = regret(ParameterFreeBandit(8, 10**9), 10**9, switches=4)
        >>> bound < 0.2 * 10**9
        True
    """
    _require(learner, Learner)
    declared = learner.lipschitz
    lipschitz = _real("lipschitz", (declared or 1.0) if lipschitz is None else lipschitz, most=1e50)
    length, switches = _real("rounds", rounds, 1, 1e18), _real("switches", switches, most=1e18)
    norm = _real("norm", norm)
    path_length = 2 * norm * switches if path_length is None else _real("path_length", path_length)
    if path_length > 0 and switches == 0:
        switches = length - 1
    if declared is not None and lipschitz > declared:
        raise NoBoundError(f"lipschitz is {lipschitz}, beyond the learner's {declared}")
    bound = _bound(learner, _Game(length, switches, path_length, norm, lipschitz))
    budget = learner.budget
    return bound if budget is None else min(bound, budget + norm * lipschitz * length)


def scale_regret(
    learner: ScaleLearner, rounds: int, norm: float, squares: float | None = None
) -> float:
    """Return a bound that holds on every sequence, against a fixed number of size `norm`.

    `squares` is the sum of the squared gradients; by default the largest possible.
    """
    _require(learner, ScaleLearner)
    length = _real("rounds", rounds, most=1e18)
    worst = length * (learner.lipschitz or 1.0) ** 2
    load = length, worst if squares is None else _real("squares", squares, most=worst * _SLACK)
    budget, root, constant = _scale_terms(learner, _real("norm", norm), load, load)
    return budget + max(root, constant)


def complexity(learner: ExponentialWeights, rounds: float, switches: float) -> float:
    """Return Lambda, the price in log-density of following a comparator with those switches."""
    _require(learner, ExponentialWeights)
    rounds, switches = _real("rounds", rounds, 1, 1e18), _real("switches", switches, most=1e18)
    locate = learner.dim * math.log(rounds)
    if learner.share == 0:
        if switches:
            raise NoBoundError("with share=0 it cannot follow a switch")
        return locate
    share = learner.share or 1 / (rounds + 1)
    upkeep = math.log(rounds + 1) if learner.share is None else -rounds * math.log1p(-share)
    if learner.max_components is None:
        return (switches + 1) * locate - switches * math.log(share) + upkeep
    pieces = math.ceil(math.log2(rounds + 1))
    stretch = pieces * (locate - math.log(share)) + 2 * math.sqrt(learner.dim)
    return (switches + 1) * stretch + upkeep


def geometric_grid(smallest: float, largest: float, ratio: float = 2.0) -> list[float]:
    """Return the distinct values of `min(smallest * ratio**i, largest)`, as in Lemmas B.1 and B.2.

    Example:
        >>> geometric_grid(0.1, 1.0)
        [0.1, 0.2, 0.4, 0.8, 1.0]
    """
    smallest = _real("smallest", smallest, 1e-100)
    largest, ratio = _real("largest", largest, smallest), _real("ratio", ratio, 1.001)
    grid = [smallest]
    while grid[-1] < largest:
        grid.append(min(grid[-1] * ratio, largest))
    return grid


def lemma_b1(p: float, v: float, eta: tuple[float, float], ratio: float = 2.0) -> float:
    """Return a bound on the least `p / eta + eta v` over `geometric_grid(*eta, ratio)`."""
    p, v, eta = _real("p", p), _real("v", v), _pair("eta", eta, 1e-30)
    ratio = _real("ratio", ratio, 1)
    return _rounding(ratio) * math.sqrt(p * v) + p / eta[1] + eta[0] * v


def lemma_b2(
    p: float,
    v1: float,
    v2: float,
    rounds: float,
    eta: tuple[float, float],
    delta: tuple[float, float],
    ratios: tuple[float, float] = (2.0, 2.0),
) -> float:
    """Return a bound on the least `p / eta + eta v1 T / delta^2 + delta v2 T` over two grids.

    The grids are `geometric_grid(*eta, ratios[0])` and `geometric_grid(*delta, ratios[1])`.
    """
    p, v1, v2 = (
        _real(name, value, most=1e50) for name, value in [("p", p), ("v1", v1), ("v2", v2)]
    )
    rounds, ratios = _real("rounds", rounds, most=1e18), _pair("ratios", ratios, 1)
    eta, delta = _pair("eta", eta, 1e-30), _pair("delta", delta, 1e-30)
    over_delta = _rounding(ratios[0]) * math.sqrt(p * v1 * rounds)
    ends = p / eta[1] + eta[0] * v1 * rounds / delta[0] ** 2
    return ends + lemma_b1(over_delta, v2 * rounds, delta, ratios[1])


def _rounding(ratio: float) -> float:
    return math.sqrt(ratio) + 1 / math.sqrt(ratio)


def _real(name: str, value: object, least: float = 0.0, most: float = 1e100) -> float:
    """Within limits that keep every product here finite."""
    number = float(finite_array(name, value, 0))
    if not least <= number <= most:
        raise ValueError(f"{name} must be between {least:g} and {most:g}, got {number}")
    return number


def _pair(name: str, values: object, least: float) -> tuple[float, float]:
    pair = finite_array(name, values, 1)
    if len(pair) != 2:
        raise ValueError(f"{name} must be a pair of numbers, got {len(pair)}")
    return _real(name, pair[0], least, 1e30), _real(name, pair[1], least, 1e30)


def _require(learner: object, kind: type) -> None:
    if not isinstance(learner, kind):
        raise NoBoundError(
            f"no such bound is proved for {type(learner).__name__} as a {kind.__name__}"
        )


def _bound(learner: Any, game: _Game) -> float:
    if isinstance(learner, ParameterFreeBandit | CoinBetting):
        return _bound(learner._parts()[0], game)
    if isinstance(learner, UniformSampling):
        shares = [float(weight) for weight in learner.weights]
        games = [replace(game.stretched(1 / p), rate=game.rate * p) for p in shares]
        return _best_member(learner.learners, games)
    if isinstance(learner, IterateAdding):
        return _best_member(learner.learners, [game] * len(learner.learners))
    if isinstance(learner, ScaleDirection):
        return _product_bound(learner.scale, learner.direction, game)
    if isinstance(learner, ScaleLearner) and game.path_length == 0:
        return _expected_scale_regret(learner, game, game.norm, game.lipschitz**2)
    return _direction_bound(learner, game)


def _best_member(members: tuple[Any, ...], games: list[_Game]) -> float:
    budgets = [getattr(member, "budget", None) for member in members]
    bounds, reason = [], "every other member of a combiner must have a budget"
    for index, (member, game) in enumerate(zip(members, games, strict=True)):
        others = budgets[:index] + budgets[index + 1 :]
        try:
            if None not in others:
                bounds.append(_bound(member, game) + sum(filter(None, others)))
        except NoBoundError as error:
            reason = str(error)
    if not bounds:
        raise NoBoundError(reason)
    return min(bounds)


def _product_bound(scale: Any, direction: Any, game: _Game) -> float:
    if game.norm == 0:
        return _expected_scale_regret(scale, game, 0.0, 0.0)
    radius = _comparator_radius(direction)
    size = game.norm / radius
    # The perturbed direction is long, but its loss has a second moment of at most 2 |l|^2.
    reach = direction.max_norm
    spread = 2 / reach**2 if isinstance(direction, PerturbedGradient) else 1
    scaled = _expected_scale_regret(scale, game, size * reach, spread * game.lipschitz**2)
    return scaled + size * _direction_bound(
        direction, replace(game.stretched(1 / size), norm=radius)
    )


def _comparator_radius(direction: Any) -> float:
    if isinstance(direction, OnlineGradientDescent):
        return direction.radius
    if isinstance(direction, ExponentialWeights | PerturbedGradient):
        return 1.0
    raise NoBoundError(f"no bound is proved for {type(direction).__name__} in this game")


def _direction_bound(learner: Any, game: _Game) -> float:
    radius, eta = _comparator_radius(learner), learner.eta
    if game.norm > radius:
        raise NoBoundError(f"it would face a comparator of norm {game.norm}, outside its ball")
    squares = game.lipschitz**2 * game.plays
    travel = radius**2 + 2 * radius * game.path_length
    if isinstance(learner, PerturbedGradient):
        return travel / (2 * learner.eta) + learner.eta * learner.dim * squares
    if isinstance(learner, OnlineGradientDescent):
        if learner.eta is None:
            return (2 * radius + game.path_length) * math.sqrt(2 * squares)
        return travel / (2 * learner.eta) + learner.eta * squares / 2
    if not learner.guard:
        raise NoBoundError("no bound is proved for exponential weights without the guard")
    exploration = learner.dim * (eta * learner.lipschitz / 2 + 1e-12)
    return float(
        complexity(learner, game.rounds, game.switches) / eta
        + _PHI * eta * learner.dim * squares / (1 - exploration)
        + (exploration + 1 / game.rounds) * game.lipschitz * game.plays
    )


def _expected_scale_regret(scale: ScaleLearner, game: _Game, norm: float, square: float) -> float:
    """By Jensen's inequality on the root, with the logarithms at their worst."""
    worst = (game.rounds, game.rounds * game.lipschitz**2)
    return sum(_scale_terms(scale, norm, (game.plays, game.plays * square), worst))


def _scale_terms(
    scale: ScaleLearner, norm: float, in_root: tuple[float, float], in_log: tuple[float, float]
) -> tuple[float, float, float]:
    """The budget, and two terms of which the larger counts. Pairs are of rounds and squares."""
    _require(scale, ScaleLearner)
    budget, unit = scale.budget or 0.0, (scale.lipschitz or 1.0) * _SLACK
    if norm > (scale.max_norm or 0.0):
        raise NoBoundError(f"a scale would have to reach {norm}, beyond max_norm")
    if norm == 0:
        return budget, 0.0, 0.0
    price, log_ratio = unit * norm, math.log(norm) + math.log(2 * unit / budget)
    squares, log_squares = in_root[1] / unit**2, in_log[1] / unit**2
    if isinstance(scale, KT):
        log_size = log_ratio + math.log(math.sqrt(24) * max(in_log[0], 1))
        log = 2 * max(log_size, 0) + math.log1p(math.exp(-2 * abs(log_size)))
        return budget, price * math.sqrt(in_root[0] * log), 0.0
    if isinstance(scale, ONS):
        tuning = 0.06 + 1.11 * math.log1p(4 * log_squares)
        log = max(1.0, log_ratio + math.log(2 + math.sqrt(log_squares)) + tuning)
        return budget, 2 * price * math.sqrt(squares * log), 4 * price * log
    root = 2 * math.sqrt((1 + squares) * max(0, log_ratio + math.log(2 + 2 * log_squares)))
    return budget, price * root, 4 * price * max(0, log_ratio + math.log(16 + 16 * log_squares) / 2)
