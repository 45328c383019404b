"""Neper's raster tessellation: cells on a square grid, with orientations in the map's axes and x ∥ a."""

import math
import re
from pathlib import Path

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import rotations
from grainkg_kg.crystal.phase import Phase, stated_phase
from grainkg_kg.ebsd.frame import AS_MAP
from grainkg_kg.ebsd.grid import FURTHEST_UM, LEAST_STEP_UM, Grid, check_size
from grainkg_kg.ebsd.map import UNINDEXED, Map, map_on_grid
from grainkg_kg.errors import GrainKGError
from grainkg_kg.formats.common.written import written_frame

SYMMETRIES = {"cubic": "m-3m", "hexagonal": "6/mmm"}  # "triclinic" is only Neper's default, and so states nothing

_WIDTHS = {"euler-bunge": 3, "rodrigues": 3, "quaternion": 4}
_BINARY = {"binary8": "u1", "binary16": "<u2", "binary16_big": ">u2", "binary32": "<u4", "binary32_big": ">u4"}


def read(path: Path, fallback: Phase | None) -> Map:
    """Read the map. The file has no lattice, so `fallback` is its phase if the symmetries agree."""
    content = path.read_bytes()
    if not content.lstrip().startswith(b"***tesr"):
        raise GrainKGError("it is not a Neper raster: it does not start with ***tesr")
    if b"***end" not in content:
        raise GrainKGError("it has no ***end. If it was cut, copy it again")
    try:
        grid = _grid(content)
        euler, indexed = _orientations(content, grid.size)
    except (ValueError, IndexError, OverflowError) as error:
        raise GrainKGError("its fields do not hold the numbers that a Neper raster of its size has") from error
    laue = SYMMETRIES.get(b"".join(_field(content, "*crysym").split(maxsplit=1)[:1]).decode("latin_1"))
    phase = stated_phase("", None if fallback and fallback.laue == laue else laue, None, fallback)
    frame = written_frame(content.rpartition(b"***end")[2].decode("latin_1").splitlines(), AS_MAP) or AS_MAP
    return map_on_grid(grid, {1: phase}, np.where(indexed, 1, UNINDEXED), euler, {}, frame)


def _field(content: bytes, name: str) -> bytes:
    """Return all that follows a field's name, or nothing if there is no such field."""
    match = re.search(rb"(?<!\*)" + re.escape(name.encode()) + rb"\s", content)
    return content[match.end() :] if match else b""


def _grid(content: bytes) -> Grid:
    dimensions, *numbers = _field(content, "**general").partition(b"*")[0].split()
    if int(dimensions) not in (2, 3) or len(numbers) != 2 * int(dimensions):
        raise ValueError
    counts, steps = [*map(int, numbers[: int(dimensions)]), 1], [*map(float, numbers[int(dimensions) :]), 0.0]
    corner = [*map(float, _field(content, "*origin").partition(b"*")[0].split()), 0.0, 0.0, 0.0]
    if min(counts) < 1 or not all(LEAST_STEP_UM <= step < FURTHEST_UM for step in steps[:-1]):
        raise ValueError
    if not all(abs(start) < FURTHEST_UM for start in corner):
        raise ValueError
    check_size(math.prod(counts))
    x, y, z = (start + step / 2 for start, step in zip(corner[:3], steps, strict=False))
    return Grid((counts[2], counts[1], counts[0]), (steps[0], steps[1], steps[2]), (x, y, z))


def _orientations(content: bytes, points: int) -> tuple[Array, Array]:
    """Return each point's Bunge angles in radians, its own or else its cell's, and whether it has any."""
    # From format 2.2 the two words changed places. The usual sense of Bunge's angles stayed the default.
    inverse = "active" if float(_field(content, "**format").split(maxsplit=1)[0]) >= 2.2 else "passive"
    if of_points := _field(content, "**oridata"):
        descriptor, data = of_points.split(maxsplit=1)
        euler = _euler(descriptor.decode("latin_1"), inverse, data, points)
        defined = _field(content, "**oridef")
        return euler, _numbers(defined, points, "u1") > 0 if defined else np.ones(points, bool)
    if not (of_cells := _field(content, "*ori")):
        raise GrainKGError("it has no orientations, neither *ori nor **oridata")
    descriptor, data = of_cells.split(maxsplit=1)
    cells = int(_field(content, "**cell").split(maxsplit=1)[0])
    cell = _numbers(_field(content, "**data"), points, "u1").astype(np.int64)
    return _euler(descriptor.decode("latin_1"), inverse, b"ascii\n" + data, cells)[cell - 1], cell > 0


def _euler(descriptor: str, inverse: str, data: bytes, count: int) -> Array:
    kind, _, sense = descriptor.partition(":")
    if kind not in _WIDTHS:
        raise GrainKGError(f"its orientations are given as {kind[:40]!r}, not as {', '.join(_WIDTHS)}")
    values = _numbers(data, count * _WIDTHS[kind], "<f8").reshape(count, -1)
    if kind == "euler-bunge":
        values = rotations.from_euler(np.radians(values))
    elif kind == "rodrigues":
        values = np.column_stack([np.ones(count), values])
    return rotations.to_euler(rotations.inverse(values) if sense == inverse else values)


def _numbers(field: bytes, count: int, binary: str) -> Array:
    """Read `count` numbers from a field that starts with their format. `binary` is the type if that says no more."""
    kind, _, data = field.lstrip().partition(b"\n")
    if b"*file" in kind or data.lstrip().startswith(b"*file"):
        raise GrainKGError("its data are in a separate file. Have Neper write them into the .tesr")
    if not kind.startswith(b"ascii"):
        return np.frombuffer(data, _BINARY.get(kind.strip().decode("latin_1"), binary), count)
    return np.array(field.lstrip()[len("ascii") :].partition(b"*")[0].split(), float).reshape(count)
