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
from grainkg_kg.grains.textures import phase_shares
from grainkg_kg.plotting import boundaries, legends
from grainkg_kg.plotting.legends import PANEL_WIDTH, Panel
from grainkg_kg.plotting.page import FULL_WIDTH, SMALL_PT, Page, axis_names
from grainkg_kg.plotting.quantities import fixed_limits, grain_values, size_name
from grainkg_kg.plotting.section import Cells, Discs, section
from grainkg_kg.texture.ipf import ipf_colours

# Points in no grain are dark among the bright IPF colours, and light where dark colours are values.
_DARK_GAP, LIGHT_GAP, NO_VALUE = "#3d3d3d", "#dcdcdc", "#a3a3a3"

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
    """Draw an inverse pole figure map: the crystal direction along a specimen direction, as a colour.

    Parameters
    ----------
    microstructure
        The grains to draw.
    direction
        "RD" (or "ED"), "TD" or "ND".
    grain_means
        Whether to colour each grain by its mean orientation, and not each point by what was measured there.
    layer
        The slice of a 3D map, counted from 0. By default it is the middle one.
    title
        A heading for the figure.
    simulated
        Whether to mark the figure as made from simulated data.

    Returns
    -------
    figure
        The map with its boundaries, and a colour key for each phase.
    """
    if (axis := _DIRECTIONS.get(direction.strip().upper())) is None:
        raise GrainKGError(f"{direction!r} is not a specimen direction. Choose from {', '.join(_DIRECTIONS)}")
    shapes, along = section(microstructure, layer), np.eye(3)[axis]
    shown_phase = np.where(shapes.row >= 0, microstructure.phase_numbers[shapes.row], -1)
    if isinstance(shapes, Cells) and not grain_means:
        colours, note = point_ipf_colours(microstructure, shapes, along), "Colours are the points' own orientations."
        if microstructure.scan.get("filled_share"):
            note = "Measured points have their own colour, and filled gaps their grain's mean."
    else:
        colours, note = (
            mean_ipf_colours(microstructure, along)[shapes.row],
            "Colours are the grains' mean orientations.",
        )
    name = axis_names(microstructure.frame)[axis]
    keys = [legends.key_panel(phase, name) for n, phase in enumerate(microstructure.phases) if n in shown_phase]
    return lay_out_map(microstructure, shapes, colours, keys, [], [note], title, simulated, _DARK_GAP)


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
    """Draw a map coloured by any value of the grains.

    Parameters
    ----------
    microstructure
        The grains to draw.
    values
        The name of a column of the grain table, or one number for each of its rows. NaN is grey.
    label
        The label of the colour bar. By default it is made from the name of the column.
    diverging
        Whether the scale runs from blue to red, with zero in the middle.
    layer
        The slice of a 3D map, counted from 0. By default it is the middle one.
    title
        A heading for the figure.
    simulated
        Whether to mark the figure as made from simulated data.

    Returns
    -------
    figure
        The map with its boundaries and a colour bar.
    """
    shapes = section(microstructure, layer)
    numbers, label = grain_values(microstructure, values, label)
    scale = colour_scale(numbers, diverging, fixed_limits(values) if isinstance(values, str) else None)
    colours = as_bytes(np.asarray(scale.to_rgba(numbers)))[shapes.row]
    fills = [("No value", NO_VALUE)] if np.isnan(numbers[shapes.row[shapes.row >= 0]]).any() else []
    keys = [legends.colour_bar_panel(scale, label)]
    return lay_out_map(microstructure, shapes, colours, keys, fills, [], title, simulated)


