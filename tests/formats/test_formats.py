"""Every format against one simulated map, and what is particular to the binary ones."""

import struct
import subprocess
import sys

import h5py
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from grainkg import GrainKGError, Recipe, read_map, reconstruct
from grainkg_kg._runtime import isolation
from grainkg_kg.crystal import rotations
from grainkg_kg.crystal.phase import parse_phase, stated_phase
from grainkg_kg.formats.discovery.sources import read
from tests import vendors
from tests.vendors import EDAX, ONES, WRITERS, X, Y, assert_true, cells, hdf5, write_as

CUBE = (3.6, 3.6, 3.6, 90, 90, 90)


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_grains_and_twins(tmp_path, name):
    path = write_as(tmp_path / "Prøve 王", name)
    states_symmetry = name not in ("plain.csv", "spaced.txt", "atex.csv")
    assert_true(read(path.rename(path.with_suffix(path.suffix.upper())), "Cu" if states_symmetry else "Mg"))


@pytest.mark.parametrize("name", WRITERS)
def test_empty_and_foreign_files_are_named(tmp_path, name):
    path = write_as(tmp_path, name)
    for content, cause in ((b"", "empty"), (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9, "is not")):
        path.write_bytes(content)
        with pytest.raises(GrainKGError, match=f"{name}: .*{cause}"):
            read(path, "Mg")


@pytest.mark.parametrize("name", WRITERS)
def test_a_given_crystal_frame_overrides_only_an_assumed_one(tmp_path, name, caplog):
    assumed = {"bruker.h5": "a*", "atex.csv": "a*"}
    assumed |= dict.fromkeys(["seven.dream3d", "eight.dream3d", "plain.csv", "spaced.txt"], "a")
    path = write_as(tmp_path, name)
    for x, rotation_deg in (("a", 30), ("a*", -30)):
        found = reconstruct(read(path, f"Mg:{x}"), Recipe.raw())
        change = (found.grains["phi2_deg"] - vendors.truth().grains["phi2_deg"] + 180) % 360 - 180
        assert change.tolist() == pytest.approx(
            [0 if assumed.get(name, x) == x else rotation_deg] * len(change), abs=0.05
        )
    assert "assumed" not in caplog.text


def test_a_study_follows_a_change_of_crystal_frame(tmp_path, study, caplog):
    vendors.truth().grains.to_csv(tmp_path / "grains.csv")
    vendors.truth().boundaries.to_csv(tmp_path / "boundaries.csv")
    paths = write_as(tmp_path / "maps", "plain.csv"), tmp_path / "grains.csv"
    assert len(study.ingest(*paths, phase="Mg").added) == 2
    assert "`phase` setting: 'Magnesium:a' or 'Magnesium:a*'" in caplog.text
    assert len(study.ingest(*paths, phase="Mg:a*").replaced) == 2
    with pytest.raises(GrainKGError, match="unknown crystal frame"):
        study.ingest(*paths, phase="Mg:b")


def test_text_maps_are_read_without_the_slow_imports(tmp_path):
    paths = [str(write_as(tmp_path, name)) for name in ("oxford.ctf", "edax.ang")]
    script = f"import sys, grainkg; [*map(grainkg.read, {paths})]; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "grainkg_kg.formats.ang" in loaded
    assert not {"pandas", "h5py", "pyarrow", "grainkg_kg.formats.tables.cells"} & set(loaded)


