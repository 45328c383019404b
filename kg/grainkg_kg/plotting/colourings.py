"""The ways to colour a map, for one map or for several on one scale."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import counted
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.plotting import legends, maps
from grainkg_kg.plotting.legends import Panel
from grainkg_kg.plotting.page import axis_names
from grainkg_kg.plotting.quantities import column_label
from grainkg_kg.plotting.section import section
from grainkg_kg.plotting.twins import TWIN_FILLS, twin_colours, twin_map

_IPF = {"ipf_ND": 2, "ipf_RD": 0, "ipf_TD": 1}
_LIT = [("Not returned", "#eef1f4"), ("Returned by the query", "#ff9d1c")]


class Colouring(NamedTuple):
    grains: list[Array]  # RGBA bytes for the grains of each microstructure
    keys: list[Panel]
    fills: list[tuple[str, str]]


def colourings(microstructures: Sequence[Microstructure]) -> dict[str, str]:
    """What all of these can be coloured by, each with its name for a reader."""
    first, axes = microstructures[0], axis_names(microstructures[0].frame)
    shared = [name for name in first.grain_columns if all(name in m.grain_columns for m in microstructures)]
    found = {key: f"Orientation along {axes[axis]}" for key, axis in _IPF.items()} | {"diameter_um": "Grain size"}
    for name in shared:
        if name.startswith("schmid_") and np.isfinite(first.grain_columns[name]).any():
            found[name] = column_label(first, name)
    return found | {
        key: name for key, name in (("parent", "Twins"), ("spread_deg", "Orientation spread")) if key in shared
    }


def colouring(microstructures: Sequence[Microstructure], by: str) -> Colouring:
    first = microstructures[0]
    if by in _IPF:
        phases = {own.name: own for m in microstructures for own in m.phases}.values()
        keys = [legends.key_panel(own, axis_names(first.frame)[_IPF[by]]) for own in phases]
        return Colouring([maps.mean_ipf_colours(m, np.eye(3)[_IPF[by]]) for m in microstructures], keys, [])
    if by == "parent":
        return Colouring([twin_colours(m) for m in microstructures], [], TWIN_FILLS)
    values = [np.asarray(m.grain_columns[by], float) for m in microstructures]
    scale = maps.colour_scale(np.concatenate(values))
    colours = [maps.as_bytes(np.asarray(scale.to_rgba(own))) for own in values]
    return Colouring(colours, [legends.colour_bar_panel(scale, column_label(first, by))], [])


def coloured_map(m: Microstructure, by: str, layer: int | None, title: str, simulated: bool) -> Figure:
    """`by` is a key of `colourings`."""
    options: dict[str, Any] = {"layer": layer, "title": title, "simulated": simulated}
    if by in _IPF:
        return maps.ipf_map(m, by.removeprefix("ipf_"), **options)
    return twin_map(m, **options) if by == "parent" else maps.grain_map(m, by, **options)


def lit_map(m: Microstructure, grains: Collection[int], title: str, simulated: bool) -> Figure:
    shapes, lit = section(m, None), np.isin(m.grain_columns["grain"], list(grains)).astype(int)
    notes = [f"The query returned {counted(int(lit.sum()), 'grain')} of this sample."]
    return maps.laid_out(m, shapes, _palette(_LIT)[lit[shapes.row]], [], _LIT, notes, title, simulated, maps.NO_VALUE)


def _palette(fills: list[tuple[str, str]]) -> Array:
    return maps.as_bytes(to_rgba_array([colour for _, colour in fills]))
