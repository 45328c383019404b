"""A PyG `Batch` of graphs, laid out for sparse products over a whole ensemble."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Batch

from grainkg_kg._runtime.spill import map_leaves
from grainkg_learning.features.hetero import RELATIONS

Relation = tuple[str, str, str]


@dataclass(frozen=True)
class Edges:
    """One relation, sorted by target and repeated for each member, whose nodes follow those of the member before."""

    source: Tensor
    target: Tensor
    starts: Tensor  # where each target's edges begin, and where the last one's end

    @classmethod
    def of(cls, index: Tensor, sources: int, targets: int, members: int) -> "Edges":
        index = index[:, index[1].argsort(stable=True)]
        shift = torch.arange(members, device=index.device)[:, None]
        source, target = (index[0] + shift * sources).flatten(), (index[1] + shift * targets).flatten()
        return cls(source, target, torch.searchsorted(target, torch.arange(members * targets + 1, device=index.device)))


class Pooling:
    """`graph` says which graph each grain is in, and `weight` is its share of that graph."""

    def __init__(self, batch: Batch, weight: Tensor, members: int) -> None:
        self.members, self.graphs, self.weight = members, batch.num_graphs, weight
        self.graph: Tensor = batch["grain"].batch
        self._pool = (self.graph == torch.arange(self.graphs, device=weight.device)[:, None]) * weight

    def mean(self, values: Tensor) -> Tensor:
        """Reduce (members, grains, features) to each graph's mean over its grains."""
        return torch.bmm(self._pool.expand(len(values), -1, -1), values)


class PlainBatch(Pooling):
    """What HGGAT and GGAT read: the `x` of each node type, and the relations. Each grain weighs the same."""

    def __init__(self, batch: Batch, members: int) -> None:
        super().__init__(batch, 1 / batch["grain"].ptr.diff()[batch["grain"].batch], members)
        self.x: dict[str, Tensor] = batch.x_dict
        self._index = {relation: batch[relation].edge_index for relation in RELATIONS}
        self._edges: dict[tuple[tuple[Relation, ...], bool], Edges] = {}

    def edges(self, *relations: Relation, loops: bool = False) -> Edges:
        """Return the edges of these relations together, with or without one from each node to itself."""
        if (relations, loops) not in self._edges:
            sources, targets = (len(self.x[node_type]) for node_type in relations[0][::2])
            parts = [self._index[relation] for relation in relations]
            if loops:
                parts.append(torch.arange(sources, device=self.graph.device).expand(2, -1))
            self._edges[relations, loops] = Edges.of(torch.cat(parts, dim=1), sources, targets, self.members)
        return self._edges[relations, loops]


@map_leaves.register
def _walk_batch(batch: Pooling, change: Callable[[Any], Any]) -> Pooling:
    changed = copy(batch)
    vars(changed).update(map_leaves(vars(batch), change))
    return changed
