"""The true lengths, areas and normals of boundaries that the grid draws as staircases.

Each face is a vector: its size along its normal. The vectors of a flat boundary add up to its true size on any grid,
so each is averaged with those of the faces around it, and the lengths of the results are summed.
"""

from typing import NamedTuple

import numpy as np

from grainkg_kg._runtime.arrays import Array, compiled
from grainkg_kg.ebsd.grid import Grid
from grainkg_kg.ebsd.neighbours import Shape
from grainkg_kg.grains.kernels import Outline

# Rounds of averaging, by whether the grid is hexagonal, which has more steps to a length, and by its dimensions.
_ROUNDS = {(False, 2): 4, (True, 2): 9, (False, 3): 3, (True, 3): 6}
_ONE_SIDED = 0.7  # the least ratio of a boundary's chord to its length
_FLAT = 0.65  # the least share of a boundary that faces along its normal


class Surfaces(NamedTuple):
    """Each grain's perimeter, and the sorted pairs (n, 2) with their lengths and unit normals. In 3D, read areas."""

    perimeter: Array
    pairs: Array
    contact: Array
    normal: Array


def measure_surfaces(grid: Grid, label: Array, outline: Outline) -> Surfaces:
    """Measure the boundaries in µm (in 3D, µm²), and the perimeters, which include gaps and the edge of the map."""
    count, inside = len(outline.on_edge), outline.face_patch >= 0
    point, side, patch = outline.face_point[inside], outline.face_side[inside], outline.face_patch[inside]
    outward = grid.neighbour_vectors * grid.step_um
    vectors = outward / np.linalg.norm(outward, axis=1, keepdims=True) * grid.face_sizes[:, None]
    unit, rounds = grid.face_sizes[0], _ROUNDS[grid.hexagonal, grid.dimensions]
    vectors /= unit  # so that single precision serves for any step
    corners, corner_count = _shared_corners(grid.shape, *_corner_lattice(grid), point, side, patch)
    smooth = _smoothed(vectors.astype(np.float32)[side], corners, corner_count, rounds)
    # Smoothing shrinks a curve. Smoothing again shows by how much, and that is given back.
    smooth += smooth - _smoothed(smooth, corners, corner_count, rounds)
    stepped, size, chord, tensor = _patch_sums(vectors, side, smooth, patch, count + len(outline.pairs))
    order = np.argsort(outline.pairs[:, 0] * count + outline.pairs[:, 1])
    normal = _normals(chord[count:], tensor[count:], size[count:])[order]
    # A speck would be smoothed away, but no staircase exceeds its slope by more than a diagonal one does.
    size = unit * np.maximum(size, stepped / np.sqrt(grid.dimensions))
    pairs, contact = outline.pairs[order], size[count:][order]

    # The map's edge is straight. A hexagonal grid zigzags there: by 30° along the top, by 0° and 60° down the sides.
    edge_sizes = grid.face_sizes * np.where(grid.hexagonal & (outward[:, 2] == 0), 0.8, 1)
    along_edge = np.bincount(label[outline.face_point[~inside]], edge_sizes[outline.face_side[~inside]], count)
    perimeter = along_edge + (size[:count] + np.bincount(pairs.T.ravel(), np.tile(contact, 2), count))
    return Surfaces(perimeter, pairs, contact, normal)


def _normals(chord: Array, tensor: Array, contact: Array) -> Array:
    """Return unit normals: across the chord of an open boundary, or that of the long sides round a lamella."""
    chord_length = np.linalg.norm(chord, axis=1, keepdims=True)
    normal = np.divide(chord, chord_length, out=np.zeros_like(chord), where=chord_length > 1e-6 * contact[:, None])
    curled = np.flatnonzero(chord_length[:, 0] < _ONE_SIDED * contact)
    shares, axes = np.linalg.eigh(tensor[curled] / (contact[curled, None, None] + 1e-30))
    flat, across = curled[shares[:, -1] > _FLAT], axes[shares[:, -1] > _FLAT, :, -1]
    normal[flat] = across * np.where(np.sum(across * normal[flat], axis=1, keepdims=True) < 0, -1, 1)
    return np.asarray(normal)


