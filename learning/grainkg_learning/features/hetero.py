"""A microstructure as PyG `HeteroData`, which is what every network takes."""

from collections.abc import Callable, Mapping
from copy import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from grainkg_kg._runtime.arrays import Array
from grainkg_kg._runtime.spill import SpilledArray, map_leaves, spill_array
from grainkg_kg.grains.microstructure import EULER, Microstructure
from grainkg_learning.features.graph import GraphFeatures

STRONG = ("grain", "strongly_connects", "grain")
WEAK = ("grain", "weakly_connects", "grain")
SIZE_IS = ("grain", "size_is", "size")
SIZE_OF = ("size", "size_of", "grain")
ORIENTATION_IS = ("grain", "orientation_is", "orientation")
ORIENTATION_OF = ("orientation", "orientation_of", "grain")
RELATIONS = (STRONG, WEAK, SIZE_IS, SIZE_OF, ORIENTATION_IS, ORIENTATION_OF)


def to_hetero(microstructure: Microstructure) -> HeteroData:
    """Make the plain graph of one microstructure. `Study.graphs` adds features under a load, and labels.

    Parameters
    ----------
    microstructure
        The grains and their boundaries.

    Returns
    -------
    HeteroData
        The three node types and six relations of the HGGAT paper. A grain's `x` is its diameter in µm and its Bunge
        angles in degrees. There is a `size` and an `orientation` node for each class that occurs, whose `x` is that
        class, one-hot. A boundary's `edge_attr` is its share of the source's perimeter, its length in µm (area in 3D)
        and its misorientation in degrees, with NaN for what is not known.
    """
    grains, boundaries, recipe = microstructure.grain_columns, microstructure.boundary_columns, microstructure.recipe
    phase = microstructure.phase_numbers
    data = HeteroData()
    data["grain"].x = _floats([grains[name] for name in ("diameter_um", *EULER)])
    data["grain"].number = torch.tensor(grains["grain"])
    data["grain"].phase = torch.tensor(phase)
    data["grain"].size_fraction = torch.tensor(microstructure.size_fractions, dtype=torch.float32)

    links = microstructure.connections()
    index = torch.tensor(np.stack([links.source, links.target]))
    measured = [np.tile(boundaries[name], 2) for name in (microstructure.measures.contact, "misorientation_deg")]
    attributes = _floats([links.share, *measured])
    twin = torch.tensor(np.tile(boundaries["twin"].astype(bool), 2))
    for relation, mask in ((STRONG, torch.tensor(links.strong)), (WEAK, torch.tensor(~links.strong))):
        data[relation].edge_index, data[relation].edge_attr = index[:, mask], attributes[mask]
        data[relation].twin = twin[mask]

    cells = int(np.prod(recipe.orientation_classes))
    for to_class, from_class, key, count in (
        (SIZE_IS, SIZE_OF, grains["size_class"], recipe.size_classes),
        (ORIENTATION_IS, ORIENTATION_OF, phase * cells + grains["orientation_class"], cells),
    ):
        present, node = np.unique(key, return_inverse=True)
        classes = data[to_class[2]]
        classes.number = torch.tensor(present % count)
        classes.x = torch.nn.functional.one_hot(classes.number, count).float()
        data[to_class].edge_index = torch.tensor(np.stack([np.arange(len(node)), node]))
        data[from_class].edge_index = data[to_class].edge_index.flip(0)
    return data


def add_features(features: GraphFeatures, data: HeteroData) -> HeteroData:
    """Give a plain graph's grains and boundaries their `features`, with the names of the columns."""
    data["grain"].features = _floats(list(features.grains.values()))
    boundaries = _floats(list(features.boundaries.values())).tile(2, 1)
    data[STRONG].features, data[WEAK].features = boundaries[features.strong], boundaries[~features.strong]
    data.grain_feature_names, data.boundary_feature_names = list(features.grains), list(features.boundaries)
    return data


def add_labels(data: HeteroData, inputs: Mapping[Any, float], targets: Mapping[Any, float]) -> HeteroData:
    """Return the graph of one test: it shares its tensors with `data`, and has one row of `inputs` and of `y`."""
    data = copy(data)
    data.input_names, data.target_names = list(inputs), list(targets)
    data.inputs = torch.tensor([list(inputs.values())], dtype=torch.float32)
    data.y = torch.tensor([list(targets.values())], dtype=torch.float32)
    return data


def _floats(columns: list[Array]) -> Tensor:
    return torch.tensor(np.stack(columns, axis=1), dtype=torch.float32)


# These two let graphs and batches that do not fit in memory wait in a file.
@map_leaves.register
def _walk_graph(data: HeteroData, change: Callable[[Any], Any]) -> HeteroData:
    data = copy(data)
    for store in data.stores:
        store.update({name: change(value) for name, value in store.items()})
    return data


@spill_array.register
def _put_tensor_away(tensor: Tensor, write: Callable[[Array], SpilledArray]) -> SpilledArray:
    filed, device = write(tensor.cpu().numpy()), tensor.device
    return SpilledArray(lambda: torch.from_numpy(filed.fetch()).to(device))
