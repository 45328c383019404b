"""The parent grains of a microstructure: each grain as it was before it twinned."""

import numpy as np

from kg.grains import classes
from kg.grains.microstructure import EULER, Columns, Microstructure, equivalent_diameter


def parent_columns(microstructure: Microstructure) -> Columns:
    """Give a row for each parent, sorted by `parent`. A grain with no twins is a parent of one part."""
    grains, size_name = microstructure.grain_columns, microstructure.measures.size
    numbers, parent = np.unique(grains["parent"], return_inverse=True)
    size, is_twin = np.bincount(parent, grains[size_name]), microstructure.is_twin
    # A subset may lack the part that names a parent, and then another stands in.
    ranked = np.lexsort((grains["grain"] != grains["parent"], parent))
    main = ranked[np.unique(parent[ranked], return_index=True)[1]]
    diameter, twins = equivalent_diameter(size, microstructure.dimensions), np.bincount(parent, is_twin)
    centre: Columns = {
        name: np.bincount(parent, grains[name] * grains[size_name]) / size
        for name in ("x_um", "y_um", "z_um")
        if name in grains
    }
    return {
        "parent": numbers,
        **{name: grains[name][main] for name in ("phase", *EULER)},
        size_name: size,
        "diameter_um": diameter,
        **centre,
        **({"on_edge": np.bincount(parent, grains["on_edge"]) > 0} if "on_edge" in grains else {}),
        "parts": np.bincount(parent),
        "twins": twins.astype(np.int64),
        "twinned": twins > 0,
        "twin_area_share": np.bincount(parent, grains[size_name] * is_twin) / size,
        "size_class": classes.size_class(diameter, microstructure.recipe),
    }
