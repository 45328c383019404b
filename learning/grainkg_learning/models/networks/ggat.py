"""GGAT, the homogeneous ablation of HGGAT: grains alone, with their size and Euler angles as plain numbers."""

import torch
from torch import Tensor, nn

from grainkg_kg.ebsd.recipe import Recipe
from grainkg_learning.features.hetero import STRONG, WEAK
from grainkg_learning.models.networks.batch import PlainBatch
from grainkg_learning.models.networks.layers import Dense, NodeAttention


class GGAT(nn.Module):
    def __init__(self, members: int, recipe: Recipe, hidden: int, layers: int) -> None:
        super().__init__()
        # Scaled by the recipe's ranges, not the data's, so that a graph's features are its own.
        extent = torch.tensor([recipe.size_classes * recipe.size_class_um, 360.0, 180.0, 360.0])
        self.register_buffer("extent", extent.expand(members, 1, 4).clone())
        self.embedding = Dense(members, 4, hidden)
        self.layers = nn.ModuleList(NodeAttention(members, hidden, hidden) for _ in range(layers))

    def forward(self, batch: PlainBatch) -> tuple[Tensor, Tensor | None]:
        h = self.embedding(4 * batch.x["grain"] / self.get_buffer("extent") - 2).relu()
        for layer in self.layers:
            h = layer(h, h, batch.edges(STRONG, WEAK, loops=True))
        return h, None
