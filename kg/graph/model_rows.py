"""A study's models as the parameters of `load/models`."""

from typing import Any

import pandas as pd

from kg.graph.connection import Graph
from kg.study.folder import StudyFolder
from kg.study.models import HELD_OUT, model_folders, read_card
from kg.study.records import read_table
from kg.study.registry import Registry


def model_rows(graph: Graph, folder: StudyFolder) -> list[dict[str, Any]]:
    current, models = Registry.of(folder).current, []
    for version, path in model_folders(folder).items():
        card = read_card(path)
        properties = {"version": version, "current": version == current}
        properties |= {key: card[key] for key in ("name", "targets", "trained_at", "simulated")}
        # A table model's row may have no map, and then its prediction is of its condition.
        predictions = [
            {
                "sample": graph.key(row.pop("sample")),
                "condition": graph.key(f"condition/{row.pop('condition')}") if card.get("basis") else None,
                "properties": {k: v for k, v in row.items() if not pd.isna(v)},
            }
            for row in read_table(path / HELD_OUT)[0].to_pylist()
        ]
        models.append({"properties": graph.node(f"model/{version}", properties), "predictions": predictions})
    return models
