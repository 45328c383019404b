"""What stands beside a map: colour keys, a legend, the specimen axes and a scale bar."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm
from matplotlib.patches import Circle, FancyArrow, Polygon, Rectangle

from grainkg_kg.crystal.phase import Phase
from grainkg_kg.ebsd.frame import Frame
from grainkg_kg.plotting.boundaries import Lines, draw_lines
from grainkg_kg.plotting.page import LINE, SMALL_PT, TYPE_PT, Page, axis_names, miller_formula, text_style, wrap_text
from grainkg_kg.texture.ipf import ipf_key

PANEL_WIDTH = 1.55


class Panel(NamedTuple):
    """A key or legend, `PANEL_WIDTH` wide. `draw(page, x, y)` draws it with its top left corner at that place."""

    height: float
    draw: Callable[[Page, float, float], None]


def key_panel(phase: Phase, direction: str) -> Panel:
    """Return the phase's IPF colour key, headed with the name of a specimen direction."""
    key = ipf_key(phase)
    heading = wrap_text(phase.name, PANEL_WIDTH, TYPE_PT, max_lines=2)
    low, high = key.outline.min(0), key.outline.max(0)
    width, height = (high - low) * min((0.8 if phase.laue == "-1" else 1.05, 0.8) / (high - low))
    top = LINE * (len(heading) + 1) + 0.19

    def draw(page: Page, x: float, y: float) -> None:
        page.text(x + PANEL_WIDTH / 2, y, "\n".join(heading), ha="center", va="top")
        subheading = f"{phase.laue}, IPF ∥ {direction}"
        page.text(x + PANEL_WIDTH / 2, y + LINE * len(heading), subheading, ha="center", va="top", size=SMALL_PT)
        axes = page.axes(x + (PANEL_WIDTH - width) / 2, y + top, width, height)
        axes.set_axis_off()
        colours = key.colours(*np.meshgrid(*np.linspace(low, high, 160).T))
        extent = (low[0], high[0], low[1], high[1])
        image = axes.imshow(colours, extent=extent, origin="lower", aspect="auto", interpolation="bilinear")
        image.set_clip_path(axes.add_patch(Polygon(key.outline, fill=False, ec="black", lw=0.6, clip_on=False)))
        for indices, place in key.corners.items():
            across, up = (place - low) / (high - low)
            if up < 0.02:
                offset, ha, va = (0, -11), "center", "baseline"
            elif up > 0.8:
                offset, ha, va = (0, 4), "right" if place[0] < -0.3 else "center", "bottom"
            else:
                offset, ha, va = ((-3, 0), "right", "center") if across < 0.25 else ((3, 0), "left", "center")
            axes.plot(*place, "k.", markersize=2, clip_on=False, scalex=False, scaley=False)
            style = text_style(size=SMALL_PT, ha=ha, va=va, annotation_clip=False, parse_math=True)
            axes.annotate(
                f"[{miller_formula(indices)}]", (place[0], place[1]), offset, textcoords="offset points", **style
            )

    return Panel(top + height + 0.17, draw)


def colour_bar_panel(colours: ScalarMappable, label: str) -> Panel:
    """Return a horizontal colour bar."""

    def draw(page: Page, x: float, y: float) -> None:
        bar = page.colour_bar(colours, (x + 0.12, y, PANEL_WIDTH - 0.3, 0.13), label)
        if not isinstance(colours.norm, LogNorm):
            bar.ax.xaxis.set_major_formatter("{x:.4g}")
            bar.ax.locator_params(nbins=5)

    return Panel(0.36 + LINE * len(wrap_text(label, PANEL_WIDTH, TYPE_PT)), draw)


def legend_panel(lines: Sequence[Lines], fills: Sequence[tuple[str, str]]) -> Panel:
    """Return a legend of kinds of line, and of `fills`, which are names with their colours."""
    entries = [name for name, _ in fills] + [kind.name for kind in lines]
    names = [wrap_text(name, PANEL_WIDTH - 0.28, SMALL_PT, max_lines=3) for name in entries]
    tops = np.cumsum([0, *(0.035 + 0.12 * len(name) for name in names)])

    def draw(page: Page, x: float, y: float) -> None:
        axes = page.canvas(x, y, PANEL_WIDTH, tops[-1])
        middles = (tops[:-1] + tops[1:]) / 2
        for name, middle in zip(names, middles, strict=True):
            axes.text(0.28, middle, "\n".join(name), **text_style(size=SMALL_PT, va="center"))
        for (_, colour), middle in zip(fills, middles, strict=False):
            axes.add_patch(Rectangle((0.02, middle - 0.05), 0.2, 0.1, fc=colour, ec="black", lw=0.4))
        for kind, middle in zip(lines, middles[len(fills) :], strict=True):
            draw_lines(axes, [kind._replace(ends=np.array([[[0.03, middle], [0.21, middle]]]))], 1.1)

    return Panel(tops[-1], draw)


def axes_panel(frame: Frame) -> Panel:
    """Return the specimen axes: two arrows, and a ring with a dot (towards the reader) or a cross (away)."""
    # The map's x is right and its y is down, so its z points into the page.
    directions = dict(zip(axis_names(frame), frame.map_to_specimen, strict=True))
    lean = frame.map_to_specimen[:, :2].sum(0)
    origin = np.array([0.72, 0.36]) - lean * (0.16, 0.18)

    def draw(page: Page, x: float, y: float) -> None:
        axes = page.canvas(x, y, PANEL_WIDTH, 0.72)
        for name, (right, down, away) in directions.items():
            if abs(away) > 0.9:
                axes.add_patch(Circle(tuple(origin), 0.05, fc="white", ec="black", lw=0.8, zorder=2))
                axes.plot(*origin, "kx" if away > 0 else "k.", markersize=4.5, markeredgewidth=0.8, zorder=3)
                place = origin - (0.18 * lean[0], 0)
            else:
                arrow = FancyArrow(origin[0], origin[1], 0.33 * right, 0.33 * down, width=0.012, head_width=0.055)
                arrow.set_data(head_length=0.06)
                axes.add_patch(arrow).set(color="black", linewidth=0)
                place = origin + np.array([0.51 * right, 0.48 * down])
            axes.text(place[0], place[1], name, **text_style(ha="center", va="center_baseline"))

    return Panel(0.72, draw)


def draw_scale_bar(page: Page, x: float, y: float, width: float, inches_per_um: float) -> None:
    """Draw a bar of a round length, up to a quarter of the map's `width` in inches."""
    longest = max(width / 4, 0.6) / inches_per_um
    decade = 10 ** np.floor(np.log10(longest))
    length = max(step for step in (1, 2, 5) if step * decade <= longest * (1 + 1e-9)) * decade
    page.canvas(x, y, length * inches_per_um, 0.045).add_patch(
        Rectangle((0, 0), length * inches_per_um, 0.045, fc="black", lw=0, label="scale bar")
    )
    scale, unit = (1e-3, "mm") if length >= 1000 else (1, "µm") if length >= 1 else (1e3, "nm")
    page.text(x + length * inches_per_um + 0.06, y + 0.02, f"{length * scale:g} {unit}", va="center_baseline")
