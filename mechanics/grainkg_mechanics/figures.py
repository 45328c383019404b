"""Figures of simulated tests. Each is marked as simulated, and says where its strengths come from."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.plotting import legends
from grainkg_kg.plotting.maps import as_bytes, colour_scale, lay_out_map
from grainkg_kg.plotting.page import FULL_WIDTH, SMALL_PT, Page, shorten_text, text_style
from grainkg_kg.plotting.plots import PALETTE, legend, plot
from grainkg_kg.plotting.section import Cells, section
from grainkg_mechanics.materials.material import Material
from grainkg_mechanics.results.response import OFFSET, Response

MAPPED = {
    "strain": "Strain along the load (%)",
    "stress_MPa": "Stress along the load (MPa)",
    "slip": "Shear by slip, summed over the systems (%)",
    "twinned_share": "Share that has twinned (%)",
}
_BASES = {"library": "the library's strengths, not calibrated", "given": "as given", "calibrated": "calibrated"}
_SPECIMENS = {"section": "The section", "volume": "The volume", "aggregate": "3D aggregate", "bulk": "The bulk"}
_MARKERS = "os^Dv"


class Caption(NamedTuple):
    """What a figure says of its simulation."""

    name: str
    load: str
    materials: Mapping[str, Material]
    coarsen: int = 1

    @property
    def title(self) -> str:
        return f"{self.name}, {self.load}"

    @property
    def notes(self) -> list[str]:
        described = dict.fromkeys(f"{m.name} ({_BASES[m.basis]})" for m in self.materials.values())
        return [f"Crystal plasticity of {'; '.join(described)}."]


def curves(responses: Mapping[str, Response], caption: Caption) -> Figure:
    """Draw engineering curves, each with its yield. One that is given twice is drawn once."""
    notes = [*caption.notes, f"Dots mark {OFFSET:.1%} plastic strain."]
    page, axes = plot("Engineering strain (%)", "Engineering stress (MPa)", notes, caption.title, True)
    distinct = {id(response): name for name, response in reversed(list(responses.items()))}
    for name, colour in zip([name for name in responses if name in distinct.values()], cycle(PALETTE)):
        response, label = responses[name], _SPECIMENS.get(name, name)
        axes.plot(100 * response.strain, response.stress_MPa, color=colour, linewidth=1.2, gid=label)
        if stress := response.yield_MPa:
            axes.plot(
                100 * np.interp(OFFSET, response.plastic_strain, response.strain), stress, "o", color=colour, ms=3.5
            )
    axes.set(xlim=(0, None), ylim=(0, None))
    legend(axes, "lower right")
    return page.figure


def activity(response: Response, caption: Caption) -> Figure:
    """Draw each family's share of the rate of shear, once the metal flows."""
    page, axes = plot("Engineering strain (%)", "Share of the rate of shear", caption.notes, caption.title, True)
    steps = {name: np.gradient(shear) for name, shear in response.shears.items()}
    total = sum(steps.values())
    flowing = total > 0.02 * np.gradient(response.strain)
    for (name, shear), colour in zip(steps.items(), cycle(PALETTE)):
        share = shear[flowing] / np.asarray(total)[flowing]
        axes.plot(100 * response.strain[flowing], share, color=colour, linewidth=1.2, gid=name)
    axes.set(xlim=(0, None), ylim=(0, 1.02))
    legend(axes, "best")
    return page.figure


