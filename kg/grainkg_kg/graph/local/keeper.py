"""The background process that starts a study's Neo4j, and stops it when it has been idle.

Run as `python -m grainkg_kg.graph.local.keeper HOME JAVA JARS IDLE_SECONDS`.
"""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from filelock import Timeout

from grainkg_kg._runtime.files import when_closed, write_text
from grainkg_kg.errors import GrainKGError
from grainkg_kg.graph.local.home import Home, kill_tree, process_tree

START_SECONDS = 300
STOP_ON_INPUT = Path(__file__).with_name("stop-on-input.jar")

_CONFIGURATION = """\
server.default_listen_address=127.0.0.1
server.bolt.listen_address=127.0.0.1:0
server.http.enabled=false
server.memory.pagecache.size=1g
dbms.security.auth_enabled=true
dbms.security.allow_csv_import_from_file_urls=false
internal.dbms.cypher_ip_blocklist=0.0.0.0/0,::/0
dbms.usage_report.enabled=false
db.transaction.monitor.check.interval=500ms
db.tx_log.preallocate=false
db.tx_log.rotation.retention_policy=keep_none
internal.dbms.bolt.netty_server_shutdown_quiet_period=0
"""
_JAVA_OPTIONS = [
    "-XX:+UseParallelGC",
    "-XX:MaxRAMPercentage=50",  # for users' queries; loading needs far less
    "-XX:GCTimeRatio=19",  # or the heap grows to that limit only to be collected less often
    "-XX:+ExitOnOutOfMemoryError",
    "-Dfile.encoding=UTF-8",
    *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in ("java.nio", "java.io", "sun.nio.ch")),
]


class Abandoned(Exception):
    """The server's folder has been moved or deleted, and its path may now be another keeper's."""


