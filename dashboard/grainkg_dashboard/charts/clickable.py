"""A map's figure for the screen: its picture, under the grain graph and spots that can be clicked."""

from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go
from matplotlib.figure import Figure

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.plotting.files import data_url, figure_bytes
from grainkg_kg.plotting.section import Cells, section

MAX_BOUNDARIES = 40_000  # to draw as a graph

_DPI, _SPOTS_ACROSS, _MAX_SPOTS, _MAX_WITHOUT_WEBGL = 220, 40, 30_000, 1500


class MapPicture(NamedTuple):
    """A rendered map, with the spots on it that take clicks.

    Positions are (x, y, strip) in inches from the figure's bottom left, and NaN for a grain that is not on view.
    A long map is folded into several strips.
    """

    address: str
    size: tuple[float, float]
    centres: Array  # the position of each row of the grain table
    spots: Array
    spot_rows: Array  # the row of the grain table that each spot lies on


def map_picture(figure: Figure, microstructure: Microstructure, layer: int | None) -> MapPicture:
    """Render a map's figure, and find where its grains lie on it. `layer` is the slice of a 3D map."""
    shapes, count = section(microstructure, layer), len(microstructure.grains)
    if isinstance(shapes, Cells):
        _, rows, columns = shapes.grid.shape
        inside = np.flatnonzero(shapes.row >= 0)
        y, x = np.divmod(inside, columns)
        row = shapes.row[inside]
        points = np.stack([x, y], 1) * shapes.grid.step_um[:2] + shapes.grid.origin_um[:2]
        # A click goes to the nearest spot, so a large grain needs more than the one at its centre.
        step = max(int(np.sqrt(rows * columns)) // _SPOTS_ACROSS, 1)
        extra = (x % step == step // 2) & (y % step == step // 2)
    else:
        points, row, extra = shapes.centres, shapes.row, np.zeros(len(shapes.row), bool)
    cells = np.bincount(row, minlength=count)
    sums = np.stack([np.bincount(row, axis, count) for axis in points.T], 1)
    centres = sums / np.where(cells, cells, np.nan)[:, None]
    largest = np.argsort(-cells, kind="stable")[: min(np.count_nonzero(cells), _MAX_SPOTS)]

    def to_inches(points_um: Array) -> Array:
        positions = np.full((len(points_um), 3), np.nan, np.float32)
        strips = [axes for axes in figure.axes if np.allclose(axes.get_ylim(), shapes.view[2:])]
        for strip, axes in enumerate(strips):
            left, right = axes.get_xlim()
            here = (points_um[:, 0] >= left) & (points_um[:, 0] <= right)
            positions[here, :2], positions[here, 2] = axes.transData.transform(points_um[here]) / figure.dpi, strip
        return positions

    # It is sent as a JPEG, so compressing the PNG would only take time.
    (width, height), address = figure.get_size_inches(), data_url(figure_bytes(figure, dpi=_DPI, compress=False))
    spots = to_inches(np.concatenate([centres[largest], points[extra]]))
    return MapPicture(address, (width, height), to_inches(centres), spots, np.concatenate([largest, row[extra]]))


def clickable_map(picture: MapPicture, microstructure: Microstructure, with_graph: bool, chosen: int | None) -> Any:
    """Return a plotly figure whose first trace is the picture's spots. `chosen` is a grain to highlight."""
    numbers = microstructure.grain_columns["grain"]
    a, b = microstructure.pairs
    width, height = picture.size
    hover_data = np.stack([numbers, microstructure.grain_columns["diameter_um"]], 1)[picture.spot_rows]
    spots = go.Scatter(
        x=picture.spots[:, 0],
        y=picture.spots[:, 1],
        mode="markers",
        marker={"color": "rgba(0,0,0,0)", "size": 8, "maxdisplayed": 1},  # the rest take clicks undrawn
        customdata=hover_data,
        hovertemplate="Grain %{customdata[0]}, %{customdata[1]:.3~r} µm<extra></extra>",
        showlegend=False,
    )
    traces, weight = [spots], float(np.clip(14 / np.sqrt(len(numbers)), 0.3, 1.2))
    if with_graph and len(a) <= MAX_BOUNDARIES:
        strong = microstructure.connections().strong.reshape(2, -1).any(axis=0)
        traces.append(_edges(picture, a[~strong], b[~strong], "Weak boundary", "rgba(20,30,45,0.5)", weight))
        traces.append(_edges(picture, a[strong], b[strong], "Strong boundary", "#141e2d", 2.4 * weight))
        if len(numbers) <= _MAX_WITHOUT_WEBGL / 3:
            traces.append(_dots(picture.centres, "white", 6 * weight))
    if chosen is not None:
        touching = (numbers[a] == chosen) | (numbers[b] == chosen)
        a, b = a[touching], b[touching]
        traces += [_edges(picture, a, b, "", "#141e2d", 5), _edges(picture, a, b, "", "#ffd21f", 2.5)]
        traces.append(_dots(picture.centres[np.union1d(a, b)], "white", 10))
        traces.append(_dots(picture.centres[numbers == chosen], "#ffd21f", 15))
    image = {"source": picture.address, "x": 0, "y": height, "sizex": width, "sizey": height, "layer": "below"}
    layout = {
        "images": [image | {"xref": "x", "yref": "y", "sizing": "stretch"}],
        "xaxis": {"range": [0, width], "visible": False, "constrain": "domain", "constraintoward": "left"},
        "yaxis": {
            "range": [0, height],
            "visible": False,
            "scaleanchor": "x",
            "constrain": "domain",
            "constraintoward": "top",
        },
        "margin": dict.fromkeys("lrtb", 0),
        "legend": {"orientation": "h", "y": 0, "yanchor": "top"},
        "hoverdistance": 40,
        "hoverlabel": {"bgcolor": "white"},
        "uirevision": len(picture.address),
    }
    return go.Figure(traces, layout)


def _edges(picture: MapPicture, a: Array, b: Array, name: str, colour: str, width: float) -> Any:
    start, end = picture.centres[a], picture.centres[b]
    same_strip = start[:, 2] == end[:, 2]
    path = np.stack([start, end, start * np.nan], 1)[same_strip].reshape(-1, 3)  # NaN lifts the pen
    line = {"color": colour, "width": width}
    trace = go.Scatter if len(path) <= 3 * _MAX_WITHOUT_WEBGL else go.Scattergl  # remote desktops may lack WebGL
    return trace(
        x=path[:, 0], y=path[:, 1], mode="lines", line=line, name=name, showlegend=bool(name), hoverinfo="skip"
    )


def _dots(positions: Array, colour: str, size: float) -> Any:
    marker = {"color": colour, "size": size, "line": {"color": "#141e2d", "width": 1}}
    passive = {"unselected": {"marker": {"opacity": 1}}, "showlegend": False, "hoverinfo": "skip"}
    return go.Scatter(x=positions[:, 0], y=positions[:, 1], mode="markers", marker=marker, **passive)
