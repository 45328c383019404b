"""The simple models that stand beside every score."""

from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg._runtime.workers import current_workers
from grainkg_learning.regression import fits
from grainkg_learning.regression.model import DescriptorModel, Regression
from grainkg_learning.rows import Rows
from grainkg_learning.scaling import Scaling, TargetScaling
from grainkg_learning.validation import Plan, Validated


class Baseline(NamedTuple):
    descriptors: str
    fit: fits.Fit
    logarithm: bool = False


BASELINES = {
    "mean": Baseline("none", fits.mean),
    "hall-petch": Baseline("hall-petch", fits.ridge),
    "ridge": Baseline("moments", fits.ridge, logarithm=True),
    "boosted-trees": Baseline("moments", fits.boosted_trees, logarithm=True),
    "paper-ridge": Baseline("paper", fits.ridge),
    "paper-svr": Baseline("paper", fits.support_vectors),
    "paper-knn": Baseline("paper", fits.nearest_neighbours),
    "paper-forest": Baseline("paper", fits.random_forest),
    "paper-mlp": Baseline("paper", fits.perceptron),
}


def regress(fit: fits.Fit, x: Array, y: Array, group: Array, seed: int, logarithm: bool) -> Regression:
    known = ~np.isnan(y)
    features, target = Scaling.of(x[known]), TargetScaling.of(y[known], logarithm)
    return Regression(features, target, fit(features(x[known]), target(y[known]), group[known], seed))


def validate(
    baseline: Baseline, rows: Rows, targets: Array, plan: Plan, nested: bool, advance: Callable[[], None]
) -> Validated:
    """If `nested`, each fold's training rows are predicted too, by models that saw neither their fold nor it."""
    x = rows.descriptors(baseline.descriptors).to_numpy(float)

    def fitted_without(folds: tuple[int, ...]) -> list[Regression]:
        own = plan.fitted & ~np.isin(plan.fold, folds)
        return [
            regress(baseline.fit, x[own], y[own], plan.group[own], plan.seed, baseline.logarithm) for y in targets.T
        ]

    def predicted(regressions: list[Regression], fold: int) -> Array:
        return np.stack([regression(x[plan.fold == fold]) for regression in regressions], axis=1)

    pairs = [
        pair
        for pair in combinations(range(plan.folds), 2)
        if nested and (~np.isnan(targets[plan.fitted & ~np.isin(plan.fold, pair)])).any(axis=0).all()
    ]
    fitted = current_workers.get().map(fitted_without, [(), *((fold,) for fold in range(plan.folds)), *pairs])
    final = DescriptorModel(baseline.descriptors, next(fitted))
    held_out, inner = final.predict(rows), np.full((plan.folds, *targets.shape), np.nan)
    for fold in range(plan.folds):
        held_out[plan.fold == fold] = predicted(next(fitted), fold)
    for (a, b), regressions in zip(pairs, fitted, strict=True):
        inner[a, plan.fold == b], inner[b, plan.fold == a] = predicted(regressions, b), predicted(regressions, a)
    advance()
    return Validated(final, held_out, inner)
