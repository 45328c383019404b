"""The figures that are made for every sample."""

from collections.abc import Callable
from functools import partial

from matplotlib.figure import Figure

from grainkg_kg.crystal import slip
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.grains.point_values import point_value_names
from grainkg_kg.grains.sizes import counted_sizes
from grainkg_kg.plotting import densities, histograms, maps, point_maps, poles, twins
from grainkg_kg.plotting.quantities import significant_phases
from grainkg_kg.plotting.section import has_positions


def standard_figures(
    microstructure: Microstructure, title: str | None = None, simulated: bool = False
) -> dict[str, Figure]:
    """Draw every standard figure that applies to a microstructure.

    Parameters
    ----------
    microstructure
        The grains to draw.
    title
        A heading for each figure.
    simulated
        Whether to mark the figures as made from simulated data.

    Returns
    -------
    figures
        Those that apply of "ipf_map", "phase_map", "twin_map", "grain_size_map", "spread_map", "schmid_map" (of the
        main phase's easiest slip), "pole_figures", "inverse_pole_figures", "odf_sections", "grain_size_histogram" and
        "misorientation_histogram"; and a "NAME_map" and "NAME_histogram" for "kam", "grod", "gnd" and "band_contrast".
    """
    plots = standard_plots(microstructure)
    return {name: plot(microstructure, title=title, simulated=simulated) for name, plot in plots.items()}


def standard_plots(microstructure: Microstructure) -> dict[str, Callable[..., Figure]]:
    """Return what draws each standard figure that applies. Each takes the microstructure, `title` and `simulated`."""
    grains = microstructure.grains
    plots: dict[str, Callable[..., Figure]] = {}
    if has_positions(microstructure):
        plots["ipf_map"] = maps.ipf_map
        if grains["phase"].nunique() > 1:
            plots["phase_map"] = maps.phase_map
        if microstructure.is_twin.any():
            plots["twin_map"] = twins.twin_map
        plots["grain_size_map"] = partial(maps.grain_map, values="diameter_um")
        if "spread_deg" in grains and grains["spread_deg"].max() > 0.01:  # more than rounding error
            plots["spread_map"] = partial(maps.grain_map, values="spread_deg")
        phases = [microstructure.phases[number] for number in significant_phases(microstructure)]
        if families := [name for phase in phases for name in slip.families(phase)]:
            plots["schmid_map"] = partial(maps.grain_map, values=f"schmid_{families[0]}")
    plots["pole_figures"] = poles.pole_figures
    plots["inverse_pole_figures"] = densities.inverse_pole_figures
    plots["odf_sections"] = densities.odf_sections
    is_bent = "kam_deg" in grains and grains["kam_deg"].max() > 0.001
    for name in point_value_names(microstructure):
        if is_bent or name == "band_contrast":
            stem = name.removesuffix("_deg").removesuffix("_per_m2")
            plots[f"{stem}_map"] = partial(point_maps.point_map, name=name)
            plots[f"{stem}_histogram"] = partial(point_maps.point_histogram, name=name)
    if len(counted_sizes(microstructure)):
        plots["grain_size_histogram"] = histograms.grain_size_histogram
    if microstructure.boundaries["misorientation_deg"].notna().any():
        plots["misorientation_histogram"] = histograms.misorientation_histogram
    return plots
