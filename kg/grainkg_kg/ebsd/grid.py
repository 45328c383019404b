"""The lattice on which a map's points lie: square or hexagonal, in one or more slices."""

from dataclasses import dataclass

import numpy as np

from grainkg_kg._runtime.arrays import Array, compiled
from grainkg_kg.errors import GrainKGError

MAX_POINTS = 100_000_000
MOST_PLACES_PER_POINT = 20
LEAST_STEP_UM, FURTHEST_UM = 1e-9, 1e12
_BLOCK = 1 << 16


def check_size(points: float) -> None:
    """Refuse a map that claims more points than the limit."""
    if points > MAX_POINTS:
        raise GrainKGError(f"it claims {points:,.0f} points, and the limit is {MAX_POINTS:,}")


@dataclass(frozen=True)
class Grid:
    """The square or hexagonal grid of a map. Its points are numbered with x fastest, then y, then z.

    Attributes
    ----------
    shape
        The numbers of slices, rows and columns.
    step_um
        The steps along x, y and z, in µm.
    origin_um
        The x, y and z of the first point, in µm.
    shifted_rows
        On a hexagonal grid, 1 if the odd rows are shifted by half a step in x, and 0 if the even ones are.
    """

    shape: tuple[int, int, int]
    step_um: tuple[float, float, float]
    origin_um: tuple[float, float, float] = (0.0, 0.0, 0.0)
    shifted_rows: int | None = None

    @property
    def size(self) -> int:
        """The number of places on the grid."""
        return self.shape[0] * self.shape[1] * self.shape[2]

    @property
    def dimensions(self) -> int:
        """The number of dimensions: 3 if there are several slices, and otherwise 2."""
        return 3 if self.shape[0] > 1 else 2

    @property
    def hexagonal(self) -> bool:
        """Whether every second row is shifted by half a step."""
        return self.shifted_rows is not None

    @property
    def point_size(self) -> float:
        """The area (µm²) or volume (µm³) of one point."""
        return float(np.prod(self.step_um[: self.dimensions]))

    def window(self, part: "Grid") -> tuple[slice, slice, slice]:
        """Return the slices, rows and columns of this grid that a grid cut from it covers."""
        column, row = (round((part.origin_um[axis] - self.origin_um[axis]) / self.step_um[axis]) for axis in (0, 1))
        return slice(None), slice(row, row + part.shape[1]), slice(column, column + part.shape[2])

    def positions_um(self) -> tuple[Array, Array]:
        """Return the x and the y of the points of one slice, each of shape (rows, columns)."""
        rows, columns = np.indices(self.shape[1:])
        x = self.origin_um[0] + self.step_um[0] * (columns + self.row_shifts[rows % 2])
        return x, self.origin_um[1] + self.step_um[1] * rows

    @property
    def row_shifts(self) -> Array:
        """The shifts in x of the even and of the odd rows, in steps."""
        return np.array([0.5 if self.shifted_rows == parity else 0.0 for parity in (0, 1)])

    @property
    def neighbour_vectors(self) -> Array:
        """The vector to each neighbour, in steps of x, y, z. The second half is the opposite of the first."""
        forward: list[list[float]] = (
            [[1, 0, 0], [0.5, 1, 0], [-0.5, 1, 0]] if self.hexagonal else [[1, 0, 0], [0, 1, 0]]
        )
        if self.dimensions == 3:
            forward.append([0, 0, 1])
        half = np.array(forward, float)
        return np.concatenate([half, -half])

    @property
    def stencil(self) -> Array:
        """The index offsets (column, row, slice) to each neighbour, for a point in an even and in an odd row."""
        vectors, shifts = self.neighbour_vectors, self.row_shifts
        offsets = np.array([vectors, vectors])
        for parity in (0, 1):
            offsets[parity, :, 0] += shifts[parity] - shifts[(parity + vectors[:, 1].astype(int)) % 2]
        return offsets.astype(np.int64)

    @property
    def face_sizes(self) -> Array:
        """The length (µm) or area (µm²) of the face shared with each neighbour."""
        vectors = self.neighbour_vectors
        distances = np.linalg.norm(vectors * self.step_um, axis=1)
        in_hexagon = self.hexagonal & (vectors[:, 2] == 0)
        return np.asarray(self.point_size / distances * np.where(in_hexagon, 2 / 3, 1))

    @property
    def face_corners(self) -> list[Array]:
        """The corners of the face shared with each neighbour, in steps of x, y, z from the point."""
        hexagon = [(0.5, -1 / 3), (0.5, 1 / 3), (0, 2 / 3), (-0.5, 1 / 3), (-0.5, -1 / 3), (0, -2 / 3)]
        outline = hexagon if self.hexagonal else [(0.5, -0.5), (0.5, 0.5), (-0.5, 0.5), (-0.5, -0.5)]
        cell = np.array([(x, y, z) for z in ((-0.5, 0.5) if self.dimensions == 3 else (0,)) for x, y in outline])
        distances = cell @ (self.neighbour_vectors * [1, 0.75 if self.hexagonal else 1, 1]).T
        return [cell[along > along.max() - 1e-9] for along in distances.T]


