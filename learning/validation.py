"""Folds that keep conditions together, scores, and intervals."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kg.arrays import Array
from kg.errors import GrainKGError
from learning.rows import Predictor

FOLDS = 5
LEAVE_ONE_OUT_UP_TO = 10
COVERAGE = 0.9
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
                f"{target} has values for {count} independent group{'s' * (count != 1)}, and validation needs at "
                "least 3. Maps of one condition count once"
            )
    shuffled = np.random.default_rng(seed).permutation(len(names))
    # Dealt out by which targets they have, so that every fold gets its share of a scarce one.
    scarce_last = present.to_numpy()[:, np.argsort(-present.sum().to_numpy())]
    place = np.argsort(np.lexsort((shuffled, *scarce_last.T)))
    return np.asarray((place if len(names) <= LEAVE_ONE_OUT_UP_TO else place % FOLDS)[codes])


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
    }


def half_width(error: Array, condition: Array) -> float | None:
    """The conformal quantile of held-out errors, with each condition counting once. It takes nine conditions."""
    known = ~np.isnan(error)
    size, (_, own, rows) = np.abs(error[known]), np.unique(condition[known], return_inverse=True, return_counts=True)
    order = np.argsort(size)
    reached = np.cumsum(1 / rows[own][order]) >= COVERAGE * (len(rows) + 1) - 1e-9
    return float(size[order][reached.argmax()]) if reached.any() else None
