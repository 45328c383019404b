"""Choosing what to draw: a value for each grain, and the phases that are worth a panel."""

import numpy as np
from numpy.typing import ArrayLike

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.grains.textures import phase_shares
from grainkg_kg.plotting.labels import column_heading, family_name

SIGNIFICANT_SHARE = 0.05


def grain_values(microstructure: Microstructure, values: str | ArrayLike, label: str | None) -> tuple[Array, str]:
    """Return a column or an array as a number for each grain, with NaN where there is none, and its label."""
    grains = microstructure.grains
    if isinstance(values, str):
        if values not in grains:
            numeric = grains.select_dtypes(["number", "bool"]).columns
            raise GrainKGError(f"the grains have no column {values!r}. They have {listed(numeric, 40)}")
        label, values = label or column_label(microstructure, values), grains[values]
    of_label = f" of {label!r}" if label else ""
    try:
        numbers = np.asarray(values, float)
    except (TypeError, ValueError):
        raise GrainKGError(f"the values{of_label} are not numbers") from None
    if numbers.shape != (len(grains),):
        raise GrainKGError(f"there are {len(grains):,} grains, but the values have the shape {numbers.shape}")
    if not np.isfinite(numbers).any():
        raise GrainKGError(f"no grain has a value{of_label}")
    return np.where(np.isfinite(numbers), numbers, np.nan), label or ""


def column_label(microstructure: Microstructure, column: str) -> str:
    """Return the axis label for a column of the grain table."""
    shape = "area circle" if microstructure.dimensions == 2 else "volume sphere"
    labels = {
        "diameter_um": f"Diameter of the equal-{shape} (µm)",
        "spread_deg": "Grain orientation spread (°)",
        "aspect_ratio": "Aspect ratio",
        "neighbours": "Number of neighbours",
    }
    if column.startswith("schmid_"):
        family = family_name(column.removeprefix("schmid_"))
        return f"Schmid factor, {family} (load: {microstructure.recipe.load})"
    return labels.get(column, column_heading(column))


def fixed_limits(column: str) -> tuple[float, float] | None:
    """Return the range that a column is always shown on, if it has one."""
    return (0, 0.5) if column.startswith("schmid_") else (0, 1) if column == "recrystallised_share" else None


def size_name(microstructure: Microstructure) -> str:
    """Return "area", or in 3D "volume"."""
    return "area" if microstructure.dimensions == 2 else "volume"


def significant_phases(microstructure: Microstructure) -> list[int]:
    """Return the indices of the main phase and of every other one that is more than a trace, largest first."""
    shares = phase_shares(microstructure)
    least = min(SIGNIFICANT_SHARE, shares.max())
    return [int(number) for number in np.argsort(-shares, kind="stable") if shares[number] >= least]
