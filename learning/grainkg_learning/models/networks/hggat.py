"""HGGAT, the heterogeneous grain graph attention network of Shu, He, Xue and Xie, Crystals 12 (2022) 280."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from grainkg_kg.ebsd.recipe import Recipe
from grainkg_learning.features.hetero import ORIENTATION_IS, ORIENTATION_OF, RELATIONS, SIZE_IS, SIZE_OF, STRONG, WEAK
from grainkg_learning.models.networks.batch import PlainBatch
from grainkg_learning.models.networks.layers import Dense, NodeAttention, glorot

PATHS = (STRONG, WEAK, SIZE_OF, ORIENTATION_OF)  # the relations that end at a grain

Features = dict[str, Tensor]  # by node type; a type that is left out is all zeros, and costs nothing


class HGGATLayer(nn.Module):
    """Node-level attention in each relation, then path-level attention over the four that end at a grain (eq. 11).

    β_p = softmax_p(mean over the graph's grains of q · tanh(W h_i^p + b));  h'_i = Σ_p β_p h_i^p
    """

    def __init__(self, members: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.relations = nn.ModuleDict({name: NodeAttention(members, inputs, outputs) for _, name, _ in RELATIONS})
        self.path = Dense(members, outputs, outputs)
        self.query = glorot(members, outputs, 1)

    def forward(self, h: Features, batch: PlainBatch, last: bool = False) -> tuple[Features, Tensor]:
        """Return the new features, and β as (members, graphs, paths). The `last` layer updates only the grains."""
        messages, scores = {}, []
        for number, relation in enumerate(PATHS):
            attention, node_type = self.relations[relation[1]], relation[0]
            assert isinstance(attention, NodeAttention)
            if node_type not in h:
                scores.append((self.path.bias.tanh() @ self.query).expand(-1, batch.graphs, -1))
                continue
            if node_type == "grain":
                messages[number] = attention(h[node_type], h[node_type], batch.edges(relation))
                score = self._score(messages[number])
            else:  # a grain has one class, so the work is done once for each class
                message, node = attention.from_only_neighbour(h[node_type]), batch.edges(relation).source
                messages[number], score = _to_grains(message, node), _to_grains(self._score(message), node)
            scores.append(batch.mean(score))
        beta = torch.cat(scores, dim=2).softmax(dim=2)
        weights = beta.permute(2, 0, 1)[:, :, batch.graph, None].unbind()
        first, *others = messages
        grain = messages[first] * weights[first]
        for number in others:
            grain = torch.addcmul(grain, messages[number], weights[number])
        updated = {"grain": grain}
        if "grain" in h and not last:
            for relation in (SIZE_IS, ORIENTATION_IS):
                node_type = relation[2]
                updated[node_type] = self.relations[relation[1]](h["grain"], h.get(node_type), batch.edges(relation))
        return updated, beta

    def _score(self, message: Tensor) -> Tensor:
        score: Tensor = self.path(message).tanh() @ self.query
        return score


def _to_grains(of_classes: Tensor, node: Tensor) -> Tensor:
    members, _, features = of_classes.shape
    return of_classes.reshape(-1, features).index_select(0, node).view(members, -1, features)


class HGGAT(nn.Module):
    """Grains start at zero and attribute nodes one-hot. The result is the grains' features, and the last β."""

    def __init__(self, members: int, recipe: Recipe, hidden: int, layers: int) -> None:
        super().__init__()
        inputs = recipe.size_classes + math.prod(recipe.orientation_classes)
        self.layers = nn.ModuleList(HGGATLayer(members, hidden if k else inputs, hidden) for k in range(layers))

    def forward(self, batch: PlainBatch) -> tuple[Tensor, Tensor | None]:
        size, orientation = batch.x["size"], batch.x["orientation"]
        h = {
            "size": functional.pad(size, (0, orientation.shape[1])).expand(batch.members, -1, -1),
            "orientation": functional.pad(orientation, (size.shape[1], 0)).expand(batch.members, -1, -1),
        }
        for layer in self.layers:
            h, beta = layer(h, batch, last=layer is self.layers[-1])
        return h["grain"], beta
