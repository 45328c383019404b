"""How the lattice turns from each point to its neighbours: KAM, and the dislocations that the bending needs."""

import itertools
import math

import numpy as np

from grainkg_kg._runtime.arrays import Array, compiled
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.crystal.structure import cubic_structure
from grainkg_kg.crystal.symmetry import CUBIC, HEXAGONAL_AXES
from grainkg_kg.ebsd.grid import Grid
from grainkg_kg.ebsd.map import Map
from grainkg_kg.ebsd.neighbours import NEAR_COSINE, Crystals, Shape, nearest, neighbour, product, row
from grainkg_kg.errors import GrainKGError

KAM_LIMIT_DEG = 5.0


def kam(ebsd: Map, limit_deg: float = KAM_LIMIT_DEG) -> Array:
    """Compute the kernel average misorientation (KAM) of a map as it stands, with no cleaning.

    Parameters
    ----------
    ebsd
        A map on a grid.
    limit_deg
        A neighbour that is further off than this, in degrees, lies across a boundary and is left out. At most 15°.

    Returns
    -------
    kam_deg
        For each point, the mean disorientation to its nearest neighbours of the same phase: four on a square grid,
        six on a hexagonal one, and two more in 3D. It is NaN where there is none.
    """
    if ebsd.grid is None:
        raise GrainKGError("its points are scattered, not on a grid, so they have no neighbours")
    if not 0 < limit_deg <= 15:
        raise GrainKGError(f"the limit of the KAM must be above 0° and at most 15°, not {limit_deg:g}°")
    grid, label, no_weights = ebsd.grid, ebsd.phase, np.zeros((0, 0, 3), np.float32)
    return _local_misorientations(
        grid.shape, grid.stencil, label, Crystals.of(ebsd), np.radians(limit_deg), no_weights
    )[0]


def kam_and_gnd(ebsd: Map, crystals: Crystals, label: Array, euler_to_map: Array) -> tuple[Array, Array]:
    """Return each point's KAM in degrees, and its density of geometrically necessary dislocations in 1/m².

    Only points of one `label` are compared, and a negative one is left out. The density is the norm of Nye's tensor
    over the length of the Burgers vector. The lattice's curvature is fitted by least squares to the neighbours that
    the KAM uses, and a 2D map is taken not to change with depth.
    """
    assert ebsd.grid
    grid, phases, limit = ebsd.grid, ebsd.phases, np.radians(KAM_LIMIT_DEG)
    weights = (_gradient_weights(grid) @ euler_to_map).astype(np.float32)
    kam_deg, nye_per_um = _local_misorientations(grid.shape, grid.stencil, label, crystals, limit, weights)
    factors = np.array([1e16 / burgers_vector_angstrom(phase) for phase in phases], np.float32)
    nye_per_um *= factors[0] if len(phases) == 1 else factors[crystals.phase.clip(0)]
    return kam_deg, nye_per_um


def burgers_vector_angstrom(phase: Phase) -> float:
    """Return the length of the shortest lattice vector, or NaN if the lattice is not known."""
    if not phase.lattice:
        return np.nan
    if phase.laue in CUBIC:
        return phase.lattice[0] * {"fcc": math.sqrt(0.5), "bcc": math.sqrt(0.75), None: 1.0}[cubic_structure(phase)]
    return phase.lattice[0] if phase.laue in HEXAGONAL_AXES else min(phase.lattice[:3])


def _gradient_weights(grid: Grid) -> Array:
    """Return each neighbour's weight (3,) in the gradient, for each set of neighbours given as the bits of a number."""
    offsets_um = grid.neighbour_vectors * grid.step_um
    present = np.array(list(itertools.product((0, 1), repeat=len(offsets_um))))[:, ::-1]
    offsets_um = present[:, :, None] * offsets_um
    weights = np.linalg.pinv(offsets_um).transpose(0, 2, 1)
    weights[np.linalg.matrix_rank(offsets_um) < grid.dimensions] = np.nan  # neighbours in a line give no gradient
    return np.ascontiguousarray(weights)


