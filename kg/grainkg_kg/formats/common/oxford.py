"""What Oxford Instruments' formats share."""

from collections.abc import Sequence

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import rotations
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.crystal.symmetry import LAUE_CLASSES
from grainkg_kg.ebsd.frame import OXFORD, FileFrame, as_map_axes, as_specimen_axes, map_matrix
from grainkg_kg.ebsd.map import UNINDEXED, phases_in_use

_CODES = {str(code): laue for code, laue in enumerate(LAUE_CLASSES[:11], 1)}


def laue_class(code: str) -> str | None:
    """Return the Laue class of one of Oxford's codes, 1 to 11, or None for any other text."""
    return _CODES.get(code.strip().removesuffix(".0"))


def code_of(laue: str) -> int:
    """Return Oxford's code for a Laue class."""
    return LAUE_CLASSES.index("-3m" if laue == "-31m" else laue) + 1


def file_frame(surface_rad: Sequence[float], in_specimen: bool = False, scan_rad: float = np.nan) -> FileFrame:
    """Give the frame of a map whose surface (CS1) has these Euler angles in the specimen (CS0).

    The points' angles refer to the surface, unless they are `in_specimen`. `scan_rad` is the scanning rotation.
    """
    known = len(surface_rad) == 3 and np.isfinite(surface_rad).all()
    to_specimen = rotations.to_matrix(rotations.from_euler(surface_rad)) if known else np.eye(3)
    to_map = map_matrix(OXFORD.euler_axes)
    if stated := bool(np.isfinite(scan_rad)):
        to_map = map_matrix("x -y") @ rotations.to_matrix(rotations.from_axis_angle([0, 0, 1], scan_rad))
    if in_specimen:
        return FileFrame(as_map_axes(to_map @ to_specimen.T), stated=stated)
    return FileFrame(as_map_axes(to_map), as_specimen_axes(to_specimen), stated)


def convert(phases: dict[int, Phase], number: Array, euler: Array, a_star: bool = True) -> tuple[Array, Array]:
    """Return the phase numbers with 0 marked as unindexed, and the angles turned to x ∥ a if they have x ∥ a*."""
    euler = from_a_star(phases, number, euler) if a_star else euler
    return np.where(number > 0, number, np.float32(UNINDEXED)), euler


def from_a_star(phases: dict[int, Phase], number: Array, euler: Array) -> Array:
    """Turn angles in radians from x ∥ a* to x ∥ a, perhaps in place."""
    if len(phases) == 1:
        return next(iter(phases.values())).from_oxford_frame(euler)
    for key, phase in phases_in_use(phases, number).items():
        of_phase = number == key
        euler[of_phase] = phase.from_oxford_frame(euler[of_phase])
    return euler
