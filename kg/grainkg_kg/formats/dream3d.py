"""DREAM.3D's files of version 7 and 8, in 2D or 3D: radians, crystal frame x ∥ a. Users name the groups."""

from dataclasses import replace

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import rotations
from grainkg_kg.crystal.phase import Phase, stated_phase
from grainkg_kg.ebsd.grid import FURTHEST_UM, Grid
from grainkg_kg.ebsd.map import UNINDEXED, Map, map_on_grid
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.formats.common import angles, edax, oxford, raster
from grainkg_kg.formats.common.hdf5_tree import Node, read_properties

_LAUE_CODES = dict(enumerate(("6/mmm", "m-3m", "6/m", "m-3", "-1", "2/m", "mmm", "4/m", "4/mmm", "-3", "-3m")))
_ORIENTATIONS = ("EulerAngles", "Eulers", "Quats")
_QUALITY = {"confidence": ("Confidence Index", "CI"), "contrast": ("Image Quality", "IQ", "BC"), "mad_deg": ("MAD",)}
_MICROMETRES = {5.0: 1e-3, 7.0: 1e3}  # by the code of the unit
_METRES = 10


def is_scan(container: Node) -> bool:
    """Tell whether this group is a grid whose cells have orientations."""
    return bool(_geometry(container, "DIMENSIONS")) and bool(_cell_groups(container))


def read(container: Node, fallback: Phase | None) -> Map:
    """Read the map. `fallback` is the phase to use if the file states no symmetry."""
    grid = _grid(container)
    cells, *others = _cell_groups(container)
    if others:
        raise GrainKGError(f"{container} has several sets of orientations: {listed(g.name for g in (cells, *others))}")
    stored = cells.first(*_ORIENTATIONS)
    if stored.shape[-1] == 4:  # x, y, z, w, from specimen to crystal
        euler = rotations.to_euler(rotations.inverse(np.roll(stored.array(grid.size, 4), 1, -1)))
    else:
        euler = stored.array(grid.size, 3)
    quality = {ours: cells.first(*names) for ours, names in _QUALITY.items()}
    numbers, mask = cells.first("Phases", "Phase"), cells.first("Mask", "GoodVoxels")
    properties = {name: node.array(grid.size) for name, node in quality.items() if node}
    properties |= read_properties(cells.others(numbers, mask, *quality.values()), grid.size)

    number = numbers.array(grid.size) if numbers else np.zeros(grid.size, np.float32)
    if not number.any():  # a lone phase keeps the 0 of the .ang that it came from
        number = np.ones(grid.size, np.float32)
    indexed = (number > 0) & ~edax.marked_unindexed(euler, properties)
    if mask:
        indexed &= mask.array(grid.size) != 0
    phases = _phases(container, np.unique(number[indexed]), fallback)
    # The frame is in doubt where the map came from an Oxford file, since converting that is optional in DREAM.3D.
    if angles.x_is_a_star(container.file, phases.values() if "mad_deg" in properties else (), fallback, "a"):
        euler = oxford.from_a_star(phases, number, euler)
    return map_on_grid(grid, phases, np.where(indexed, number, np.float32(UNINDEXED)), euler, properties)


def _geometry(container: Node, name: str) -> tuple[float, ...]:
    return (container.attribute(f"_{name}") or container / "_SIMPL_GEOMETRY" / name).numbers


def _cell_groups(container: Node) -> list[Node]:
    """Find the groups of cells. Grains have orientations too, but not in the shape z, y, x, component."""
    return [group for group in container.children if len(group.first(*_ORIENTATIONS).shape) == 4]


def _grid(container: Node) -> Grid:
    cells, spacing = _geometry(container, "DIMENSIONS"), _geometry(container, "SPACING")
    if len(cells) != 3 or len(spacing) != 3:
        raise GrainKGError(f"{container} is not a regular grid with a spacing")
    unit = container.attribute("Units").number
    # Metres are the default, which files in µm leave as it is.
    scale = 1e6 if unit == _METRES and max(spacing) < 1e-3 else _MICROMETRES.get(unit, 1)
    origin = (*_geometry(container, "ORIGIN"), 0, 0, 0)[:3]
    x, y, z = (value * scale if abs(value) < FURTHEST_UM else 0 for value in origin)
    return replace(raster.stated_grid(cells, [step * scale for step in spacing]), origin_um=(x, y, z))


def _phases(container: Node, numbers: Array, fallback: Phase | None) -> dict[int, Phase]:
    ensemble = next((group for group in container.children if group / "CrystalStructures"), container)
    codes, names = (ensemble / "CrystalStructures").numbers, ensemble.first("MaterialName", "PhaseName").texts
    constants = (ensemble / "LatticeConstants").numbers
    laue = {number: _LAUE_CODES.get(int(code)) for number, code in enumerate(codes) if 0 <= code < 999}
    return {
        number: stated_phase(
            "".join(names[number : number + 1]), laue.get(number), constants[6 * number : 6 * number + 6], fallback
        )
        for number in np.unique(numbers[numbers < (len(codes) or 1000)].astype(int)).tolist()
    }
