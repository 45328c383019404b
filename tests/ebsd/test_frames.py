"""The frame comes from the file or the vendor, and the map's twins check it."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import grainkg
from benchmarks.simulated import write_map
from grainkg import Frame, GrainKGError, reconstruct, summarise
from grainkg.demo.writers import write_ang, write_ctf
from grainkg_kg.crystal.phase import parse_phase
from grainkg_kg.ebsd.frame import map_matrix
from grainkg_kg.notices import collecting_notices
from tests import made, vendors

PARTS, EULER_DEG, *_ = made.twinned()
FRAMES = ("x y", "-x y", "-y -x", "y -x")


def write_twinned_map(path, euler_axes, rotation=None):
    """Write the twinned map, with angles whose x and y lie along these axes of the map."""
    back = (rotation or Rotation.identity()) * Rotation.from_matrix(map_matrix(euler_axes).T)
    euler = (back * Rotation.from_euler("ZXZ", EULER_DEG, degrees=True)).as_euler("ZXZ", degrees=True) % 360
    (write_ang if path.suffix == ".ang" else write_ctf)(path, PARTS, euler, 1.0)
    return path


def analyse(path, **frame):
    with collecting_notices() as notices:
        found = reconstruct(grainkg.read_map(path), frame=Frame(**frame))
    return found, summarise(found), " ".join(map(str, notices))


@pytest.mark.parametrize(("name", "usual"), [("a.ctf", "-x y"), ("a.ang", "-y -x")])
@pytest.mark.parametrize("true", FRAMES)
def test_the_twins_keep_the_vendors_frame_or_put_it_right(tmp_path, name, usual, true):
    found, summary, notices_text = analyse(write_twinned_map(tmp_path / name, true))
    assert found.frame.euler_axes == true and summary["twin_trace_error_deg"] < 4
    assert summary["euler_axes_from"] == ("vendor" if true == usual else "twins")
    assert ("that its format implies" in notices_text) == (true != usual)
    np.testing.assert_allclose(found.frame.euler_to_specimen, np.eye(3))  # RD is what the vendor shows


def test_a_users_frame_is_used_and_the_twins_say_if_it_is_wrong(tmp_path):
    found, summary, notices_text = analyse(write_twinned_map(tmp_path / "a.ctf", "-x y"), euler_axes="x y")
    assert found.frame.euler_axes == "x y" and summary["twin_trace_error_deg"] > 20
    assert "with euler_axes '-x y', not with the 'x y' that is set" in notices_text


def test_maps_with_no_twins_never_change_their_frame():
    for seed in range(20):
        grain, euler = made.voronoi(seed, grains=400, side=200)
        assert reconstruct(made.ebsd(grain, euler, phase=parse_phase("Ni"))).origin.twins_favour is None


def test_a_map_whose_chance_neighbours_line_up_in_another_frame_keeps_its_frame(tmp_path):
    write_map(tmp_path / "a.ctf", 492, 2750, seed=72)
    assert analyse(tmp_path / "a.ctf")[1]["euler_axes_from"] == "vendor"


def test_two_vendors_maps_of_one_mounting_agree_once_the_mounting_is_given(tmp_path, study):
    files = write_twinned_map(tmp_path / "a.ctf", "-x y"), write_twinned_map(tmp_path / "b.ang", "-y -x")
    oxford, edax = (analyse(file, map_axes="RD ND")[1] for file in files)
    for name in ("kearns_rd", "kearns_td", "schmid_basal_area_weighted", "intercept_RD_um"):
        assert oxford[name] == pytest.approx(edax[name], abs=1e-3)
    assert any("RD is taken along the map's y" in warning for warning in study.ingest(*files).warnings)


@pytest.mark.parametrize("surface", [(0, 90, 0), (30, 0, 0), (90, 90, 0)])
def test_a_stated_specimen_orientation_is_honoured_in_each_oxford_format(tmp_path, surface):
    rotation = Rotation.from_euler("ZXZ", surface, degrees=True)
    path = write_twinned_map(tmp_path / "a.ctf", "-x y", rotation)
    stated = "".join(f"AcqE{place}\t{angle}\n" for place, angle in enumerate(surface, 1))
    path.write_text(path.read_text().replace("Phases\t1", stated + "Phases\t1"))
    found, summary, notices_text = analyse(path)
    assert summary["twin_trace_error_deg"] < 4 and not notices_text
    np.testing.assert_allclose(found.frame.map_to_specimen, rotation.as_matrix() @ map_matrix("-x y").T, atol=2e-4)

    cpr, h5oina = (vendors.write_as(tmp_path, name) for name in ("channel.cpr", "aztec.h5oina"))
    stated = "".join(f"Euler{place}={angle}\n" for place, angle in enumerate(surface, 1))
    cpr.write_text(f"{cpr.read_text()}[Acquisition Surface]\n{stated}")
    vendors.hdf5(h5oina, "1/EBSD/Header", {"Specimen Orientation Euler": np.radians([surface])})
    for other in (cpr, h5oina):  # whose angles refer to the surface
        frame = analyse(other)[0].frame
        np.testing.assert_allclose(frame.map_to_specimen, found.frame.map_to_specimen, atol=2e-4)
        np.testing.assert_allclose(frame.euler_to_specimen, rotation.as_matrix(), atol=2e-4)


@pytest.mark.parametrize(
    ("name", "place", "value", "axes", "source"),
    [
        ("aztec.h5oina", "1/EBSD/Header/Scanning Rotation Angle", np.pi, "-x y", "file"),
        ("aztec.h5oina", "1/EBSD/Header/Scanning Rotation Angle", 0.0, "x -y", "file"),
        ("aztec.h5oina", "1/EBSD/Header/Scanning Rotation Angle", np.nan, "-x y", "vendor"),
        ("oim.oh5", "Scan 1/EBSD/Header/Coordinate System/ID", 3, "x -y", "file"),
        ("oim.oh5", "Scan 1/EBSD/Header/Coordinate System/ID", 1, "y x", "file"),
        ("bruker.h5", "Scan 0/EBSD/Header/Coordinate Systems/ID", 5, "-x y", "file"),
    ],
)
def test_a_frame_that_the_file_states_is_used(tmp_path, name, place, value, axes, source):
    vendors.hdf5(path := vendors.write_as(tmp_path, name), "", {place: np.array([value], np.float32)})
    found, summary, _ = analyse(path)
    assert (found.frame.euler_axes, summary["euler_axes_from"]) == (axes, source)


@pytest.mark.parametrize(
    ("alignment", "turn_deg"), [("X||a*", 30), ("X || a*, Z || c", 30), ("X||a", 0), ("Y||a", -90)]
)
def test_edaxs_crystal_alignment_is_honoured(tmp_path, alignment, turn_deg):
    path = vendors.write_as(tmp_path, "oim.oh5")
    phi2 = (vendors.EDAX[:, 2] + np.radians(turn_deg)) % (2 * np.pi)
    vendors.hdf5(path, "Scan 1/EBSD", {"Header/Cartesian Alignment": [alignment], "Data/Phi2": phi2})
    vendors.assert_true(grainkg.read_map(path))
    vendors.hdf5(path, "Scan 1/EBSD", {"Header/Cartesian Alignment": [2]})
    with pytest.raises(GrainKGError, match="crystal alignment '2'"):
        grainkg.read_map(path)


def test_oblique_axes_are_vectors():
    frame = Frame(map_axes="[1, 1, 0] [-1, 1, 0]", euler_axes="x y")
    np.testing.assert_allclose(frame.euler_to_specimen, Rotation.from_euler("z", np.pi / 4).as_matrix(), atol=1e-12)
    with pytest.raises(GrainKGError, match="right angles"):
        Frame(map_axes="[1 0 0] [1 1 0]")


def test_the_traces_are_drawn_along_the_boundaries(tmp_path, cli):
    path = write_twinned_map(tmp_path / "a.ang", "-y -x")
    found, summary, _ = analyse(path)
    axes = grainkg.figures.twin_map(found, traces=True).axes[0]
    bars = next(patch for patch in axes.patches if patch.get_label().startswith("Trace")).get_path().vertices
    along = np.diff(bars.reshape(-1, 2, 2), axis=1)[:, 0]
    normals = found.boundaries.dropna(subset="trace_error_deg")[["normal_x", "normal_y"]].to_numpy()
    errors = np.degrees(np.arcsin(np.abs(np.sum(along * normals, axis=1)) / np.linalg.norm(along, axis=1)))
    assert np.median(errors) == pytest.approx(summary["twin_trace_error_deg"], abs=0.01)
    assert cli("grains", path, "--traces", "--out", tmp_path / "out").code == 0
    assert (tmp_path / "out" / "a_twin_traces.png").exists()


@pytest.mark.parametrize(
    ("name", "axes", "most_deg"),
    [
        ("mg_twins.ctf", "-x y", 8),
        ("ni_superalloy.cpr", "-x y", 4),
        ("ni_edax.h5", "-y -x", 6.5),
        ("steel_duplex.ang", "-y -x", 10),
    ],
)
def test_measured_twins_lie_along_their_traces_and_expose_any_other_frame(shared, name, axes, most_deg):
    found, summary, notices_text = analyse(shared / "ebsd" / name)
    assert found.frame.euler_axes == axes and summary["twin_trace_error_deg"] < most_deg and not notices_text
    assert all(
        analyse(shared / "ebsd" / name, euler_axes=other)[0].origin.twins_favour == axes for other in {*FRAMES} - {axes}
    )
