"""The choices that the pages' forms offer for a study."""

from typing import Any

import pandas as pd

from grainkg.model import Model
from grainkg.report.snapshot import Snapshot
from grainkg_kg.errors import GrainKGError
from grainkg_kg.grains.extra_columns import is_reserved_for_grains
from grainkg_kg.grains.subsets import named_subsets
from grainkg_kg.graph.parameters import StudyNames
from grainkg_kg.study.model_versions import ModelVersions
from grainkg_learning.data.new_inputs import given_inputs


def registry(snapshot: Snapshot) -> ModelVersions:
    """Return which of the models are in use."""
    return ModelVersions.of(snapshot.folder)


def model_kinds(snapshot: Snapshot) -> list[str]:
    """Return the kinds of model that can learn this study's test results."""
    from grainkg_learning.models.registry import ANY_TABLE, AUTO, model_names  # slow to import

    of_maps = [*model_names("grains"), ANY_TABLE] if snapshot.records else []
    return list(dict.fromkeys([AUTO, *of_maps, *model_names("table")]))


def strengths_first(snapshot: Snapshot) -> list[str]:
    """Return the measured columns, with those in MPa first."""
    return sorted(snapshot.measured_columns, key=lambda name: snapshot.sheet.units[name] != "MPa")


def grain_targets(snapshot: Snapshot) -> list[str]:
    """Return what a model of each grain can learn: given and simulated values, twinning and local misorientation."""
    names: dict[str, None] = {}
    for files in snapshot.folder.overlays(snapshot.records.values()).values():
        names |= dict.fromkeys(name for notes in files.values() for name in notes["grain_columns"])
    for name in list(snapshot.records)[:1]:
        columns = snapshot.folder.load(name).grain_columns
        own = [name for name, values in columns.items() if values.dtype != object and not is_reserved_for_grains(name)]
        names |= dict.fromkeys([*own, "twinned", *(name for name in ("kam_deg", "spread_deg") if name in columns)])
    return [name for name in names if not name.startswith("predicted_")]


def adjustable_inputs(snapshot: Snapshot) -> dict[str, list[str] | None]:
    """Return what varies and is chosen before an alloy is made: a setting with its texts, or None for a number."""
    inputs = snapshot.sheet.inputs("composition", "processing")
    return {
        str(name): None if values.dtype == float else sorted(values.dropna().unique())
        for name, values in inputs.items()
        if values.nunique() > 1
    }


def subsets(snapshot: Snapshot) -> list[str]:
    """Return the subsets of grains that have a name."""
    return [name for sample in list(snapshot.records)[:1] for name in named_subsets(snapshot.folder.load(sample))]


def parameter_choices(snapshot: Snapshot) -> dict[str, list[str]]:
    """Return the study's own names for each parameter of a query that takes one."""
    return StudyNames(snapshot.folder).choices()


def known_inputs(snapshot: Snapshot, model: Model) -> dict[str, dict[Any, Any]]:
    """Return the model's inputs for each of the study's conditions, from which a form can start."""
    card, sheet = model.card, snapshot.sheet
    of_material = [spec.name for spec in card.inputs if spec.role in ("composition", "processing")]
    try:
        table = given_inputs(card.inputs, card.basis, sheet)[of_material] if sheet.roles else pd.DataFrame()
    except GrainKGError:  # the sheet is no longer like the one that the model learned from
        return {}
    rows = table.groupby(sheet.condition, sort=False).first().dropna() if table.size else table
    return {str(name): values for name, values in rows.to_dict("index").items()}
