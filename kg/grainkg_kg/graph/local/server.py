"""Starting, sharing and stopping a study's private Neo4j."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from grainkg_kg._runtime.files import check_room, reporting_full_disk
from grainkg_kg._runtime.processes import DETACHED
from grainkg_kg.errors import DiskFull, GrainKGError, error_message
from grainkg_kg.graph.local.distribution import fetch_neo4j, find_java
from grainkg_kg.graph.local.home import Home, kill_tree
from grainkg_kg.graph.local.keeper import START_SECONDS
from grainkg_kg.progress import progress

USER = "neo4j"
_MIN_FREE_BYTES = 8 << 20  # a new database takes about half of this


class GraphUnavailable(GrainKGError):
    """Neo4j cannot be had or reached."""


class LocalServer:
    """A study's private Neo4j, which is run by a keeper process and shared by all commands."""

    def __init__(self, study: Path, idle_minutes: float) -> None:
        self.home = Home(study / ".graph")
        self._idle_seconds = 60 * idle_minutes
        self._keeper: subprocess.Popen[bytes] | None = None

    @property
    def address(self) -> str | None:
        """Return the server's address, or None if it is not running."""
        port = self.home.port()
        return f"bolt://127.0.0.1:{port}" if port else None

    @contextmanager
    def leased(self) -> Iterator[tuple[str, str]]:
        """Yield the server's address and password. It is started if need be, and does not stop meanwhile."""
        with ExitStack() as stack:
            with self._as_unavailable():
                self.home.prepare()
                stack.enter_context(self.home.lease())
                address = self._ready_address() or self._start()
                password = self.home.password_file.read_text("utf-8", "replace")
            yield address, password

    def launch(self) -> None:
        """Begin to start the server, without waiting for it."""
        with self._as_unavailable():
            self.home.prepare()
            if not self.home.has_keeper():
                self._spawn()

    def discard(self, address: str) -> None:
        """Give up the database of the server at this address. The next start makes a new one."""
        if self._ready_address() == address:  # not if it failed only because it was being stopped
            self.home.origin.unlink(missing_ok=True)

    def stop_if_full(self) -> None:
        """If the disk is full, kill the server and say so. After a failed write Neo4j needs a restart."""
        try:
            with suppress(OSError):  # the folder may have gone
                check_room(self.home.path, _MIN_FREE_BYTES)
        except DiskFull as error:
            if java := self.home.process("java"):
                kill_tree(java)  # an orderly stop would wait for a checkpoint that cannot be written
            raise GraphUnavailable(str(error)) from error

    def stop(self) -> bool:
        """Stop the server, and return whether it was running."""
        if not self.home.path.exists():
            return False
        running = self.home.has_keeper()
        while self.home.has_keeper():
            self.home.stop_request.touch()
            time.sleep(0.1)
        if orphan := self.home.process("java"):
            kill_tree(orphan)
        return running or bool(orphan)

    def _ready_address(self) -> str | None:
        stopping = self.home.stop_request.exists() or not self.home.is_intact()
        return None if stopping else self.address

    def _spawn(self) -> None:
        self.home.prepare()  # again, since it may have been deleted during a wait
        check_room(self.home.path, _MIN_FREE_BYTES)
        jars, java = fetch_neo4j(), find_java()
        self.home.failure.unlink(missing_ok=True)
        arguments = [str(value) for value in (self.home.path, java, jars, self._idle_seconds)]
        with (self.home.path / "keeper.log").open("wb") as log:
            command = [sys.executable, "-P", "-m", "grainkg_kg.graph.local.keeper", *arguments]
            # Not in the user's working folder, which Windows would then not let be renamed.
            self._keeper = subprocess.Popen(
                command, cwd=jars, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **DETACHED
            )

    def _start(self) -> str:
        self._keeper = None
        if not self.home.has_keeper():
            self._spawn()
        deadline = time.monotonic() + START_SECONDS + 90
        with progress("Starting Neo4j"):
            while not (address := self._ready_address()):
                if self._keeper and self._keeper.poll():
                    check_room(self.home.path, _MIN_FREE_BYTES)
                    failure = self.home.failure
                    raise GrainKGError(
                        failure.read_text("utf-8") if failure.exists() else f"see the logs in {self.home.path}"
                    )
                if time.monotonic() > deadline:
                    raise GrainKGError(f"another process holds {self.home.path}, but no server answers")
                if not (self._keeper and self._keeper.poll() is None) and not self.home.has_keeper():
                    self._spawn()
                time.sleep(0.1)
        return address

    @contextmanager
    def _as_unavailable(self) -> Iterator[None]:
        try:
            with reporting_full_disk(self.home.path):
                yield
        except DiskFull as error:
            raise GraphUnavailable(str(error)) from error
        except (GrainKGError, OSError) as error:
            raise GraphUnavailable(
                f"The local Neo4j cannot be had: {error_message(error)}. There are two other ways: in grainkg.toml set "
                "`graph` to the address of a server (bolt://HOST:7687), or to off, which leaves everything but Cypher "
                "working"
            ) from error
