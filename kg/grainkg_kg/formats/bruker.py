"""Bruker's .h5: degrees, and a space group for each phase. The crystal frame is taken to be that of its .ctf."""

import math

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal.phase import Phase, require_user_phase, stated_phase
from grainkg_kg.ebsd.frame import OXFORD
from grainkg_kg.ebsd.map import Map, map_from_points, map_on_grid
from grainkg_kg.formats.common import angles, oxford, raster
from grainkg_kg.formats.common.hdf5_tree import Node, read_properties
from grainkg_kg.notices import notify

_EULER = ("phi1", "PHI", "phi2")
_QUALITY = {"MAD": "mad_deg", "RadonQuality": "contrast"}
_USUAL_SYSTEM = 5


def read(scan: Node, fallback: Phase | None) -> Map:
    """Read the map. `fallback` is the phase to use if the file states no symmetry."""
    data, header = scan / "Data", scan / "Header"
    phases = {
        number: stated_phase(
            (group / "Name").text, None, (group / "LatticeConstants").numbers, fallback, (group / "IT").number
        )
        for number, group in (header / "Phases").numbered().items()
    } or {1: require_user_phase(fallback)}
    number = (data / "Phase").array()
    count = len(number)
    euler = np.stack([(data / name).array(count) for name in _EULER], -1)
    a_star = angles.x_is_a_star(scan.file, phases.values(), fallback, "a*")
    number, euler = oxford.convert(phases, number, angles.from_degrees(scan.file, euler), a_star)
    properties = {ours: (data / theirs).array(count) for theirs, ours in _QUALITY.items() if data / theirs}
    used = [data / name for name in ("Phase", *_EULER, *_QUALITY)]
    properties |= read_properties(data.others(*used), count)
    frame = OXFORD._replace(stated=(header / "Coordinate Systems" / "ID").number == _USUAL_SYSTEM)
    beams = [group for group in (scan / "SEM", scan.beside("SEM"), data) if group]
    pixels = _pixels(beams, count)
    strides = [np.gcd.reduce(values) for values in pixels] or [1, 1]  # the beam may move several pixels in a step
    steps = [
        (header / f"{axis}STEP").number or _spacing(data, axis, count) or stride * _pixel_size([header, *beams], axis)
        for axis, stride in zip("XY", strides, strict=True)
    ]
    if 0 in steps and any(steps):
        notify(scan.file, "it gives a step along only one axis, which is taken for both")
        steps = [max(steps)] * 2
    grid = raster.stated_grid([(header / key).number for key in ("NCOLS", "NROWS")], steps)
    if pixels:
        positions = [
            values // stride * step for values, stride, step in zip(pixels, strides, grid.step_um, strict=False)
        ]
        return map_from_points(positions, phases, number, euler, properties, frame)
    return raster.lay_out(scan.file, map_on_grid(None, phases, number, euler, properties, frame), grid)


def _pixels(groups: list[Node], count: int) -> list[Array]:
    """Give each point's column and row in the image, if the file has them: a region is not stored row by row."""
    for group in groups:
        stored = [group.first(f"I{axis}", f"SEM I{axis}", f"{axis} BEAM") for axis in "XY"]
        if count and all(math.prod(node.shape) == count and node for node in stored):
            pixels = [np.nan_to_num(node.array(count)).clip(0, 1e9).astype(np.int64) for node in stored]
            pixels = [values - values.min() for values in pixels]
            if all(values.any() for values in pixels):
                return pixels
    return []


def _spacing(data: Node, axis: str, count: int) -> float:
    """Give the step between the points' positions on the specimen, if the file has those."""
    if not (positions := data / f"{axis} SAMPLE"):
        return 0.0
    gaps = np.diff(np.unique(np.nan_to_num(positions.array(count))))
    return float(np.median(gaps[gaps > 0.1 * gaps.max()])) if len(gaps) else 0.0


def _pixel_size(groups: list[Node], axis: str) -> float:
    """Give the size in µm of a pixel of the image, which some files state in place of the step."""
    names = (f"SEM {axis}Resolution", f"{axis}Resolution", f"SEPixelSize{axis}")
    return next((size for group in groups if (size := group.first(*names).number)), 0.0)
