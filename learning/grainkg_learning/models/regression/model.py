"""A regression for each target on one set of features, and its cross-validation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg._runtime.workers import current_workers
from grainkg_learning.data.rows import GrainRows, Rows
from grainkg_learning.features.scaling import Scaling, TargetScaling
from grainkg_learning.features.sets import grain_values, row_features
from grainkg_learning.models.predictor import Attribution, CrossValidated, Task
from grainkg_learning.models.regression.frozen import Frozen, Linear

Fit = Callable[[Array, Array, Array, int], Frozen]  # takes scaled features, a scaled target, each row's group, a seed

_ORDERS = 64  # in which features are switched on, for their Shapley values


@dataclass(frozen=True)
class Regression:
    """A fitted function of one target, with the scaling on both its sides."""

    features: Scaling
    target: TargetScaling
    function: Frozen

    @classmethod
    def fitted(cls, fit: Fit, x: Array, y: Array, group: Array, seed: int, logarithm: bool = False) -> "Regression":
        """Fit to the rows whose target is known."""
        known = ~np.isnan(y)
        features, target = Scaling.of(x[known]), TargetScaling.of(y[known], logarithm)
        return cls(features, target, fit(features(x[known]), target(y[known]), group[known], seed))

    def __call__(self, x: Array) -> Array:
        return self.target.unscale(self.function(self.features(x)))

    def by_grain(self, x: Array, grains: Array, weight: Array) -> tuple[Array, Array]:
        """Return the scaled prediction for a sample of average features, and each grain's part of the rest.

        The first columns of the row `x` are the means of `grains`. Each one's Shapley value is shared among the grains
        by how far each lies from the training mean.
        """
        count, orders = grains.shape[1], 1 if isinstance(self.function, Linear) else _ORDERS
        end = self.features(x)
        start = np.where(np.arange(len(x)) < count, 0, end)
        rank = np.random.default_rng(0).permuted(np.tile(np.arange(count), (orders, 1)), axis=1)
        switched = np.ones((orders, count + 1, len(x)), bool)
        switched[:, :, :count] = rank[:, None] < np.arange(count + 1)[:, None]
        values = self.function(np.where(switched, end, start).reshape(orders * (count + 1), -1)).reshape(orders, -1)
        shapley = np.take_along_axis(np.diff(values), rank, axis=1).mean(axis=0)
        slope = np.divide(shapley, end[:count], out=np.zeros(count), where=end[:count] != 0)
        return values[0, 0], weight * ((grains - self.features.mean[:count]) @ (slope * self.features.factor[:count]))


@dataclass(frozen=True)
class RegressionModel:
    """A regression for each target. `features` is the key of their feature set."""

    features: str
    regressions: list[Regression]

    def predict(self, rows: Rows) -> Array:
        x = row_features(self.features, rows).to_numpy(float)
        return np.stack([regression(x) for regression in self.regressions], axis=1)

    def attribute(self, rows: GrainRows) -> Iterator[list[Attribution]]:
        for row, x in enumerate(row_features(self.features, rows).to_numpy(float)):
            grains = grain_values(self.features, rows, row)
            weight = rows.microstructure(rows.sample[row]).size_fractions
            yield [
                Attribution(*regression.target.unscale_parts(*regression.by_grain(x, grains, weight)))
                for regression in self.regressions
            ]


def cross_validate(features: str, fit: Fit, logarithm: bool, task: Task, nested: bool) -> CrossValidated:
    """Fit on all the training rows, and once without each fold. If `nested`, also without each pair of folds."""
    x, measured, folds = row_features(features, task.rows).to_numpy(float), task.measured, task.folds

    def training_rows(left_out: tuple[int, ...]) -> Array:
        return np.asarray(folds.fitted & ~np.isin(folds.fold, left_out))

    def fit_without(left_out: tuple[int, ...]) -> list[Regression]:
        rows = training_rows(left_out)
        return [Regression.fitted(fit, x[rows], y[rows], folds.group[rows], folds.seed, logarithm) for y in measured.T]

    def predict_fold(regressions: list[Regression], fold: int) -> Array:
        return np.stack([regression(x[folds.fold == fold]) for regression in regressions], axis=1)

    pairs = list(combinations(range(folds.total), 2)) if nested else []
    pairs = [pair for pair in pairs if not np.isnan(measured[training_rows(pair)]).all(axis=0).any()]
    fitted = current_workers.get().map(fit_without, [(), *((fold,) for fold in range(folds.total)), *pairs])
    final = RegressionModel(features, next(fitted))
    held_out, inner = final.predict(task.rows), np.full((folds.total, *measured.shape), np.nan)
    for fold in range(folds.total):
        held_out[folds.fold == fold] = predict_fold(next(fitted), fold)
    for (a, b), regressions in zip(pairs, fitted, strict=True):
        inner[a, folds.fold == b] = predict_fold(regressions, b)
        inner[b, folds.fold == a] = predict_fold(regressions, a)
    return CrossValidated(final, held_out, inner)
