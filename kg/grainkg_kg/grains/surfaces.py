"""The true lengths, areas and normals of boundaries that the grid draws as staircases.

Each face is a vector: its size along its normal. The vectors of a flat boundary add up to its true size on any grid,
so each is averaged with those of the faces around it, and the lengths of the results are summed.
"""

from typing import NamedTuple

import numpy as np

from grainkg_kg._runtime.arrays import Array, compiled
from grainkg_kg.ebsd.grid import Grid
from grainkg_kg.grains.kernels import Shape

# Rounds of averaging, by whether the grid is hexagonal, which has more steps to a length, and by its dimensions.
_ROUNDS = {(False, 2): 4, (True, 2): 9, (False, 3): 3, (True, 3): 6}
_ONE_SIDED = 0.7  # the least ratio of a boundary's chord to its length
_FLAT = 0.65  # the least share of a boundary that faces along its normal


class Surfaces(NamedTuple):
    """Each grain's perimeter, and each pair's length and unit normal (n, 3). In 3D, lengths are areas."""

    perimeter: Array
    contact: Array
    normal: Array


def measure_surfaces(grid: Grid, label: Array, count: int, pairs: Array, most_faces: int) -> Surfaces:
    """Measure the sorted `pairs` of labels, and the outlines, which include gaps and the edge of the map."""
    outward = grid.neighbour_vectors * grid.step_um
    vectors = outward / np.linalg.norm(outward, axis=1, keepdims=True) * grid.face_sizes[:, None]
    # The edges of a hexagonal grid are zigzags: of 30° along the top, and of 0° and 60° in turn down the sides.
    on_edge = grid.face_sizes * np.where(grid.hexagonal & (outward[:, 2] == 0), 0.8, 1)
    starts = np.searchsorted(pairs[:, 0], np.arange(count + 1))
    point, side, patch, perimeter = _faces(
        grid.shape, grid.stencil, label, starts, np.ascontiguousarray(pairs[:, 1]), on_edge, most_faces
    )
    corners, corner_count = _shared_corners(grid.shape, *_corner_lattice(grid), point, side, patch)
    unit, rounds = grid.face_sizes[0], _ROUNDS[grid.hexagonal, grid.dimensions]
    vectors /= unit  # so that single precision serves for any step
    once = _smoothed(vectors.astype(np.float32)[side], corners, corner_count, rounds)
    # Smoothing shrinks a curve. Smoothing again shows by how much, and that is given back.
    once += once - _smoothed(once, corners, corner_count, rounds)
    stepped, size, chord, spread = _sums(vectors, side, once, patch, len(pairs) + count)
    normal = _normals(chord[: len(pairs)], spread[: len(pairs)], size[: len(pairs)])
    # A speck would be smoothed away, but no staircase exceeds its slope by more than a diagonal one does.
    size = unit * np.maximum(size, stepped / np.sqrt(grid.dimensions))
    contact = size[: len(pairs)]
    perimeter += size[len(pairs) :] + np.bincount(pairs.T.ravel(), np.tile(contact, 2), count)
    return Surfaces(perimeter, contact, normal)


def _normals(chord: Array, spread: Array, contact: Array) -> Array:
    """An open boundary faces across its chord. One that runs round a lamella faces the way that its long sides do."""
    reach = np.linalg.norm(chord, axis=1, keepdims=True)
    normal = np.divide(chord, reach, out=np.zeros_like(chord), where=reach > 1e-6 * contact[:, None])
    curled = np.flatnonzero(reach[:, 0] < _ONE_SIDED * contact)
    shares, axes = np.linalg.eigh(spread[curled] / (contact[curled, None, None] + 1e-30))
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
def _faces(
    shape: Shape, stencil: Array, label: Array, starts: Array, partners: Array, face_sizes: Array, most: int
) -> tuple[Array, Array, Array, Array]:
    """List each face's point, side and patch, and sum each grain's faces on the edge of the map, which is straight.

    A patch is a pair's row, or after all those a grain's outline against gaps. A pair's faces are its lower grain's.
    """
    point, side, patch = np.empty(most, np.int32), np.empty(most, np.int8), np.empty(most, np.int32)
    on_edge, sides, i, found = np.zeros(len(starts) - 1), stencil.shape[1], -1, 0
    for z in range(shape[0]):
        for y in range(shape[1]):
            inner_row = sides == 4 and 0 < y < shape[1] - 1
            for x in range(shape[2]):
                i += 1
                g = label[i]
                if g < 0 or (
                    inner_row
                    and 0 < x < shape[2] - 1
                    and label[i - 1] == label[i + 1] == label[i - shape[2]] == label[i + shape[2]] == g
                ):
                    continue
                for k in range(sides):
                    u, v, w = x + stencil[y & 1, k, 0], y + stencil[y & 1, k, 1], z + stencil[y & 1, k, 2]
                    if not (0 <= u < shape[2] and 0 <= v < shape[1] and 0 <= w < shape[0]):
                        on_edge[g] += face_sizes[k]
                        continue
                    h = label[(w * shape[1] + v) * shape[2] + u]
                    if 0 <= h <= g:
                        continue
                    low, high = starts[g], starts[g + 1]
                    while h >= 0 and high - low > 1:
                        middle = (low + high) // 2
                        low, high = (middle, high) if partners[middle] <= h else (low, middle)
                    point[found], side[found], patch[found] = i, k, low if h >= 0 else len(partners) + g
                    found += 1
    return point[:found], side[:found], patch[:found], on_edge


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
def _sums(vectors: Array, side: Array, smooth: Array, patch: Array, patches: int) -> tuple[Array, Array, Array, Array]:
    """Give each patch's size as a staircase and when smooth, the sum of its faces, and the tensor of its normals."""
    stepped, size = np.zeros(patches), np.zeros(patches)
    chord, spread = np.zeros((patches, 3)), np.zeros((patches, 3, 3))
    for face in range(len(side)):
        own, k = patch[face], side[face]
        stepped[own] += np.sqrt(vectors[k, 0] ** 2 + vectors[k, 1] ** 2 + vectors[k, 2] ** 2)
        part = np.sqrt(
            np.float64(smooth[face, 0]) ** 2 + np.float64(smooth[face, 1]) ** 2 + np.float64(smooth[face, 2]) ** 2
        )
        size[own] += part
        for a in range(3):
            chord[own, a] += vectors[k, a]
            for b in range(3):
                spread[own, a, b] += smooth[face, a] * smooth[face, b] / (part + 1e-30)
    return stepped, size, chord, spread
