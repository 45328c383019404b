"""Bringing the graph up to date with the folder, by content hash. An interrupted sync is simply run again."""

import uuid
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, TypeVar

from neo4j.exceptions import Neo4jError

import grainkg_cypher as cypher
from grainkg_kg._runtime.files import digest
from grainkg_kg.errors import GrainKGError
from grainkg_kg.graph.connection import Graph, connect
from grainkg_kg.graph.load import load, sweep, unload
from grainkg_kg.graph.model_load import LoadedModel, ModelLoad
from grainkg_kg.graph.overlays import load_overlays
from grainkg_kg.graph.sheet_load import load_sheet
from grainkg_kg.study.conditions import Conditions
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.overlays import overlay_fingerprints
from grainkg_kg.study.settings import check_format
from grainkg_kg.study.sheets import READING_VERSION, short_names

GRAPH_FORMAT = 3

_MOST_READS = 8
_Result = TypeVar("_Result")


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


def read_synced(folder: StudyFolder, read: Callable[[Graph], _Result]) -> _Result:
    """Read from the graph when it is up to date. No lock is held, so a read that a sync overlapped is made again."""
    with connect(folder) as graph:
        for _ in range(_MOST_READS):
            revision = _sync(graph, folder)[1]
            try:
                result = read(graph)
            except (GrainKGError, Neo4jError):
                if _revision(graph) == revision:
                    raise
            else:
                if _revision(graph) == revision:
                    return result
    raise GrainKGError("the study kept changing while the query ran. Try again when the other commands have ended")


def sync(graph: Graph, folder: StudyFolder) -> SyncReport:
    """Load what the folder has and the graph lacks, and take out what the folder no longer has."""
    return _sync(graph, folder)[0]


def _sync(graph: Graph, folder: StudyFolder) -> tuple[SyncReport, str]:
    """Also return the graph's revision. The study's lock is taken only if there is something to write."""
    if (plan := _Plan(graph, folder)).is_empty:
        return SyncReport([], []), plan.study["revision"]
    with folder.locked():
        if not (plan := _Plan(graph, folder)).is_empty:
            plan.carry_out()
    return SyncReport([record.name for record in plan.stale], plan.gone), plan.study["revision"]


def _revision(graph: Graph) -> str | None:
    revision: str | None = graph.read("load/revision")[0]["revision"]
    return revision


class _Plan:
    """How the graph differs from the folder."""

    def __init__(self, graph: Graph, folder: StudyFolder) -> None:
        self._graph, self._folder, settings = graph, folder, folder.settings
        state = graph.read("load/state")[0]
        self.study: dict[str, Any] = next(iter(state["study"]), {})
        check_format("graph", self.study.get("format", GRAPH_FORMAT), GRAPH_FORMAT)
        self._records = records = folder.records()
        self._has_staged, self._has_models = state["staged"], bool(state["models"])

        fingerprints = {name: fingerprint for name, fingerprint, _, _ in state["samples"]}
        self._sizes = {name: size or 0 for name, _, size, _ in state["samples"]}
        self.stale = [record for name, record in records.items() if fingerprints.get(name) != record.fingerprint]
        self.gone = sorted(fingerprints.keys() - records.keys())
        self._overlays, reloaded = overlay_fingerprints(folder, records), {record.name for record in self.stale}
        laid = {name: overlays for name, _, _, overlays in state["samples"] if name not in reloaded}
        self._to_overlay = [record for name, record in records.items() if laid.get(name) != self._overlays.get(name)]

        self._models = ModelLoad(graph, folder, {version: LoadedModel(*rest) for version, *rest in state["models"]})
        stored = folder.sheets()
        names = short_names([sheet.source for sheet in stored])
        sheets = (
            names,
            settings.maps,
            [(sheet.fingerprint, [table.lines for table in sheet.workbook.tables]) for sheet in stored],
        )
        self._wanted = {
            "format": GRAPH_FORMAT,
            "name": folder.path.name,
            "simulated": settings.simulated,
            "sheet_fingerprint": digest(GRAPH_FORMAT, READING_VERSION, sheets, list(records), settings.columns),
            "strengths_fingerprint": digest(self._models.strengths_fingerprint, sheets),
        }
        differs = self.stale or self.gone or self._has_staged or self._to_overlay or not self._models.are_loaded
        self.is_empty = "revision" in self.study and not (differs or any(map(self._differs, self._wanted)))

    def carry_out(self) -> None:
        """Write the differences. Each hash is set after what it stands for, so a killed sync loses nothing."""
        graph, folder = self._graph, self._folder
        if self._differs("format"):
            with graph.transaction(write=True) as transaction:
                for constraint in cypher.statements("schema/constraints"):
                    transaction.run(constraint)
        self._set("format", "name", "simulated", revision=None, models_fingerprint=None)
        if self.stale or self.gone or self._has_staged:
            self._set(sheet_fingerprint=None)
            self._unplace({*self.gone, *(record.name for record in self.stale if record.name not in self._sizes)})
        if self._has_staged:
            sweep(graph)
        for name in self.gone:
            unload(graph, name, self._sizes[name])
        load(graph, folder, self.stale, self._sizes)
        load_overlays(graph, folder, self._to_overlay, self._overlays)
        if self._differs("sheet_fingerprint"):
            self._set(sheet_fingerprint=None)
            if self._differs("strengths_fingerprint"):
                self._set(strengths_fingerprint=None)
            load_sheet(graph, Conditions(folder, self._records, folder.sheet(list(self._records))), self._unplace)
            graph.write("load/prune_classes")
            self._set("sheet_fingerprint")
        self._models.write(self.study.get("unplaced") or [])
        if self._differs("strengths_fingerprint"):
            self._set(strengths_fingerprint=None)
            self._models.write_strengths()
        self._set("strengths_fingerprint", unplaced=None, revision=uuid.uuid4().hex)

    def _differs(self, key: str) -> bool:
        return self.study.get(key) != self._wanted[key]

    def _set(self, *done: str, **values: Any) -> None:
        """Give the study's node these values, and the wanted ones of the properties that are `done`."""
        properties = {key: self._wanted[key] for key in done} | values
        if any(self.study.get(key) != value for key, value in properties.items()):
            self._graph.write("load/study", properties=properties)
            self.study |= properties

    def _unplace(self, names: Collection[str]) -> None:
        """Note, before they change, the samples and rows whose predictions have to be attached anew."""
        if names and self._has_models:
            self._set(unplaced=sorted({*names, *(self.study.get("unplaced") or [])}))