def _corner_lattice(grid: Grid) -> tuple[Array, Array]:
    """Number the corners of the cells: the strides of x, y and z, and the offsets of each face's corners by row parity.

    An offset of -1 fills the row of a face with fewer corners than another.
    """
    across = 2 if grid.hexagonal else 1
    row = across * grid.shape[2] + across + 1
    strides = np.array([across, row, row * (grid.shape[1] + 1)])
    faces = grid.face_corners
    offsets = np.full((2, len(faces), max(map(len, faces))), -1)
    for parity, shift in enumerate(grid.row_shifts):
        for side, corners in enumerate(faces):
            x, y, z = corners.T
            offsets[parity, side, : len(x)] = np.rint(across * (x + shift + 0.5)) + (y > 0) * row + (z > 0) * strides[2]
    return strides, offsets


@compiled
def _shared_corners(
    shape: Shape, strides: Array, offsets: Array, point: Array, side: Array, patch: Array
) -> tuple[Array, int]:
    """Number each face's corners from 1. Two faces share a number if they meet there and are of one patch."""
    corners = np.zeros((len(point), offsets.shape[2]), np.int32)
    # The patches that meet at a place are a linked list, newest first.
    newest = np.zeros(strides[2] * (shape[0] + (shape[0] > 1)), np.int32)
    older, owner = np.empty(corners.size + 1, np.int32), np.empty(corners.size + 1, np.int32)
    count = 1
    for face in range(len(point)):
        line, x = divmod(point[face], shape[2])
        z, y = divmod(line, shape[1])
        for n in range(offsets.shape[2]):
            offset = offsets[y & 1, side[face], n]
            if offset >= 0:
                place = x * strides[0] + y * strides[1] + z * strides[2] + offset
                corner = newest[place]
                while corner and owner[corner] != patch[face]:
                    corner = older[corner]
                if not corner:
                    corner, count = count, count + 1
                    older[corner], owner[corner], newest[place] = newest[place], patch[face], corner
                corners[face, n] = corner
    return corners, count


@compiled
def _smoothed(vectors: Array, corners: Array, corner_count: int, rounds: int) -> Array:
    """Let each face share its vector among its corners, and each corner among its faces. The sum never changes."""
    local, at_corner = vectors.copy(), np.empty((corner_count, 3), np.float32)
    faces_at, corners_of = np.zeros(corner_count, np.float32), np.zeros(len(vectors), np.float32)
    for face in range(len(vectors)):
        for n in range(corners.shape[1]):
            if corners[face, n]:
                faces_at[corners[face, n]] += 1
                corners_of[face] += 1
    for _ in range(rounds):
        at_corner[:] = 0
        for face in range(len(vectors)):
            for n in range(int(corners_of[face])):
                corner = corners[face, n]
                share = 1 / (corners_of[face] * faces_at[corner])
                for axis in range(3):
                    at_corner[corner, axis] += share * local[face, axis]
        for face in range(len(vectors)):
            x = y = z = np.float32(0)
            for n in range(int(corners_of[face])):
                corner = corners[face, n]
                x, y, z = x + at_corner[corner, 0], y + at_corner[corner, 1], z + at_corner[corner, 2]
            local[face, 0], local[face, 1], local[face, 2] = x, y, z
    return local


@compiled
def _patch_sums(
    vectors: Array, side: Array, smooth: Array, patch: Array, patches: int
) -> tuple[Array, Array, Array, Array]:
    """Return each patch's size as a staircase and when smooth, the sum of its faces, and the tensor of its normals."""
    stepped, size = np.zeros(patches), np.zeros(patches)
    chord, tensor = np.zeros((patches, 3)), np.zeros((patches, 3, 3))
    for face in range(len(side)):
        row, k = patch[face], side[face]
        stepped[row] += np.sqrt(vectors[k, 0] ** 2 + vectors[k, 1] ** 2 + vectors[k, 2] ** 2)
        x, y, z = np.float64(smooth[face, 0]), np.float64(smooth[face, 1]), np.float64(smooth[face, 2])
        face_size = np.sqrt(x**2 + y**2 + z**2)
        size[row] += face_size
        for a in range(3):
            chord[row, a] += vectors[k, a]
            for b in range(3):
                tensor[row, a, b] += smooth[face, a] * smooth[face, b] / (face_size + 1e-30)
    return stepped, size, chord, tensor
