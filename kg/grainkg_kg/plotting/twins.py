"""The map of parents and their twins, with the traces of the twin planes on request."""

import numpy as np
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
    """Draw a map of the twins in their parent grains.

    Parameters
    ----------
    microstructure
        The grains to draw.
    traces
        Whether to draw the trace of the twin plane as a bar on each long twin boundary. If the frame is right, the
        bars lie along the boundaries.
    layer
        The slice of a 3D map, counted from 0. By default it is the middle one.
    title
        A heading for the figure.
    simulated
        Whether to mark the figure as made from simulated data.

    Returns
    -------
    figure
        The map with its boundaries, with one colour each for twins, their parents and untwinned grains.
    """
    shapes, marks, notes = section(microstructure, layer), [], []
    if traces:
        errors = microstructure.boundary_columns.get("trace_error_deg", np.zeros(0))
        if isinstance(shapes, Cells) and len(errors := errors[~np.isnan(errors)]):
            marks = [Lines("Trace of the twin plane", _trace_bars(microstructure, shapes), "#ffe100", 2.0, cased=True)]
            count = counted(len(errors), "trace")
            notes = [f"Boundaries are {np.median(errors):.1f}° from them: the median of {count}."]
        else:
            notes = ["There is no twin boundary that is long enough to have a trace drawn."]
    colours = twin_colours(microstructure)[shapes.row]
    return maps.lay_out_map(microstructure, shapes, colours, [], TWIN_FILLS, notes, title, simulated, marks=marks)


def twin_colours(microstructure: Microstructure) -> Array:
    """Return RGBA bytes for each grain."""
    parent, is_twin = microstructure.grain_columns["parent"], microstructure.is_twin
    fill = np.select([is_twin, np.isin(parent, parent[is_twin])], [2, 1], 0)
    return np.asarray(maps.fill_colours(TWIN_FILLS)[fill])


def _trace_bars(microstructure: Microstructure, cells: Cells) -> Array:
    """Return the ends (n, 2, 2) of a bar at the middle of each measured boundary that this slice shows."""
    boundaries, pairs = microstructure.boundary_columns, np.array(microstructure.pairs)
    law = np.where(np.isnan(boundaries["trace_error_deg"]), np.array(None), boundaries["twin"])
    twinned = families.twin_pairs(
        microstructure.phases, microstructure.phase_numbers, microstructure.orientations, pairs, law
    )
    across = (twinned.planes @ microstructure.frame.map_to_specimen)[:, :2]
    along = across[:, ::-1] * [1, -1] / np.linalg.norm(across, axis=1, keepdims=True)
    ends, here, there = cells.outlines()
    count = np.int64(len(microstructure.grain_columns["grain"]))
    keys = np.minimum(here, there) * count + np.maximum(here, there)
    order = np.argsort(keys, kind="stable")
    wanted = twinned.ends[0] * count + twinned.ends[1]
    starts, stops = np.searchsorted(keys[order], wanted), np.searchsorted(keys[order], wanted, "right")
    bars = []
    for direction, start, stop in zip(along, starts, stops, strict=True):
        if stop > start:
            middles = ends[order[start:stop]].mean(axis=1)
            centre = middles[np.linalg.norm(middles - middles.mean(axis=0), axis=1).argmin()]
            half_length = max(0.25 * np.ptp(middles, axis=0).max(), 2 * cells.grid.step_um[0])
            bars.append([centre - half_length * direction, centre + half_length * direction])
    return np.array(bars).reshape(-1, 2, 2)
