import json
import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

import grainkg
from grainkg.cli import main
from tests import java, made

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.register_profile("long", derandomize=False, deadline=None, max_examples=450, database=None, print_blob=True)
settings.load_profile("seeded")

# These kill, starve and fork processes by POSIX's means.
collect_ignore_glob = ["slow/*", "graph/test_years.py", "fuzz/*"] if sys.platform == "win32" else []

# Workers take the files in this order, and then the rest, so that none is left with a long one at the end.
# The second needs no Neo4j, so its worker does not wait while the first prepares Java.
LONGEST_FIRST = [
    "tests/slow/test_faults_server.py",
    "tests/slow/test_fuzz",
    "tests/slow/",
    "tests/interfaces/",
    "tests/learning/",
    "tests/dashboard/",
    "tests/graph/",
]


def pytest_collection_modifyitems(config, items):
    def rank(test):
        return next(place for place, start in enumerate([*LONGEST_FIRST, ""]) if test.nodeid.startswith(start))

    if hasattr(config, "workerinput"):
        items.sort(key=rank)


@pytest.fixture(scope="session")
def unavailable():
    """Call this with the reason when a test lacks a program. The test then fails in CI, and skips elsewhere."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


@pytest.fixture(scope="session")
def shared():
    """Return the folder of other people's public data, which is not part of the project.

    Tests skip only where there is no such folder and none is named. A file that the folder lacks fails its test.
    """
    named = os.environ.get("GRAINKG_TEST_DATA")
    folder = Path(named) if named else Path(__file__).parents[2] / "shared" / "data"
    if not (named or os.path.lexists(folder)):
        pytest.skip("the reference data are absent; set GRAINKG_TEST_DATA")
    assert folder.is_dir(), f"the reference data are not in {folder}"
    return folder


@pytest.fixture(scope="session")
def local_neo4j(request, tmp_path_factory, unavailable):
    """Make sure that a study can start a Neo4j of its own, and quickly."""
    scratch = tmp_path_factory.mktemp("java")
    cache = request.config.cache.mkdir("java") if hasattr(request.config, "cache") else scratch
    try:
        options = java.quick_start_options(cache, scratch)
    except grainkg.GrainKGError as error:
        unavailable(str(error))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAVA_TOOL_OPTIONS", options)
        yield


@pytest.fixture(scope="session")
def server(local_neo4j, tmp_path_factory):
    """A real Neo4j, which other studies reach by its address."""
    host = grainkg.Study.create(tmp_path_factory.mktemp("server") / "host")
    host.graph.sync()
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


@pytest.fixture(scope="session")
def _trained_project(tmp_path_factory):
    lab = made.lab(folder := tmp_path_factory.mktemp("trained"))
    study = grainkg.Study.create(folder / "study", "off")
    study.ingest(lab.maps, sheet=lab.sheet)
    study.train("yield_MPa", model="mean", baselines="none")
    return folder


@pytest.fixture
def trained_study(_trained_project, tmp_path):
    """A study of `made.lab`, with a `mean` model of yield. It is a copy, beside copies of `maps` and `tests.csv`."""
    return grainkg.Study(shutil.copytree(_trained_project, tmp_path / "trained") / "study")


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
