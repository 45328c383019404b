"""A graph encoder with its output layer and scaling, so that it answers in physical units."""

import torch
from pydantic import Field
from torch import Tensor, nn

from kg.grains.recipe import Checked, Recipe
from learning.networks.batch import GraphBatch
from learning.networks.ggat import GGAT
from learning.networks.hggat import HGGAT
from learning.networks.layers import Dense

ENCODERS = {"hggat": HGGAT, "ggat": GGAT}


class NetworkSettings(Checked):
    hidden: int = Field(default=64, ge=1, le=1024)
    layers: int = Field(default=2, ge=1, le=8)
    learning_rate: float = Field(default=5e-3, gt=0)
    epochs: int = Field(default=300, ge=1)
    patience: int = Field(default=15, ge=1)
    seed: int = Field(default=0, ge=0, lt=2**32)


class Regressor(nn.Module):
    """The output is linear (eq. 12 without its ReLU). Inputs need a hidden layer, to interact with the graph."""

    input_mean: Tensor
    input_scale: Tensor
    target_mean: Tensor
    target_scale: Tensor

    def __init__(
        self, name: str, members: int, recipe: Recipe, inputs: int, targets: int, settings: NetworkSettings
    ) -> None:
        super().__init__()
        hidden = settings.hidden
        self.members = members
        self.encoder = ENCODERS[name](members, recipe, hidden, settings.layers)
        self.mixer = Dense(members, hidden + inputs, hidden) if inputs else None
        self.output = Dense(members, hidden, targets)
        for kind, count in (("input", inputs), ("target", targets)):
            self.register_buffer(f"{kind}_mean", torch.zeros(members, 1, count))
            self.register_buffer(f"{kind}_scale", torch.ones(members, 1, count))

    def forward(self, batch: GraphBatch, graph: Tensor, inputs: Tensor) -> Tensor:
        """(members, rows, targets), for rows that each have a `graph` of the batch and `inputs`."""
        h = self.encoder(batch).index_select(1, graph)
        if self.mixer:
            h = self.mixer(torch.cat([h, (inputs - self.input_mean) / self.input_scale], dim=2)).relu()
        return torch.addcmul(self.target_mean, self.output(h), self.target_scale)
