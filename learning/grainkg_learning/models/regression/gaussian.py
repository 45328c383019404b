"""Two Gaussian processes: a smooth one with a length scale for each term, and a rough one."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve, lapack
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from grainkg_kg._runtime.arrays import Array
from grainkg_learning.models.regression.frozen import Laplace, Linear, Matern, Sum, squared_distances

_MOST_CENTRES = 4000
_SCALE_SPREAD = 0.7  # of the prior on each log length scale. It keeps a rare element from getting a short one


@dataclass(frozen=True)
class SmoothProcess:
    """k = signal · Matérn 3/2 (inverse_lengths · x) + trend · x·x' + noise."""

    inverse_lengths: Array
    signal: float
    trend: float
    noise: float

    @classmethod
    def tuned(cls, x: Array, y: Array, seed: int, most_rows: int) -> "SmoothProcess":
        """Find the most probable settings, judged on a limited number of rows since the cost is cubic."""
        rows, count = np.random.default_rng(seed).permutation(len(y))[:most_rows], x.shape[1]
        size = max(float(x.var(axis=0).sum()), 1e-9)
        start = np.log([*np.full(count, (4 * size) ** -0.5), 0.5, 0.3 / size, 0.1])
        bounds = [(value - 6, value + 4) for value in start]
        arguments = (x[rows], y[rows] - y.mean(), start)
        best = minimize(
            negative_log_posterior, start, arguments, "L-BFGS-B", True, bounds=bounds, options={"maxfun": 30}
        ).x
        return cls(np.exp(best[:count]), *np.exp(best[count:]))

    def fit(self, x: Array, y: Array, seed: int) -> Sum:
        rows = np.random.default_rng(seed).permutation(len(y))[:_MOST_CENTRES]
        x, y, level = x[rows], y[rows], float(y.mean())
        matern = Matern.between(x * self.inverse_lengths, x * self.inverse_lengths)
        weights = np.linalg.solve(self.signal * matern + self.trend * x @ x.T + self.noise * np.eye(len(y)), y - level)
        return Sum(
            [Matern(x, self.inverse_lengths, weights), Linear(x.T @ weights, 0.0)], [self.signal, self.trend], level
        )


def rough_process(x: Array, y: Array, group: Array, seed: int) -> Laplace:
    """Fit a Laplacian kernel. It adds up the terms' differences, which suits alloys that differ in a few elements."""
    rows = np.random.default_rng(seed).permutation(len(y))[:_MOST_CENTRES]
    x, level, y = x[rows], float(y.mean()), y[rows] - y.mean()
    distance, some, tried = cdist(x, x, "cityblock"), slice(500), []
    for gamma in 1 / (np.array([0.5, 1.5, 5]) * (distance.mean() or 1)):
        eigenvalues, axes = np.linalg.eigh(np.exp(-gamma * distance[some, some]))
        for noise in np.logspace(-3, 0, 7):
            misfit = np.mean((axes.T @ y[some]) ** 2 / (eigenvalues + noise)) + 1e-300
            tried.append((np.log(misfit * (eigenvalues + noise)).sum(), gamma, noise))
    _, gamma, noise = min(tried)
    return Laplace(x, np.linalg.solve(np.exp(-gamma * distance) + noise * np.eye(len(y)), y), float(gamma), level)


def negative_log_posterior(logarithms: Array, x: Array, y: Array, prior_mean: Array) -> tuple[float, Array]:
    """Return its value at the logarithms of the settings, and its gradient."""
    inverse_lengths, (signal, trend, noise) = np.exp(logarithms[:-3]), np.exp(logarithms[-3:])
    stretched, products = x * inverse_lengths, trend * x @ x.T
    distance = np.sqrt(3 * squared_distances(stretched, stretched))
    decay = signal * np.exp(-distance)
    matern = (1 + distance) * decay
    factor = np.linalg.cholesky(matern + products + noise * np.eye(len(y)))
    weights, inverse = cho_solve((factor, True), y), lapack.dpotri(factor, lower=True)[0]
    slope = inverse + np.tril(inverse, -1).T - np.outer(weights, weights)
    weighted = slope * decay
    by_length = -3 * (weighted.sum(axis=1) @ stretched**2 - ((weighted @ stretched) * stretched).sum(axis=0))
    gradient = np.array(
        [*by_length, np.vdot(slope, matern) / 2, np.vdot(slope, products) / 2, noise * slope.trace() / 2]
    )
    off = (logarithms - prior_mean) / (
        spread := np.array([*np.full(len(inverse_lengths), _SCALE_SPREAD), 1.5, 1.5, 1.5])
    )
    return float(y @ weights / 2 + np.log(factor.diagonal()).sum() + off @ off / 2), gradient + off / spread
