"""A map as a bare picture: a thumbnail, or the ground on which an outline is drawn."""

import io
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go
from PIL import Image

from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.plotting import maps
from grainkg_kg.plotting.files import data_url, figure_bytes
from grainkg_kg.plotting.page import Page
from grainkg_kg.plotting.paper.maps import draw_plain
from grainkg_kg.plotting.section import Cells, Extent, has_positions, section

_THUMBNAIL_INCHES, _THUMBNAIL_PIXELS, _MOST_CORNERS = 1.5, 360, 60


class Picture(NamedTuple):
    """A PNG file, and where its edges lie in µm."""

    png: bytes
    extent: Extent


def picture(microstructure: Microstructure, pixels: int) -> Picture:
    """Colour a map's grains by their direction along ND, at about this many pixels across."""
    shapes = section(microstructure, None)
    colours = maps.mean_ipf_colours(microstructure, np.eye(3)[2])[shapes.row]
    if not isinstance(shapes, Cells):
        left, right, bottom, top = shapes.view
        scale = _THUMBNAIL_INCHES / max(right - left, bottom - top)
        page = Page(None, size := ((right - left) * scale, (bottom - top) * scale), [], None, False)
        draw_plain(page.axes(0, 0, *size), shapes, colours, shapes.view, scale)
        return Picture(figure_bytes(page.figure, dpi=round(pixels / _THUMBNAIL_INCHES)), shapes.view)
    colours[shapes.row < 0] = 255
    (left, right, bottom, top), file = shapes.extent, io.BytesIO()
    scale = pixels / max(right - left, bottom - top)
    size = max(round((right - left) * scale), 1), max(round((bottom - top) * scale), 1)
    Image.fromarray(shapes.image(colours)).resize(size, Image.Resampling.NEAREST).save(file, "png", compress_level=1)
    return Picture(file.getvalue(), shapes.extent)


def thumbnail(microstructure: Microstructure) -> bytes | None:
    """Return a small PNG file of the map, or None if the grains have no positions."""
    return picture(microstructure, _THUMBNAIL_PIXELS).png if has_positions(microstructure) else None


def outline_chart(ground: Picture, corners: Sequence[float] | None, simulated: bool) -> Any:
    """Return a plotly figure of the map, in µm, on which a box or a lasso can be dragged."""
    left, right, bottom, top = ground.extent
    unseen = go.Scatter(x=[left, right], y=[top, bottom], mode="markers", opacity=0, hoverinfo="skip")
    figure = go.Figure(unseen, {"dragmode": "select", "showlegend": False, "margin": {"t": 30, "r": 5, "b": 5}})
    place = {"x": left, "y": top, "sizex": right - left, "sizey": bottom - top, "xref": "x", "yref": "y"}
    figure.add_layout_image(source=data_url(ground.png), sizing="stretch", layer="below", **place)
    if corners:
        x, y = list(corners[::2]), list(corners[1::2])
        x, y = ([x[0], x[1], x[1], x[0]], [y[0], y[0], y[1], y[1]]) if len(x) == 2 else (x, y)
        figure.add_scatter(
            x=x + x[:1], y=y + y[:1], mode="lines", line={"color": "black", "width": 3}, hoverinfo="skip"
        )
    plain = {"showgrid": False, "zeroline": False, "constrain": "domain"}
    figure.update_xaxes(title="x (µm)" + (", of a simulated map" if simulated else ""), range=[left, right], **plain)
    return figure.update_yaxes(title="y (µm)", range=[bottom, top], scaleanchor="x", **plain)


def outline_of(selection: Mapping[str, Any]) -> str | None:
    """Write what was dragged on an `outline_chart` as an outline."""
    for shape in [*selection["box"], *selection["lasso"]]:
        corners = list(zip(shape["x"], shape["y"], strict=True))
        return " ".join(f"{x:.5g},{y:.5g}" for x, y in corners[:: 1 + len(corners) // _MOST_CORNERS])
    return None