def phase_map(
    microstructure: Microstructure, *, layer: int | None = None, title: str | None = None, simulated: bool = False
) -> Figure:
    """Draw a map of the phases, which IPF colours do not tell apart.

    Parameters
    ----------
    microstructure
        The grains to draw.
    layer
        The slice of a 3D map, counted from 0. By default it is the middle one.
    title
        A heading for the figure.
    simulated
        Whether to mark the figure as made from simulated data.

    Returns
    -------
    figure
        The map with its boundaries, and a legend with each phase's share of the area (in 3D, of the volume).
    """
    shapes, count = section(microstructure, layer), len(microstructure.phases)
    spectrum = colormaps["turbo"](np.linspace(0.05, 0.95, count))
    palette = to_rgba_array(list(_PHASE_COLOURS)) if count <= len(_PHASE_COLOURS) else spectrum
    fills = [
        (f"{phase.name}, {share:.1%}", to_hex(colour))
        for phase, share, colour in zip(microstructure.phases, phase_shares(microstructure), palette, strict=False)
        if share
    ]
    notes = [f"Phase shares are of the grains' {size_name(microstructure)}."]
    colours = as_bytes(palette)[microstructure.phase_numbers[shapes.row]]
    return lay_out_map(microstructure, shapes, colours, [], fills, notes, title, simulated)


def mean_ipf_colours(microstructure: Microstructure, along: Array) -> Array:
    """Return RGBA bytes for each grain's mean orientation, along a vector in specimen axes."""
    colours = np.ones((len(microstructure.grains), 4))
    for number, phase in enumerate(microstructure.phases):
        in_phase = microstructure.phase_numbers == number
        colours[in_phase, :3] = ipf_colours(microstructure.orientations[in_phase], phase, along)
    return as_bytes(colours)


def point_ipf_colours(microstructure: Microstructure, shapes: Cells | Discs, along: Array) -> Array:
    """Return RGBA bytes for each shape: a measured point's own orientation, and elsewhere its grain's mean."""
    colours = mean_ipf_colours(microstructure, along)[shapes.row]
    if isinstance(shapes, Cells) and microstructure.grain_map:
        (ebsd, _, measured), in_euler_axes = microstructure.grain_map, microstructure.frame.euler_to_specimen.T @ along
        for number, phase in enumerate(microstructure.phases):
            own = measured[shapes.points] & (ebsd.phase[shapes.points] == number)
            orientations = rotations.from_euler(ebsd.euler[shapes.points][own])
            colours[own, :3] = as_bytes(ipf_colours(orientations, phase, in_euler_axes))
    return np.asarray(colours)


def colour_scale(numbers: Array, diverging: bool = False, limits: tuple[float, float] | None = None) -> ScalarMappable:
    """Return a colour scale that spans the numbers, or the `limits`. A `diverging` one is centred on zero."""
    low, high = limits or (float(np.nanmin(numbers)), float(np.nanmax(numbers)))
    if diverging:
        high = max(-low, high) or 1.0
        low = -high
    elif high - low <= 1e-9 * abs(high):
        low, high = low - (abs(low) / 10 or 1), high + (abs(high) / 10 or 1)
    # Without the darkest ends, on which black boundaries vanish. An odd count gives zero the middle colour.
    shades = colormaps["RdBu_r" if diverging else "viridis"](np.linspace(0.1, 0.9 if diverging else 1, 255))
    return ScalarMappable(Normalize(low, high), ListedColormap(shades).with_extremes(bad=NO_VALUE))


