"""The tests that can be simulated: uniaxial along any direction, and any pair of stresses in the sheet's plane."""

import re
from typing import NamedTuple

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal.load import AnyLoad, parse_load


class Loading(NamedTuple):
    """A test. The columns of `axes` are its axis, width and thickness in specimen axes, and `stresses` are along those.

    The largest stress is 1 in tension and -1 in compression.
    """

    name: str
    axes: Array
    stresses: Array

    @property
    def stress_direction(self) -> Array:
        """The stress tensor of this test, in specimen axes."""
        return np.asarray(self.axes * self.stresses @ self.axes.T)

    @property
    def sense(self) -> float:
        """1 in tension, and -1 in compression."""
        return float(np.sign(self.stresses[0]))

    @property
    def is_in_sheet(self) -> bool:
        """Whether its thickness is along ND, so that it has an r-value."""
        return bool(self.axes[2, 2] > 1 - 1e-9)


def parse_loading(load: AnyLoad) -> Loading:
    """Parse a uniaxial load as the recipe does, or "biaxial" for equal tension along RD and TD."""
    if isinstance(load, str) and re.fullmatch(
        r"\s*(equi|balanced)?[- ]?bi-?axial( tension| stretch\w*)?\s*", load.lower()
    ):
        return Loading("biaxial tension", np.eye(3), np.array([1.0, 1.0, 0.0]))
    axis, sense = parse_load(load)
    width = np.cross([0, 0, 1], axis) if abs(axis[2]) < 1 - 1e-9 else np.array([0, 1.0, 0])
    width /= np.linalg.norm(width)
    name = f"{_direction_name(axis)} {'tension' if sense > 0 else 'compression'}"
    return Loading(name, np.column_stack([axis, width, np.cross(axis, width)]), np.array([sense, 0.0, 0.0]))


def _direction_name(axis: Array) -> str:
    if np.abs(axis).max() > 1 - 1e-9:
        return ("RD", "TD", "ND")[np.abs(axis).argmax()]
    if abs(axis[2]) < 1e-9:
        return f"{np.degrees(np.arctan2(axis[1], axis[0])):.4g}°"
    return f"[{' '.join(f'{part:.3g}' for part in axis)}]"


def in_plane(rd: float, td: float) -> Loading:
    """Return the test whose stresses along RD and TD are in this ratio."""
    return Loading(f"{rd:.3g} : {td:.3g}", np.eye(3), np.array([rd, td, 0]) / max(abs(rd), abs(td)))
