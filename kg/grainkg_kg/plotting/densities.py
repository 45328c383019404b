"""Pole figures, inverse pole figures and ODF sections of one sample or of several, all on one colour scale."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Patch, Polygon, Rectangle
from matplotlib.ticker import MaxNLocator

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import symmetry
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.crystal.structure import cubic_structure
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.grains.textures import odf
from grainkg_kg.plotting.page import (
    FULL_WIDTH,
    SMALL_PT,
    TYPE_PT,
    Page,
    axis_names,
    miller_formula,
    text_style,
    wrap_text,
)
from grainkg_kg.texture.harmonics import axis_fold
from grainkg_kg.texture.ipf import ipf_key
from grainkg_kg.texture.odf import ODF
from grainkg_kg.texture.poles import PoleDensity

_LEFT, _BAR, _GAP, _MOST_ACROSS = 0.3, 0.6, 0.26, 6


class Density(NamedTuple):
    """One panel: densities in mrd on a grid of its two `coordinates`. `frame` draws and returns its outline."""

    label: str  # which may hold a formula
    name: str
    coordinates: dict[str, Array]
    mrd: Array
    inside: Array
    highest: float
    frame: Callable[[Axes, bool], Patch]  # with its labels, if the flag is true

    def table(self) -> pd.DataFrame:
        """Return the values that are shown."""
        columns = {
            name: values[self.inside].round(4) for name, values in (self.coordinates | {"mrd": self.mrd}).items()
        }
        return pd.DataFrame({"panel": self.name, **columns})


def pole_panel(density: PoleDensity, names: Sequence[str], cells: int) -> Density:
    """Return a pole figure in equal-area projection, seen from ND with RD upwards, on about `cells`² values."""
    # The square's corners reach into the lower hemisphere, so that contours run on to the rim and are cut there.
    right, up = np.meshgrid(*[np.linspace(-1, 1, cells // 2 * 2 + 1)] * 2)
    squared = right**2 + up**2
    stretch = np.sqrt(np.maximum(2 - squared, 0))
    values = density.at(np.stack([up * stretch, -right * stretch, 1 - squared], -1))

    def frame(axes: Axes, labelled: bool) -> Patch:
        axes.plot([0, 0, np.nan, -1, 1], [-1, 1, np.nan, 0, 0], color="black", linewidth=0.3, alpha=0.4)
        axes.set(xlim=(-1, 1), ylim=(-1, 1))
        axes.set_axis_off()
        if labelled:
            axes.text(0, 1.03, names[0], **text_style(ha="center", va="bottom", size=SMALL_PT))
            axes.text(-1.04, 0, names[1], **text_style(ha="right", va="center_baseline", size=SMALL_PT))
        return axes.add_patch(Circle((0, 0), 1, fill=False, ec="black", lw=0.8, clip_on=False, zorder=3))

    label = "{" + miller_formula(density.indices) + "}"
    return Density(label, density.pole, {"right": right, "up": up}, values, squared <= 1, density.max_mrd, frame)


def inverse_pole_panels(distribution: ODF, names: Sequence[str]) -> list[Density]:
    """Return the inverse pole figures of the three specimen axes, in stereographic projection."""
    key = ipf_key(distribution.phase)
    low, high = key.outline.min(0), key.outline.max(0)
    right, up = np.meshgrid(*np.linspace(low, high, 45).T)
    inside = Polygon(key.outline).get_path().contains_points(np.c_[right.ravel(), up.ravel()], radius=1e-3)
    inside = inside.reshape(right.shape)

    def frame(axes: Axes, labelled: bool) -> Patch:
        axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
        axes.set_axis_off()
        for indices, (x, y) in key.corners.items() if labelled else ():
            is_low = y < low[1] + 0.02 * (high - low)[1]
            side = "right" if is_low and x > (low[0] + high[0]) / 2 else "center"
            style = text_style(size=SMALL_PT - 1, ha=side, va="top" if is_low else "bottom", parse_math=True)
            text = f"[{miller_formula(indices)}]"
            axes.annotate(text, (x, y), (0, -2 if is_low else 1), textcoords="offset points", **style)
        return axes.add_patch(Polygon(key.outline, fill=False, ec="black", lw=0.8, clip_on=False, zorder=3))

    panels = []
    for name, axis in zip(names, np.eye(3), strict=True):
        values = distribution.inverse_pole_density(axis, key.directions(right, up))
        on_outline = distribution.inverse_pole_density(axis, key.directions(*key.outline.T))
        highest = max(values[inside].max(), on_outline.max())
        panels.append(Density(name, name, {"right": right, "up": up}, values, inside, highest, frame))
    return panels


def section_panels(distribution: ODF, sections_deg: Sequence[float] | None = None) -> list[Density]:
    """Return sections of the ODF at constant φ2, with the symmetry of a rolled sheet imposed."""
    angles, sheet = np.linspace(0, 90, 37), distribution.orthorhombic()
    coordinates = dict(zip(("phi1_deg", "Phi_deg"), np.meshgrid(angles, angles), strict=True))

    def frame(axes: Axes, labelled: bool) -> Patch:
        ticks = [0, 45, 90]
        axes.set(xlim=(0, 90), ylim=(90, 0), xticks=ticks, yticks=ticks)
        axes.tick_params(labelsize=SMALL_PT - 1, labeltop=labelled, labelleft=labelled, labelbottom=False, pad=1)
        axes.tick_params(top=True, bottom=False, length=1.5)
        if labelled:
            axes.set_xticklabels(["0", "φ1", "90°"])
            axes.set_yticklabels(["0", "Φ", "90°"])
        return axes.add_patch(Rectangle((0, 0), 90, 90, fill=False, lw=0))

    panels = []
    for phi2 in usual_sections_deg(distribution.phase) if sections_deg is None else sections_deg:
        values, name = sheet.section(phi2, angles, angles), f"φ2 = {phi2:g}°"
        panels.append(Density(name, name, coordinates, values, values >= 0, values.max(), frame))
    return panels


def usual_sections_deg(phase: Phase) -> list[float]:
    """Return the φ2 of the sections that papers show."""
    if phase.laue in symmetry.CUBIC:
        return [0, 45] if cubic_structure(phase) == "bcc" else [0, 45, 65]
    return [0, 30] if phase.laue == "6/mmm" else [360 / axis_fold(phase) * part / 4 for part in range(4)]


def density_scale(highest: float) -> tuple[Array, ScalarMappable]:
    """Return round levels from 0 to beyond the highest density, and their colours."""
    levels = np.asarray(MaxNLocator(15, steps=[1, 2, 5, 10]).tick_values(0, highest))
    palette = ListedColormap([(1, 1, 1, 1), *colormaps["magma_r"](np.linspace(0.02, 0.85, len(levels) - 2))])
    return levels, ScalarMappable(BoundaryNorm(levels, palette.N), palette)


def draw_density(axes: Axes, density: Density, levels: Array, scale: ScalarMappable, labelled: bool = True) -> None:
    """Draw a panel's contours inside its outline."""
    grid, values = list(density.coordinates.values()), np.minimum(density.mrd, levels[-1])
    drawn = [axes.contourf(*grid, values, levels, cmap=scale.cmap, norm=scale.norm)]
    if len(crossed := levels[(levels > values.min()) & (levels < values.max())]):
        drawn.append(axes.contour(*grid, values, crossed, colors="black", linewidths=0.25, alpha=0.45))
    outline = density.frame(axes, labelled)
    for contours in drawn:
        contours.set_clip_path(outline)


