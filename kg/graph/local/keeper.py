"""The background process that starts a study's Neo4j, and stops it when it has been idle.

Run as `python -m kg.graph.local.keeper HOME JAVA JARS IDLE_SECONDS`.
"""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from filelock import Timeout

from kg.errors import GrainKGError
from kg.files import write_text
from kg.graph.local.home import Home

START_SECONDS = 300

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
    "-XX:MaxRAMPercentage=50",  # a sample is one transaction, and 50,000 grains take about 3 GB
    "-XX:+ExitOnOutOfMemoryError",
    "-Dfile.encoding=UTF-8",
    *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in ("java.nio", "java.io", "sun.nio.ch")),
]


def keep(home: Home, java: list[str], idle_seconds: float) -> None:
    if orphan := home.process("java"):  # its keeper was killed
        _stop(orphan)
    home.stop_request.unlink(missing_ok=True)
    _prepare_database(home, java)
    places = [f"--home-dir={home.database}", f"--config-dir={home.database / 'conf'}"]
    with home.log.open("w") as log:
        command = [*java, "org.neo4j.server.CommunityEntryPoint", *places, "--console-mode"]
        server = psutil.Popen(command, cwd=home.database, stdout=log, stderr=log)
    try:
        home.publish(psutil.Process(), server, None)
        home.publish(psutil.Process(), server, _await_port(home, server))
        (home.database / "origin").write_text(_origin(home))
        home.last_used.touch()
        # A deleted study, or a deleted database, ends the server too.
        while server.poll() is None and (home.database / "origin").exists() and not home.stop_request.exists():
            time.sleep(0.25)
            if time.time() - home.last_used.stat().st_mtime > idle_seconds:
                with home.control():
                    if not home.is_leased():
                        home.publish(psutil.Process(), server, None)
                        break
                    home.last_used.touch()
    finally:
        if home.process("java"):
            home.state_file.unlink()
        _stop(server)
        server.wait()


def _origin(home: Home) -> str:
    return f"{socket.gethostname()} {home.path}"


def _prepare_database(home: Home, java: list[str]) -> None:
    """A database from another place may have been copied mid-write, and its password has travelled: start afresh."""
    origin = home.database / "origin"
    fresh = not (origin.exists() and origin.read_text() == _origin(home) and home.password_file.exists())
    if fresh:
        shutil.rmtree(home.database, ignore_errors=True)
    write_text(home.database / "conf" / "neo4j.conf", _CONFIGURATION)
    if fresh:
        password = secrets.token_hex(16)
        write_text(home.password_file, password)
        # Through a file, since any user can read a command line.
        (home.database / "arguments").write_text(f"dbms set-initial-password {password}")
        environment = os.environ | {"NEO4J_HOME": str(home.database), "NEO4J_CONF": str(home.database / "conf")}
        with home.log.open("w") as log:
            command = [*java, "-XX:TieredStopAtLevel=1", "org.neo4j.cli.AdminTool", "@arguments"]
            failed = subprocess.call(command, cwd=home.database, env=environment, stdout=log, stderr=log)
        (home.database / "arguments").unlink()
        if failed:
            raise GrainKGError(f"Neo4j could not set its password; see {home.log}")
    home.password_file.chmod(0o600)


def _await_port(home: Home, server: psutil.Popen) -> int:
    deadline = time.monotonic() + START_SECONDS
    while " Started." not in (log := home.log.read_text(errors="replace")):
        if server.poll() is not None or time.monotonic() > deadline or home.stop_request.exists():
            causes = [line for line in log.splitlines() if line.startswith(("Caused by", "Error")) or " ERROR " in line]
            raise GrainKGError(
                f"Neo4j did not start ({causes[-1][:200] if causes else 'no cause given'}); see {home.log}"
            )
        time.sleep(0.1)
    # Neo4j ignores a configuration that it cannot find, so look at what it really opened.
    sockets = [link.laddr for link in server.net_connections("tcp") if link.status == psutil.CONN_LISTEN]
    if len(sockets) != 1 or not sockets[0] or not sockets[0].ip.endswith("127.0.0.1"):
        raise GrainKGError("Neo4j did not keep to one loopback port, and was stopped")
    return int(sockets[0].port)


def _stop(server: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        server.terminate()
        deadline = time.monotonic() + 60
        # Not wait(): an orphan in a container stays a zombie, with no one to collect it.
        while server.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
            time.sleep(0.1)
        server.kill()


def main(path: str, java: str, jars: str, idle_seconds: str) -> int:
    os.umask(0o077)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    home = Home(Path(path))
    try:
        with home.keeper_lock(1):
            keep(home, [java, *_JAVA_OPTIONS, "-cp", str(Path(jars) / "*")], float(idle_seconds))
    except Timeout:
        return 0  # another command's keeper came first
    except (GrainKGError, OSError, psutil.Error) as error:
        with suppress(OSError):
            home.failure.write_text(str(error))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
