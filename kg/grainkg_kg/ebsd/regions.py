"""Cropping a map and masking parts of it. Outlines are in µm, in the map's own x (right) and y (down)."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from pydantic import field_validator

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.ebsd.grid import Grid
from grainkg_kg.ebsd.map import ABSENT, Map, Step
from grainkg_kg.ebsd.recipe import StrictSettings
from grainkg_kg.errors import GrainKGError

Outline = tuple[float, ...]  # x, y, x, y, ...: two opposite corners of a rectangle, or three or more of a polygon

MAX_CORNERS = 1000


class Region(StrictSettings):
    """The part of a map that is analysed: what lies inside `crop` and outside all the `masks`."""

    crop: Outline | None = None
    masks: tuple[Outline, ...] = ()

    @field_validator("crop", mode="before")
    @classmethod
    def _crop(cls, outline: str | ArrayLike | None) -> Outline | None:
        return None if outline is None else parse_outline(outline)

    @field_validator("masks", mode="before")
    @classmethod
    def _masks(cls, outlines: list[str | ArrayLike]) -> tuple[Outline, ...]:
        return tuple(map(parse_outline, outlines))

    @classmethod
    def of(cls, crop: str | ArrayLike | None, masks: Iterable[str | ArrayLike] = ()) -> "Region":
        """Return the region with these outlines, each as typed or as numbers."""
        return cls.model_validate({"crop": crop, "masks": list(masks)})

    @property
    def steps(self) -> tuple[Step, ...]:
        """The steps that cut this region out of a map."""
        cropping = [Step("crop", self.crop)] if self.crop else []
        return (*cropping, *(Step("mask", outline) for outline in self.masks))


def crop(ebsd: Map, outline: str | ArrayLike) -> Map:
    """Keep only the points inside a rectangle or a polygon. Positions stay as they were.

    Parameters
    ----------
    ebsd
        A map on a grid. In 3D every slice is cut alike.
    outline
        Corners as x, y in µm: two opposite ones of a rectangle, such as (0, 0, 50, 40), or three or more of a polygon.

    Returns
    -------
    Map
        The smaller map. Its `raw` is the map as it was read, and its `steps` say what was done.
    """
    corners = parse_outline(outline)
    grid, inside = _points_inside(ebsd, corners)
    rows, columns = (np.flatnonzero(inside.any(axis)) for axis in (1, 0))
    window = np.s_[:, rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]

    def cut(values: Array) -> Array:
        return values.reshape(*grid.shape, -1)[window].reshape(-1, *values.shape[1:])

    shape = (grid.shape[0], int(rows[-1] + 1 - rows[0]), int(columns[-1] + 1 - columns[0]))
    x, y, z = np.add(grid.origin_um, np.multiply(grid.step_um, [columns[0], rows[0], 0])).tolist()
    shifted_rows = None if grid.shifted_rows is None else int(grid.shifted_rows + rows[0]) % 2
    cropped = replace(
        ebsd.after(Step("crop", corners)),
        grid=Grid(shape, grid.step_um, (x, y, z), shifted_rows),
        phase=cut(ebsd.phase),
        euler=cut(ebsd.euler),
        properties={name: cut(values) for name, values in ebsd.properties.items()},
    )
    return _without(cropped, ~inside[window[1:]])


def mask(ebsd: Map, outline: str | ArrayLike) -> Map:
    """Leave out the points inside a rectangle or a polygon, such as a scratch.

    They count as never scanned: they are not filled, do not lower the indexing rate, and grains that touch them are
    `on_edge`. The arguments and the result are as for `crop`.
    """
    corners = parse_outline(outline)
    return _without(ebsd.after(Step("mask", corners)), _points_inside(ebsd, corners)[1])


def parse_outline(outline: str | ArrayLike) -> Outline:
    """Return the x and y of each corner in turn, from numbers, pairs of numbers or text such as "0,0 50,40"."""
    try:
        numbers = np.array(re.findall(r"[^\s,;()\[\]]+", outline) if isinstance(outline, str) else outline, float)
    except (ValueError, TypeError):
        numbers = np.zeros(0)
    if numbers.size % 2 or not 4 <= numbers.size <= 2 * MAX_CORNERS or not np.isfinite(numbers).all():
        raise GrainKGError(
            f"{str(outline)[:80]!r} is not an outline. Give x,y in µm for two opposite corners of a rectangle, as in "
            f"'0,0 50,40', or for 3 to {MAX_CORNERS:,} corners of a polygon"
        )
    if isinstance(outline, str) and any(word.count(",") > 1 for word in outline.split()) and " " in outline.strip():
        raise GrainKGError(f"in {outline[:80]!r}, commas part x from y. Write decimals with a point, as in 12.5")
    return tuple(numbers.ravel().tolist())


def describe_outline(outline: Outline) -> str:
    """Say where an outline lies."""
    x, y = outline[::2], outline[1::2]
    shape = "the rectangle" if len(x) == 2 else f"a polygon of {len(x)} corners within"
    return f"{shape} x {min(x):g} to {max(x):g} µm, y {min(y):g} to {max(y):g} µm"


def _points_inside(ebsd: Map, outline: Outline) -> tuple[Grid, Array]:
    """Return the grid, and which points (rows, columns) of a slice lie inside the outline."""
    if (grid := ebsd.grid) is None:
        raise GrainKGError("its points are scattered, not on a grid, so it cannot be cropped or masked")
    x, y = grid.positions_um()
    corners = np.reshape(outline, (-1, 2))
    if len(corners) == 2:
        low, high = corners.min(0) - 1e-3 * grid.step_um[0], corners.max(0) + 1e-3 * grid.step_um[0]
        inside = (low[0] <= x) & (x <= high[0]) & (low[1] <= y) & (y <= high[1])
    else:  # a point is inside if an odd number of edges lie to its right
        inside = np.zeros(x.shape, bool)
        for (x0, y0), (x1, y1) in zip(corners, np.roll(corners, 1, 0), strict=True):
            crossed = (y0 > y[:, 0]) != (y1 > y[:, 0])
            inside[crossed] ^= x[crossed] < x0 + (y[crossed] - y0) / (y1 - y0) * (x1 - x0)
    if not inside.any():
        extent = f"x {x.min():g} to {x.max():g} µm, y {y.min():g} to {y.max():g} µm"
        raise GrainKGError(f"no point lies in {describe_outline(outline)}. The map covers {extent}")
    return grid, inside


def _without(ebsd: Map, in_slice: Array) -> Map:
    gone = np.tile(in_slice.ravel(), len(ebsd.phase) // in_slice.size)
    if not np.any((ebsd.phase >= 0) & ~gone):
        raise GrainKGError("no indexed point would be left")
    return replace(
        ebsd,
        phase=np.where(gone, np.int8(ABSENT), ebsd.phase),
        euler=np.where(gone[:, None], np.float32(0), ebsd.euler),
        properties={name: np.where(gone, np.float32(0), values) for name, values in ebsd.properties.items()},
    )
