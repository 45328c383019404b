"""Figures for publication. Each is a matplotlib `Figure` that pyplot knows nothing of."""

from kg.figures.files import save
from kg.figures.histograms import grain_size_histogram, histogram, misorientation_histogram
from kg.figures.maps import grain_map, ipf_map, phase_map
from kg.figures.poles import pole_figures
from kg.figures.standard import standard_figures
from kg.figures.twins import twin_map

__all__ = [
    "grain_map",
    "grain_size_histogram",
    "histogram",
    "ipf_map",
    "misorientation_histogram",
    "phase_map",
    "pole_figures",
    "save",
    "standard_figures",
    "twin_map",
]
