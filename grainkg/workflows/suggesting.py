"""From a study and a wish to alloys worth making."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from grainkg.workflows.arguments import names_of
from grainkg.workflows.sheets import AnySheet, given_sheet
from grainkg.workflows.tables import current_data, study_table
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.formats.tables.headings import parse_heading
from grainkg_kg.sheet.elements import element_of
from grainkg_kg.sheet.sheet import Sheet
from grainkg_kg.sheet.units import converted, standard
from grainkg_kg.study.folder import StudyFolder
from grainkg_learning.networks.settings import NetworkSettings
from grainkg_learning.selection import AUTO
from grainkg_learning.tables import suggestion, training
from grainkg_learning.tables.examples import BEFORE_MAKING, Table
from grainkg_learning.tables.rows import sheet_rows
from grainkg_learning.terms import GRAIN_SIZE, TEXTURE

_MOST = 200


def suggest(
    folder: StudyFolder,
    target: str,
    lower: bool,
    limits: Mapping[str, Any],
    bounds: Mapping[str, Any],
    candidates: AnySheet | None,
    count: int,
    elements: int | None,
    group: str | None,
    seed: int,
) -> suggestion.Suggestions:
    if not 1 <= count <= _MOST:
        raise GrainKGError(f"the count must be from 1 to {_MOST}")
    if elements is not None and elements < 1:
        raise GrainKGError("an alloy needs at least one element")
    (records, sheet), settings, seed = current_data(folder), folder.settings, NetworkSettings(seed=seed).seed
    table = study_table(records, sheet, [*limits, target], BEFORE_MAKING, group)
    named = {sheet.find(name): name for name in table.examples.targets.columns}
    ranges = {}
    for name, given in limits.items():
        low, high = _range(name, given)
        ranges[named[sheet.find(name)]] = (-math.inf if low is None else low, math.inf if high is None else high)
    asked = dict(_bound(name, given, sheet, table) for name, given in bounds.items())
    about = {"recipe": settings.recipe, "frame": settings.frame, "simulated": settings.simulated}
    model, _ = training.train(AUTO, table, seed, {}, job={"seed": seed}, data=folder.data_fingerprint(), **about)
    pool = None
    if candidates is not None:
        given = given_sheet(candidates, [], settings.columns, model.card.model_dump())
        no_maps, every = pd.DataFrame(index=given.cells.index), np.ones(len(given.cells), bool)
        pool = sheet_rows(model.card.inputs, table.basis, given, no_maps, every, distinct=True)
    goal = suggestion.Goal(target, -1 if lower else 1, ranges, elements)
    return suggestion.suggest(model, table.rows(), table.examples.targets, goal, asked, count, pool)


def _bound(name: str, given: Any, sheet: Sheet, table: Table) -> tuple[str, Any]:
    """The input that is meant, and the bounds in its unit."""
    roles, unit = table.examples.roles, ""
    if (element := element_of(name)) and element[0] in table.basis.elements:
        if element[1] not in ("", "pct", table.basis.unit):
            raise GrainKGError(f"give the bounds of {element[0]} in {table.basis.unit.replace('_pct', '%')}")
        name = element[0]
    elif name not in (*roles, GRAIN_SIZE, TEXTURE) and not element:
        unit = parse_heading(name).unit
        column = sheet.find(parse_heading(name).quantity if unit and name not in sheet.roles else name)
        name, unit = sheet.input_name(column), unit or sheet.units[column]
        if standard(unit) != standard(sheet.units[column]):
            raise GrainKGError(f"the bounds of {name} cannot be in {unit}")
    if name not in roles:
        raise GrainKGError(
            f"{name} cannot be bounded. What varies in the data, and is known before an alloy is made, is: "
            f"{listed(roles, 40)}"
        )
    if table.examples.inputs[name].dtype != float:
        texts: Sequence[Any] = given.split("|") if isinstance(given, str) else np.atleast_1d(given).tolist()
        return name, [own.strip() for own in names_of(map(str, texts))]
    ends = converted(pd.Series(_range(name, given), dtype=float), unit, standard(unit))
    return name, tuple(None if math.isnan(end) else end for end in ends)


def _range(name: str, given: Any) -> tuple[float | None, float | None]:
    """From a number, a pair with None for an open end, or text such as `1:3`, `1:` or `:3`."""
    ends = re.split(r":|\.\.", given) if isinstance(given, str) else list(np.atleast_1d(given))
    try:
        low, high = (None if end is None or end == "" else float(end) for end in ends * (2 if len(ends) == 1 else 1))
    except (TypeError, ValueError):
        low = high = None
    numbers = [end for end in (low, high) if end is not None]
    if not numbers or not all(map(math.isfinite, numbers)) or numbers != sorted(numbers):
        raise GrainKGError(f"{name} needs a number or a range from low to high, such as 1:3, 1: or :3, not {given!r}")
    return low, high
