"""Finding the grains of a map."""

from dataclasses import replace

import numpy as np

from kg.arrays import Array
from kg.crystal import rotations
from kg.crystal.phase import Phase
from kg.errors import GrainKGError
from kg.grains import cleaning, kernels
from kg.grains.frame import Frame
from kg.grains.grid import Grid
from kg.grains.map import ABSENT, Map
from kg.grains.microstructure import MEASURES, GrainMap, Microstructure
from kg.grains.recipe import Recipe
from kg.grains.table import Columns, GrainTable, euler_columns

_BLOCK = 1 << 15


def reconstruct(ebsd: Map | GrainTable, recipe: Recipe | None = None, frame: Frame | None = None) -> Microstructure:
    """The grains and boundaries of a map. A grain table has them already, and is only analysed."""
    recipe, frame = recipe or Recipe(), frame or Frame()
    if isinstance(ebsd, GrainTable):
        return ebsd.analyse(recipe, frame)
    if (grid := ebsd.grid) is None:
        raise GrainKGError("its points are scattered, not on a grid, so it has no grains to reconstruct")

    orientation = np.empty((grid.size, 4), np.float32)
    for start in range(0, grid.size, _BLOCK):  # in blocks that fit the processor's cache
        orientation[start : start + _BLOCK] = rotations.from_euler(ebsd.euler[start : start + _BLOCK])
    crystals = (ebsd.phase, orientation, *_operator_table(ebsd.phases))
    label = kernels.segment(grid.shape, grid.stencil, *crystals, np.radians(recipe.threshold_deg))
    large = cleaning.grain_points(label) >= recipe.min_points
    if not large.any():
        raise GrainKGError(f"no grain has {recipe.min_points} points or more. Is the phase right?")
    label, count = cleaning.keep_grains(label, large), int(large.sum())
    # Before filling, so that only measured orientations count.
    phase, mean, spread = kernels.mean_orientations(label, count, *crystals)
    del orientation, crystals

    absent, measured = ebsd.phase == ABSENT, int(np.count_nonzero(label >= 0))
    if recipe.fill_steps:
        label = cleaning.fill_gaps(grid, label, absent, recipe.fill_steps)
    shapes, boundaries = _geometry(grid, label, count, absent)
    grains = {"phase": phase, **euler_columns(mean), "spread_deg": np.degrees(spread), **shapes}
    scan = {
        "points": ebsd.points,
        "indexed": ebsd.indexed,
        "step_um": grid.step_um[0],
        "grid": "hexagonal" if grid.hexagonal else "square",
        "dropped_share": (ebsd.indexed - measured) / ebsd.points,
        "filled_share": (int(shapes["points"].sum()) - measured) / ebsd.points,
    }
    microstructure = GrainTable(grains, boundaries, ebsd.phases).analyse(recipe, frame)
    return replace(microstructure, scan=scan, grain_map=GrainMap(ebsd, label + 1))


def _operator_table(phases: tuple[Phase, ...]) -> tuple[Array, Array]:
    orders = np.array([len(phase.operators) for phase in phases])
    groups = np.zeros((len(phases), orders.max(), 4))
    for number, phase in enumerate(phases):
        groups[number, : orders[number]] = phase.operators
    return groups, orders


def _geometry(grid: Grid, label: Array, count: int, absent: Array) -> tuple[Columns, Columns]:
    moments, exposed, on_edge, faces = kernels.outline(grid.shape, grid.stencil, label, count, absent, grid.row_shifts)
    n, measures = grid.dimensions, MEASURES[grid.dimensions]
    points, step = moments[:, 0, 0], np.array(grid.step_um[:n])
    means = moments[:, : n + 1, : n + 1] / points[:, None, None]
    centre = means[:, 0, 1:]
    # A point is a cell, not a dot: its own second moment keeps a row of points from being infinitely thin.
    covariance = means[:, 1:, 1:] - centre[:, :, None] * centre[:, None, :] + np.eye(n) / 12
    axes = np.linalg.eigvalsh(covariance * np.outer(step, step))
    grains = {
        "grain": np.arange(1, count + 1),
        measures.size: points * grid.point_size,
        measures.perimeter: exposed @ grid.face_sizes,
        **{f"{axis}_um": grid.origin_um[i] + centre[:, i] * step[i] for i, axis in enumerate("xyz"[:n])},
        "points": points.astype(np.int64),
        "on_edge": on_edge,
        "aspect_ratio": np.sqrt(axes[:, -1] / axes[:, 0]),
    }

    here, there, direction = label[faces[:, 0]].astype(np.int64), label[faces[:, 1]], faces[:, 2]
    keys, pair = np.unique(np.minimum(here, there) * count + np.maximum(here, there), return_inverse=True)
    size = grid.face_sizes[direction]
    outward = grid.neighbour_vectors * grid.step_um
    outward /= np.linalg.norm(outward, axis=1, keepdims=True)
    signed = np.where(here < there, size, -size)
    normal = np.array([np.bincount(pair, signed * outward[direction, i], len(keys)) for i in range(n)], float)
    length = np.linalg.norm(normal, axis=0)
    # A closed boundary, round an island grain, has no mean direction.
    normal = np.divide(normal, length, out=np.zeros_like(normal), where=length > 1e-6 * grid.face_sizes[0])
    boundaries = {
        "grain_a": keys // count + 1,
        "grain_b": keys % count + 1,
        measures.contact: np.bincount(pair, size, len(keys)).astype(float),
        **{f"normal_{axis}": normal[i] for i, axis in enumerate("xyz"[:n])},
    }
    return grains, boundaries
