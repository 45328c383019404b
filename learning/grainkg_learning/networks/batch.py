"""Graphs joined into one batch, laid out for sparse products and kept on the device."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from grainkg_kg._runtime.arrays import Array
from grainkg_kg._runtime.spill import Filed, put_away, walk
from grainkg_learning.hetero import RELATIONS


@dataclass(frozen=True)
class Edges:
    """One relation, sorted by target and repeated for each member, whose nodes follow those of the member before."""

    source: Tensor
    target: Tensor
    starts: Tensor  # where each target's edges begin, and where the last one's end
    by_source: Tensor  # the order that sorts the edges by source, for the backward pass
    source_starts: Tensor
    target_by_source: Tensor

    @classmethod
    def of(cls, index: Tensor, sources: int, targets: int, members: int) -> "Edges":
        index = index[:, index[1].argsort(stable=True)]
        shift = torch.arange(members, device=index.device)[:, None]
        source, target = (index[0] + shift * sources).flatten(), (index[1] + shift * targets).flatten()
        by_source = source.argsort(stable=True)
        starts = torch.searchsorted(target, torch.arange(members * targets + 1, device=index.device))
        source_starts = torch.searchsorted(source[by_source], torch.arange(members * sources + 1, device=index.device))
        return cls(source, target, starts, by_source, source_starts, target[by_source])


class Pooling:
    """`graph` says which graph each grain is in, and `weight` is its share of that graph."""

    def __init__(self, counts: Sequence[int], weight: Tensor, members: int) -> None:
        self.members, self.graphs, self.weight = members, len(counts), weight
        self.graph = torch.repeat_interleave(torch.tensor(counts)).to(weight.device)
        self._pool = (self.graph == torch.arange(len(counts), device=weight.device)[:, None]) * weight

    def mean(self, values: Tensor) -> Tensor:
        """From (members, grains, features) to each graph's mean over its grains."""
        return torch.bmm(self._pool.expand(len(values), -1, -1), values)


class GraphBatch(Pooling):
    """`x` has the node features of each type. Each grain weighs the same."""

    def __init__(self, graphs: Sequence[HeteroData], members: int, device: torch.device) -> None:
        self.x = {kind: torch.cat([graph[kind].x for graph in graphs]).to(device) for kind in graphs[0].node_types}
        counts = {kind: torch.tensor([len(graph[kind].x) for graph in graphs]) for kind in self.x}
        weight = torch.repeat_interleave(1 / counts["grain"], counts["grain"]).to(device)
        super().__init__(counts["grain"].tolist(), weight, members)
        self.index: dict[tuple[str, str, str], Tensor] = {}
        for relation in RELATIONS:
            shifts = torch.stack([counts[kind].cumsum(0) - counts[kind] for kind in relation[::2]])
            parts = [graph[relation].edge_index + shifts[:, i, None] for i, graph in enumerate(graphs)]
            self.index[relation] = torch.cat(parts, dim=1).to(device)
        self._edges: dict[tuple[tuple[str, str, str], ...], Edges] = {}

    def edges(self, *relations: tuple[str, str, str], loops: bool = False) -> Edges:
        """The edges of these relations together, with or without one from each node to itself."""
        key = (*relations, ("", "loops", "")) if loops else relations
        if key not in self._edges:
            sources, targets = (len(self.x[kind]) for kind in relations[0][::2])
            parts = [self.index[relation] for relation in relations]
            parts += [torch.arange(sources, device=self.graph.device).expand(2, -1)] * loops
            self._edges[key] = Edges.of(torch.cat(parts, dim=1), sources, targets, self.members)
        return self._edges[key]


@walk.register
def _walk_batch(batch: Pooling, change: Callable[[Any], Any]) -> Pooling:
    vars(changed := copy(batch)).update(walk(vars(batch), change))
    return changed


@put_away.register
def _put_tensor_away(tensor: Tensor, write: Callable[[Array], Filed]) -> Filed:
    filed, device = write(tensor.cpu().numpy()), tensor.device
    return Filed(lambda: torch.from_numpy(filed.fetch()).to(device))
