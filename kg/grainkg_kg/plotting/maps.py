"""Maps coloured by orientation, by phase or by any value of the grains."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import EllipseCollection
from matplotlib.colors import ListedColormap, Normalize, to_hex, to_rgba_array
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import rotations
from grainkg_kg.ebsd.map import ABSENT
from grainkg_kg.errors import GrainKGError, counted
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.plotting import boundaries, legends
from grainkg_kg.plotting.legends import PANEL_WIDTH, Panel
from grainkg_kg.plotting.page import FULL_WIDTH, SMALL_PT, Page, axis_names
from grainkg_kg.plotting.quantities import grain_values, size_name
from grainkg_kg.plotting.section import Cells, Discs, section
from grainkg_kg.texture.ipf import ipf_colours
from grainkg_kg.texture.poles import phase_shares

# Points in no grain are dark among the bright IPF colours, and light where dark colours are values.
DARK_GAP, LIGHT_GAP, NO_VALUE = "#3d3d3d", "#dcdcdc", "#a3a3a3"

_DIRECTIONS = {"RD": 0, "ED": 0, "TD": 1, "ND": 2}
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_PHASE_COLOURS = ("#56b4e9", "#e69f00", "#009e73", "#f0e442", "#cc79a7", "#0072b2", "#d55e00")
_TALLEST, _GAP, _SCALE_BAR = 5.2, 0.18, 0.2
_MOST_DISCS = 3000


def ipf_map(
    microstructure: Microstructure,
    direction: str = "ND",
    *,
    grain_means: bool = False,
    layer: int | None = None,
    title: str | None = None,
    simulated: bool = False,
) -> Figure:
    """The crystal direction along RD (or ED), TD or ND, at each point or with `grain_means` in each grain."""
    if (axis := _DIRECTIONS.get(direction.strip().upper())) is None:
        raise GrainKGError(f"{direction!r} is not a specimen direction. Choose from {', '.join(_DIRECTIONS)}")
    m, shapes, along = microstructure, section(microstructure, layer), np.eye(3)[axis]
    colours, shown = mean_ipf_colours(m, along)[shapes.row], np.where(shapes.row >= 0, m.phase_numbers[shapes.row], -1)
    note = "Colours are the grains' mean orientations."
    if isinstance(shapes, Cells) and m.grain_map and not grain_means:
        ebsd, note = m.grain_map.map, "Colours are the points' own orientations."
        if m.scan.get("filled_share"):
            note = "Indexed points have their own colour, and filled gaps their grain's mean."
        for number, phase in enumerate(m.phases):
            measured = (shown == number) & (ebsd.phase[shapes.points] == number)
            own = rotations.from_euler(ebsd.euler[shapes.points][measured])
            colours[measured, :3] = as_bytes(ipf_colours(own, phase, m.frame.euler_to_specimen.T @ along))
    name = axis_names(m.frame)[axis]
    keys = [legends.key_panel(phase, name) for number, phase in enumerate(m.phases) if np.any(shown == number)]
    return laid_out(m, shapes, colours, keys, [], [note], title, simulated, DARK_GAP)


def grain_map(
    microstructure: Microstructure,
    values: str | ArrayLike,
    label: str | None = None,
    *,
    diverging: bool = False,
    layer: int | None = None,
    title: str | None = None,
    simulated: bool = False,
) -> Figure:
    """A column of the grain table, or one number for each of its rows. A `diverging` scale is centred on zero."""
    shapes = section(microstructure, layer)
    numbers, label = grain_values(microstructure, values, label)
    scale = colour_scale(numbers, diverging)
    colours = as_bytes(np.asarray(scale.to_rgba(numbers)))[shapes.row]
    fills = [("No value", NO_VALUE)] if np.isnan(numbers[shapes.row[shapes.row >= 0]]).any() else []
    return laid_out(
        microstructure, shapes, colours, [legends.colour_bar_panel(scale, label)], fills, [], title, simulated
    )


def phase_map(
    microstructure: Microstructure, *, layer: int | None = None, title: str | None = None, simulated: bool = False
) -> Figure:
    """Each grain's phase, which IPF colours do not show."""
    m, shapes, count = microstructure, section(microstructure, layer), len(microstructure.phases)
    many = colormaps["turbo"](np.linspace(0.05, 0.95, count))
    palette = to_rgba_array(list(_PHASE_COLOURS)) if count <= len(_PHASE_COLOURS) else many
    fills = [
        (f"{phase.name}, {share:.1%}", to_hex(colour))
        for phase, share, colour in zip(m.phases, phase_shares(m), palette, strict=False)
        if share
    ]
    notes = [f"Phase shares are of the grains' {size_name(m)}."]
    return laid_out(m, shapes, as_bytes(palette)[m.phase_numbers[shapes.row]], [], fills, notes, title, simulated)


def mean_ipf_colours(m: Microstructure, along: Array) -> Array:
    """RGBA bytes for each grain."""
    colours = np.ones((len(m.grains), 4))
    for number, phase in enumerate(m.phases):
        colours[m.phase_numbers == number, :3] = ipf_colours(m.orientations[m.phase_numbers == number], phase, along)
    return as_bytes(colours)