def lay_out_map(
    microstructure: Microstructure,
    shapes: Cells | Discs,
    colours: Array,
    keys: list[Panel],
    fills: list[tuple[str, str]],
    notes: list[str],
    title: str | None,
    simulated: bool,
    gap: str | None = LIGHT_GAP,
    marks: Sequence[boundaries.Lines] = (),
) -> Figure:
    """Lay out a map with its boundaries, keys, legend and scale bar. `colours` has RGBA bytes for each shape.

    `fills` are the legend's names and colours, `gap` is any colour for points in no grain,
    and `marks` are more lines.
    """
    lines = []
    if isinstance(shapes, Cells) and microstructure.grain_map:
        absent = microstructure.grain_map.map.phase[shapes.points] == ABSENT
        if gap and np.any(empty := (shapes.row < 0) & ~absent):
            name = "Unindexed or dropped" if microstructure.scan.get("dropped_share") else "Unindexed"
            colours[empty] = as_bytes(to_rgba_array(gap))
            fills = [*fills, ("Not in the subset" if "subset" in microstructure.scan else name, gap)]
        colours[absent] = 0
        lines, colours = [*boundaries.boundary_lines(microstructure, shapes), *marks], shapes.image(colours)
    panels = list(keys)
    if lines or fills:
        panels.append(legends.legend_panel(lines, fills))
    panels.append(legends.axes_panel(microstructure.frame))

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
    notes = [*notes, shapes.note, f"{counted(len(microstructure.grains), 'grain')}."]
    if strips > 1:
        notes.insert(0, f"One map, cut into {strips} strips that follow each other from left to right.")

    page = Page(microstructure, size, notes, title, simulated)
    line_width = boundaries.line_width_pt(lines, scale, strips * width * height)
    for strip in range(strips):
        axes = page.axes(0, strip * (height + _GAP), width, height)
        paint(axes, shapes, colours)
        axes.set(xlim=(left + strip * span, left + (strip + 1) * span), ylim=(bottom, top), xticks=[], yticks=[])
        boundaries.draw_lines(axes, lines, line_width)
        if strips > 1:
            start, end = (float(f"{edge * span:.3g}") for edge in (strip, strip + 1))
            label = f"{start:,g} to {end:,g} µm"
            page.text(width, strip * (height + _GAP) + height + 0.025, label, ha="right", va="top", size=SMALL_PT - 1)
    legends.draw_scale_bar(page, 0, below - 0.11, width, scale)
    for panel, place in zip(panels, places, strict=True):
        panel.draw(page, *place)
    return page.figure


def paint(axes: Axes, shapes: Cells | Discs, colours: Array) -> None:
    """Draw cells from their picture, or discs from the RGBA bytes of each."""
    if isinstance(shapes, Cells):
        # "none" puts the cells into an SVG or PDF as they are. More of them than can be printed are averaged.
        interpolation = "none" if max(colours.shape) <= 3000 else "antialiased"
        axes.imshow(colours, extent=shapes.extent, origin="upper", aspect="auto", interpolation=interpolation)
        return
    rasterised = len(colours) > _MOST_DISCS
    discs = EllipseCollection(
        shapes.diameters, shapes.diameters, 0, units="xy", offsets=shapes.centres, offset_transform=axes.transData
    )
    discs.set(facecolor=colours / 255, edgecolor="black", linewidth=0.1 if rasterised else 0.3, rasterized=rasterised)
    axes.add_collection(discs, autolim=False)


def _in_rows(panels: Sequence[Panel], top: float) -> list[tuple[float, float]]:
    """Place the panels under the map, in four columns of even height."""
    heights, places = [top] * 4, []
    for panel in panels:
        column = int(np.argmin(heights))
        places.append((column * (FULL_WIDTH - PANEL_WIDTH) / 3, heights[column]))
        heights[column] += panel.height + _GAP
    return places


def _in_columns(panels: Sequence[Panel], x: float, tallest: float) -> list[tuple[float, float]]:
    """Place the panels beside the map, starting a new column when one is full."""
    y, places = 0.0, []
    for panel in panels:
        if y and y + panel.height > tallest + 0.8:
            x, y = x + PANEL_WIDTH + _GAP, 0.0
        places.append((x, y))
        y += panel.height + _GAP
    return places


def as_bytes(colours: Array) -> Array:
    """Convert colours that run from 0 to 1 to bytes."""
    return np.asarray(np.rint(colours * 255), np.uint8)


def fill_colours(fills: Sequence[tuple[str, str]]) -> Array:
    """Return RGBA bytes for each of a legend's names and colours."""
    return as_bytes(to_rgba_array([colour for _, colour in fills]))
