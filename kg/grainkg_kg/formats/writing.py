"""Writing a cleaned map for other programs: Oxford's .ctf, EDAX's .ang and Neper's .tesr."""

import io
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from grainkg_kg._runtime.arrays import Array
from grainkg_kg._runtime.files import write_bytes
from grainkg_kg.crystal import rotations, symmetry
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.crystal.structure import cubic_structure
from grainkg_kg.ebsd.frame import AS_MAP, EDAX, OXFORD, FileFrame, map_matrix
from grainkg_kg.ebsd.grid import Grid
from grainkg_kg.ebsd.map import ABSENT, UNINDEXED
from grainkg_kg.errors import GrainKGError, errors_about
from grainkg_kg.formats import tesr
from grainkg_kg.formats.common import edax, oxford
from grainkg_kg.formats.common.written import MASKED_CONFIDENCE, MASKED_ERROR, frame_note
from grainkg_kg.grains import kernels
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.grains.point_values import grain_rows
from grainkg_kg.notices import notify

MAP_FORMATS = ("ctf", "ang", "tesr")

_SPACE_GROUPS = {"fcc": 225, "bcc": 229, None: 0}
_REFLECTORS = {"fcc": ("1 1 1", "2 0 0", "2 2 0"), "bcc": ("1 1 0", "2 0 0", "2 1 1"), None: ()}


class UnsuitableFormat(GrainKGError):
    """Raised when a format cannot hold this map, though another could."""


class _Points(NamedTuple):
    """A cleaned map. `row` is each point's row of the grain table, and -1, like its `phase`, if it is in no grain."""

    grid: Grid
    row: Array
    phase: Array
    orientation: Array  # in specimen axes
    properties: dict[str, Array]
    masked: Array


def write_map(microstructure: Microstructure, path: str | PathLike[str], *, simulated: bool = False) -> Path:
    """Write a map as it was analysed: cropped, filtered, without its dropped points and with its gaps filled.

    Parameters
    ----------
    microstructure
        Grains with their map, from `reconstruct` or `Study.microstructure`.
    path
        A name that ends in .ctf, .ang or .tesr. The angles are turned into the frame that is usual for that format, and
        a line of the file tells grainkg's readers where RD and TD lie.
    simulated
        Whether to say in the file that its data are simulated.

    Returns
    -------
    path
        The file that was written.
    """
    path = Path(path)
    with errors_about(path):
        if (ending := path.suffix.lower().removeprefix(".")) not in MAP_FORMATS:
            raise GrainKGError("a map's name must end in .ctf, .ang or .tesr")
        if microstructure.grain_map is None:
            raise UnsuitableFormat("these grains come with no map to write")
        note = ("Simulated data. " if simulated else "") + frame_note(microstructure.frame)
        content = {"ctf": _ctf, "ang": _ang, "tesr": _tesr}[ending](microstructure, _cleaned(microstructure), note)
        write_bytes(path, content)
    return path


def _cleaned(microstructure: Microstructure) -> _Points:
    """Give each filled point the orientation and quality of the nearest measured point of its grain."""
    (ebsd, _, measured), rows = grain_rows(microstructure)
    assert ebsd.grid
    source = kernels.nearest_measured(ebsd.grid.shape, ebsd.grid.stencil, rows, measured)
    to_specimen = rotations.from_matrix(microstructure.frame.euler_to_specimen)
    orientation = rotations.multiply(to_specimen, rotations.from_euler(ebsd.euler[source].astype(float)))
    cut_off = ~measured[source] & (rows >= 0)
    orientation[cut_off] = microstructure.orientations[rows[cut_off]]
    properties = {name: values if name == "contrast" else values[source] for name, values in ebsd.properties.items()}
    phase = np.append(microstructure.phase_numbers, UNINDEXED)[rows]
    return _Points(ebsd.grid, rows, phase, orientation, properties, ebsd.phase == ABSENT)


def _in_frame(orientation: Array, microstructure: Microstructure, usual: FileFrame) -> Array:
    """Turn quaternions from the specimen's axes into those that a format's Euler angles have."""
    to_specimen = microstructure.frame.map_to_specimen @ map_matrix(usual.euler_axes)
    return rotations.multiply(rotations.from_matrix(to_specimen.T), orientation)


