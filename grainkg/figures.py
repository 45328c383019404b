"""Figures for publication. Each function returns a matplotlib `Figure`, and `save` writes it to a file.

Every caption states the Euler axes, the map axes and the grain threshold. Maps have
x to the right and y down. Grains that have positions but no map are drawn as discs of equal area.
"""

from grainkg_kg.plotting import (
    grain_map,
    grain_size_histogram,
    histogram,
    inverse_pole_figures,
    ipf_map,
    misorientation_histogram,
    odf_sections,
    phase_map,
    point_histogram,
    point_map,
    pole_figures,
    save,
    standard_figures,
    twin_map,
)

__all__ = [
    "grain_map",
    "grain_size_histogram",
    "histogram",
    "inverse_pole_figures",
    "ipf_map",
    "misorientation_histogram",
    "odf_sections",
    "phase_map",
    "point_histogram",
    "point_map",
    "pole_figures",
    "save",
    "standard_figures",
    "twin_map",
]
