"""Distributions of grain size, of misorientation, and of any value of the grains."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError, counted
from grainkg_kg.grains.microstructure import Microstructure, equivalent_diameter
from grainkg_kg.grains.sizes import counted_sizes, whole_sizes
from grainkg_kg.plotting.page import FULL_WIDTH, LINE, SMALL_PT, TYPE_PT, Page, plain, wrapped
from grainkg_kg.plotting.quantities import column_label, grain_values, significant_phases, size_name
from grainkg_kg.texture.uniform import random_misorientation_density

_WIDTH, _HEIGHT, _LEFT, _ABOVE, _BELOW = 2.7, 1.85, 0.55, 0.2, 0.38
_BLUE, _ORANGE = "#6fa8d2", "#eda95c"
_BIN_DEG = 2.5


def grain_size_histogram(
    microstructure: Microstructure, *, title: str | None = None, simulated: bool = False
) -> Figure:
    """The grains' diameters by number and by area, side by side, since their means differ."""
    m, size = microstructure, size_name(microstructure)
    if not len(sizes := counted_sizes(m)):
        raise GrainKGError("every grain touches the map's edge, and the recipe excludes those")
    diameter = equivalent_diameter(sizes, m.dimensions)
    twins = "each with its twins" if m.recipe.merge_twins else "twins counted apart"
    notes = [f"{counted(len(sizes), 'grain')}{' of every phase' * (len(m.phases) > 1)}, {twins}."]
    if cut := int(whole_sizes(m, m.recipe.merge_twins)[1].sum()):
        kept = m.recipe.edge_grains == "keep"
        notes.append(f"The map's edge cuts {cut:,} {'of them' if kept else 'more, which are left out'}.")
    page, panels = _panels(m, 2, column_label(m, "diameter_um"), notes, title, simulated)
    edges = _edges(np.append(diameter, 0))
    kinds = [
        (np.ones(len(diameter)), "Number", "Number mean", _BLUE),
        (sizes, size.capitalize(), f"{size.capitalize()}-weighted mean", _ORANGE),
    ]
    for axes, (weights, name, mean_name, colour) in zip(panels, kinds, strict=True):
        _bars(axes, diameter, weights, edges, name, colour)
        _mean(axes, diameter, weights, mean_name, " µm")
    return page.figure


def histogram(
    microstructure: Microstructure,
    column: str | ArrayLike,
    label: str | None = None,
    *,
    title: str | None = None,
    simulated: bool = False,
) -> Figure:
    """A column of the grain table, or one number for each of its rows, weighted by area or volume."""
    values, label = grain_values(microstructure, column, label)
    known, size = ~np.isnan(values), size_name(microstructure).capitalize()
    notes = [
        f"{counted(int(known.sum()), 'grain')}{'' if known.all() else f'; {np.sum(~known):,} more with no value'}."
    ]
    page, (axes,) = _panels(microstructure, 1, label, notes, title, simulated)
    values, weights = values[known], microstructure.size_fractions[known]
    _bars(axes, values, weights, _edges(values), size, _BLUE)
    _mean(axes, values, weights, f"{size}-weighted mean", "")
    return page.figure


def misorientation_histogram(
    microstructure: Microstructure, *, title: str | None = None, simulated: bool = False
) -> Figure:
    """The disorientation across the boundaries within each significant phase, beside that of a random texture."""
    m = microstructure
    angle, contact = (m.boundaries[name].to_numpy() for name in ("misorientation_deg", m.measures.contact))
    phase = np.where(np.isnan(angle), -1, m.phase_numbers[m.pairs[0]])
    present = [int(number) for number in np.unique(phase[phase >= 0])]
    if not present:
        raise GrainKGError("no two grains of one phase touch, so there are no misorientations")
    shown = [number for number in significant_phases(m) if number in present] or present
    name = "Boundary length" if m.dimensions == 2 else "Boundary area"
    if np.isnan(contact).any():
        name, contact = "Number", np.ones(len(contact))
    notes = [f"Between the mean orientations of touching grains of one phase, in bins of {_BIN_DEG:g}°."]
    page, panels = _panels(m, len(shown), "Misorientation angle (°)", notes, title, simulated)
    angles = np.linspace(0, 180, 721)
    for axes, number in zip(panels, shown, strict=True):
        own, random = phase == number, random_misorientation_density(m.phases[number], angles)
        end = min(5 * np.ceil((angles[random > 0].max() + 0.5) / 5), 180)
        _bars(axes, angle[own], contact[own], np.arange(0, end + 1, _BIN_DEG), name, _BLUE, "Measured")
        axes.plot(angles, 100 * _BIN_DEG * random, color="black", linewidth=1, label="Random texture", scalex=False)
        axes.set_xticks(np.arange(0, end + 1, 10 if end < 80 else 15 if end < 125 else 30))
        heading = " ".join(wrapped(m.phases[number].name, _WIDTH - 0.9, TYPE_PT, most=1))
        axes.set_title(f"{heading}, {counted(int(own.sum()), 'pair')}", **plain(loc="left", pad=4))
        _legend(axes)
    return page.figure


def _panels(
    m: Microstructure, count: int, label: str, notes: list[str], title: str | None, simulated: bool
) -> tuple[Page, list[Axes]]:
    lines = wrapped(label, _WIDTH, TYPE_PT)
    down = _ABOVE + _HEIGHT + _BELOW + LINE * max(len(lines) - 1, 0)
    size = (FULL_WIDTH / 2 * min(count, 2), down * -(-count // 2))
    page = Page(m, size, notes, title, simulated)
    panels = [page.axes(_LEFT + n % 2 * FULL_WIDTH / 2, _ABOVE + n // 2 * down, _WIDTH, _HEIGHT) for n in range(count)]
    for axes in panels:
        axes.set_xlabel("\n".join(lines), **plain())
        axes.spines[["top", "right"]].set_visible(False)
    return page, panels


def _edges(values: Array) -> Array:
    """Round bin edges, more of them for more grains. Small whole numbers get a bin each."""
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
    axes.set_ylabel(f"{name} fraction (%)", **plain())


def _mean(axes: Axes, values: Array, weights: Array, name: str, unit: str) -> None:
    mean = float(np.average(values, weights=weights))
    text = f"{mean:,.0f}" if abs(mean) >= 100 else f"{mean:#.3g}"
    axes.axvline(mean, ymax=0.86, color="black", linewidth=0.9, linestyle="--", label=f"{name}, {text}{unit}")
    _legend(axes)


def _legend(axes: Axes) -> None:
    axes.set_ylim(0, 1.2 * axes.dataLim.y1)  # room above the tallest bar
    axes.legend(loc="upper center", ncols=2, fontsize=SMALL_PT, frameon=False, borderaxespad=0.1)
