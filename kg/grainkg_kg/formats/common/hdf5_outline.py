"""A script that prints an HDF5 file's structure and small values as JSON.

The HDF5 library can crash or loop for ever on a damaged file, so this runs as a separate process, and imports
nothing of the project in order to start quickly.
"""

import json
import sys
from typing import Any

import h5py
import numpy as np

_SMALL = 256  # values
_DEEPEST = 12
_ATTRIBUTES = ("Symbol", "Units", "_DIMENSIONS", "_ORIGIN", "_SPACING")


def _plain(values: Any) -> list[Any]:
    flat = np.ravel(values).tolist()
    return [value.decode(errors="surrogateescape") if isinstance(value, bytes) else value for value in flat]


def _is_small(stored: Any) -> bool:
    simple = stored.dtype.kind in "biuf" or h5py.check_string_dtype(stored.dtype) is not None
    return simple and stored.shape is not None and np.prod(stored.shape, dtype=float) <= _SMALL


def _dataset(dataset: Any) -> dict[str, Any]:
    if dataset.is_virtual or dataset.external:
        return {"elsewhere": True}
    node: dict[str, Any] = {"shape": dataset.shape or (), "numeric": dataset.dtype.kind in "biuf"}
    # Reading any part of a chunk unpacks all of it.
    node["bytes"] = max(dataset.nbytes, np.prod(dataset.chunks or 0, dtype=float) * dataset.dtype.itemsize)
    columns = {name: dataset.dtype[name] for name in dataset.dtype.names or ()}
    node["fields"] = {name: kind.shape for name, kind in columns.items() if kind.base.kind in "biuf"}
    if _is_small(dataset) and node["bytes"] < 1 << 22:
        node["values"] = _plain(dataset[()])
    elif (node["numeric"] or columns) and len(node["shape"]) != 3:  # diffraction patterns are many, and are never read
        dataset.id.get_storage_size()  # walks the index of its chunks here, where damage can do no harm
    return node


def _outline(stored: Any, seen: set[Any], depth: int = 0) -> dict[str, Any]:
    node = _dataset(stored) if isinstance(stored, h5py.Dataset) else {}
    names = [name for name in _ATTRIBUTES if name in stored.attrs and _is_small(stored.attrs.get_id(name))]
    node["attributes"] = {name: _plain(stored.attrs[name]) for name in names}
    if isinstance(stored, h5py.Group) and stored.id not in seen and depth < _DEEPEST:
        seen.add(stored.id)
        node["children"] = {
            name: _outline(stored[name], seen, depth + 1)
            if isinstance(stored.get(name, getlink=True), h5py.HardLink)
            else {"elsewhere": True}
            for name in stored
            if isinstance(name, str)
        }
    return node


if __name__ == "__main__":
    try:
        with h5py.File(sys.argv[1], "r", locking=False) as file:
            print(json.dumps(_outline(file, set())))
    except Exception as error:  # h5py reports damage as half a dozen built-in errors
        sys.exit(ascii(str(error))[1:-1])
