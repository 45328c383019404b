"""The rows that a network sees, cut into batches of a bounded number of grains."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Batch, HeteroData

from grainkg_kg._runtime.arrays import Array
from grainkg_learning.models.networks.batch import Pooling

BATCH_GRAPHS = 24
BATCH_GRAINS = 20_000  # bounds memory; a larger graph is a batch of its own


@dataclass(frozen=True)
class Step:
    """A batch with the `rows` that it serves: each one's `graph` within the batch, and its `inputs`."""

    batch: Pooling
    rows: Array
    graph: Tensor
    inputs: Tensor


@dataclass(frozen=True)
class Loader:
    """Rows of `inputs`, each with the number of its `graph`. A sample tested at three temperatures is three rows."""

    graphs: Mapping[int, HeteroData]
    grain_counts: Array  # of each graph
    graph: Array
    inputs: Array
    lay_out: Callable[[Batch, int], Pooling]  # for so many members

    def batches(self, graphs: Array, size: int) -> list[list[int]]:
        """Cut these graphs, in order, into batches of at most `size`."""
        batches: list[list[int]] = []
        grains = 0
        for graph in graphs.tolist():
            if not batches or len(batches[-1]) == size or grains + self.grain_counts[graph] > BATCH_GRAINS:
                batches.append([])
                grains = 0
            batches[-1].append(graph)
            grains += self.grain_counts[graph]
        return batches

    def step(self, graphs: list[int], members: int, device: torch.device) -> Step:
        """Put these graphs and all their rows on the device."""
        graphs = sorted(graphs)
        batch = Batch.from_data_list([self.graphs[number] for number in graphs]).to(device)
        rows = np.flatnonzero(np.isin(self.graph, graphs))
        graph = torch.tensor(np.searchsorted(graphs, self.graph[rows]), device=device)
        inputs = torch.tensor(self.inputs[rows], dtype=torch.float32, device=device)
        return Step(self.lay_out(batch, members), rows, graph, inputs)
