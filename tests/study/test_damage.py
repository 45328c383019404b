"""Studies in cloud drives: files that come late, twice, or cut short."""

import json
import shutil

import pytest

import grainkg
from grainkg_kg._runtime import files
from grainkg_kg.study.folder import StudyFolder
from tests import made


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def garble(path):
    content = bytearray(path.read_bytes())
    content[40:400] = bytes(360)
    path.write_bytes(content)


def record_file(study, name):
    return StudyFolder(study.path).sample_path(name)


def points_file(study, name):
    return (folder := StudyFolder(study.path)).map_path(folder.record(name))


def test_points_whose_record_has_not_arrived_are_kept(trained_study, tmp_path):
    study, expected = trained_study, trained_study.microstructure("c0_0")
    late = record_file(study, "c0_0").rename(tmp_path / "late")
    study.ingest(made.map_file(tmp_path / "new.ctf", 77))
    study.remove("c1_0")
    assert [text.split(":")[0] for text in study.status()["damaged"]] == ["c0_0"]
    late.rename(record_file(study, "c0_0"))
    assert study.microstructure("c0_0") == expected and not study.status()["damaged"]
    assert len(list(study.path.glob("points/*"))) == 6


@pytest.mark.parametrize("name", ["Copy of {}.parquet", "{} (conflicted copy).parquet", "copy-{}.parquet"])
def test_a_copied_record_or_sheet_is_ignored_named_and_set_aside(trained_study, name):
    study, sheet = trained_study, next(trained_study.path.glob("sheets/*.parquet"))
    for path in (record_file(study, "c0_0"), *[sheet] * (" " in name)):
        shutil.copy(path, path.with_name(name.format(path.stem)))
    study.remove("c0_0")
    status = study.status()
    assert (status["samples"], len(status["sheets"])) == (5, 1) and "stray copy" in status["damaged"][0]
    assert study.train("yield_MPa", model="mean", baselines="none").version == 2
    assert study.repair().mended and not study.status()["damaged"] and list(study.path.glob("damaged/*"))


@pytest.mark.parametrize("damage", [cut, garble])
@pytest.mark.parametrize("kind", ["samples", "points", "sheets"])
def test_damage_costs_only_its_item_and_one_command_mends_it(trained_study, cli, kind, damage):
    study = trained_study
    expected, fingerprint = study.microstructure("c1_0"), StudyFolder(study.path).data_fingerprint()
    if kind == "samples":
        shutil.rmtree(study.path.parent / "maps")  # its points are enough
    paths = {"samples": record_file(study, "c1_0"), "points": points_file(study, "c1_0")}
    damage(path := paths.get(kind) or next(study.path.glob("sheets/*.parquet")))
    for command in (["conditions"], ["predict"], ["models"], ["ingest"]):
        assert cli(*command, "--study", study.path).code == 0
    status = cli("status", "--study", study.path).out
    assert path.name in status and "`repair`" in status.replace("grainkg ", "")
    assert cli("repair", "--study", study.path).code == 0
    study = grainkg.Study(study.path)
    assert study.microstructure("c1_0") == expected and not study.status()["damaged"]
    assert StudyFolder(study.path).data_fingerprint() == fingerprint


def test_lost_points_come_back_by_ingesting_the_same_file(study, lab):
    study.ingest(maps := lab.maps)
    cut(points_file(study, "c0_0"))
    moved = maps.rename(maps.with_name("elsewhere"))
    assert "ingest" in study.repair().lost[0] and len(study.samples()) == 6
    assert study.ingest(moved).replaced == ["c0_0"] and study.microstructure("c0_0").grain_map


@pytest.mark.parametrize("file", ["model.json", "weights.safetensors", "held_out.parquet"])
def test_a_damaged_model_stops_only_its_own_use(trained_study, cli, file):
    study = trained_study
    for _ in range(2):
        study.train("yield_MPa", model="mean", baselines="none")
    (study.path / "models/0001" / file).write_bytes(b"")
    assert all(cli(command, "--study", study.path).code == 0 for command in ("predict", "models", "retrain"))
    assert study.status()["damaged"][0].startswith("Model 1")
    (study.path / "models/0003" / file).write_bytes(b"")
    refused = cli("predict", "--study", study.path)  # and model 2 does not answer in its place
    assert refused.code == 1 and "repair" in refused.err
    assert "model 2 is current" in study.repair().lost[1]
    assert study.train("yield_MPa", model="mean", baselines="none").version == 4


def test_a_damaged_registry_stops_no_command_that_needs_no_model(trained_study, cli):
    for path in trained_study.path.glob("models/registry.*"):
        path.write_text("{")
    assert [cli(command, "--study", trained_study.path).code for command in ("status", "predict")] == [0, 1]
    assert trained_study.repair().lost and trained_study.model().version == 1


