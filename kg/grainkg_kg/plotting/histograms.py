"""Distributions of grain size, of misorientation, and of any value of the grains."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError, counted
from grainkg_kg.grains.microstructure import Microstructure, equivalent_diameter
from grainkg_kg.grains.sizes import counted_sizes, sizes_and_edge_flags
from grainkg_kg.plotting.page import FULL_WIDTH, LINE, SMALL_PT, TYPE_PT, Page, shorten_text, text_style, wrap_text
from grainkg_kg.plotting.quantities import column_label, fixed_limits, grain_values, significant_phases, size_name
from grainkg_kg.texture.uniform import random_misorientation_density

_WIDTH, _HEIGHT, _LEFT, _ABOVE, _BELOW = 2.7, 1.85, 0.55, 0.2, 0.38
_BLUE, _ORANGE = "#6fa8d2", "#eda95c"
_BIN_DEG = 2.5


def grain_size_histogram(
    microstructure: Microstructure, *, title: str | None = None, simulated: bool = False
) -> Figure:
    """Draw the distribution of grain diameter, weighted by number and by area.

    A diameter, in µm, is that of the circle of equal area, or in 3D the sphere of equal volume. The recipe's
    `merge_twins` and `edge_grains` say which grains count.

    Parameters
    ----------
    microstructure
        The grains to draw.
    title
        A heading for the figure.
    simulated
        Whether to mark the figure as made from simulated data.

    Returns
    -------
    figure
        The two histograms side by side, each with its mean.
    """
    size = size_name(microstructure).capitalize()
    if not len(sizes := counted_sizes(microstructure)):
        raise GrainKGError("every grain touches the map's edge, and the recipe excludes those")
    diameter = equivalent_diameter(sizes, microstructure.dimensions)
    twins = "each with its twins" if microstructure.recipe.merge_twins else "twins counted apart"
    phases = " of every phase" if len(microstructure.phases) > 1 else ""
    notes = [f"{counted(len(sizes), 'grain')}{phases}, {twins}."]
    if cut := int(sizes_and_edge_flags(microstructure, microstructure.recipe.merge_twins)[1].sum()):
        kept = microstructure.recipe.edge_grains == "keep"
        notes.append(f"The map's edge cuts {cut:,} {'of them' if kept else 'more, which are left out'}.")
    label = column_label(microstructure, "diameter_um")
    page, panels = _panels(microstructure, 2, label, notes, title, simulated)
    edges = bin_edges(np.append(diameter, 0))
    kinds = [
        (np.ones(len(diameter)), "Number", "Number mean", _BLUE),
        (sizes, size, f"{size}-weighted mean", _ORANGE),
    ]
    for axes, (weights, name, mean_name, colour) in zip(panels, kinds, strict=True):
        _bars(axes, diameter, weights, edges, name, colour)
        _mark_mean(axes, diameter, weights, mean_name, " µm")
    return page.figure


def histogram(
    microstructure: Microstructure,
    column: str | ArrayLike,
    label: str | None = None,
    *,
    title: str | None = None,
    simulated: bool = False,
) -> Figure:
    """Draw the distribution of any value of the grains, weighted by area (in 3D, by volume).

    Parameters
    ----------
    microstructure
        The grains to draw.
    column
        The name of a column of the grain table, or one number for each of its rows. NaN is left out.
    label
        The label of the x axis. By default it is made from the name of the column.
    title
        A heading for the figure.
    simulated
        Whether to mark the figure as made from simulated data.

    Returns
    -------
    figure
        The histogram, with its mean.
    """
    values, label = grain_values(microstructure, column, label)
    known = ~np.isnan(values)
    missing = "" if known.all() else f"; {np.sum(~known):,} more with no value"
    notes = [f"{counted(int(known.sum()), 'grain')}{missing}."]
    limits = fixed_limits(column) if isinstance(column, str) else None
    edges = np.linspace(*limits, 21) if limits else bin_edges(values[known])
    weights = microstructure.size_fractions[known]
    return value_histogram(microstructure, values[known], weights, edges, label, notes, title, simulated)


def value_histogram(
    microstructure: Microstructure,
    values: Array,
    sizes: Array | None,
    edges: Array,
    label: str,
    notes: list[str],
    title: str | None,
    simulated: bool,
) -> Figure:
    """Draw the distribution of values of grains with these `sizes`, or else of points, with its mean."""
    page, (axes,) = _panels(microstructure, 1, label, notes, title, simulated)
    size, weights = size_name(microstructure).capitalize(), np.ones(len(values)) if sizes is None else sizes
    _bars(axes, values, weights, edges, size, _BLUE)
    _mark_mean(axes, values, weights, "Mean" if sizes is None else f"{size}-weighted mean", "")
    return page.figure


def misorientation_histogram(
    microstructure: Microstructure, *, title: str | None = None, simulated: bool = False
) -> Figure:
    """Draw the distribution of disorientation between touching grains, weighted by boundary length.

    Parameters
    ----------
    microstructure
        The grains to draw.
    title
        A heading for the figure.
    simulated
        Whether to mark the figure as made from simulated data.

    Returns
    -------
    figure
        A panel for each phase with 5% of the area or more, in bins of 2.5°, with the curve of a random texture.
    """
    angle = microstructure.boundary_columns["misorientation_deg"]
    contact = microstructure.boundary_columns[microstructure.measures.contact]
    phase = np.where(np.isnan(angle), -1, microstructure.phase_numbers[microstructure.pairs[0]])
    present = [int(number) for number in np.unique(phase[phase >= 0])]
    if not present:
        raise GrainKGError("no two grains of one phase touch, so there are no misorientations")
    shown = [number for number in significant_phases(microstructure) if number in present] or present
    name = "Boundary length" if microstructure.dimensions == 2 else "Boundary area"
    if np.isnan(contact).any():
        name, contact = "Number", np.ones(len(contact))
    notes = [f"Between the mean orientations of touching grains of one phase, in bins of {_BIN_DEG:g}°."]
    page, panels = _panels(microstructure, len(shown), "Misorientation angle (°)", notes, title, simulated)
    angles = np.linspace(0, 180, 721)
    for axes, number in zip(panels, shown, strict=True):
        in_phase, random = phase == number, random_misorientation_density(microstructure.phases[number], angles)
        end = min(5 * np.ceil((angles[random > 0].max() + 0.5) / 5), 180)
        _bars(axes, angle[in_phase], contact[in_phase], np.arange(0, end + 1, _BIN_DEG), name, _BLUE, "Measured")
        axes.plot(angles, 100 * _BIN_DEG * random, color="black", linewidth=1, label="Random texture", scalex=False)
        axes.set_xticks(np.arange(0, end + 1, 10 if end < 80 else 15 if end < 125 else 30))
        heading = shorten_text(microstructure.phases[number].name, _WIDTH - 0.9)
        axes.set_title(f"{heading}, {counted(int(in_phase.sum()), 'pair')}", **text_style(loc="left", pad=4))
        _draw_legend(axes)
    return page.figure


def _panels(
    microstructure: Microstructure, count: int, label: str, notes: list[str], title: str | None, simulated: bool
) -> tuple[Page, list[Axes]]:
    lines = wrap_text(label, _WIDTH, TYPE_PT)
    row_height = _ABOVE + _HEIGHT + _BELOW + LINE * max(len(lines) - 1, 0)
    size = (FULL_WIDTH / 2 * min(count, 2), row_height * math.ceil(count / 2))
    page = Page(microstructure, size, notes, title, simulated)
    corners = [(_LEFT + n % 2 * FULL_WIDTH / 2, _ABOVE + n // 2 * row_height) for n in range(count)]
    panels = [page.axes(x, y, _WIDTH, _HEIGHT) for x, y in corners]
    for axes in panels:
        axes.set_xlabel("\n".join(lines), **text_style())
        axes.spines[["top", "right"]].set_visible(False)
    return page, panels


def bin_edges(values: Array) -> Array:
    """Return round bin edges, more of them for more grains. Small whole numbers get a bin each."""
    low, high = values.min(), values.max()
    if np.all(values == np.rint(values)) and high - low <= 40:
        return np.arange(low - 0.5, high + 1)
    if high - low <= 1e-9 * abs(high):
        low, high = low - abs(low) / 10, high + abs(high) / 10
    bins = int(np.clip(4 * np.cbrt(len(values)), 10, 40))
    return np.asarray(MaxNLocator(bins, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high))


def _bars(axes: Axes, values: Array, weights: Array, edges: Array, name: str, colour: str, label: str = "") -> None:
    shares = 100 * np.histogram(np.clip(values, edges[0], edges[-1]), edges, weights=weights)[0] / weights.sum()
    axes.bar(edges[:-1], shares, np.diff(edges), align="edge", color=colour, ec="0.15", lw=0.4, label=label)
    axes.set_xlim(edges[0], edges[-1])
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=bool(edges[-1] - edges[0] >= 2)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.set_ylabel(f"{name} fraction (%)", **text_style())


def _mark_mean(axes: Axes, values: Array, weights: Array, name: str, unit: str) -> None:
    mean = float(np.average(values, weights=weights))
    text = f"{mean:,.0f}" if abs(mean) >= 100 else f"{mean:#.3g}"
    axes.axvline(mean, ymax=0.86, color="black", linewidth=0.9, linestyle="--", label=f"{name}, {text}{unit}")
    _draw_legend(axes)


def _draw_legend(axes: Axes) -> None:
    axes.set_ylim(0, 1.2 * axes.dataLim.y1)  # room above the tallest bar
    axes.legend(loc="upper center", ncols=2, fontsize=SMALL_PT, frameon=False, borderaxespad=0.1)
