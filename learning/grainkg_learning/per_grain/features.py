"""What a model of each grain sees, in groups that a metallurgist can name."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from grainkg_kg.grains.microstructure import Microstructure
from grainkg_learning.data.loaded import Loaded
from grainkg_learning.features.graph import GraphFeatures, graph_features
from grainkg_learning.per_grain.targets import GrainTarget

SIZE, SCHMID, ORIENTATION = "size", "Schmid factors", "orientation"
NEIGHBOURS, PLASTICITY = "neighbours", "simulated response"
OWN_GROUPS = (SIZE, SCHMID, ORIENTATION)  # which need no edges
_OF_NEIGHBOURS = "neighbours_"


class Nodes(NamedTuple):
    """One sample's graph, and a row of features for each of its nodes. `graph` has the boundaries' too."""

    microstructure: Microstructure
    table: pd.DataFrame
    graph: GraphFeatures


def group_of(feature: str) -> str:
    """Return the group that a feature is in."""
    if feature.startswith(_OF_NEIGHBOURS):
        return NEIGHBOURS
    if feature.startswith(("phase", "load_")):
        return SCHMID if "_schmid_" in feature else ORIENTATION
    return SIZE if feature.endswith("diameter") else PLASTICITY


def allowed_groups(target: GrainTarget) -> tuple[str, ...]:
    """Return the groups that are not made from the target. The response and the neighbours are made from everything."""
    if target.made_from is None:
        return (*OWN_GROUPS, NEIGHBOURS, PLASTICITY)
    return (SCHMID, ORIENTATION) if target.made_from == "size" else (SIZE,)


def describe(loaded: Loaded) -> Nodes:
    """Describe each grain by itself, by its simulated response, and by the means of its neighbours."""
    graph, links = graph_features(loaded, section=True), loaded.microstructure.connections()
    table, count = pd.DataFrame(graph.grains), len(loaded.weight)
    share = np.minimum(links.share, 1)
    total = np.bincount(links.source, share, count) + 1e-9
    around = [name for name in table.columns if name.endswith(("_stretch", "log_diameter")) or _is_schmid(name)]
    of_ends = {name: table[name].to_numpy()[links.target] for name in around}
    of_ends |= {name: np.tile(graph.boundaries[name], 2) for name in ("misorientation", "slip_transfer")}
    means = {_OF_NEIGHBOURS + name: np.bincount(links.source, share * v, count) / total for name, v in of_ends.items()}
    return Nodes(loaded.microstructure, table.assign(**means).astype(np.float32), graph)


def _is_schmid(name: str) -> bool:
    return "_schmid_" in name and not name.endswith(("_squared", "_scatter"))


def columns_for(model: str, target: GrainTarget, names: list[str]) -> list[str]:
    """Return the features that one of the models takes for this target."""
    allowed = [name for name in names if group_of(name) in allowed_groups(target)]
    if model == "mean":
        return []
    if model == "schmid":
        family = "_twin" if target.of_parents else ""  # a question about twins is put to the twin's factor
        return (
            [name for name in allowed if _is_schmid(name) and name.endswith(family)]
            or list(filter(_is_schmid, allowed))
        )[:1]
    return [name for name in allowed if model != "trees-no-edges" or group_of(name) in OWN_GROUPS]
