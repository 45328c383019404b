"""The Neo4j behind a study, as users see it."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from grainkg_kg.errors import GrainKGError
from grainkg_kg.graph.connection import connect, local_server
from grainkg_kg.graph.local.server import USER, GraphUnavailable
from grainkg_kg.graph.parameters import resolve
from grainkg_kg.graph.sync import SyncReport, sync
from grainkg_kg.study.folder import SETTINGS_FILE, StudyFolder
from grainkg_kg.study.settings import change_setting


class StudyGraph:
    """Get one from `Study.graph`."""

    def __init__(self, folder: StudyFolder) -> None:
        self._folder = folder

    @property
    def off(self) -> bool:
        return self._folder.settings.graph == "off"

    def sync(self) -> SyncReport:
        """Bring the graph up to date with the folder. Everything that reads the graph does so first."""
        with connect(self._folder) as graph:
            return sync(graph, self._folder)

    def launch(self) -> None:
        """Begin to start a local server, and return at once. If it cannot be had, its next use says why."""
        if self._folder.settings.graph == "local":
            with suppress(GraphUnavailable):
                local_server(self._folder).launch()

    def stop(self) -> bool:
        """Stop the local server. Returns whether it was running."""
        return local_server(self._folder).stop()

    def use(self, where: str) -> None:
        """Keep the graph elsewhere: "local", "off" or an address."""
        change_setting(self._folder.path / SETTINGS_FILE, "graph", where)
        if self._folder.settings.graph != "local":
            self.stop()

    def for_browser(self, cypher: str, parameters: Mapping[str, Any] | None = None) -> str:
        """A query, or one of the library by its name, under lines that set its parameters in Neo4j Browser."""
        text, values = resolve(self._folder, cypher, parameters or {})
        if odd := [name for name in values if not name.isidentifier()]:
            raise GrainKGError(f"{odd[0]!r} is not a parameter's name")
        values = {"study": self._folder.settings.id} | values
        return "".join(f":param {name} => {json.dumps(value)};\n" for name, value in values.items()) + text

    def status(self) -> dict[str, Any]:
        """Where the graph is and whether it answers. A local server is not started."""
        settings, server = self._folder.settings, local_server(self._folder)
        about = {"graph": settings.graph, "study_id": settings.id, "running": False}
        if settings.graph == "local" and (address := server.address):
            password = str(server.home.password_file)
            return about | {"running": True, "address": address, "user": USER, "password_file": password}
        if settings.graph in ("local", "off"):
            return about
        with connect(self._folder) as graph:
            graph.driver.verify_connectivity()
        return about | {"running": True, "address": settings.graph}
