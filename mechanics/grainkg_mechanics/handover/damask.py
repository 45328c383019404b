"""A grid, its materials and its load as the input of DAMASK 3.1's grid solver."""

import base64
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from scipy.spatial.transform import Rotation

from grainkg_kg._runtime.arrays import Array
from grainkg_kg._runtime.files import write_bytes
from grainkg_mechanics.handover.vpsc import plain_name
from grainkg_mechanics.materials.damask_files import to_damask
from grainkg_mechanics.materials.material import Material
from grainkg_mechanics.solver.grid import Cells
from grainkg_mechanics.specimens.loads import Loading

COMMAND = "damask_grid --geometry grid.vti --load load.yaml --material material.yaml"
_GRID = """\
<?xml version="1.0"?>
<VTKFile type="ImageData" version="0.1" byte_order="LittleEndian" header_type="UInt32">
  <ImageData WholeExtent="{extent}" Origin="0 0 0" Spacing="{spacing}" Direction="1 0 0 0 1 0 0 0 1">
    <Piece Extent="{extent}">
      <CellData>
        <DataArray type="Int32" Name="material" format="binary">
          {values}
        </DataArray>
      </CellData>
    </Piece>
  </ImageData>
</VTKFile>
"""
_STEPS_FOR_ONE_PER_CENT = 10


def write_input(folder: Path, cells: Cells, materials: Mapping[int, Material], load: dict[str, Any]) -> list[Path]:
    """Write grid.vti, material.yaml and load.yaml, and return them."""
    # Quaternions are rounded so that cells of one grain share an entry. DAMASK wants w ≥ 0.
    positive = cells.orientations * np.where(cells.orientations[:, :1] < 0, -1, 1)
    crystals, entry = np.unique(np.c_[cells.phases, positive.round(6)], axis=0, return_inverse=True)
    labels = {number: f"{plain_name(material.name)}_{number + 1}" for number, material in materials.items()}
    head = {
        "homogenization": {"SX": {"N_constituents": 1, "mechanical": {"type": "pass"}}},
        "phase": {labels[number]: to_damask(materials[number]) for number in np.unique(cells.phases)},
    }
    unit = crystals[:, 1:] / np.linalg.norm(crystals[:, 1:], axis=1, keepdims=True)
    # A YAML library would take minutes over a large map's entries.
    entries = [
        f"- {{homogenization: SX, constituents: [{{phase: {labels[int(phase)]}, v: 1.0, O: {quaternion}}}]}}\n"
        for phase, quaternion in zip(crystals[:, 0], unit.tolist(), strict=True)
    ]
    texts = {
        "grid.vti": grid_file(entry, cells.shape, cells.step),
        "material.yaml": "".join([_dump(head), "material:\n", *entries]),
        "load.yaml": f"# Run: {COMMAND}\n{_dump(load)}",
    }
    for name, text in texts.items():
        write_bytes(folder / name, text.encode())
    return [folder / name for name in texts]


def _dump(content: dict[str, Any]) -> str:
    return yaml.safe_dump(content, sort_keys=False, default_flow_style=None, width=120)


def grid_file(entries: Array, shape: tuple[int, int, int], step_um: tuple[float, float, float]) -> str:
    """Return a VTK image, in which an array is its length in bytes and then its values, in base 64."""
    values = base64.b64encode(np.r_[4 * len(entries), entries].astype("<i4").tobytes()).decode()
    spacing = " ".join(f"{(size or step_um[0]) * 1e-6:.9g}" for size in step_um)
    return _GRID.format(extent=" ".join(f"0 {count}" for count in shape[::-1]), spacing=spacing, values=values)


def load_case(loading: Loading, materials: Mapping[int, Material], strain: float, rate: float) -> dict[str, Any]:
    """Return a test, whose axes are given in the grid's, with all other stresses zero. "x" leaves a component free."""
    rates: list[list[Any]] = [["x", 0, 0], ["x", "x", 0], ["x", "x", "x"]]
    for axis in np.flatnonzero(loading.stresses):
        rates[axis][axis] = loading.sense * rate
    condition: dict[str, Any] = {"dot_F": rates, "P": [[0 if value == "x" else "x" for value in row] for row in rates]}
    turn = Rotation.from_matrix(loading.axes).as_rotvec(degrees=True)
    if (angle := float(np.linalg.norm(turn))) > 1e-6:
        condition["R"] = [*(turn / angle).tolist(), min(angle, 180.0)]
    # The first step is elastic, and short steps follow through the yield.
    limits = [f.crss_MPa / (1000 * m.elastic_GPa.C11) for m in materials.values() for f in m.families.values()]
    early = 0.2 * min(strain, 0.02)
    elastic = min(early / 20, *limits)
    spans = [(elastic, 1), (early - elastic, 8)]
    spans.append((strain - early, max(4, round(100 * (strain - early) * _STEPS_FOR_ONE_PER_CENT))))
    steps = [
        {
            "boundary_conditions": {"mechanical": deepcopy(condition)},  # YAML would write a shared one as an alias
            "discretization": {"t": span / rate, "N": count},
            "f_out": 1,
        }
        for span, count in spans
    ]
    return {"solver": {"mechanical": "spectral_basic"}, "loadstep": steps}
