"""A session with the study's Neo4j, wherever it runs."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import neo4j
from neo4j.exceptions import AuthError, DriverError, Neo4jError

import cypher
from kg.errors import GrainKGError
from kg.graph.local.server import USER, GraphUnavailable, LocalServer
from kg.study.folder import StudyFolder

# The driver logs what it is about to raise, and one message is enough.
logging.getLogger("neo4j").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Graph:
    """One study's part of a database. Every statement can use `$study`."""

    driver: neo4j.Driver
    database: str | None
    study: str

    def key(self, *parts: object) -> str:
        """The `grainkg_id` of a node."""
        return "/".join(map(str, (self.study, *parts)))

    def node(self, key: str, properties: dict[str, Any]) -> dict[str, Any]:
        return properties | {"grainkg_id": self.key(key), "study": self.study}

    @contextmanager
    def transaction(self, write: bool = False, timeout: float | None = None) -> Iterator[neo4j.Transaction]:
        mode = neo4j.WRITE_ACCESS if write else neo4j.READ_ACCESS
        with (
            self.driver.session(
                database=self.database,
                default_access_mode=mode,
                bookmark_manager=self.driver.execute_query_bookmark_manager,
            ) as session,
            session.begin_transaction(timeout=timeout) as transaction,
        ):
            yield transaction

    def read(self, name: str, **parameters: Any) -> list[neo4j.Record]:
        with self.transaction() as transaction:
            return list(transaction.run(cypher.statement(name), parameters, study=self.study))

    def write(self, *names: str, **parameters: Any) -> None:
        """Run the statements of these files, all or none."""
        with self.transaction(write=True) as transaction:
            for text in (text for name in names for text in cypher.statements(name)):
                used = {key: value for key, value in parameters.items() if f"${key}" in text}
                transaction.run(text, used, study=self.study).consume()


def local_server(folder: StudyFolder) -> LocalServer:
    return LocalServer(folder.path, folder.settings.idle_minutes)


@contextmanager
def connect(folder: StudyFolder) -> Iterator[Graph]:
    settings = folder.settings
    if settings.graph == "off":
        raise GrainKGError("Cypher needs Neo4j, and this study's graph is off. Turn it on: `grainkg graph use local`")
    with ExitStack() as stack:
        if settings.graph == "local":
            address, password = stack.enter_context(local_server(folder).leased())
            user, database = USER, "neo4j"
        else:
            address, password = settings.graph, os.environ.get("NEO4J_PASSWORD", "")
            user, database = os.environ.get("NEO4J_USERNAME", USER), os.environ.get("NEO4J_DATABASE", "")
        try:
            driver = neo4j.GraphDatabase.driver(
                address,
                auth=(user, password) if password else None,
                connection_timeout=5,
                connection_acquisition_timeout=10,
                notifications_min_severity="OFF",
                telemetry_disabled=True,
            )
            yield Graph(stack.enter_context(driver), database or None, settings.id)
        except AuthError as error:
            raise GraphUnavailable(
                f"Neo4j at {address} refused the user {user!r}. Set NEO4J_USERNAME and NEO4J_PASSWORD"
            ) from error
        except DriverError as error:
            cause = str(error).splitlines()[0]
            raise GraphUnavailable(f"Neo4j at {address} does not answer ({cause}). Is it running?") from error
        except Neo4jError as error:
            raise GrainKGError(f"Neo4j: {error.message}") from error
