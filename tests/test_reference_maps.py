"""Real maps against the values that mtex gives."""

import pandas as pd
import pytest

from grainkg import Recipe, read_map, reconstruct, summarise

MAPS = [
    "mg_twins.ctf",
    "zr4_comma.ctf",
    "zr4_point.ctf",
    "rock_4phase_truncated.ctf",
    "cu_hexgrid.ang",
    "steel_dc06.ang",
    "steel_duplex.ang",
    "tem_acom.ang",
]


@pytest.mark.parametrize("name", MAPS)
def test_counts_and_sizes_equal_the_reference(shared, name):
    expected = pd.read_csv(shared / "ebsd" / "reference.csv", index_col="file").loc[name]
    found = summarise(reconstruct(read_map(shared / "ebsd" / name), Recipe.raw()))
    for count in ("points", "indexed", "grains", "pairs"):
        assert found[count] == expected[count]
    to_um = 1e-3 if name == "tem_acom.ang" else 1
    assert found["diameter_area_weighted_um"] == pytest.approx(expected["d_area_weighted_um"] * to_um, rel=1e-4)
    if pd.notna(expected["twin_share"]):
        assert found["twin_boundary_share"] == pytest.approx(expected["twin_share"], abs=1e-4)
