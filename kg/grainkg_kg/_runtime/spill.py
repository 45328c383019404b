"""A mapping that spills its arrays to disk, so that a study can be larger than memory."""

import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from functools import singledispatch
from typing import IO, Any, TypeVar, cast

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError

RESIDENT_BYTES = 128 << 20

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class SpillDict(Mapping[_Key, _Value]):
    """A mapping that holds up to `room` bytes of arrays in memory, and those of later values in a temporary file.

    Do not change a value in place: one that comes from the file is a copy.
    """

    def __init__(self, items: Iterable[tuple[_Key, _Value]] = (), room: int | None = None) -> None:
        self._room = RESIDENT_BYTES if room is None else room
        self._values: dict[_Key, tuple[bool, Any]] = {}
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()
        for key, value in items:
            self[key] = value

    def __setitem__(self, key: _Key, value: _Value) -> None:
        map_leaves(value, self._count)
        if self._room < 0:
            self._values[key] = True, map_leaves(value, lambda leaf: spill_array(leaf, self._write))
        else:
            self._values[key] = False, value

    def __getitem__(self, key: _Key) -> _Value:
        is_spilled, value = self._values[key]
        if is_spilled:
            value = map_leaves(value, lambda leaf: leaf.fetch() if isinstance(leaf, SpilledArray) else leaf)
        return cast(_Value, value)

    def __contains__(self, key: object) -> bool:
        return key in self._values

    def __iter__(self) -> Iterator[_Key]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __reduce__(self) -> tuple[Any, ...]:
        return SpillDict, (), None, None, iter(self.items())  # a cluster's worker spills to its own disk

    def _count(self, value: Any) -> Any:
        self._room -= getattr(value, "nbytes", 0)
        return value

    def _write(self, array: Array) -> "SpilledArray":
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
        file, lock, dtype, shape, size = self._file, self._lock, array.dtype, array.shape, array.size

        def fetch() -> Array:
            with lock:
                file.seek(start)
                return np.fromfile(file, dtype, size).reshape(shape)

        return SpilledArray(fetch)


class SpilledArray:
    """A placeholder for an array in the temporary file. `fetch()` reads the array back."""

    __slots__ = ("fetch",)

    def __init__(self, fetch: Callable[[], Any]) -> None:
        self.fetch = fetch


@singledispatch
def spill_array(value: Any, write: Callable[[Array], SpilledArray]) -> Any:
    """Write an array to the file and return its placeholder, or any other value as it is. Tensors register here."""
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype != object:
        return write(value)
    code_of_text: dict[Any, int] = {}
    codes = write(np.array([code_of_text.setdefault(text, len(code_of_text)) for text in value.tolist()], np.int32))
    texts = np.array(list(code_of_text), object)
    return SpilledArray(lambda: texts[codes.fetch()])


@singledispatch
def map_leaves(value: Any, change: Callable[[Any], Any]) -> Any:
    """Return a copy of nested containers with `change` applied to each leaf. Other containers register here."""
    if isinstance(value, dict):
        return {key: map_leaves(member, change) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return getattr(value, "_make", type(value))([map_leaves(member, change) for member in value])
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{field.name: map_leaves(getattr(value, field.name), change) for field in fields(value)})
    return change(value)
