"""What EDAX's formats share."""

from collections.abc import Mapping, Sequence

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.crystal.symmetry import LAUE_CLASSES
from grainkg_kg.ebsd.frame import EDAX, FileFrame
from grainkg_kg.ebsd.map import UNINDEXED, Map, map_from_points
from grainkg_kg.formats.common.properties import name_properties

USUAL_HEADINGS = ("SEM signal", "Fit")  # of the ninth and tenth columns

_CODES = {
    "1": "-1",
    "2": "2/m",
    "20": "2/m",
    "22": "mmm",
    "4": "4/m",
    "42": "4/mmm",
    "3": "-3",
    "32": "-3m",
    "6": "6/m",
    "62": "6/mmm",
    "23": "m-3",
    "43": "m-3m",
}
# Converters write a point group in place of the code.
_POINT_GROUPS = {"222": "mmm", "422": "4/mmm", "622": "6/mmm", "432": "m-3m", "m3m": "m-3m", "m3": "m-3"}
_POINT_GROUPS |= {"321": "-3m", "3m1": "-3m", "-3m1": "-3m", "312": "-31m", "31m": "-31m"}
# MTEX numbers the 32 point groups from 100. Each Laue class has so many of them.
_POINT_GROUPS_IN_CLASS = (2, 3, 3, 3, 4, 2, 3, 3, 4, 2, 3)
_CODES |= {str(100 + n): str(laue) for n, laue in enumerate(np.repeat(LAUE_CLASSES[:11], _POINT_GROUPS_IN_CLASS))}


def laue_class(code: str) -> str | None:
    """Return the Laue class of a symmetry code or point group, or None if it is not known."""
    code = code.strip().lower()
    return code if code in LAUE_CLASSES else (_CODES | _POINT_GROUPS).get(code)


def code_of(laue: str) -> str:
    """Return the symmetry code of a Laue class."""
    return next(code for code, named in (_CODES | _POINT_GROUPS).items() if named == laue)


def marked_unindexed(euler: Array, properties: Mapping[str, Array]) -> Array:
    """Tell which points have a negative confidence index, angles of 4π, or nothing but zeros."""
    marked = np.abs(euler[:, 0] - 4 * np.pi) < 1e-3
    if marked.any():  # in a file that is in degrees, 12.566 is just an angle
        marked &= np.abs(euler[:, 1] - 4 * np.pi) < 1e-3
    if "confidence" in properties:
        marked |= properties["confidence"] < 0
        if "contrast" in properties:
            blank = (properties["contrast"] == 0) & (properties["confidence"] == 0)
            marked[blank] |= ~euler[blank].any(1)
    return np.asarray(marked)


def centring(reflectors: Sequence[Sequence[float]]) -> str | None:
    """Tell a face-centred lattice (F) from a body-centred one (I) by the planes that it reflects from."""
    parities = np.array([indices[:3] for indices in reflectors if len(indices) >= 3]).reshape(-1, 3) % 2
    face, body = bool(np.all(parities == parities[:, :1])), bool(np.all(parities.sum(axis=1) % 2 == 0))
    if face == body:
        return None
    return "F" if face else "I"


def further_columns(width: int, headings: Sequence[str]) -> dict[str, int]:
    """Name the columns after the first eight of an .ang or .osc, by these headings or else by their numbers."""
    numbered = [f"column {place + 1}" for place in range(8 + len(headings), width)]
    return name_properties(zip([*headings, *numbered], range(8, width), strict=False))


def assemble(
    phases: dict[int, Phase], columns: list[Array], properties: dict[str, Array], frame: FileFrame = EDAX
) -> Map:
    """Make a map of the columns φ1, Φ, φ2 (radians), x, y (µm) and phase."""
    euler, (x, y, number) = np.stack(columns[:3], -1), columns[3:]
    unindexed = marked_unindexed(euler, properties) | (number < 0)
    if len(phases) == 1:  # a lone phase is 0 in some files and 1 in others
        number = np.where(number <= 1, np.float32(next(iter(phases))), number)
    elif 0 not in phases:
        if np.any(number == max(phases)) or not np.any(~unindexed & (number == 0)):
            unindexed |= number == 0
        else:  # the points count their phases from 0, and the header from 1
            number = number + 1
    number = np.where(unindexed, np.float32(UNINDEXED), number)
    return map_from_points([x, y], phases, number, euler, properties, frame)