def colour_scale(numbers: Array, diverging: bool = False) -> ScalarMappable:
    low, high = float(np.nanmin(numbers)), float(np.nanmax(numbers))
    if diverging:
        high = max(-low, high) or 1.0
        low = -high
    elif high - low <= 1e-9 * abs(high):
        low, high = low - (abs(low) / 10 or 1), high + (abs(high) / 10 or 1)
    # Without the darkest ends, on which black boundaries vanish. An odd count gives zero the middle colour.
    shades = colormaps["RdBu_r" if diverging else "viridis"](np.linspace(0.1, 0.9 if diverging else 1, 255))
    return ScalarMappable(Normalize(low, high), ListedColormap(shades).with_extremes(bad=NO_VALUE))


def laid_out(
    m: Microstructure,
    shapes: Cells | Discs,
    colours: Array,
    keys: list[Panel],
    fills: list[tuple[str, str]],
    notes: list[str],
    title: str | None,
    simulated: bool,
    gap: str = LIGHT_GAP,
    marks: Sequence[boundaries.Lines] = (),
) -> Figure:
    lines = []
    if isinstance(shapes, Cells) and m.grain_map:
        absent = m.grain_map.map.phase[shapes.points] == ABSENT
        colours[shapes.row < 0], colours[absent] = as_bytes(to_rgba_array(gap)), 0
        if np.any((shapes.row < 0) & ~absent):
            fills = [*fills, ("Unindexed or dropped" if m.scan.get("dropped_share") else "Unindexed", gap)]
        lines, colours = [*boundaries.boundary_lines(m, shapes), *marks], shapes.image(colours)
    panels = [*keys, *[legends.legend_panel(lines, fills)] * bool(lines or fills), legends.axes_panel(m.frame)]

    left, right, bottom, top = shapes.view
    aspect = (right - left) / (bottom - top)
    strips = int(np.clip(np.sqrt(aspect / 2.5), 1, 8))  # a long map is folded like lines of text
    span, wide = (right - left) / strips, aspect > 1.7
    scale = min((FULL_WIDTH if wide else FULL_WIDTH - PANEL_WIDTH - _GAP) / span, _TALLEST / (bottom - top))
    width, height = span * scale, (bottom - top) * scale
    below = strips * (height + _GAP) - _GAP + _SCALE_BAR
    places = _in_rows(panels, below + 0.1) if wide else _in_columns(panels, max(width, 1.2) + _GAP, max(below, 4.6))
    size = (
        max(width, *(x + PANEL_WIDTH for x, _ in places)),
        max(below, *(y + panel.height for (_, y), panel in zip(places, panels, strict=True))),
    )
    notes = [*notes, shapes.note, f"{counted(len(m.grains), 'grain')}."]
    if strips > 1:
        notes.insert(0, f"One map, cut into {strips} strips that follow each other from left to right.")

    page = Page(m, size, notes, title, simulated)
    line_width = boundaries.line_width_pt(lines, scale, strips * width * height)
    for strip in range(strips):
        axes = page.axes(0, strip * (height + _GAP), width, height)
        paint(axes, shapes, colours)
        axes.set(xlim=(left + strip * span, left + (strip + 1) * span), ylim=(bottom, top), xticks=[], yticks=[])
        boundaries.draw_lines(axes, lines, line_width)
        if strips > 1:
            start, end = (float(f"{edge * span:.3g}") for edge in (strip, strip + 1))
            reach = f"{start:,g} to {end:,g} µm"
            page.text(width, strip * (height + _GAP) + height + 0.025, reach, ha="right", va="top", size=SMALL_PT - 1)
    legends.draw_scale_bar(page, 0, below - 0.11, width, scale)
    for panel, place in zip(panels, places, strict=True):
        panel.draw(page, *place)
    return page.figure


def paint(axes: Axes, shapes: Cells | Discs, colours: Array) -> None:
    if isinstance(shapes, Cells):
        # "none" puts the cells into an SVG or PDF as they are. More of them than can be printed are averaged.
        interpolation = "none" if max(colours.shape) <= 3000 else "antialiased"
        axes.imshow(colours, extent=shapes.extent, origin="upper", aspect="auto", interpolation=interpolation)
        return
    many = len(colours) > _MOST_DISCS
    discs = EllipseCollection(
        shapes.diameters, shapes.diameters, 0, units="xy", offsets=shapes.centres, offset_transform=axes.transData
    )
    discs.set(facecolor=colours / 255, edgecolor="black", linewidth=0.1 if many else 0.3, rasterized=many)
    axes.add_collection(discs, autolim=False)


def _in_rows(panels: Sequence[Panel], top: float) -> list[tuple[float, float]]:
    """Panels under the map, in columns of even height."""
    heights, places = [top] * 4, []
    for panel in panels:
        column = int(np.argmin(heights))
        places.append((column * (FULL_WIDTH - PANEL_WIDTH) / 3, heights[column]))
        heights[column] += panel.height + _GAP
    return places


def _in_columns(panels: Sequence[Panel], x: float, tallest: float) -> list[tuple[float, float]]:
    y, places = 0.0, []
    for panel in panels:
        if y and y + panel.height > tallest + 0.8:
            x, y = x + PANEL_WIDTH + _GAP, 0.0
        places.append((x, y))
        y += panel.height + _GAP
    return places


def as_bytes(colours: Array) -> Array:
    return np.asarray(np.rint(colours * 255), np.uint8)
