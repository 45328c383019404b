"""A map carries every number that its file has for each point."""

import h5py
import numpy as np
import pytest

from grainkg import GrainKGError, read_map, reconstruct
from grainkg_kg.ebsd import map as maps
from grainkg_kg.study import records
from grainkg_kg.study.folder import StudyFolder
from tests import made, vendors
from tests.vendors import EDAX, ONES, X, Y, hdf5, write_as

OF_OXFORD = {"mad_deg", "contrast", "band_slope", "bands", "error"}
OF_EDAX = {"confidence", "contrast", "sem_signal", "fit_deg"}


def ang(path, *further, comment="#"):
    columns = [EDAX, X, Y, 90 * ONES, ONES, 0 * ONES, *further]
    vendors.table(path, f"# Symmetry 62\n{comment}", columns, " ")
    return path


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [("mg_twins.ctf", "mg_twins_export.cpr", OF_OXFORD), ("cu_hexgrid.ang", "cu_hexgrid.osc", OF_EDAX)],
)
def test_one_measured_scan_has_the_same_properties_in_two_formats(shared, first, second, names):
    text, binary = (read_map(shared / "ebsd" / name) for name in (first, second))
    order = np.arange(binary.grid.size).reshape(binary.grid.shape[1:])
    order = (order[::-1] if second.endswith(".cpr") else order).ravel()  # that export has its rows upside down
    indexed = (text.phase >= 0) & (binary.phase[order] >= 0)
    assert set(text.properties) == names
    for name in names:
        agree = np.isclose(text.properties[name], binary.properties[name][order], rtol=1e-3, atol=1e-3)
        assert agree[indexed].mean() > 0.85, name  # the .ang was cleaned


@pytest.mark.parametrize(
    ("name", "group", "heading", "expected"),
    [
        ("aztec.h5oina", "1/EBSD/Data", "Band Slope", "band_slope"),
        ("oim.oh5", "Scan 1/EBSD/Data", "Fit", "fit_deg"),
        ("oim.oh5", "Scan 1/EBSD/Data", "Contrast", "contrast_2"),
        ("bruker.h5", "Scan 0/EBSD/Data", "NIndexedBands", "bands"),
        ("eight.dream3d", "DataStructure/Mine/Points", "FeatureIds", "feature_ids"),
    ],
)
def test_an_hdf5_dataset_is_a_property_if_it_has_one_number_for_each_point(tmp_path, name, group, heading, expected):
    path = write_as(tmp_path, name)
    hdf5(path, group, {heading: X, "Patterns": np.zeros((len(X), 4, 4)), "Notes": ["a"] * len(X)})
    ebsd = read_map(path)
    assert ebsd.properties[expected].tolist() == X.tolist()
    assert not {"patterns", "notes", "phase", "phi1"} & set(ebsd.properties)


def test_hdf5_properties_cannot_unfold_beyond_the_file(tmp_path, caplog):
    with h5py.File(path := write_as(tmp_path, "oim.oh5"), "a") as file:
        file.create_dataset("Scan 1/EBSD/Data/Vast", X.shape, "f4", maxshape=(None,), chunks=(10**8,))
    assert "vast" not in read_map(path).properties
    assert "vast is left out" in caplog.text


def test_the_further_columns_of_an_ang_are_named_by_its_header_or_by_custom(tmp_path):
    assert list(read_map(ang(tmp_path / "a.ang", X, Y, X)).properties)[2:] == ["sem_signal", "fit_deg", "column_11"]
    comment = "# COLUMN_HEADERS: phi1, PHI, phi2, x, y, IQ, CI, Phase index, Fit, SEM, PRIAS Top Strip"
    properties = read_map(ang(tmp_path / "a.ang", X, Y, X, comment=comment)).properties
    assert list(properties)[2:] == ["fit_deg", "sem_signal", "prias_top_strip"]
    assert properties["sem_signal"].tolist() == Y.tolist()


@pytest.mark.parametrize("with_text", [False, True])
def test_a_tables_other_columns_follow_their_points(tmp_path, caplog, with_text):
    rows = np.column_stack([X, Y, np.degrees(EDAX), X + Y, X, X])[:0:-1]  # backwards, and without the first
    vendors.table(path := tmp_path / "a.csv", "x,y,phi1,Phi,phi2,Strain (%),grain,grain", [rows])
    if with_text:
        path.write_text(path.read_text().replace("\n", ",note\n"))
    properties = read_map(path, "Mg").properties
    assert len(properties) == 3
    np.testing.assert_array_equal(properties["strain_pct"], X + Y)
    assert ("'note' is left out" in caplog.text) == with_text


def test_properties_beyond_the_limits_are_named(tmp_path, caplog, monkeypatch):
    ebsd = read_map(path := ang(tmp_path / "a.ang", *[X] * 120))
    assert len(ebsd.properties) == 100 and "column_109" in caplog.text
    monkeypatch.setattr(maps, "MAX_PROPERTY_VALUES", 3 * len(X))
    assert list(read_map(path).properties) == ["confidence", "contrast", "sem_signal"]


def test_a_stack_keeps_what_all_its_slices_have(tmp_path, caplog):
    ang(tmp_path / "1.ang", X, Y)
    ang(tmp_path / "2.ang", X + 1)
    assert read_map(tmp_path, slice_um=1).properties["sem_signal"].tolist() == [*X, *(X + 1)]
    assert "some slices lack them: fit_deg" in caplog.text


def test_a_study_stores_the_files_properties_and_the_users(tmp_path, study):
    study.ingest(path := write_as(tmp_path, "oxford.ctf"))
    assert set(study.microstructure("oxford").grain_map.map.properties) == OF_OXFORD
    ebsd = read_map(path).with_properties(grain=vendors.GRAIN, phase=X)  # the names of stored columns
    microstructure, folder = reconstruct(ebsd), StudyFolder(study.path)
    folder.save(records.pack_sample(records.make_record("mine", str(path), "", microstructure, []), microstructure))
    stored = folder.load("mine", with_map=True).grain_map
    np.testing.assert_equal(stored.map.properties, ebsd.properties)
    np.testing.assert_equal(stored.grain, microstructure.grain_map.grain)


@pytest.mark.parametrize(("values", "cause"), [(vendors.GRAIN.T, r"needs \(154,\) or \(11, 14\)"), (["a"], "numbers")])
def test_a_property_that_does_not_fit_the_map_is_refused(values, cause):
    with pytest.raises(GrainKGError, match=cause):
        made.ebsd(vendors.GRAIN, vendors.EULER_DEG).with_properties(mine=values)
