"""HGGAT on features that respect crystal symmetry and follow the load."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.data import Batch

from grainkg_learning.features.hetero import ORIENTATION_IS, SIZE_IS, STRONG, WEAK
from grainkg_learning.features.scaling import Scaling
from grainkg_learning.models.networks.batch import Edges, Pooling
from grainkg_learning.models.networks.layers import Dense, glorot, weighted_sum
from grainkg_learning.models.settings import Design

_HEADS = 2


class Boundaries(NamedTuple):
    """The boundaries of one relation. `share` is of the perimeter of the grain that the message reaches."""

    edges: Edges
    share: Tensor
    features: Tensor  # (features, edges)


class Classes(NamedTuple):
    """Each grain's class node, its share of that class's area, and the number of nodes."""

    node: Tensor
    share: Tensor
    nodes: int


class SymBatch(Pooling):
    """What `hggat-sym` reads: the `features` of grains and boundaries. Grains weigh by their area."""

    def __init__(self, batch: Batch, members: int, scaling: Scaling) -> None:
        weight = batch["grain"].size_fraction
        super().__init__(batch, weight, members)
        mean, factor = (torch.tensor(values, device=weight.device) for values in (scaling.mean, scaling.factor))
        # Scatter has long tails, and one odd grain must not sway a sample.
        self.x = torch.arcsinh((batch["grain"].features - mean) * factor).float()
        self.boundaries, self.classes = [], []
        for relation in (batch[STRONG], batch[WEAK]):
            # A boundary is strong for its source, so messages run against the edges.
            order = relation.edge_index[0].argsort(stable=True)
            edges = Edges.of(relation.edge_index[:, order].flip(0), len(weight), len(weight), members)
            share, features = relation.edge_attr[order, 0].clamp(max=1), relation.features[order].T.contiguous()
            self.boundaries.append(Boundaries(edges, share, features))
        for to_class in (SIZE_IS, ORIENTATION_IS):
            node, nodes = batch[to_class].edge_index[1], batch[to_class[2]].num_nodes
            total = weight.new_zeros(nodes).index_add(0, node, weight)
            self.classes.append(Classes(node, (weight / total[node])[:, None], nodes))


class BoundaryRelation(nn.Module):
    """m_i = Σ_j share_ij · σ(u · e_ij) · W h_j in each head: a neighbour counts by its contact and by its boundary."""

    def __init__(self, members: int, hidden: int, features: int) -> None:
        super().__init__()
        self.weights = nn.ParameterList(glorot(members, hidden, hidden // _HEADS) for _ in range(_HEADS))
        self.gate = glorot(members, _HEADS, features)

    def forward(self, h: Tensor, boundaries: Boundaries) -> Tensor:
        alphas = (2 * boundaries.share * (self.gate @ boundaries.features).sigmoid()).unbind(dim=1)
        heads = zip(self.weights, alphas, strict=True)
        return torch.cat([weighted_sum(h @ weight, alpha.flatten(), boundaries.edges) for weight, alpha in heads], 2)


class SymLayer(nn.Module):
    """Messages along each relation that ends at a grain, weighed by path-level attention, beside the sample's mean."""

    def __init__(self, members: int, hidden: int, boundary_features: int, design: Design) -> None:
        super().__init__()
        self.boundaries, self.classes = nn.ModuleList(), nn.ParameterList()
        if design.boundaries:
            self.boundaries.extend(BoundaryRelation(members, hidden, boundary_features) for _ in (STRONG, WEAK))
        if design.attribute_nodes:
            self.classes.extend(glorot(members, hidden, hidden) for _ in (SIZE_IS, ORIENTATION_IS))
        self.path, self.query = Dense(members, hidden, hidden), glorot(members, hidden, 1)
        self.grain, self.sample, self.update = (Dense(members, hidden, hidden) for _ in range(3))

    def forward(self, h: Tensor, batch: SymBatch) -> tuple[Tensor, Tensor]:
        messages = [relation(h, edges) for relation, edges in zip(self.boundaries, batch.boundaries, strict=False)]
        for weight, classes in zip(self.classes, batch.classes, strict=False):
            of_class = h.new_zeros(len(h), classes.nodes, h.shape[2]).index_add(1, classes.node, h * classes.share)
            messages.append((of_class @ weight).index_select(1, classes.node))
        beta = torch.cat([self.path(batch.mean(message)).tanh() @ self.query for message in messages], 2).softmax(2)
        total = self.grain(h) + self.sample(batch.mean(h)).index_select(1, batch.graph)
        for message, part in zip(messages, (2 * beta).index_select(1, batch.graph).split(1, dim=2), strict=True):
            total = torch.addcmul(total, message, part)
        return h + self.update(functional.silu(total)), beta


class SymHGGAT(nn.Module):
    """The result is the grains' features, and the layers' mean path-level attention."""

    def __init__(
        self, members: int, grain_features: int, boundary_features: int, hidden: int, layers: int, design: Design
    ) -> None:
        super().__init__()
        self.embedding = Dense(members, grain_features, hidden)
        self.layers = nn.ModuleList(SymLayer(members, hidden, boundary_features, design) for _ in range(layers))

    def forward(self, batch: SymBatch) -> tuple[Tensor, Tensor | None]:
        h = functional.silu(self.embedding(batch.x.expand(batch.members, -1, -1)))
        betas = []
        for layer in self.layers:
            h, beta = layer(h, batch)
            betas.append(beta)
        return h, torch.stack(betas).mean(dim=0)
