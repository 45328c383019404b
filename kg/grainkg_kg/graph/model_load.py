"""Writing a study's models to the graph. A version's predictions are written once, when it is new."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from grainkg_kg._runtime.files import digest
from grainkg_kg.errors import DamagedFileError, MissingFileError, counted
from grainkg_kg.graph.batches import delete_in_batches, delete_nodes, write_in_batches
from grainkg_kg.graph.connection import Graph
from grainkg_kg.graph.sheet_rows import HASH, condition_key
from grainkg_kg.progress import progress
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.model_versions import ModelVersions
from grainkg_kg.study.models import HELD_OUT, read_card
from grainkg_kg.study.records import read_table


class LoadedModel(NamedTuple):
    """A model's node in the graph. It has no `fingerprint` until all its predictions are there."""

    node: str
    fingerprint: str | None
    is_current: bool


class ModelLoad:
    """What the graph's models lack, beside those of the folder."""

    def __init__(self, graph: Graph, folder: StudyFolder, in_graph: Mapping[int, LoadedModel]) -> None:
        self._graph, self._folder, self._in_graph = graph, folder, in_graph
        self._registry = registry = ModelVersions.of(folder)
        # With the size of its predictions, so that a version is loaded again when a late or cut file is whole.
        sizes = {version: _size_of(path / HELD_OUT) for version, path in registry.versions.items()}
        self._fingerprints = {
            version: digest(summary, sizes[version]) for version, summary in registry.summaries.items()
        }
        self.are_loaded = self._wanted() == {version: model[1:] for version, model in in_graph.items()}
        self.strengths_fingerprint = self._fingerprints.get(registry.calibrated or 0)

    def write(self, unplaced: Collection[str]) -> None:
        """Load and delete versions. Of the others, attach anew only the predictions for the `unplaced` names."""
        graph, in_graph, versions = self._graph, self._in_graph, self._registry.versions
        delete_nodes(graph, [model.node for version, model in in_graph.items() if version not in versions])
        loaded = {n for n, model in in_graph.items() if n in versions and model.fingerprint == self._fingerprints[n]}
        if new := [version for version in versions if version not in loaded]:
            with progress(f"Loading {counted(len(new), 'model')} into Neo4j", len(new)) as advance:
                for version in new:
                    self._load(version)
                    advance()
        for version in self._knowing(unplaced, loaded):
            rows = self._predictions(version, unplaced)
            names = sorted({row["sample"] for row in rows})
            write_in_batches(graph, "load/models/unplace", names, id=self._id(version))
            write_in_batches(graph, "load/models/predictions", rows, id=self._id(version))
        current = self._registry.current
        moved = [version for version in loaded if in_graph[version].is_current != (version == current)]
        write_in_batches(graph, "load/models/nodes", map(self._node, moved))

    def write_strengths(self) -> None:
        """Attach the strengths of the newest calibrated model in use. With no alloy named, they are the study's."""
        graph, version, rows = self._graph, self._registry.calibrated, []
        delete_nodes(graph, [row["node"] for row in graph.read("load/models/families")])
        for strength in read_card(self._registry.versions[version])["calibration"]["strengths"] if version else ():
            alloy, name = strength.pop("alloy"), strength.pop("family")
            family = graph.node_properties(f"family/{name}", {"name": name})
            rows.append({"alloy": alloy, "family": family, "properties": strength | {"model": version}})
        write_in_batches(graph, "load/models/strengths", rows)

    def _wanted(self) -> dict[int, tuple[str, bool]]:
        current = self._registry.current
        return {version: (fingerprint, version == current) for version, fingerprint in self._fingerprints.items()}

    def _id(self, version: int) -> str:
        return self._graph.node_id(f"model/{version}")

    def _node(self, version: int) -> dict[str, Any]:
        summary = self._registry.summaries[version]
        properties = {key: summary[key] for key in ("name", "targets", "trained_at", "simulated")}
        properties |= {"version": version, "current": version == self._registry.current}
        return self._graph.node_properties(f"model/{version}", properties | {HASH: self._fingerprints[version]})

    def _load(self, version: int) -> None:
        graph, node = self._graph, self._node(version)
        graph.write("load/models/nodes", rows=[node | {HASH: None}])
        if old := self._in_graph.get(version):
            delete_in_batches(graph, "load/delete/predictions", [old.node])
        try:
            write_in_batches(graph, "load/models/predictions", self._predictions(version), id=self._id(version))
        except (DamagedFileError, MissingFileError) as fault:
            self._folder.warn_of({self._registry.versions[version]: fault})
        graph.write("load/models/nodes", rows=[node])

    def _knowing(self, names: Collection[str], versions: Collection[int]) -> list[int]:
        """List those of the versions that have a prediction for any of these names."""
        if not names:
            return []
        files = {path / HELD_OUT: version for version, path in self._registry.versions.items()}
        known = self._folder.index("predicted", _predicted_names).of(files).sound
        lines = [f"\n{name}\n" for name in names]
        return [
            files[path]
            for path, text in known.items()
            if files[path] in versions and (len(lines) > 100 or any(line in text for line in lines))
        ]

    def _predictions(self, version: int, only: Collection[str] | None = None) -> list[dict[str, Any]]:
        kind, rows = self._registry.summaries[version]["kind"], []
        if kind == "per-grain":
            return []
        table = read_table(self._registry.versions[version] / HELD_OUT)[0]
        if only is not None:
            is_named = pc.is_in(table["sample"], pa.array(only, table["sample"].type))
            if kind == "table":
                conditions = [
                    name.removeprefix(condition_key("")) for name in only if name.startswith(condition_key(""))
                ]
                is_named = pc.or_(is_named, pc.is_in(table["condition"], pa.array(conditions, table["condition"].type)))
            table = table.filter(is_named)
        for row in table.to_pylist():
            sample, condition = row.pop("sample"), None
            if kind == "table":  # its row may have no map. The condition may have been renamed since the training
                condition = self._graph.node_id(condition_key(self._condition_of.get(sample, row.pop("condition"))))
            known = {key: value for key, value in row.items() if value is not None and value == value}
            rows.append({"sample": sample, "condition": condition, "properties": known})
        return rows

    @cached_property
    def _condition_of(self) -> dict[str, str]:
        sheet = self._folder.sheet(list(self._folder.records()))
        return dict(zip(sheet.specimen.tolist(), sheet.condition.tolist(), strict=True))


def _size_of(path: Path) -> int:
    with suppress(FileNotFoundError):
        return path.stat().st_size
    return 0


def _predicted_names(held_out: Path) -> str:
    """Return the samples and conditions that a model has predictions for, as one text, which is quick to load."""
    table = read_table(held_out)[0]
    conditions = table["condition"].unique().to_pylist() if "condition" in table.column_names else []
    return "\n".join(["", *table["sample"].unique().to_pylist(), *map(condition_key, conditions), ""])
