"""Bringing the graph up to date with the folder, by content hash. An interrupted sync is simply run again."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import grainkg_cypher as cypher
from grainkg_kg._runtime.files import digest
from grainkg_kg.graph.connection import Graph, connect
from grainkg_kg.graph.load import load, sweep, unload
from grainkg_kg.graph.model_rows import model_rows, strength_rows
from grainkg_kg.graph.overlays import load_overlays
from grainkg_kg.graph.sheet_rows import sheet_rows
from grainkg_kg.study.conditions import Conditions
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.model_versions import ModelVersions
from grainkg_kg.study.models import model_folders, read_card
from grainkg_kg.study.overlays import overlay_fingerprints
from grainkg_kg.study.settings import check_format
from grainkg_kg.study.sheets import READING_VERSION

GRAPH_FORMAT = 3


@dataclass(frozen=True)
class SyncReport:
    """What a sync changed in the graph.

    Attributes
    ----------
    loaded, removed
        The names of the samples that were put into the graph, and of those that were taken out.
    """

    loaded: list[str]
    removed: list[str]


@contextmanager
def synced_graph(folder: StudyFolder) -> Iterator[Graph]:
    """Open the graph, up to date, and hold the study's lock so that no sample changes beneath a query."""
    with connect(folder) as graph, folder.locked():
        sync(graph, folder)
        yield graph


def sync(graph: Graph, folder: StudyFolder) -> SyncReport:
    """Load what the folder has and the graph lacks, and take out what the folder no longer has."""
    with folder.locked():
        state = graph.read("load/state")[0]
        study: dict[str, Any] = next(iter(state["study"]), {})
        fingerprints = {name: fingerprint for name, fingerprint, _, _ in state["samples"]}
        sizes = {name: size or 0 for name, _, size, _ in state["samples"]}
        check_format("graph", study.get("format", GRAPH_FORMAT), GRAPH_FORMAT)
        records, settings = folder.records(), folder.settings
        stale = [record for name, record in records.items() if fingerprints.get(name) != record.fingerprint]
        gone = sorted(set(fingerprints) - set(records))
        sheets = [
            (sheet.source, sheet.fingerprint, [table.lines for table in sheet.workbook.tables])
            for sheet in folder.sheets()
        ]
        models = {version: read_card(path)["trained_at"] for version, path in model_folders(folder).items()}
        registry = ModelVersions.of(folder)
        hashes = {
            "sheet_fingerprint": digest(GRAPH_FORMAT, READING_VERSION, sheets, list(records), settings.columns),
            "models_fingerprint": digest(
                models, registry.current, registry.promoted, list(records), sheets if models else False
            ),
        }
        properties = {"format": GRAPH_FORMAT, "name": folder.path.name, "simulated": settings.simulated}

        if study.get("format") != GRAPH_FORMAT:
            with graph.transaction(write=True) as transaction:
                for constraint in cypher.statements("schema/constraints"):
                    transaction.run(constraint)
        # The hashes are cleared first, so that a sync killed among the samples still reloads the sheet and models.
        if stale or gone or state["staged"]:
            properties |= dict.fromkeys(hashes)
        if any(study.get(key) != value for key, value in properties.items()):
            graph.write("load/study", properties=properties)
        if state["staged"]:
            sweep(graph)
        for name in gone:
            unload(graph, name, sizes[name])
        load(graph, folder, stale, sizes)
        wanted, reloaded = overlay_fingerprints(folder, records), {record.name for record in stale}
        laid = {name: overlays for name, _, _, overlays in state["samples"] if name not in reloaded}
        load_overlays(graph, folder, [records[name] for name in records if laid.get(name) != wanted.get(name)], wanted)

        study |= properties
        key = "sheet_fingerprint"
        if study.get(key) != hashes[key]:
            in_graph = {row["id"]: row["fingerprints"] for row in graph.read("load/conditions")}
            rows = sheet_rows(graph, Conditions(folder, records, folder.sheet(list(records))), in_graph)
            graph.write("load/prune_classes", "load/sheet", "load/study", **rows, properties={key: hashes[key]})
        key = "models_fingerprint"
        if study.get(key) != hashes[key]:
            rows = {"models": model_rows(graph, folder), "strengths": strength_rows(graph, folder)}
            graph.write("load/models", "load/strengths", "load/study", **rows, properties={key: hashes[key]})
    return SyncReport([record.name for record in stale], gone)
