"""Several maps side by side, on one colour scale."""

import math
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.plotting import boundaries, legends, maps
from grainkg_kg.plotting.colourings import colouring
from grainkg_kg.plotting.legends import PANEL_WIDTH
from grainkg_kg.plotting.page import FULL_WIDTH, LINE, SMALL_PT, Page
from grainkg_kg.plotting.paper.layout import panel_headings
from grainkg_kg.plotting.section import Cells, Discs, Extent, section

_GAP = 0.1
_MOST_ENLARGED = 3  # beyond this ratio of sizes, the smallest map would show too few of the largest one's grains


def side_by_side(named: Mapping[str, Microstructure], by: str, simulated: bool) -> tuple[Figure, dict[str, Extent]]:
    """Draw the maps, and return the part of each that is shown. `by` is a key of `colouring_choices`.

    Unless their sizes are far apart, they are cut to the size of the smallest, and so have one magnification.
    """
    if not (microstructures := list(named.values())):
        raise GrainKGError("these grains have no positions, so there are no maps to draw")
    sections = [section(microstructure, None) for microstructure in microstructures]
    colours, views = colouring(microstructures, sections, by), _views([shapes.view for shapes in sections])
    columns = 2 if len(named) in (1, 2, 4) else 3 if len(named) <= 9 else 4
    pitch = (FULL_WIDTH + _GAP) / columns
    sizes_um = np.array([(right - left, bottom - top) for left, right, bottom, top in views])
    scales = (pitch - _GAP) / sizes_um.max(axis=1)
    headings = panel_headings(list(named), pitch - _GAP)
    frames_differ = len({microstructure.frame.map_axes for microstructure in microstructures}) > 1
    above, tallest = LINE * max(map(len, headings)) + 0.03, (sizes_um[:, 1] * scales).max()
    row = above + tallest + 0.28 + (0.7 if frames_differ else 0)
    bottom = row * math.ceil(len(named) / columns)
    keys, grey = list(colours.keys), maps.as_bytes(to_rgba_array(maps.NO_VALUE))
    if any(
        (shapes.row < 0).any() or (rgba == grey).all(1).any()
        for shapes, rgba in zip(sections, colours.shapes, strict=True)
    ):
        keys.append(legends.legend_panel([], [("No grain or no value", maps.NO_VALUE)]))
    keys += [] if frames_differ else [legends.axes_panel(microstructures[0].frame)]
    key_row = max(key.height for key in keys) + 0.05
    page = Page(None, (FULL_WIDTH, bottom + key_row * math.ceil(len(keys) / 4)), [], None, simulated)
    for n, (microstructure, shapes) in enumerate(zip(microstructures, sections, strict=True)):
        x, y, (width, height) = n % columns * pitch, n // columns * row + above, sizes_um[n] * scales[n]
        page.text(x, y - 0.03, "\n".join(headings[n]), va="bottom", size=SMALL_PT + 0.5)
        draw_plain(page.axes(x, y, width, height), shapes, colours.shapes[n], views[n], scales[n])
        legends.draw_scale_bar(page, x, y + height + 0.07, width, scales[n])
        if frames_differ:
            legends.axes_panel(microstructure.frame).draw(page, x, y + height + 0.2)
    for n, key in enumerate(keys):
        key.draw(page, n % 4 * (FULL_WIDTH - PANEL_WIDTH) / 3, bottom + n // 4 * key_row + (key_row - key.height) / 2)
    return page.figure, dict(zip(named, views, strict=True))


def draw_plain(axes: Axes, shapes: Cells | Discs, colours: Array, view: Extent, inches_per_um: float) -> None:
    """Draw a small map from the RGBA bytes of each shape, with all its boundaries black."""
    colours[shapes.row < 0] = maps.as_bytes(to_rgba_array(maps.NO_VALUE))
    maps.paint(axes, shapes, shapes.image(colours) if isinstance(shapes, Cells) else colours)
    axes.set(xlim=view[:2], ylim=view[2:], xticks=[], yticks=[])
    if isinstance(shapes, Cells):
        lines, (left, right, bottom, top) = [boundaries.Lines("", shapes.outlines()[0], "#000000")], shapes.view
        area_in2 = (right - left) * (bottom - top) * inches_per_um**2
        boundaries.draw_lines(axes, lines, min(boundaries.line_width_pt(lines, inches_per_um, area_in2), 0.3))


def _views(wholes: list[Extent]) -> list[Extent]:
    left, right, bottom, top = np.array(wholes).T
    sizes = np.array([right - left, bottom - top])
    if np.any(sizes.max(axis=1) > _MOST_ENLARGED * sizes.min(axis=1)):
        return wholes
    half_width, half_height = sizes.min(axis=1) / 2
    middles = zip((left + right) / 2, (top + bottom) / 2, strict=True)
    return [(x - half_width, x + half_width, y + half_height, y - half_height) for x, y in middles]
