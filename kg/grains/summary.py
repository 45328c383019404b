"""The numbers that describe a whole microstructure."""

from typing import Any

import numpy as np

from kg.arrays import Array
from kg.crystal import twins
from kg.grains.microstructure import Microstructure
from kg.grains.sizes import size_descriptors
from kg.grains.table import BOUNDARY_KINDS
from kg.texture.descriptors import texture_descriptors

MISORIENTATION_BIN_DEG = 5


def summarise(microstructure: Microstructure) -> dict[str, Any]:
    """Flat descriptors whose names give their definition and unit. None where one does not apply."""
    grains, weight = microstructure.grain_columns, microstructure.size_fractions
    phases = np.bincount(microstructure.phase_numbers, weight, len(microstructure.phases))

    def over_area(name: str) -> float | None:
        return _mean(grains[name], weight) if name in grains else None

    spread, limit = grains.get("spread_deg"), microstructure.recipe.recrystallised_spread_deg
    return {
        **microstructure.scan,
        "dimensions": microstructure.dimensions,
        "grains": len(weight),
        "pairs": len(microstructure.boundary_columns["grain_a"]),
        "phase_names": [phase.name for phase in microstructure.phases],
        "phase_shares": phases.tolist(),
        "edge_grain_share": over_area("on_edge"),
        **size_descriptors(microstructure),
        "aspect_ratio_area_weighted": over_area("aspect_ratio"),
        "spread_area_weighted_deg": over_area("spread_deg"),
        "recrystallised_share": None if spread is None else _mean(spread < limit, weight),
        **_boundaries(microstructure),
        **texture_descriptors(microstructure),
        **{f"{name}_area_weighted": over_area(name) for name in grains if name.startswith("schmid_")},
        "slip_transfer_mean": _mean(microstructure.boundary_columns["slip_transfer"], microstructure.contacts),
    }


def _boundaries(microstructure: Microstructure) -> dict[str, Any]:
    boundaries, contact = microstructure.boundary_columns, microstructure.contacts
    laws = dict.fromkeys(name for phase in microstructure.phases for name in twins.twin_laws(phase))
    shares = {f"{kind}_boundary_share": _mean(boundaries["kind"] == kind, contact) for kind in BOUNDARY_KINDS}
    angle = boundaries["misorientation_deg"]
    known = ~np.isnan(angle)
    lengths = np.bincount((angle[known] // MISORIENTATION_BIN_DEG).astype(int), contact[known])
    return {
        **shares,
        **({} if laws else {"twin_boundary_share": None}),
        **{f"twin_{name}_share": _mean(boundaries["twin"] == name, contact) for name in laws},
        "misorientation_mean_deg": _mean(angle, contact),
        "misorientation_shares_by_5deg": (lengths / lengths.sum()).tolist() if known.any() else None,
    }


def _mean(values: Array, weight: Array) -> float | None:
    known = ~np.isnan(values)
    return float((values[known] * weight[known]).sum() / weight[known].sum()) if known.any() else None
