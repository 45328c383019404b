"""What can be chosen of a network. Importing this does not import torch."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from grainkg_kg.ebsd.recipe import StrictSettings


@dataclass(frozen=True)
class Design:
    """A network's encoder, its features' key, which relations it keeps, and whether it builds on physics."""

    encoder: Literal["sym", "hggat", "ggat"]
    features: str
    boundaries: bool = True
    attribute_nodes: bool = True
    physics: bool = False


class NetworkSettings(StrictSettings):
    """How a network is trained. What is None is chosen by the network and the size of the data.

    Attributes
    ----------
    hidden, layers
        The width and the number of the layers.
    learning_rate, decay
        Adam's step, and the share by which the weights decay in each epoch.
    averaging
        How much of the running average of the weights each epoch renews.
    epochs, patience
        The most epochs, and how many may pass with no gain.
    ensemble
        The number of networks in each fold.
    seed
        The seed of the folds and of every model, whether it is a network or not.
    """

    hidden: int | None = Field(default=None, ge=2, le=1024)
    layers: int = Field(default=2, ge=1, le=8)
    learning_rate: float = Field(default=5e-3, gt=0)
    decay: float | None = Field(default=None, ge=0, le=1)
    averaging: float = Field(default=0.3, gt=0, le=1)
    epochs: int = Field(default=300, ge=1)
    patience: int = Field(default=25, ge=1)
    ensemble: int | None = Field(default=None, ge=1, le=20)
    seed: int = Field(default=0, ge=0, lt=2**32)