def fit_grid(x: Array, y: Array, z: Array | None = None) -> tuple[Grid, Array] | None:
    """Return the grid of these positions (µm) and each one's place on it, or None if they are scattered.

    Headers are often wrong about the grid, so only the positions count.
    """
    axes = [_fit_axis(values) for values in ((x, y) if z is None else (x, y, z))]
    fitted = [axis for axis in axes if axis is not None]
    if len(fitted) < len(axes):
        return None
    (column, x0, dx), (row, y0, dy) = fitted[:2]
    layer, z0, dz = fitted[2] if z is not None else (np.zeros(1, np.int32), 0.0, 0.0)
    shifted_rows = None
    # A hexagonal grid fills one colour of a chessboard of half steps. The first 100 points rule most grids out.
    if dx and dy and all(np.ptp((column[:n] + row[:n]) & 1) == 0 for n in (100, None)):
        shifted_rows, column, dx = int((column[0] + row[0] + 1) & 1), column >> 1, 2 * dx
    shape = (int(layer.max()) + 1, int(row.max()) + 1, int(column.max()) + 1)
    if not (dx or dy):
        return None
    grid = Grid(shape, (dx or dy, dy or dx, dz), (x0, y0, z0), shifted_rows)
    if grid.size > MOST_PLACES_PER_POINT * len(x):
        return None
    check_size(grid.size)
    row += layer * shape[1]
    row *= shape[2]
    row += column
    return grid, row


def is_connected(grid: Grid, place: Array) -> bool:
    """Tell whether most points have neighbours on this 2D grid. If not, it is finer than their true grid."""
    if grid.hexagonal and abs(grid.step_um[1] / grid.step_um[0] - 0.5) < 0.02:  # a square grid, turned by 45°
        return False
    if len(place) > 0.9 * grid.size or 1 in grid.shape[1:]:
        return True
    taken = np.zeros(grid.shape[1:], bool)
    taken.flat[place] = True
    return bool(min(np.sum(taken[1:] & taken[:-1]), np.sum(taken[:, 1:] & taken[:, :-1])) > 0.7 * taken.sum())


def _fit_axis(values: Array) -> tuple[Array, float, float] | None:
    """Return each value's index, the first position and the step. Positions may be printed with too few digits."""
    blocks = [np.unique(values[start : start + _BLOCK]) for start in range(0, len(values), _BLOCK)]
    positions = np.unique(np.concatenate(blocks)).astype(float)
    if not np.isfinite(positions).all():
        raise GrainKGError("some points have no position")
    if (furthest := np.abs(positions).max()) > FURTHEST_UM:
        raise GrainKGError(f"a point lies at {furthest:.3g} µm, and the limit is {FURTHEST_UM:g} µm")
    if len(positions) == 1:
        return np.zeros(len(values), np.int32), float(positions[0]), 0.0
    gaps = np.diff(positions)
    rough_step = np.quantile(gaps[gaps > 0.05 * np.quantile(gaps, 0.9, method="lower")], 0.5, method="lower")
    rough_step = gaps[np.abs(gaps / rough_step - 1) < 0.55].mean()
    index = np.concatenate([[0], np.cumsum(np.rint(gaps / rough_step))])
    # Positions are single precision: seven digits is all that they can say of the step.
    step = float(f"{(positions[-1] - positions[0]) / index[-1]:.7g}")
    if index[-1] > MAX_POINTS or np.abs(positions - positions[0] - index * step).max() > 0.35 * step:
        return None
    if step < LEAST_STEP_UM:
        raise GrainKGError(f"its step is {step:.3g} µm, and the least is {LEAST_STEP_UM:g} µm")
    return _steps_from(np.ascontiguousarray(values), float(positions[0]), step), float(positions[0]), step


@compiled
def _steps_from(values: Array, first: float, step: float) -> Array:
    index = np.empty(len(values), np.int32)
    for i in range(len(values)):
        index[i] = int((values[i] - first) / step + 0.5)
    return index
