"""Maps as instruments and other programs really write them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import grainkg
from grainkg import GrainKGError, Recipe, read_map, reconstruct, summarise
from grainkg_kg.crystal import slip, symmetry, twins
from grainkg_kg.crystal.phase import stated_phase
from grainkg_kg.ebsd.map import map_from_points
from grainkg_kg.notices import collecting_notices
from tests import made, vendors
from tests.vendors import COLUMNS, ONES, ROWS, STEP, X, Y

CASES = Path(__file__).parents[1] / "cases"


@pytest.mark.parametrize(
    ("name", "expected", "notice"),
    [
        ("stitched_offset.ctf", {"grains": 9, "pairs": 12, "diameter_mean_um": 6.77}, "fraction of a step"),
        ("rotated_10.ctf", {"grains": 9, "pairs": 12, "diameter_mean_um": 6.77}, "turned by 10°"),
        ("mtex_export_symmetry_126.ang", {"grains": 9, "phase_names": ["Magnesium"], "twin_area_share": 0}, ""),
        ("fit_before_phase.ang", {"grains": 8, "phase_shares": [2 / 3, 1 / 3]}, ""),
        ("every_fourth_point.txt", {"grains": 1, "diameter_mean_um": (4 * 256 / np.pi) ** 0.5}, "turned by 45°"),
        ("oim_excel_header", {"grains": 3, "diameter_mean_um": 12}, ""),
    ],
)
def test_a_case_gives_its_right_values(name, expected, notice):
    with collecting_notices() as notices:
        summary = summarise(reconstruct(grainkg.read(CASES / name, "m-3m" if name.endswith("txt") else None)))
    assert all(summary[key] == pytest.approx(value, abs=1e-3) for key, value in expected.items())
    assert notice in " ".join(map(str, notices))


@pytest.mark.parametrize("hexagonal", [False, True])
@pytest.mark.parametrize(("offset", "turn_deg"), [(0.15, 0), (0.3, 0), (0.45, 0), (0, 3), (0, -25), (0.3, 12)])
def test_stitched_or_turned_grids_keep_their_grains_and_their_frame(hexagonal, offset, turn_deg):
    parts, euler, *_ = made.twinned()
    row, column = np.indices(parts.shape).reshape(2, -1)
    x, y = column + (0.5 if hexagonal else 0) * (row % 2), row * (0.75**0.5 if hexagonal else 1)
    angles = np.radians(euler)[parts.ravel()]

    def summary_of(x, y, angles):
        return summarise(reconstruct(map_from_points([x, y], {1: made.MG}, np.ones(len(x)), angles, {})))

    plain = summary_of(x, y, angles)
    moved = (x + offset * (column >= 80) + 1j * (y + 0.8 * offset * ((row >= 70) & (column < 80)))) * np.exp(
        1j * np.radians(turn_deg)
    )
    angles[:, 0] = (angles[:, 0] + np.radians(turn_deg)) % (2 * np.pi)
    found = summary_of(moved.real.round(4), moved.imag.round(4), angles)
    for name in ("grains", "pairs", "diameter_mean_um", "twin_trace_error_deg"):
        assert found[name] == pytest.approx(plain[name], rel=0.01)


@pytest.mark.parametrize(
    ("step", "decimals", "offset", "turn_deg"),
    [(1, 4, 0.3, 0), (1, 4, 0.4, 0), (0.25, 2, 0, 10), (0.02, 3, 0, 11.46), (1, 4, 0, 45)],
)
def test_drifting_tiles_and_rounded_positions_lose_no_point_and_cut_no_grain(step, decimals, offset, turn_deg):
    grain, euler = made.voronoi(1, grains=100, side=160)
    row, column = np.indices(grain.shape).reshape(2, -1)
    places = (
        step
        * (column + 1j * row + (1 + 1j) * offset * (column // 80 + 2 * (row // 80)))
        * np.exp(1j * np.radians(turn_deg))
    )
    positions = [places.real.round(decimals), places.imag.round(decimals)]
    ebsd = map_from_points(positions, {1: made.MG}, np.ones(len(row)), np.radians(euler)[grain.ravel()], {})
    assert ebsd.indexed == grain.size and abs(ebsd.frame.grid_turn_deg) == pytest.approx(turn_deg, abs=0.01)
    assert len(reconstruct(ebsd).grains) == pytest.approx(len(reconstruct(made.ebsd(grain, euler)).grains), abs=1)


def test_an_h5oina_is_read_as_it_was_cleaned(tmp_path):
    path = vendors.write_as(tmp_path, "aztec.h5oina")
    vendors.hdf5(path, "1", {"EBSD/Data/Phase": np.arange(len(X)) % 2, "Data Processing/Data/Phase": ONES})
    vendors.hdf5(path, "1", {"Data Processing/Data/Euler": vendors.OXFORD})
    with collecting_notices() as notices:
        vendors.assert_true(read_map(path))
    assert "as cleaned" in str(notices[0])


@pytest.mark.parametrize("positions", [{}, {"X": X, "Y": Y}])
def test_the_outside_of_an_irregular_area_is_not_part_of_the_map(tmp_path, positions):
    path, outside = vendors.write_as(tmp_path, "aztec.h5oina"), X + Y < 2
    euler = np.where(outside[:, None], np.nan, vendors.OXFORD)
    vendors.hdf5(path, "1/EBSD/Data", {"Euler": euler, "Phase": 1 * ~outside} | positions)
    found = reconstruct(read_map(path), Recipe(min_points=1))
    assert found.scan["points"] == found.scan["indexed"] == found.grains["points"].sum() == np.sum(~outside)


@pytest.mark.parametrize("group", ["Scan 0/SEM", "Scan 0/EBSD/SEM"])
@pytest.mark.parametrize("prefix", ["", "SEM "])
def test_brukers_points_are_placed_by_their_pixels_whose_size_may_be_the_step(tmp_path, group, prefix):
    path, order = vendors.write_as(tmp_path, "bruker.h5"), np.random.default_rng(0).permutation(len(X))
    vendors.hdf5(
        path, "Scan 0/EBSD/Data", dict(zip(("phi1", "PHI", "phi2"), np.degrees(vendors.OXFORD[order]).T, strict=True))
    )
    vendors.hdf5(path, group, {f"{prefix}IX": 4 * X[order] + 7, f"{prefix}IY": 4 * Y[order]})
    vendors.assert_true(read_map(path))
    vendors.hdf5(path, "Scan 0/EBSD/Header", {"XSTEP": 0.0, "YSTEP": 0.0})
    with pytest.raises(GrainKGError, match="no step size"):
        read_map(path)
    vendors.hdf5(path, group, {"SEM XResolution": STEP / 2, "SEM YResolution": STEP / 2})
    vendors.assert_true(read_map(path))


def test_a_hexagonal_edaxh5_has_shorter_shifted_rows(tmp_path):
    vendors.edaxh5(path := tmp_path / "a.edaxh5", "HexGrid", count := ROWS * COLUMNS - ROWS // 2)
    ebsd = read_map(path)
    assert ebsd.grid.hexagonal and ebsd.grid.shape == (1, ROWS, COLUMNS) and ebsd.points == count


def test_atex_tables_may_be_workbooks(tmp_path):
    partner = vendors.atex(grains := tmp_path / "atex.csv")
    (books := tmp_path / "books").mkdir()
    for file, skipped in ((grains, 0), (partner, 1)):
        pd.read_csv(file, skiprows=skipped).to_excel(books / f"{file.stem}.xlsx", index=False)
    assert reconstruct(grainkg.read(books, "Mg")) == reconstruct(grainkg.read(grains, "Mg"))
    assert reconstruct(grainkg.read(books / "atex.xlsx", "Mg")) == reconstruct(grainkg.read(grains, "Mg"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
@pytest.mark.parametrize("name", ["Magnésium", "Mg–Zn (µ)", "Mischkristall ß ä"])
def test_a_phases_name_is_read_in_either_encoding(tmp_path, encoding, name):
    for file in ("oxford.ctf", "edax.ang", "channel.cpr"):
        path = vendors.write_as(tmp_path, file)
        path.write_bytes(path.read_bytes().replace(b"Magnesium", name.encode(encoding)))
        assert read_map(path).phases[0].name == name
    path = vendors.write_as(tmp_path, "oim.oh5")
    vendors.hdf5(path, "Scan 1/EBSD/Header/Phase/1", {"MaterialName": np.array([name.encode(encoding)])})
    assert read_map(path).phases[0].name == name


def test_two_maps_of_one_name_are_both_kept_unless_they_are_one_scan(tmp_path, study):
    for name, seed in (("A1.ctf", 0), ("A1.ang", 1), ("B1.ctf", 2), ("B1.ang", 2)):
        made.map_file(tmp_path / "maps" / name, seed)
    report = study.ingest(tmp_path / "maps")
    assert sorted(report.added) == ["A1", "A1.ang", "B1"] and not report.failed
    assert "A1.ctf is another map than A1.ang" in " ".join(report.warnings)
    for paths in ([tmp_path / "maps"], sorted((tmp_path / "maps").iterdir())):
        again = study.ingest(*paths)
        assert sorted(again.unchanged) == ["A1", "A1.ang", "B1"] and not (again.added or again.failed)
    assert study.ingest(tmp_path / "maps" / "A1.ang", replace=True).unchanged == ["A1.ang"]
    study.ingest(made.map_file(tmp_path / "maps" / "C1.ang", 3))
    assert study.ingest(made.map_file(tmp_path / "maps" / "C1.ctf", 4)).added == ["C1.ctf"]


@pytest.mark.parametrize(
    ("name", "edge", "space_group", "twin"),
    [
        ("Zirconium cubic", 3.609, 229, "bcc_twin"),
        ("Phase 2", 3.51, 229, "bcc_twin"),
        ("Lithium", 3.51, 0, "bcc_twin"),
        ("Phase 3", 3.2, 225, "fcc_twin"),
        ("Titanium carbide", 4.33, 225, "fcc_twin"),
        ("Phase 4", 3.6, 0, "fcc_twin"),
        ("Copper chromium zirconium", 3.6, 0, "fcc_twin"),
        ("Aluminium-lithium", 4.05, 0, "fcc_twin"),
    ],
)
def test_cubic_slip_follows_the_space_group(name, edge, space_group, twin):
    assert twin in slip.families(stated_phase(name, "m-3m", (edge,) * 3 + (90,) * 3, None, space_group))


def test_an_angs_reflectors_tell_its_centring(tmp_path):
    text = vendors.write_as(tmp_path, "edax.ang").read_text().replace("Symmetry 62", "Symmetry 43")
    planes = "".join(f"# hklFamilies {indices} 1 0.0\n" for indices in ("1 1 0", "2 0 0", "2 1 1"))
    cell = "3.2094 3.2094 5.2108 90.000 90.000 120.000\n"
    (path := tmp_path / "a.ang").write_text(text.replace(cell, f"3.6 3.6 3.6 90 90 90\n{planes}"))
    assert "schmid_bcc_112" in reconstruct(read_map(path)).grains


@pytest.mark.parametrize(
    ("name", "a", "c", "easiest"),
    [
        ("Mg-Li", 3.192, 5.13, "basal"),
        ("alpha", 3.192, 5.13, "basal"),
        ("Beryllium", 2.286, 3.584, "basal"),
        ("alpha", 2.95, 4.68, "prismatic"),
        ("Zirc-alloy4", 3.23, 5.15, "prismatic"),
        ("Phase 1", 3.196, 5.051, "prismatic"),
    ],
)
def test_only_titaniums_group_slips_on_its_prisms(name, a, c, easiest):
    phase = stated_phase(name, "6/mmm", (a, a, c, 90, 90, 120), None)
    assert next(iter(slip.families(phase))) == easiest
    assert ("double" in twins.twin_laws(phase)) == (easiest == "basal")


@pytest.mark.parametrize(
    ("space_group", "twofold"), [(164, [2, -1, -1, 0]), (162, [1, 0, -1, 0]), (159, [1, 0, -1, 0])]
)
def test_the_two_settings_of_3m_have_their_own_twofold_axes(space_group, twofold):
    phase = stated_phase("", "-3m", (5, 5, 7, 90, 90, 120), None, space_group)
    half_turns = np.array([[0, *phase.direction(axis)] for axis in ([2, -1, -1, 0], [1, 0, -1, 0])])
    angles = symmetry.angle_to_nearest_deg(half_turns, phase.operators)
    assert angles == pytest.approx([0, 60] if twofold[0] == 2 else [60, 0], abs=1e-4)
