"""Oxford's .h5oina, after its public specification: radians, crystal frame x ∥ a*."""

import numpy as np

from kg.crystal.phase import Phase, stated_phase, unstated_phase
from kg.crystal.symmetry import LAUE_CLASSES
from kg.grains.map import Map, map_from_points, map_on_grid
from kg.notices import notify
from kg.readers import oxford, raster
from kg.readers.hdf5_tree import Node, open_tree

CLEANED = "Data Processing"


def read(scan: Node, fallback: Phase | None) -> Map:
    data, header = scan / "Data", scan / "Header"
    phases = {number: _phase(own, fallback) for number, own in (header / "Phases").numbered().items()}
    phases = phases or {1: unstated_phase(fallback)}
    euler = (data / "Euler").array(width=3)
    count = len(euler)
    number, euler = oxford.convert(phases, (data / "Phase").array(count), euler)
    quality = {}
    if deviation := data / "Mean Angular Deviation":
        quality["mad_deg"] = np.nan_to_num(np.degrees(deviation.array(count)))
    if contrast := data / "Band Contrast":
        quality["contrast"] = contrast.array(count)
    if any(group.place == (*scan.place[:-1], CLEANED, "Data", "Euler") for group in open_tree(scan.file).walk()):
        notify(scan.file, f"the map is read as acquired, not as cleaned in its {CLEANED!r}")

    if data / "X" and data / "Y":
        x, y = (data / "X").array(count), (data / "Y").array(count)
        inside = np.isfinite(x + y)  # an area of any shape is stored as its bounding box
        quality = {name: values[inside] for name, values in quality.items()}
        return map_from_points([x[inside], y[inside]], phases, number[inside], euler[inside], quality)
    cells, steps = ([(header / f"{axis} {key}").number for axis in "XY"] for key in ("Cells", "Step"))
    return raster.laid_out(
        scan.file, map_on_grid(None, phases, number, euler, quality), raster.stated_grid(cells, steps)
    )


def _phase(group: Node, fallback: Phase | None) -> Phase:
    symbol = (group / "Laue Group").attribute("Symbol").text.replace(" ", "")
    laue = symbol if symbol in LAUE_CLASSES else oxford.laue_class((group / "Laue Group").text)
    angles = [round(float(np.degrees(angle)), 4) for angle in (group / "Lattice Angles").numbers]
    lattice = (*(group / "Lattice Dimensions").numbers, *angles)
    return stated_phase((group / "Phase Name").text, laue, lattice, fallback, (group / "Space Group").number)
