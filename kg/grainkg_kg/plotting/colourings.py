"""The ways to colour a map, for one map or for several on one scale."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import counted, listed
from grainkg_kg.grains.extra_columns import is_reserved_for_grains
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.grains.point_values import point_value_names, point_values
from grainkg_kg.plotting import legends, maps
from grainkg_kg.plotting.labels import column_heading
from grainkg_kg.plotting.legends import Panel
from grainkg_kg.plotting.page import axis_names
from grainkg_kg.plotting.point_maps import point_map, point_scale
from grainkg_kg.plotting.quantities import column_label, fixed_limits
from grainkg_kg.plotting.section import Cells, Discs, section
from grainkg_kg.plotting.twins import TWIN_FILLS, twin_colours, twin_map

OF_POINTS = "points:"  # before the name of a value of the points, which a column of the grains may share

_IPF_AXES = {"ipf_ND": 2, "ipf_RD": 0, "ipf_TD": 1}
_QUERY_FILLS = [("Not returned", "#eef1f4"), ("Returned by the query", "#ff9d1c")]


class Colouring(NamedTuple):
    """RGBA bytes for each shape of each map, and the keys that explain the colours."""

    shapes: list[Array]
    keys: list[Panel]


def colouring_choices(microstructures: Sequence[Microstructure]) -> dict[str, str]:
    """Return the keys by which all of these microstructures can be coloured, each with its label."""
    first = microstructures[0]
    labels = {key: f"Orientation along {axis_names(first.frame)[axis]}" for key, axis in _IPF_AXES.items()}
    for name in point_value_names(first):
        if all(name in point_value_names(other) for other in microstructures):
            labels[OF_POINTS + name] = column_heading(name)
    labels |= {"diameter_um": "Grain size", "parent": "Twins"}
    for name, values in first.grain_columns.items():
        is_drawn = name.startswith(("schmid_", "spread_", "recrystallised_")) or not is_reserved_for_grains(name)
        is_shared = all(name in other.grain_columns for other in microstructures)
        if is_drawn and is_shared and values.dtype != object and np.isfinite(values).any():
            labels[name] = column_label(first, name)
    return labels


def colouring(microstructures: Sequence[Microstructure], sections: Sequence[Cells | Discs], by: str) -> Colouring:
    """Colour these sections of several microstructures on one scale. `by` is a key of `colouring_choices`."""
    first, drawn = microstructures[0], list(zip(microstructures, sections, strict=True))
    if by in _IPF_AXES:
        axis = _IPF_AXES[by]
        known = {phase.name: phase for microstructure in microstructures for phase in microstructure.phases}
        phases = {  # a key serves every phase of its class
            phase.laue: replace(phase, name=listed(name for name in known if known[name].laue == phase.laue))
            for phase in known.values()
        }
        colours = [maps.point_ipf_colours(grains, shapes, np.eye(3)[axis]) for grains, shapes in drawn]
        keys = [legends.key_panel(phase, axis_names(first.frame)[axis]) for phase in phases.values()]
        return Colouring(colours, keys)
    if by == "parent":
        colours = [twin_colours(grains)[shapes.row] for grains, shapes in drawn]
        return Colouring(colours, [legends.legend_panel([], TWIN_FILLS)])
    if by != (name := by.removeprefix(OF_POINTS)):
        values = [point_values(grains, name)[shapes.points] for grains, shapes in drawn if isinstance(shapes, Cells)]
        scale, label = point_scale(values, name), column_heading(name)
    else:
        columns = [np.asarray(grains.grain_columns[by], float) for grains in microstructures]
        scale, label = maps.colour_scale(np.concatenate(columns), limits=fixed_limits(by)), column_label(first, by)
        values = [column[shapes.row] for column, shapes in zip(columns, sections, strict=True)]
    colours = [np.asarray(scale.to_rgba(part, bytes=True)) for part in values]
    return Colouring(colours, [legends.colour_bar_panel(scale, label)])


def coloured_map(microstructure: Microstructure, by: str, layer: int | None, title: str, simulated: bool) -> Figure:
    """Draw a map coloured by one of the keys of `colouring_choices`."""
    if by in _IPF_AXES:
        return maps.ipf_map(microstructure, by.removeprefix("ipf_"), layer=layer, title=title, simulated=simulated)
    if by == "parent":
        return twin_map(microstructure, layer=layer, title=title, simulated=simulated)
    if by.startswith(OF_POINTS):
        return point_map(microstructure, by.removeprefix(OF_POINTS), layer=layer, title=title, simulated=simulated)
    return maps.grain_map(microstructure, by, layer=layer, title=title, simulated=simulated)


def query_result_map(microstructure: Microstructure, grains: Collection[int], title: str, simulated: bool) -> Figure:
    """Draw a map that highlights the grains, given by their numbers, that a query returned."""
    shapes, returned = section(microstructure, None), np.isin(microstructure.grain_columns["grain"], list(grains))
    notes = [f"The query returned {counted(int(returned.sum()), 'grain')} of this sample."]
    colours = maps.fill_colours(_QUERY_FILLS)[np.where(returned[shapes.row], 1, 0)]
    return maps.lay_out_map(microstructure, shapes, colours, [], _QUERY_FILLS, notes, title, simulated, maps.NO_VALUE)
