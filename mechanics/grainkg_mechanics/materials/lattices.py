"""The slip and twin families of the three metallic lattices."""

from functools import cache
from typing import Literal, NamedTuple

from grainkg_kg.crystal import slip
from grainkg_kg.crystal.phase import Phase

Lattice = Literal["hcp", "fcc", "bcc"]


class Geometry(NamedTuple):
    """The Miller indices of one system of a family, which has `systems` of them."""

    plane: list[int]
    direction: list[int]
    systems: int


# The order is that of the lists in DAMASK's files.
FAMILIES: dict[Lattice, dict[str, Geometry]] = {
    "hcp": {
        "basal": Geometry([0, 0, 0, 1], [2, -1, -1, 0], 3),
        "prismatic": Geometry([0, 1, -1, 0], [2, -1, -1, 0], 3),
        "pyramidal_a": Geometry([0, 1, -1, 1], [2, -1, -1, 0], 6),
        "pyramidal_ca1": Geometry([1, 0, -1, 1], [-2, 1, 1, 3], 12),
        "pyramidal_ca2": Geometry([1, 1, -2, 2], [-1, -1, 2, 3], 6),
        "twin_1012": Geometry([1, 0, -1, 2], [-1, 0, 1, 1], 6),
        "twin_1121": Geometry([1, 1, -2, 1], [-1, -1, 2, 6], 6),
        "twin_1011": Geometry([1, 0, -1, 1], [1, 0, -1, -2], 6),
        "twin_1122": Geometry([1, 1, -2, 2], [1, 1, -2, -3], 6),
    },
    "fcc": {
        "slip_111": Geometry([1, 1, 1], [1, -1, 0], 12),
        "slip_110": Geometry([1, 1, 0], [1, -1, 0], 6),
        "twin_111": Geometry([1, 1, 1], [1, 1, -2], 12),
    },
    "bcc": {
        "slip_110": Geometry([1, -1, 0], [1, 1, 1], 12),
        "slip_112": Geometry([1, 1, 2], [-1, -1, 1], 12),
        "slip_123": Geometry([1, 2, 3], [-1, -1, 1], 24),
        "twin_112": Geometry([1, 1, 2], [-1, -1, 1], 12),
    },
}


def is_twin(family: str) -> bool:
    """Tell a twin family from a slip family by its name."""
    return family.startswith("twin")


def twin_shear(family: str, c_over_a: float | None) -> float:
    """Return the shear of a crystal that has twinned whole. It is negative for {10-12} if c/a is over √3."""
    if c_over_a is None:
        return float(0.5**0.5)
    ratio, root_3 = c_over_a, 3**0.5
    shears = {
        "twin_1012": (3 - ratio**2) / (root_3 * ratio),
        "twin_1121": 1 / ratio,
        "twin_1011": (4 * ratio**2 - 9) / (4 * root_3 * ratio),
        "twin_1122": 2 * (ratio**2 - 2) / (3 * ratio),
    }
    return float(shears[family])


def unit_cell(c_over_a: float | None) -> Phase:
    """Return a hexagonal phase of this axial ratio, or with none a cubic one."""
    return Phase("cubic", "m-3m") if c_over_a is None else Phase("hcp", "6/mmm", (1, 1, c_over_a, 90, 90, 120))


@cache
def systems_of(lattice: Lattice, family: str, c_over_a: float | None) -> slip.Family:
    """Return the plane normals and shear directions of a family, in crystal axes."""
    plane, direction, _ = FAMILIES[lattice][family]
    if is_twin(family) and twin_shear(family, c_over_a) < 0:
        direction = [-index for index in direction]
    return slip.family(unit_cell(c_over_a), plane, direction, is_twin(family))
