"""HGGAT on features that respect crystal symmetry and follow the load."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from grainkg_kg._runtime.arrays import Array
from grainkg_learning.features.graph import BOUNDARY_FEATURES, LoadedGraph
from grainkg_learning.networks.batch import Edges, Pooling
from grainkg_learning.networks.layers import Dense, glorot, weighted_sum
from grainkg_learning.networks.settings import Design
from grainkg_learning.scaling import Scaling

_HEADS = 2


class LoadedBatch(Pooling):
    def __init__(self, graphs: Sequence[LoadedGraph], members: int, device: torch.device, scaling: Scaling) -> None:
        def joined(name: str, shifts: Array | None = None) -> Tensor:
            parts = [getattr(graph, name) for graph in graphs]
            parts = parts if shifts is None else [part + shift for part, shift in zip(parts, shifts, strict=True)]
            return torch.tensor(np.concatenate(parts), device=device)

        def starts(counts: list[int]) -> Array:
            return np.cumsum([0, *counts[:-1]])

        counts, weight = [len(graph.weight) for graph in graphs], joined("weight").float()
        super().__init__(counts, weight, members)
        # Scatter has long tails, and one odd grain must not sway a sample.
        features = np.arcsinh(scaling(np.concatenate([graph.grains for graph in graphs])))
        self.x = torch.tensor(features, dtype=torch.float32, device=device)

        index = torch.stack([joined("source", starts(counts)), joined("target", starts(counts))]).long()
        strong, share, described = joined("strong"), joined("share"), joined("boundaries")
        self.boundaries = [
            (Edges.of(index[:, own], len(weight), len(weight), members), share[own], described[own].T.contiguous())
            for own in (strong, ~strong)
        ]
        self.classes = []
        for name in ("size_class", "orientation_class"):
            sizes = [int(getattr(graph, name).max()) + 1 for graph in graphs]
            node = joined(name, starts(sizes))
            total = weight.new_zeros(sum(sizes)).index_add(0, node, weight)
            self.classes.append((node, (weight / total[node])[:, None], sum(sizes)))


class BoundaryRelation(nn.Module):
    """m_i = Σ_j share_ij · σ(u · e_ij) · W h_j in each head: a neighbour counts by its contact and by its boundary."""

    def __init__(self, members: int, hidden: int) -> None:
        super().__init__()
        self.weights = nn.ParameterList(glorot(members, hidden, hidden // _HEADS) for _ in range(_HEADS))
        self.gate = glorot(members, _HEADS, BOUNDARY_FEATURES)

    def forward(self, h: Tensor, edges: Edges, share: Tensor, described: Tensor) -> Tensor:
        alphas = (2 * share * (self.gate @ described).sigmoid()).unbind(dim=1)
        heads = [weighted_sum(h @ w, alpha.flatten(), edges) for w, alpha in zip(self.weights, alphas, strict=True)]
        return torch.cat(heads, dim=2)


class SymLayer(nn.Module):
    """Messages along each relation that ends at a grain, weighed by path-level attention, beside the sample's mean."""

    def __init__(self, members: int, hidden: int, design: Design) -> None:
        super().__init__()
        self.boundaries = nn.ModuleList(BoundaryRelation(members, hidden) for _ in range(2 * design.boundaries))
        self.classes = nn.ParameterList(glorot(members, hidden, hidden) for _ in range(2 * design.attribute_nodes))
        self.path, self.query = Dense(members, hidden, hidden), glorot(members, hidden, 1)
        self.own, self.whole, self.update = (Dense(members, hidden, hidden) for _ in range(3))

    def forward(self, h: Tensor, batch: LoadedBatch) -> tuple[Tensor, Tensor]:
        messages = [relation(h, *own) for relation, own in zip(self.boundaries, batch.boundaries, strict=False)]
        for weight, (node, share, count) in zip(self.classes, batch.classes, strict=False):
            of_class = h.new_zeros(len(h), count, h.shape[2]).index_add(1, node, h * share)
            messages.append((of_class @ weight).index_select(1, node))
        beta = torch.cat([self.path(batch.mean(message)).tanh() @ self.query for message in messages], 2).softmax(2)
        total = self.own(h) + self.whole(batch.mean(h)).index_select(1, batch.graph)
        for message, part in zip(messages, (2 * beta).index_select(1, batch.graph).split(1, dim=2), strict=True):
            total = torch.addcmul(total, message, part)
        return h + self.update(functional.silu(total)), beta


class SymHGGAT(nn.Module):
    def __init__(self, members: int, features: int, hidden: int, layers: int, design: Design) -> None:
        super().__init__()
        self.embedding = Dense(members, features, hidden)
        self.layers = nn.ModuleList(SymLayer(members, hidden, design) for _ in range(layers))

    def forward(self, batch: LoadedBatch) -> tuple[Tensor, Tensor | None]:
        h = functional.silu(self.embedding(batch.x.expand(batch.members, -1, -1)))
        betas = []
        for layer in self.layers:
            h, beta = layer(h, batch)
            betas.append(beta)
        return h, torch.stack(betas).mean(dim=0)
