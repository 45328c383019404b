"""From EBSD maps to a knowledge graph of grains, and to property predictions.

study = grainkg.Study.create("az31")
study.ingest("maps", sheet="tests.xlsx")
model = study.train("yield_MPa")
model.predict("new_map.ctf")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from grainkg import figures
    from grainkg.model import Model
    from grainkg.study import Study
    from kg.cluster import cluster
    from kg.errors import GrainKGError
    from kg.grains.frame import Frame
    from kg.grains.map import Map
    from kg.grains.microstructure import Microstructure
    from kg.grains.recipe import Recipe
    from kg.grains.reconstruct import reconstruct
    from kg.grains.summary import summarise
    from kg.readers.maps import read_map
    from kg.readers.sources import read_one as read
    from kg.results import save_results
    from kg.texture.poles import pole_density
    from learning.hetero import to_hetero

# Imported on first use, so that `grainkg --help` answers at once.
_HOMES = {
    "Frame": "kg.grains.frame",
    "GrainKGError": "kg.errors",
    "Map": "kg.grains.map",
    "Microstructure": "kg.grains.microstructure",
    "Model": "grainkg.model",
    "Recipe": "kg.grains.recipe",
    "Study": "grainkg.study",
    "cluster": "kg.cluster",
    "pole_density": "kg.texture.poles",
    "read": "kg.readers.sources:read_one",
    "read_map": "kg.readers.maps",
    "reconstruct": "kg.grains.reconstruct",
    "save_results": "kg.results",
    "summarise": "kg.grains.summary",
    "to_hetero": "learning.hetero",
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
