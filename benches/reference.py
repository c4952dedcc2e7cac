"""`ParameterFreeBandit` in NumPy: the tests' oracle and the benchmarks' baseline.

It is the same bounded algorithm, vectorised over components. Scalars stay Python floats, arrays
are updated in place, and the Bessel functions are polynomials fitted once for each dimension,
because each of those is faster than the obvious alternative. It checks no input.
"""

import math
from functools import cache

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

TERMS = 24
ROOM = 64
SLACK = (1 + 1e-6) ** 2


def bessel_ratio(order, k):
    """I_order(k) / (k I_{order-1}(k)), by Perron's continued fraction."""
    tail = 0.0
    for level in range(60, 0, -1):
        tail = (2 * order + 2 * level - 1) * k / (2 * order + level + 2 * k - tail)
    return 1 / (2 * order + k - tail)


@cache
def polynomials(dim):
    """Coefficients in x = 2 c / s - 1, where s^2 = k^2 + c^2, of s a, s^2 b and the smooth part
    of ln Z."""
    c = dim / 2 + 4

    def ratio(x, order):
        s = 2 * c / (x + 1)
        return s * bessel_ratio(dim / 2 + order, np.sqrt(s * s - c * c))

    def smooth_slope(x):
        u = (x + 1) / 2
        return -c / 2 * (ratio(x, 1) - 1 + (dim + 1) / (2 * c) * u) / u**2

    fits = [
        Chebyshev.interpolate(lambda x: ratio(x, 1), TERMS - 1),
        Chebyshev.interpolate(lambda x: ratio(x, 1) * ratio(x, 2), TERMS - 1),
        Chebyshev.interpolate(smooth_slope, TERMS - 2).integ(),
    ]
    rows = [fit.convert(kind=Polynomial).coef for fit in fits]
    return c, np.array([np.pad(row, (0, TERMS - len(row))) for row in rows])


class ExponentialWeights:
    def __init__(self, dim, eta, share, max_components=16, guard=False, rng=None):
        self.dim, self.eta, self.share, self.max_components = dim, eta, share, max_components
        self.least_eigenvalue = eta / 2 if guard else 1e-12
        self.rng = rng or np.random.default_rng()
        self.offset, self.coefficients = polynomials(dim)
        self.births = [1]
        self.all_tilts = np.zeros((ROOM, dim))
        # Rows: weight, |tilt|^2, ln Z up to a constant, a, b.
        self.all_columns = np.zeros((5, ROOM))
        self.resize(1)
        self.weights[:] = 1.0
        self.refresh()
        self.uniform = self.all_columns[:, 0].copy()

    def resize(self, count):
        self.tilts = self.all_tilts[:count]
        self.weights, self.squares, self.log_z, self.a, self.b = self.all_columns[:, :count]
        self.powers = np.ones((TERMS, count))

    def refresh(self):
        """Recompute the normalisers and moments, and return the change in ln Z."""
        np.vecdot(self.tilts, self.tilts, out=self.squares)
        s_squared = self.squares + self.offset**2
        s = np.sqrt(s_squared)
        self.powers[1:] = 2 * self.offset / s - 1
        a, b, log_z = self.coefficients.dot(np.multiply.accumulate(self.powers))
        np.divide(a, s, out=self.a)
        np.divide(b, s_squared, out=self.b)
        log_z += s
        log_z -= (self.dim + 1) / 2 * np.log(s)
        change = log_z - self.log_z
        self.log_z[:] = log_z
        return change

    def law(self):
        """The probability of exploring, and the multiple of the identity in Q."""
        ridge = float(self.weights.dot(self.a))
        if ridge >= self.least_eigenvalue:
            return 0.0, ridge
        return (self.least_eigenvalue - ridge) / (1 / self.dim - ridge), self.least_eigenvalue

    def sample(self, exploration):
        rng, m = self.rng, self.dim + 1
        normal = rng.standard_normal(self.dim)
        square = float(normal.dot(normal))
        position = (rng.random() - exploration) / (1 - exploration)
        if position < 0:
            return normal / math.sqrt(square)
        chosen = min(int(self.weights.cumsum().searchsorted(position)), len(self.births) - 1)
        square += 2 * rng.standard_exponential()
        k = math.sqrt(self.squares[chosen])
        if k == 0:
            return normal / math.sqrt(square)
        # Wood's rejection sampler, on the sphere in two more dimensions.
        peak = 2 * k / (m + math.sqrt(4 * k * k + m * m))
        while True:
            t = 1 - 2 * rng.beta(m / 2, m / 2)
            shift = peak * t
            if m * (math.log1p(shift) - shift / (1 + shift)) <= rng.standard_exponential():
                break
        height = (peak + t) / (1 + shift)
        tilt = self.tilts[chosen]
        along = float(normal.dot(tilt)) / k
        spread = math.sqrt((1 - height * height) / (square - along * along))
        normal *= spread
        normal += (height - spread * along) / k * tilt
        return normal

    def solve(self, exploration, ridge, x):
        """Q^-1 x, in the smaller of the dimension and the number of components."""
        tilts, count = self.tilts, len(self.births)
        coefficients = self.weights * self.b
        if exploration:
            coefficients *= 1 - exploration
        if self.dim <= count:
            q = (tilts.T * coefficients).dot(tilts)
            q.ravel()[:: self.dim + 1] += ridge
            return np.linalg.solve(q, x)
        system = tilts.dot(tilts.T)
        system *= coefficients[:, None]
        system.ravel()[:: count + 1] += ridge
        return (x - np.linalg.solve(system, coefficients * tilts.dot(x)).dot(tilts)) / ridge

    def learn(self, loss, solved):
        self.tilts -= self.eta * loss * solved
        change = self.refresh()
        change -= change[change.argmax()]
        weights = self.weights
        weights *= np.exp(change, out=change)
        weights *= (1 - self.share) / np.add.reduce(weights)
        if self.squares[-1] < self.dim:
            weights[-1] += self.share
        else:
            self.give_birth()

    def give_birth(self):
        births, columns, tilts = self.births, self.all_columns, self.all_tilts
        before, newest = len(births), births[-1] + 1
        births.append(newest)
        columns[:, before] = self.uniform
        columns[0, before] = self.share
        tilts[before] = 0.0
        while (count := len(births)) > max(self.max_components, newest.bit_count() + 2):
            for lightest in columns[0, :count].argsort().tolist():
                birth = births[lightest]
                if birth + (birth & -birth) <= newest:
                    break
            columns[0, lightest + 1] += columns[0, lightest]
            columns[:, lightest : count - 1] = columns[:, lightest + 1 : count]
            tilts[lightest : count - 1] = tilts[lightest + 1 : count]
            del births[lightest]
        if count != before:
            self.resize(count)

    def act(self):
        exploration, ridge = self.law()
        x = self.sample(exploration)
        self.solved = self.solve(exploration, ridge, x)
        return x

    def update(self, loss):
        self.learn(loss, self.solved)


