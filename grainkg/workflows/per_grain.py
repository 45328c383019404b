"""From a study to a model of each grain, and its predictions back to the study and onto maps."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from grainkg_kg._runtime.spill import SpillDict
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.formats.tables.headings import column_key
from grainkg_kg.graph import export
from grainkg_kg.graph.selection import Selection
from grainkg_kg.sheet.vocabulary.loads import parse_direction
from grainkg_kg.study.fields import ConditionMaps
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.grain_values import load_property
from grainkg_kg.study.overlays import Overlay, read_overlays, save_overlay
from grainkg_kg.study.records import Record
from grainkg_learning.data.rows import GrainRows, Rows
from grainkg_learning.per_grain.model import PerGrainModel
from grainkg_learning.per_grain.targets import GrainTarget, column_names, find_target
from grainkg_learning.store.card import Card, Provenance
from grainkg_learning.store.fitted import FittedModel

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def train_per_grain(
    folder: StudyFolder, names: Sequence[str], about: Provenance, chosen: Selection | None
) -> FittedModel:
    """Train on columns of the grains, when the sheet lacks a target."""
    from grainkg_learning.per_grain import training  # it imports scikit-learn

    records, job = folder.records(), about.job
    sheet = folder.sheet(list(records))
    fields = ConditionMaps(records, sheet)
    with export.microstructures(folder, chosen) as exported:
        microstructures = SpillDict((name, grains) for name, grains in exported if name not in fields.left_out)
    of_sheet = [name for name in names if sheet.match_column(name)]
    found = {name: find_target(name, microstructures) for name in names if name not in of_sheet}
    targets: dict[str, GrainTarget] = {name: target for name, target in found.items() if target}
    if targets and of_sheet:
        raise GrainKGError(f"{listed(of_sheet)} is of whole samples, and {listed(targets)} of grains. Train them apart")
    if others := [name for name in found if name not in targets]:
        of_grains, of_parents = column_names(microstructures)
        in_sheet = f"The sheet has: {listed(sheet.roles, 30)}" if sheet.roles else "The study has no sheet of results"
        raise GrainKGError(
            f"there is no column {listed(others)}. {in_sheet}. "
            f"The grains have: {listed(dict.fromkeys([*of_grains, *of_parents]), 60)}"
        )
    if job.split or job.inputs or (job.group or "sample").lower() not in ("sample", "condition"):
        raise GrainKGError("a model of each grain takes no `split` or `inputs`, and its `group` is sample or condition")

    # Copies of one map stay together, as sisters do.
    originals = {name: fields.original_of.get(name, name) for name in microstructures}
    by_map = (job.group or "").lower() == "sample"
    groups = {
        name: original if by_map else sheet.condition_of.get(original, original) for name, original in originals.items()
    }
    usual = parse_direction(about.recipe.load) or about.recipe.load
    loads = {name: _load(folder, records[name], targets) or usual for name in microstructures}
    fingerprints = {name: record.fingerprint for name, record in records.items()}
    about = about.with_changes(
        simulated=about.simulated or any(t.column.startswith("simulated_") for t in targets.values())
    )
    model = training.train(job.model.strip().lower(), targets, microstructures, groups, loads, about, fingerprints)
    unlabelled = {
        name: f"its grains have no {listed(names)}" for name in microstructures if name not in model.card.samples
    }
    card = model.card.model_copy(update={"left_out": fields.left_out | unlabelled})
    return FittedModel(card, model.predictor, model.known, model.held_out)


def _load(folder: StudyFolder, record: Record, targets: dict[str, GrainTarget]) -> str | None:
    """Return the load under which a sample's targets were found, if it was stated."""
    properties = read_overlays(folder, record).properties
    stated = {properties.get(load_property(target.column)) for target in targets.values()} - {None}
    loads = {
        "ND compression" if load == "biaxial tension" else parse_direction(str(load)) or str(load) for load in stated
    }
    if len(loads) > 1:
        raise GrainKGError(f"{listed(targets)} of {record.name} are of different loads. Train them apart")
    return next(iter(loads), None)


def predict_per_grain(model: FittedModel, rows: Rows) -> pd.DataFrame:
    """Return a row for each sample, grain and target. A parent goes by the number of its main grain."""
    card, predictor, tables = model.card, model.predictor, []
    assert isinstance(predictor, PerGrainModel) and isinstance(rows, GrainRows)
    outside = model.outside(rows, card.targets[0])
    for row, given in enumerate(rows.records()):
        for target, function, nodes in zip(card.targets, predictor.functions, predictor.nodes(rows, row), strict=True):
            value = function(nodes)[0]
            low, high = card.intervals[target].around(value)
            about = {"sample": given["sample"], "grain": nodes.microstructure.grain_columns["grain"]}
            about |= {"direction": given["direction"], "target": target}
            tables.append(pd.DataFrame(about | {"value": value, "low": low, "high": high, "outside": outside[row]}))
    return pd.concat(tables, ignore_index=True).assign(simulated=card.simulated)


def _on_grains(grains: dict[str, np.ndarray], predicted: pd.DataFrame) -> np.ndarray:
    """Return a value for each grain: its own, or else its parent's."""
    values = predicted.groupby("grain")["value"].mean()
    of_parents = len(values.index.difference(grains["parent"].tolist())) == 0
    return np.asarray(values.reindex(grains["parent" if of_parents else "grain"]).to_numpy())


def store_predictions(folder: StudyFolder, card: Card, table: pd.DataFrame) -> None:
    """Give each sample's grains the column `predicted_TARGET`, which the graph then gets too."""
    if not card.recipe.finds_same_grains(folder.settings.recipe):  # the model's grains are then not the study's
        return
    with folder.locked():
        records = folder.records()
        for (sample, target), rows in table.groupby(["sample", "target"]):
            record, column = records.get(str(sample)), f"predicted_{column_key(str(target))}"
            if record and card.samples.get(record.name, record.fingerprint) == record.fingerprint:
                values = _on_grains(folder.load(record.name).grain_columns, rows)
                save_overlay(folder, record, column, Overlay({column: values}, {}, {}))


def prediction_maps(model: FittedModel, rows: Rows, table: pd.DataFrame) -> dict[str, "Figure"]:
    """Draw each sample's predictions on its map."""
    from grainkg_kg.plotting import grain_map  # matplotlib is slow to import
    from grainkg_kg.plotting.section import has_positions

    assert isinstance(rows, GrainRows)
    figures = {}
    for (sample, direction, target), predicted in table.groupby(["sample", "direction", "target"], sort=False):
        if has_positions(microstructure := rows.microstructures[str(sample)]):
            values, label = _on_grains(microstructure.grain_columns, predicted), f"Predicted {target}"
            figure = grain_map(
                microstructure, values, label, title=f"{sample}, {direction}", simulated=model.card.simulated
            )
            figures[f"{sample}_{direction}_{target}_map"] = figure
    return figures
