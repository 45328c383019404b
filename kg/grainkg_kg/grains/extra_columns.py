"""Extra columns: those of a grain or boundary table that the analysis does not know, and only carries along."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError

# A column that the analysis gains must be listed here, or it would be taken for the user's.
_GRAIN_COLUMNS = {
    *("grain", "phase", "phi1_deg", "Phi_deg", "phi2_deg", "x_um", "y_um", "z_um", "points", "on_edge"),
    *("area_um2", "volume_um3", "diameter_um", "perimeter_um", "surface_um2", "aspect_ratio", "neighbours"),
    *("spread_deg", "recrystallised_share", "size_class", "orientation_class"),
    *("grod_max_deg", "kam_deg", "gnd_per_m2", "band_contrast", "texture_component"),
    *("parent", "twin_law", "twin_variant", "twin_schmid_rank"),
}
_BOUNDARY_COLUMNS = {
    *("grain_a", "grain_b", "length_um", "area_um2", "normal_x", "normal_y", "normal_z", "share"),
    *("misorientation_deg", "kind", "twin", "trace_error_deg", "slip_transfer"),
}
_BOOKKEEPING = {"study", "sample", "grainkg_id", "simulated"}  # which the graph and the exports add


def is_reserved_for_grains(name: str) -> bool:
    """Tell whether grainkg itself gives grains a column of this name."""
    return name in _GRAIN_COLUMNS or name in _BOOKKEEPING or name.startswith("schmid_")


def is_reserved_for_boundaries(name: str) -> bool:
    """Tell whether grainkg itself gives boundaries a column of this name."""
    return name in _BOUNDARY_COLUMNS or name in _BOOKKEEPING


def validate_columns(columns: dict[str, ArrayLike], rows: int, is_reserved: Callable[[str], bool]) -> dict[str, Array]:
    """Check the names and lengths of a user's columns, and give their values the types that can be stored."""
    for name, values in columns.items():
        if is_reserved(name):
            raise GrainKGError(f"grainkg works out the column {name!r} itself. Give yours another name")
        if not name.isidentifier():
            raise GrainKGError(f"{name!r} cannot name a column. Use letters, digits and underscores")
        if np.shape(values) != (rows,):
            raise GrainKGError(f"the column {name!r} has the shape {np.shape(values)}, for a table of {rows:,} rows")
    return {name: as_column(values) for name, values in columns.items()}


def as_column(values: ArrayLike) -> Array:
    """Return booleans, 64-bit numbers with NaN for a blank, or else text with None for a blank."""
    import pandas as pd  # which is slow to import, and is not needed on the way from a map to its descriptors

    column = pd.Series(pd.array(pd.Series(values).tolist()))  # of a type that allows blanks
    if column.dtype.kind not in "biuf":
        return np.where(column.isna(), np.array(None), column.astype("str").to_numpy(object))
    if column.hasnans or column.dtype.kind in "uf":
        return column.to_numpy(float, na_value=np.nan)
    return column.to_numpy(bool if column.dtype.kind == "b" else np.int64)