@pytest.mark.parametrize(
    ("laue", "lattice"),
    [
        ("-1", (8.2, 12.9, 7.1, 93.4, 115.9, 88)),
        ("2/m", (9.5, 17.7, 5.3, 90, 103.7, 90)),
        ("2/m", (9.5, 5.3, 17.7, 90, 90, 103.7)),
        ("mmm", (4.8, 10.2, 6, 90, 90, 90)),
        *((laue, (4.6, 4.6, 3, 90, 90, 90)) for laue in ("4/m", "4/mmm")),
        *((laue, (4.9, 4.9, 5.4, 90, 90, 120)) for laue in ("-3", "-3m", "6/m", "6/mmm")),
        *((laue, CUBE) for laue in ("m-3", "m-3m")),
    ],
)
def test_oxford_angles_put_a_star_on_x_and_c_on_z_in_every_class(laue, lattice):
    phase, euler = stated_phase("", laue, lattice, None), np.array([[0.4, 1.1, 2.5]])
    ours = rotations.to_matrix(rotations.from_euler(phase.from_oxford_frame(euler)))[0]
    theirs = Rotation.from_euler("ZXZ", euler[0]).as_matrix()
    assert phase.laue == laue
    np.testing.assert_allclose(ours @ phase.normal([1, 0, 0]), theirs[:, 0], atol=1e-9)
    np.testing.assert_allclose(ours @ phase.direction([0, 0, 1]), theirs[:, 2], atol=1e-9)


def test_a_laue_class_is_checked_against_the_lattice(tmp_path, caplog):
    path = write_as(tmp_path, "oxford.ctf")
    path.write_text(path.read_text().replace("\t9\t194", "\t11\t194"))
    assert_true(read_map(path))
    assert "does not fit its lattice" in caplog.text
    path.write_text(path.read_text().replace("\t11\t194", "\t11\t225"))
    with pytest.raises(GrainKGError, match=r"m-3m stated for the phase 'Magnesium' does not fit.*Give it with .*phase"):
        read_map(path)
    assert_true(read_map(path, "6/mmm"))


def test_lattices_as_files_state_them():
    assert stated_phase("Martensite", "m-3m", (2.85, 2.85, 2.98, 90, 90, 90), None).laue == "m-3m"
    assert stated_phase("", "6/mmm", (1, 1, 1, 90, 90, 90), None).lattice is None
    assert stated_phase("", "6/mmm", (2.779, 3.2089, 5.21, 90, 90, 120), None).lattice[0] == 3.2089
    calcite = stated_phase("", "-3m", (6.375, 6.375, 6.375, 46.08, 46.08, 46.08), None)
    assert calcite.lattice == pytest.approx((4.99, 4.99, 17.06, 90, 90, 120), abs=0.01)
    assert stated_phase("", None, CUBE, parse_phase("Mg"), 205).laue == "m-3"


def test_a_ctf_in_radians_or_in_slices(tmp_path, caplog):
    path = write_as(tmp_path, "oxford.ctf")
    header = "\n".join(path.read_text().splitlines()[:9]) + "\nPhase\tX\tY\tZ\tEuler1\tEuler2\tEuler3"
    vendors.table(path, header, [ONES, X, Y, vendors.OXFORD], "\t")  # it names a Z that it lacks, too
    assert_true(read_map(path))
    assert "read as radians" in caplog.text
    rows = np.tile(np.column_stack([ONES, X, Y, np.degrees(vendors.OXFORD)]), (3, 1))
    vendors.table(path, header.replace("Phases", "ZCells\t3\nZStep\t2\nPhases"), [rows], "\t")
    grid = read_map(path).grid
    assert (grid.shape, grid.step_um) == ((3, 11, 14), (0.5, 0.5, 2))


def test_a_ctf_with_x_ray_columns(tmp_path):
    path = write_as(tmp_path, "oxford.ctf")
    path.write_text(path.read_text().replace("\tBS", "\tMg Kα1 (counts)"), encoding="utf-8")
    assert_true(read_map(path))


def test_an_ang_that_stops_early_is_reported(tmp_path, caplog):
    path = write_as(tmp_path, "edax.ang")
    path.write_text("\n".join(path.read_text().splitlines()[:-20]))
    assert read_map(path).points == 134
    assert "134 of the 154" in caplog.text


@pytest.mark.parametrize("fields", [(3, 4, 5), (1, 2, 5, 4, 3, 7, 101, 102), (3, 4, 5, 9, 6)])
def test_a_crc_is_laid_out_by_its_fields(tmp_path, fields):
    vendors.cpr(tmp_path / "a.cpr", fields, laue="")
    assert_true(read_map((tmp_path / "a.crc").rename(tmp_path / "A.CRC")))


