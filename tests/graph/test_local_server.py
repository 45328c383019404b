import json
import os
import shutil
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import neo4j
import psutil
import pytest

import grainkg
from grainkg_kg.graph.local.home import Home
from grainkg_kg.graph.local.server import LocalServer
from grainkg_kg.study.settings import change_settings

pytestmark = pytest.mark.neo4j


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def test_it_is_private(server):
    home = Home(server.host.path / ".graph")
    java = home.process("java")
    listening = [link.laddr.ip for link in java.net_connections() if link.status == psutil.CONN_LISTEN]
    assert [ip.removeprefix("::ffff:") for ip in listening] == ["127.0.0.1"]
    if os.name == "posix":
        assert (home.path.stat().st_mode & 0o777, home.password_file.stat().st_mode & 0o777) == (0o700, 0o600)
    assert server.password not in " ".join(java.cmdline() + home.process("keeper").cmdline())
    files = [path for path in server.host.path.rglob("*") if path.is_file() and path.stat().st_size < 1e6]
    assert [path for path in files if server.password.encode() in path.read_bytes()] == [home.password_file]
    with (
        neo4j.GraphDatabase.driver(server.address, auth=("neo4j", "neo4j")) as driver,
        pytest.raises(neo4j.exceptions.AuthError),
    ):
        driver.verify_connectivity()


def test_a_copy_of_a_running_study_does_not_use_or_stop_the_original(server, tmp_path):
    copy = grainkg.Study(shutil.copytree(server.host.path, tmp_path / "copy", ignore=shutil.ignore_patterns("data")))
    assert (copy.graph.status()["running"], copy.graph.stop()) == (False, False)
    assert server.host.graph.status()["running"]


def test_commands_share_it_and_it_outlives_kills_and_stops_when_idle(server, tmp_path, lab):
    study = grainkg.Study.create(tmp_path / "my stüdy", "off")
    study.ingest(lab.maps)
    study.graph.use("local")
    home, count = Home(study.path / ".graph"), "MATCH (g:Grain) RETURN count(g) AS n"
    expected = [{"n": study.status()["grains"]}]
    try:
        command = [sys.executable, "-m", "grainkg", "query", count, "--json", "--study", study.path]
        together = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(3)]
        assert [json.loads(process.communicate(timeout=300)[0]) for process in together] == [expected] * 3
        first = home.process("java")
        assert study.query(count).to_dict("records") == expected
        assert home.process("java") == first

        home.process("keeper").kill()
        change_settings(study.path / "grainkg.toml", idle_minutes=0.02)
        with LocalServer(study.path, 0.02).leased():
            assert home.process("java") != first
            time.sleep(3)
            assert study.query(count).to_dict("records") == expected
            last = home.process("java")
        wait_until(lambda: not home.has_keeper())
        assert not last.is_running()
    finally:
        study.graph.stop()


@pytest.fixture
def mirror(monkeypatch, tmp_path):
    """A Maven mirror that answers every request with its `status` and a few wrong bytes."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(self.server.status)
            self.end_headers()
            self.wfile.write(b"not a jar")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, daemon=True).start()
        monkeypatch.setenv("GRAINKG_MAVEN_MIRROR", f"http://127.0.0.1:{httpd.server_port}")
        monkeypatch.setenv("GRAINKG_CACHE", str(tmp_path / "cache"))
        yield httpd
        httpd.shutdown()


@pytest.mark.parametrize(("status", "cause"), [(404, "could not be fetched"), (200, "checksum")])
def test_if_it_cannot_be_had_the_message_says_why_and_names_the_other_ways(mirror, status, cause, cli, lab, tmp_path):
    mirror.status = status
    study = grainkg.Study.create(tmp_path / "s")
    result = cli("ingest", lab.maps, "--study", study.path)
    assert result.code == 1
    assert all(words in result.err for words in (cause, "bolt://", "or to off"))
    assert study.status()["samples"] == 6
    assert not list((tmp_path / "cache").rglob("*.jar"))


def test_the_demo_carries_on_with_the_graph_off(mirror, cli, tmp_path, monkeypatch):
    mirror.status, train = 404, grainkg.Study.train
    monkeypatch.setattr(grainkg.Study, "train", lambda *given, **options: train(*given, **options, epochs=1))
    result = cli("demo", tmp_path / "demo")
    assert result.code == 0
    assert "carries on with the graph off" in result.err
    assert "trained on simulated data" in result.out