def draw_density_bar(
    page: Page, box: tuple[float, float, float, float], levels: Array, scale: ScalarMappable, label: str
) -> None:
    """Add the colour bar of some densities."""
    ticks = levels[::2] if len(levels) > 11 else levels
    page.colour_bar(scale, box, label, ticks=ticks, format="{x:g}").minorticks_off()


def density_grid(
    named: Mapping[str, Sequence[Density]],
    label: str,
    make_page: Callable[..., Page],
    notes: Mapping[str, str] | None = None,
) -> Figure:
    """Lay out the same panels of several samples, with a column for each. `make_page` takes the size.

    `notes` has a line to go under each name.
    """
    rows = list(named.values())
    if not notes:  # the panels of one sample stand side by side
        return _grid([(panel.label, [panel]) for panel in rows[0]], [], label, make_page)
    return _grid(
        [(f"{name}\n{notes[name]}", panels) for name, panels in named.items()],
        [panel.label for panel in rows[0]],
        label,
        make_page,
    )


def _grid(
    columns: Sequence[tuple[str, Sequence[Density]]], row_labels: list[str], label: str, make_page: Callable[..., Page]
) -> Figure:
    levels, scale = density_scale(max(panel.highest for _, panels in columns for panel in panels))
    across = math.ceil(len(columns) / math.ceil(len(columns) / _MOST_ACROSS))
    left = _LEFT + (0.2 if row_labels else 0)
    pitch = min((FULL_WIDTH - left - _BAR) / across, 1.9)
    width = pitch - (0.1 if across > 3 else _GAP)
    x, y = columns[0][1][0].coordinates.values()
    height = width * np.ptp(y) / np.ptp(x)
    parts = [title.rpartition("\n") for title, _ in columns]
    titles = [[*wrap_text(name, pitch - 0.06, TYPE_PT), last] for name, _, last in parts]
    heading, row = 0.135 * max(map(len, titles)) + 0.05, height + 0.42
    block = heading + row * len(columns[0][1])
    total = block * math.ceil(len(columns) / across)
    page = make_page(size=(FULL_WIDTH, max(total, 1.6)))
    for number, (title, (_, panels)) in enumerate(zip(titles, columns, strict=True)):
        start, top = left + number % across * pitch, number // across * block
        page.text(start + width / 2, top, "\n".join(title), ha="center", va="top", parse_math=not row_labels)
        for place, panel in enumerate(panels):
            upper = top + heading + place * row + 0.14
            draw_density(
                page.axes(start, upper, width, height), panel, levels, scale, number % across == 0 or across < 4
            )
            below = upper + height + (0.05 if panel.inside.all() or height == width else 0.15)
            page.text(start + width / 2, below, f"max {panel.highest:.1f}", ha="center", va="top", size=SMALL_PT)
            if row_labels and number % across == 0:
                page.text(
                    0.06, upper + height / 2, row_labels[place], ha="center", va="center", rotation=90, parse_math=True
                )
    box = (left + across * pitch + 0.06, heading + 0.14, 0.1, min(max(total - heading - 0.45, 1.1), 2.2))
    draw_density_bar(page, box, levels, scale, label)
    return page.figure


