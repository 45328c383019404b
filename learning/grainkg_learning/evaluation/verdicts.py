"""What a user should be told about a model, in plain words."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import counted, listed
from grainkg_kg.sheet.tables.grouping import row_keys
from grainkg_learning.data.examples import Examples
from grainkg_learning.data.folds import Folds, count_divided
from grainkg_learning.data.inputs import GRAIN_SIZE
from grainkg_learning.evaluation.intervals import Interval
from grainkg_learning.evaluation.scores import Score
from grainkg_learning.evaluation.selection import MANY_CONDITIONS
from grainkg_learning.models.registry import AUTO

_CLEARLY_BETTER = 0.95  # of the mean's squared error
_BEYOND_CHANCE = 2  # standard errors


def notes(
    asked: str, chosen: list[str], examples: Examples, conditions: int, intervals: Mapping[str, Interval]
) -> Iterator[str]:
    """Say how the model was chosen, and what it cannot give."""
    if asked == AUTO and conditions < MANY_CONDITIONS:
        yield (
            f"With only {counted(conditions, 'independent condition')}, the choice was among simple models: "
            f"trees and networks need {MANY_CONDITIONS}."
        )
    if asked == AUTO:
        picks = [f"{name} for {target}" for name, target in zip(chosen, examples.targets.columns, strict=True)]
        yield f"The choice was {listed(picks)}. Quote the score of `{AUTO}`, where each fold chose by itself."
    used_roles = ("test", "load", "named")
    unused = [name for name, role in examples.roles.items() if role not in used_roles and name != GRAIN_SIZE]
    if "hall-petch" in chosen and unused:
        yield f"hall-petch does not use {listed(unused)}, so it cannot tell what effect they have."
    if lacking := [
        target for target, interval in intervals.items() if not (interval.half_width is not None or interval.of_physics)
    ]:
        yield f"No 90% interval can be given for {listed(lacking)}: that takes nine conditions."


def too_few(conditions: int, folds: Folds) -> str:
    """Say what the scores of the physics mean when it stands alone."""
    if conditions > 1:
        scored = "each was predicted from the others"
    else:
        scored = "each direction was predicted from the others" if folds.total > 1 else "the score is the library's"
    return (
        f"With {counted(conditions, 'condition')}, no models can be compared, and {scored}. The effect of grain size "
        "rests mostly on the library."
    )


def leaks(examples: Examples, folds: Folds) -> Iterator[str]:
    """Say where the user's split or groups put one condition on both sides of a test."""
    if divided := count_divided(examples.condition, folds.fitted):
        conditions = counted(divided, "condition")
        yield f"The `split` has {conditions} both in training and in a test set, so its scores flatter."
    if divided := count_divided(examples.condition[folds.fitted], folds.fold[folds.fitted]):
        conditions = counted(divided, "condition")
        yield f"The `group` cuts through {conditions}, so the scores flatter and no interval is given."


def doubts(chosen: list[str], examples: Examples, folds: Folds, split: Array, held_out: Array) -> Iterator[str]:
    """Say for each target and test set why the model may have learned nothing."""
    for (target, column), predicted, name in zip(examples.targets.items(), held_out.T, chosen, strict=True):
        measured = column.to_numpy(float)
        tested = ~np.isnan(measured) & (folds.fitted.all() | ~folds.fitted)
        for test_set in np.unique(split[tested]):
            where = f"For {target} ({test_set})"
            if name == "mean":
                yield f"{where}, nothing beats the mean, so the model only ever answers with the mean."
            elif failing := weakness(examples, folds, measured, predicted, tested & (split == test_set)):
                yield f"{where}, the model {failing}. Do not rely on it."


def weakness(examples: Examples, folds: Folds, measured: Array, predicted: Array, rows: Array) -> str | None:
    """Say how held-out predictions fail to beat the mean on these rows, if they do fail.

    A gap between RD and TD alone gives a high R², so the mean of each test must be beaten too.
    """
    tests = [name for name, role in examples.roles.items() if role in ("test", "load")]
    error = np.abs(predicted - measured)[rows]
    for by in ([], tests):
        error_of_mean = np.abs(_held_out_means(measured, row_keys(examples.inputs[by]), folds) - measured)[rows]
        mean = f"the mean for each {' and '.join(by)}" if by else "the mean"
        mse, variance = np.mean(error**2), measured[rows].var()
        if mse >= _CLEARLY_BETTER * np.mean(error_of_mean**2) or 0 < variance <= mse:
            return f"does no better than {mean}"
    lead = pd.Series(error_of_mean - error).groupby(examples.condition[rows]).mean().to_numpy(float)
    if len(lead) > 1 and lead.mean() < _BEYOND_CHANCE * lead.std(ddof=1) / np.sqrt(len(lead)):
        return f"leads {mean} by no more than chance could give on {len(lead)} conditions"
    return None


def better_baselines(asked: str, scores: list[Score]) -> Iterator[str]:
    """Say where a model that was named loses to a baseline."""
    for of_model in (score for score in scores if score.model == asked and asked != AUTO):
        rivals = [score for score in scores if (score.target, score.split) == (of_model.target, of_model.split)]
        best = min([of_model, *rivals], key=lambda score: score.mae).model
        if best not in (asked, "mean"):
            yield f"For {of_model.target} ({of_model.split}), the baseline {best} does better."


def _held_out_means(measured: Array, test: pd.Series, folds: Folds) -> Array:
    means = np.empty(len(measured))
    for fold in np.unique(folds.fold):
        known = pd.Series(np.where(folds.fitted & (folds.fold != fold), measured, np.nan))
        of_test = known.groupby(test.to_numpy()).transform("mean").fillna(known.mean())
        means[folds.fold == fold] = of_test[folds.fold == fold]
    return means
