"""A map's figure for the screen: its picture, under the grain graph and spots that can be clicked."""

from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go
from matplotlib.figure import Figure

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.plotting.files import data_address, figure_bytes
from grainkg_kg.plotting.section import Cells, section

MOST_BOUNDARIES = 40_000  # to draw as a graph

_DPI, _GRID, _MOST_SPOTS, _MOST_WITHOUT_WEBGL = 220, 40, 30_000, 1500


class MapPicture(NamedTuple):
    """Places are (x, y, strip) in inches from the figure's bottom left, and NaN for a grain that is not on view."""

    address: str
    size: tuple[float, float]
    centres: Array  # of each row of the grain table
    spots: Array
    spot_rows: Array


def map_picture(figure: Figure, m: Microstructure, layer: int | None) -> MapPicture:
    shapes, count = section(m, layer), len(m.grains)
    if isinstance(shapes, Cells):
        (_, rows, columns), inside = shapes.grid.shape, np.flatnonzero(shapes.row >= 0)
        (y, x), row = np.divmod(inside, columns), shapes.row[inside]
        points = np.stack([x, y], 1) * shapes.grid.step_um[:2] + shapes.grid.origin_um[:2]
        # A click goes to the nearest spot, so a large grain needs more than the one at its centre.
        step = max(int(np.sqrt(rows * columns)) // _GRID, 1)
        extra = (x % step == step // 2) & (y % step == step // 2)
    else:
        points, row, extra = shapes.centres, shapes.row, np.zeros(len(shapes.row), bool)
    cells = np.bincount(row, minlength=count)
    centres = (
        np.stack([np.bincount(row, axis, count) for axis in points.T], 1) / np.where(cells, cells, np.nan)[:, None]
    )
    largest = np.argsort(-cells, kind="stable")[: min(np.count_nonzero(cells), _MOST_SPOTS)]

    def placed(points_um: Array) -> Array:
        places = np.full((len(points_um), 3), np.nan, np.float32)
        for strip, axes in enumerate(own for own in figure.axes if np.allclose(own.get_ylim(), shapes.view[2:])):
            left, right = axes.get_xlim()
            here = (points_um[:, 0] >= left) & (points_um[:, 0] <= right)
            places[here, :2], places[here, 2] = axes.transData.transform(points_um[here]) / figure.dpi, strip
        return places

    (width, height), address = figure.get_size_inches(), data_address(figure_bytes(figure, dpi=_DPI))
    spots = placed(np.concatenate([centres[largest], points[extra]]))
    return MapPicture(address, (width, height), placed(centres), spots, np.concatenate([largest, row[extra]]))


def clickable_map(picture: MapPicture, m: Microstructure, with_graph: bool, chosen: int | None) -> Any:
    """A plotly figure whose first trace is the picture's spots. `chosen` is the number of a grain."""
    numbers, (a, b), (width, height) = m.grain_columns["grain"], m.pairs, picture.size
    about = np.stack([numbers, m.grain_columns["diameter_um"]], 1)[picture.spot_rows]
    spots = go.Scatter(
        x=picture.spots[:, 0],
        y=picture.spots[:, 1],
        mode="markers",
        marker={"color": "rgba(0,0,0,0)", "size": 8, "maxdisplayed": 1},  # the rest take clicks undrawn
        customdata=about,
        hovertemplate="Grain %{customdata[0]}, %{customdata[1]:.3~r} µm<extra></extra>",
        showlegend=False,
    )
    traces, weight = [spots], float(np.clip(14 / np.sqrt(len(numbers)), 0.3, 1.2))
    if with_graph and len(a) <= MOST_BOUNDARIES:
        strong = m.connections().strong.reshape(2, -1).any(axis=0)
        traces.append(_edges(picture, a[~strong], b[~strong], "Weak boundary", "rgba(20,30,45,0.5)", weight))
        traces.append(_edges(picture, a[strong], b[strong], "Strong boundary", "#141e2d", 2.4 * weight))
        if len(numbers) <= _MOST_WITHOUT_WEBGL / 3:
            traces.append(_dots(picture.centres, "white", 6 * weight))
    if chosen is not None:
        own = (numbers[a] == chosen) | (numbers[b] == chosen)
        traces += [_edges(picture, a[own], b[own], "", *style) for style in (("#141e2d", 5), ("#ffd21f", 2.5))]
        traces.append(_dots(picture.centres[np.union1d(a[own], b[own])], "white", 10))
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
    one, other = picture.centres[a], picture.centres[b]
    path = np.stack([one, other, one * np.nan], 1)[one[:, 2] == other[:, 2]].reshape(-1, 3)
    line = {"color": colour, "width": width}
    trace = go.Scatter if len(path) <= 3 * _MOST_WITHOUT_WEBGL else go.Scattergl  # remote desktops may lack WebGL
    return trace(
        x=path[:, 0], y=path[:, 1], mode="lines", line=line, name=name, showlegend=bool(name), hoverinfo="skip"
    )


def _dots(places: Array, colour: str, size: float) -> Any:
    marker = {"color": colour, "size": size, "line": {"color": "#141e2d", "width": 1}}
    still = {"unselected": {"marker": {"opacity": 1}}, "showlegend": False, "hoverinfo": "skip"}
    return go.Scatter(x=places[:, 0], y=places[:, 1], mode="markers", marker=marker, **still)
