"""Oxford's .h5oina, after its public specification: radians, crystal frame x ∥ a*."""

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal.phase import Phase, require_user_phase, stated_phase
from grainkg_kg.crystal.symmetry import LAUE_CLASSES
from grainkg_kg.ebsd.map import ABSENT, Map, map_from_points, map_on_grid
from grainkg_kg.formats.common import oxford, raster
from grainkg_kg.formats.common.hdf5_tree import Node, read_properties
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
        return next(filter(None, (layer / group / name for layer in layers)), scan / group / name)

    phases = {number: _phase(group, fallback) for number, group in newest("Header", "Phases").numbered().items()}
    phases = phases or {1: require_user_phase(fallback)}
    euler = newest("Data", "Euler").array(width=3)
    count = len(euler)
    # An area of any shape is stored as its bounding box, with NaN outside it. Within it, no solution is phase 0.
    outside = np.isnan(euler).any(axis=1)
    outside |= np.isnan((scan / "Data" / "Euler").array(count, 3)).any(axis=1) & ~np.nan_to_num(euler).any(axis=1)
    if error := newest("Data", "Error"):
        outside &= error.array(count) == _NOT_ANALYSED
    number, euler = oxford.convert(phases, newest("Data", "Phase").array(count), euler)
    properties = _properties([layer / "Data" for layer in layers], count)
    rotation = newest("Header", "Scanning Rotation Angle")
    frame = oxford.file_frame(
        newest("Header", "Specimen Orientation Euler").numbers,
        scan_rad=rotation.number if rotation and rotation.text.lower() != "nan" else np.nan,
    )

    data, header = scan / "Data", scan / "Header"
    if data / "X" and data / "Y":
        x, y = (data / "X").array(count), (data / "Y").array(count)
        inside = np.isfinite(x + y) & (~outside | outside.all())
        properties = {name: values[inside] for name, values in properties.items()}
        return map_from_points([x[inside], y[inside]], phases, number[inside], euler[inside], properties, frame)
    cells, steps = ([(header / f"{axis} {key}").number for axis in "XY"] for key in ("Cells", "Step"))
    unplaced = map_on_grid(None, phases, number, euler, properties, frame)
    unplaced.phase[outside] = ABSENT
    return raster.lay_out(scan.file, unplaced, raster.stated_grid(cells, steps))


def _properties(layers: list[Node], count: int) -> dict[str, Array]:
    """Read each property from the first of these groups that has it."""
    properties = {}
    deviations = [data / "Mean Angular Deviation" for data in layers]
    # The deviation of a point before it was cleaned must not decide whether it is kept.
    for name, deviation in zip(("mad_deg", "acquired_mad_deg"), deviations, strict=False):
        if deviation:
            properties[name] = np.nan_to_num(np.degrees(deviation.array(count)))
    if contrast := next(filter(None, (data / "Band Contrast" for data in layers)), None):
        properties["contrast"] = np.nan_to_num(contrast.array(count))
    others: dict[str, Node] = {}
    for data in reversed(layers):
        others |= data.others(*deviations, *(data / name for name in ("Phase", "X", "Y", "Band Contrast")))
    return properties | read_properties(others, count)


def _phase(group: Node, fallback: Phase | None) -> Phase:
    symbol = (group / "Laue Group").attribute("Symbol").text.replace(" ", "")
    laue = symbol if symbol in LAUE_CLASSES else oxford.laue_class((group / "Laue Group").text)
    angles = [round(float(np.degrees(angle)), 4) for angle in (group / "Lattice Angles").numbers]
    lattice = (*(group / "Lattice Dimensions").numbers, *angles)
    return stated_phase((group / "Phase Name").text, laue, lattice, fallback, (group / "Space Group").number)
