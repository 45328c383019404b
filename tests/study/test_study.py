import shutil

import pandas as pd
import pytest

import grainkg
from grainkg import GrainKGError
from grainkg_kg._runtime.files import file_digest, write_bytes
from grainkg_kg.formats.discovery import sources
from grainkg_kg.study import folder, redoing
from tests import made


def snapshot(study):
    return {path: path.stat().st_mtime_ns for path in study.path.rglob("*.parquet")}


def change_setting(study, old, new):
    settings = study.path / "grainkg.toml"
    assert old in settings.read_text()
    settings.write_text(settings.read_text().replace(old, new))


def test_the_folder_returns_what_was_reconstructed(study, lab):
    study.ingest(lab.maps)
    expected = {path.stem: grainkg.reconstruct(grainkg.read_map(path)) for path in lab.maps.iterdir()}
    assert study.microstructures() == expected
    assert study.status()["grains"] == sum(len(sample.grains) for sample in expected.values())


def test_ingesting_again_changes_nothing(study, lab):
    study.ingest(lab.maps, sheet=lab.sheet)
    before = snapshot(study)
    assert len(study.ingest(lab.maps, lab.maps / "c0_0.ctf", sheet=lab.sheet).unchanged) == 6
    assert snapshot(study) == before


def test_a_changed_file_replaces_its_sample_whole_or_not_at_all(study, tmp_path, monkeypatch):
    study.ingest(path := made.map_file(tmp_path / "a.ctf"))
    before = study.microstructures()
    made.map_file(path, seed=1)

    def full_disk(path, content):
        if path.parent.name == "samples":
            raise OSError(28, "No space left on device")
        write_bytes(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(folder, "write_bytes", full_disk)
        assert "No space left" in study.ingest(path).failed[0]
    assert study.microstructures() == before
    assert study.ingest(path).replaced == ["a"]
    assert study.microstructures() == {"a": grainkg.reconstruct(grainkg.read_map(path))}
    assert len(snapshot(study)) == 2


def test_one_bad_file_is_named_and_does_not_stop_the_others(study, lab):
    (lab.maps / "broken.ctf").write_text("nonsense")
    report = study.ingest(lab.maps, lab.maps / "absent.ang")
    assert len(report.added) == 6
    assert ["broken.ctf" in report.failed[0], "absent.ang" in report.failed[1]] == [True, True]


def test_two_files_of_one_name_never_overwrite_each_other_unasked(study, tmp_path):
    first, second = (made.map_file(tmp_path / "maps" / f"{t}C" / "map.ctf", seed=t) for t in (300, 350))
    assert "Rename" in study.ingest(tmp_path / "maps").failed[0]
    first = first.rename(tmp_path / "map.ctf")
    assert study.ingest(first).unchanged == ["map"]
    assert "`replace`" in study.ingest(second).failed[0]
    assert study.microstructures()["map"] == grainkg.reconstruct(grainkg.read_map(first))
    assert study.ingest(second, replace=True).replaced == ["map"]


def test_unmatched_rows_and_files_are_listed(study, lab):
    (lab.maps / "c0_0.ctf").rename(lab.maps / "stray.ctf")
    report = study.ingest(lab.maps, sheet=lab.sheet)
    assert (report.rows_without_sample, report.samples_without_row) == (["c0_0"], ["stray"])


def test_another_sheet_of_the_same_name_adds_to_the_study_though_the_first_is_gone(study, lab, tmp_path):
    study.ingest(lab.maps, sheet=lab.sheet)
    lab.sheet.unlink()
    (tmp_path / "tests.csv").write_text("sample,condition,yield_MPa\nnew,D,100\n")
    study.ingest(sheet=tmp_path / "tests.csv")
    assert study.status()["conditions"] == 4


def test_a_bad_sheet_leaves_the_stored_one(study, lab):
    study.ingest(lab.maps, sheet=lab.sheet)
    lab.sheet.write_text("specimen no,yield_MPa\n1,2\n")
    assert "no column `sample`" in study.ingest(sheet=lab.sheet).failed[0]
    assert study.status()["conditions"] == 3


def test_a_moved_study_is_redone_by_a_new_recipe_without_its_source_files(study, lab, tmp_path):
    study.ingest(lab.maps, sheet=lab.sheet)
    expected = grainkg.reconstruct(grainkg.read_map(lab.maps / "c1_0.ctf"), grainkg.Recipe(threshold_deg=50))
    shutil.rmtree(lab.maps)
    moved = grainkg.Study(shutil.move(study.path, tmp_path / "elsewhere"))
    change_setting(moved, "threshold_deg = 10.0", "threshold_deg = 50")
    with pytest.raises(GrainKGError, match=r"have changed since.*Ingest"):
        moved.train("yield_MPa")
    assert len(moved.ingest().redone) == 6
    assert moved.microstructures()["c1_0"] == expected


def test_a_file_that_is_read_again_is_hashed_once_whatever_phases_are_tried(study, tmp_path, monkeypatch):
    study.ingest(path := made.map_file(tmp_path / "a.ctf"), phase="Mg")
    hashed = []
    for module in (redoing, sources):
        monkeypatch.setattr(module, "file_digest", lambda file: hashed.append(file) or file_digest(file))
    assert redoing.read_again(folder.StudyFolder(study.path).records()["a"]) is not None
    assert hashed == [path]


def test_removing_samples_and_sheets(study, lab):
    study.ingest(lab.maps, sheet=lab.sheet)
    with pytest.raises(GrainKGError, match="no sample or sheet nope"):
        study.remove("c0_0", "nope")
    study.remove("C0_1", "c0_1.ang", "tests.csv")
    assert [study.status()[key] for key in ("samples", "conditions")] == [5, 0]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("format = 3", "format = 99", "format 99.*Upgrade"),
        ("min_points", "minpoints", "minpoints: no such setting"),
        ('graph = "off"', "graph = off", "grainkg.toml.*line"),
        ('graph = "off"', 'graph = "http://x"', "must be local, off"),
    ],
)
def test_bad_settings_are_named(study, old, new, cause):
    change_setting(study, old, new)
    with pytest.raises(GrainKGError, match=cause):
        grainkg.Study(study.path)


