"""Symmetric tensors as Mandel vectors, whose dot product is the tensors' double contraction."""

import numpy as np

from grainkg_kg._runtime.arrays import Array

_ROWS, _COLUMNS = [0, 1, 2, 1, 0, 0], [0, 1, 2, 2, 2, 1]
_WEIGHTS = np.sqrt([1, 1, 1, 2, 2, 2])


def mandel(tensors: Array) -> Array:
    """Return the vectors (..., 6) of the symmetric parts of tensors (..., 3, 3)."""
    return np.asarray((tensors[..., _ROWS, _COLUMNS] + tensors[..., _COLUMNS, _ROWS]) / 2 * _WEIGHTS)


def as_tensor(vectors: Array) -> Array:
    """Return the tensors (..., 3, 3) of vectors (..., 6)."""
    return np.asarray((vectors / _WEIGHTS)[..., [[0, 5, 4], [5, 1, 3], [4, 3, 2]]])


def von_mises(field: Array) -> Array:
    """Return the von Mises value of each stress in a field of shape (6, cells)."""
    squares = np.einsum("ic,ic->c", field, field) - field[:3].sum(axis=0) ** 2 / 3
    return np.asarray(np.sqrt(1.5 * np.maximum(squares, 0)))
