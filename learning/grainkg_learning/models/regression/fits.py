"""Ways to fit scaled features `x` to a scaled target `y`. What is tuned is tuned on whole `group`s of those rows."""

import warnings

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVR

from grainkg_kg._runtime.arrays import Array
from grainkg_learning.data.folds import inner_folds
from grainkg_learning.models.regression.frozen import Forest, Kernel, Linear, Neighbours, Perceptron

_PENALTIES = np.logspace(-7, 1.5, 18)  # per row

warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn.neural_network")


def mean(x: Array, y: Array, group: Array, seed: int) -> Linear:
    return Linear(np.zeros(x.shape[1]), float(y.mean()))


def ridge(x: Array, y: Array, group: Array, seed: int) -> Linear:
    """Fit a ridge regression, whose penalty is tuned in ten folds."""

    def path(rows: Array) -> tuple[Array, Array]:
        """Return the weights and the intercept for every penalty at once."""
        centre, level = x[rows].mean(axis=0), y[rows].mean()
        centred = x[rows] - centre
        eigenvalues, axes = np.linalg.eigh(centred.T @ centred / len(centred))
        along = axes.T @ (centred.T @ (y[rows] - level)) / len(centred)
        weights = axes @ (along[:, None] / (np.maximum(eigenvalues, 0)[:, None] + _PENALTIES))
        return weights, level - centre @ weights

    errors = np.zeros(len(_PENALTIES))
    for test in inner_folds(group, 10, seed):
        weights, intercepts = path(~test)
        errors += np.square(x[test] @ weights + intercepts - y[test, None]).sum(axis=0)
    best = np.flatnonzero(errors <= 1.01 * errors.min())[-1]  # of near equals, the most cautious
    weights, intercepts = path(np.ones(len(y), bool))
    return Linear(weights[:, best], float(intercepts[best]))


def best_line(descriptors: int, x: Array, y: Array, group: Array, seed: int) -> Linear:
    """Fit a line on the one of the first columns that explains the groups' means best. The rest describe the test.

    The fit is to the means of the maps, since sisters share their result and would only flatten the slope. A column
    replaces an earlier one only if it is ten times as likely, since few points cannot tell near equals apart.
    """
    _, test = np.unique(np.column_stack([group, x[:, descriptors:]]), axis=0, return_inverse=True)
    means = np.array([np.bincount(test, column) / np.bincount(test) for column in (*x.T, y)]).T
    best, least = Linear(np.zeros(x.shape[1]), float(means[:, -1].mean())), np.inf
    for descriptor in np.flatnonzero(np.ptp(means[:, :descriptors], axis=0) > 1e-9):
        columns = [descriptor, *range(descriptors, x.shape[1])]
        design = np.column_stack([means[:, columns], np.ones(len(means))])
        solution, weights = np.linalg.lstsq(design, means[:, -1], rcond=1e-9)[0], np.zeros(x.shape[1])
        if (error := np.square(design @ solution - means[:, -1]).sum()) < least * 0.1 ** (2 / len(means)) - 1e-12:
            weights[columns] = solution[:-1]
            best, least = Linear(weights, float(solution[-1])), error
    return best


def boosted_trees(x: Array, y: Array, group: Array, seed: int) -> Forest:
    rate = 0.06
    model = GradientBoostingRegressor(
        n_estimators=int(np.clip(len(y), 60, 250)),
        learning_rate=rate,
        max_depth=4,
        min_samples_leaf=int(np.clip(len(y) // 40, 1, 10)),
        max_features=0.3,
        subsample=0.7 if len(y) > 5 else 1.0,
        random_state=seed,
    ).fit(x, y)
    return Forest.of(model.estimators_[:, 0], rate, model.init_.constant_.item())


def random_forest(x: Array, y: Array, group: Array, seed: int) -> Forest:
    model = RandomForestRegressor(int(np.clip(len(y), 30, 100)), random_state=seed).fit(x, y)
    return Forest.of(model.estimators_, 1 / len(model.estimators_))


def extra_trees(x: Array, y: Array, group: Array, seed: int) -> Forest:
    model = ExtraTreesRegressor(40, min_samples_leaf=5, max_features=0.6, random_state=seed).fit(x, y)
    return Forest.of(model.estimators_, 1 / len(model.estimators_))


def support_vectors(x: Array, y: Array, group: Array, seed: int) -> Kernel:
    gamma = 1 / x.shape[1]
    model = SVR(gamma=gamma).fit(x, y)
    return Kernel(model.support_vectors_, model.dual_coef_[0], gamma, float(model.intercept_[0]))


def nearest_neighbours(x: Array, y: Array, group: Array, seed: int) -> Neighbours:
    return Neighbours(x, y, 5)


def perceptron(x: Array, y: Array, group: Array, seed: int) -> Perceptron:
    model = MLPRegressor(hidden_layer_sizes=(64,), alpha=0.1, learning_rate_init=5e-3, max_iter=100, random_state=seed)
    model.fit(x, y)
    return Perceptron(model.coefs_, model.intercepts_)
