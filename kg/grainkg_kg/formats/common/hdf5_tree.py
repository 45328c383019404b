"""Safe access to an HDF5 file: nothing outside it is followed, and sizes are checked before anything is read."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg._runtime.isolation import read_in_subprocess
from grainkg_kg.ebsd.grid import check_size
from grainkg_kg.ebsd.map import limit_properties
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.formats.common.properties import name_properties
from grainkg_kg.formats.common.text import decode_header, first_number
from grainkg_kg.notices import notify

_BEST_COMPRESSION = 2000  # zlib reaches about 1,000


@dataclass(frozen=True)
class Node:
    """A group or a dataset, which is false if it is not there. Names match whatever their case and spaces."""

    file: Path
    place: tuple[str, ...]
    outline: dict[str, Any]

    def __bool__(self) -> bool:
        return bool(self.outline)

    def __truediv__(self, name: str) -> "Node":
        return self.first(name)

    def first(self, *names: str) -> "Node":
        """Give the child with the first of these names that is there."""
        by_key = {_name_key(child.name): child for child in self.children}
        missing = Node(self.file, (*self.place, names[0]), {})
        child = next((by_key[key] for name in names if (key := _name_key(name)) in by_key), missing)
        if child.outline.get("elsewhere"):
            raise GrainKGError(f"{child} is a link to data kept elsewhere, which is not followed")
        return child

    def __str__(self) -> str:
        return "/" + "/".join(self.place)

    @property
    def name(self) -> str:
        return self.place[-1].strip() if self.place else ""

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.outline.get("shape", ()))

    @property
    def children(self) -> list["Node"]:
        outlines = self.outline.get("children", {})
        return [Node(self.file, (*self.place, name), outline) for name, outline in outlines.items()]

    @property
    def fields(self) -> dict[str, list[int]]:
        """The numeric columns of a table, each with the shape of one row's value."""
        return dict(self.outline.get("fields", {}))

    def field(self, name: str) -> "Node":
        """Give one column of a table as a dataset."""
        shape = [*self.shape, *self.fields[name]]
        return Node(self.file, self.place, self.outline | {"shape": shape, "numeric": True, "field": name})

    def beside(self, name: str) -> "Node":
        """Give the node of this name in the group that holds this one."""
        group = open_tree(self.file)
        for step in self.place[:-1]:
            group = next(child for child in group.children if child.place[-1] == step)
        return group / name

    def others(self, *used: "Node") -> dict[str, "Node"]:
        """Give the children by their names, without those that the reader has used."""
        places = {node.place for node in used}
        return {child.name: child for child in self.children if child.place not in places}

    def numbered(self) -> dict[int, "Node"]:
        """Give the children whose names are numbers, such as the phases."""
        return {int(child.name): child for child in self.children if child.name.isdecimal() and len(child.name) < 7}

    def walk(self) -> Iterator["Node"]:
        """Yield this node and every node below it."""
        yield self
        for child in self.children:
            yield from child.walk()

    def attribute(self, name: str) -> "Node":
        values = self.outline.get("attributes", {}).get(name)
        return Node(self.file, (*self.place, name), {"values": values} if values else {})

    @property
    def texts(self) -> list[str]:
        return [
            decode_header(str(value).encode(errors="surrogateescape")).strip()
            for value in self.outline.get("values", [])
        ]

    @property
    def text(self) -> str:
        return next(iter(self.texts), "")

    @property
    def numbers(self) -> tuple[float, ...]:
        """The values of a small dataset, rounded to the seven digits of single precision, in which most are stored."""
        return tuple(float(f"{first_number(text):.7g}") for text in self.texts)

    @property
    def number(self) -> float:
        return next(iter(self.numbers), 0.0)

    def array(self, points: int | None = None, width: int = 1) -> Array:
        """Read one value or `width` values for each point, in single precision."""
        if not self.outline.get("numeric"):
            raise GrainKGError(f"it has no array of numbers at {self}")
        size = math.prod(self.shape)
        check_size(min(size, 10**30) // width)
        if size % width or size != width * (size // width if points is None else points):
            raise GrainKGError(f"{self} has {size:,} values, which is not {width} for each point")
        if self.outline["bytes"] > _most_bytes(self.file):
            raise GrainKGError(f"{self} claims {size:,} values, far more than the file can hold")
        try:
            with h5py.File(self.file, "r", locking=False) as file:
                values = np.asarray(file[str(self)][self.outline.get("field", ())], np.float32)
        except (OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
            raise GrainKGError(f"{self} is damaged ({error})") from error
        return values.reshape((-1, width) if width > 1 else -1)


def read_properties(datasets: Mapping[str, Node], points: int) -> dict[str, Array]:
    """Read those of these datasets that have one number for each point. Together they count as one array in size."""
    # Arrays of three axes are diffraction patterns, which the outline has not checked for damage.
    fitting = [
        (heading, node)
        for heading, node in datasets.items()
        if node.outline.get("numeric") and math.prod(node.shape) == points and len(node.shape) != 3
    ]
    properties: dict[str, Array] = {}
    too_large = []
    for name, node in limit_properties(name_properties(fitting), points).items():
        if 4 * points * (len(properties) + 1) > _most_bytes(node.file):
            too_large.append(name)
            continue
        try:
            properties[name] = node.array(points)
        except GrainKGError as error:
            notify(node.file, f"the property {name} is left out, since {error}")
    if too_large:
        notify(node.file, f"these properties claim more than the file can hold, and are left out: {listed(too_large)}")
    return properties


def _most_bytes(file: Path) -> int:
    return max(_BEST_COMPRESSION * file.stat().st_size, 1 << 24)


def open_tree(path: Path) -> Node:
    """Return the root group of an HDF5 file."""
    status = path.stat()
    if not h5py.is_hdf5(path):
        raise GrainKGError("it is not an HDF5 file" if status.st_size else "the file is empty")
    return Node(path, (), _outline(path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=512)
def _outline(path: Path, *version: int) -> dict[str, Any]:
    outline: dict[str, Any] = read_in_subprocess(Path(__file__).with_name("hdf5_outline.py"), path)
    return outline


def _name_key(name: str) -> str:
    return name.replace(" ", "").replace("_", "").casefold()
