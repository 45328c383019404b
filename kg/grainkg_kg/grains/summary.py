"""The numbers that describe a whole microstructure."""

from typing import Any

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import twins
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.grains.sizes import size_descriptors
from grainkg_kg.grains.table import BOUNDARY_KINDS
from grainkg_kg.grains.textures import component_texts, odf, phase_shares, texture_of
from grainkg_kg.texture import components
from grainkg_kg.texture.descriptors import texture_descriptors

_MISORIENTATION_BIN_DEG = 5


def summarise(microstructure: Microstructure, phase: str | None = None) -> dict[str, Any]:
    """Describe a microstructure by its grain size, shape, twins, boundaries and texture.

    Parameters
    ----------
    microstructure
        The grains and boundaries, as `reconstruct` or `Study.microstructure` returns them.
    phase
        The name of the phase whose texture is described. By default it is the one with the largest area.

    Returns
    -------
    descriptors
        A flat dictionary of JSON values. A name ends in its unit (`_um`, `_deg`), and a `_share` runs from 0 to 1.
        Densities (`_mrd`) are in multiples of a random distribution. `NAME_ci95` is the 95% interval of `NAME`, with
        the grains taken as a sample. A descriptor that does not apply is None. The manual's pages on maps and on
        texture define each one.

    References
    ----------
    ASTM E112, Standard Test Methods for Determining Average Grain Size, for the intercepts and the ASTM numbers.
    """
    texture = texture_of(microstructure, phase)
    belongs = components.members(texture.orientations, texture.phase, component_texts(microstructure, texture.phase))
    return {
        **grain_descriptors(microstructure),
        **texture_descriptors(texture),
        "texture_index": odf(microstructure, phase=phase).texture_index,
        **{components.share_name(name): float(texture.weights @ inside) for name, inside in belongs.items()},
    }


def grain_descriptors(microstructure: Microstructure) -> dict[str, Any]:
    """Return the descriptors of `summarise` but for those of texture, which take the longest."""
    grains, weight = microstructure.grain_columns, microstructure.size_fractions

    def over_area(name: str) -> float | None:
        return _mean(grains[name], weight) if name in grains else None

    recrystallised = over_area("recrystallised_share")
    if recrystallised is None and "spread_deg" in grains:  # a table has no points to judge the parts of a grain by
        recrystallised = _mean(grains["spread_deg"] < microstructure.recipe.recrystallised_spread_deg, weight)
    return {
        **microstructure.scan,
        "dimensions": microstructure.dimensions,
        "grains": len(weight),
        "pairs": len(microstructure.boundary_columns["grain_a"]),
        "phase_names": [phase.name for phase in microstructure.phases],
        "phase_shares": phase_shares(microstructure).tolist(),
        "edge_grain_share": over_area("on_edge"),
        **size_descriptors(microstructure),
        "aspect_ratio_area_weighted": over_area("aspect_ratio"),
        "spread_area_weighted_deg": over_area("spread_deg"),
        "kam_mean_deg": over_area("kam_deg"),
        "gnd_mean_per_m2": over_area("gnd_per_m2"),
        "band_contrast_mean": over_area("band_contrast"),
        "recrystallised_share": recrystallised,
        **_twins(microstructure),
        **_boundaries(microstructure),
        **{f"{name}_area_weighted": over_area(name) for name in grains if name.startswith("schmid_")},
        "slip_transfer_mean": _mean(microstructure.boundary_columns["slip_transfer"], microstructure.contacts),
    }


def _twins(microstructure: Microstructure) -> dict[str, Any]:
    errors = microstructure.boundary_columns.get("trace_error_deg", np.zeros(0))
    errors = errors[~np.isnan(errors)]
    can_twin = any(map(twins.twin_laws, microstructure.phases))
    return {
        "twin_area_share": _mean(microstructure.is_twin, microstructure.size_fractions) if can_twin else None,
        "twinned_parent_share": float(microstructure.parent_columns["twinned"].mean()) if can_twin else None,
        "twin_traces": len(errors),
        "twin_trace_error_deg": float(np.median(errors)) if len(errors) else None,
        "euler_axes_from": microstructure.origin.source if microstructure.origin else None,
    }


def _boundaries(microstructure: Microstructure) -> dict[str, Any]:
    boundaries, contact = microstructure.boundary_columns, microstructure.contacts
    laws = dict.fromkeys(name for phase in microstructure.phases for name in twins.twin_laws(phase))
    shares = {f"{kind}_boundary_share": _mean(boundaries["kind"] == kind, contact) for kind in BOUNDARY_KINDS}
    if not laws:
        shares["twin_boundary_share"] = None
    angle = boundaries["misorientation_deg"]
    known = ~np.isnan(angle)
    lengths = np.bincount((angle[known] // _MISORIENTATION_BIN_DEG).astype(int), contact[known])
    return {
        **shares,
        **{f"twin_{name}_share": _mean(boundaries["twin"] == name, contact) for name in laws},
        "misorientation_mean_deg": _mean(angle, contact),
        "misorientation_shares_by_5deg": (lengths / lengths.sum()).tolist() if known.any() else None,
    }


def _mean(values: Array, weight: Array) -> float | None:
    known = ~np.isnan(values)
    return float((values[known] * weight[known]).sum() / weight[known].sum()) if known.any() else None
