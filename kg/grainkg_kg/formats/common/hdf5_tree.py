"""Safe access to an HDF5 file: nothing outside it is followed, and sizes are checked before anything is read."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg._runtime.isolation import read_apart
from grainkg_kg.ebsd.grid import check_size
from grainkg_kg.errors import GrainKGError
from grainkg_kg.formats.common.text import decoded, number_in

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
        """The child with the first of these names that is there."""
        found = {_key(child.name): child for child in self.children}
        missing = Node(self.file, (*self.place, names[0]), {})
        child = next((found[key] for name in names if (key := _key(name)) in found), missing)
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
        return [Node(self.file, (*self.place, name), own) for name, own in self.outline.get("children", {}).items()]

    @property
    def fields(self) -> dict[str, list[int]]:
        """The numeric columns of a table, each with the shape of one row's value."""
        return dict(self.outline.get("fields", {}))

    def field(self, name: str) -> "Node":
        shape = [*self.shape, *self.fields[name]]
        return Node(self.file, self.place, self.outline | {"shape": shape, "numeric": True, "field": name})

    def beside(self, name: str) -> "Node":
        """Give the node of this name in the group that holds this one."""
        group = open_tree(self.file)
        for step in self.place[:-1]:
            group = next(child for child in group.children if child.place[-1] == step)
        return group / name

    def numbered(self) -> dict[int, "Node"]:
        return {int(child.name): child for child in self.children if child.name.isdecimal() and len(child.name) < 7}

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def attribute(self, name: str) -> "Node":
        values = self.outline.get("attributes", {}).get(name)
        return Node(self.file, (*self.place, name), {"values": values} if values else {})

    @property
    def texts(self) -> list[str]:
        return [
            decoded(str(value).encode(errors="surrogateescape")).strip() for value in self.outline.get("values", [])
        ]

    @property
    def text(self) -> str:
        return next(iter(self.texts), "")

    @property
    def numbers(self) -> tuple[float, ...]:
        """Rounded to the seven digits of single precision, in which most are stored."""
        return tuple(float(f"{number_in(text):.7g}") for text in self.texts)

    @property
    def number(self) -> float:
        return next(iter(self.numbers), 0.0)

    def array(self, points: int | None = None, width: int = 1) -> Array:
        """One value or `width` values for each point, in single precision."""
        if not self.outline.get("numeric"):
            raise GrainKGError(f"it has no array of numbers at {self}")
        size = math.prod(self.shape)
        check_size(min(size, 10**30) // width)
        if size % width or size != width * (size // width if points is None else points):
            raise GrainKGError(f"{self} has {size:,} values, which is not {width} for each point")
        if self.outline["bytes"] > max(_BEST_COMPRESSION * self.file.stat().st_size, 1 << 24):
            raise GrainKGError(f"{self} claims {size:,} values, far more than the file can hold")
        try:
            with h5py.File(self.file, "r", locking=False) as file:
                values = np.asarray(file[str(self)][self.outline.get("field", ())], np.float32)
        except (OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
            raise GrainKGError(f"{self} is damaged ({error})") from error
        return values.reshape((-1, width) if width > 1 else -1)


def open_tree(path: Path) -> Node:
    status = path.stat()
    if not h5py.is_hdf5(path):
        raise GrainKGError("it is not an HDF5 file" if status.st_size else "the file is empty")
    return Node(path, (), _outline(path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=512)
def _outline(path: Path, *version: int) -> dict[str, Any]:
    outline: dict[str, Any] = read_apart(Path(__file__).with_name("hdf5_outline.py"), path)
    return outline


def _key(name: str) -> str:
    return name.replace(" ", "").replace("_", "").casefold()
