"""A graph encoder with its output layer."""

from torch import Tensor, nn
from torch.nn import functional

from grainkg_learning.networks.batch import Pooling
from grainkg_learning.networks.layers import Dense


class Regressor(nn.Module):
    """The output is linear in the grains' features (eq. 12 without its ReLU), so each grain's part of it is exact.

    The sheet's inputs set the weights and the bias of that output. It starts at zero.
    """

    def __init__(self, encoder: nn.Module, members: int, hidden: int, inputs: int, targets: int) -> None:
        super().__init__()
        self.encoder, self.members, self.targets = encoder, members, targets
        self.mixer = Dense(members, inputs, hidden) if inputs else None
        self.output = Dense(members, hidden * bool(inputs), (hidden + 1) * targets)
        nn.init.zeros_(self.output.weight)

    def forward(self, batch: Pooling, graph: Tensor, inputs: Tensor) -> Tensor:
        """(members, rows, targets), for rows that each have a `graph` of the batch and `inputs`."""
        weights, bias = self.head(inputs)
        pooled = batch.mean(self.encoder(batch)[0]).index_select(1, graph)
        return (pooled[..., None] * weights).sum(dim=2) + bias

    def head(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """For each member and row, the weights (hidden, targets) and the bias."""
        inputs = inputs.expand(self.members, -1, -1)
        mixed = functional.silu(self.mixer(inputs)) / self.mixer.weight.shape[2] ** 0.5 if self.mixer else inputs
        both = self.output(mixed).unflatten(2, (-1, self.targets))
        return both[:, :, 1:], both[:, :, 0]
