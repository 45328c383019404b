"""Size and orientation classes: the graph's attribute nodes. Their edges come from the recipe, never the data."""

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import symmetry
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.ebsd.recipe import Recipe


def size_class(diameter_um: Array, recipe: Recipe) -> Array:
    """Return the size class of each diameter, counted from 0. The last class has no upper limit."""
    return np.asarray(np.minimum(diameter_um // recipe.size_class_um, recipe.size_classes - 1), np.int64)


def size_class_edges(number: int, recipe: Recipe) -> dict[str, float]:
    """Return `min_um` of a size class and, unless it is the last, `max_um`."""
    edges = {"min_um": number * recipe.size_class_um}
    if number < recipe.size_classes - 1:
        edges["max_um"] = (number + 1) * recipe.size_class_um
    return edges


def orientation_class(orientation: Array, phase: Phase, recipe: Recipe) -> Array:
    """Return each orientation's cell of symmetry-reduced Euler space, which equivalent orientations share."""
    cells = symmetry.reduced_euler_deg(orientation, phase.operators) // _cell_size_deg(phase, recipe)
    return np.asarray(np.ravel_multi_index(tuple(cells.astype(np.int64).T), recipe.orientation_classes, mode="clip"))


def orientation_class_edges(number: int, phase: Phase, recipe: Recipe) -> dict[str, float]:
    """Return the least and greatest of each Bunge angle in an orientation class, in degrees."""
    cell, size = np.unravel_index(number, recipe.orientation_classes), _cell_size_deg(phase, recipe)
    return {
        f"{angle}_{end}_deg": float((cell[axis] + above) * size[axis])
        for axis, angle in enumerate(("phi1", "Phi", "phi2"))
        for above, end in enumerate(("min", "max"))
    }


def _cell_size_deg(phase: Phase, recipe: Recipe) -> Array:
    return np.asarray(symmetry.reduced_extent_deg(phase.operators) / recipe.orientation_classes)
