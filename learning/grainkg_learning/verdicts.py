"""What a user should be told about a model, in plain words."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import counted, listed
from grainkg_kg.sheet.conditions import as_text
from grainkg_learning.examples import Examples
from grainkg_learning.intervals import Interval
from grainkg_learning.selection import AUTO, MANY_CONDITIONS
from grainkg_learning.terms import GRAIN_SIZE
from grainkg_learning.validation import Plan, shared_conditions

_CLEARLY_BETTER = 0.95  # of the mean's squared error
_BEYOND_CHANCE = 2  # standard errors


def notes(
    asked: str, chosen: list[str], examples: Examples, plan: Plan, intervals: Mapping[str, Interval]
) -> Iterator[str]:
    """How the model was chosen, and what it cannot give."""
    conditions = len(np.unique(examples.condition[plan.fitted]))
    if asked == AUTO and conditions < MANY_CONDITIONS:
        yield (
            f"With only {counted(conditions, 'independent condition')}, the choice was among simple models: "
            f"trees and networks need {MANY_CONDITIONS}."
        )
    if asked == AUTO:
        picks = [f"{name} for {target}" for name, target in zip(chosen, examples.targets.columns, strict=True)]
        yield f"The choice was {listed(picks)}. Quote the score of `{AUTO}`, where each fold chose by itself."
    seen = ("test", "load", "named")
    unused = [name for name, role in examples.roles.items() if role not in seen and name != GRAIN_SIZE]
    if "hall-petch" in chosen and unused:
        yield f"hall-petch does not use {listed(unused)}, so it cannot tell what effect they have."
    if lacking := [target for target, interval in intervals.items() if interval.reach is None]:
        yield f"No 90% interval can be given for {listed(lacking)}: that takes nine conditions."


def leaks(examples: Examples, plan: Plan) -> Iterator[str]:
    if shared := shared_conditions(examples.condition, plan.fitted):
        yield f"--split has {counted(shared, 'condition')} both in training and in a test set, so its scores flatter."
    if shared := shared_conditions(examples.condition[plan.fitted], plan.fold[plan.fitted]):
        yield f"--group cuts through {counted(shared, 'condition')}, so the scores flatter and no interval is given."


def doubts(chosen: list[str], examples: Examples, plan: Plan, split: Array, held_out: Array) -> Iterator[str]:
    """For each target and test set, why the model may have learned nothing."""
    for (target, column), predicted, name in zip(examples.targets.items(), held_out.T, chosen, strict=True):
        measured = column.to_numpy(float)
        tested = ~np.isnan(measured) & (plan.fitted.all() | ~plan.fitted)
        for part in np.unique(split[tested]):
            where = f"For {target} ({part})"
            if name == "mean":
                yield f"{where}, nothing beats the mean, so the model only ever answers with the mean."
            elif found := weakness(examples, plan, measured, predicted, tested & (split == part)):
                yield f"{where}, the model {found}. Do not rely on it."


def weakness(examples: Examples, plan: Plan, measured: Array, predicted: Array, rows: Array) -> str | None:
    """How held-out predictions fail to beat the mean on these rows, if they do fail.

    A gap between RD and TD alone gives a high R², so the mean of each test must be beaten too.
    """
    tests = [name for name, role in examples.roles.items() if role in ("test", "load")]
    error = np.abs(predicted - measured)[rows]
    for by in ([], tests):
        rival = np.abs(_held_out_means(measured, as_text(examples.inputs[by]), plan) - measured)[rows]
        mean = f"the mean for each {' and '.join(by)}" if by else "the mean"
        mse, variance = np.mean(error**2), measured[rows].var()
        if mse >= _CLEARLY_BETTER * np.mean(rival**2) or 0 < variance <= mse:
            return f"does no better than {mean}"
    lead = pd.Series(rival - error).groupby(examples.condition[rows]).mean().to_numpy(float)
    if len(lead) > 1 and lead.mean() < _BEYOND_CHANCE * lead.std(ddof=1) / np.sqrt(len(lead)):
        return f"leads {mean} by no more than chance could give on {len(lead)} conditions"
    return None


def rivals(asked: str, scores: list[dict[str, Any]]) -> Iterator[str]:
    """Where a model that was named loses to a baseline."""
    for own in (row for row in scores if row["model"] == asked != AUTO):
        others = [row for row in scores if (row["target"], row["split"]) == (own["target"], own["split"])]
        if (best := min([own, *others], key=lambda row: row["mae"])["model"]) not in (asked, "mean"):
            yield f"For {own['target']} ({own['split']}), the baseline {best} does better."


def _held_out_means(measured: Array, test: pd.Series, plan: Plan) -> Array:
    means = np.empty(len(measured))
    for fold in np.unique(plan.fold):
        known = pd.Series(np.where(plan.fitted & (plan.fold != fold), measured, np.nan))
        own = known.groupby(test.to_numpy()).transform("mean").fillna(known.mean())
        means[plan.fold == fold] = own[plan.fold == fold]
    return means
