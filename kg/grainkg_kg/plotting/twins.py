"""The map of parents and their twins, with the traces of the twin planes on request."""

import numpy as np
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import counted
from grainkg_kg.grains import families
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.plotting import maps
from grainkg_kg.plotting.boundaries import Lines
from grainkg_kg.plotting.section import Cells, section

TWIN_FILLS = [("No twin", "#f2f2f2"), ("Parent", "#56b4e9"), ("Twin", "#d55e00")]


def twin_map(
    microstructure: Microstructure,
    *,
    traces: bool = False,
    layer: int | None = None,
    title: str | None = None,
    simulated: bool = False,
) -> Figure:
    """Draw the twins in their parents. With `traces`, a bar on each long twin boundary shows its plane's trace.

    In the right frame the bars lie along the boundaries.
    """
    shapes, marks, notes = section(microstructure, layer), [], []
    if traces:
        errors = microstructure.boundary_columns.get("trace_error_deg", np.zeros(0))
        if isinstance(shapes, Cells) and len(errors := errors[~np.isnan(errors)]):
            marks = [Lines("Trace of the twin plane", _trace_bars(microstructure, shapes), "#ffe100", 2.0, cased=True)]
            notes = [
                f"Boundaries are {np.median(errors):.1f}° from them: the median of {counted(len(errors), 'trace')}."
            ]
        else:
            notes = ["There is no twin boundary that is long enough to have a trace drawn."]
    colours = twin_colours(microstructure)[shapes.row]
    return maps.laid_out(microstructure, shapes, colours, [], TWIN_FILLS, notes, title, simulated, marks=marks)


def twin_colours(microstructure: Microstructure) -> Array:
    """Give RGBA bytes for each grain."""
    parent, is_twin = microstructure.grain_columns["parent"], microstructure.is_twin
    palette = maps.as_bytes(to_rgba_array([colour for _, colour in TWIN_FILLS]))
    return np.asarray(palette[np.where(is_twin, 2, np.isin(parent, parent[is_twin]))])


def _trace_bars(m: Microstructure, cells: Cells) -> Array:
    """Give the ends (n, 2, 2) of a bar at the middle of each measured boundary that this slice shows."""
    law = np.where(np.isnan(m.boundary_columns["trace_error_deg"]), np.array(None), m.boundary_columns["twin"])
    found = families.twin_pairs(m.phases, m.phase_numbers, m.orientations, np.array(m.pairs), law)
    across = (found.planes @ m.frame.map_to_specimen)[:, :2]
    along = across[:, ::-1] * [1, -1] / np.linalg.norm(across, axis=1, keepdims=True)
    ends, here, there = cells.outlines()
    count = np.int64(len(m.grain_columns["grain"]))
    keys = np.minimum(here, there) * count + np.maximum(here, there)
    order = np.argsort(keys, kind="stable")
    wanted = found.ends[0] * count + found.ends[1]
    starts, stops = np.searchsorted(keys[order], wanted), np.searchsorted(keys[order], wanted, "right")
    bars = []
    for way, start, stop in zip(along, starts, stops, strict=True):
        if stop > start:
            middles = ends[order[start:stop]].mean(axis=1)
            centre = middles[np.linalg.norm(middles - middles.mean(axis=0), axis=1).argmin()]
            reach = max(0.25 * np.ptp(middles, axis=0).max(), 2 * cells.grid.step_um[0])
            bars.append([centre - reach * way, centre + reach * way])
    return np.array(bars).reshape(-1, 2, 2)
