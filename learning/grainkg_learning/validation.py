"""Folds that keep conditions together, and scores."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError, counted
from grainkg_learning.examples import Examples
from grainkg_learning.rows import Predictor

FOLDS = 5
LEAVE_ONE_OUT_UP_TO = 10
CROSS_VALIDATION = "cross-validation"
_STOPPING_SHARE = 0.15


class Plan(NamedTuple):
    """Each row's fold, or -1 in a test set, and the number of the group that it must stay with."""

    fold: Array
    group: Array
    seed: int

    @property
    def fitted(self) -> Array:
        return self.fold >= 0

    @property
    def folds(self) -> int:
        return int(self.fold.max()) + 1


class Validated(NamedTuple):
    """A model, its predictions (rows, targets) for rows that it had not seen, and the means to choose among models.

    `inner[k]` predicts some of fold k's training rows, from others of them. It is NaN elsewhere.
    """

    model: Predictor
    held_out: Array
    inner: Array


def assign_folds(group: Array, targets: pd.DataFrame, seed: int) -> Array:
    """Each row's fold. With up to ten groups, each is a fold of its own."""
    codes, names = pd.factorize(group, sort=True)
    present = targets.notna().groupby(codes).any()
    for target, count in present.sum().items():
        if count < 3:
            raise GrainKGError(
                f"{target} has values for {counted(count, 'independent group')}, and validation needs at "
                "least 3. Maps of one condition count once"
            )
    shuffled = np.random.default_rng(seed).permutation(len(names))
    # Dealt out by which targets they have, so that every fold gets its share of a scarce one.
    scarce_last = present.to_numpy()[:, np.argsort(-present.sum().to_numpy())]
    place = np.argsort(np.lexsort((shuffled, *scarce_last.T)))
    return np.asarray((place if len(names) <= LEAVE_ONE_OUT_UP_TO else place % FOLDS)[codes])


def inner_folds(group: Array, most: int, seed: int) -> list[Array]:
    """Masks of whole groups, for tuning within training rows. There are none if there is only one group."""
    names, own = np.unique(group, return_inverse=True)
    fold = np.random.default_rng(seed).permutation(len(names))[own] % most
    return [fold == number for number in np.unique(fold)] if len(names) > 1 else []


def stopping_rows(group: Array, available: Array, targets: Array, seed: int) -> Array:
    """A mask of whole groups among `available`, set aside to tell when to stop training."""
    names = np.unique(group[available])
    order, wanted = np.random.default_rng(seed).permutation(names), max(1, round(_STOPPING_SHARE * len(names)))
    stopping = np.zeros_like(available)
    for name in order:
        more = stopping | (available & (group == name))
        if (~np.isnan(targets[available & ~more])).any(axis=0).all():  # a scarce target keeps something to learn from
            stopping, wanted = more, wanted - 1
        if not wanted:
            break
    return stopping


def shared_conditions(condition: Array, side: Array) -> int:
    """How many conditions have rows on more than one side."""
    return int((pd.Series(side).groupby(condition).nunique() > 1).sum())


def score(measured: Array, predicted: Array) -> dict[str, Any]:
    """Over the rows that have a measurement. None where a score is undefined."""
    known = ~np.isnan(measured)
    truth, error = measured[known], (predicted - measured)[known]
    varies, mse = np.ptp(truth) > 0, float(np.mean(error**2))
    return {
        "n": len(truth),
        "r2": float(1 - mse / truth.var()) if varies else None,
        "explained_variance": float(1 - error.var() / truth.var()) if varies else None,
        "mse": mse,
        "rmse": math.sqrt(mse),
        "mae": float(np.abs(error).mean()),
        "mape_pct": float(100 * np.abs(error / truth).mean()) if truth.all() else None,
        "wape_pct": float(100 * np.abs(error).sum() / np.abs(truth).sum()) if truth.any() else None,
    }


def scores(
    examples: Examples, split: Array, predictions: Mapping[str, Array], asked: str, held_out: pd.DataFrame
) -> list[dict[str, Any]]:
    """A row for each target, test set and model. `held_out` has the intervals of the model that was asked for."""
    tested = [part for part in np.unique(split).tolist() if examples.split is None or part != CROSS_VALIDATION]
    inside = (
        held_out["measured"].between(held_out["low"], held_out["high"]).astype(float).where(held_out["low"].notna())
    )
    coverage = (100 * inside.groupby([held_out["target"], held_out["split"]]).mean()).dropna().to_dict()
    return [
        {"model": model, "split": part, "target": target, **score(measured[rows], predicted[rows, i])}
        | {"coverage_pct": coverage.get((target, part)) if model == asked else None}
        for i, (target, column) in enumerate(examples.targets.items())
        for measured in [column.to_numpy(float)]
        for part in tested
        if (rows := (split == part) & ~np.isnan(measured)).any()
        for model, predicted in predictions.items()
    ]
