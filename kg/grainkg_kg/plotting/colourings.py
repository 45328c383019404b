"""The ways to colour a map, for one map or for several on one scale."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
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

_IPF_AXES = {"ipf_ND": 2, "ipf_RD": 0, "ipf_TD": 1}
_QUERY_FILLS = [("Not returned", "#eef1f4"), ("Returned by the query", "#ff9d1c")]


class Colouring(NamedTuple):
    """RGBA bytes for the grains of each microstructure, and the keys that explain the colours."""

    grains: list[Array]
    keys: list[Panel]


def colouring_choices(microstructures: Sequence[Microstructure]) -> dict[str, str]:
    """Return the keys by which all of these microstructures can be coloured, each with its label."""
    first = microstructures[0]
    shared = [name for name in first.grain_columns if all(name in other.grain_columns for other in microstructures)]
    labels = {key: f"Orientation along {axis_names(first.frame)[axis]}" for key, axis in _IPF_AXES.items()}
    labels["diameter_um"] = "Grain size"
    for name in shared:
        if name.startswith("schmid_") and np.isfinite(first.grain_columns[name]).any():
            labels[name] = column_label(first, name)
    labels["parent"] = "Twins"
    if "spread_deg" in shared:
        labels["spread_deg"] = "Orientation spread"
    return labels


def colouring(microstructures: Sequence[Microstructure], by: str) -> Colouring:
    """Colour the grains of several microstructures on one scale. `by` is a key of `colouring_choices`."""
    first = microstructures[0]
    if by in _IPF_AXES:
        axis = _IPF_AXES[by]
        phases = {phase.name: phase for microstructure in microstructures for phase in microstructure.phases}
        colours = [maps.mean_ipf_colours(microstructure, np.eye(3)[axis]) for microstructure in microstructures]
        keys = [legends.key_panel(phase, axis_names(first.frame)[axis]) for phase in phases.values()]
        return Colouring(colours, keys)
    if by == "parent":
        return Colouring(list(map(twin_colours, microstructures)), [legends.legend_panel([], TWIN_FILLS)])
    columns = [np.asarray(microstructure.grain_columns[by], float) for microstructure in microstructures]
    scale = maps.colour_scale(np.concatenate(columns))
    colours = [maps.as_bytes(np.asarray(scale.to_rgba(column))) for column in columns]
    return Colouring(colours, [legends.colour_bar_panel(scale, column_label(first, by))])


def coloured_map(microstructure: Microstructure, by: str, layer: int | None, title: str, simulated: bool) -> Figure:
    """Draw a map coloured by one of the keys of `colouring_choices`."""
    if by in _IPF_AXES:
        return maps.ipf_map(microstructure, by.removeprefix("ipf_"), layer=layer, title=title, simulated=simulated)
    if by == "parent":
        return twin_map(microstructure, layer=layer, title=title, simulated=simulated)
    return maps.grain_map(microstructure, by, layer=layer, title=title, simulated=simulated)


def query_result_map(microstructure: Microstructure, grains: Collection[int], title: str, simulated: bool) -> Figure:
    """Draw a map that highlights the grains, given by their numbers, that a query returned."""
    shapes, returned = section(microstructure, None), np.isin(microstructure.grain_columns["grain"], list(grains))
    notes = [f"The query returned {counted(int(returned.sum()), 'grain')} of this sample."]
    colours = maps.fill_colours(_QUERY_FILLS)[np.where(returned[shapes.row], 1, 0)]
    return maps.lay_out_map(microstructure, shapes, colours, [], _QUERY_FILLS, notes, title, simulated, maps.NO_VALUE)