def _ctf(microstructure: Microstructure, points: _Points, note: str) -> bytes:
    grid, indexed, is_3d = points.grid, points.phase >= 0, points.grid.dimensions == 3
    orientation, phases = _in_frame(points.orientation, microstructure, OXFORD), []
    for number, phase in enumerate(microstructure.phases):
        from_a_star = rotations.from_euler(phase.from_oxford_frame(np.zeros((1, 3))))
        of_phase, cell = points.phase == number, [f"{value:.6g}" for value in _cell(phase)]
        orientation[of_phase] = rotations.multiply(orientation[of_phase], rotations.inverse(from_a_star))
        group = _SPACE_GROUPS[_structure(phase)] or (162 if phase.laue == "-31m" else 0)
        phases.append([";".join(cell[:3]), ";".join(cell[3:]), _name(phase), oxford.code_of(phase.laue), group])
    axes = "XYZ"[: grid.dimensions]
    header: list[Sequence[object]] = [
        ["Channel Text File"],
        ["Prj", note],
        ["Author", ""],
        ["JobMode", "Grid"],
        *([f"{axis}Cells", count] for axis, count in zip(axes, grid.shape[::-1], strict=False)),
        *([f"{axis}Step", f"{step:.7g}"] for axis, step in zip(axes, grid.step_um, strict=False)),
        *([f"AcqE{angle}", 0] for angle in "123"),
        ["Euler angles refer to Sample Coordinate system (CS0)!", "Mag", 0, "Coverage", 100, "Device", 0, "KV", 0],
        ["Phases", len(phases)],
        *phases,
        ["Phase", *axes, "Bands", "Error", "Euler1", "Euler2", "Euler3", "MAD", "BC", "BS"],
    ]
    euler = np.degrees(rotations.to_euler(orientation)).round(4).T * indexed
    bands, deviation, contrast, slope = (
        points.properties.get(name, np.zeros(grid.size)) for name in ("bands", "mad_deg", "contrast", "bs")
    )
    contrast = contrast * 255 / max(contrast.max(), 255)  # a band contrast is a byte, and an image quality is not
    columns = [
        points.phase + 1,
        *_positions(grid, is_3d),
        bands.astype(int),
        np.where(points.masked, MASKED_ERROR, 3 * ~indexed),
        *euler,
        deviation * indexed,
    ]
    text = "".join("\t".join(map(str, line)) + "\n" for line in header)
    return text.encode() + _rows([*columns, np.rint(contrast).astype(int), slope.astype(int)], "\t")


def _ang(microstructure: Microstructure, points: _Points, note: str) -> bytes:
    grid, indexed = points.grid, points.phase >= 0
    if grid.dimensions == 3:
        raise UnsuitableFormat("an .ang holds one slice. Write a 3D map as .ctf or .tesr")
    lines = ["TEM_PIXperUM 1.000000", "x-star 0.5", "y-star 0.5", "z-star 0.5", "WorkingDistance 0", ""]
    for number, phase in enumerate(microstructure.phases, 1):
        reflectors = _REFLECTORS[_structure(phase)]
        lines += [f"Phase {number}", f"MaterialName {_name(phase)}", "Formula", "Info"]
        lines += [f"Symmetry {edax.code_of(phase.laue)}", "LatticeConstants " + " ".join(map(str, _cell(phase)))]
        lines += [f"NumberFamilies {len(reflectors)}", *(f"hklFamilies {plane} 1 0 1" for plane in reflectors), ""]
    lines += [f"GRID: {'HexGrid' if grid.hexagonal else 'SqrGrid'}"]
    lines += [f"XSTEP: {grid.step_um[0]:.7g}", f"YSTEP: {grid.step_um[1]:.7g}"]
    lines += [f"NCOLS_ODD: {grid.shape[2]}", f"NCOLS_EVEN: {grid.shape[2]}", f"NROWS: {grid.shape[1]}", "", note, ""]
    euler = np.where(indexed, rotations.to_euler(_in_frame(points.orientation, microstructure, EDAX)).T, 4 * np.pi)
    confidence = np.where(indexed, points.properties.get("confidence", np.ones(grid.size)).clip(0), -1)
    confidence[points.masked] = MASKED_CONFIDENCE
    fit = np.where(indexed, points.properties.get("fit_deg", points.properties.get("mad_deg", 0)), 180)
    contrast, signal = points.properties.get("contrast", np.ones(grid.size)), np.zeros(grid.size, int)
    columns = [*euler.round(6), *_positions(grid, False), contrast, confidence, points.phase + 1, signal, fit]
    return "".join(f"# {line}".rstrip() + "\n" for line in lines).encode() + _rows(columns, " ")


