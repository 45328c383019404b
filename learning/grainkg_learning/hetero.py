"""A microstructure as PyG `HeteroData`."""

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.grains.microstructure import EULER, Microstructure

STRONG = ("grain", "strongly_connects", "grain")
WEAK = ("grain", "weakly_connects", "grain")
SIZE_IS = ("grain", "size_is", "size")
SIZE_OF = ("size", "size_of", "grain")
ORIENTATION_IS = ("grain", "orientation_is", "orientation")
ORIENTATION_OF = ("orientation", "orientation_of", "grain")
RELATIONS = (STRONG, WEAK, SIZE_IS, SIZE_OF, ORIENTATION_IS, ORIENTATION_OF)


def to_hetero(microstructure: Microstructure) -> HeteroData:
    """Three node types and six relations. Attribute nodes are the graph's own: one for each class that occurs in it.

    A grain's `x` is its diameter in µm and its Bunge angles in degrees; an attribute node's is its class, one-hot.
    A boundary's `edge_attr` is its share of the source's perimeter, its length (area in 3D) and its misorientation
    in degrees, with NaN for what is not known.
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
    attributes, twin = (
        _floats([links.share, *measured]),
        torch.tensor(np.tile(boundaries["twin"].astype(bool), 2)),
    )
    for relation, own in ((STRONG, torch.tensor(links.strong)), (WEAK, torch.tensor(~links.strong))):
        data[relation].edge_index, data[relation].edge_attr = index[:, own], attributes[own]
        data[relation].twin = twin[own]

    cells = int(np.prod(recipe.orientation_classes))
    for is_, of, key, count in (
        (SIZE_IS, SIZE_OF, grains["size_class"], recipe.size_classes),
        (ORIENTATION_IS, ORIENTATION_OF, phase * cells + grains["orientation_class"], cells),
    ):
        present, node = np.unique(key, return_inverse=True)
        data[is_[2]].number = torch.tensor(present % count)
        data[is_[2]].x = torch.nn.functional.one_hot(data[is_[2]].number, count).float()
        data[is_].edge_index = torch.tensor(np.stack([np.arange(len(node)), node]))
        data[of].edge_index = data[is_].edge_index.flip(0)
    return data


def _floats(columns: list[Array]) -> Tensor:
    return torch.tensor(np.stack(columns, axis=1), dtype=torch.float32)
