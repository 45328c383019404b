"""Choosing a model without seeing the rows that the choice is scored on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from grainkg_kg._runtime.arrays import Array
from grainkg_learning.rows import Attribution, Predictor, Rows
from grainkg_learning.validation import Plan, Validated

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


def select(
    candidates: Mapping[str, Validated], measured: Array, condition: Array, plan: Plan
) -> tuple[list[str], Array]:
    """Each target's choice on all training rows; and held-out predictions for which each fold chose on its own."""

    def chosen(rows: Array, target: int, predictions: Mapping[str, Array]) -> str:
        own = {name: values[rows, target, None] for name, values in predictions.items()}
        return choose(own, measured[rows, target, None], condition[rows])

    finals, held_out = [], np.empty(measured.shape)
    for target in range(measured.shape[1]):
        finals.append(chosen(plan.fitted, target, {name: own.held_out for name, own in candidates.items()}))
        held_out[:, target] = candidates[finals[-1]].held_out[:, target]
        for fold in range(plan.folds):
            inner = {name: own.inner[fold] for name, own in candidates.items()}
            best = candidates[chosen(plan.fitted & (plan.fold != fold), target, inner)]
            held_out[plan.fold == fold, target] = best.held_out[plan.fold == fold, target]
    return finals, held_out


@dataclass(frozen=True)
class ByTarget:
    """Several models, each of which answers for the targets that it was chosen for."""

    models: list[Predictor]
    choice: list[int]

    def predict(self, rows: Rows) -> Array:
        predicted = [model.predict(rows) for model in self.models]
        return np.stack([predicted[number][:, target] for target, number in enumerate(self.choice)], axis=1)

    def attribute(self, rows: Rows) -> Iterator[list[Attribution]]:
        for own in zip(*(model.attribute(rows) for model in self.models), strict=True):
            yield [own[number][target] for target, number in enumerate(self.choice)]


def combined(tried: Mapping[str, Validated], chosen: list[str]) -> Predictor:
    names = list(dict.fromkeys(chosen))
    models = [tried[name].model for name in names]
    return ByTarget(models, [names.index(name) for name in chosen]) if len(names) > 1 else models[0]
