"""Finding the grid of points whose rows are turned, or whose tiles were stitched a fraction of a step apart."""

from typing import NamedTuple

import numpy as np

from grainkg_kg._runtime.arrays import Array

_SAMPLED_POINTS = 20_000
_NEIGHBOURS = 8
_TOLERANCE, _FINE_TOLERANCE = 0.12, 0.01  # of a step; positions may be printed with few digits
_LEAST_REGULAR = 0.6  # the share of points that must have the neighbours that the lattice predicts
_LEAST_ROTATION_DEG = 0.01


class FittedPoints(NamedTuple):
    """The points' places on a regular grid in µm, and the angle from x to the rows of that grid."""

    x: Array
    y: Array
    rotation_deg: float
    furthest_move: float  # in steps

    @property
    def is_stitched(self) -> bool:
        """Whether some points had to be moved by more than rounding explains."""
        return self.furthest_move > _TOLERANCE


def fit_lattice(x: Array, y: Array) -> FittedPoints | None:
    """Move each point to its place on the square or hexagonal lattice that most have around them, if there is one."""
    from scipy.spatial import KDTree

    points = np.column_stack([x, y]).astype(float)
    distinct = np.unique(points, axis=0)
    if len(distinct) <= _NEIGHBOURS:
        return None
    sample = distinct[np.random.default_rng(0).permutation(len(distinct))[:_SAMPLED_POINTS]]
    vectors = distinct[KDTree(distinct).query(sample, _NEIGHBOURS + 1)[1][:, 1:]] - sample[:, None]
    if (basis := _find_basis(vectors)) is None:
        return None
    along, across, hexagonal = basis
    if abs(along[1]) > 0.005 * abs(along[0]):
        along, across = _refine_steps(distinct, along, across)
    rotation_deg = float(np.degrees(np.arctan2(along[1], along[0])))
    if abs(rotation_deg) < _LEAST_ROTATION_DEG:
        rotation_deg, along = 0.0, np.array([np.linalg.norm(along), 0])
    row_axis = along / np.linalg.norm(along)
    column_axis = np.array([-row_axis[1], row_axis[0]])
    dx, dy = (float(f"{step:.6g}") for step in (np.linalg.norm(along), abs(across @ column_axis)))
    row, y0, moved_down = _snap_to_steps(points @ column_axis / dy)
    shift = 0.5 * (row % 2) if hexagonal else 0
    column, x0, moved_along = _snap_to_steps(points @ row_axis / dx - shift)
    return FittedPoints(
        (column + shift + x0) * dx, (row + y0) * dy, round(rotation_deg, 3), max(moved_down, moved_along)
    )


def _find_basis(vectors: Array) -> tuple[Array, Array, bool] | None:
    """Give the step along the rows, a step to the next row, and whether the lattice is hexagonal.

    `vectors` (points, neighbours, 2) leads from each point to its nearest neighbours.
    """
    common: list[Array] = []
    for vector in vectors[:: max(len(vectors) // 12, 1)].reshape(-1, 2):
        if vector.any() and not any(_matches(vector, known) for known in common):
            matching = _matches(vectors, vector)
            if matching.any(axis=1).mean() >= _LEAST_REGULAR:
                matches = vectors[matching]
                matches *= np.sign(matches @ vector)[:, None]
                exact = np.linalg.norm(matches - np.median(matches, axis=0), axis=1) < _FINE_TOLERANCE * np.linalg.norm(
                    vector
                )
                common.append(matches[exact].mean(axis=0) if exact.mean() > 0.8 else matches.mean(axis=0))
    common.sort(key=lambda vector: float(np.linalg.norm(vector)))
    crossing = [vector for vector in common[1:] if abs(_cosine(vector, common[0])) < 0.9]
    if not crossing:
        return None
    first, second = common[0], crossing[0]
    cosine = _cosine(first, second)
    hexagonal = abs(abs(cosine) - 0.5) < _TOLERANCE and np.linalg.norm(second) < (1 + _TOLERANCE) * np.linalg.norm(
        first
    )
    if not hexagonal and abs(cosine) > _TOLERANCE:
        return None
    rows = [first, second, first - np.sign(cosine) * second] if hexagonal else [first, second]
    rows.sort(key=lambda vector: -round(abs(vector[0]) / np.linalg.norm(vector), 6))  # the least turned comes first
    return rows[0] * np.sign(rows[0][0]), rows[1], bool(hexagonal)


def _refine_steps(points: Array, along: Array, across: Array) -> tuple[Array, Array]:
    """Fit the two steps to ever more of the map, since a small error in one adds up to many steps across it."""
    offsets = points - points[np.linalg.norm(points - points.mean(axis=0), axis=1).argmin()]
    distance = np.linalg.norm(offsets, axis=1) / max(np.linalg.norm(along), np.linalg.norm(across))
    steps, origin = np.array([along, across]), np.zeros(2)
    for radius in 4 * 2 ** np.arange(max(np.log2(distance.max() / 4), 0) + 1):
        near = offsets[distance <= radius]
        whole = np.rint((near - origin) @ np.linalg.inv(steps))
        fit, _, rank, _ = np.linalg.lstsq(np.column_stack([whole, np.ones(len(near))]), near)
        if rank == 3:
            steps, origin = fit[:2], fit[2]
    # Tiles that lie apart would bend the fit, and the steps within them are right already.
    places = (offsets - origin) @ np.linalg.inv(steps)
    is_one_tile = np.std(places - np.rint(places)) < _TOLERANCE / 3
    return (steps[0], steps[1]) if is_one_tile else (along, across)


def _matches(vectors: Array, vector: Array) -> Array:
    gap = np.minimum(np.linalg.norm(vectors - vector, axis=-1), np.linalg.norm(vectors + vector, axis=-1))
    return np.asarray(gap < _TOLERANCE * np.linalg.norm(vector))


def _cosine(a: Array, b: Array) -> float:
    return float(a @ b / np.linalg.norm(a) / np.linalg.norm(b))


def _snap_to_steps(steps: Array) -> tuple[Array, float, float]:
    """Give the whole step of each position, where step 0 lies, and the furthest that one was moved.

    The cut between two steps falls in the widest range of fractions that no tile has, so it never splits a tile's rows.
    """
    fractions = np.unique(np.round(steps % 1, 3))
    gaps = np.diff(fractions, append=fractions[0] + 1)
    whole = np.floor(steps - (fractions[gaps.argmax()] + gaps.max() / 2))
    origin = float(np.quantile(steps - whole, 0.5, method="lower"))
    return whole, origin, float(np.abs(steps - whole - origin).max())
