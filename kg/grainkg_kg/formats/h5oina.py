"""Oxford's .h5oina, after its public specification: radians, crystal frame x ∥ a*."""

import numpy as np

from grainkg_kg.crystal.phase import Phase, stated_phase, unstated_phase
from grainkg_kg.crystal.symmetry import LAUE_CLASSES
from grainkg_kg.ebsd.map import ABSENT, Map, map_from_points, map_on_grid
from grainkg_kg.formats.common import oxford, raster
from grainkg_kg.formats.common.hdf5_tree import Node
from grainkg_kg.notices import notify

CLEANED = "Data Processing"

_NOT_ANALYSED = 0


def read(scan: Node, fallback: Phase | None) -> Map:
    """Read the map as AZtecCrystal last saved it, if it did, and otherwise as it was acquired."""
    processed = scan.beside(CLEANED)
    layers = [processed, scan] if processed / "Data" / "Euler" else [scan]
    if len(layers) > 1:
        notify(scan.file, f"the map is read as cleaned in its {CLEANED!r}, not as acquired")

    def newest(group: str, name: str) -> Node:
        return next((found for layer in layers if (found := layer / group / name)), scan / group / name)

    phases = {number: _phase(own, fallback) for number, own in newest("Header", "Phases").numbered().items()}
    phases = phases or {1: unstated_phase(fallback)}
    euler = newest("Data", "Euler").array(width=3)
    count = len(euler)
    # An area of any shape is stored as its bounding box, with NaN outside it. Within it, no solution is phase 0.
    outside = np.isnan(euler).any(axis=1)
    outside |= np.isnan((scan / "Data" / "Euler").array(count, 3)).any(axis=1) & ~np.nan_to_num(euler).any(axis=1)
    if error := newest("Data", "Error"):
        outside &= error.array(count) == _NOT_ANALYSED
    number, euler = oxford.convert(phases, newest("Data", "Phase").array(count), euler)
    quality = {}
    if deviation := layers[0] / "Data" / "Mean Angular Deviation":  # that of a point before cleaning says nothing
        quality["mad_deg"] = np.nan_to_num(np.degrees(deviation.array(count)))
    if contrast := newest("Data", "Band Contrast"):
        quality["contrast"] = np.nan_to_num(contrast.array(count))
    turn = newest("Header", "Scanning Rotation Angle")
    frame = oxford.file_frame(
        newest("Header", "Specimen Orientation Euler").numbers,
        scan_rad=turn.number if turn and turn.text.lower() != "nan" else np.nan,
    )

    data, header = scan / "Data", scan / "Header"
    if data / "X" and data / "Y":
        x, y = (data / "X").array(count), (data / "Y").array(count)
        inside = np.isfinite(x + y) & (~outside | outside.all())
        quality = {name: values[inside] for name, values in quality.items()}
        return map_from_points([x[inside], y[inside]], phases, number[inside], euler[inside], quality, frame)
    cells, steps = ([(header / f"{axis} {key}").number for axis in "XY"] for key in ("Cells", "Step"))
    listed = map_on_grid(None, phases, number, euler, quality, frame)
    listed.phase[outside] = ABSENT
    return raster.laid_out(scan.file, listed, raster.stated_grid(cells, steps))


def _phase(group: Node, fallback: Phase | None) -> Phase:
    symbol = (group / "Laue Group").attribute("Symbol").text.replace(" ", "")
    laue = symbol if symbol in LAUE_CLASSES else oxford.laue_class((group / "Laue Group").text)
    angles = [round(float(np.degrees(angle)), 4) for angle in (group / "Lattice Angles").numbers]
    lattice = (*(group / "Lattice Dimensions").numbers, *angles)
    return stated_phase((group / "Phase Name").text, laue, lattice, fallback, (group / "Space Group").number)
