"""The parts that the networks share."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from grainkg_learning.models.networks.batch import Edges

NEGATIVE_SLOPE = 0.2


def glorot(members: int, inputs: int, outputs: int) -> nn.Parameter:
    """Make a weight matrix for each member, by Glorot's uniform initialisation."""
    bound = (6 / (inputs + outputs)) ** 0.5
    return nn.Parameter(torch.empty(members, inputs, outputs).uniform_(-bound, bound))


class Dense(nn.Module):
    """A linear layer for each member."""

    def __init__(self, members: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = glorot(members, inputs, outputs)
        self.bias = nn.Parameter(torch.zeros(members, 1, outputs))

    def forward(self, x: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, x, self.weight)


def weighted_sum(z: Tensor, alpha: Tensor, edges: Edges) -> Tensor:
    """Return Σ_j α_ij z_j as (members, targets, features). As a sparse product, it makes no tensor for the edges."""
    total = functional.embedding_bag(
        edges.source, z.flatten(0, 1), edges.starts, mode="sum", per_sample_weights=alpha, include_last_offset=True
    )
    return total.view(len(z), -1, z.shape[2])


def edge_softmax(score: Tensor, edges: Edges) -> Tensor:
    """Normalise the scores over the edges into each target."""
    zeros = score.new_zeros(len(edges.starts) - 1)
    highest = zeros.scatter_reduce(0, edges.target, score.detach(), "amax", include_self=False)
    weight = (score - highest.index_select(0, edges.target)).exp()
    return weight / zeros.index_add(0, edges.target, weight).index_select(0, edges.target)


class NodeAttention(nn.Module):
    """Attention within one relation (eqs. 7 to 10 of Shu et al., with z_j in the sum).

    z = W h;  e_ij = LeakyReLU(a · [z_i ‖ z_j]);  α_ij = softmax_j(e_ij);  h'_i = ReLU(Σ_j α_ij z_j)
    """

    def __init__(self, members: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = glorot(members, inputs, outputs)
        self.attention = glorot(members, outputs, 2)  # the halves of a, for i and for j

    def forward(self, source: Tensor, target: Tensor | None, edges: Edges) -> Tensor:
        """A `target` of None stands for zeros."""
        folded = (self.weight @ self.attention).transpose(1, 2)  # a · W h, with no need of the target's z
        halves = folded @ source.transpose(1, 2)
        score = halves[:, 1].flatten().index_select(0, edges.source)
        if target is not None:
            of_target = halves[:, 0] if target is source else folded[:, :1] @ target.transpose(1, 2)
            score = score + of_target.flatten().index_select(0, edges.target)
        alpha = edge_softmax(functional.leaky_relu(score, NEGATIVE_SLOPE), edges)
        return weighted_sum(source @ self.weight, alpha, edges).relu()

    def from_only_neighbour(self, source: Tensor) -> Tensor:
        """Return the message of each source to a target that has no other neighbour, so that α is 1."""
        return (source @ self.weight).relu()
