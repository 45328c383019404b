"""Which alloys to make next."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import erfcx, log_ndtr, ndtri

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.sheet.tables.composition import alloy_names
from grainkg_learning.data.rows import TableRows
from grainkg_learning.design.amounts import Amounts
from grainkg_learning.design.candidates import Bounds, Range, input_bounds, variations, within
from grainkg_learning.evaluation.domain import KnownAlloys
from grainkg_learning.models.predictor import COVERAGE
from grainkg_learning.store.fitted import FittedModel

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DRAWS, _ROUNDS, _PARENTS = 3000, 3, 100
# These distances are multiples of the gap of `KnownAlloys`.
_MADE = 0.01  # nearer than this to a known row is that row
_APART = 0.3  # between two suggestions, so that they are not one alloy ten times


class Goal(NamedTuple):
    target: str
    sign: int  # 1 to raise it, -1 to lower it
    limits: Mapping[str, Range]
    elements: int | None  # the most in one alloy, besides its base


@dataclass(frozen=True)
class Suggestions:
    """Alloys and treatments to try for one `target`.

    Attributes
    ----------
    alloys
        In order of merit: the inputs, each prediction with its 90% interval, `expected_improvement`,
        `chance_within_limits`, and the `distance` from the `nearest` measured row.
    best
        The best measured value among the rows that meet the limits.
    unit
        That of the amounts and their bounds, "wt%" or "at%". It is the sheet's own.
    scores, notes, simulated
        Those of the model behind the suggestions.
    """

    target: str
    best: float | None
    alloys: pd.DataFrame
    scores: pd.DataFrame
    notes: list[str]
    simulated: bool
    unit: str

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the alloys, under the name `suggestions`."""
        return {"suggestions": self.alloys}

    def figures(self) -> dict[str, "Figure"]:
        """Draw each alloy's prediction and its distance from the data."""
        from grainkg_kg.plotting.alloys import suggested_alloys  # matplotlib is slow to import

        return {"suggestions": suggested_alloys(self.alloys, self.target, self.best, self.simulated)}


def suggest(
    model: FittedModel,
    made: TableRows,
    measured: pd.DataFrame,
    goal: Goal,
    asked: Mapping[str, Any],
    count: int,
    amounts: Amounts,
    pool: TableRows | None = None,
) -> Suggestions:
    """Rank the `pool`, or else variations on the rows that were `made` and `measured`, within the bounds `asked`."""
    card, known = model.card, model.known
    assert isinstance(known, KnownAlloys)
    if card.chosen[card.targets.index(goal.target)] == "mean":
        raise GrainKGError(f"nothing predicts {goal.target} better than the mean, so no alloy can be suggested")
    meeting = measured[goal.target][within(measured, goal.limits)].dropna() * goal.sign
    best = float(goal.sign * meeting.max()) if len(meeting) else None
    bounds = input_bounds(amounts.inputs_as_written(card.inputs, made.table), asked)

    if pool is None:
        rated = _search(model, made, goal, bounds, best, amounts)
    else:
        table = pool.table[within(amounts.as_written(pool.table), {name: bounds[name] for name in asked})]
        rated = [_rate(model, made.with_table(table), goal, best)] if len(table) else []
    if not rated or (table := pd.concat(rated).loc[lambda rows: rows["distance"] > _MADE]).empty:
        raise GrainKGError("no alloy within the bounds is left that has not been made")

    if not (meets := ~table[" misses"]).any():
        raise GrainKGError(f"no alloy within the bounds is predicted to meet the limits on {listed(goal.limits)}")
    passed_over = 0 if meets.all() or (pool is None and meets.sum() >= count) else int((~meets).sum())
    table = table[meets].sort_values([" far", " merit"], ascending=[True, False], kind="stable")
    table = table[:count] if pool else table.iloc[_spaced_apart(known.coordinates(made.with_table(table)), count)]
    alloys = _report(model, made.with_table(table), amounts, named=pool is not None)
    notes = [*card.notes, *_notes(alloys, goal, best), f"Amounts and their bounds are in {amounts.unit}."]
    if passed_over:
        notes.append(f"{passed_over:,} others were left out, since they are predicted to miss the limits.")
    return Suggestions(goal.target, best, alloys, pd.DataFrame(card["scores"]), notes, card.simulated, amounts.unit)


def _search(
    model: FittedModel, made: TableRows, goal: Goal, bounds: Bounds, best: float | None, amounts: Amounts
) -> list[pd.DataFrame]:
    """Draw and rate variations in a few rounds, each from the best so far."""
    inputs, parents, random = (
        model.card.inputs,
        amounts.as_written(made.table),
        np.random.default_rng(model.card.job.settings.seed),
    )
    elements = [spec.name for spec in inputs if spec.role == "composition"]
    most = goal.elements or int(np.ceil((parents[elements] > 0).sum(axis=1).quantile(0.75)))
    needed = [name for name in elements if bounds[name][0] != 0]
    if goal.elements and len(needed) > goal.elements:
        raise GrainKGError(f"the bounds keep {listed(needed)} in every alloy. Let the bounds of one start at 0")
    rated = []
    for _ in range(_ROUNDS):
        if len(drawn := variations(parents, inputs, made.basis, bounds, most, _DRAWS, random)):
            rated.append(_rate(model, made.with_table(amounts.for_model(drawn)), goal, best))
            ranked = pd.concat(rated).sort_values([" misses", " far", " merit"], ascending=[True, True, False])
            parents = amounts.as_written(ranked[:_PARENTS])
    return rated


