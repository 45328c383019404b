"""Figures for publication. Each is a matplotlib `Figure` that pyplot knows nothing of."""

from grainkg_kg.plotting.densities import inverse_pole_figures, odf_sections
from grainkg_kg.plotting.files import save
from grainkg_kg.plotting.histograms import grain_size_histogram, histogram, misorientation_histogram
from grainkg_kg.plotting.maps import grain_map, ipf_map, phase_map
from grainkg_kg.plotting.point_maps import point_histogram, point_map
from grainkg_kg.plotting.poles import pole_figures
from grainkg_kg.plotting.standard import standard_figures
from grainkg_kg.plotting.twins import twin_map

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
