"""The server's folder, through which its keeper and its users talk to each other."""

import json
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock, Timeout

from grainkg_kg._runtime.files import delete, digest, write_text


class Home:
    """The folder `.graph` of a study. Only its owner can enter it, and all of it can be rebuilt from the study."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.database = path / "neo4j"
        self.origin = self.database / "origin"  # without it the server ends, and the next one starts afresh
        self.seal = self.database / "seal"
        self.password_file = path / "password"
        self.state_file = path / "server.json"
        self.stop_request = path / "stop"
        self.last_used = path / "last-used"
        self.failure = path / "failure.txt"
        self.log = path / "server.log"

    def prepare(self) -> None:
        """Make the folder, and make it private."""
        self.path.mkdir(mode=0o700, exist_ok=True)
        self.path.chmod(0o700)  # unzipping forgets the mode
        (self.path / "leases").mkdir(exist_ok=True)
        if not (ignore := self.path / ".gitignore").exists():
            write_text(ignore, "*\n")

    def identity(self) -> bytes:
        """Return what `origin` should hold. The password's change time tells a copy, even one in the same place."""
        return digest(str(self.path), self.password_file.stat().st_ctime_ns).encode()

    def data_digest(self) -> bytes:
        """Return a hash of the database's files, which `seal` holds while the server is stopped."""
        files = {str(path): path.stat() for path in (self.database / "data").rglob("*") if path.is_file()}
        return digest({name: (stat.st_size, stat.st_mtime_ns) for name, stat in files.items()}).encode()

    def is_intact(self) -> bool:
        """Return whether the database was made here, with the password that is here."""
        with suppress(OSError):
            return self.origin.read_bytes() == self.identity()
        return False

    def is_reusable(self) -> bool:
        """Return whether it is intact, and unchanged since it stopped. After a crash Neo4j mends it by itself."""
        return self.is_intact() and (not self.seal.exists() or self.seal.read_bytes() == self.data_digest())

    def control_lock(self) -> FileLock:
        """Return the lock that is held while a lease begins, and while the keeper decides to stop."""
        return FileLock(self.path / "control.lock")

    def keeper_lock(self, timeout: float) -> FileLock:
        """Return the lock that the keeper holds for as long as it lives."""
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
        with self.control_lock():
            lock.acquire()
        try:
            yield
        finally:
            with suppress(OSError):  # the folder may have gone
                os.utime(self.last_used)
            lock.release()

    def is_leased(self) -> bool:
        """Return whether any lease is held, and delete the ended ones. The caller must hold the control lock."""
        for path in (self.path / "leases").iterdir():
            try:
                FileLock(path, timeout=0).acquire().lock.release()
            except Timeout:
                return True
            path.unlink(missing_ok=True)
        return False

    def publish(self, port: int | None, **running: psutil.Process) -> None:
        """Record the running processes and the port, which is None while the server starts or stops."""
        processes = {role: [process.pid, process.cmdline()] for role, process in running.items()}
        write_text(self.state_file, json.dumps({"home": str(self.path), "port": port, **processes}))

    def forget_paths(self) -> None:
        """Clear away what names this computer's folders, since a stopped study may be sent to someone."""
        delete(self.state_file)
        shutil.rmtree(self.database / "logs", ignore_errors=True)
        with suppress(OSError):  # of the log, only what Neo4j said since it started is kept
            self.log.write_bytes(
                self.log.read_bytes().rpartition(b" Started.")[2].replace(bytes(self.path.parent), b"")
            )

    def port(self) -> int | None:
        """Return the port, if the server is ready."""
        return self._state().get("port") if self.process("keeper") and self.process("java") else None

    def process(self, role: str) -> psutil.Process | None:
        """Return the `keeper` or `java` process, or None for a copied study or a process number used again."""
        with suppress(psutil.Error, LookupError, TypeError, ValueError):
            pid, command = self._state()[role]
            process = psutil.Process(pid)
            if process.cmdline() == command and any(str(self.path) in word for word in command):
                return process
        return None

    def _state(self) -> dict[str, Any]:
        with suppress(OSError, ValueError, LookupError, TypeError):
            if (state := json.loads(self.state_file.read_bytes()))["home"] == str(self.path):
                return dict(state)
        return {}


def process_tree(process: psutil.Process) -> list[psutil.Process]:
    """Return a process and its descendants. A `java` may be a launcher, which starts the JVM as its child."""
    with suppress(psutil.Error):
        return [process, *process.children(recursive=True)]
    return []


def kill_tree(process: psutil.Process) -> None:
    """Kill a process and its descendants, and wait until they have let go of their files."""
    tree, deadline = process_tree(process), time.monotonic() + 60
    for member in tree:
        with suppress(psutil.Error):
            member.kill()
    for member in tree:
        # Not wait(): an orphan in a container stays a zombie, with no one to collect it.
        with suppress(psutil.Error):
            while member.is_running() and member.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(0.02)
