"""The formability paper's ten table models, each with its grid search."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import ParameterGrid
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVR

from grainkg_kg._runtime.arrays import Array
from grainkg_learning.data.folds import inner_folds
from grainkg_learning.models.regression import fits
from grainkg_learning.models.regression.boosting import xgboost_regressor
from grainkg_learning.models.regression.frozen import Frozen
from grainkg_learning.models.regression.libraries import freeze

warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn.gaussian_process")


@dataclass(frozen=True)
class Search:
    """A fit that first tries each point of a grid, on folds of its own rows. `make` takes x, the seed and a point."""

    make: Callable[..., Any]
    grid: Mapping[str, Sequence[Any]]
    folds: int = 3

    def __call__(self, x: Array, y: Array, group: Array, seed: int) -> Frozen:
        if not (np.ptp(y) and np.ptp(x, axis=0).any()):  # CatBoost refuses to learn from constants
            return fits.mean(x, y, group, seed)
        points = list(ParameterGrid(self.grid))
        errors = np.zeros(len(points))
        for rows in inner_folds(group, self.folds, seed) if len(points) > 1 else []:
            if np.ptp(y[~rows]) and np.ptp(x[~rows], axis=0).any():
                models = (self.make(x[~rows], seed, **point).fit(x[~rows], y[~rows]) for point in points)
                errors += [np.square(model.predict(x[rows]) - y[rows]).sum() for model in models]
        return freeze(self.make(x, seed, **points[errors.argmin()]).fit(x, y), x, y)


def _svr(x: Array, seed: int, width: float, **point: Any) -> Any:
    return SVR(gamma=1 / (width * x.shape[1]), **point)


def _gaussian_process(x: Array, seed: int) -> Any:
    shape = kernels.Matern(np.sqrt(x.shape[1]), (0.1, 1e3), nu=1.5)
    return GaussianProcessRegressor(kernels.ConstantKernel() * shape + kernels.WhiteKernel(0.1, (1e-4, 10)))


def _bagged_neighbours(x: Array, seed: int, count: int) -> Any:
    return ensemble.BaggingRegressor(KNeighborsRegressor(min(count, len(x))), random_state=seed)


def _xgboost(x: Array, seed: int, **point: Any) -> Any:
    return xgboost_regressor(n_estimators=200, learning_rate=0.06, subsample=0.8, n_jobs=1, random_state=seed, **point)


def _catboost(x: Array, seed: int, **point: Any) -> Any:
    from catboost import CatBoostRegressor

    quiet = {"logging_level": "Silent", "allow_writing_files": False, "thread_count": 1}
    sampling = {"bootstrap_type": "MVS" if len(x) > 10 else "No"}
    return CatBoostRegressor(300, 0.08, border_count=64, random_seed=seed, **quiet, **sampling, **point)


def _trees(kind: Any, **fixed: Any) -> Callable[..., Any]:
    return lambda x, seed, **point: kind(random_state=seed, **fixed, **point)


FORMABILITY_MODELS = {
    "kernel-ridge": Search(
        lambda x, seed, alpha, width: KernelRidge(alpha, kernel="rbf", gamma=1 / (width * x.shape[1])),
        {"alpha": (0.01, 0.1, 1), "width": (0.3, 1, 4, 16)},
    ),
    "gaussian-process": Search(_gaussian_process, {}),
    "extra-trees": Search(_trees(ensemble.ExtraTreesRegressor), {"max_features": (0.4, 1.0)}),
    "random-forest": Search(_trees(ensemble.RandomForestRegressor), {"max_features": (0.4, 1.0)}),
    "svr": Search(_svr, {"C": (1, 10, 100), "width": (0.3, 1, 4, 16)}),
    "gradient-boosting": Search(
        _trees(ensemble.GradientBoostingRegressor, n_estimators=150, learning_rate=0.08, subsample=0.8),
        {"max_depth": (2, 4)},
    ),
    "bagged-svr": Search(
        lambda x, seed, **point: ensemble.BaggingRegressor(_svr(x, seed, **point), random_state=seed),
        {"C": (1, 10), "width": (1, 4, 16)},
    ),
    "bagged-knn": Search(_bagged_neighbours, {"count": (2, 4, 8)}),
    "xgboost": Search(_xgboost, {"max_depth": (2, 4, 6)}),
    "catboost": Search(_catboost, {"depth": (4, 6)}),
}
