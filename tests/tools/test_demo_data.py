"""The recipe in tools/demo_data gives the data that the demo ships. DAMASK is not run here."""

from importlib.resources import files

import numpy as np
import pandas as pd
import pytest

from tools.demo_data.packing import pack, tensile_properties
from tools.demo_data.sheets import SEEDS, SOLVER_CELLS, generate_sheet
from tools.demo_data.solver import Response


def unpack(folder):
    with np.load(folder / "magnesium.npz") as archive:
        eulers_deg = np.split(archive["euler_deg"], np.cumsum(archive["grains"])[:-1])
        return archive["maps"], eulers_deg, pd.read_csv(folder / "properties.csv")


def test_the_seeds_give_the_packed_microstructures(tmp_path):
    maps, eulers_deg, table = unpack(files("grainkg.demo"))
    assert len(table) == len(SEEDS)
    rows = [*table.drop_duplicates("texture").index, *table.drop_duplicates("banding").index, len(table) - 1]
    pack(tmp_path, [generate_sheet(SEEDS[row]) for row in rows], [{}] * len(rows))

    new_maps, new_eulers_deg, new_table = unpack(tmp_path)
    assert np.array_equal(new_maps, maps[rows])
    for row, euler_deg in zip(rows, new_eulers_deg, strict=True):
        assert euler_deg == pytest.approx(eulers_deg[row], abs=1e-3)
    columns = ["texture", "banding", "step_um"]
    assert new_table[columns].to_numpy().tolist() == table.loc[rows, columns].to_numpy().tolist()


def test_the_properties_of_a_bilinear_material():
    stress_MPa, plastic_strain = np.array([0, 10, 100, 190]), np.array([0, 0, 0, 0.018])
    strains = np.outer(stress_MPa / 50_000, [1, -0.3, -0.3]) + np.outer(plastic_strain, [1, -0.75, -0.25])
    cells = np.ones((1, SOLVER_CELLS**2, 1, 1))
    gradient = np.array([np.diag(1 + strain) for strain in strains])[:, None] * cells
    stress_Pa = np.array([np.diag([1e6 * stress, 0, 0]) for stress in stress_MPa])[:, None] * cells
    assert tensile_properties(generate_sheet(1), Response(gradient, stress_Pa)) == {
        "modulus_GPa": 50,
        "yield_MPa": 110,
        "stress_at_2pct_MPa": 190,
        "r_value": 3,
        "strain_localisation": 0,
    }
