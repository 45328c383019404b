"""The unit and the crystal frame of Euler angles, where a file does not settle them."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.crystal.symmetry import HEXAGONAL_AXES
from grainkg_kg.notices import notify

_FULL_TURN = 2 * np.pi + 0.01


def evident_unit(euler: Array) -> str | None:
    """Return `deg` or `rad`, or None if the angles are too few or too small to tell."""
    if np.any(euler[:: len(euler) // 100 + 1] > _FULL_TURN):  # the usual case, at a glance
        return "deg"
    largest = max(np.fmax.reduce(euler, None, initial=0), -np.fmin.reduce(euler, None, initial=0))
    if largest > _FULL_TURN:
        return "deg"
    # In degrees, these would be many orientations that all lie within 7° of the axes.
    varied = len(np.unique(np.nan_to_num(euler[:: len(euler) // 10_000 + 1]), axis=0)) > 5
    return "rad" if varied and largest > np.pi / 2 and not np.any(euler[:, 1] > np.pi + 0.01) else None


def from_degrees(path: Path, euler: Array) -> Array:
    """Convert the angles to radians in place, unless a converter has written radians in place of degrees."""
    if evident_unit(euler) == "rad":
        notify(path, "its Euler angles should be in degrees, but all are below 2π: they are read as radians")
        return euler
    return np.asarray(np.radians(euler, out=euler))


def x_is_a_star(path: Path, phases: Iterable[Phase], fallback: Phase | None, usual: str) -> bool:
    """Tell whether a file that states no crystal frame has x ∥ a*: as the user says, or else as is `usual`."""
    if fallback and fallback.given_x:
        return fallback.given_x == "a*"
    # The wrong frame changes no grain and no misorientation angle, so nothing else would show it.
    if laue := next((phase.laue for phase in phases if phase.laue in HEXAGONAL_AXES), None):
        name = fallback.name if fallback and fallback.laue == laue else laue
        notify(
            path,
            f"it states no crystal frame; x ∥ {usual} is assumed. Twins and slip systems depend on it",
            f"Settle it with the `phase` setting: '{name}:a' or '{name}:a*'",
        )
    return usual == "a*"
