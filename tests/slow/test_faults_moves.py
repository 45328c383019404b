"""A study's folder that is moved, with or without the files that it was made from."""

import shutil

import pytest

import grainkg
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.records import pack_sample
from tests import made


@pytest.fixture
def project(tmp_path):
    """A study beside its maps and its sheet."""
    lab = made.lab(tmp_path / "project")
    grainkg.Study.create(tmp_path / "project" / "study", "off").ingest(lab.maps, sheet=lab.sheet)
    return tmp_path / "project"


def test_files_that_moved_with_the_study_are_still_its_files(project, tmp_path):
    for seed, place in enumerate(["first", "second/deeper"], 50):
        (tmp_path / place).parent.mkdir(exist_ok=True)
        project = project.rename(tmp_path / place)
        study, sheet = grainkg.Study(project / "study"), project / "tests.csv"
        changed = made.map_file(project / "maps" / f"c{seed % 2}_0.ctf", seed)
        sheet.write_text("".join(sheet.read_text().splitlines(keepends=True)[:-2]))
        report = study.ingest(project / "maps", sheet=sheet)
        assert (report.failed, report.replaced) == ([], [changed.stem])
        assert study.status()["sheets"] == [str(sheet)]
    assert study.status()["conditions"] == 1
    study = grainkg.Study(project.rename(tmp_path / "third") / "study")
    study.remove("tests.csv")
    assert study.status()["sheets"] == []


def test_a_study_that_moved_alone_does_not_take_a_stranger_for_its_file(project, tmp_path):
    stranger = made.map_file(tmp_path / "other" / "maps" / "c0_0.ctf", 50)
    study = grainkg.Study(shutil.move(project / "study", tmp_path / "other"))
    assert "replace" in study.ingest(stranger).failed[0]
    assert study.ingest(made.map_file(project / "maps" / "c0_0.ctf", 51)).replaced == ["c0_0"]


def test_a_command_whose_study_is_moved_under_it_stops_and_writes_nothing_at_the_old_place(project, tmp_path):
    study, folder = grainkg.Study(project / "study"), StudyFolder(project / "study")
    sample = pack_sample(folder.records()["c0_0"], folder.load("c0_0", with_map=True), study.path)
    study.path.rename(tmp_path / "elsewhere")
    for write in (lambda: folder.save(sample), study.models.pin, lambda: study.remove("c0_0")):
        with pytest.raises(grainkg.GrainKGError, match="has been moved or deleted"):
            write()
    assert "has been moved" in study.retrain().failed[0]
    assert not study.path.exists()
