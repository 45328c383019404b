"""Figures of several samples: thumbnails, maps on one scale, and grain size by condition."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError
from grainkg_kg.grains.microstructure import Microstructure, equivalent_diameter
from grainkg_kg.grains.sizes import counted_sizes
from grainkg_kg.plotting import boundaries, legends, maps
from grainkg_kg.plotting.colourings import colouring
from grainkg_kg.plotting.legends import PANEL_WIDTH
from grainkg_kg.plotting.page import FULL_WIDTH, SMALL_PT, Page, shorten_text
from grainkg_kg.plotting.plots import PALETTE, legend, plot
from grainkg_kg.plotting.section import Cells, Discs, section

MOST_SIDE_BY_SIDE = 6

_THUMBNAIL, _GAP = 1.5, 0.12
_MOST_OUTLINED = 1500  # grains, beyond which outlines would blacken a small map


def thumbnail(microstructure: Microstructure) -> Figure:
    """Draw a small map of the grains' orientations along ND, with a scale bar."""
    shapes, page = section(microstructure, None), Page(None, (_THUMBNAIL, _THUMBNAIL + 0.02), [], None, False)
    width, height = _size_um(shapes)
    scale = _THUMBNAIL / max(width, height)
    _draw(page.axes(0, 0, width * scale, height * scale), shapes, maps.mean_ipf_colours(microstructure, np.eye(3)[2]))
    legends.draw_scale_bar(page, 0, _THUMBNAIL + 0.1, _THUMBNAIL, scale)
    return page.figure


def side_by_side(named: Mapping[str, Microstructure], by: str, simulated: bool) -> Figure:
    """Draw maps at one magnification and on one colour scale. `by` is a key of `colouring_choices`."""
    if not (microstructures := list(named.values())):
        raise GrainKGError("these grains have no positions, so there are no maps to draw")
    sections = [section(microstructure, None) for microstructure in microstructures]
    colours = colouring(microstructures, by)
    columns = 2 if len(named) in (1, 2, 4) else 3
    column_width, sizes = (FULL_WIDTH - PANEL_WIDTH) / columns, np.array([_size_um(shapes) for shapes in sections])
    scale = (column_width - _GAP) / sizes.max()
    row_height = sizes[:, 1].max() * scale + 0.3
    bottom = row_height * math.ceil(len(named) / columns)
    notes = ["All maps have the same magnification and the same colour scale, with one colour for each grain."]
    height = max(bottom + 0.1, sum(key.height for key in colours.keys) + 0.2)
    page = Page(None, (FULL_WIDTH, height), notes, None, simulated)
    for n, name in enumerate(named):
        x, y = n % columns * column_width, n // columns * row_height
        page.text(x, y + 0.13, shorten_text(name, column_width - _GAP), size=SMALL_PT)
        _draw(page.axes(x, y + 0.18, *(sizes[n] * scale)), sections[n], colours.grains[n])
    legends.draw_scale_bar(page, 0, bottom, 2 * column_width, scale)
    top = 0.18
    for key in colours.keys:
        key.draw(page, FULL_WIDTH - PANEL_WIDTH, top)
        top += key.height
    return page.figure


def size_distributions(conditions: Mapping[str, Sequence[Microstructure]], simulated: bool) -> Figure:
    """Draw each condition's cumulative distribution of grain diameter, weighted by area."""
    notes = ["The grains of all maps of a condition together. In 3D, read volume for area."]
    page, axes = plot("Equivalent diameter (µm)", "Area in smaller grains (%)", notes, "Grain size", simulated)
    for (name, fields), colour in zip(conditions.items(), PALETTE, strict=False):
        sizes = np.concatenate([counted_sizes(field) for field in fields])
        diameters = np.concatenate([equivalent_diameter(counted_sizes(field), field.dimensions) for field in fields])
        order = np.argsort(diameters)
        axes.plot(diameters[order], 100 * sizes[order].cumsum() / sizes.sum(), color=colour, lw=1.3, gid=name)
    axes.set(xlim=(0, None), ylim=(0, 102))
    legend(axes, "lower right")
    return page.figure


def _size_um(shapes: Cells | Discs) -> tuple[float, float]:
    left, right, bottom, top = shapes.view
    return right - left, bottom - top


def _draw(axes: Axes, shapes: Cells | Discs, grain_colours: Array) -> None:
    colours, (left, right, bottom, top) = grain_colours[shapes.row], shapes.view
    colours[shapes.row < 0] = maps.as_bytes(to_rgba_array(maps.NO_VALUE))
    maps.paint(axes, shapes, shapes.image(colours) if isinstance(shapes, Cells) else colours)
    axes.set(xlim=(left, right), ylim=(bottom, top), xticks=[], yticks=[])
    if isinstance(shapes, Cells) and len(grain_colours) <= _MOST_OUTLINED:
        boundaries.draw_lines(axes, [boundaries.Lines("", shapes.outlines()[0], "#000000")], 0.25)
