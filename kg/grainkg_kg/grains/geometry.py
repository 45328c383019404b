"""Shapes, boundaries and intercepts, measured on a map whose points are labelled with their grain."""

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.ebsd.frame import SPECIMEN_AXES
from grainkg_kg.ebsd.grid import Grid
from grainkg_kg.grains import kernels, sizes
from grainkg_kg.grains.microstructure import MEASURES, Columns, Microstructure
from grainkg_kg.grains.surfaces import measure_surfaces


def measure_shapes(grid: Grid, label: Array, count: int, absent: Array) -> tuple[Columns, Columns]:
    """Measure the grains and their boundaries, and return the columns of the two tables."""
    outline = kernels.outline(grid.shape, grid.stencil, label, count, absent, grid.row_shifts)
    surfaces = measure_surfaces(grid, label, outline)
    dimensions, measures = grid.dimensions, MEASURES[grid.dimensions]
    points, step = outline.moments[:, 0, 0], np.array(grid.step_um[:dimensions])
    means = outline.moments[:, : dimensions + 1, : dimensions + 1] / points[:, None, None]
    centre = means[:, 0, 1:]
    # A point is a cell, not a dot: its own second moment keeps a row of points from being infinitely thin.
    covariance = means[:, 1:, 1:] - centre[:, :, None] * centre[:, None, :] + np.eye(dimensions) / 12
    axes = np.linalg.eigvalsh(covariance * np.outer(step, step), UPLO="U")
    grains = {
        "grain": np.arange(1, count + 1),
        measures.size: points * grid.point_size,
        measures.perimeter: surfaces.perimeter,
        **{f"{axis}_um": grid.origin_um[i] + centre[:, i] * step[i] for i, axis in enumerate("xyz"[:dimensions])},
        "points": points.astype(np.int64),
        "on_edge": outline.on_edge,
        "aspect_ratio": np.sqrt(axes[:, -1] / axes[:, 0]),
    }

    boundaries = {
        "grain_a": surfaces.pairs[:, 0] + 1,
        "grain_b": surfaces.pairs[:, 1] + 1,
        measures.contact: surfaces.contact,
        **{f"normal_{axis}": surfaces.normal[:, i] for i, axis in enumerate("xyz"[:dimensions])},
    }
    return grains, boundaries


def intercepts(grid: Grid, label: Array, microstructure: Microstructure) -> sizes.Estimates:
    """Return Heyn's mean lineal intercept in µm along each axis, named as in the specimen, and over all axes."""
    grains, dimensions = microstructure.grain_columns, grid.dimensions

    def chords(owner_of_grain: Array) -> tuple[Array, Array]:
        """Return the size of each owner (a grain or a parent), and the boundary that it shows to each axis."""
        owners, owner = np.unique(owner_of_grain, return_inverse=True)
        ends = kernels.chord_ends(grid.shape, label, owner, len(owners), 2 if grid.hexagonal else 1)
        # Lines along x have dy·dz of the map to themselves, and likewise for the others.
        crossings = ends[:dimensions] / 2 * grid.point_size / np.array(grid.step_um[:dimensions])[:, None]
        if grid.hexagonal:  # a line along y meets only every second row
            crossings[1] /= 2
        return np.bincount(owner, grains[microstructure.measures.size]), crossings

    size, crossings = chords(grains["parent"])
    astm = sizes.astm_from_intercept(sizes.ratio_estimate("intercept", size, crossings.mean(axis=0)))
    if microstructure.is_twin.any() and not microstructure.recipe.merge_twins:
        size, crossings = chords(grains["grain"])
    estimates = sizes.ratio_estimate("intercept_mean_um", size, crossings.mean(axis=0)) | astm
    specimen_axes = np.abs(microstructure.frame.map_to_specimen).argmax(axis=0)[:dimensions]
    for axis_crossings, axis in zip(crossings, specimen_axes, strict=True):
        estimates |= sizes.ratio_estimate(f"intercept_{SPECIMEN_AXES[axis]}_um", size, axis_crossings)
    return estimates
