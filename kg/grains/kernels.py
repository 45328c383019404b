"""Compiled loops over the points of a grid.

`shape` is (slices, rows, columns) and `stencil` is `Grid.stencil`. `label` numbers each point's grain from 0, and is
negative outside grains. `groups[p, :orders[p]]` holds the symmetry operators of phase p.
"""

import numpy as np

from kg.arrays import Array, compiled

Shape = tuple[int, int, int]
Quaternion = tuple[float, float, float, float]


@compiled
def _neighbour(shape: Shape, stencil: Array, z: int, y: int, x: int, k: int) -> int:
    """The index of the point's kth neighbour, or -1 outside the map."""
    x, y, z = x + stencil[y & 1, k, 0], y + stencil[y & 1, k, 1], z + stencil[y & 1, k, 2]
    if 0 <= x < shape[2] and 0 <= y < shape[1] and 0 <= z < shape[0]:
        return int((z * shape[1] + y) * shape[2] + x)
    return -1


@compiled
def _row(table: Array, i: int) -> Quaternion:
    return np.float64(table[i, 0]), np.float64(table[i, 1]), np.float64(table[i, 2]), np.float64(table[i, 3])


@compiled
def _dot(a: Quaternion, b: Quaternion) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]


@compiled
def _product(a: Quaternion, b: Quaternion) -> Quaternion:
    return (
        a[0] * b[0] - a[1] * b[1] - a[2] * b[2] - a[3] * b[3],
        a[0] * b[1] + a[1] * b[0] + a[2] * b[3] - a[3] * b[2],
        a[0] * b[2] - a[1] * b[3] + a[2] * b[0] + a[3] * b[1],
        a[0] * b[3] + a[1] * b[2] - a[2] * b[1] + a[3] * b[0],
    )


@compiled
def _nearest(q: Quaternion, reference: Quaternion, groups: Array, orders: Array, p: int) -> Quaternion:
    """The equivalent of q that lies nearest to the reference, with the same sign."""
    cosine = _dot(q, reference)
    if abs(cosine) < 0.97:  # within 28°, no operator of 60° or more can do better than the identity
        gap, best = _product((q[0], -q[1], -q[2], -q[3]), reference), 0
        for s in range(1, orders[p]):
            trial = gap[0] * groups[p, s, 0] + gap[1] * groups[p, s, 1]
            trial += gap[2] * groups[p, s, 2] + gap[3] * groups[p, s, 3]
            if abs(trial) > abs(cosine):
                cosine, best = trial, s
        q = _product(q, (groups[p, best, 0], groups[p, best, 1], groups[p, best, 2], groups[p, best, 3]))
    return q if cosine >= 0 else (-q[0], -q[1], -q[2], -q[3])


@compiled
def _root(parent: Array, i: int) -> int:
    while parent[i] != i:
        parent[i] = parent[parent[i]]
        i = parent[i]
    return i


