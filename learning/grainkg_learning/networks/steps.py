"""The rows that a network sees, cut into batches of a bounded number of grains."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from grainkg_kg._runtime.arrays import Array
from grainkg_learning.networks.batch import Pooling
from grainkg_learning.networks.regressor import Regressor

BATCH_GRAPHS = 24
BATCH_GRAINS = 20_000  # bounds memory; a larger graph is a batch of its own


@dataclass(frozen=True)
class GraphRows:
    """Rows of `inputs`, each with the number of its graph. A sample tested in three fields is three rows."""

    batch: Callable[[list[int], int, torch.device], Pooling]  # of these graphs, for so many members
    grains: list[int]  # of each graph
    graph: Array
    inputs: Array

    def batches(self, graphs: Array, size: int) -> list[list[int]]:
        batches: list[list[int]] = []
        grains = 0
        for graph in graphs.tolist():
            if not batches or len(batches[-1]) == size or grains + self.grains[graph] > BATCH_GRAINS:
                batches.append([])
                grains = 0
            batches[-1].append(graph)
            grains += self.grains[graph]
        return batches


@dataclass(frozen=True)
class Step:
    batch: Pooling
    rows: Array
    graph: Tensor
    inputs: Tensor

    @classmethod
    def of(cls, data: GraphRows, graphs: list[int], members: int, device: torch.device) -> "Step":
        graphs = sorted(graphs)
        rows = np.flatnonzero(np.isin(data.graph, graphs))
        graph = torch.tensor(np.searchsorted(graphs, data.graph[rows]), device=device)
        inputs = torch.tensor(data.inputs[rows], dtype=torch.float32, device=device)
        return cls(data.batch(graphs, members, device), rows, graph, inputs)

    def run(self, network: Regressor) -> Tensor:
        predicted: Tensor = network(self.batch, self.graph, self.inputs)
        return predicted
