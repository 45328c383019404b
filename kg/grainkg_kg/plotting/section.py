"""The geometry of a drawn map: one slice of its points as cells, or the grains of a table as discs."""

from dataclasses import dataclass, replace

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.ebsd.grid import Grid
from grainkg_kg.errors import GrainKGError
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.grains.point_values import grain_rows

Extent = tuple[float, float, float, float]  # left, right, bottom, top, in µm; y runs downwards

_PIXELS = 2000
_SMOOTHING_ROUNDS = 6


@dataclass(frozen=True, eq=False)
class Cells:
    """One slice of a map. `points` picks it from the map's arrays. `row` is each cell's grain table row, or -1."""

    grid: Grid
    points: slice
    row: Array
    note: str

    @property
    def extent(self) -> Extent:
        (_, rows, columns), (dx, dy, _), (x, y, _) = self.grid.shape, self.grid.step_um, self.grid.origin_um
        right = x + dx * (columns if self.grid.hexagonal else columns - 0.5)
        return x - dx / 2, right, y + dy * (rows - 0.5), y - dy / 2

    @property
    def view(self) -> Extent:
        """The extent without the ragged edges of a hexagonal grid."""
        left, right, bottom, top = self.extent
        trim = self.grid.step_um[0] if self.grid.hexagonal and self.grid.shape[2] > 8 else 0
        tips = self.grid.step_um[1] / 6 if trim else 0
        return left + trim / 2, right - trim, bottom - tips, top + tips

    def image(self, colours: Array) -> Array:
        """Return the picture that fills `extent`, from each cell's RGBA bytes."""
        _, rows, columns = self.grid.shape
        if not self.grid.hexagonal:
            return colours.reshape(rows, columns, 4)
        # Each pixel takes the nearest cell. Where cells are too small to show their corners they are bricks.
        across = 2 * int(np.clip(_PIXELS // (2 * max(rows, columns)), 1, 12))
        down = across if across > 2 else 1
        x = (np.arange(columns * across + across // 2, dtype=np.float32) + 0.5) / across - 0.5
        nearest = np.rint(x - self.grid.row_shifts[:, None])
        dx2 = (x - self.grid.row_shifts[:, None] - nearest) ** 2
        column = np.clip(nearest, -1, columns).astype(np.int32) + 1
        padded = np.pad(colours.view(np.uint32).reshape(rows, columns), 1)
        picture = np.empty((rows, down, len(x)), np.uint32)
        for parity in (0, 1):
            home_row = np.arange(parity, rows, 2)[:, None] + 1
            for line, y in enumerate((np.arange(down) + 0.5) / down - 0.5):
                in_next_row = dx2[1 - parity] + 0.75 * (1 - abs(y)) ** 2 < dx2[parity] + 0.75 * y**2
                row = home_row + np.where(in_next_row, int(np.sign(y)), 0)
                picture[parity::2, line] = padded[row, np.where(in_next_row, column[1 - parity], column[parity])]
        return picture.view(np.uint8).reshape(rows * down, len(x), 4)

    def faces(self) -> tuple[Array, Array, Array]:
        """Return the two ends (n, 2, 2), in µm, of each face between two grains, and the rows of those grains."""
        grid, (_, rows, columns) = self.grid, self.grid.shape
        here = self.row.reshape(rows, columns)
        padded = np.pad(here, 1, constant_values=-1)
        flat = replace(grid, shape=(1, rows, columns))
        sides = [corners[:, :2] for corners in flat.face_corners[: 3 if grid.hexagonal else 2]]
        pieces = []
        for parity in (0, 1):
            for side, (right, down, _) in zip(sides, grid.stencil[parity], strict=False):
                a, b = here[parity::2], padded[1 + down : 1 + down + rows, 1 + right : 1 + right + columns][parity::2]
                y, x = np.nonzero((a != b) & (a >= 0) & (b >= 0))
                centres = np.stack([x + grid.row_shifts[parity], 2 * y + parity], -1)
                pieces.append(((centres[:, None] + side) * grid.step_um[:2] + grid.origin_um[:2], a[y, x], b[y, x]))
        ends, first, second = map(np.concatenate, zip(*pieces, strict=True))
        return ends, first, second

    def outlines(self) -> tuple[Array, Array, Array]:
        """Return the faces with their staircases smoothed. Junctions and loose ends stay where they are."""
        ends, first, second = self.faces()
        step, origin = np.array(self.grid.step_um[:2]), np.array(self.grid.origin_um[:2])
        sixths = np.rint((ends.reshape(-1, 2) - origin) / step * 6).astype(np.int64) + 6
        _, chosen, corner = np.unique(sixths[:, 1] << 32 | sixths[:, 0], return_index=True, return_inverse=True)
        start, other = ends.reshape(-1, 2)[chosen], corner.reshape(-1, 2)[:, ::-1].ravel()
        free, place = (np.bincount(corner) == 2)[:, None], start
        for _ in range(_SMOOTHING_ROUNDS):
            between = np.stack([np.bincount(corner, place[other, axis]) for axis in (0, 1)], -1) / 2
            # No corner leaves the cells that it parts, so a thin twin keeps its width.
            place = np.where(free, np.clip((place + between) / 2, start - 0.45 * step, start + 0.45 * step), start)
        return place[corner].reshape(-1, 2, 2), first, second


@dataclass(frozen=True, eq=False)
class Discs:
    """Grains as discs in µm, largest first so that none is hidden. `row` is each disc's row of the grain table."""

    centres: Array
    diameters: Array
    row: Array
    note: str

    @property
    def view(self) -> Extent:
        radii = self.diameters[:, None] / 2
        low, high = (self.centres - radii).min(0), (self.centres + radii).max(0)
        margin = 0.01 * (high - low).max()
        return low[0] - margin, high[0] + margin, high[1] + margin, low[1] - margin


def has_positions(microstructure: Microstructure) -> bool:
    """Return whether there is a map to draw, of points or of grain centres."""
    return microstructure.grain_map is not None or bool(np.isfinite(_centres(microstructure)).all(1).any())


def section(microstructure: Microstructure, layer: int | None) -> Cells | Discs:
    """Return the shapes to draw. `layer` counts the slices of a 3D map from 0, and None is the middle one."""
    if microstructure.grain_map is None or (grid := microstructure.grain_map.map.grid) is None:
        if layer is not None:
            raise GrainKGError("a grain table has no slices to choose from")
        return _discs(microstructure)
    layers, area = grid.shape[0], grid.shape[1] * grid.shape[2]
    layer = layers // 2 if layer is None else layer
    if not 0 <= layer < layers:
        raise GrainKGError(f"there is no slice {layer}: the map's slices run from 0 to {layers - 1}")
    points = slice(layer * area, (layer + 1) * area)
    note = f"Step {grid.step_um[0]:g} µm, {'hexagonal' if grid.hexagonal else 'square'} grid."
    if layers > 1:
        note += f" Slice {layer} of 0–{layers - 1}, at z = {grid.origin_um[2] + layer * grid.step_um[2]:g} µm."
    return Cells(grid, points, grain_rows(microstructure)[1][points], note)


def _centres(microstructure: Microstructure) -> Array:
    columns = ["x_um", "y_um", "z_um"][: microstructure.dimensions]
    return microstructure.grains.reindex(columns=columns).to_numpy(float)


def _discs(microstructure: Microstructure) -> Discs:
    centres, diameters = _centres(microstructure), microstructure.grains["diameter_um"].to_numpy()
    placed = np.isfinite(centres).all(1)
    if not placed.any():
        raise GrainKGError("these grains have no positions, so there is no map to draw. Give the table x and y columns")
    note = "Each grain is a disc of equal area at its centre."
    if microstructure.dimensions == 3:
        z = np.quantile(centres[placed, 2], 0.5, method="lower")  # at a centre, so that at least one grain is cut
        diameters = np.sqrt(np.maximum(diameters**2 - 4 * (centres[:, 2] - z) ** 2, 0))
        note = f"Each grain is a sphere of equal volume, cut at z = {z:.4g} µm."
    shown = np.flatnonzero(placed & (diameters > 0))
    shown = shown[np.argsort(-diameters[shown], kind="stable")]
    return Discs(centres[shown, :2], diameters[shown], shown, note)
