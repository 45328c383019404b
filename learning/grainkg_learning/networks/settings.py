"""The networks by name, and what can be set of them. Importing this does not import torch."""

from typing import NamedTuple

from pydantic import Field

from grainkg_kg.ebsd.recipe import Checked


class Design(NamedTuple):
    encoder: str
    boundaries: bool = True
    attribute_nodes: bool = True
    mechanics: bool = True


NETWORKS = {
    "hggat-sym": Design("sym"),
    "hggat": Design("hggat"),
    "ggat": Design("ggat"),
    "hggat-sym-no-edges": Design("sym", boundaries=False),
    "hggat-sym-no-attributes": Design("sym", attribute_nodes=False),
    "hggat-sym-no-mechanics": Design("sym", mechanics=False),
}


class NetworkSettings(Checked):
    """What is None is chosen by the network and the size of the data."""

    hidden: int | None = Field(default=None, ge=2, le=1024)
    layers: int = Field(default=2, ge=1, le=8)
    learning_rate: float = Field(default=5e-3, gt=0)
    decay: float | None = Field(default=None, ge=0, le=1)  # of the weights, in each epoch
    averaging: float = Field(default=0.3, gt=0, le=1)  # how much of the running average of the weights an epoch renews
    epochs: int = Field(default=300, ge=1)
    patience: int = Field(default=25, ge=1)
    ensemble: int | None = Field(default=None, ge=1, le=20)
    seed: int = Field(default=0, ge=0, lt=2**32)
