"""Studies as earlier releases stored them, all simulated. These files are never made again."""

import json
import shutil
from pathlib import Path

import pytest

import grainkg
from grainkg_kg.ebsd.frame import migrate_format_1_frame
from grainkg_kg.notices import collecting_notices
from grainkg_kg.study import records
from grainkg_kg.study.folder import StudyFolder
from tests import made, vendors

ARCHIVES = sorted((Path(__file__).parents[1] / "released").glob("*.zip"))


def unpacked(archive, folder):
    shutil.unpack_archive(archive, folder)
    return grainkg.Study(folder), json.loads((folder / "expected.json").read_text())


@pytest.fixture(params=ARCHIVES[:2], ids=lambda archive: archive.stem)
def stored(request, tmp_path):
    """A study of format 1."""
    return unpacked(request.param, tmp_path)


def test_a_study_of_format_2_gains_the_new_columns_and_keeps_its_models_and_overlays(tmp_path):
    study, expected = unpacked(ARCHIVES[2], tmp_path)
    before = study.microstructure("c0_0").grains
    assert {"hardness", "simulated_strain"} <= set(before) and len(study.similar("c0_0")) == 3
    assert "KAM" in study.ingest().analysis
    after = study.microstructure("c0_0").grains
    assert after[before.columns].equals(before) and "kam_deg" in after
    for version, values in expected["predictions"].items():
        model = study.model(int(version))
        assert model.out_of_date is None and model.predict()["map_value"].tolist() == pytest.approx(values, rel=1e-3)


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda archive: archive.stem)
def test_a_stored_study_opens_whole_and_its_models_predict_as_they_did(archive, tmp_path):
    study, expected = unpacked(archive, tmp_path)
    assert study.status()["grains"] == expected["grains"]
    assert len(study.conditions()) == expected.get("conditions", 4)
    assert study.model().version == 1
    for version, values in expected["predictions"].items():
        assert study.model(int(version)).predict()["map_value"].tolist() == pytest.approx(values, rel=1e-3)


def test_its_samples_are_redone_once_and_it_is_told_what_changed(stored, cli):
    study, expected = stored
    before = study.samples()
    assert "Made by an earlier grainkg" in study.status()["warnings"][0]
    report = study.ingest()
    assert sorted(report.redone) == sorted(before.index) and "true length" in report.analysis
    assert all(changes["euler_axes"][0] == "x y" for changes in report.changes.values())
    assert 'euler_axes = "auto"' in (study.path / "grainkg.toml").read_text()
    assert not study.ingest().redone and "earlier" not in cli("status", "--study", study.path).out
    assert study.status()["grains"] == expected["grains"]
    assert study.samples()["kearns_rd"].tolist() == pytest.approx(before["kearns_rd"].tolist())
    for name, redone in study.microstructures().items():
        assert grainkg.reconstruct(study.microstructure(name).grain_map.map) == redone
        assert redone.frame.euler_axes in ("-x y", "-y -x")
    for version in expected["predictions"]:
        model = study.model(int(version))
        assert "earlier analysis" in model.out_of_date and model.predict()["value"].notna().all()


def test_retraining_replaces_the_models_of_an_earlier_analysis(stored):
    study, _ = stored
    assert "pinned" in study.retrain().jobs[0]["verdict"] and not study.retrain().trained
    study.models.unpin()
    report = study.retrain()
    assert report.promoted and not report.failed and "out of date" in report.jobs[0]["verdict"]
    assert study.model().out_of_date is None and not study.retrain().trained


def test_a_sample_whose_file_is_still_there_gets_the_frame_that_the_file_states(study, tmp_path):
    vendors.hdf5(path := vendors.write_as(tmp_path, "oim.oh5"), "Scan 1/EBSD/Header", {"Coordinate System/ID": [3]})
    study.ingest(path, gone := made.map_file(tmp_path / "gone.ctf"))
    gone.unlink()
    folder = StudyFolder(study.path)
    for name, record in folder.records().items():  # as the first analysis stored them
        del record.header["origin"], record.header["analysis"]
        folder.save(records.pack_sample(record, folder.load(name, with_map=True), folder.path))
    with collecting_notices():
        report = study.ingest()
    assert study.samples()["euler_axes"].to_dict() == {"gone": "-x y", "oim": "x -y"}
    assert [notice["subjects"] for notice in report.notices if "file is gone" in notice["cause"]] == [["gone"]]
    assert not any(
        "file is gone" in warning for warning in study.ingest(made.map_file(tmp_path / "moved" / gone.name)).warnings
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [(("RD TD", "x y"), ("auto", "auto")), (("ED ND", "x y"), ("ED ND", "auto")), (("RD TD", "-y -x"),) * 2],
)
def test_only_the_old_defaults_become_auto(old, new):
    assert tuple(migrate_format_1_frame({"map_axes": old[0], "euler_axes": old[1]}).values()) == new
