"""Bringing the graph up to date with the folder, by content hash. An interrupted sync is simply run again."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import cypher
from kg.files import digest
from kg.graph.connection import Graph
from kg.graph.model_rows import model_rows
from kg.graph.sample_rows import sample_rows
from kg.graph.sheet_rows import sheet_rows
from kg.progress import progress
from kg.study.folder import StudyFolder
from kg.study.models import model_folders, read_card
from kg.study.records import Record
from kg.study.registry import Registry
from kg.study.settings import check_format

GRAPH_FORMAT = 1


@dataclass(frozen=True)
class SyncReport:
    loaded: list[str]
    removed: list[str]


def sync(graph: Graph, folder: StudyFolder) -> SyncReport:
    with folder.locked():
        state = graph.read("load/state")[0]
        study: dict[str, Any] = next(iter(state["study"]), {})
        held = dict(state["samples"])
        check_format("graph", study.get("format", GRAPH_FORMAT), GRAPH_FORMAT)
        records, settings = folder.records(), folder.settings
        stale = [record for name, record in records.items() if held.get(name) != record.fingerprint]
        gone = sorted(set(held) - set(records))
        sheets = [cells.to_dict("list") for cells in folder.sheets().values()]
        models = {version: read_card(path)["trained_at"] for version, path in model_folders(folder).items()}
        wanted = {
            "sheet_fingerprint": digest(sheets, list(records), settings.columns),
            "models_fingerprint": digest(models, Registry.of(folder).current, list(records)),
        }
        about = {"format": GRAPH_FORMAT, "name": folder.path.name, "simulated": settings.simulated}

        if not study:
            with graph.transaction(write=True) as transaction:
                for constraint in cypher.statements("schema/constraints"):
                    transaction.run(constraint)
        if stale or gone:  # forgotten first, so that a sync killed among the samples still redoes what hangs on them
            about |= dict.fromkeys(wanted)
        if any(study.get(key) != value for key, value in about.items()):
            graph.write("load/study", properties=about)
        for name in gone:
            graph.write("load/clear_grains", "load/remove_sample", id=graph.key(name))
        _load(graph, folder, stale, set(held))

        study |= about
        if study.get(key := "sheet_fingerprint") != wanted[key]:
            rows = sheet_rows(graph, folder.sheet(list(records)))
            graph.write("load/prune_classes", "load/sheet", "load/study", **rows, properties={key: wanted[key]})
        if study.get(key := "models_fingerprint") != wanted[key]:
            graph.write("load/models", "load/study", models=model_rows(graph, folder), properties={key: wanted[key]})
    return SyncReport([record.name for record in stale], gone)


def _load(graph: Graph, folder: StudyFolder, records: list[Record], held: set[str]) -> None:
    """One transaction a sample. The next sample's rows are made while the server works on this one's."""
    if not records:
        return

    def rows(record: Record) -> dict[str, Any]:
        return sample_rows(graph, record, folder.load(record.name))

    with (
        progress(f"Loading {len(records):,} samples into Neo4j", len(records)) as advance,
        ThreadPoolExecutor(1) as pool,
    ):
        coming: Future[dict[str, Any]] = pool.submit(rows, records[0])
        for number, record in enumerate(records, 1):
            ready = coming.result()
            if number < len(records):
                coming = pool.submit(rows, records[number])
            clear = ["load/clear_grains"] if record.name in held else []
            graph.write(*clear, "load/sample", id=graph.key(record.name), rows=ready)
            advance()
