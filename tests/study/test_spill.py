import tempfile
import tracemalloc

import numpy as np
import pytest

import grainkg
from grainkg_kg._runtime import spill
from grainkg_kg._runtime.spill import SpillDict
from grainkg_kg._runtime.workers import LOCAL_WORKERS, TASKS_AHEAD
from grainkg_kg.study.folder import StudyFolder
from grainkg_learning.features.scaling import Scaling
from tests import made


def test_what_is_spilled_comes_back_the_same():
    with_map = grainkg.reconstruct(made.ebsd(*made.voronoi(0)))
    samples = {"map": with_map, "lone grain": made.microstructure(grains=1), "table": made.microstructure(1)}
    spilled = SpillDict(samples.items(), room=0)
    assert spilled == samples
    assert spilled["map"] is not with_map
    assert np.array_equal(spilled["map"].grain_map.map.euler, with_map.grain_map.map.euler)
    assert SpillDict(samples.items())["map"] is with_map


def test_memory_holds_no_more_than_its_room():
    tracemalloc.start()
    spilled = SpillDict(((n, {"x": np.full(2**17, n, float)}) for n in range(64)), room=4 << 20)
    total = sum(value["x"][-1] for value in spilled.values())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == sum(range(64))
    assert peak < 10 << 20


def test_spilling_with_no_disk_says_where_it_wanted_one(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(grainkg.GrainKGError, match=r"absent.*TMPDIR"):
        SpillDict([(0, np.ones(3))], room=0)


def test_a_read_that_fails_does_not_leave_the_study_locked(study, lab, tmp_path, monkeypatch):
    study.ingest(lab.maps)
    monkeypatch.setattr(spill, "RESIDENT_BYTES", 0)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(grainkg.GrainKGError) as kept_as_by_a_notebook:
        study.stream()
    with StudyFolder(study.path).locked(wait=False):
        assert "TMPDIR" in str(kept_as_by_a_notebook.value)


def test_threads_run_only_a_little_ahead_of_their_reader():
    taken = []
    results = LOCAL_WORKERS.map(str, (taken.append(n) or n for n in range(100)), threads=2)
    assert next(results) == "0"
    assert len(taken) == 2 * TASKS_AHEAD
    assert list(results) == list(map(str, range(1, 100)))


def test_scaling_by_parts_equals_scaling_at_once():
    values = np.random.default_rng(0).normal([0, 1e4, 3], [1, 1, 0], (50, 3)).astype(np.float32)
    whole, by_parts = Scaling.of(values), Scaling.of_parts(np.split(values, [1, 20]))
    assert by_parts(values) == pytest.approx(whole(values))


@pytest.mark.parametrize("name", ["hggat-sym", "hggat"])
def test_training_from_spilled_arrays_gives_the_same_model(study, lab, monkeypatch, name):
    study.ingest(lab.maps, sheet=lab.sheet)

    def trained():
        model = study.train("yield_MPa", model=name, epochs=3, ensemble=1, device="cpu")
        return (model.path / "weights.safetensors").read_bytes(), model.predict()["value"].tolist()

    in_memory = trained()
    monkeypatch.setattr(spill, "RESIDENT_BYTES", 0)
    assert trained() == in_memory
