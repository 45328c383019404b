"""The features of each grain and boundary under one load, which `hggat-sym` reads."""

from typing import NamedTuple

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import slip
from grainkg_kg.grains.microstructure import Connections
from grainkg_learning.data.loaded import Loaded
from grainkg_learning.features import plasticity
from grainkg_learning.features.sections import section_features
from grainkg_learning.features.texture import Features, texture_features

_TWIN_LAWS = {
    "extension_twin": ("extension", "extension_1121"),
    "contraction_twin": ("contraction",),
    "double_twin": ("double",),
    "sigma3": ("sigma3",),
}


class GraphFeatures(NamedTuple):
    """Named columns for the grains and the boundaries. `strong` is that of the microstructure's connections."""

    grains: Features
    boundaries: Features
    strong: Array


def graph_features(
    loaded: Loaded, boundaries: bool = True, mechanics: bool = True, section: bool = False
) -> GraphFeatures:
    """Describe the grains by size and texture, and by their response in trial materials, alone and in a section."""
    grains, links = texture_features(loaded), loaded.microstructure.connections()
    if mechanics:
        for material, response in plasticity.responses(loaded, boundaries).items():
            grains |= {f"{material}_{name}": values for name, values in _response_features(loaded, response).items()}
    if mechanics and boundaries:
        for name in ("medium_stretch", "medium_log_stress"):
            grains |= {f"{name}_{way}": values for way, values in _banding(loaded, links, grains[name]).items()}
    if section:
        grains |= section_features(loaded)
    return GraphFeatures(grains, _boundary_features(loaded), links.strong)


def _response_features(loaded: Loaded, response: plasticity.Response) -> Features:
    stress, rate, weight = response.stress[:, 0], response.rate, loaded.weight
    stretch, thinning = rate[:, 0] / (weight @ rate[:, 0]), 3**0.5 * rate[:, 1]
    # The aggregate's width and thickness strains are in the ratio 1 - thinning to 1 + thinning.
    mean_thinning = np.clip(weight @ thinning, -0.9, 0.9)
    return {
        "log_stress": loaded.logarithm_of_mean(stress),
        "log_stress_scatter": loaded.logarithm_of_mean((stress / (weight @ stress) - 1) ** 2, 1e-3),
        "stretch": stretch,
        "log_stretch_scatter": loaded.logarithm_of_mean((stretch - 1) ** 2, 1e-3),
        "log_shear": loaded.logarithm_of_mean((rate[:, 2:4] ** 2).sum(axis=1), 1e-2),
        "log_r_value": thinning - weight @ thinning + np.arctanh(mean_thinning),
    }


def _banding(loaded: Loaded, links: Connections, values: Array) -> Features:
    """Measure how like its neighbours a grain is, across boundaries that face the load, lie along it or are oblique."""
    centred = values - loaded.weight @ values
    centred /= np.sqrt(loaded.weight @ centred**2 + 1e-4)
    facing = np.tile(loaded.normals[:, 0] ** 2, 2)
    likeness = np.minimum(links.share, 1) * centred[links.source] * centred[links.target]
    ways = {"in_series": facing, "in_parallel": 1 - facing, "in_shear": 4 * facing * (1 - facing)}
    return {way: np.bincount(links.source, likeness * part, len(values)).astype(float) for way, part in ways.items()}


def _boundary_features(loaded: Loaded) -> Features:
    """Describe each boundary by numbers of about unit range."""
    microstructure, (a, b) = loaded.microstructure, loaded.microstructure.pairs
    columns, along_x = microstructure.boundary_columns, loaded.load._replace(axis=np.array([1.0, 0, 0]))
    transfer = slip.slip_transfer(loaded.crystal_to_load, tuple(loaded.phases), loaded.phase, along_x, a, b)
    facing = loaded.normals[:, 0] ** 2
    relative_size = microstructure.contacts / np.mean(microstructure.contacts if len(a) else 1)
    return {
        "misorientation": np.nan_to_num(columns["misorientation_deg"] / 45 - 1),
        "slip_transfer": np.nan_to_num(2 * transfer - 1),
        "faces_load": 2 * facing,
        "oblique_to_load": 4 * facing * (1 - facing),
        "log_relative_size": np.log(relative_size) / 2,
        "phase_boundary": columns["kind"] == "phase",
        **{name: np.any([columns["twin"] == law for law in laws], axis=0) for name, laws in _TWIN_LAWS.items()},
    }