@compiled
def _local_misorientations(
    shape: Shape, stencil: Array, label: Array, crystals: Crystals, limit: float, weights: Array
) -> tuple[Array, Array]:
    """Return the KAM in degrees and, if there are `weights`, the norm of Nye's tensor in 1/µm.

    It works a row at a time, in loops that are simple enough for the processor's vector instructions.
    """
    half, columns = stencil.shape[1] // 2, shape[2]
    kam_deg, nye = np.empty(len(label), np.float32), np.empty(len(label) if len(weights) else 0, np.float32)
    # Each pair is worked out at its first point, and its row is kept until that of its second has been done.
    ahead = np.zeros((shape[1] + 1 if shape[0] > 1 else 2, half, 4, columns), np.float32)
    turns, present = np.zeros((2 * half, 3, columns), np.float32), np.zeros(columns, np.int32)
    total, count = np.zeros(columns, np.float32), np.zeros(columns, np.float32)
    for line in range(shape[0] * shape[1]):
        z, y, start = line // shape[1], line % shape[1], line * columns
        present[:], total[:], count[:] = 0, 0, 0
        for k in range(2 * half):
            low, high = max(0, -stencil[y & 1, k, 0]), columns - max(0, stencil[y & 1, k, 0])
            first = neighbour(shape, stencil, z, y, low, k)
            if first < 0:
                continue
            at = start + low if k < half else first
            pairs, part = ahead[at // columns % len(ahead), k % half], slice(at % columns, at % columns + high - low)
            w, a, b, c = pairs[0][part], pairs[1][part], pairs[2][part], pairs[3][part]
            if k < half:
                _turns(at, first, label, crystals, w, a, b, c)
                _to_rotation_vectors(label[at:], label[first:], limit, w, a, b, c)
            _add_angles(w, np.int32(1 << k), present[low:high], total[low:high], count[low:high])
            for axis in range(3 if len(weights) else 0):
                _scale(pairs[axis + 1][part], np.float32(1 if k < half else -1), turns[k, axis][low:high])
        _divide(total, count, kam_deg[start : start + columns])
        if len(weights):
            _nye_norms(turns, present, weights, nye[start : start + columns])
    return kam_deg, nye


@compiled
def _add_angles(angles: Array, bit: np.int32, present: Array, total: Array, count: Array) -> None:
    for x in range(len(angles)):
        present[x] |= bit if angles[x] >= 0 else np.int32(0)
        total[x] += angles[x] if angles[x] >= 0 else np.float32(0)
        count[x] += np.float32(1) if angles[x] >= 0 else np.float32(0)


@compiled
def _scale(values: Array, factor: np.float32, scaled: Array) -> None:
    for x in range(len(values)):
        scaled[x] = factor * values[x]


@compiled
def _divide(total: Array, count: Array, mean_deg: Array) -> None:
    for x in range(len(total)):
        mean_deg[x] = total[x] / count[x] * np.float32(180 / np.pi)


@compiled
def _turns(i: int, j: int, label: Array, crystals: Crystals, w: Array, a: Array, b: Array, c: Array) -> None:
    """Fill w, a, b and c with the quaternions that turn the points from i onwards into those from j onwards."""
    phase, orientation, groups, orders = crystals
    here, there = orientation[i:].ravel(), orientation[j:].ravel()
    for x in range(len(w)):
        qw, qx, qy, qz = here[4 * x], here[4 * x + 1], here[4 * x + 2], here[4 * x + 3]
        rw, rx, ry, rz = there[4 * x], there[4 * x + 1], there[4 * x + 2], there[4 * x + 3]
        w[x] = rw * qw + rx * qx + ry * qy + rz * qz
        a[x] = rx * qw - rw * qx - ry * qz + rz * qy
        b[x] = ry * qw - rw * qy - rz * qx + rx * qz
        c[x] = rz * qw - rw * qz - rx * qy + ry * qx
    ours, theirs = label[i:], label[j:]
    for x in range(len(w)):
        if abs(w[x]) < NEAR_COSINE and ours[x] == theirs[x] >= 0:
            q, p = row(orientation, i + x), phase[i + x]
            other, inverse, cosine = row(orientation, j + x), (q[0], -q[1], -q[2], -q[3]), 0.0
            dw, dx, dy, dz = product(inverse, other)
            for s in range(orders[p]):  # most such pairs lie across a boundary, and this is all that they need
                cosine = max(
                    cosine,
                    abs(dw * groups[p, s, 0] + dx * groups[p, s, 1] + dy * groups[p, s, 2] + dz * groups[p, s, 3]),
                )
            if cosine > NEAR_COSINE:
                w[x], a[x], b[x], c[x] = product(nearest(other, q, groups, orders[p], p), inverse)


@compiled
def _to_rotation_vectors(ours: Array, theirs: Array, limit: float, w: Array, a: Array, b: Array, c: Array) -> None:
    """Turn quaternions into an angle w and a rotation vector. A pair that does not count gets -1 and zeros."""
    most = np.float32(np.sin(limit / 2) ** 2)
    for x in range(len(w)):
        squared = a[x] * a[x] + b[x] * b[x] + c[x] * c[x]
        scale = np.float32(2) + squared * np.float32(1 / 3)  # the angle, 2 asin(s), over s
        counts = (squared <= most) & (ours[x] >= 0) & (ours[x] == theirs[x])
        signed = (scale if w[x] > 0 else -scale) if counts else np.float32(0)
        a[x], b[x], c[x] = signed * a[x], signed * b[x], signed * c[x]
        w[x] = scale * np.sqrt(squared) if counts else np.float32(-1)


@compiled
def _nye_norms(turns: Array, present: Array, weights: Array, nye: Array) -> None:
    """Fit each point's curvature tensor. Nye's is its transpose less its trace, whose norm follows from theirs."""
    curvature, everyone = np.zeros((3, 3, len(nye)), np.float32), len(weights) - 1
    for i in range(3):
        for j in range(3):
            fitted = curvature[i, j]
            for k in range(len(turns)):  # first as though every point had all its neighbours, as most have
                turn, weight = turns[k, i], weights[everyone, k, j]
                for x in range(len(nye) if abs(weight) > 1e-9 else 0):
                    fitted[x] += weight * turn[x]
    for x in range(len(nye)):
        if present[x] != everyone:
            for i in range(3):
                u = v = w = np.float32(0)
                for k in range(len(turns)):  # a missing neighbour has no weight
                    u += weights[present[x], k, 0] * turns[k, i, x]
                    v += weights[present[x], k, 1] * turns[k, i, x]
                    w += weights[present[x], k, 2] * turns[k, i, x]
                curvature[i, 0, x], curvature[i, 1, x], curvature[i, 2, x] = u, v, w
    for x in range(len(nye)):
        trace = curvature[0, 0, x] + curvature[1, 1, x] + curvature[2, 2, x]
        squared = trace * trace
        for i in range(3):
            for j in range(3):
                squared += curvature[i, j, x] * curvature[i, j, x]
        nye[x] = np.sqrt(squared)
