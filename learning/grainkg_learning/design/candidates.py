"""Alloys and treatments that have not been made, drawn from around those that have."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError, listed
from grainkg_learning.data.inputs import Basis, Input

Range = tuple[float, float]
Bounds = Mapping[str, Range | list[str]]  # of numbers; or the texts that are allowed

_CROSSING, _ADDING, _DROPPING = 0.25, 0.04, 0.08  # the chances, for each element
_STEP = 0.3  # of the logarithm of an amount


def input_bounds(inputs: Sequence[Input], asked: Mapping[str, Any]) -> dict[str, Range | list[str]]:
    """Bound each input as `asked`, or else by what training saw. Test settings stay at their usual values."""
    bounds: dict[str, Range | list[str]] = {}
    for spec in inputs:
        levels = [spec.usual] if spec.role == "test" else spec.levels
        if spec.numeric:
            low, high = asked.get(spec.name, (None, None))
            low = min(levels[0], np.inf if high is None else high) if low is None else low
            bounds[spec.name] = (low, max(levels[-1], low) if high is None else high)
            if spec.role == "composition" and low < 0:
                raise GrainKGError(f"{spec.name} cannot be negative")
        else:
            seen = {level.casefold(): level for level in spec.levels}
            if unknown := [text for text in asked.get(spec.name, []) if text.casefold() not in seen]:
                raise GrainKGError(f"{spec.name} was never {listed(unknown)}. It has been: {listed(spec.levels)}")
            bounds[spec.name] = [seen[text.casefold()] for text in asked.get(spec.name, levels)]
    return bounds


def within(table: pd.DataFrame, bounds: Bounds) -> Array:
    """Return the mask of the rows that keep to all the bounds."""
    inside = np.ones(len(table), bool)
    for name, bound in bounds.items():
        values = table[name]
        inside &= (values.isin(bound) if isinstance(bound, list) else values.astype(float).between(*bound)).to_numpy()
    return inside


def variations(
    parents: pd.DataFrame,
    inputs: Sequence[Input],
    basis: Basis,
    bounds: Bounds,
    most_elements: int,
    count: int,
    random: np.random.Generator,
) -> pd.DataFrame:
    """Draw alloys: each a parent with some of another's elements, its amounts moved, and perhaps another treatment."""
    first, second = (parents.iloc[random.integers(len(parents), size=count)] for _ in range(2))
    columns: dict[str, Array] = {}
    for spec in inputs:
        bound, is_element = bounds[spec.name], spec.role == "composition"
        values = np.where(random.random(count) < _CROSSING, second[spec.name], first[spec.name])
        if isinstance(bound, list):
            redrawn = ~pd.Series(values).isin(bound).to_numpy() | (random.random(count) < _CROSSING)
            columns[spec.name] = np.where(redrawn, random.choice(np.array(bound, object), count), values)
            continue
        values, (low, high) = values.astype(float), bound
        if is_element:
            values = values * np.exp(random.normal(0, _STEP, count)) * (random.random(count) > _DROPPING)
        redrawn = random.random(count) < (_ADDING if is_element else _CROSSING)
        values = np.where(redrawn | np.isnan(values), _rounded(random.uniform(low, high, count)), values)
        columns[spec.name] = np.clip(np.round(_rounded(values), 3) if is_element else values, low, high)
    table = pd.DataFrame(columns)
    for pair in map(list, combinations([spec.name for spec in inputs if not spec.numeric], 2)):
        seen = parents[pair].dropna().drop_duplicates()
        if len(seen) > 1 and (seen.nunique() == len(seen)).all():  # a process and its code cannot be mixed
            table = table.astype(dict.fromkeys(pair, object)).merge(seen.astype(object), on=pair)
    elements = [spec.name for spec in inputs if spec.role == "composition"]
    if elements:  # a model finds a little good in every element, but nobody would melt them all
        amounts, needed = table[elements].to_numpy(), np.array([bounds[name][0] != 0 for name in elements])
        priority = (amounts > 0) * (random.random(amounts.shape) + 1) + 2 * needed
        table[elements] = amounts * (needed | (np.argsort(np.argsort(-priority)) < most_elements))
    if basis.base:
        table = table[table[elements].sum(axis=1) < 50]
    elif basis.whole and elements:  # with no base, the element that may vary most takes up the rest
        rest = max(elements, key=lambda name: np.ptp(bounds[name]))
        table[rest] = (parents[elements].sum(axis=1).median() - table[elements].drop(columns=rest).sum(axis=1)).round(3)
    return table[within(table, bounds)].drop_duplicates(ignore_index=True)


def _rounded(values: Array) -> Array:
    """Round to the two digits that a melt or a furnace can be held to."""
    unit = 10.0 ** (np.floor(np.log10(np.abs(values) + 1e-12)) - 1)
    return np.asarray((np.round(values / unit) * unit).round(10))
