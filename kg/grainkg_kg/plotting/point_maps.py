"""Maps and distributions of the values at a map's points, such as KAM."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.grains.point_values import point_value_name, point_values
from grainkg_kg.plotting import histograms, legends, maps
from grainkg_kg.plotting.labels import column_heading
from grainkg_kg.plotting.section import section

_NOTES = {
    "kam_deg": "KAM is the mean misorientation to the nearest neighbours, up to 5°. It depends on the step.",
    "grod_deg": "GROD is a point's angle from its grain's mean orientation.",
    "gnd_per_m2": "A lower bound from Nye's tensor. Noise in the orientations adds to it, more so at a finer step.",
}
_TOP_SHARE = 0.995


def point_map(
    microstructure: Microstructure,
    name: str = "kam_deg",
    limits: tuple[float, float] | None = None,
    *,
    layer: int | None = None,
    title: str | None = None,
    simulated: bool = False,
) -> Figure:
    """Draw a map of KAM, GROD, GND density, band contrast or any other value of the points.

    Parameters
    ----------
    microstructure, name
        As for `grainkg.point_values`.
    limits
        The ends of the colour scale. By default it spans all but the most extreme 0.5% of the points at either end.
    layer, title, simulated
        As for `ipf_map`.
    """
    name, shapes = point_value_name(name), section(microstructure, layer)
    values = point_values(microstructure, name)[shapes.points]  # type: ignore[union-attr]
    scale, fills = point_scale([values], name, limits), []
    colours = scale.to_rgba(values, bytes=True)
    if np.isnan(values[shapes.row >= 0]).any():
        fills.append(("No value, as where filled", maps.NO_VALUE))
    keys, notes = [legends.colour_bar_panel(scale, column_heading(name))], [_NOTES.get(name, "")]
    gap = maps.LIGHT_GAP if np.isnan(values[shapes.row < 0]).all() else None  # unindexed points have a contrast too
    return maps.lay_out_map(microstructure, shapes, np.asarray(colours), keys, fills, notes, title, simulated, gap)


def point_histogram(
    microstructure: Microstructure, name: str = "kam_deg", *, title: str | None = None, simulated: bool = False
) -> Figure:
    """Draw the distribution of a value of the points. The arguments are as for `point_map`."""
    name = point_value_name(name)
    values = _known([point_values(microstructure, name)], name)
    notes = [_NOTES.get(name, ""), f"{len(values):,} points. The last bin holds all that lie beyond it."]
    label, top = column_heading(name), np.quantile(values, 0.999)
    if name == "gnd_per_m2":
        power = int(np.log10(top or 1))
        label, values, top = f"GND density (1e{power} /m²)", values / 10.0**power, top / 10.0**power
    edges = histograms.bin_edges(np.minimum(values, top))
    return histograms.value_histogram(microstructure, values, None, edges, label, notes, title, simulated)


def point_scale(values: Sequence[Array], name: str, limits: tuple[float, float] | None = None) -> ScalarMappable:
    """Return one colour scale for the points of these maps. That of GND density is logarithmic."""
    known = _known(values, name)
    is_log = name == "gnd_per_m2" and bool((known > 0).any())
    if limits is None:
        low, high = np.quantile(known[known > 0] if is_log else known, [1 - _TOP_SHARE, _TOP_SHARE])
        if is_log:
            limits = 10 ** np.floor(np.log10(max(low, high / 1e3))), 10 ** np.floor(np.log10(high) + 1)
        else:
            ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(
                0 if name.endswith("_deg") else low, max(high, 0.01)
            )
            limits = ticks[0], ticks[-1]
    shades = colormaps["gray" if name == "band_contrast" else "viridis"](np.linspace(0.1, 1, 255))
    norm = (LogNorm if is_log else Normalize)(*limits, clip=True)
    return ScalarMappable(norm, ListedColormap(shades).with_extremes(bad=maps.NO_VALUE))


def _known(values: Sequence[Array], name: str) -> Array:
    if not len(known := np.concatenate([part[np.isfinite(part)] for part in values])):
        raise GrainKGError(f"no point has a value of {name}")
    return known.astype(float)
