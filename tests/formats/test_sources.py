"""Which samples a folder holds, and stacks of slices."""

import numpy as np
import pytest
from scipy.spatial import KDTree

from grainkg import GrainKGError, read_map
from grainkg.demo.writers import write_ang
from grainkg_kg.formats.discovery.maps import FORMATS
from grainkg_kg.formats.discovery.sources import find_sources, read
from grainkg_kg.sheet.vocabulary.names import name_key
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.ingest import ingest
from tests import made, vendors


def sections(folder, count=11, name="S{}.ang"):
    """Slices through one volume, each measured with a little noise. Returns the volume's Euler angles."""
    random = np.random.default_rng(0)
    _, grain = KDTree(random.random((20, 3)) * 16).query(np.indices((count, 16, 16)).reshape(3, -1).T)
    grain, euler = grain.reshape(count, 16, 16), made.voronoi(0, 20)[1]
    folder.mkdir(parents=True, exist_ok=True)
    for z in range(count):
        write_ang(folder / name.format(z), grain[z], euler + random.random(euler.shape) / 10, 0.5)
    return euler[grain.ravel()]


def names(*paths, slice_um=None):
    sources, faults = find_sources(paths, made.MG, slice_um)
    assert not faults
    return [source.name for source in sources]


def test_slices_are_stacked_in_natural_order(tmp_path, caplog):
    euler = sections(tmp_path)
    ebsd = read(tmp_path, slice_um=2)
    assert (ebsd.grid.shape, ebsd.grid.step_um, caplog.text) == ((11, 16, 16), (0.5, 0.5, 2), "")
    np.testing.assert_allclose(np.degrees(ebsd.euler), euler, atol=0.11)
    assert read_map(tmp_path).grid.step_um[2] == 0.5
    assert "assumed" in caplog.text
    with pytest.raises(GrainKGError, match="positive"):
        read_map(tmp_path, slice_um=0)


def test_slices_that_differ(tmp_path, caplog):
    sections(tmp_path, 5)
    (tmp_path / "S3.ang").unlink()
    lines = (tmp_path / "S4.ang").read_text().replace("Magnesium", "Other").splitlines()
    (tmp_path / "S4.ang").write_text("\n".join(lines[:-40]))
    ebsd = read_map(tmp_path)
    assert (ebsd.grid.shape, np.bincount(ebsd.phase[ebsd.phase >= 0]).tolist()) == ((4, 16, 16), [768, 216])
    assert ebsd.points == 984
    assert "gaps" in caplog.text
    made.map_file(tmp_path / "S5.ang", step=3)
    with pytest.raises(GrainKGError, match=r"S5\.ang: its step"):
        read_map(tmp_path)


def test_a_stack_is_one_sample_unless_its_files_are_named(tmp_path, caplog):
    sections(folder := tmp_path / "volume", 4)
    assert names(tmp_path) == ["volume"]
    assert "in-situ" in caplog.text
    assert names(*sorted(folder.iterdir()), slice_um=1) == ["S0", "S1", "S2", "S3"]


@pytest.mark.parametrize("kind", ["unrelated", "copies", "one texture", "unnumbered"])
def test_separate_maps_are_a_stack_only_when_told(tmp_path, kind):
    for n in range(30):
        grain, euler = made.voronoi(0 if kind in ("copies", "unnumbered") else n, side=12)
        if kind == "one texture":
            euler = euler / 200 + 40
        elif kind == "unnumbered":
            euler = euler + n / 100
        write_ang(tmp_path / f"{'m' * n if kind == 'unnumbered' else 'map'}{n + 1:02}.ang", grain, euler, 1)
    assert len(names(tmp_path)) == 30
    assert names(tmp_path, slice_um=1) == [tmp_path.name]


def test_a_folder_of_every_format_with_other_files(tmp_path, study):
    for name in vendors.WRITERS:
        vendors.write_as(tmp_path / "all", name)
    (tmp_path / "all" / "README.txt").write_text("Maps of March: x, y and the angles.\n")
    (tmp_path / "all" / "tests.csv").write_text("sample,yield_MPa\noxford,120\n")
    (tmp_path / "all" / "sizes.csv").write_text("x,y,phi1,Phi,phi2,area\n0,0,10,20,30,5\n")
    (tmp_path / "all" / "junk.txt").write_bytes(bytes(range(256)))
    report = study.ingest(tmp_path / "all", phase="Mg")
    assert (sorted(report.added), report.failed) == (sorted(name.partition(".")[0] for name in vendors.WRITERS), [])
    with pytest.raises(GrainKGError, match="holds 14 samples"):
        read(tmp_path, "Mg")


def test_a_change_to_any_file_of_a_sample_is_a_change(tmp_path, study):
    cpr = vendors.write_as(tmp_path / "maps", "channel.cpr")
    sections(tmp_path / "maps" / "volume", 4)
    assert study.ingest(cpr.with_suffix(".crc"), cpr, tmp_path / "maps").added == ["channel", "volume"]
    assert study.ingest(tmp_path / "maps").unchanged == ["channel", "volume"]
    vendors.cpr(cpr, phase=vendors.X > 2)
    last = tmp_path / "maps" / "volume" / "S3.ang"
    last.write_text("\n".join(last.read_text().splitlines()[:-3]))
    assert study.ingest(tmp_path / "maps").replaced == ["channel", "volume"]
    assert ingest(StudyFolder(tmp_path / "study"), [last.parent], [], None, False, 3.0).replaced == ["volume"]


def test_a_sheet_may_name_a_map_with_any_extension():
    assert {name_key(f"maps/A 1{end.upper()}", is_sample=True) for end in FORMATS} == {"a_1"}


@pytest.mark.parametrize("name", ["tests.csv", "tests.TSV", "tests.txt", "tests.xlsx"])
def test_a_sheet_given_as_a_map_says_how_to_ingest_it(tmp_path, study, name):
    (tmp_path / name).write_text("sample,yield_MPa\na,100\n")
    (fault,) = study.ingest(tmp_path / name).failed
    assert fault.startswith(str(tmp_path / name))
    assert "ingest it as a sheet" in fault