class ONS:
    STEP = 2 / (2 - math.log(3))

    def __init__(self, budget=1.0, max_norm=1e100):
        self.budget, self.max_norm = budget, max_norm
        self.wealth, self.fraction, self.curvature, self.plays = budget / 2, 0.0, 1.0, 1

    def act(self):
        self.bet = self.fraction * self.wealth
        floor = self.budget / (2 * self.plays * (self.plays + 1))
        size = min(max(abs(self.bet), floor) / SLACK, self.max_norm)
        return size if self.bet >= 0 else -size

    def update(self, gradient):
        self.plays += 1
        if abs(self.bet) > self.max_norm * SLACK and gradient * self.bet < 0:
            return
        gradient /= SLACK
        self.wealth -= gradient * self.bet
        derivative = gradient / (1 - gradient * self.fraction)
        self.curvature += derivative * derivative
        self.fraction = min(0.5, max(-0.5, self.fraction - self.STEP * derivative / self.curvature))


def trimmed_grid(dim, horizon):
    """Pairs of a step size and whether it is guarded, largest first."""
    steps = [(2**i / dim, False) for i in range(dim.bit_length() - 1, 0, -1)] + [(1 / dim, True)]
    while steps[-1][0] > math.sqrt(math.log(horizon) / ((math.e - 1) * horizon)):
        steps.append((steps[-1][0] / 2, True))
    return steps


class ParameterFreeBandit:
    def __init__(self, dim, horizon, seed=None):
        self.rng = np.random.default_rng(seed)
        steps, share = trimmed_grid(dim, horizon), 1 / (horizon + 1)
        self.members = [
            (ONS(1 / len(steps)), ExponentialWeights(dim, eta, share, guard=guard, rng=self.rng))
            for eta, guard in steps
        ]

    def act(self):
        self.scale, self.direction = self.members[int(self.rng.random() * len(self.members))]
        self.size = self.scale.act()
        return self.size * self.direction.act()

    def update(self, loss):
        slope = loss / self.size
        self.scale.update(slope)
        self.direction.update(slope)


def simulate(learner, losses):
    total = 0.0
    for row in losses:
        loss = float(row.dot(learner.act()))
        learner.update(loss)
        total += loss
    return total
