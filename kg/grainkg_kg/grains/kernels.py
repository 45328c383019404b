"""Compiled loops over the points of a grid.

`shape` is (slices, rows, columns) and `stencil` is `Grid.stencil`. `label` numbers each point's grain from 0, and is
negative outside grains. `groups[p, :orders[p]]` holds the symmetry operators of phase p. In the loops, i and j are
points, g and h are grains, and k is a side of a point.
"""

from typing import NamedTuple

import numpy as np

from grainkg_kg._runtime.arrays import Array, compiled
from grainkg_kg.ebsd.neighbours import NEAR_COSINE, Shape, coordinates, dot, nearest, neighbour, row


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
                p, q, root = phase[i], row(orientation, i), i
                for k in range(stencil.shape[1] // 2, stencil.shape[1] if p >= 0 else 0):
                    j = neighbour(shape, stencil, z, y, x, k)
                    if j < 0 or phase[j] != p:
                        continue
                    cosine = abs(dot(q, row(orientation, j)))
                    if cosine < NEAR_COSINE:
                        cosine = abs(dot(q, nearest(row(orientation, j), q, groups, orders[p], p)))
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
) -> tuple[Array, Array, Array, Array]:
    """Return each grain's phase, its mean orientation, and the mean and largest angle of its points from that."""
    grain_phase, mean = np.full(count, -1, np.int64), np.zeros((count, 4))
    spread, largest, points = np.zeros(count), np.zeros(count), np.zeros(count)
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
            centre, q = row(mean, g), row(orientation, i)
            if abs(dot(q, centre)) < NEAR_COSINE:
                q = nearest(q, centre, groups, orders[phase[i]], phase[i])
            if dot(q, centre) < 0:
                q = (-q[0], -q[1], -q[2], -q[3])
            total[g, 0] += q[0]
            total[g, 1] += q[1]
            total[g, 2] += q[2]
            total[g, 3] += q[3]
            if sweep:
                chord = (q[0] - centre[0], q[1] - centre[1], q[2] - centre[2], q[3] - centre[3])
                squared = dot(chord, chord)
                spread[g] += np.sqrt(squared) * (2 + squared / 12 + 3 * squared**2 / 320)  # 4 asin(chord / 2)
                largest[g] = max(largest[g], squared)
                points[g] += 1
        for g in range(count):
            norm = np.sqrt(dot(row(total, g), row(total, g)))
            for c in range(4):
                mean[g, c] = total[g, c] / norm
    for g in range(count):
        spread[g] /= points[g]
    return grain_phase, mean, spread, 4 * np.arcsin(np.sqrt(largest) / 2)


@compiled
def commonest_neighbours(shape: Shape, stencil: Array, label: Array, points: Array) -> Array:
    """Return, for each of `points`, the label that most of its neighbours have, or -1 if none has any."""
    winners, around = np.full(len(points), -1, np.int32), np.empty(stencil.shape[1], np.int32)
    for n in range(len(points)):
        z, y, x = coordinates(shape, points[n])
        for k in range(len(around)):
            j = neighbour(shape, stencil, z, y, x, k)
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
def nearest_measured(shape: Shape, stencil: Array, label: Array, measured: Array) -> Array:
    """Return, for each point, the nearest measured point of its grain, or the point itself if none can be reached."""
    source, waiting = np.arange(len(label)), np.flatnonzero((label >= 0) & ~measured)
    while len(waiting):
        found = waiting.copy()
        for n, i in enumerate(waiting):
            z, y, x = coordinates(shape, int(i))
            for k in range(stencil.shape[1]):
                j = neighbour(shape, stencil, z, y, x, k)
                if j >= 0 and label[j] == label[i] and measured[source[j]]:
                    found[n] = source[j]
                    break
        if np.all(found == waiting):
            break
        source[waiting] = found
        waiting = waiting[found == waiting]
    return source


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
                    j = neighbour(shape, stencil, z, y, x, k)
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
