"""Every set of features, under a key of its name and version, such as `texture/1`.

A saved model stores the key and computes its features afresh. So a set never changes once it is released: register the
new definition under the next version, point the models' registry at it, and leave the old one for the saved models.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from grainkg_kg._runtime.arrays import Array
from grainkg_kg._runtime.spill import SpillDict
from grainkg_kg.errors import GrainKGError
from grainkg_kg.grains.microstructure import EULER, Microstructure
from grainkg_kg.grains.textures import texture_of
from grainkg_kg.texture.descriptors import texture_descriptors
from grainkg_learning.data.inputs import encode
from grainkg_learning.data.loaded import Loaded
from grainkg_learning.data.rows import GrainRows, Rows, TableRows
from grainkg_learning.features import descriptors
from grainkg_learning.features.graph import GraphFeatures, graph_features
from grainkg_learning.features.terms import HALL_PETCH, physical_terms
from grainkg_learning.features.texture import texture_features
from grainkg_mechanics.specimens.texture import Texture

if TYPE_CHECKING:
    from torch_geometric.data import HeteroData


def _nothing(rows: Rows) -> list[pd.DataFrame]:
    return [pd.DataFrame(index=pd.RangeIndex(len(rows)))]


def _mean_texture(loaded: Loaded) -> dict[str, float]:
    return {name: float(loaded.weight @ values) for name, values in texture_features(loaded).items()}


def _texture(rows: GrainRows) -> list[pd.DataFrame]:
    means = pd.DataFrame(list(rows.map_cases("Describing the textures", _mean_texture)))
    return [means.iloc[rows.case].reset_index(drop=True), rows.encoded()]


def _size_and_schmid(rows: GrainRows) -> list[pd.DataFrame]:
    texture = row_features("texture/1", rows)
    easiest_slip = [name for name in texture.columns if name.startswith("phase0_schmid_")][:1]
    return [texture[["inverse_root_diameter", *easiest_slip]], rows.encoded("test", "load", "named")]


def _descriptors(rows: GrainRows) -> list[pd.DataFrame]:
    def of_sample(microstructure: Microstructure) -> dict[str, float]:
        strongest = texture_descriptors(texture_of(microstructure))["texture_max_mrd_10deg"]
        return descriptors.of_texture(Texture.pooled([microstructure]), cast("float", strongest))

    means = rows.map_cases(
        "Describing the grains", lambda loaded: loaded.weight @ pd.DataFrame(descriptors.of_grains(loaded))
    )
    parts = [
        pd.DataFrame(list(means)).iloc[rows.case],
        pd.DataFrame(map(of_sample, rows.each_microstructure())).iloc[rows.sample],
    ]
    table = pd.concat([part.reset_index(drop=True) for part in parts], axis=1)
    return [table[list(descriptors.DESCRIPTORS)], rows.encoded("test", "load")]


def _grain_statistics(rows: GrainRows) -> list[pd.DataFrame]:
    """Return the features of the HGGAT paper's baselines."""
    statistics = pd.DataFrame(
        {
            f"{name}_{statistic}": float(getattr(np, statistic)(microstructure.grain_columns[name]))
            for name in ("diameter_um", *EULER)
            for statistic in ("min", "mean", "max")
        }
        for microstructure in rows.each_microstructure()
    )
    return [statistics.iloc[rows.sample].reset_index(drop=True), encode(rows.inputs, rows.table)]


def _columns(rows: TableRows) -> list[pd.DataFrame]:
    return [encode(rows.inputs, rows.table)]


def _physical_terms(rows: TableRows) -> list[pd.DataFrame]:
    return [physical_terms(row_features("columns/1", rows), rows.basis)]


def _grain_size(rows: TableRows) -> list[pd.DataFrame]:
    return [row_features("physical-terms/1", rows)[[HALL_PETCH]], rows.encoded("test")]


# A row of numbers for each row: first those of the microstructure, then the inputs.
ROW_FEATURES: dict[str, Callable[[Any], list[pd.DataFrame]]] = {
    "none/1": _nothing,
    "texture/1": _texture,
    "size-and-schmid/1": _size_and_schmid,
    "descriptors/1": _descriptors,
    "grain-statistics/1": _grain_statistics,
    "columns/1": _columns,
    "physical-terms/1": _physical_terms,
    "grain-size/1": _grain_size,
}

# What is added to a sample's plain graph, for each of its grains and boundaries.
PLAIN_GRAPH, FULL_GRAPH = "plain-graph/1", "mechanics-graph/2"
GRAPH_FEATURES: dict[str, Callable[[Loaded], GraphFeatures] | None] = {
    PLAIN_GRAPH: None,
    "texture-graph/1": partial(graph_features, mechanics=False),
    "mechanics-no-edges/1": partial(graph_features, boundaries=False),
    "mechanics-graph/1": graph_features,
    FULL_GRAPH: partial(graph_features, section=True),
}
EACH_GRAIN = "each-grain/1"  # which `per_grain.features` computes


def check_known(key: str) -> None:
    """Refuse features that only a later release can compute."""
    if key not in (*ROW_FEATURES, *GRAPH_FEATURES, EACH_GRAIN):
        raise GrainKGError(f"it needs the features {key!r}, which this grainkg does not know. Upgrade grainkg")


def row_features(key: str, rows: Rows) -> pd.DataFrame:
    """Return a named column for each feature. It is computed once for these rows."""
    if key not in rows.feature_cache:
        rows.feature_cache[key] = pd.concat(ROW_FEATURES[key](rows), axis=1)
    return pd.DataFrame(rows.feature_cache[key])


def grain_values(key: str, rows: GrainRows, row: int) -> Array:
    """Return each grain's value (grains, features) of the features that are means over one row's grains."""
    if key == "grain-statistics/1":
        raise GrainKGError("this model does not look at single grains, so it cannot say what each contributes")
    if key == "descriptors/1":  # what only a whole texture has is the same in every grain
        of_row = row_features(key, rows).iloc[row][list(descriptors.DESCRIPTORS)].to_dict()
        return np.asarray(pd.DataFrame(of_row | descriptors.of_grains(rows.loaded(rows.case[row]))).to_numpy(float))
    of_grains = pd.DataFrame(texture_features(rows.loaded(rows.case[row])))
    return np.asarray(of_grains.filter(row_features(key, rows).columns).to_numpy(float))


def row_graphs(key: str, rows: GrainRows) -> tuple[Mapping[int, "HeteroData"], Array]:
    """Return the distinct graphs of these rows, and the number of each row's graph. They are made once."""
    from grainkg_learning.features.hetero import add_features, to_hetero  # torch is slow to import

    compute = GRAPH_FEATURES[key]
    if key not in rows.feature_cache:
        if compute is None:
            graphs = map(to_hetero, rows.each_microstructure())
        else:
            plain = (to_hetero(rows.microstructure(sample)) for sample, _ in rows.cases)
            graphs = map(add_features, rows.map_cases("Describing the grains", compute), plain)
        rows.feature_cache[key] = SpillDict(enumerate(graphs))
    return rows.feature_cache[key], rows.sample if compute is None else rows.case
