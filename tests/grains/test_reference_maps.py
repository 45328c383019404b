"""Real maps and grain tables against the values that mtex gives."""

import pandas as pd
import pytest

from grainkg import GrainKGError, Recipe, read_map, reconstruct, summarise
from grainkg_kg.formats.discovery.sources import find_sources, read

# With the phase, for files that state no symmetry.
SAMPLES = {
    "mg_twins.ctf": None,
    "mg_twins_export.cpr+crc": None,
    "ti_alpha_beta.cpr+crc": None,
    "ti_alpha_hexgrid.txt": "Ti",
    "zr4_comma.ctf": None,
    "zr4_point.ctf": None,
    "ni_superalloy.cpr+crc": None,
    "rock_4phase_truncated.ctf": None,
    "cu_hexgrid.ang": None,
    "cu_hexgrid.osc": None,
    "steel_dc06.ang": None,
    "steel_duplex.ang": None,
    "tem_acom.ang": None,
    "ni_edax.h5": None,
    "steel_3d_slices/": None,
    "measured_2d.dream3d": "m-3m",
    "atex_grains.csv": "Mg",
    "oim_ti_grains.txt": None,
    "format_only/two_phase_3d.dream3d": None,
}


@pytest.fixture(scope="module")
def reference(shared):
    return pd.read_csv(shared / "ebsd" / "reference.csv", index_col="file")


@pytest.mark.parametrize("name", SAMPLES)
def test_counts_and_sizes_equal_the_reference(shared, reference, name):
    expected = reference.loc[name].dropna()
    summary = summarise(reconstruct(read(shared / "ebsd" / name.removesuffix("+crc"), SAMPLES[name]), Recipe.raw()))
    counts = [count for count in ("points", "indexed", "grains", "pairs") if count in expected]
    assert {count: summary[count] for count in counts} == expected[counts].to_dict()
    if "d_area_weighted_um" in expected:
        to_um = 1e-3 if name == "tem_acom.ang" else 1
        assert summary["diameter_area_weighted_um"] == pytest.approx(expected["d_area_weighted_um"] * to_um, rel=1e-4)
    if name.startswith("mg_twins"):
        # The reference measures staircases, which favours the twins' slanting boundaries.
        assert summary["twin_boundary_share"] == pytest.approx(reference["twin_share"]["mg_twins.ctf"], abs=0.02)


def test_scattered_points_are_read_but_give_no_grains(shared, reference):
    ebsd, expected = read_map(shared / "ebsd" / "eclogite_points.ctf"), reference.loc["eclogite_points.ctf"]
    assert (ebsd.points, ebsd.indexed) == (expected["points"], expected["indexed"])
    with pytest.raises(GrainKGError, match="scattered"):
        reconstruct(ebsd)


def test_the_folder_of_all_of_them_gives_each_sample_once(shared, reference):
    sources, faults = find_sources([shared / "ebsd"], None)
    expected = {name.rstrip("/").rpartition("/")[2].partition(".")[0] for name in reference.index}
    assert ({source.name for source in sources}, faults) == (
        expected | {"ni_3x3", "ni_3x3_bruker", "mg_edax", "two_cells"},
        [],
    )
