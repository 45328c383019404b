"""Pole figures: the upper hemisphere in equal-area projection, seen from ND with RD upwards."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from grainkg_kg.errors import GrainKGError, counted
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.grains.textures import texture_of
from grainkg_kg.plotting.densities import density_scale, draw_density, draw_density_bar, pole_panel
from grainkg_kg.plotting.page import SMALL_PT, TYPE_PT, Page, axis_names, shorten_text, text_style
from grainkg_kg.plotting.quantities import SIGNIFICANT_SHARE, significant_phases, size_name
from grainkg_kg.texture.poles import Plane, usual_planes

_DIAMETER, _LEFT, _ABOVE, _HEADING, _BAR = 1.62, 0.38, 0.2, 0.18, 0.8
_ACROSS, _DOWN = _LEFT + _DIAMETER, _ABOVE + _DIAMETER + 0.24


def pole_figures(
    microstructure: Microstructure,
    poles: Sequence[Plane] | None = None,
    half_width_deg: float = 10.0,
    *,
    phase: str | None = None,
    title: str | None = None,
    simulated: bool = False,
) -> Figure:
    """Draw pole figures: equal-area projections of the upper hemisphere, seen from ND with RD upwards.

    Parameters
    ----------
    microstructure
        The grains to draw.
    poles
        A list of planes, such as ["0001", (1, 0, -1, 0)]. By default they are the three usual ones of each phase.
    half_width_deg
        The half-width of the kernel, from 2° to 45°. See `grainkg.pole_density`.
    phase
        The name of the one phase to draw. By default each phase with 5% of the area or more is drawn.
    title
        A heading for the figure.
    simulated
        Whether to mark the figure as made from simulated data.

    Returns
    -------
    figure
        A row for each phase, all on one colour scale in multiples of a random distribution (mrd).
    """
    chosen = significant_phases(microstructure)
    if poles is not None and (isinstance(poles, str) or not poles or any(isinstance(pole, int) for pole in poles)):
        raise GrainKGError(f"the poles must be a list of planes, such as ['111', '100'], not {poles!r}")
    names = [microstructure.phases[number].name for number in chosen] if phase is None else [phase]
    textures = [texture_of(microstructure, name) for name in names]
    rows = []
    for texture in textures:
        rows.append([texture.density(pole, half_width_deg) for pole in poles or usual_planes(texture.phase)])
    levels, scale = density_scale(max(density.max_mrd for row in rows for density in row))

    notes = [
        "Equal-area projection of the upper hemisphere, with ND towards the reader.",
        f"Grains weighted by {size_name(microstructure)}. Kernel: {rows[0][0].kernel}.",
    ]
    if phase is None and len(chosen) < microstructure.grains["phase"].nunique():
        notes.append(f"Phases under {SIGNIFICANT_SHARE:.0%} are left out.")
    columns, lines = min(len(rows[0]), 3), math.ceil(len(rows[0]) / 3)
    block = _HEADING + lines * _DOWN
    width = columns * _ACROSS + _BAR
    page = Page(microstructure, (width, len(rows) * block - 0.12), notes, title, simulated)
    for number, (texture, row) in enumerate(zip(textures, rows, strict=True)):
        count = f"{counted(row[0].grains, 'grain')} ({texture.effective_grains:,.0f} effective)"
        name = shorten_text(texture.phase.name, width - 1.9)
        page.text(0, number * block, f"{name}, {count}", va="top")
        for place, density in enumerate(row):
            x, y = _LEFT + place % 3 * _ACROSS, number * block + _HEADING + place // 3 * _DOWN + _ABOVE
            axes, cells = page.axes(x, y, _DIAMETER, _DIAMETER), int(np.clip(1200 / half_width_deg, 100, 260))
            draw_density(axes, panel := pole_panel(density, axis_names(microstructure.frame), cells), levels, scale)
            axes.text(-1.2, 0.94, panel.label, **text_style(size=TYPE_PT + 1, parse_math=True))
            axes.text(1.08, -1.1, f"max {density.max_mrd:.1f}", **text_style(size=SMALL_PT, ha="right", va="bottom"))
    box = (columns * _ACROSS + 0.22, _HEADING + _ABOVE, 0.12, _DIAMETER)
    draw_density_bar(page, box, levels, scale, "Pole density (mrd)")
    return page.figure
