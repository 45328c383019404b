"""From a file to its grains and their descriptors."""

from grainkg_kg.ebsd.filters import denoise, remove_spikes
from grainkg_kg.ebsd.frame import Frame
from grainkg_kg.ebsd.local_misorientation import kam
from grainkg_kg.ebsd.map import Map
from grainkg_kg.ebsd.recipe import Recipe
from grainkg_kg.ebsd.regions import crop, mask
from grainkg_kg.formats.discovery.maps import read_map
from grainkg_kg.formats.discovery.sources import read
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.grains.point_values import point_values
from grainkg_kg.grains.reconstruct import reconstruct
from grainkg_kg.grains.subsets import subset
from grainkg_kg.grains.summary import summarise
from grainkg_kg.grains.textures import odf, pole_density

__all__ = [
    "Frame",
    "Map",
    "Microstructure",
    "Recipe",
    "crop",
    "denoise",
    "kam",
    "mask",
    "odf",
    "point_values",
    "pole_density",
    "read",
    "read_map",
    "reconstruct",
    "remove_spikes",
    "subset",
    "summarise",
]