def by_angle(tables: Mapping[str, pd.DataFrame], caption: Caption) -> Figure:
    """Draw properties against the angle from RD. For one table, the families' shares are drawn too."""
    first = next(iter(tables.values()))
    labels = {"yield_MPa": "Yield (MPa)", "r_value": "r-value", "modulus_GPa": "Modulus (GPa)"}
    labels |= {"taylor_factor": "Taylor factor"}
    title = f"{caption.name}, {first['mode'].iloc[0]}"
    page = Page(None, (FULL_WIDTH, 3.9), [*caption.notes, "Of a 3D aggregate."], title, True)
    panels = [page.axes(0.5 + 2.27 * (place % 3), 0.05 + 1.95 * (place // 3), 1.7, 1.5) for place in range(5)]
    for axes, (column, label) in zip(panels, labels.items(), strict=False):
        for place, (name, table) in enumerate(tables.items()):
            _angle_line(axes, table, column, name, place)
        _label_angles(axes, label, from_zero=column != "modulus_GPa")
    if len(tables) == 1:
        for place, share in enumerate(first.filter(regex="^share_").columns):
            _angle_line(panels[4], first, share, share.removeprefix("share_"), place)
        _label_angles(panels[4], "Share of the shear", from_zero=True)
    else:
        panels[4].set_axis_off()
    _key_beside(panels[4], panels[4 if len(tables) == 1 else 0], 1.08 if len(tables) == 1 else -0.15)
    return page.figure


def _angle_line(axes: Axes, table: pd.DataFrame, column: str, name: str, place: int) -> None:
    style: dict[str, Any] = {"color": PALETTE[place % len(PALETTE)], "marker": _MARKERS[place % len(_MARKERS)]}
    axes.plot(table["angle_deg"], table[column], ms=3, linewidth=1, gid=name, clip_on=False, **style)


def _label_angles(axes: Axes, label: str, from_zero: bool) -> None:
    axes.set(xticks=[0, 30, 60, 90], xticklabels=["RD", "30°", "60°", "TD"], xlim=(-4, 94))
    if from_zero:
        axes.set_ylim(min(0, axes.get_ylim()[0]), 1.05 * axes.get_ylim()[1])
    axes.set_ylabel(label, **text_style())
    axes.spines[["top", "right"]].set_visible(False)


def _key_beside(axes: Axes, source: Axes, x: float) -> None:
    """Put the key of the source's lines to the right of this place in the axes."""
    lines = [line for line in source.lines if line.get_gid()][:24]
    options: dict[str, Any] = {
        "loc": "upper left",
        "bbox_to_anchor": (x, 1),
        "frameon": False,
        "ncols": 1 + len(lines) // 13,
    }
    key = axes.legend(lines, ["-"] * len(lines), fontsize=SMALL_PT, **options)
    for text, line in zip(key.get_texts(), lines, strict=True):
        text.set(text=shorten_text(str(line.get_gid()), 1.9), parse_math=False)


def loci(tables: Mapping[str, pd.DataFrame], caption: Caption) -> Figure:
    """Draw yield loci in the plane of the stresses along RD and TD."""
    notes = [*caption.notes, f"Of a 3D aggregate, at the plastic work of {OFFSET:.1%} tension along RD."]
    page = Page(None, (3.6 if len(tables) == 1 else 5.6, 3.4), notes, caption.name, True)
    axes = page.axes(0.55, 0.05, 2.95, 2.95)
    axes.axhline(0, color="0.8", linewidth=0.6)
    axes.axvline(0, color="0.8", linewidth=0.6)
    for (name, table), colour, marker in zip(tables.items(), cycle(PALETTE), cycle(_MARKERS)):
        rd, td = table.to_numpy(float)[[*range(len(table)), 0]].T
        axes.plot(rd, td, color=colour, marker=marker, ms=2.5, linewidth=1, gid=name)
    reach = 1.08 * max(np.nanmax(np.abs(table.to_numpy(float))) for table in tables.values())
    axes.set(xlim=(-reach, reach), ylim=(-reach, reach))
    axes.set_xlabel("Stress along RD (MPa)", **text_style())
    axes.set_ylabel("Stress along TD (MPa)", **text_style())
    if len(tables) > 1:
        _key_beside(axes, axes, 1.02)
    return page.figure


def field_map(microstructure: Microstructure, name: str, values: Array, strain: float, caption: Caption) -> Figure:
    """Draw one of the `MAPPED` fields on the map. The scale leaves out the extreme half per cent at each end."""
    shapes = section(microstructure, None)
    assert isinstance(shapes, Cells)
    shown = values * (100 if "%" in MAPPED[name] else 1)
    scale = colour_scale(np.nanquantile(shown, [0.005, 0.995]))
    colours = as_bytes(np.asarray(scale.to_rgba(shown[shapes.points])))
    keys, title = [legends.colour_bar_panel(scale, MAPPED[name])], f"{caption.title} to {100 * strain:.2g}%"
    notes = [*caption.notes, "The extreme 0.5% at each end share the scale's last colour."]
    if caption.coarsen > 1:
        notes.append(f"Solved on one point in {caption.coarsen} along each axis.")
    return lay_out_map(microstructure, shapes, colours, keys, [], notes, title, True)
