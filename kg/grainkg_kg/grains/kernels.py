"""Compiled loops over the points of a grid.

`shape` is (slices, rows, columns) and `stencil` is `Grid.stencil`. `label` numbers each point's grain from 0, and is
negative outside grains. `groups[p, :orders[p]]` holds the symmetry operators of phase p. In the loops, i and j are
points, g and h are grains, and k is a side of a point.
"""

from typing import NamedTuple

import numpy as np

from grainkg_kg._runtime.arrays import Array, compiled

Shape = tuple[int, int, int]
Quaternion = tuple[float, float, float, float]

_NEAR_COSINE = 0.97  # within 28°, no operator of 60° or more can do better than the identity


class Outline(NamedTuple):
    """What the shapes of the grains are measured from. A face is the side that a point shares with a neighbour.

    Faces are grouped into patches. Patch g is grain g's faces against gaps, and patch `count + p` is the boundary of
    pair p, seen from its lower grain. A face on the edge of the grid has the patch -1.
    """

    moments: Array  # (count, 4, 4): sums of the products of (1, x, y, z) in steps, in the upper triangle
    face_counts: Array  # how many faces each grain's outline has
    on_edge: Array  # whether each grain touches the edge of the scan
    pairs: Array  # (n, 2): the grains that touch, lower first, in no particular order
    face_point: Array
    face_side: Array  # an index into the stencil
    face_patch: Array


@compiled
def _neighbour(shape: Shape, stencil: Array, z: int, y: int, x: int, k: int) -> int:
    """Return the index of the point's kth neighbour, or -1 outside the map."""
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
def _nearest(q: Quaternion, reference: Quaternion, groups: Array, order: int, p: int) -> Quaternion:
    """Return the equivalent of q that lies nearest to the reference, up to its sign."""
    difference, best, cosine = _product((q[0], -q[1], -q[2], -q[3]), reference), 0, 0.0
    for s in range(order):
        trial = difference[0] * groups[p, s, 0] + difference[1] * groups[p, s, 1]
        trial = abs(trial + difference[2] * groups[p, s, 2] + difference[3] * groups[p, s, 3])
        if trial > cosine:
            cosine, best = trial, s
    return _product(q, (groups[p, best, 0], groups[p, best, 1], groups[p, best, 2], groups[p, best, 3]))


@compiled
def _root(parent: Array, i: int) -> int:
    while parent[i] != i:
        parent[i] = parent[parent[i]]
        i = parent[i]
    return i


@compiled
def lowest_connected(count: int, a: Array, b: Array) -> Array:
    """Return, for each of `count` nodes, the lowest node that the links from a to b join it to."""
    parent = np.arange(count, dtype=np.int32)
    for n in range(len(a)):
        i, j = _root(parent, a[n]), _root(parent, b[n])
        parent[max(i, j)] = min(i, j)
    for i in range(count):
        parent[i] = parent[parent[i]]
    return parent


