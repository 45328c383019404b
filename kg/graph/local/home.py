"""The server's folder, through which its keeper and its users talk to each other."""

import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock, Timeout

from kg.files import write_text


class Home:
    """Only its owner can enter it. All of it can be rebuilt from the study."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.database = path / "neo4j"
        self.password_file = path / "password"
        self.state_file = path / "server.json"
        self.stop_request = path / "stop"
        self.last_used = path / "last-used"
        self.failure = path / "failure.txt"
        self.log = path / "server.log"

    def prepare(self) -> None:
        self.path.mkdir(mode=0o700, exist_ok=True)
        self.path.chmod(0o700)  # unzipping forgets the mode
        (self.path / "leases").mkdir(exist_ok=True)
        (self.path / ".gitignore").write_text("*\n")

    def control(self) -> FileLock:
        """Held while a lease begins or ends, and while the keeper decides to stop."""
        return FileLock(self.path / "control.lock")

    def keeper_lock(self, timeout: float) -> FileLock:
        """Held by the keeper for as long as it lives."""
        return FileLock(self.path / "keeper.lock", timeout=timeout)

    def has_keeper(self) -> bool:
        try:
            with self.keeper_lock(0):
                return False
        except Timeout:
            return True

    @contextmanager
    def lease(self) -> Iterator[None]:
        """Keep the server from stopping for idleness. A lease ends with its process, even on a kill."""
        lock = FileLock(self.path / "leases" / uuid.uuid4().hex)
        with self.control():
            lock.acquire()
        try:
            yield
        finally:
            with self.control():
                self.last_used.touch()
                lock.release()

    def is_leased(self) -> bool:
        """Needs the control lock."""
        for path in (self.path / "leases").iterdir():
            try:
                FileLock(path, timeout=0).acquire().lock.release()
            except Timeout:
                return True
            path.unlink(missing_ok=True)
        return False

    def publish(self, keeper: psutil.Process, java: psutil.Process, port: int | None) -> None:
        """`port` is None while the server starts or stops."""
        processes = {"keeper": [keeper.pid, keeper.cmdline()], "java": [java.pid, java.cmdline()]}
        write_text(self.state_file, json.dumps({"home": str(self.path), "port": port, **processes}))

    def port(self) -> int | None:
        """The port, if the server is ready."""
        return self._state().get("port") if self.process("keeper") and self.process("java") else None

    def process(self, role: str) -> psutil.Process | None:
        """The `keeper` or `java` process. A copied study, or a process number used again, gives None."""
        if role in (state := self._state()):
            with suppress(psutil.Error):
                process = psutil.Process(state[role][0])
                if process.cmdline() == state[role][1] and any(str(self.path) in word for word in state[role][1]):
                    return process
        return None

    def _state(self) -> dict[str, Any]:
        with suppress(OSError, ValueError):
            if (state := json.loads(self.state_file.read_text()))["home"] == str(self.path):
                return dict(state)
        return {}