def log_improvement(value: Array, spread: Array, best: float) -> Array:
    """Return the log of the expected gain over `best` for a normal error. It still ranks where the gain underflows."""
    z = np.clip((value - best) / spread, -1e3, 1e3)
    behind = -np.abs(z)
    tail = -(behind**2) / 2 + np.log((2 * np.pi) ** -0.5 + behind / 2 * erfcx(-behind / np.sqrt(2)))
    # The gain at z is that at -z, plus z.
    return np.asarray(np.log(spread) + np.where(z > 0, np.log(np.exp(tail) + np.abs(z)), tail))


def _rate(model: FittedModel, rows: TableRows, goal: Goal, best: float | None) -> pd.DataFrame:
    """Add each row's merit: its expected improvement, times its chance of meeting the limits."""
    card, values, spreads = model.card, {}, {}
    for target, value in zip(card.targets, model.predictor.predict(rows).T, strict=True):
        low, high = card.intervals[target].around(value)
        rmse = next(score.rmse for score in card.scores if (score.model, score.target) == (card.name, target))
        spread = np.nan_to_num((high - low) / 2 / ndtri((1 + COVERAGE) / 2), nan=rmse)
        values[target], spreads[target] = value, np.maximum(spread, 1e-9)
    chance = np.zeros(len(rows.table))
    for target, (least, most) in goal.limits.items():
        above, below = (values[target] - least) / spreads[target], (most - values[target]) / spreads[target]
        near, far = log_ndtr(np.minimum(above, below)), log_ndtr(-np.maximum(above, below))
        chance += near + np.log1p(-np.minimum(np.exp(far - near), 1 - 1e-12))
    value, spread = goal.sign * values[goal.target], spreads[goal.target]
    gain = np.full(len(value), np.nan) if best is None else log_improvement(value, spread, goal.sign * best)
    distances = model.known.distances(rows)
    return rows.table.assign(
        **{
            " merit": chance + np.nan_to_num(gain),
            " far": distances.min(axis=1) > 1,
            " misses": ~within(pd.DataFrame(values), goal.limits),
        },
        expected_improvement=np.exp(gain),
        chance_within_limits=np.exp(chance),
        distance=distances.min(axis=1),
        nearest=np.array(model.known.samples)[distances.argmin(axis=1)],
    )


def _spaced_apart(points: Array, count: int) -> list[int]:
    """Choose the first rows that lie apart. Narrow bounds may leave too few, and then they may lie closer."""
    for apart in (_APART, _APART / 3, _MADE):
        chosen: list[int] = []
        free = np.ones(len(points), bool)
        while free.any() and len(chosen) < count:
            chosen.append(int(free.argmax()))
            free &= np.linalg.norm(points - points[chosen[-1]], axis=1) > apart
        if len(chosen) == count:
            break
    return chosen


def _report(model: FittedModel, rows: TableRows, written: Amounts, named: bool) -> pd.DataFrame:
    table, card, predicted = written.as_written(rows.table).reset_index(drop=True), model.card, model.predict(rows)
    amounts = table[[spec.name for spec in card.inputs if spec.role == "composition"]].astype(float)
    if rows.basis.base and rows.basis.whole:
        amounts.insert(0, rows.basis.base, 100 - amounts.sum(axis=1))
    report = table[[spec.name for spec in card.inputs]].copy()
    report.insert(0, "unit", written.unit)
    report.insert(0, "alloy", rows.table.index if named else alloy_names(amounts))
    report.insert(0, "rank", report.index + 1)
    for target in card.targets[::-1]:  # the goal's is the last
        of_target = predicted[predicted["target"] == target].reset_index(drop=True)
        report[[target, f"{target}_low", f"{target}_high"]] = of_target[["value", "low", "high"]]
    merits = table[["expected_improvement", "chance_within_limits", "distance", "nearest"]]
    return report.join(merits).assign(outside=of_target["outside"])


def _notes(alloys: pd.DataFrame, goal: Goal, best: float | None) -> list[str]:
    notes = []
    if best is None:
        notes.append("No measured row meets the limits, so the ranking is by the chance of meeting them alone.")
    elif (goal.sign * (alloys[goal.target] - best)).max() < 0:
        among = " within the limits" if goal.limits else ""
        notes.append(f"None is predicted to beat the best measured{among}, {best:.4g}. These have the best chance.")
    if alloys["chance_within_limits"].max() < 0.5:
        notes.append("None is likely to meet the limits.")
    return [
        *notes,
        "At a distance of 1, an alloy is as far from the data as the loneliest 1% of the data are from the rest. "
        "The best of many predictions tends to be too high, so the intervals may hold less than 90% of the time.",
    ]
