import json
import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

import grainkg
from grainkg.cli import main
from grainkg_kg.graph.local.server import GraphUnavailable
from tests import made

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.register_profile("long", derandomize=False, deadline=None, max_examples=450, database=None, print_blob=True)
settings.load_profile("seeded")
# Servers live for seconds here, and optimising their code would take a third of that.
os.environ.setdefault("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")


@pytest.fixture(scope="session")
def shared():
    """Other people's public data, which is not part of the project."""
    folder = Path(os.environ.get("GRAINKG_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")
    if not folder.is_dir():
        pytest.skip("the reference data are absent; set GRAINKG_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A real Neo4j, which other studies reach by its address."""
    host = grainkg.Study.create(tmp_path_factory.mktemp("server") / "host")
    try:
        host.graph.sync()
    except GraphUnavailable as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))
    status = host.graph.status()
    yield SimpleNamespace(host=host, address=status["address"], password=Path(status["password_file"]).read_text())
    host.graph.stop()


@pytest.fixture
def address(server, monkeypatch):
    monkeypatch.setenv("NEO4J_USERNAME", "neo4j")
    monkeypatch.setenv("NEO4J_PASSWORD", server.password)
    monkeypatch.delenv("NEO4J_DATABASE", raising=False)
    return server.address


@pytest.fixture
def lab(tmp_path):
    """Six simulated maps of three conditions, and their sheet."""
    return made.lab(tmp_path / "lab")


@pytest.fixture
def study(tmp_path):
    return grainkg.Study.create(tmp_path / "study", "off")


@pytest.fixture
def graph_study(tmp_path, address, lab):
    study = grainkg.Study.create(tmp_path / "graph study", address)
    assert not study.ingest(lab.maps, sheet=lab.sheet).failed
    return study


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        document = json.loads(out) if "--json" in arguments and out else None
        return SimpleNamespace(code=stop.value.code, out=out, err=err, json=document)

    return run
