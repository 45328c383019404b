"""What a user should be told about a model, in plain words."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from kg.errors import listed
from learning.examples import Examples
from learning.intervals import Interval
from learning.selection import AUTO, MANY_CONDITIONS
from learning.validation import Plan, shared_conditions

_CLEARLY_BETTER = 0.95  # of the mean's squared error


def notes(
    asked: str,
    chosen: str,
    examples: Examples,
    plan: Plan,
    scores: list[dict[str, Any]],
    intervals: Mapping[str, Interval],
) -> list[str]:
    conditions = len(np.unique(examples.condition[plan.fitted]))
    found = list(_leaks(examples, plan))
    if asked == AUTO and conditions < MANY_CONDITIONS:
        found.append(
            f"With only {conditions} independent conditions, the choice was among simple models: "
            f"trees and networks need {MANY_CONDITIONS}."
        )
    if asked == AUTO:
        found.append(f"{chosen} was chosen. Quote the row `{AUTO}`, where each fold chose without its held-out rows.")
    if lacking := [target for target, interval in intervals.items() if interval.reach is None]:
        found.append(f"No 90% interval can be given for {listed(lacking)}: that takes nine conditions.")
    return found + list(_comparisons(asked, chosen, scores))


def _leaks(examples: Examples, plan: Plan) -> Iterator[str]:
    if shared := shared_conditions(examples.condition, plan.fitted):
        yield f"--split has {shared} conditions both in training and in a test set, so its scores flatter."
    if shared := shared_conditions(examples.condition[plan.fitted], plan.fold[plan.fitted]):
        yield f"--group cuts through {shared} conditions, so the scores flatter and no interval is given."


def _comparisons(asked: str, chosen: str, scores: list[dict[str, Any]]) -> Iterator[str]:
    for own in (row for row in scores if row["model"] == asked):
        rivals = {r["model"]: r for r in scores if (r["target"], r["split"]) == (own["target"], own["split"])}
        where = f"For {own['target']} ({own['split']})"
        if chosen == "mean":
            yield f"{where}, nothing beats the mean, so the model only ever answers with the mean."
        elif own["mse"] >= _CLEARLY_BETTER * rivals["mean"]["mse"] or (own["r2"] is not None and own["r2"] <= 0):
            yield f"{where}, the model does no better than the mean. Do not rely on it."
        elif asked != AUTO and (best := min(rivals.values(), key=lambda row: row["mae"])) is not own:
            yield f"{where}, the baseline {best['model']} does better."
