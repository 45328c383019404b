"""Which alloys to make next."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import erfcx, log_ndtr, ndtri

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.sheet.composition import alloy_names
from grainkg_learning.domain import KnownAlloys
from grainkg_learning.intervals import COVERAGE
from grainkg_learning.model import FittedModel
from grainkg_learning.tables.candidates import Range, allowed, variations, within
from grainkg_learning.tables.rows import TableRows

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DRAWS, _ROUNDS, _PARENTS = 3000, 3, 100
_MADE = 0.01  # gaps; nearer than this to a known row is that row
_APART = 0.3  # gaps between two suggestions, so that they are not one alloy ten times


class Goal(NamedTuple):
    target: str
    sign: int  # 1 to raise it, -1 to lower it
    limits: Mapping[str, Range]
    elements: int | None  # the most in one alloy, besides its base


@dataclass(frozen=True)
class Suggestions:
    """`alloys` are in order of merit. `best` is the best measured value among the rows that meet the limits."""

    target: str
    best: float | None
    alloys: pd.DataFrame
    scores: pd.DataFrame  # of the model behind them
    notes: list[str]
    simulated: bool

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"suggestions": self.alloys}

    def figures(self) -> dict[str, "Figure"]:
        from grainkg_learning.tables import figures

        return {"suggestions": figures.suggestions(self)}


def suggest(
    model: FittedModel,
    made: TableRows,
    measured: pd.DataFrame,
    goal: Goal,
    asked: Mapping[str, Any],
    count: int,
    pool: TableRows | None = None,
) -> Suggestions:
    """The best of the `pool`, or else of variations on the rows that were `made`, which `measured` runs beside."""
    card, known = model.card, model.known
    assert isinstance(known, KnownAlloys)
    if card.chosen[card.targets.index(goal.target)] == "mean":
        raise GrainKGError(f"nothing predicts {goal.target} better than the mean, so no alloy can be suggested")
    meeting = measured[goal.target][within(measured, goal.limits)].dropna() * goal.sign
    best = float(goal.sign * meeting.max()) if len(meeting) else None
    bounds = allowed(card.inputs, asked)

    def judged(table: pd.DataFrame) -> pd.DataFrame:
        return _merits(model, known, made.like(table), goal, best)

    if pool is None:
        table, random = made.table, np.random.default_rng(card.job["seed"])
        counts = (table[[own.name for own in card.inputs if own.role == "composition"]] > 0).sum(axis=1)
        found, most = [], goal.elements or int(np.ceil(counts.quantile(0.75)))
        needed = [own.name for own in card.inputs if own.role == "composition" and bounds[own.name][0] != 0]
        if goal.elements and len(needed) > goal.elements:
            raise GrainKGError(
                f"the bounds keep {listed(needed)} in every alloy. Free one with --bound {needed[-1]}=0:"
            )
        for _ in range(_ROUNDS):
            if len(drawn := variations(table, card.inputs, made.basis, bounds, most, _DRAWS, random)):
                found.append(judged(drawn))
                table = pd.concat(found).sort_values([" far", " merit"], ascending=[True, False])[:_PARENTS]
    else:
        table = pool.table[within(pool.table, {name: bounds[name] for name in asked})]
        found = [judged(table)] if len(table) else []
    if not found or (table := pd.concat(found).loc[lambda own: own["distance"] > _MADE]).empty:
        raise GrainKGError("no alloy within the bounds is left that has not been made")
    table = table.sort_values([" far", " merit"], ascending=[True, False], kind="stable")
    table = table[:count] if pool else table.iloc[_unlike(known.placed(made.like(table)), count)]
    alloys = _report(model, made.like(table), named=pool is not None)
    notes = [*card.notes, *_notes(alloys, goal, best)]
    return Suggestions(goal.target, best, alloys, pd.DataFrame(card.scores), notes, card.simulated)


def log_improvement(value: Array, spread: Array, best: float) -> Array:
    """The logarithm of the expected gain over `best` for a normal error. It still ranks where the gain underflows."""
    z = np.clip((value - best) / spread, -1e3, 1e3)
    behind = -np.abs(z)
    tail = -(behind**2) / 2 + np.log((2 * np.pi) ** -0.5 + behind / 2 * erfcx(-behind / np.sqrt(2)))
    # The gain at z is that at -z, plus z.
    return np.asarray(np.log(spread) + np.where(z > 0, np.log(np.exp(tail) + np.abs(z)), tail))


def _merits(model: FittedModel, known: KnownAlloys, rows: TableRows, goal: Goal, best: float | None) -> pd.DataFrame:
    """The merit is the expected improvement, times the chance of meeting the limits."""
    card, values, spreads = model.card, {}, {}
    for target, value in zip(card.targets, model.predictor.predict(rows).T, strict=True):
        low, high = card.intervals[target].around(value)
        rmse = next(row["rmse"] for row in card.scores if (row["model"], row["target"]) == (card.name, target))
        spread = np.nan_to_num((high - low) / 2 / ndtri((1 + COVERAGE) / 2), nan=rmse)
        values[target], spreads[target] = value, np.maximum(spread, 1e-9)
    chance = np.zeros(len(rows.table))
    for target, (least, most) in goal.limits.items():
        above, below = (values[target] - least) / spreads[target], (most - values[target]) / spreads[target]
        near, far = log_ndtr(np.minimum(above, below)), log_ndtr(-np.maximum(above, below))
        chance += near + np.log1p(-np.minimum(np.exp(far - near), 1 - 1e-12))
    value, spread = goal.sign * values[goal.target], spreads[goal.target]
    gain = np.full(len(value), np.nan) if best is None else log_improvement(value, spread, goal.sign * best)
    distances = known.distances(rows)
    return rows.table.assign(
        **{" merit": chance + np.nan_to_num(gain), " far": distances.min(axis=1) > 1},
        expected_improvement=np.exp(gain),
        chance_within_limits=np.exp(chance),
        distance=distances.min(axis=1),
        nearest=np.array(known.samples)[distances.argmin(axis=1)],
    )


def _unlike(points: Array, count: int) -> list[int]:
    """The first rows that lie apart. Narrow bounds may leave too few, and then they may lie closer."""
    for apart in (_APART, _APART / 3, _MADE):
        chosen: list[int] = []
        free = np.ones(len(points), bool)
        while free.any() and len(chosen) < count:
            chosen.append(int(free.argmax()))
            free &= np.linalg.norm(points - points[chosen[-1]], axis=1) > apart
        if len(chosen) == count:
            break
    return chosen


def _report(model: FittedModel, rows: TableRows, named: bool) -> pd.DataFrame:
    table, card, predicted = rows.table.reset_index(drop=True), model.card, model.predict(rows)
    amounts = table[[own.name for own in card.inputs if own.role == "composition"]].astype(float)
    if rows.basis.base and rows.basis.whole:
        amounts.insert(0, rows.basis.base, 100 - amounts.sum(axis=1))
    report = table[[own.name for own in card.inputs]].copy()
    report.insert(0, "alloy", rows.table.index if named else alloy_names(amounts))
    report.insert(0, "rank", report.index + 1)
    for target in card.targets[::-1]:  # the goal's is the last
        own = predicted[predicted["target"] == target].reset_index(drop=True)
        report[[target, f"{target}_low", f"{target}_high"]] = own[["value", "low", "high"]]
    merits = table[["expected_improvement", "chance_within_limits", "distance", "nearest"]]
    return report.join(merits).assign(outside=own["outside"])


def _notes(alloys: pd.DataFrame, goal: Goal, best: float | None) -> list[str]:
    notes = []
    if best is None:
        notes.append("No measured row meets the limits, so the ranking is by the chance of meeting them alone.")
    elif (goal.sign * (alloys[goal.target] - best)).max() < 0:
        notes.append(f"None is predicted to beat the best measured, {best:.4g}. These have the best chance.")
    if alloys["chance_within_limits"].max() < 0.5:
        notes.append("None is likely to meet the limits.")
    return [
        *notes,
        "At a distance of 1, an alloy is as far from the data as the loneliest 1% of the data are from the rest. "
        "The best of many predictions tends to be too high, so the intervals may hold less than 90% of the time.",
    ]
