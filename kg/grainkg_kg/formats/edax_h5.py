"""EDAX's .h5 and .oh5: the columns of an .ang as datasets. Radians, crystal frame x ∥ a unless it says otherwise."""

import re

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal.phase import LATTICE_CONSTANTS, Phase, require_user_phase, stated_phase
from grainkg_kg.ebsd.frame import EDAX, FileFrame
from grainkg_kg.ebsd.map import Map
from grainkg_kg.errors import GrainKGError
from grainkg_kg.formats.common import edax, raster
from grainkg_kg.formats.common.hdf5_tree import Node, read_properties

_NOWHERE = -1111111  # the position of a place on the grid that has no measurement
_SETTINGS = {1.0: "y x", 2.0: "-y -x", 3.0: "x -y", 4.0: "-x y"}


def read(scan: Node, fallback: Phase | None) -> Map:
    """Read the map. `fallback` is the phase to use if the file states no symmetry."""
    data, header = scan / "Data", scan / "Header"
    phi1 = (data / "Phi1").array()
    count = len(phi1)
    x, y = _positions(data, header, count)
    number = (data / "Phase").array(count) if data / "Phase" else np.ones(count, np.float32)
    columns = [phi1, (data / "Phi").array(count), (data / "Phi2").array(count), x, y, number]
    quality = {"confidence": data.first("CI", "Confidence Index"), "contrast": data.first("IQ", "Image Quality")}
    properties = {name: node.array(count) for name, node in quality.items() if node}
    used = [data / name for name in ("Phi1", "Phi", "Phi2", "X Position", "Y Position", "Phase")]
    properties |= read_properties(data.others(*used, *quality.values()), count)
    if not (measured := x != _NOWHERE).all():
        columns = [column[measured] for column in columns]
        properties = {name: values[measured] for name, values in properties.items()}
    return assemble([header], fallback, columns, properties)


def assemble(headers: list[Node], fallback: Phase | None, columns: list[Array], properties: dict[str, Array]) -> Map:
    """Make a map of the columns that `edax.assemble` takes, in the frames that any of these groups state."""

    def stated(*names: str) -> Node:
        nodes = (header.first(*names) for header in headers)
        return next(filter(None, nodes), headers[0].first(*names))

    phases = {number: _phase(group, fallback) for number, group in stated("Phase", "Phases").numbered().items()}
    phases = phases or {1: require_user_phase(fallback)}
    setting = _SETTINGS.get((stated("Coordinate System") / "ID").number)
    ebsd = edax.assemble(phases, columns, properties, FileFrame(setting, stated=True) if setting else EDAX)
    if alignment := stated("Cartesian Alignment").text:
        for number, phase in enumerate(ebsd.phases):
            ebsd.euler[ebsd.phase == number] = phase.from_alignment(ebsd.euler[ebsd.phase == number], alignment)
    return ebsd


def _positions(data: Node, header: Node, count: int) -> tuple[Array, Array]:
    if data / "X Position":
        return (data / "X Position").array(count), (data / "Y Position").array(count)
    if "hex" in (header / "Grid Type").text.lower():
        raise GrainKGError("its grid is hexagonal, but its points have no positions")
    cells = [(header / "nColumns").number, (header / "nRows").number]
    grid = raster.stated_grid(cells, [(header / "Step X").number, (header / "Step Y").number])
    row, column = np.divmod(np.arange(count), grid.shape[2])
    return column * grid.step_um[0], row * grid.step_um[1]


def _phase(group: Node, fallback: Phase | None) -> Phase:
    symbols = re.findall(r"\[(.{1,6})\]", (group / "Laue Group").text)  # as in "Cubic (O) [432]"
    codes = [(group / "Symmetry").text, (group / "LGsymID").text, *symbols, (group / "Laue Group").text]
    laue = next(filter(None, map(edax.laue_class, codes)), None)
    lattice = tuple((group / f"Lattice Constant {key}").number for key in LATTICE_CONSTANTS)
    name = (group / "MaterialName").text or (group / "Formula").text
    return stated_phase(name, laue, lattice, fallback, group.first("SpaceGroupNumber", "Space Group").number)
