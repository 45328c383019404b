"""A study's models as the parameters of `load/models`."""

from functools import cache
from typing import Any

import pandas as pd

from grainkg_kg.graph.connection import Graph
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.model_versions import ModelVersions
from grainkg_kg.study.models import HELD_OUT, model_folders, read_card
from grainkg_kg.study.records import read_table


def model_rows(graph: Graph, folder: StudyFolder) -> list[dict[str, Any]]:
    """Describe each model, with its held-out predictions."""
    current, models = ModelVersions.of(folder).current, []

    @cache
    def conditions() -> dict[str, str]:
        sheet = folder.sheet(list(folder.records()))
        return dict(zip(sheet.specimen.tolist(), sheet.condition.tolist(), strict=True))

    def condition_key(specimen: str, as_trained: str) -> str:
        """Use today's name for the condition, which may have changed since the model was trained."""
        return graph.node_id(f"condition/{conditions().get(specimen, as_trained)}")

    for version, path in model_folders(folder).items():
        card = read_card(path)
        properties = {"version": version, "current": version == current}
        properties |= {key: card[key] for key in ("name", "targets", "trained_at", "simulated")}
        # A table model's row may have no map, and then its prediction is of its condition.
        predictions = [
            {
                "sample": graph.node_id(sample),
                "condition": condition_key(sample, row.pop("condition")) if card["kind"] == "table" else None,
                "properties": {k: v for k, v in row.items() if not pd.isna(v)},
            }
            for row in ([] if card["kind"] == "per-grain" else read_table(path / HELD_OUT)[0].to_pylist())
            for sample in [row.pop("sample")]
        ]
        models.append({"properties": graph.node_properties(f"model/{version}", properties), "predictions": predictions})
    return models


def strength_rows(graph: Graph, folder: StudyFolder) -> list[dict[str, Any]]:
    """Describe the strengths of the newest calibrated model in use. With no alloy named, they are the study's."""
    registry = ModelVersions.of(folder)
    if (version := registry.calibrated) is None:
        return []
    rows = []
    for strength in read_card(registry.versions[version])["calibration"]["strengths"]:
        alloy, name = strength.pop("alloy"), strength.pop("family")
        family = graph.node_properties(f"family/{name}", {"name": name})
        rows.append({"alloy": alloy, "family": family, "properties": strength | {"model": version}})
    return rows