def odf_sections(
    microstructure: Microstructure,
    sections_deg: Sequence[float] | None = None,
    half_width_deg: float = 10.0,
    *,
    phase: str | None = None,
    title: str | None = None,
    simulated: bool = False,
) -> Figure:
    """Draw sections of the ODF at constant φ2, with the symmetry of a rolled sheet imposed.

    Parameters
    ----------
    microstructure, half_width_deg, phase
        As for `grainkg.odf`.
    sections_deg
        The φ2 of each section. By default they are 0° and 30° if hexagonal, 0° and 45° if bcc, and 65° too if fcc.
    title, simulated
        A heading for the figure, and whether to mark it as made from simulated data.
    """
    distribution = odf(microstructure, half_width_deg, phase)
    notes = [f"{distribution!r}, by area.", "Bunge angles with x ∥ a, and orthorhombic specimen symmetry imposed."]
    make_page = partial(Page, microstructure, notes=notes, title=title, simulated=simulated)
    return density_grid({"": section_panels(distribution, sections_deg)}, "ODF (mrd)", make_page)


def inverse_pole_figures(
    microstructure: Microstructure,
    half_width_deg: float = 10.0,
    *,
    phase: str | None = None,
    title: str | None = None,
    simulated: bool = False,
) -> Figure:
    """Draw how often each crystal direction lies along RD, TD and ND. The arguments are as for `odf_sections`."""
    distribution = odf(microstructure, half_width_deg, phase)
    notes = [f"Inverse pole figures in stereographic projection, from the {distribution!r}."]
    make_page = partial(Page, microstructure, notes=notes, title=title, simulated=simulated)
    panels = inverse_pole_panels(distribution, axis_names(microstructure.frame))
    return density_grid({"": panels}, "Density (mrd)", make_page)
