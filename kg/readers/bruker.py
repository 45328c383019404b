"""Bruker's .h5: degrees, and a space group for each phase. The crystal frame is taken to be that of its .ctf."""

import numpy as np

from kg.arrays import Array
from kg.crystal.phase import Phase, stated_phase, unstated_phase
from kg.grains.map import Map, map_from_points, map_on_grid
from kg.readers import angles, oxford, raster
from kg.readers.hdf5_tree import Node

_QUALITY = {"MAD": "mad_deg", "RadonQuality": "contrast"}


def read(scan: Node, fallback: Phase | None) -> Map:
    data, header = scan / "Data", scan / "Header"
    phases = {
        number: stated_phase(
            (own / "Name").text, None, (own / "LatticeConstants").numbers, fallback, (own / "IT").number
        )
        for number, own in (header / "Phases").numbered().items()
    } or {1: unstated_phase(fallback)}
    number = (data / "Phase").array()
    count = len(number)
    euler = np.stack([(data / name).array(count) for name in ("phi1", "PHI", "phi2")], -1)
    a_star = angles.x_is_a_star(scan.file, phases.values(), fallback, "a*")
    number, euler = oxford.convert(phases, number, angles.from_degrees(scan.file, euler), a_star)
    quality = {ours: (data / theirs).array(count) for theirs, ours in _QUALITY.items() if data / theirs}
    cells, steps = ([(header / key).number for key in keys] for keys in (("NCOLS", "NROWS"), ("XSTEP", "YSTEP")))
    grid = raster.stated_grid(cells, steps)
    if indices := _indices(scan, count):
        positions = [index * step for index, step in zip(indices, grid.step_um, strict=False)]
        return map_from_points(positions, phases, number, euler, quality)
    return raster.laid_out(scan.file, map_on_grid(None, phases, number, euler, quality), grid)


def _indices(scan: Node, count: int) -> list[Array]:
    """Each point's column and row, if the file gives them: a region of interest is not stored row by row."""
    for stored in ([scan / "SEM" / f"I{axis}" for axis in "XY"], [scan / "Data" / f"{axis} BEAM" for axis in "XY"]):
        if count and all(stored):
            pixels = [np.nan_to_num(own.array(count)).clip(0, 1e9).astype(np.int64) for own in stored]
            pixels = [values - values.min() for values in pixels]
            if all(values.any() for values in pixels):  # the beam may move several pixels of the image in a step
                return [values // np.gcd.reduce(values) for values in pixels]
    return []
