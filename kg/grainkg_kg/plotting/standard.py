"""The figures that are made for every sample."""

from matplotlib.figure import Figure

from grainkg_kg.crystal import slip
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.grains.sizes import counted_sizes
from grainkg_kg.plotting import histograms, maps, poles, twins
from grainkg_kg.plotting.quantities import significant_phases
from grainkg_kg.plotting.section import has_positions


def standard_figures(
    microstructure: Microstructure, title: str | None = None, simulated: bool = False
) -> dict[str, Figure]:
    """Every figure that applies to this microstructure, under a name fit for a file."""
    m, figures = microstructure, {}
    if has_positions(m):
        figures["ipf_map"] = maps.ipf_map(m, title=title, simulated=simulated)
        if m.grains["phase"].nunique() > 1:
            figures["phase_map"] = maps.phase_map(m, title=title, simulated=simulated)
        if m.is_twin.any():
            figures["twin_map"] = twins.twin_map(m, title=title, simulated=simulated)
        figures["grain_size_map"] = maps.grain_map(m, "diameter_um", title=title, simulated=simulated)
        if "spread_deg" in m.grains and m.grains["spread_deg"].max() > 0.01:  # more than rounding error
            figures["spread_map"] = maps.grain_map(m, "spread_deg", title=title, simulated=simulated)
        if easiest := next((name for n in significant_phases(m) for name in slip.families(m.phases[n])), None):
            figures["schmid_map"] = maps.grain_map(m, f"schmid_{easiest}", title=title, simulated=simulated)
    figures["pole_figures"] = poles.pole_figures(m, title=title, simulated=simulated)
    if len(counted_sizes(m)):
        figures["grain_size_histogram"] = histograms.grain_size_histogram(m, title=title, simulated=simulated)
    if m.boundaries["misorientation_deg"].notna().any():
        figures["misorientation_histogram"] = histograms.misorientation_histogram(m, title=title, simulated=simulated)
    return figures
