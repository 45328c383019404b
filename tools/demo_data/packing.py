"""From the sheets and their tensile tests to the two files in `grainkg/demo`."""

from pathlib import Path

import numpy as np
import pandas as pd

from tools.demo_data.sheets import MAP_POINTS, SOLVER_CELLS, Sheet
from tools.demo_data.solver import Response


def tensile_properties(sheet: Sheet, response: Response) -> dict[str, float]:
    """Return the results of a test, from engineering stress and strain.

    `strain_localisation` is the coefficient of variation of the grains' final strains, weighted by area.
    """
    strains = np.diagonal(response.deformation_gradient.mean(axis=1), axis1=1, axis2=2) - 1  # (steps, xyz)
    stress_MPa = response.stress_Pa[:, :, 0, 0].mean(axis=1) / 1e6
    compliances = strains[1] / stress_MPa[1]  # step 0 is unloaded, and step 1 is elastic
    plastic_strains = strains - np.outer(stress_MPa, compliances)

    grains = sheet.tessellation.grain_map(SOLVER_CELLS).ravel()
    cell_strains = response.deformation_gradient[-1, :, 0, 0] - 1
    grain_strains = np.bincount(grains, cell_strains) / np.bincount(grains)
    return {
        "modulus_GPa": round(1e-3 / compliances[0], 3),
        "yield_MPa": round(np.interp(0.002, plastic_strains[1:, 0], stress_MPa[1:]), 2),
        "stress_at_2pct_MPa": round(stress_MPa[-1], 2),
        "r_value": round(plastic_strains[-1, 1] / plastic_strains[-1, 2], 4),
        "strain_localisation": round(grain_strains[grains].std() / cell_strains.mean(), 4),
    }


def pack(folder: Path, sheets: list[Sheet], properties: list[dict[str, float]]) -> None:
    """Write `magnesium.npz` and `properties.csv`. In the maps, grains count from 1."""
    folder.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(
        folder / "magnesium.npz",
        maps=np.array([sheet.tessellation.grain_map(MAP_POINTS) + 1 for sheet in sheets], np.uint8),
        euler_deg=np.concatenate([sheet.euler_deg for sheet in sheets], dtype=np.float32),
        grains=np.array([len(sheet.euler_deg) for sheet in sheets], np.int64),
    )
    descriptions = [
        {
            "sample": f"mg{number:03}",
            "texture": sheet.texture,
            "banding": sheet.banding,
            "step_um": round(sheet.step_um, 4),
        }
        for number, sheet in enumerate(sheets, 1)
    ]
    table = pd.DataFrame(descriptions).join(pd.DataFrame(properties))
    table.to_csv(folder / "properties.csv", index=False, lineterminator="\n")
