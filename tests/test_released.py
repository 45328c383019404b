"""Studies as earlier releases stored them, all simulated. These files are never made again."""

import json
import shutil
from pathlib import Path

import pytest

import grainkg


@pytest.mark.parametrize(
    "archive", sorted(Path(__file__).with_name("released").glob("*.zip")), ids=lambda own: own.stem
)
def test_a_stored_study_opens_whole_and_its_models_predict_as_they_did(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    study, expected = grainkg.Study(tmp_path), json.loads((tmp_path / "expected.json").read_text())
    assert study.status()["grains"] == expected["grains"]
    assert len(study.conditions()) == expected.get("conditions", 4)
    assert not study.ingest().redone
    for name, stored in study.microstructures().items():
        assert len(grainkg.reconstruct(study.microstructure(name).grain_map.map).grains) == len(stored.grains)
    assert study.model().version == 1
    for version, values in expected["predictions"].items():
        assert study.model(int(version)).predict()["map_value"].tolist() == pytest.approx(values, rel=1e-3)
