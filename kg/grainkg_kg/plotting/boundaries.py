"""The kinds of boundary, and how each is drawn on a map."""

from itertools import cycle
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.grains.table import HIGH_ANGLE_DEG
from grainkg_kg.plotting.section import Cells

_MOST_VECTORS = 20_000
_TWINS = {
    "extension": ("Extension twin", "#ffffff"),
    "contraction": ("Contraction twin", "#ffe100"),
    "double": ("Double twin", "#00e5ff"),
    "extension_1121": ("{11-21} twin", "#ff7ad9"),
    "sigma3": ("Σ3 twin", "#ffffff"),
}
_SPARE_COLOURS = ("#ff9d3c", "#a6ff4d", "#c9a6ff")


class Lines(NamedTuple):
    """The straight pieces (n, 2, 2), in µm, of one kind of line. If `cased`, it has a black edge."""

    name: str
    ends: Array
    colour: str
    weight: float = 1.0
    cased: bool = False


def boundary_lines(microstructure: Microstructure, cells: Cells) -> list[Lines]:
    """Return the kinds of boundary that occur in this slice, in the order in which they are drawn."""
    if microstructure.boundaries.empty:
        return []
    ends, here, there = cells.outlines()
    (a, b), count = microstructure.pairs, np.int64(len(microstructure.grains))
    pair = np.searchsorted(a * count + b, np.minimum(here, there) * count + np.maximum(here, there))
    angle, twin = microstructure.boundaries["misorientation_deg"].to_numpy(), microstructure.boundaries["twin"]
    phase, ordinary = microstructure.phase_numbers, twin.isna().to_numpy()
    lines = [
        Lines(f"Low angle, < {HIGH_ANGLE_DEG:g}°", ends[(ordinary & (angle < HIGH_ANGLE_DEG))[pair]], "#8c8c8c"),
        Lines(f"High angle, ≥ {HIGH_ANGLE_DEG:g}°", ends[(ordinary & (angle >= HIGH_ANGLE_DEG))[pair]], "#000000"),
        Lines("Phase boundary", ends[(phase[a] != phase[b])[pair]], "#6b2d00", 2.0),
    ]
    spare = cycle(_SPARE_COLOURS)
    for law in sorted(twin.dropna().unique()):
        name, colour = _TWINS.get(law, (f"{law} twin", ""))
        if not colour or any(colour == other.colour for other in lines):
            colour = next(spare)
        lines.append(Lines(name, ends[(twin == law).to_numpy()[pair]], colour, 1.1, cased=True))
    return [kind for kind in lines if len(kind.ends)]


def line_width_pt(lines: list[Lines], inches_per_um: float, area_in2: float) -> float:
    """Return a line width at which the boundaries cover no more than about a tenth of the map."""
    length = sum(np.linalg.norm(np.diff(kind.ends, axis=1), axis=2).sum() * kind.weight for kind in lines)
    return float(np.clip(0.1 * 72 * area_in2 / max(length * inches_per_um, 1e-9), 0.08, 0.6))


def draw_lines(axes: Axes, lines: list[Lines], width_pt: float) -> None:
    """Draw the lines on axes whose limits are set. Very many are rasterised, to keep vector files small."""
    rasterised = sum(len(kind.ends) for kind in lines) > _MOST_VECTORS
    left, right = axes.get_xlim()
    for kind in lines:
        ends = kind.ends[(kind.ends[:, :, 0].max(1) >= left) & (kind.ends[:, :, 0].min(1) <= right)]
        path = Path(ends.reshape(-1, 2), np.tile([Path.MOVETO, Path.LINETO], len(ends)))
        strokes = [(kind.colour, kind.weight)]
        if kind.cased:
            strokes.insert(0, ("#000000", kind.weight + 1.1))
        for colour, weight in strokes:
            patch = PathPatch(path, fill=False, edgecolor=colour, linewidth=weight * width_pt, snap=False)
            patch.set(capstyle="projecting" if rasterised else "round", rasterized=rasterised, label=kind.name)
            axes.add_artist(patch)  # add_patch would walk the whole path to find its limits
