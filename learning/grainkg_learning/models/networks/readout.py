"""A graph encoder with its output layer."""

from torch import Tensor, nn
from torch.nn import functional

from grainkg_learning.models.networks.layers import Dense
from grainkg_learning.models.networks.loader import Step


class Network(nn.Module):
    """The output is linear in the grains' features (eq. 12 without its ReLU), so each grain's part of it is exact.

    The sheet's inputs set the weights and the bias of that output. It starts at zero.
    """

    def __init__(self, encoder: nn.Module, members: int, hidden: int, inputs: int, targets: int) -> None:
        super().__init__()
        self.encoder, self.members, self.targets = encoder, members, targets
        self.mixer = Dense(members, inputs, hidden) if inputs else None
        self.output = Dense(members, hidden if inputs else 0, (hidden + 1) * targets)
        nn.init.zeros_(self.output.weight)

    def forward(self, step: Step) -> Tensor:
        """Return (members, rows, targets)."""
        weights, bias = self.head(step.inputs)
        pooled = step.batch.mean(self.encoder(step.batch)[0]).index_select(1, step.graph)
        return (pooled[..., None] * weights).sum(dim=2) + bias

    def head(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Return for each member and row the output's weights (hidden, targets) and its bias."""
        inputs = inputs.expand(self.members, -1, -1)
        mixed = functional.silu(self.mixer(inputs)) / self.mixer.weight.shape[2] ** 0.5 if self.mixer else inputs
        both = self.output(mixed).unflatten(2, (-1, self.targets))
        return both[:, :, 1:], both[:, :, 0]
