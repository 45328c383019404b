"""Choosing a model without seeing the rows that the choice is scored on."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from grainkg_kg._runtime.arrays import Array
from grainkg_learning.data.folds import Folds
from grainkg_learning.models.predictor import CrossValidated
from grainkg_learning.models.registry import PHYSICS

MANY_CONDITIONS = 30


def choose(predictions: Mapping[str, Array], measured: Array, condition: Array) -> str:
    """Name the model with the least mean error for one target, on the rows that all have predicted.

    The models come simplest first. With few conditions, the simplest within one standard error of the best wins.
    The physics is allowed two: it has fitted all the tests together, and it alone holds in other directions.
    """
    errors = np.abs(np.array(list(predictions.values())) - measured).T
    rows = ~np.isnan(errors).any(axis=1)
    by_condition = pd.DataFrame(errors[rows]).groupby(condition[rows]).mean().to_numpy()
    if len(by_condition) < 2:
        return next(iter(predictions))
    behind = by_condition - by_condition[:, [by_condition.mean(axis=0).argmin()]]
    few = len(np.unique(condition)) < MANY_CONDITIONS
    allowed = behind.std(axis=0, ddof=1) / np.sqrt(len(behind)) if few else 0
    allowed = allowed * np.array([2 if name == PHYSICS else 1 for name in predictions])
    return list(predictions)[int(np.argmax(behind.mean(axis=0) <= allowed))]


def select(
    candidates: Mapping[str, CrossValidated], eligible: list[list[str]], measured: Array, condition: Array, folds: Folds
) -> tuple[list[str], Array]:
    """Return each target's choice on all training rows, and held-out predictions for which each fold chose alone.

    `eligible` has the candidates for each target, in order of preference.
    """

    def choose_on(rows: Array, target: int, predictions: Mapping[str, Array]) -> str:
        of_rows = {name: predictions[name][rows, target] for name in eligible[target]}
        return choose(of_rows, measured[rows, target], condition[rows])

    chosen, held_out = [], np.empty(measured.shape)
    for target in range(measured.shape[1]):
        chosen.append(choose_on(folds.fitted, target, {name: model.held_out for name, model in candidates.items()}))
        held_out[:, target] = candidates[chosen[-1]].held_out[:, target]
        for fold in range(folds.total):
            inner = {name: model.inner[fold] for name, model in candidates.items()}
            best = candidates[choose_on(folds.fitted & (folds.fold != fold), target, inner)]
            held_out[folds.fold == fold, target] = best.held_out[folds.fold == fold, target]
    return chosen, held_out