def test_a_missing_sheet_or_choice_of_models_is_taken_from_its_spare(trained_study):
    study = trained_study
    study.train("yield_MPa", model="mean", baselines="none")
    study.models.pin(1)
    expected = study.test_results()
    for path in (*study.path.glob("sheets/*.parquet"), study.path / "models/registry.json"):
        path.unlink()
    study = grainkg.Study(study.path)
    assert study.test_results().equals(expected) and study.model().version == 1 and len(study.status()["damaged"]) == 2
    assert len(study.repair().mended) == 2 and not study.status()["damaged"]


def test_a_sheet_that_is_lost_whole_holds_up_retraining_until_it_comes_again(trained_study):
    study = trained_study
    for path in study.path.glob("sheets/*"):
        cut(path)
    assert study.repair().lost and study.status()["damaged"] and "nothing was retrained" in study.retrain().failed[0]
    study.ingest(sheet=study.path.parent / "tests.csv")
    assert not study.status()["damaged"] and study.status()["conditions"] == 3


def test_a_model_that_is_late_keeps_its_pin_and_its_number(trained_study, tmp_path):
    study = trained_study
    study.models.pin(1)
    late = (study.path / "models/0001").rename(tmp_path / "late")
    assert "Wait for it" in study.repair().lost[0]
    assert study.train("yield_MPa", model="mean", baselines="none").version == 2
    late.rename(study.path / "models/0001")
    assert study.models.table()["status"].tolist() == ["pinned", "replaced"]


def test_a_changed_number_in_a_record_or_in_the_weights_is_noticed(trained_study):
    record, weights = record_file(trained_study, "c0_0"), trained_study.path / "models/0001/weights.safetensors"
    record.write_bytes(record.read_bytes().replace(b'"step_um": 0.6', b'"step_um": 0.7'))
    weights.write_bytes(weights.read_bytes()[:-1] + b"\x01")
    assert [text.split(":")[0] for text in trained_study.status()["damaged"]] == ["c0_0", "Model 1"]
    trained_study.remove("c0_0")
    assert len(list(trained_study.path.glob("points/*"))) == 5


def test_a_study_holds_no_path_of_its_sender(tmp_path, local_neo4j, monkeypatch):
    lab = made.lab(tmp_path / "alice" / "secret" / "data")
    study = grainkg.Study.create(tmp_path / "alice" / "a" / "b" / "study")
    try:
        study.ingest(lab.maps, sheet=lab.sheet)
        study.train("yield_MPa", model="mean")
        (lab.maps / "bad.ctf").write_text("nothing")
        assert study.retrain(lab.maps, settle=0).failed
        (extra := lab.sheet.with_name("more.csv")).write_text("condition,hardness\nC0,50\n")
        study.ingest(sheet=extra)
        study.remove(str(extra))
    finally:
        study.graph.stop()
    for path in study.path.rglob("*"):
        content = str(path.relative_to(study.path)).encode() + (path.read_bytes() if path.is_file() else b"")
        assert b"alice" not in content and b"secret" not in content, path
    assert study.status()["sheets"] == [str(lab.sheet)]


def test_the_paths_of_an_old_study_go_at_its_next_ingest(tmp_path):
    from tests.study.test_released import ARCHIVES, unpacked

    study, _ = unpacked(ARCHIVES[0], tmp_path / "old")
    folder = StudyFolder(study.path)
    old_source = folder.sheets()[0].source
    study.ingest()
    stored = b"".join(path.read_bytes() for path in study.path.glob("[sp]*/*"))
    assert old_source.startswith("/") and old_source.encode() not in stored
    assert [path.name[:6] for path in folder.stored_files("sheets")] == ["fix-cs", "more-c", "tests-"]


def test_mistakes_in_the_settings_are_named(trained_study):
    settings = trained_study.path / "grainkg.toml"
    text = settings.read_text("utf-8")
    StudyFolder(trained_study.path).change_settings(columns={"elongaton_pct": "label"})
    assert any("'elongaton_pct'" in text and "'elongation_pct'" in text for text in trained_study.status()["warnings"])
    with pytest.raises(grainkg.GrainKGError, match="elongaton_pct"):
        trained_study.train("yield_MPa", model="mean")
    settings.write_text(text.replace("format = 3", 'format = "1"'), "utf-8")
    with pytest.raises(grainkg.GrainKGError, match="no quotes"):
        grainkg.Study(trained_study.path)


def test_a_file_that_a_reader_has_open_is_replaced_once_it_is_closed(tmp_path, monkeypatch):
    """Windows refuses the rename for as long as the file is open."""
    refusals, replace = iter([True] * 3), type(tmp_path).replace

    def on_windows(path, target):
        if next(refusals, False):
            raise PermissionError(13, "Access is denied")
        return replace(path, target)

    monkeypatch.setattr(type(tmp_path), "replace", on_windows)
    monkeypatch.setattr(files, "PATIENCE_SECONDS", 10)
    files.write_text(tmp_path / "server.json", "1")
    assert [json.loads(path.read_text()) for path in tmp_path.iterdir()] == [1]