def test_a_password_never_reaches_the_settings_or_a_message(tmp_path):
    with pytest.raises(GrainKGError, match="NEO4J_PASSWORD") as error:
        grainkg.Study.create(tmp_path / "s", "bolt://neo4j:hunter22@localhost")
    assert "hunter22" not in str(error.value)
    assert not (tmp_path / "s").exists()


def test_rows_of_the_sheet_say_how_their_maps_lie(study, lab):
    def with_axes(*axes):
        pd.read_csv(lab.sheet).assign(**{"Map axes": [*axes, *[""] * 4]}).to_csv(lab.sheet, index=False)
        return study.ingest(lab.maps, sheet=lab.sheet)

    assert not with_axes("ed-nd", "").redone
    expected = grainkg.reconstruct(grainkg.read_map(lab.maps / "c0_0.ctf"), frame=grainkg.Frame(map_axes="ED ND"))
    assert study.microstructures()["c0_0"] == expected
    assert with_axes("", "TD ND").redone == ["c0_0", "c0_1"]
    assert "row of 'c0_0', column 'Map axes'" in with_axes("top", "").failed[0]
    assert study.samples()["map_axes"].tolist()[:3] == ["-RD TD", "TD ND", "-RD TD"]


def test_maps_that_are_not_comparable_are_named_with_the_reason(study, tmp_path):
    for name, step, grains in (("a", 1, 130), ("b", 1.1, 130), ("coarse", 2, 130), ("few", 1, 60)):
        made.map_file(tmp_path / "maps" / f"{name}.ctf", len(name), step, grains=grains, side=120)
    lines = (tmp_path / "maps" / "a.ctf").read_text().splitlines(keepends=True)
    poor = [f"0{line[1:]}" if number > 10 and number % 4 == 0 else line for number, line in enumerate(lines)]
    assert not study.ingest(tmp_path / "maps" / "a.ctf", tmp_path / "maps" / "b.ctf").warnings
    (tmp_path / "maps" / "poor.ctf").write_text("".join(poor))
    warnings = study.ingest(*(tmp_path / "maps").iterdir()).warnings
    assert [text.rsplit(": ", 1)[1].split()[0] for text in warnings] == ["coarse", "few", "poor"]
    assert all(words in text for words, text in zip(["step", "grains", "indexed"], warnings, strict=True))
    assert study.status()["warnings"] == warnings


def test_exported_tables_keep_names_as_text_and_files_in_their_folder(study, tmp_path):
    (tables := tmp_path / "tables").mkdir()
    (tables / "grains.csv").write_text("sample,grain,phi1,Phi,phi2,area\n=1+1,1,10,20,30,4\n../up,1,10,20,30,5\n")
    (tables / "boundaries.csv").write_text("sample,grain_a,grain_b\n")
    study.ingest(tables, phase="Mg")
    files = study.export(tmp_path / "out", formats="CSV, parquet")
    assert sorted(files) == sorted((tmp_path / "out").rglob("*.*"))
    assert pd.read_csv(tmp_path / "out" / "samples.csv")["sample"].tolist() == ["../up", "'=1+1"]
    assert pd.read_parquet(tmp_path / "out" / "=1+1_grains.parquet").equals(study.microstructure("=1+1").grains)
    with pytest.raises(GrainKGError, match="formats must be"):
        study.export(tmp_path / "out", formats="jpg")
