"""Finding the grains of a map."""

from dataclasses import replace

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import symmetry
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.ebsd.frame import Frame
from grainkg_kg.ebsd.map import ABSENT, Map
from grainkg_kg.ebsd.neighbours import Crystals
from grainkg_kg.ebsd.recipe import Recipe
from grainkg_kg.ebsd.regions import Region
from grainkg_kg.ebsd.steps import apply_recipe_filters, apply_steps
from grainkg_kg.errors import GrainKGError
from grainkg_kg.grains import cleaning, geometry, kernels
from grainkg_kg.grains.microstructure import GrainMap, Microstructure
from grainkg_kg.grains.point_values import grain_means
from grainkg_kg.grains.recrystallisation import recrystallised_shares
from grainkg_kg.grains.table import HIGH_ANGLE_DEG, GrainTable, euler_columns

NOISE_DEG = 2.0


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

    ebsd = apply_recipe_filters(ebsd, recipe)
    crystals = Crystals.of(ebsd)._replace(phase=cleaning.cut_poor_points(ebsd, recipe))
    angles = np.radians([recipe.threshold_deg, NOISE_DEG, HIGH_ANGLE_DEG])
    label, points, (misoriented, high_angle) = kernels.segment(grid.shape, grid.stencil, *crystals, angles)
    kept = cleaning.grains_to_keep(ebsd, label, points, recipe)
    unfilled, count, measured = cleaning.keep_grains(label, kept), int(kept.sum()), int(points[kept].sum())
    is_measured = unfilled >= 0
    phase, mean, spread, largest = kernels.mean_orientations(unfilled, count, *crystals)

    absent = ebsd.phase == ABSENT
    label = cleaning.fill_gaps(grid, unfilled, absent, recipe.fill_steps)
    shapes, boundaries = geometry.measure_shapes(grid, label, count, absent)
    if shapes["points"].sum() > measured:
        pairs = np.stack([boundaries["grain_a"], boundaries["grain_b"]]) - 1
        alike = pairs[:, _within_threshold(pairs[0], pairs[1], phase, mean, ebsd.phases, recipe.threshold_deg)]
        if (renumbered := cleaning.rejoin_pieces(grid, unfilled, count, absent, alike)) is not None:
            label, count = renumbered[label], int(renumbered.max()) + 1
            unfilled = renumbered[unfilled]
            phase, mean, spread, largest = kernels.mean_orientations(unfilled, count, *crystals)
            shapes, boundaries = geometry.measure_shapes(grid, label, count, absent)
    recrystallised = recrystallised_shares(grid, unfilled, (phase, mean, spread), crystals, recipe)
    grains = {"phase": phase, **euler_columns(mean), "spread_deg": np.degrees(spread), **shapes}
    grains |= {"recrystallised_share": recrystallised, "grod_max_deg": np.degrees(largest)}
    microstructure = GrainTable(grains, boundaries, ebsd.phases, ebsd.frame).analyse(recipe, frame, grid.step_um[0])
    of_points = grain_means(ebsd, crystals, unfilled, count, microstructure)
    del crystals, unfilled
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
    columns, grain_map = microstructure.grain_columns | of_points, GrainMap(ebsd, label, is_measured)
    return replace(microstructure, grain_columns=columns, scan=scan, grain_map=grain_map, steps=ebsd.steps)


def cut_to_region(measured: Map | GrainTable, region: Region) -> Map | GrainTable:
    """Crop and mask a map."""
    if isinstance(measured, Map):
        return apply_steps(measured, region.steps)
    if region.steps:
        raise GrainKGError("it is a table of grains, and only a map can be cropped or masked")
    return measured


def _within_threshold(
    a: Array, b: Array, phase: Array, mean: Array, phases: tuple[Phase, ...], threshold_deg: float
) -> Array:
    alike = np.zeros(len(a), bool)
    for number, crystal in enumerate(phases):
        within = (phase[a] == number) & (phase[b] == number)
        misorientation = symmetry.misorientation(mean[a[within]], mean[b[within]])
        alike[within] = symmetry.angle_to_nearest_deg(misorientation, crystal.operators) <= threshold_deg
    return alike
