"""Figures for a paper. Each function returns a matplotlib `Figure`, and `save` writes it."""

from grainkg_kg.plotting import (
    grain_map,
    grain_size_histogram,
    histogram,
    ipf_map,
    misorientation_histogram,
    phase_map,
    pole_figures,
    save,
    standard_figures,
    twin_map,
)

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
