"""The numbers that describe a whole microstructure."""

from typing import Any

import numpy as np

from kg.crystal import twins
from kg.grains.microstructure import Microstructure


def summarise(microstructure: Microstructure) -> dict[str, Any]:
    """Flat descriptors whose names give their definition and unit. None where one does not apply."""
    diameter = microstructure.grains["diameter_um"].to_numpy()
    return {
        **microstructure.scan,
        "grains": len(diameter),
        "pairs": len(microstructure.boundaries),
        "diameter_mean_um": float(diameter.mean()),
        "diameter_area_weighted_um": float(diameter @ microstructure.size_fractions),
        "twin_boundary_share": _twin_share(microstructure),
    }


def _twin_share(microstructure: Microstructure) -> float | None:
    boundaries = microstructure.boundaries
    if boundaries.empty or not any(twins.twin_laws(phase) for phase in microstructure.phases):
        return None
    contact = np.nan_to_num(boundaries[microstructure.measures.contact].to_numpy(), nan=1.0)
    return float(np.average(boundaries["twin"].notna(), weights=contact))
