"""Generalised spherical harmonics, in which a function of orientation is a matrix for each degree l.

D^l_mn(φ1, Φ, φ2) = Σ_k exp(-i m φ1) U_mk exp(-i k Φ) U_nk exp(-i n φ2), where the columns of U are the eigenvectors of
the rotations about x. So sums over orientations are plain Fourier sums in the three Bunge angles.
"""

from functools import cache

import numpy as np

from grainkg_kg._runtime.arrays import Array, compiled
from grainkg_kg.crystal import rotations
from grainkg_kg.crystal.phase import Phase

Harmonics = list[Array]  # a matrix (2l + 1, 2l + 1) for each degree l from 0

_CELLS_PER_DEGREE = 4.8  # of the grid over 360°; its blur is then undone to well under 1%


@cache
def _eigenvectors(degree: int) -> Array:
    m = np.arange(-degree, degree)
    raising = np.diag(np.sqrt((degree - m) * (degree + m + 1.0)), 1)
    return np.asarray(np.linalg.eigh(raising + raising.T)[1])


def wigner(euler: Array, degree: int) -> Array:
    """Return the matrices D^l, of shape (orientations, 2l + 1, 2l + 1), for Bunge angles in radians."""
    first, tilt, last = np.exp(-1j * euler.T[:, :, None] * np.arange(-degree, degree + 1))
    vectors = _eigenvectors(degree)
    return np.asarray(first[:, :, None] * ((vectors * tilt[:, None, :]) @ vectors.T) * last[:, None, :])


def axis_fold(phase: Phase) -> int:
    """Return how many of the crystal's symmetries turn it about its z axis."""
    return int(np.sum(np.abs(phase.operators[:, 1:3]).max(axis=1) < 1e-9))


def mean_harmonics(euler: Array, weights: Array, phase: Phase, bandwidth: int) -> Harmonics:
    """Return the weighted mean of D^l over Bunge angles (n, 3) in radians and all their equivalents.

    The orientations are first shared among the nodes of a grid, so the cost of many is only that of one pass.
    """
    fold, orders = axis_fold(phase), np.arange(-bandwidth, bandwidth + 1)
    cells = 12 * int(np.ceil(_CELLS_PER_DEGREE * max(bandwidth, 12) / 12))
    if max(euler.max(), -euler.min()) > 3 * np.pi:
        euler = euler % (2 * np.pi)
    nodes = _shared_among_nodes(euler, weights, cells, fold)
    waves = np.exp(-2j * np.pi * np.outer(orders, np.arange(cells)) / cells) / np.sinc(orders / cells)[:, None] ** 2
    kept = np.flatnonzero(orders % fold == 0)  # the fold leaves no other n
    # The sums for -m are the conjugates of those for m.
    along_phi1 = np.fft.rfft(nodes, axis=0)[: bandwidth + 1] * np.abs(waves[bandwidth:, :1, None])
    sums = waves @ (along_phi1 @ waves[kept, : cells // fold].T) / nodes.sum()
    sums = np.concatenate([sums[:0:-1, ::-1, ::-1].conj(), sums])  # by m, k and n
    harmonics = []
    for degree in range(bandwidth + 1):
        inner, vectors = slice(bandwidth - degree, bandwidth + degree + 1), _eigenvectors(degree)
        within = np.abs(orders[kept]) <= degree
        n = orders[kept][within] + degree
        columns = np.einsum("mk,mkn,nk->mn", vectors, sums[inner, inner][:, :, within], vectors[n])
        harmonics.append(columns @ _crystal_mean(phase, degree)[n])
    return harmonics


@cache
def _crystal_mean(phase: Phase, degree: int) -> Array:
    return np.asarray(wigner(rotations.to_euler(phase.operators), degree).mean(axis=0))


def turned(harmonics: Harmonics, turns: Array) -> Harmonics:
    """Return the harmonics of the same orientations after each of these quaternions has turned the specimen."""
    euler = rotations.to_euler(turns.reshape(-1, 4))
    return [wigner(euler, degree).mean(axis=0) @ matrix for degree, matrix in enumerate(harmonics)]


def fourier_series(harmonics: Harmonics) -> Array:
    """Return the coefficients, by m, k and n, of Σ (2l + 1) trace(C^l† D^l) as a Fourier series in the Bunge angles."""
    bandwidth = len(harmonics) - 1
    series = np.zeros((2 * bandwidth + 1,) * 3, complex)
    for degree, matrix in enumerate(harmonics):
        inner, vectors = slice(bandwidth - degree, bandwidth + degree + 1), _eigenvectors(degree)
        series[inner, inner, inner] += (2 * degree + 1) * matrix.conj()[:, None] * vectors[:, :, None] * vectors.T
    return series


@compiled
def _shared_among_nodes(euler: Array, weights: Array, cells: int, fold: int) -> Array:
    """Share each weight linearly among the eight nearest nodes of a periodic grid of Bunge angles."""
    last_cells, scale = cells // fold, cells / (2 * np.pi)
    nodes = np.zeros(cells * cells * last_cells)
    # Tables take the place of the remainders, for angles from -4π to 6π.
    wrapped, last_wrapped = np.arange(5 * cells + 1) % cells, np.arange(5 * cells + 1) % last_cells
    for point in range(len(euler)):
        if weights[point] == 0:
            continue
        u = euler[point, 0] * scale + 2 * cells
        v = euler[point, 1] * scale + 2 * cells
        w = euler[point, 2] * scale + 2 * cells
        i, j, k = int(u), int(v), int(w)
        u, v, w = u - i, v - j, w - k
        before, after = last_wrapped[k], last_wrapped[k + 1]
        for corner in range(4):
            line = (wrapped[i + corner // 2] * cells + wrapped[j + corner % 2]) * last_cells
            share = weights[point] * (u if corner // 2 else 1 - u) * (v if corner % 2 else 1 - v)
            nodes[np.uint64(line + before)] += share * (1 - w)  # unsigned, which spares a test for negative indices
            nodes[np.uint64(line + after)] += share * w
    return nodes.reshape(cells, cells, last_cells)