def test_a_crc_that_is_short_long_or_missing(tmp_path, caplog):
    vendors.cpr(path := tmp_path / "a.cpr", phase=np.arange(154) >= 4)
    data = (crc := tmp_path / "a.crc").read_bytes()
    crc.write_bytes(data[: 25 * 30 + 7])
    ebsd = read_map(path)
    assert (ebsd.points, ebsd.indexed, ebsd.grid.shape) == (30, 26, (1, 3, 14))
    assert "30 of the 154" in caplog.text
    crc.write_bytes(data * 2)
    with pytest.raises(GrainKGError, match="longer than the 154 points"):
        read_map(path)
    path.write_text(path.read_text().replace("xCells=14", "xCells=99999999"))
    with pytest.raises(GrainKGError, match="the limit is"):
        read_map(path)
    crc.unlink()
    with pytest.raises(GrainKGError, match=r"needs one file a\.crc"):
        read_map(path)


def test_osc_versions_phases_and_sizes(tmp_path):
    vendors.osc(path := tmp_path / "a.osc", width=14, with_length=True)
    assert_true(read_map(path))
    vendors.osc(path, phases=[("Alpha", 62, vendors.LATTICE), ("Beta", 43, CUBE)], phase=1 + (X > 1))
    ebsd = read_map(path)
    assert [(phase.name, phase.laue) for phase in ebsd.phases] == [("Alpha", "6/mmm"), ("Beta", "m-3m")]
    assert np.array_equal(ebsd.phase, X > 1)
    path.write_bytes((data := path.read_bytes())[:-50])
    assert read_map(path).points == 152
    path.write_bytes(data[:24] + struct.pack("<I", 2**31) + data[28:])
    with pytest.raises(GrainKGError, match="the limit is"):
        read_map(path)


def test_an_h5oina_of_irregular_shape_that_was_cleaned(tmp_path, caplog):
    path = write_as(tmp_path, "aztec.h5oina")
    hdf5(path, "1/EBSD/Data", {"X": np.where(X + Y < 1, np.nan, X), "Y": Y, "Phase": (X < 6.5).astype("u1")})
    hdf5(path, "1/Data Processing/Data", {"Euler": EDAX, "Phase": ONES, "Mean Angular Deviation": ONES / 100})
    ebsd = read_map(path.rename(tmp_path / "misnamed.h5"))
    assert (ebsd.points, ebsd.indexed) == (151, 151)
    assert ebsd.properties["mad_deg"].max() == pytest.approx(np.degrees(0.01))
    assert "read as cleaned" in caplog.text


def test_edax_points_that_were_never_measured(tmp_path):
    path = write_as(tmp_path, "oim.oh5")
    hdf5(path, "Scan 1/EBSD/Data", {"X Position": np.where(X + Y < 1, -1111111, X), "CI": np.where(X < 6.5, 1, -1)})
    ebsd = read_map(path)
    assert (ebsd.points, ebsd.indexed) == (151, 140)


def test_bruker_points_out_of_order(tmp_path):
    path, order = write_as(tmp_path, "bruker.h5"), np.random.default_rng(0).permutation(154)
    data = dict(zip(("phi1", "PHI", "phi2"), np.degrees(vendors.OXFORD)[order].T, strict=True))
    hdf5(path, "Scan 0/EBSD/Data", data | {"X BEAM": 40 + 8 * X[order], "Y BEAM": 8 * Y[order]})
    assert_true(read_map(path))


def test_a_dream3d_volume_with_a_mask(tmp_path):
    vendors.dream3d(path := tmp_path / "a.dream3d", 8, slices=3)
    hdf5(path, "DataStructure/Mine/Points", {"Mask": cells(X > 0, 3).astype("u1")})
    found = reconstruct(read_map(path), Recipe.raw())
    assert found.grains["volume_um3"].sum() == pytest.approx(3 * 11 * 13 * 0.5 * 0.5 * 2)


def test_a_dream3d_with_only_quaternions(tmp_path):
    path, quaternions = write_as(tmp_path, "seven.dream3d"), Rotation.from_euler("ZXZ", EDAX).inv().as_quat()
    hdf5(path, "DataContainers/Mine/Points", {"EulerAngles": None, "Quats": cells(quaternions)})
    found = reconstruct(read_map(path), Recipe.raw())
    assert found.boundaries["twin"].equals(vendors.truth().boundaries["twin"])


