"""The Neo4j behind a study, as users see it."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from grainkg_kg.errors import GrainKGError
from grainkg_kg.graph.connection import connect, local_server
from grainkg_kg.graph.local.server import USER, GraphUnavailable
from grainkg_kg.graph.parameters import resolve_query
from grainkg_kg.graph.sync import SyncReport, sync
from grainkg_kg.study.folder import StudyFolder


class StudyGraph:
    """The Neo4j graph of a study, which is `Study.graph`.

    The graph is a copy of the study's folder, and can always be rebuilt from it. `Study.query` reads it.
    """

    def __init__(self, folder: StudyFolder) -> None:
        self._folder = folder

    @property
    def off(self) -> bool:
        """Whether the study has no graph. Everything but Cypher works without one."""
        return self._folder.settings.graph == "off"

    def sync(self) -> SyncReport:
        """Bring the graph up to date with the folder, starting a local server if need be.

        Everything that reads the graph does this first, so it is only needed before using another Neo4j client.

        Returns
        -------
        report
            The names of the samples that were `loaded` and `removed`.
        """
        with connect(self._folder) as graph:
            return sync(graph, self._folder)

    def launch(self) -> None:
        """Begin to start a local server, and return at once. If it cannot be had, its next use says why."""
        if self._folder.settings.graph == "local":
            with suppress(GraphUnavailable):
                local_server(self._folder).launch()

    def stop(self) -> bool:
        """Stop the local server, which otherwise stops after the study's `idle_minutes` unused.

        Returns
        -------
        was_running
            Whether there was a server to stop.
        """
        return local_server(self._folder).stop()

    def use(self, where: str) -> None:
        """Change where the graph is kept. The new place is filled when it is next read.

        Parameters
        ----------
        where
            "local" for a private server that grainkg runs, "off" for no graph, or an address such as
            "bolt://localhost:7687". For an address, set the variables NEO4J_USERNAME and NEO4J_PASSWORD.
        """
        self._folder.change_settings(graph=where)
        if self._folder.settings.graph != "local":
            self.stop()

    def for_browser(self, cypher: str, parameters: Mapping[str, Any] | None = None) -> str:
        """Write out a query for pasting into Neo4j Browser, without running it.

        Parameters
        ----------
        cypher
            The Cypher, or the name of a query of the library.
        parameters
            The value of each `$name` in the query. `$study` is always set.

        Returns
        -------
        text
            A `:param` line for each parameter, and then the query.
        """
        text, values = resolve_query(self._folder, cypher, parameters or {})
        if invalid := [name for name in values if not name.isidentifier()]:
            raise GrainKGError(f"{invalid[0]!r} is not a parameter's name")
        values = {"study": self._folder.settings.id} | values
        return "".join(f":param {name} => {json.dumps(value)};\n" for name, value in values.items()) + text

    def status(self) -> dict[str, Any]:
        """Say where the graph is and whether it answers. A local server is not started.

        Returns
        -------
        status
            `graph` (the setting), `study_id` (the value of `$study`) and `running`. A running server also has its
            `address`, and a local one its `user` and `password_file`.

        Raises
        ------
        GrainKGError
            If the graph is at an address where no server answers.
        """
        settings, server = self._folder.settings, local_server(self._folder)
        status = {"graph": settings.graph, "study_id": settings.id, "running": False}
        if settings.graph == "local" and (address := server.address):
            password_file = str(server.home.password_file)
            return status | {"running": True, "address": address, "user": USER, "password_file": password_file}
        if settings.graph in ("local", "off"):
            return status
        with connect(self._folder) as graph:
            graph.driver.verify_connectivity()
        return status | {"running": True, "address": settings.graph}
