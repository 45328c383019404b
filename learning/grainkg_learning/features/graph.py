"""The grain graph under one load, as the arrays that `hggat-sym` reads."""

from dataclasses import dataclass

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import slip
from grainkg_kg.grains.microstructure import Connections
from grainkg_learning.features import plasticity
from grainkg_learning.features.loaded import Loaded
from grainkg_learning.features.texture import Features, texture_features

_TWINS = (("extension", "extension_1121"), ("contraction",), ("double",), ("sigma3",))

BOUNDARY_FEATURES = 6 + len(_TWINS)


@dataclass(frozen=True)
class LoadedGraph:
    """Boundaries are directed and sorted by `target`, the grain that a message reaches. `share` is of its outline."""

    names: tuple[str, ...]
    grains: Array
    weight: Array
    size_class: Array
    orientation_class: Array
    source: Array
    target: Array
    strong: Array
    share: Array
    boundaries: Array

    @property
    def mean(self) -> Array:
        return np.asarray(self.weight @ self.grains.astype(float))


def loaded_graph(loaded: Loaded, boundaries: bool = True, mechanics: bool = True) -> LoadedGraph:
    microstructure = loaded.microstructure
    features = texture_features(loaded)
    links = microstructure.connections()
    order = np.argsort(links.source, kind="stable")[: None if boundaries else 0]
    for name, response in (plasticity.responses(loaded, boundaries) if mechanics else {}).items():
        features |= {f"{name}_{what}": values for what, values in _response_features(loaded, response).items()}
    if boundaries and mechanics:
        for name in ("medium_stretch", "medium_log_stress"):
            features |= {f"{name}_{way}": values for way, values in _banding(loaded, links, features[name]).items()}
    columns = microstructure.grain_columns
    cells = microstructure.phase_numbers * np.prod(microstructure.recipe.orientation_classes)
    return LoadedGraph(
        tuple(features),
        np.stack(list(features.values()), axis=1).astype(np.float32),
        loaded.weight,
        np.unique(columns["size_class"], return_inverse=True)[1],
        np.unique(columns["orientation_class"] + cells, return_inverse=True)[1],
        links.target[order].astype(np.int32),
        links.source[order].astype(np.int32),
        links.strong[order],
        np.minimum(links.share[order], 1).astype(np.float32),
        np.tile(_boundary_features(loaded), (2, 1))[order],
    )


def _response_features(loaded: Loaded, response: plasticity.Response) -> Features:
    stress, rate, weight = response.stress[:, 0], response.rate, loaded.weight
    stretch, thinning = rate[:, 0] / (weight @ rate[:, 0]), 3**0.5 * rate[:, 1]
    # The aggregate's width and thickness strains are in the ratio 1 - thinning to 1 + thinning.
    mean = np.clip(weight @ thinning, -0.9, 0.9)
    return {
        "log_stress": loaded.logarithm_of_mean(stress),
        "log_stress_scatter": loaded.logarithm_of_mean((stress / (weight @ stress) - 1) ** 2, 1e-3),
        "stretch": stretch,
        "log_stretch_scatter": loaded.logarithm_of_mean((stretch - 1) ** 2, 1e-3),
        "log_shear": loaded.logarithm_of_mean((rate[:, 2:4] ** 2).sum(axis=1), 1e-2),
        "log_r_value": thinning - weight @ thinning + np.arctanh(mean),
    }


def _banding(loaded: Loaded, links: Connections, values: Array) -> Features:
    """How like its neighbours a grain is, across boundaries that face the load, lie along it, or are oblique."""
    centred = values - loaded.weight @ values
    centred /= np.sqrt(loaded.weight @ centred**2 + 1e-4)
    facing = np.tile(loaded.normals[:, 0] ** 2, 2)
    likeness = np.minimum(links.share, 1) * centred[links.source] * centred[links.target]
    ways = {"in_series": facing, "in_parallel": 1 - facing, "in_shear": 4 * facing * (1 - facing)}
    return {way: np.bincount(links.source, likeness * part, len(values)).astype(float) for way, part in ways.items()}


def _boundary_features(loaded: Loaded) -> Array:
    """Each of about unit range: misorientation, slip transfer, direction, length, and what kind of boundary it is."""
    microstructure, (a, b) = loaded.microstructure, loaded.microstructure.pairs
    columns, known = microstructure.boundary_columns, tuple(loaded.known)
    along_x = loaded.load._replace(axis=np.array([1.0, 0, 0]))
    transfer = slip.slip_transfer(loaded.turn, known, loaded.slot, along_x, a, b)
    along = loaded.normals[:, 0] ** 2
    relative = microstructure.contacts / np.mean(microstructure.contacts if len(a) else 1)
    features = [
        np.nan_to_num(columns["misorientation_deg"] / 45 - 1),
        np.nan_to_num(2 * transfer - 1),
        2 * along,
        4 * along * (1 - along),
        np.log(relative) / 2,
        columns["kind"] == "phase",
        *(np.any([columns["twin"] == law for law in laws], axis=0) for laws in _TWINS),
    ]
    return np.stack(features, axis=1).astype(np.float32)
