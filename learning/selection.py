"""Choosing a model without seeing the rows that the choice is scored on."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from kg.arrays import Array
from learning.validation import Plan, Validated

AUTO = "auto"
MANY_CONDITIONS = 30


def choose(predictions: Mapping[str, Array], measured: Array, condition: Array) -> str:
    """The model with the least mean error on the rows that all have predicted. They come simplest first.

    With few conditions, it is the simplest within one standard error of that.
    """
    errors = np.abs(np.array(list(predictions.values())) - measured) / (np.nanstd(measured, axis=0) + 1e-300)
    rows, targets = np.nonzero(~np.isnan(errors).any(axis=0))
    by_condition = pd.DataFrame(errors[:, rows, targets].T).groupby(condition[rows]).mean().to_numpy()
    if len(by_condition) < 2:
        return next(iter(predictions))
    behind = by_condition - by_condition[:, [by_condition.mean(axis=0).argmin()]]
    few = len(np.unique(condition)) < MANY_CONDITIONS
    allowed = few * behind.std(axis=0, ddof=1) / np.sqrt(len(behind))
    return list(predictions)[int(np.argmax(behind.mean(axis=0) <= allowed))]


def select(candidates: Mapping[str, Validated], measured: Array, condition: Array, plan: Plan) -> tuple[str, Array]:
    """The choice on all training rows; and held-out predictions for which each fold chose on its own training rows."""

    def chosen(rows: Array, predictions: Mapping[str, Array]) -> str:
        return choose({name: own[rows] for name, own in predictions.items()}, measured[rows], condition[rows])

    final = chosen(plan.fitted, {name: own.held_out for name, own in candidates.items()})
    held_out = candidates[final].held_out.copy()
    for fold in range(plan.folds):
        name = chosen(plan.fitted & (plan.fold != fold), {name: own.inner[fold] for name, own in candidates.items()})
        held_out[plan.fold == fold] = candidates[name].held_out[plan.fold == fold]
    return final, held_out