def _tesr(microstructure: Microstructure, points: _Points, note: str) -> bytes:
    """Write format 2.1, which every Neper since 4.2 reads. It calls the usual sense of Bunge's angles active."""
    classes = {microstructure.phases[number].laue for number in np.unique(microstructure.phase_numbers)}
    if len(np.unique(microstructure.phase_numbers)) > 1:
        raise UnsuitableFormat("a .tesr holds one phase. Choose one as the subset, or write .ctf or .ang")
    crystal = {laue: name for name, laue in tesr.SYMMETRIES.items()}.get(classes.pop(), "triclinic")
    grid, dimensions = points.grid, points.grid.dimensions
    if grid.hexagonal:
        notify("", "a .tesr has no hexagonal grid, so every second row is moved by half a step")
        grid = replace(grid, shifted_rows=None)

    def angles(orientation: Array) -> bytes:
        return _rows(
            list(np.degrees(rotations.to_euler(_in_frame(orientation, microstructure, AS_MAP))).round(4).T), " "
        )

    def line(values: Sequence[float]) -> str:
        return " ".join(f"{value:.9g}" for value in values[:dimensions])

    corner = [start - step / 2 for start, step in zip(grid.origin_um, grid.step_um, strict=True)]
    numbers = microstructure.grain_columns["grain"]
    parts: list[str | bytes] = [
        f"***tesr\n **format\n   2.1\n **general\n   {dimensions}\n",
        f"   {line(grid.shape[::-1])}\n   {line(grid.step_um)}\n",
        f"  *origin\n   {line(corner)}\n **cell\n   {len(numbers)}\n  *id\n",
        _rows([numbers], " "),
        "  *ori\n   euler-bunge:active\n",
        angles(microstructure.orientations),
        f"  *crysym\n   {crystal}\n **data\n   ascii\n",
        _rows([points.row + 1], " "),
        " **oridata\n   euler-bunge:active\n   ascii\n",
        angles(points.orientation),
        " **oridef\n   ascii\n",
        _rows([(points.row >= 0).astype(int)], " "),
        f"***end\n# {note}\n",
    ]
    return b"".join(part.encode() if isinstance(part, str) else part for part in parts)


def _positions(grid: Grid, with_z: bool) -> list[Array]:
    x, y = (np.tile(values.ravel(), grid.shape[0]).round(7) for values in grid.positions_um())
    z = np.repeat(grid.origin_um[2] + grid.step_um[2] * np.arange(grid.shape[0]), grid.shape[1] * grid.shape[2])
    return [x, y, z.round(7)] if with_z else [x, y]


def _rows(columns: Sequence[Array], separator: str) -> bytes:
    table, content = pa.table(list(columns), names=list(map(str, range(len(columns))))), io.BytesIO()
    pyarrow.csv.write_csv(table, content, pyarrow.csv.WriteOptions(include_header=False, delimiter=separator))
    return content.getvalue()


def _cell(phase: Phase) -> tuple[float, ...]:
    """Return the lattice, or the edges of 1 Å that stand for an unknown one."""
    return phase.lattice or (1, 1, 1, 90, 90, 120 if phase.laue in symmetry.HEXAGONAL_AXES else 90)


def _structure(phase: Phase) -> str | None:
    return cubic_structure(phase) if phase.laue == "m-3m" else None


def _name(phase: Phase) -> str:
    return " ".join(phase.name.split())
