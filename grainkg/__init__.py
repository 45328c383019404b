"""From EBSD maps to a knowledge graph of grains, and to property predictions.

study = grainkg.Study.create("az31")
study.ingest("maps", sheet="tests.xlsx")
model = study.train("yield_MPa")
model.predict("new_map.ctf")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from grainkg_learning.hetero import to_hetero

    from grainkg import figures
    from grainkg.model import Model
    from grainkg.study import Study
    from grainkg_kg._runtime.cluster import cluster
    from grainkg_kg.ebsd.frame import Frame
    from grainkg_kg.ebsd.map import Map
    from grainkg_kg.ebsd.recipe import Recipe
    from grainkg_kg.errors import GrainKGError
    from grainkg_kg.formats.discovery.maps import read_map
    from grainkg_kg.formats.discovery.sources import read_one as read
    from grainkg_kg.grains.microstructure import Microstructure
    from grainkg_kg.grains.reconstruct import reconstruct
    from grainkg_kg.grains.summary import summarise
    from grainkg_kg.grains.textures import pole_density
    from grainkg_kg.study.results import save_results

# Imported on first use, so that `grainkg --help` answers at once.
_HOMES = {
    "Frame": "grainkg_kg.ebsd.frame",
    "GrainKGError": "grainkg_kg.errors",
    "Map": "grainkg_kg.ebsd.map",
    "Microstructure": "grainkg_kg.grains.microstructure",
    "Model": "grainkg.model",
    "Recipe": "grainkg_kg.ebsd.recipe",
    "Study": "grainkg.study",
    "cluster": "grainkg_kg._runtime.cluster",
    "pole_density": "grainkg_kg.grains.textures",
    "read": "grainkg_kg.formats.discovery.sources:read_one",
    "read_map": "grainkg_kg.formats.discovery.maps",
    "reconstruct": "grainkg_kg.grains.reconstruct",
    "save_results": "grainkg_kg.study.results",
    "summarise": "grainkg_kg.grains.summary",
    "to_hetero": "grainkg_learning.hetero",
}

__all__ = [
    "Frame",
    "GrainKGError",
    "Map",
    "Microstructure",
    "Model",
    "Recipe",
    "Study",
    "cluster",
    "figures",
    "pole_density",
    "read",
    "read_map",
    "reconstruct",
    "save_results",
    "summarise",
    "to_hetero",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("grainkg")
    if name == "figures":
        return import_module("grainkg.figures")
    if name not in _HOMES:
        raise AttributeError(f"module 'grainkg' has no attribute {name!r}")
    module, _, own_name = _HOMES[name].partition(":")
    return getattr(import_module(module), own_name or name)


def __dir__() -> list[str]:
    return __all__
