import pytest
from streamlit.testing.v1 import AppTest

import grainkg
from grainkg.demo.formability import simulated_table
from grainkg_dashboard.server import APP, STUDY_VARIABLE
from tests import made
from tests.dashboard.pages import go_to


@pytest.fixture
def open_page(monkeypatch):
    def open_app(study, page="study", **tabs):
        monkeypatch.setenv(STUDY_VARIABLE, str(study.path))
        return go_to(AppTest.from_file(str(APP), default_timeout=240).run(), page, **tabs)

    return open_app


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    lab, study = made.lab(folder, conditions=10, maps=1), grainkg.Study.create(folder / "study", "off", simulated=True)
    study.ingest(lab.maps, sheet=lab.sheet)
    study.train("yield_MPa", model="ridge")
    return study


@pytest.fixture(scope="module")
def alloys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alloys")
    kept = ["sample", "Mg (wt%)", "Zn (wt%)", "Ca (wt%)", "anneal time (h)", "erichsen_mm", "yield_MPa"]
    simulated_table()[kept][:18].to_csv(folder / "alloys.csv", index=False)
    study = grainkg.Study.create(folder / "study", "off", simulated=True)
    study.ingest(sheet=folder / "alloys.csv")
    study.train("erichsen_mm", model="ridge")
    return study