class Keeper:
    """Runs one Neo4j. Its process must hold the keeper's lock."""

    def __init__(self, home: Home, java: list[str]) -> None:
        self._home, self._java = home, java
        self._lock = Path(home.keeper_lock(0).lock_file)
        self._lock_stat = self._lock.stat()

    def still_holds_lock(self) -> bool:
        """Return whether the lock file is the one that was taken, which it is not once the folder has moved."""
        with suppress(OSError):
            return os.path.samestat(self._lock_stat, self._lock.stat())
        return False

    def keep(self, idle_seconds: float) -> None:
        """Run the server, on a new database if need be, until it has been idle this long or is told to stop."""
        home = self._home
        if orphan := home.process("java"):  # its keeper was killed
            kill_tree(orphan)
        home.stop_request.unlink(missing_ok=True)
        home.publish(None, keeper=psutil.Process())
        if home.is_reusable():
            try:
                return self._serve(idle_seconds)
            except GrainKGError:  # it may be too damaged to start, and the study can always fill a new one
                if home.stop_request.exists():
                    raise
        self._make_database()
        return self._serve(idle_seconds)

    def _make_database(self) -> None:
        """Make an empty database with a new password, since the old one may have travelled with a copy."""
        home, password = self._home, secrets.token_hex(16)
        home.origin.unlink(missing_ok=True)
        if home.database.exists():
            when_closed(lambda: shutil.rmtree(home.database))
        write_text(home.password_file, password)
        # Through a file, since any user can read a command line.
        write_text(arguments := home.database / "arguments", f"dbms set-initial-password {password}")
        with self._run_java(["-XX:TieredStopAtLevel=1"], "org.neo4j.cli.AdminTool", "@arguments") as tool:
            while tool.poll() is None:
                self._pause()
        arguments.unlink()
        if tool.returncode:
            raise GrainKGError(f"Neo4j could not set its password; see {home.log}")

    def _serve(self, idle_seconds: float) -> None:
        home = self._home
        home.seal.unlink(missing_ok=True)
        folders = [f"--home-dir={home.database}", f"--config-dir={home.database / 'conf'}"]
        with self._run_java([], "org.neo4j.server.CommunityEntryPoint", *folders, "--console-mode") as server:
            home.publish(None, keeper=psutil.Process(), java=server)
            port = self._await_port(server)
            home.origin.write_bytes(home.identity())
            home.last_used.touch()
            home.publish(port, keeper=psutil.Process(), java=server)
            while server.poll() is None and home.is_intact() and not home.stop_request.exists():
                if time.time() - home.last_used.stat().st_mtime > idle_seconds:
                    with home.control_lock():
                        if not home.is_leased():
                            home.publish(None, keeper=psutil.Process(), java=server)
                            break
                        home.last_used.touch()
                self._pause()
            if server.poll() is None and home.is_intact():
                self._shut_down(server)

    def _shut_down(self, server: psutil.Popen) -> None:
        with suppress(OSError):  # it may just have ended
            os.write(server.stdin.fileno(), b"\n")
        deadline = time.monotonic() + 60
        while server.poll() is None and time.monotonic() < deadline:
            self._pause()
        if server.poll() is not None:
            self._home.seal.write_bytes(self._home.data_digest())

    @contextmanager
    def _run_java(self, options: list[str], *arguments: str) -> Iterator[psutil.Popen]:
        """Run Java, and kill it at the end: an orderly stop would write to a path that may now be another's."""
        database = self._home.database
        write_text(database / "conf" / "neo4j.conf", _CONFIGURATION)
        command = [*self._java, *options, "StopOnInput", *arguments]
        variables = os.environ | {"NEO4J_HOME": str(database), "NEO4J_CONF": str(database / "conf")}
        with self._home.log.open("wb") as log:
            java = psutil.Popen(command, cwd=database, env=variables, stdin=subprocess.PIPE, stdout=log, stderr=log)
        try:
            yield java
        finally:
            kill_tree(java)
            java.stdin.close()
            java.wait()

    def _pause(self) -> None:
        time.sleep(0.1)
        if not self.still_holds_lock():
            raise Abandoned

    def _await_port(self, server: psutil.Popen) -> int:
        home, deadline = self._home, time.monotonic() + START_SECONDS
        while " Started." not in (log := home.log.read_text("utf-8", "replace")):
            if server.poll() is not None or time.monotonic() > deadline or home.stop_request.exists():
                lines = log.splitlines()
                causes = [line for line in lines if line.startswith(("Caused by", "Error")) or " ERROR " in line]
                raise GrainKGError(
                    f"Neo4j did not start ({causes[-1][:200] if causes else 'no cause given'}); see {home.log}"
                )
            self._pause()
        # Neo4j ignores a configuration that it cannot find, so look at what it really opened.
        links = [link for process in process_tree(server) for link in process.net_connections("tcp")]
        sockets = [link.laddr for link in links if link.status == psutil.CONN_LISTEN]
        if len(sockets) != 1 or not sockets[0] or not sockets[0].ip.endswith("127.0.0.1"):
            raise GrainKGError("Neo4j did not keep to one loopback port, and was stopped")
        return int(sockets[0].port)


def main(path: str, java: str, jars: str, idle_seconds: str) -> int:
    os.umask(0o077)
    home = Home(Path(path))
    signal.signal(signal.SIGTERM, lambda *_: home.stop_request.touch())
    with suppress(Timeout, Abandoned), home.keeper_lock(1):  # on a time-out, another command's keeper came first
        keeper = Keeper(home, [java, *_JAVA_OPTIONS, "-cp", f"{Path(jars) / '*'}{os.pathsep}{STOP_ON_INPUT}"])
        try:
            keeper.keep(float(idle_seconds))
            if keeper.still_holds_lock():
                home.forget_paths()
        except (GrainKGError, OSError, psutil.Error) as error:
            if keeper.still_holds_lock():
                with suppress(OSError):
                    home.failure.write_text(str(error), "utf-8")
                return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