@compiled
def segment(
    shape: Shape, stencil: Array, phase: Array, orientation: Array, groups: Array, orders: Array, threshold: float
) -> Array:
    """Label connected points of one phase within `threshold` radians of each other, in order of first point."""
    parent = np.empty(len(phase), np.int32)
    least, i = np.cos(threshold / 2), 0
    for z in range(shape[0]):
        for y in range(shape[1]):
            for x in range(shape[2]):
                parent[i], p, q = i, phase[i], _row(orientation, i)
                for k in range(stencil.shape[1] // 2, stencil.shape[1]):
                    j = _neighbour(shape, stencil, z, y, x, k)
                    if p >= 0 and j >= 0 and phase[j] == p:
                        a, b = _root(parent, i), _root(parent, j)
                        if a != b and _dot(q, _nearest(_row(orientation, j), q, groups, orders, p)) >= least:
                            parent[max(a, b)] = min(a, b)
                i += 1
    count = 0
    for i in range(len(phase)):  # a parent comes before its children, so it already holds their label
        if phase[i] < 0:
            parent[i] = -1
        elif parent[i] == i:
            parent[i] = count
            count += 1
        else:
            parent[i] = parent[parent[i]]
    return parent


@compiled
def mean_orientations(
    label: Array, count: int, phase: Array, orientation: Array, groups: Array, orders: Array
) -> tuple[Array, Array, Array]:
    """Each grain's phase, mean orientation, and the mean angle of its points from that, in radians."""
    grain_phase, mean = np.full(count, -1, np.int64), np.zeros((count, 4))
    spread, points = np.zeros(count), np.zeros(count)
    for sweep in range(3):  # about the first point, about that mean, then for the spread
        total = np.zeros((count, 4))
        for i in range(len(label)):
            g = label[i]
            if g < 0:
                continue
            if grain_phase[g] < 0:
                grain_phase[g] = phase[i]
                for c in range(4):
                    mean[g, c] = orientation[i, c]
            centre = _row(mean, g)
            q = _nearest(_row(orientation, i), centre, groups, orders, phase[i])
            for c in range(4):
                total[g, c] += q[c]
            if sweep == 2:
                chord = (q[0] - centre[0], q[1] - centre[1], q[2] - centre[2], q[3] - centre[3])
                spread[g] += 4 * np.arcsin(np.sqrt(_dot(chord, chord)) / 2)
                points[g] += 1
        for g in range(count):
            norm = np.sqrt(_dot(_row(total, g), _row(total, g)))
            for c in range(4):
                mean[g, c] = total[g, c] / norm
    return grain_phase, mean, spread / points


@compiled
def commonest_neighbours(shape: Shape, stencil: Array, label: Array, points: Array) -> Array:
    """For each of `points`, the label that most of its neighbours have, or -1 if none has any."""
    winners, around = np.full(len(points), -1, np.int32), np.empty(stencil.shape[1], np.int32)
    for n in range(len(points)):
        z, y, x = points[n] // (shape[1] * shape[2]), points[n] // shape[2] % shape[1], points[n] % shape[2]
        for k in range(len(around)):
            j = _neighbour(shape, stencil, z, y, x, k)
            around[k] = label[j] if j >= 0 else -1
        most = 0
        for candidate in around:
            votes = 0
            for other in around:
                votes += other == candidate
            if candidate >= 0 and votes > most:
                most, winners[n] = votes, candidate
    return winners


@compiled
def outline(
    shape: Shape, stencil: Array, label: Array, count: int, absent: Array, row_shifts: Array
) -> tuple[Array, Array, Array, Array]:
    """What the shapes of the grains need, in one sweep.

    Returns each grain's sums of the products of (1, x, y, z) in steps; its number of faces towards each neighbour
    direction; whether it touches the edge of the scan; and a row (point, neighbour, direction) for each face between
    two grains.
    """
    directions = stencil.shape[1]
    moments, exposed = np.zeros((count, 4, 4)), np.zeros((count, directions))
    on_edge = np.zeros(count, np.bool_)
    faces = np.empty((len(label) * (directions // 2), 3), np.int32)  # pages that stay untouched cost no memory
    i, found = -1, 0
    for z in range(shape[0]):
        for y in range(shape[1]):
            for x in range(shape[2]):
                i += 1
                g = label[i]
                if g < 0:
                    continue
                position = (1.0, x + row_shifts[y & 1], float(y), float(z))
                for a in range(4):
                    for b in range(4):
                        moments[g, a, b] += position[a] * position[b]
                for k in range(directions):
                    j = _neighbour(shape, stencil, z, y, x, k)
                    if j >= 0 and label[j] == g:
                        continue
                    exposed[g, k] += 1
                    if j < 0 or absent[j]:
                        on_edge[g] = True
                    elif j > i and label[j] >= 0:
                        faces[found, 0], faces[found, 1], faces[found, 2] = i, j, k
                        found += 1
    return moments, exposed, on_edge, faces[:found]
