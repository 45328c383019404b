"""Holding more than memory does."""

import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from functools import singledispatch
from typing import IO, Any, TypeVar

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError

RESIDENT_BYTES = 128 << 20

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class Shelf(Mapping[_Key, _Value]):
    """Keeps its first values as they are. Past `room` bytes, their arrays wait in a nameless temporary file.

    Values are not to be changed, since those from the file are copies.
    """

    def __init__(self, items: Iterable[tuple[_Key, _Value]] = (), room: int | None = None) -> None:
        self._room = RESIDENT_BYTES if room is None else room
        self._values: dict[_Key, tuple[bool, Any]] = {}
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()
        for key, value in items:
            self[key] = value

    def __setitem__(self, key: _Key, value: _Value) -> None:
        walk(value, self._count)
        filed = self._room < 0
        self._values[key] = filed, walk(value, lambda own: put_away(own, self._write)) if filed else value

    def __getitem__(self, key: _Key) -> _Value:
        filed, value = self._values[key]
        found: _Value = walk(value, lambda own: own.fetch() if isinstance(own, Filed) else own) if filed else value
        return found

    def __contains__(self, key: object) -> bool:
        return key in self._values

    def __iter__(self) -> Iterator[_Key]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __reduce__(self) -> tuple[Any, ...]:
        return Shelf, (), None, None, iter(self.items())  # a cluster's worker shelves them anew

    def _count(self, value: Any) -> Any:
        self._room -= getattr(value, "nbytes", 0)
        return value

    def _write(self, array: Array) -> "Filed":
        with self._lock:
            try:
                if self._file is None:
                    self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
                    weakref.finalize(self, self._file.close)
                start = self._file.seek(0, 2)
                np.ascontiguousarray(array).tofile(self._file)
            except OSError as error:
                raise GrainKGError(
                    f"there is no room in {tempfile.gettempdir()} for what does not fit in memory ({error}). "
                    "Set TMPDIR to a folder on a larger disk"
                ) from error
        file, lock, kind, shape, size = self._file, self._lock, array.dtype, array.shape, array.size

        def fetch() -> Array:
            with lock:
                file.seek(start)
                return np.fromfile(file, kind, size).reshape(shape)

        return Filed(fetch)


class Filed:
    """Stands for an array that is in a shelf's file."""

    __slots__ = ("fetch",)

    def __init__(self, fetch: Callable[[], Any]) -> None:
        self.fetch = fetch


@singledispatch
def put_away(value: Any, write: Callable[[Array], Filed]) -> Any:
    """What stands for the value on a shelf. Other kinds of array register here."""
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype != object:
        return write(value)
    numbers: dict[Any, int] = {}
    codes = write(np.array([numbers.setdefault(text, len(numbers)) for text in value.tolist()], np.int32))
    texts = np.array(list(numbers), object)
    return Filed(lambda: texts[codes.fetch()])


@singledispatch
def walk(value: Any, change: Callable[[Any], Any]) -> Any:
    """A copy with each leaf changed. Other kinds of container register here."""
    if isinstance(value, dict):
        return {key: walk(own, change) for key, own in value.items()}
    if isinstance(value, list | tuple):
        return getattr(value, "_make", type(value))([walk(own, change) for own in value])
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{own.name: walk(getattr(value, own.name), change) for own in fields(value)})
    return change(value)
