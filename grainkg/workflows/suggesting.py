"""From a study and a wish to alloys worth making."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from grainkg.workflows.arguments import as_names
from grainkg.workflows.sheets import AnySheet, given_sheet
from grainkg.workflows.training import provenance, study_table
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.formats.tables.headings import parse_heading
from grainkg_kg.sheet.merging.sheet import Sheet
from grainkg_kg.sheet.vocabulary.elements import parse_element_heading
from grainkg_kg.sheet.vocabulary.formulas import parse_formula
from grainkg_kg.sheet.vocabulary.units import convert_units, display_unit, standard_unit
from grainkg_kg.study.folder import StudyFolder
from grainkg_learning import trainer
from grainkg_learning.data.dataset import Dataset
from grainkg_learning.data.examples import Columns
from grainkg_learning.data.inputs import GRAIN_SIZE, TEXTURE
from grainkg_learning.data.rows import TableRows
from grainkg_learning.data.tables import BEFORE_MAKING, sheet_rows
from grainkg_learning.design import suggestion
from grainkg_learning.design.amounts import Amounts
from grainkg_learning.models.registry import AUTO
from grainkg_learning.models.settings import NetworkSettings
from grainkg_learning.store.card import Job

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
    """Fit a model of what is known before an alloy is made, and rank alloys by it. See `Study.suggest`."""
    if not 1 <= count <= _MOST:
        raise GrainKGError(f"the count must be from 1 to {_MOST}")
    if elements is not None and elements < 1:
        raise GrainKGError("an alloy needs at least one element")
    about = provenance(folder, Job(settings=NetworkSettings(seed=seed)))
    table = study_table(folder, Columns([*limits, target], BEFORE_MAKING, group))
    sheet = folder.sheet(list(folder.records()))
    named = {sheet.find(name): name for name in table.examples.targets.columns}
    ranges = {}
    for name, given in limits.items():
        low, high = _range(name, given)
        ranges[named[sheet.find(name)]] = (-math.inf if low is None else low, math.inf if high is None else high)
    asked = dict(_bound(name, given, sheet, table) for name, given in bounds.items())

    model, made, pool = trainer.train(AUTO, table, about, {}), table.rows(), None
    assert isinstance(made, TableRows)
    if candidates is not None:
        pool = sheet_rows(model.card.inputs, table.basis, given_sheet(candidates, [], folder, model.card))
    of_alloy = [spec.name for spec in model.card.inputs if spec.role == "composition"]
    goal = suggestion.Goal(target, -1 if lower else 1, ranges, elements)
    return suggestion.suggest(
        model,
        made,
        table.examples.targets,
        goal,
        asked,
        count,
        Amounts(table.basis, of_alloy, written_unit(sheet)),
        pool,
    )


def written_unit(sheet: Sheet) -> str:
    """Return the unit that the sheet gives its amounts in: that of its element columns, or else of its formulas."""
    if sheet.composition_unit == "at_pct" or any(map(parse_element_heading, sheet.columns("composition"))):
        return "at_pct" if "at_pct" in (sheet.composition_unit, sheet.written_unit) else "wt_pct"
    columns = sheet.columns("composition")
    formulas = [
        parse_formula(text, parse_heading(name).unit) for name in columns for text in sheet.cells[name].unique()
    ]
    units = Counter(formula.unit for formula in formulas if formula)
    return units.most_common(1)[0][0] if units else "wt_pct"


def _bound(name: str, given: Any, sheet: Sheet, table: Dataset) -> tuple[str, Any]:
    """Return the input that is meant, and the bounds in its unit."""
    roles, unit = table.examples.roles, ""
    if (element := parse_element_heading(name)) and element[0] in table.basis.elements:
        if element[1] not in ("", "pct", written_unit(sheet)):
            raise GrainKGError(
                f"give the bounds of {element[0]} in {display_unit(written_unit(sheet))}, as the sheet has them"
            )
        name = element[0]
    elif name not in (*roles, GRAIN_SIZE, TEXTURE) and not element:
        unit = parse_heading(name).unit
        column = sheet.find(parse_heading(name).quantity if unit and name not in sheet.roles else name)
        name, unit = sheet.input_name(column), unit or sheet.units[column]
        if standard_unit(unit) != standard_unit(sheet.units[column]):
            raise GrainKGError(f"the bounds of {name} cannot be in {unit}")
    if name not in roles:
        raise GrainKGError(
            f"{name} cannot be bounded. What varies in the data, and is known before an alloy is made, is: "
            f"{listed(roles, 40)}"
        )
    if table.examples.inputs[name].dtype != float:
        texts: Sequence[Any] = given.split("|") if isinstance(given, str) else np.atleast_1d(given).tolist()
        return name, [text.strip() for text in as_names(map(str, texts))]
    ends = convert_units(pd.Series(_range(name, given), dtype=float), unit, standard_unit(unit))
    return name, tuple(None if math.isnan(end) else end for end in ends)


def _range(name: str, given: Any) -> tuple[float | None, float | None]:
    """Read a number, a pair with None for an open end, or text such as `1:3`, `1:` or `:3`."""
    ends = re.split(r":|\.\.", given) if isinstance(given, str) else list(np.atleast_1d(given))
    if len(ends) == 1:
        ends = [ends[0], ends[0]]
    try:
        low, high = (None if end is None or end == "" else float(end) for end in ends)
    except (TypeError, ValueError):
        low = high = None
    numbers = [end for end in (low, high) if end is not None]
    if not numbers or not all(map(math.isfinite, numbers)) or numbers != sorted(numbers):
        raise GrainKGError(f"{name} needs a number or a range from low to high, such as 1:3, 1: or :3, not {given!r}")
    return low, high