@compiled
def segment(
    shape: Shape, stencil: Array, phase: Array, orientation: Array, groups: Array, orders: Array, angles: Array
) -> tuple[Array, Array, tuple[int, int]]:
    """Label connected points of one phase within `angles[0]` radians of each other, in order of first point.

    Also returns each grain's number of points, and how many neighbours are over `angles[1]` and `angles[2]` apart.
    """
    parent = np.empty(len(phase), np.int32)
    threshold, noise, high = np.cos(angles[0] / 2), np.cos(angles[1] / 2), np.cos(angles[2] / 2)
    i = over_noise = over_high = 0
    for z in range(shape[0]):
        for y in range(shape[1]):
            for x in range(shape[2]):
                p, q, root = phase[i], _row(orientation, i), i
                for k in range(stencil.shape[1] // 2, stencil.shape[1] if p >= 0 else 0):
                    j = _neighbour(shape, stencil, z, y, x, k)
                    if j < 0 or phase[j] != p:
                        continue
                    cosine = abs(_dot(q, _row(orientation, j)))
                    if cosine < _NEAR_COSINE:
                        cosine = abs(_dot(q, _nearest(_row(orientation, j), q, groups, orders[p], p)))
                    over_noise, over_high = over_noise + (cosine < noise), over_high + (cosine < high)
                    if cosine >= threshold and parent[j] != root:
                        while parent[j] != j:  # not `_root`: a call costs more than the rest of this loop
                            parent[j] = parent[parent[j]]
                            j = parent[j]
                        parent[max(root, j)] = min(root, j)
                        root = min(root, j)
                parent[i] = root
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
    points = np.zeros(count + 1, np.int64)
    for g in parent:
        points[g] += 1
    return parent, points[:count], (over_noise, over_high)


@compiled
def mean_orientations(
    label: Array, count: int, phase: Array, orientation: Array, groups: Array, orders: Array
) -> tuple[Array, Array, Array]:
    """Return each grain's phase, its mean orientation, and the mean angle of its points from that, in radians."""
    grain_phase, mean = np.full(count, -1, np.int64), np.zeros((count, 4))
    spread, points = np.zeros(count), np.zeros(count)
    for sweep in range(2):  # about the first point, then about that mean
        total = np.zeros((count, 4))
        for i in range(len(label)):
            g = label[i]
            if g < 0:
                continue
            if grain_phase[g] < 0:
                grain_phase[g] = phase[i]
                for c in range(4):
                    mean[g, c] = orientation[i, c]
            centre, q = _row(mean, g), _row(orientation, i)
            if abs(_dot(q, centre)) < _NEAR_COSINE:
                q = _nearest(q, centre, groups, orders[phase[i]], phase[i])
            if _dot(q, centre) < 0:
                q = (-q[0], -q[1], -q[2], -q[3])
            total[g, 0] += q[0]
            total[g, 1] += q[1]
            total[g, 2] += q[2]
            total[g, 3] += q[3]
            if sweep:
                chord = (q[0] - centre[0], q[1] - centre[1], q[2] - centre[2], q[3] - centre[3])
                squared = _dot(chord, chord)
                spread[g] += np.sqrt(squared) * (2 + squared / 12 + 3 * squared**2 / 320)  # 4 asin(chord / 2)
                points[g] += 1
        for g in range(count):
            norm = np.sqrt(_dot(_row(total, g), _row(total, g)))
            for c in range(4):
                mean[g, c] = total[g, c] / norm
    for g in range(count):
        spread[g] /= points[g]
    return grain_phase, mean, spread


@compiled
def commonest_neighbours(shape: Shape, stencil: Array, label: Array, points: Array) -> Array:
    """Return, for each of `points`, the label that most of its neighbours have, or -1 if none has any."""
    winners, around = np.full(len(points), -1, np.int32), np.empty(stencil.shape[1], np.int32)
    for n in range(len(points)):
        z, y, x = points[n] // (shape[1] * shape[2]), points[n] // shape[2] % shape[1], points[n] % shape[2]
        for k in range(len(around)):
            j = _neighbour(shape, stencil, z, y, x, k)
            around[k] = label[j] if j >= 0 else -1
        most_votes = 0
        for candidate in around:
            votes = 0
            for other in around:
                votes += other == candidate
            if candidate >= 0 and votes > most_votes:
                most_votes, winners[n] = votes, candidate
    return winners


@compiled
def outline(shape: Shape, stencil: Array, label: Array, count: int, absent: Array, row_shifts: Array) -> Outline:
    """Find the moments, neighbours and faces of `count` grains in one sweep. `absent` marks unscanned points."""
    sides = stencil.shape[1]
    moments, face_counts, on_edge = np.zeros((count, 4, 4)), np.zeros(count, np.int64), np.zeros(count, np.bool_)
    # These have room for the worst case, since rows that stay untouched cost no memory.
    most_faces, most_pairs = len(label) * sides, min(len(label) * (sides // 2), count * (count - 1) // 2)
    point, side, patch = np.empty(most_faces, np.int32), np.empty(most_faces, np.int8), np.empty(most_faces, np.int32)
    pairs, older = np.empty((most_pairs, 2), np.int64), np.empty((most_pairs, 2), np.int32)
    # A grain's pairs are a linked list, which starts at `newest` and goes on through `older`.
    newest, degree = np.full(count, -1, np.int32), np.zeros(count, np.int32)
    i, pair_count, face, run = -1, 0, 0, 0
    for z in range(shape[0]):
        for y in range(shape[1]):
            inner_row = sides == 4 and 0 < y < shape[1] - 1
            for x in range(shape[2]):
                i += 1
                g = label[i]
                if g < 0:
                    continue
                run += 1
                if x + 1 == shape[2] or label[i + 1] != g:  # a run of points is summed at once, about its middle
                    middle = (1.0, x - (run - 1) / 2 + row_shifts[y & 1], float(y), float(z))
                    for a in range(4):
                        for b in range(a, 4):
                            moments[g, a, b] += run * middle[a] * middle[b]
                    moments[g, 1, 1] += run * (run * run - 1) / 12
                    run = 0
                elif run > 1 and inner_row and label[i - shape[2]] == g and label[i + shape[2]] == g:
                    continue
                for k in range(sides):
                    j = _neighbour(shape, stencil, z, y, x, k)
                    h = label[j] if j >= 0 else -1
                    if h == g:
                        continue
                    face_counts[g] += 1
                    if j < 0 or absent[j]:
                        on_edge[g] = True
                    if h < 0:
                        patch[face] = g if j >= 0 else -1
                    elif h < g:
                        continue  # the lower grain lists this face
                    else:
                        searched = g if degree[g] <= degree[h] else h  # the shorter list: a matrix has many islands
                        pair = newest[searched]
                        while pair >= 0 and (pairs[pair, 0] != g or pairs[pair, 1] != h):
                            pair = older[pair, 1 if pairs[pair, 1] == searched else 0]
                        if pair < 0:
                            pair, pair_count = pair_count, pair_count + 1
                            pairs[pair, 0], pairs[pair, 1], older[pair, 0], older[pair, 1] = g, h, newest[g], newest[h]
                            newest[g], newest[h], degree[g], degree[h] = pair, pair, degree[g] + 1, degree[h] + 1
                        patch[face] = count + pair
                    point[face], side[face] = i, k
                    face += 1
    return Outline(moments, face_counts, on_edge, pairs[:pair_count], point[:face], side[:face], patch[:face])


@compiled
def chord_ends(shape: Shape, label: Array, owner: Array, owners: int, row_period: int) -> Array:
    """Count how often lines along x, y and z enter or leave each `owner` of grains (a parent), skipping gaps.

    Lines along y visit every `row_period`th row.
    """
    ends = np.zeros((3, owners))
    behind, i = np.full((shape[1] if shape[0] > 1 else 0, shape[2]), -1, np.int32), -1
    for _ in range(shape[0]):
        above = np.full((row_period, shape[2]), -1, np.int32)
        for y in range(shape[1]):
            left, line = -1, y % row_period
            for x in range(shape[2]):
                i += 1
                if label[i] < 0:
                    continue
                g = owner[label[i]]
                if left >= 0 and left != g:
                    ends[0, g], ends[0, left] = ends[0, g] + 1, ends[0, left] + 1
                if above[line, x] >= 0 and above[line, x] != g:
                    ends[1, g], ends[1, above[line, x]] = ends[1, g] + 1, ends[1, above[line, x]] + 1
                left = above[line, x] = g
                if shape[0] > 1:
                    if behind[y, x] >= 0 and behind[y, x] != g:
                        ends[2, g], ends[2, behind[y, x]] = ends[2, g] + 1, ends[2, behind[y, x]] + 1
                    behind[y, x] = g
    return ends
