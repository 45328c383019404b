"""How the axes of a map, of its Euler angles and of the specimen relate."""

import re
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field, field_validator

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.ebsd.recipe import StrictSettings
from grainkg_kg.errors import GrainKGError

AUTO = "auto"
SPECIMEN_AXES = ("RD", "TD", "ND")
_SPECIMEN = {"RD": 0, "TD": 1, "ND": 2, "ED": 0}
_MAP = {"x": 0, "y": 1, "z": 2}
_NUMBER = r"[-+]?(?:\d{1,9}(?:\.\d*)?|\.\d+)"
_VECTOR = rf"\[\s*({_NUMBER})[\s,;]+({_NUMBER})[\s,;]+({_NUMBER})\s*\]"


class Frame(StrictSettings):
    """The way in which a map lies in its specimen, and in which its Euler angles lie in the map.

    Each setting gives where an x and a y point, with - for the opposite way; z completes a right-handed frame.
    Oblique axes are two vectors, as in "[1 1 0] [-1 1 0]". With "auto", the file and the map's twins decide, and the
    frame of the microstructure says what they decided.

    Orientations are stored in specimen axes: x is RD (or ED), y is TD and z is ND. Positions and boundary normals stay
    in the map's axes.

    Parameters
    ----------
    map_axes
        Where the map's x (right) and y (down) point in the specimen, such as "ED -ND". It follows from how the
        specimen was cut and mounted.
    euler_axes
        Where the x and y of the Euler angles point in the map, such as "-y -x". It belongs to the microscope.

    Examples
    --------
    >>> Frame(map_axes="rd, -nd").map_axes
    'RD -ND'
    """

    map_axes: str = Field(
        default=AUTO, description="Where the map's x (right) and y (down) point in the specimen, as in 'RD -ND'"
    )
    euler_axes: str = Field(
        default=AUTO, description="Where the x and y of the Euler angles point in the map, as in '-y -x'"
    )

    @field_validator("map_axes")
    @classmethod
    def _specimen_axes(cls, text: str) -> str:
        return _parse_axes(text.upper(), _SPECIMEN, "specimen axes, as 'RD TD' or 'ED -ND' do")

    @field_validator("euler_axes")
    @classmethod
    def _map_axes(cls, text: str) -> str:
        return _parse_axes(text.lower(), _MAP, "axes of the map, as 'x y' or '-y -x' do")

    @property
    def map_to_specimen(self) -> Array:
        """The rotation matrix, of shape (3, 3), that takes a vector from the map's axes to the specimen's."""
        return specimen_matrix(self.map_axes)

    @property
    def euler_to_specimen(self) -> Array:
        """The rotation matrix, of shape (3, 3), from the axes of the file's Euler angles to the specimen's."""
        return np.asarray(self.map_to_specimen @ map_matrix(self.euler_axes))


class FileFrame(NamedTuple):
    """What a file says of its frame, or what is usual for its format.

    `euler_axes` is where the x and y of its Euler angles point in its map, and `specimen_axes` where they point in the
    specimen that the vendor shows. `stated` is false if `euler_axes` is only the usual one. `grid_turn_deg` is
    the angle from the file's x to the rows of its grid, which become the map's x.
    """

    euler_axes: str = "x y"
    specimen_axes: str = "RD TD"
    stated: bool = False
    grid_turn_deg: float = 0.0


AS_MAP = FileFrame()  # for angles that refer to the axes of the map
OXFORD = FileFrame("-x y")
EDAX = FileFrame("-y -x")


def migrate_format_1_frame(settings: dict[str, Any]) -> dict[str, Any]:
    """Format 1 wrote its defaults out, as though the user had chosen them. Give those back their meaning of "auto"."""
    if Frame(euler_axes=settings.get("euler_axes", "x y")).euler_axes != "x y":
        return {"map_axes": "RD TD"} | settings
    map_axes = Frame(map_axes=settings.get("map_axes", AUTO)).map_axes
    return settings | {"map_axes": AUTO if map_axes == "RD TD" else map_axes, "euler_axes": AUTO}


def map_matrix(axes: str) -> Array:
    """Give the rotation whose first two columns are these axes of the map, such as "-y -x"."""
    return _axes_to_matrix(axes, _MAP)


def specimen_matrix(axes: str) -> Array:
    """Give the rotation whose first two columns are these axes of the specimen, such as "RD -ND"."""
    return _axes_to_matrix(axes, _SPECIMEN)


def as_map_axes(matrix: Array) -> str:
    """Write a rotation matrix as two axes of the map, such as "-y -x"."""
    return _matrix_to_axes(matrix, tuple(_MAP))


def as_specimen_axes(matrix: Array, names: tuple[str, str, str] = SPECIMEN_AXES) -> str:
    """Write a rotation matrix as two axes of the specimen, such as "RD -ND"."""
    return _matrix_to_axes(matrix, names)


def split_axes(axes: str) -> list[str]:
    """Split a setting into where x points and where y points."""
    return re.findall(r"\[[^]]*\]|\S+", axes)


def _parse_axes(text: str, axes: dict[str, int], wanted: str) -> str:
    text = text.strip().replace("−", "-")
    if text.lower() == AUTO:
        return AUTO
    if vectors := re.fullmatch(rf"{_VECTOR}[\s,;]*{_VECTOR}", text):
        x, y = np.array(vectors.groups(), float).reshape(2, 3)
        if not abs(x @ y) < 0.02 * np.linalg.norm(x) * np.linalg.norm(y):
            raise GrainKGError(f"the two axes of {text!r} are not at right angles")
        return "[{} {} {}] [{} {} {}]".format(*vectors.groups())
    axis = rf"\+?(-?)({'|'.join(axes)})"
    # A dash with no space before it joins the two, as in the plane RD-ND.
    match = re.fullmatch(rf"{axis}(?:[\s,;/]+|[-–]|\s[-–]\s){axis}", text)
    if not match or axes[match[2]] == axes[match[4]]:
        raise GrainKGError(f"{text!r} does not name two {wanted}")
    return "{}{} {}{}".format(*match.groups())


def _axes_to_matrix(text: str, axes: dict[str, int]) -> Array:
    if text == AUTO:
        raise GrainKGError("a frame of 'auto' has no axes until a map is read. Use the frame of a microstructure")
    if text.startswith("["):
        x, y = np.array(re.findall(_NUMBER, text), float).reshape(2, 3)
        x /= np.linalg.norm(x)
        y -= (x @ y) * x
        y /= np.linalg.norm(y)
    else:
        x, y = (np.eye(3)[axes[name.lstrip("-")]] * (-1 if name.startswith("-") else 1) for name in text.split())
    return np.stack([x, y, np.cross(x, y)], axis=1)


def _matrix_to_axes(matrix: Array, names: tuple[str, ...]) -> str:
    columns = matrix.T[:2]
    if np.abs(columns - np.rint(columns)).max() < 1e-4:
        return " ".join(("-" if axis.sum() < 0 else "") + names[np.abs(axis).argmax()] for axis in columns)
    return " ".join("[{:g} {:g} {:g}]".format(*axis.round(4) + 0.0) for axis in columns)
