"""A session with the study's Neo4j, wherever it runs."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import neo4j
from neo4j.exceptions import AuthError, DatabaseError, DatabaseUnavailable, DriverError, Neo4jError

import grainkg_cypher as cypher
from grainkg_kg.errors import GrainKGError
from grainkg_kg.graph.local.server import USER, GraphUnavailable, LocalServer
from grainkg_kg.study.folder import StudyFolder

# The driver logs what it is about to raise, and one message is enough.
logging.getLogger("neo4j").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Graph:
    """One study's part of a database. Every statement can use `$study`."""

    driver: neo4j.Driver
    database: str | None
    study: str

    def node_id(self, *parts: object) -> str:
        """Return the `grainkg_id` of this study's node with this name."""
        return "/".join(map(str, (self.study, *parts)))

    def node_properties(self, key: str, properties: dict[str, Any]) -> dict[str, Any]:
        """Return a node's properties with its `grainkg_id` and `study` added."""
        return properties | {"grainkg_id": self.node_id(key), "study": self.study}

    @contextmanager
    def transaction(
        self, write: bool = False, timeout: float | None = None, with_remarks: bool = False
    ) -> Iterator[neo4j.Transaction]:
        """Open a transaction. `timeout` is in seconds, and `with_remarks` asks for Neo4j's warnings."""
        mode = neo4j.WRITE_ACCESS if write else neo4j.READ_ACCESS
        with (
            self.driver.session(
                database=self.database,
                default_access_mode=mode,
                notifications_min_severity="WARNING" if with_remarks else "OFF",
                bookmark_manager=self.driver.execute_query_bookmark_manager,
            ) as session,
            session.begin_transaction(timeout=timeout) as transaction,
        ):
            yield transaction

    def read(self, name: str, **parameters: Any) -> list[neo4j.Record]:
        """Run the statement in a Cypher file, such as `load/state`, and return its records."""
        with self.transaction() as transaction:
            return list(transaction.run(cypher.statement(name), parameters, study=self.study))

    def write(self, *names: str, **parameters: Any) -> None:
        """Run the statements of these files, all or none."""
        with self.transaction(write=True) as transaction:
            for name in names:
                for text in cypher.statements(name):
                    used = {key: value for key, value in parameters.items() if f"${key}" in text}
                    transaction.run(text, used, study=self.study).consume()


def local_server(folder: StudyFolder) -> LocalServer:
    """Return the study's private server, without starting it."""
    return LocalServer(folder.path, folder.settings.idle_minutes)


@contextmanager
def connect(folder: StudyFolder) -> Iterator[Graph]:
    """Open the study's graph, starting its local server if need be. It is not brought up to date."""
    settings = folder.settings
    if settings.graph == "off":
        raise GrainKGError("Cypher needs Neo4j, and this study's graph is off. Set `graph` to local in grainkg.toml")
    with _connect_local(folder) if settings.graph == "local" else _connect_remote(folder) as graph:
        yield graph


@contextmanager
def _connect_remote(folder: StudyFolder) -> Iterator[Graph]:
    settings, user = folder.settings, os.environ.get("NEO4J_USERNAME", USER)
    address = settings.graph
    try:
        with _driver(address, user, os.environ.get("NEO4J_PASSWORD", "")) as driver:
            yield Graph(driver, os.environ.get("NEO4J_DATABASE") or None, settings.id)
    except AuthError as error:
        raise GraphUnavailable(
            f"Neo4j at {address} refused the user {user!r}. Set NEO4J_USERNAME and NEO4J_PASSWORD"
        ) from error
    except DriverError as error:
        raise GraphUnavailable(f"Neo4j at {address} does not answer ({_cause(error)}). Is it running?") from error
    except Neo4jError as error:
        error_type = GraphUnavailable if _is_broken(error) else GrainKGError
        raise error_type(f"Neo4j: {error.message}") from error


@contextmanager
def _connect_local(folder: StudyFolder) -> Iterator[Graph]:
    """Connect to the local server. One that has just died, or whose database does not open, is replaced first."""
    with ExitStack() as stack:
        try:
            graph = stack.enter_context(_try_local(folder))
        except _ServerFailed:
            graph = stack.enter_context(_try_local(folder))
        yield graph


class _ServerFailed(GraphUnavailable):
    """The local server failed, and another may do better."""


@contextmanager
def _try_local(folder: StudyFolder) -> Iterator[Graph]:
    server = local_server(folder)
    with server.leased() as (address, password):
        try:
            with _driver(address, USER, password) as driver:
                graph = Graph(driver, "neo4j", folder.settings.id)
                with graph.transaction() as transaction:
                    transaction.run("RETURN 1").consume()  # Neo4j starts even if the database does not
                yield graph
        except (DriverError, Neo4jError) as error:
            server.stop_if_full()
            if isinstance(error, DriverError):
                raise _ServerFailed(f"The local Neo4j stopped answering ({_cause(error)}). Try again") from error
            if not (_is_broken(error) or isinstance(error, AuthError)):
                raise GrainKGError(f"Neo4j: {error.message}") from error
            server.discard(address)
            raise _ServerFailed(
                f"The local database failed ({_cause(error)}). Try again, and it is rebuilt from the study"
            ) from error


def _driver(address: str, user: str, password: str) -> neo4j.Driver:
    return neo4j.GraphDatabase.driver(
        address,
        auth=(user, password) if password else None,
        connection_timeout=5,
        connection_acquisition_timeout=10,
        notifications_min_severity="OFF",
        telemetry_disabled=True,
    )


def _is_broken(error: Neo4jError) -> bool:
    """Return whether the database is at fault, and not the request."""
    return isinstance(error, DatabaseError | DatabaseUnavailable) or "DatabaseNotFound" in (error.code or "")


def _cause(error: DriverError | Neo4jError) -> str:
    root: BaseException = error
    while root.__cause__:
        root = root.__cause__
    if isinstance(root, OSError):
        return root.strerror or str(root)
    return str(error.message if isinstance(error, Neo4jError) else error).partition("\n")[0].rstrip(":")
