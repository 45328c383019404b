"""How the axes of a map, of its Euler angles and of the specimen relate."""

import re

import numpy as np
from pydantic import Field, field_validator

from kg.arrays import Array
from kg.errors import GrainKGError
from kg.grains.recipe import Checked

SPECIMEN_AXES = ("RD", "TD", "ND")
_SPECIMEN = {"RD": 0, "ED": 0, "TD": 1, "ND": 2}
_MAP = {"x": 0, "y": 1, "z": 2}


class Frame(Checked):
    """Each setting gives where an x and a y point, with - for the opposite way; z completes a right-handed frame.

    `map_axes` is how the specimen was cut and mounted, such as "ED -ND". `euler_axes` belongs to the microscope, such
    as "-y -x". Orientations are stored in specimen axes: x is RD (or ED), y is TD and z is ND. Positions and boundary
    normals stay in the map's axes.
    """

    map_axes: str = Field(default="RD TD", description="Where the map's x (right) and y (down) point in the specimen")
    euler_axes: str = Field(default="x y", description="Where the x and y of the Euler angles point in the map")

    @field_validator("map_axes")
    @classmethod
    def _specimen_axes(cls, text: str) -> str:
        return _two_axes(text.upper(), _SPECIMEN, "specimen axes, as 'RD TD' or 'ED -ND' do")

    @field_validator("euler_axes")
    @classmethod
    def _map_axes(cls, text: str) -> str:
        return _two_axes(text.lower(), _MAP, "axes of the map, as 'x y' or '-y -x' do")

    @property
    def map_to_specimen(self) -> Array:
        return _matrix(self.map_axes, _SPECIMEN)

    @property
    def euler_to_specimen(self) -> Array:
        return np.asarray(self.map_to_specimen @ _matrix(self.euler_axes, _MAP))


def _two_axes(text: str, axes: dict[str, int], wanted: str) -> str:
    axis = rf"\+?(-?)({'|'.join(axes)})"
    # A dash with no space before it joins the two, as in the plane RD-ND.
    match = re.fullmatch(rf"{axis}(?:[\s,;/]+|[-–]|\s[-–]\s){axis}", text.strip().replace("−", "-"))
    if not match or axes[match[2]] == axes[match[4]]:
        raise GrainKGError(f"{text!r} does not name two {wanted}")
    return "{}{} {}{}".format(*match.groups())


def _matrix(text: str, axes: dict[str, int]) -> Array:
    x, y = (np.eye(3)[axes[name.lstrip("-")]] * (-1 if name[0] == "-" else 1) for name in text.split())
    return np.stack([x, y, np.cross(x, y)], axis=1)
