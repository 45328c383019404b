"""EDAX's .h5 and .oh5: the columns of an .ang as datasets. Radians, crystal frame x ∥ a."""

import re

import numpy as np

from kg.arrays import Array
from kg.crystal.phase import LATTICE_CONSTANTS, Phase, stated_phase, unstated_phase
from kg.errors import GrainKGError
from kg.grains.map import Map
from kg.readers import edax, raster
from kg.readers.hdf5_tree import Node

_NOWHERE = -1111111  # the position of a place on the grid that has no measurement


def read(scan: Node, fallback: Phase | None) -> Map:
    data, header = scan / "Data", scan / "Header"
    phases = {number: _phase(own, fallback) for number, own in header.first("Phase", "Phases").numbered().items()}
    phases = phases or {1: unstated_phase(fallback)}
    phi1 = (data / "Phi1").array()
    count = len(phi1)
    x, y = _positions(data, header, count)
    optional = [data.first("IQ", "Image Quality"), data.first("CI", "Confidence Index"), data / "Phase"]
    columns = [phi1, (data / "Phi").array(count), (data / "Phi2").array(count), x, y]
    columns += [own.array(count) if own else np.ones(count, np.float32) for own in optional]
    if not (measured := x != _NOWHERE).all():
        columns = [column[measured] for column in columns]
    ebsd = edax.assemble(phases, columns)
    for name, stored in zip(("contrast", "confidence"), optional, strict=False):
        if not stored:
            del ebsd.quality[name]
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
    codes = [(group / "Symmetry").text, (group / "LGsymID").text, *symbols]
    laue = next(filter(None, map(edax.laue_class, codes)), None)
    lattice = tuple((group / f"Lattice Constant {key}").number for key in LATTICE_CONSTANTS)
    return stated_phase((group / "MaterialName").text or (group / "Formula").text, laue, lattice, fallback)
