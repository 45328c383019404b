"""Scores of held-out predictions."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from grainkg_kg._runtime.arrays import Array

CROSS_VALIDATION = "cross-validation"


class Score(BaseModel, frozen=True):
    """One model's errors for one target on one test set. A score that is undefined is None.

    Attributes
    ----------
    model, split, target
        What was scored. `split` is a test set's name, or `cross-validation`.
    n
        The number of rows.
    r2, explained_variance, mse, rmse, mae
        As scikit-learn defines them, in the target's unit.
    mape_pct, wape_pct
        The mean relative error, and the sum of the errors over the sum of the labels.
    coverage_pct
        How often the 90% interval held. Baselines have none.
    auc
        For a grain's yes or no, the chance that a yes is ranked above a no. `mse` is then the Brier score.
    """

    model: str
    split: str
    target: str
    n: int
    r2: float | None
    explained_variance: float | None
    mse: float
    rmse: float
    mae: float
    mape_pct: float | None
    wape_pct: float | None = None
    coverage_pct: float | None
    auc: float | None = None


def score(measured: Array, predicted: Array) -> dict[str, Any]:
    """Work out the errors of a `Score`, over the rows that have a measurement."""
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


def score_models(
    targets: pd.DataFrame, split: Array, predictions: Mapping[str, Array], asked: str, held_out: pd.DataFrame
) -> list[Score]:
    """Score each model for each target and test set. `held_out` has the intervals of the model that was asked for."""
    test_sets = [name for name in np.unique(split).tolist() if name != CROSS_VALIDATION] or [CROSS_VALIDATION]
    inside = held_out["measured"].between(held_out["low"], held_out["high"]).astype(float)
    coverage = 100 * inside.where(held_out["low"].notna()).groupby([held_out["target"], held_out["split"]]).mean()
    scores = []
    for number, (target, measured) in enumerate(zip(targets.columns, targets.to_numpy(float).T, strict=True)):
        for test_set in test_sets:
            rows = (split == test_set) & ~np.isnan(measured)
            for model, predicted in predictions.items() if rows.any() else ():
                if np.isnan(predicted[rows, number]).all():  # the physics has nothing to say of some targets
                    continue
                held = coverage.dropna().get((target, test_set)) if model == asked else None
                errors = score(measured[rows], predicted[rows, number])
                scores.append(Score(model=model, split=test_set, target=target, coverage_pct=held, **errors))
    return scores
