"""How the axes of a file relate to the specimen's."""

import re

import numpy as np
from pydantic import Field, field_validator

from kg.arrays import Array
from kg.errors import GrainKGError
from kg.grains.recipe import Checked

_AXES = {"RD": 0, "ED": 0, "TD": 1, "ND": 2}


class Frame(Checked):
    """The specimen directions of x and y, such as "RD TD" or "ED -ND"; z completes a right-handed frame.

    Orientations are stored in specimen axes: x is RD (or ED), y is TD and z is ND. Positions and boundary normals
    stay in the map's axes.
    """

    euler_axes: str = Field(default="RD TD", description="Where the x and y of the Euler angles point")
    map_axes: str = Field(default="RD TD", description="Where the map's x (right) and y (down) point")

    @field_validator("euler_axes", "map_axes")
    @classmethod
    def _two_axes(cls, text: str) -> str:
        match = re.fullmatch(r"\+?(-?(?:RD|ED|TD|ND))[\s,;/]+\+?(-?(?:RD|ED|TD|ND))", text.strip().upper())
        if not match or _AXES[match[1][-2:]] == _AXES[match[2][-2:]]:
            raise GrainKGError(f"{text!r} does not name two specimen axes. Write the x and the y, as in 'RD -ND'")
        return f"{match[1]} {match[2]}"

    @property
    def euler_to_specimen(self) -> Array:
        return _matrix(self.euler_axes)

    @property
    def map_to_specimen(self) -> Array:
        return _matrix(self.map_axes)


def _matrix(axes: str) -> Array:
    x, y = (np.eye(3)[_AXES[name[-2:]]] * (-1 if name[0] == "-" else 1) for name in axes.split())
    return np.stack([x, y, np.cross(x, y)], axis=1)
