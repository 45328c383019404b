import shutil
from types import SimpleNamespace

import pytest

import grainkg
from tests import made
from tests.fuzz import uses
from tests.fuzz.guard import Guard


@pytest.fixture(scope="session")
def guard():
    with Guard(uses.warm_up) as guard:
        yield guard


@pytest.fixture(scope="session")
def _stale_project(tmp_path_factory):
    lab = made.lab(folder := tmp_path_factory.mktemp("stale"), conditions=12, maps=1)
    study = grainkg.Study.create(folder / "study", "off")
    study.ingest(*(lab.maps / f"c{n}_0.ctf" for n in range(8, 12)), sheet=lab.sheet)
    study.train("yield_MPa", model="hall-petch", baselines="none")
    study.ingest(*(lab.maps / f"c{n}_0.ctf" for n in range(2, 8)))
    return folder


@pytest.fixture
def stale(_stale_project, tmp_path):
    """A `study` whose model is due to be replaced by a better one. Two of its `maps` are yet to be ingested."""
    folder = shutil.copytree(_stale_project, tmp_path / "stale")
    return SimpleNamespace(study=grainkg.Study(folder / "study"), maps=folder / "maps")
