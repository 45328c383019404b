"""Finding the grains of a map."""

from dataclasses import replace

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import rotations, symmetry
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.ebsd.frame import Frame
from grainkg_kg.ebsd.map import ABSENT, Map
from grainkg_kg.ebsd.recipe import Recipe
from grainkg_kg.errors import GrainKGError
from grainkg_kg.grains import cleaning, geometry, kernels
from grainkg_kg.grains.microstructure import GrainMap, Microstructure
from grainkg_kg.grains.recrystallisation import recrystallised_shares
from grainkg_kg.grains.table import HIGH_ANGLE_DEG, GrainTable, euler_columns

NOISE_DEG = 2.0

_BLOCK = 1 << 14


def reconstruct(ebsd: Map | GrainTable, recipe: Recipe | None = None, frame: Frame | None = None) -> Microstructure:
    """Find the grains and boundaries of a map. A grain table has them already, and is only analysed.

    Parameters
    ----------
    ebsd
        A map or a grain table, as `read` returns it.
    recipe
        The threshold, the cleaning and the classes. By default it is `Recipe()`.
    frame
        How the map lies in the specimen. By default the file and the map's twins decide.

    Returns
    -------
    Microstructure
        The grains and boundaries, with sizes in µm and angles in degrees.
    """
    recipe, frame = recipe or Recipe(), frame or Frame()
    if isinstance(ebsd, GrainTable):
        return ebsd.analyse(recipe, frame)
    if (grid := ebsd.grid) is None:
        raise GrainKGError("its points are scattered, not on a grid, so it has no grains to reconstruct")

    orientation = np.empty((grid.size, 4), np.float32)
    for start in range(0, grid.size, _BLOCK):  # in blocks that fit the processor's cache
        orientation[start : start + _BLOCK] = rotations.from_euler(ebsd.euler[start : start + _BLOCK])
    crystals = (cleaning.cut_poor_points(ebsd, recipe), orientation, *_operator_table(ebsd.phases))
    angles = np.radians([recipe.threshold_deg, NOISE_DEG, HIGH_ANGLE_DEG])
    label, points, (misoriented, high_angle) = kernels.segment(grid.shape, grid.stencil, *crystals, angles)
    kept = cleaning.grains_to_keep(ebsd, label, points, recipe)
    unfilled, count, measured = cleaning.keep_grains(label, kept), int(kept.sum()), int(points[kept].sum())
    phase, mean, spread = kernels.mean_orientations(unfilled, count, *crystals)  # of measured points only

    absent = ebsd.phase == ABSENT
    label = cleaning.fill_gaps(grid, unfilled, absent, recipe.fill_steps)
    shapes, boundaries = geometry.measure_shapes(grid, label, count, absent)
    if shapes["points"].sum() > measured:
        pairs = np.stack([boundaries["grain_a"], boundaries["grain_b"]]) - 1
        alike = pairs[:, _within_threshold(pairs[0], pairs[1], phase, mean, ebsd.phases, recipe.threshold_deg)]
        if (renumbered := cleaning.rejoin_pieces(grid, unfilled, count, absent, alike)) is not None:
            label, count = renumbered[label], int(renumbered.max()) + 1
            unfilled = renumbered[unfilled]
            phase, mean, spread = kernels.mean_orientations(unfilled, count, *crystals)
            shapes, boundaries = geometry.measure_shapes(grid, label, count, absent)
    recrystallised = recrystallised_shares(grid, unfilled, (phase, mean, spread), crystals, recipe)
    del orientation, crystals, unfilled
    grains = {"phase": phase, **euler_columns(mean), "spread_deg": np.degrees(spread), **shapes}
    grains["recrystallised_share"] = recrystallised
    microstructure = GrainTable(grains, boundaries, ebsd.phases, ebsd.frame).analyse(recipe, frame, grid.step_um[0])
    scanned, indexed = ebsd.points, ebsd.indexed
    scan = {
        "points": scanned,
        "indexed": indexed,
        "step_um": grid.step_um[0],
        "grid": "hexagonal" if grid.hexagonal else "square",
        "dropped_share": (indexed - measured) / scanned,
        "filled_share": (int(shapes["points"].sum()) - measured) / scanned,
        "point_to_point_low_angle_share": 1 - high_angle / misoriented if misoriented else None,
        **geometry.intercepts(grid, label, microstructure),
    }
    label += 1
    return replace(microstructure, scan=scan, grain_map=GrainMap(ebsd, label))


def _within_threshold(
    a: Array, b: Array, phase: Array, mean: Array, phases: tuple[Phase, ...], threshold_deg: float
) -> Array:
    alike = np.zeros(len(a), bool)
    for number, crystal in enumerate(phases):
        within = (phase[a] == number) & (phase[b] == number)
        misorientation = symmetry.misorientation(mean[a[within]], mean[b[within]])
        alike[within] = symmetry.angle_to_nearest_deg(misorientation, crystal.operators) <= threshold_deg
    return alike


def _operator_table(phases: tuple[Phase, ...]) -> tuple[Array, Array]:
    """Return the phases' symmetry operators in one padded array, and how many each phase has."""
    orders = np.array([len(phase.operators) for phase in phases])
    groups = np.zeros((len(phases), orders.max(), 4))
    for number, phase in enumerate(phases):
        groups[number, : orders[number]] = phase.operators
    return groups, orders