def test_numbered_phases_with_no_symmetry_stay_distinct(tmp_path):
    path = write_as(tmp_path, "seven.dream3d")
    hdf5(path, "DataContainers/Mine", {"Kinds": None, "Points/Phases": cells(1 + (X > 3))})
    with pytest.raises(GrainKGError, match=r"Give it with .*phase"):
        read_map(path)
    ebsd = read_map(path, "Fe")
    assert [(phase.name, phase.laue) for phase in ebsd.phases] == [("Ferrite (1)", "m-3m"), ("Ferrite (2)", "m-3m")]


def test_no_scan_is_dropped(tmp_path, study):
    path = write_as(tmp_path, "oim.oh5")
    vendors.edax_h5(path, "Scan 2", step=4)
    with pytest.raises(GrainKGError, match=r"2 scans \(Scan 1, Scan 2\)"):
        read_map(path)
    with pytest.raises(GrainKGError, match="no scan 'Scan 3'"):
        read(path, scan="Scan 3")
    assert read(path, scan="Scan 2").grid.step_um[0] == 2
    assert study.ingest(path).added == ["oim_Scan 1", "oim_Scan 2"]


@pytest.mark.parametrize("way", ["link", "linked scan", "storage", "virtual"])
def test_data_outside_an_hdf5_file_are_not_followed(tmp_path, way):
    other, path = write_as(tmp_path / "other", "oim.oh5"), write_as(tmp_path, "oim.oh5")
    place = "Scan 1/EBSD/Data/Phi"
    EDAX[:, 1].tofile(raw := tmp_path / "raw")
    with h5py.File(path, "a") as file:
        if way == "linked scan":
            file["Scan 2"] = h5py.ExternalLink(other, "Scan 1")
        else:
            del file[place]
        if way == "link":
            file[place] = h5py.ExternalLink(other, place)
        elif way == "storage":
            file.create_dataset(place, (154,), float, external=[(raw, 0, 154 * 8)])
        elif way == "virtual":
            layout = h5py.VirtualLayout((154,), float)
            layout[:] = h5py.VirtualSource(other, place, (154,))
            file.create_virtual_dataset(place, layout)
    with pytest.raises(GrainKGError, match="kept elsewhere"):
        read_map(path)


@pytest.mark.parametrize(("points", "cause"), [(10**11, "the limit is"), (9 * 10**7, "more than the file can hold")])
def test_an_hdf5_array_is_sized_before_it_is_read(tmp_path, points, cause):
    with h5py.File(path := write_as(tmp_path, "aztec.h5oina"), "a") as file:
        del file["1/EBSD/Data/Euler"]
        file.create_dataset("1/EBSD/Data/Euler", (points, 3), "f4", chunks=(1000, 3))
    with pytest.raises(GrainKGError, match=cause):
        read_map(path)


def test_an_hdf5_file_that_is_foreign_cut_short_or_too_slow(tmp_path, monkeypatch):
    hdf5(path := tmp_path / "a.h5", "weights", {"layer": ONES})
    with pytest.raises(GrainKGError, match="holds no EBSD map"):
        read_map(path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(GrainKGError, match=r"a\.h5: it is damaged or cut short"):
        read_map(path)
    monkeypatch.setattr(isolation, "TIMEOUT_S", 0.001)
    with pytest.raises(GrainKGError, match="could not be read in"):
        read_map(write_as(tmp_path, "bruker.h5"))


def test_a_blanked_string_heap_is_refused(tmp_path, monkeypatch):
    """The HDF5 library steps through its heap by each entry's size, so zeros can keep it there for ever."""
    monkeypatch.setattr(isolation, "TIMEOUT_S", 2)
    data = bytearray((path := write_as(tmp_path, "aztec.h5oina")).read_bytes())
    start = data.index(b"GCOL") + 16
    data[start : start + 64] = bytes(64)
    path.write_bytes(data)
    with pytest.raises(GrainKGError, match="it is damaged"):
        read_map(path)
