"""Tables of points, and the grain files of ATEX and OIM."""

import numpy as np
import pytest

from grainkg import GrainKGError, Recipe, read_map, reconstruct
from grainkg_kg.formats.discovery.sources import find_sources, read
from tests import made, vendors
from tests.vendors import EDAX, ONES, OXFORD, X, Y, assert_true, table, write_as

DEGREES = np.degrees(EDAX)


@pytest.mark.parametrize(
    ("header", "columns", "separator"),
    [
        ("X (mm)\tY (mm)\tφ1 (°)\tΦ (°)\tφ2 (°)", [X / 1000, Y / 1000, DEGREES], "\t"),
        ("Scan of March\n\n# x [um] y [um] phi1 [rad] PHI [rad] phi2 [rad]", [X, Y, EDAX], " "),
        ("phase;x;y;z;Euler 1;Euler 2;Euler 3", [0 * ONES, X, Y, ONES, DEGREES], ";"),
        ('"x","y","phi1","Phi","phi2","note"', [X, Y, EDAX], ","),
        ("Phase Xpos Ypos Euler1 Euler2 Euler3 MAD BC", [ONES, X, Y, np.degrees(OXFORD), ONES, ONES], " "),
    ],
)
def test_tables_as_they_are_headed(tmp_path, header, columns, separator):
    table(tmp_path / "a.txt", header, columns, separator)
    assert_true(read_map(tmp_path / "a.txt", "Mg"))


def test_a_table_as_excel_saves_it(tmp_path):
    path = write_as(tmp_path, "plain.csv")
    path.write_text(path.read_text().replace(",", "\t").replace(".", ","), encoding="utf-16")
    assert_true(read_map(path, "Mg"))


def test_named_phases_blank_cells_and_slices(tmp_path):
    names = {0: "Mg,10,20,30", 1: "Ferrite,10,20,30", 2: "notIndexed,0,0,0", 3: "Mg,,,"}
    rows = [f"{x},{y},{2 * z},{names[x]}" for z in range(2) for y in range(2) for x in range(4)]
    (tmp_path / "a.csv").write_text("\n".join(["x,y,z,phase,phi1,Phi,phi2", *rows]))
    ebsd = read_map(tmp_path / "a.csv")
    assert [phase.name for phase in ebsd.phases] == ["Magnesium", "Ferrite"]
    assert (ebsd.grid.shape, ebsd.grid.step_um, ebsd.phase[:4].tolist()) == ((2, 2, 4), (1, 1, 2), [0, 1, -1, -1])


def test_phase_0_is_a_phase_only_if_it_has_angles(tmp_path):
    for angles, phases, indexed in ((DEGREES, 2, 154), (DEGREES * (X > 0)[:, None], 1, 143)):
        table(tmp_path / "a.csv", "x,y,phi1,Phi,phi2,phase", [X, Y, angles, X > 0])
        ebsd = read_map(tmp_path / "a.csv", "Mg")
        assert (len(ebsd.phases), ebsd.indexed) == (phases, indexed)


def test_a_hexagonal_table(tmp_path):
    table(tmp_path / "a.csv", columns=[X + Y % 1 / 2, Y * 0.75**0.5, DEGREES])
    assert read_map(tmp_path / "a.csv", "Mg").grid.hexagonal


@pytest.mark.parametrize(
    ("header", "columns", "phase", "cause"),
    [
        ("x,y,phi1,Phi,phi2", [X, Y, DEGREES], None, "Give it with .*phase"),
        ("x,y,phi1,Phi,phi2", [X, Y, ONES, ONES, ONES], "Mg", "degrees or radians"),
        ("x,y,phi1_rad,Phi_rad,phi2_rad", [X, Y, DEGREES], "Mg", "not in this format's unit"),
        ("x,y,phi1_rad,Phi_deg,phi2", [X, Y, DEGREES], "Mg", "all be in deg or all in rad"),
        ("x,y,xpos,phi1,Phi,phi2", [X, Y, X, DEGREES], "Mg", "several columns for x"),
        ("x (px),y (px),phi1,Phi,phi2", [X, Y, DEGREES], "Mg", "the unit of x"),
        ("", [X, Y, DEGREES], "Mg", "no line names the columns"),
    ],
)
def test_a_table_that_leaves_something_open(tmp_path, header, columns, phase, cause):
    table(tmp_path / "a.csv", header, columns)
    with pytest.raises(GrainKGError, match=cause):
        read_map(tmp_path / "a.csv", phase)


@pytest.mark.parametrize("write", [vendors.atex, vendors.oim])
def test_either_grain_file_both_or_their_folder_is_one_sample(tmp_path, write):
    partner = write(path := tmp_path / "grains.txt").rename(tmp_path / "other.txt")
    for named in ([path], [partner], [partner, path], [tmp_path]):
        (source,), faults = find_sources(named, made.MG)
        assert (source.name, source.files, faults) == (tmp_path.name, (path, partner), [])
        assert_true(source.read())


@pytest.mark.parametrize("write", [vendors.atex, vendors.oim])
def test_partners_are_found_by_content_or_said_to_be_open(tmp_path, write):
    second = write(tmp_path / "a.txt").rename(tmp_path / "second.txt")
    first = write(tmp_path / "b.txt", made.microstructure(1, 0.5)).rename(tmp_path / "first.txt")
    sources, faults = find_sources([tmp_path], made.MG)
    assert ([source.files[1] for source in sources], faults) == ([second, first], [])

    (copy := tmp_path / "copy.txt").write_bytes(second.read_bytes())
    with pytest.raises(GrainKGError, match=r"copy\.txt, second\.txt could each be its partner"):
        read(tmp_path / "a.txt", "Mg")
    (source,), faults = find_sources([tmp_path / "a.txt", copy], made.MG)
    assert (source.files[1], faults) == (copy, [])
    (source,), _ = find_sources([tmp_path / "a.txt", first], made.MG)
    with pytest.raises(GrainKGError, match=r"first\.txt: its grains are not those of a\.txt"):
        source.read()


def test_grain_files_without_their_partner(tmp_path, caplog):
    vendors.atex(tmp_path / "a.csv").unlink()
    pairs = reconstruct(read(tmp_path / "a.csv", "Mg"), Recipe.raw()).boundaries
    assert pairs[["grain_a", "grain_b"]].equals(vendors.truth().boundaries[["grain_a", "grain_b"]])
    assert "no boundary lengths" in caplog.text

    partner = vendors.oim(path := tmp_path / "b.txt")
    lines = path.read_text().splitlines()
    path.unlink()
    with pytest.raises(GrainKGError, match="no grain file beside it"):
        read(partner)
    partner.unlink()
    column = "# Column 9+: Number of grains neighboring current grain and their grain IDs"
    path.write_text(
        "\n".join([*lines[:7], column, lines[7] + " 2 2 (0.4) 3 (0.6)", lines[8] + " 1 1", lines[9] + " 0"])
    )
    boundaries = read(path).boundaries
    assert (boundaries["grain_a"].tolist(), boundaries["grain_b"].tolist()) == ([1, 1], [2, 3])
