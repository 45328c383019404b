"""A study's contents at one moment, which the report and the dashboard both start from."""

from functools import cached_property
from typing import Any

from grainkg.graph import StudyGraph
from grainkg.model import Model
from grainkg.versions import Versions
from grainkg_kg.study.conditions import Conditions
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.model_versions import ModelVersions
from grainkg_kg.study.status import status


class Snapshot:
    """A study's settings, sample records and sheet, read once. Nothing here needs Neo4j."""

    def __init__(self, folder: StudyFolder) -> None:
        self.folder = folder
        self.settings = folder.settings
        self.records = folder.records()
        self.sheet = folder.sheet(list(self.records))
        self.versions = Versions(folder, StudyGraph(folder))
        self.simulated = self.settings.simulated
        self.measured_columns = self.sheet.columns("measured")
        self.is_empty = not (self.records or self.sheet.roles)

    @cached_property
    def status(self) -> dict[str, Any]:
        """The counts, warnings and notices that `Study.status` returns."""
        return status(self.folder)

    @cached_property
    def conditions(self) -> Conditions:
        """The pooled maps and the test results of every condition."""
        return Conditions(self.folder, self.records, self.sheet)

    @cached_property
    def models(self) -> dict[int, Model]:
        """The saved models by version, newest first."""
        return {
            version: Model(path, self.folder)
            for version, path in reversed(ModelVersions.of(self.folder).versions.items())
        }
