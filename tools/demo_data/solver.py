"""A sheet's tensile test in DAMASK 3.1's spectral solver."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import yaml
from scipy.spatial.transform import Rotation

from grainkg_mechanics.handover.damask import grid_file
from tools import damask_runs
from tools.demo_data.sheets import SOLVER_CELLS, Sheet

REFERENCE_DIAMETER_UM = 20.0  # the CRSS values below hold for a grain of this diameter
SIZE_CLASSES = 8

# Tension along x at 0.001/s to 2%, with free sides. The first step is elastic. "x" leaves a component free.
_TENSION = {
    "dot_F": [[1e-3, 0, 0], ["x", "x", 0], ["x", "x", "x"]],
    "P": [["x", "x", "x"], [0, 0, "x"], [0, 0, 0]],
}
_LOAD = {
    "solver": {"mechanical": "spectral_basic"},
    "loadstep": [
        {"boundary_conditions": {"mechanical": _TENSION}, "discretization": {"t": seconds, "N": steps}, "f_out": 1}
        for seconds, steps in [(0.2, 1), (7.8, 10), (12, 6)]
    ],
}


class Response(NamedTuple):
    """The fields of a test, each of shape (steps, cells, 3, 3). The stress is the first Piola-Kirchhoff stress."""

    deformation_gradient: np.ndarray
    stress_Pa: np.ndarray


def pull(sheet: Sheet, program: Path) -> Response:
    """Pull the sheet to 2% along RD with the `damask_grid` at `program`."""
    grains = sheet.tessellation.grain_map(SOLVER_CELLS).ravel()
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, content in {"material": _material(sheet, grains), "load": _LOAD}.items():
            (folder / f"{name}.yaml").write_text(yaml.safe_dump(content))
        (folder / "grid.vti").write_text(grid_file(grains, (1, SOLVER_CELLS, SOLVER_CELLS), (sheet.cell_um,) * 3))
        results = damask_runs.run(program, folder)
        return Response(damask_runs.read_tensors(results, "F"), damask_runs.read_tensors(results, "P"))


def _material(sheet: Sheet, grains: np.ndarray) -> dict[str, Any]:
    """Give the grains of each size class a phase, whose strength follows Hall-Petch."""
    diameters_um = 2 * sheet.cell_um * np.sqrt(np.bincount(grains) / np.pi)
    edges = np.geomspace(diameters_um.min() * 0.999, diameters_um.max() * 1.001, SIZE_CLASSES + 1)
    size_classes = np.digitize(diameters_um, edges) - 1
    quaternions = Rotation.from_euler("ZXZ", sheet.euler_deg, degrees=True).as_quat(canonical=True, scalar_first=True)
    return {
        "homogenization": {"SX": {"N_constituents": 1, "mechanical": {"type": "pass"}}},
        "phase": {f"d{k}": _magnesium(np.sqrt(edges[k] * edges[k + 1])) for k in np.unique(size_classes)},
        "material": [
            {"homogenization": "SX", "constituents": [{"phase": f"d{k}", "O": quaternion, "v": 1.0}]}
            for k, quaternion in zip(size_classes, quaternions.tolist(), strict=True)
        ],
    }


def _magnesium(diameter_um: float) -> dict[str, Any]:
    """The elastic constants are from Tromans (2011). The CRSS values are plausible for a wrought alloy, not fitted."""
    hall_petch = float(0.5 + 0.5 * np.sqrt(REFERENCE_DIAMETER_UM / diameter_um))

    def scaled_Pa(*values_MPa: float) -> list[float]:
        return [value * 1e6 * hall_petch for value in values_MPa]

    elastic = {"type": "Hooke", "C_11": 59.3e9, "C_33": 61.5e9, "C_44": 16.4e9, "C_12": 25.7e9, "C_13": 21.4e9}
    # Of DAMASK's five slip families, these are basal, prismatic and second-order pyramidal <c+a>.
    slip = {
        "N_sl": [3, 3, 0, 0, 6],
        "xi_0_sl": scaled_Pa(20, 80, 0, 0, 110),
        "xi_inf_sl": scaled_Pa(60, 160, 0, 0, 220),
        "a_sl": [2.25] * 5,
        "dot_gamma_0_sl": [1e-3] * 5,
        "n_sl": [10] * 5,
        "h_0_sl-sl": [5e8] * 5,
        "h_sl-sl": [1.0] * 70,
    }
    extension_twinning = {
        "N_tw": [6],
        "xi_0_tw": scaled_Pa(45),
        "dot_gamma_0_tw": [1e-3],
        "n_tw": [10],
        "f_sat_sl-tw": [10.0] * 5,
        "h_0_tw-tw": [5e7],
        "h_0_tw-sl": [1.5e8],
        "h_tw-tw": [1.0] * 12,
        "h_tw-sl": [1.0] * 20,
        "h_sl-tw": [1.0] * 20,
    }
    plastic = {"type": "phenopowerlaw", **slip, **extension_twinning}
    return {
        "lattice": "hP",
        "c/a": 1.6235,
        "mechanical": {"output": ["F", "P"], "elastic": elastic, "plastic": plastic},
    }
