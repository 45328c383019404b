"""The network `hggat-sym` with an output for each grain, in place of their mean."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.data import Batch, HeteroData

from grainkg_kg._runtime.arrays import Array
from grainkg_learning.features.hetero import STRONG, add_features, to_hetero
from grainkg_learning.features.scaling import Scaling
from grainkg_learning.features.sets import EACH_GRAIN
from grainkg_learning.models.networks.layers import Dense
from grainkg_learning.models.networks.sym import SymBatch, SymHGGAT
from grainkg_learning.models.settings import Design, NetworkSettings
from grainkg_learning.per_grain.features import Nodes

_HIDDEN = 32
_STEPS_IN_AN_EPOCH, _PATIENCE, _MOST_EPOCHS, _DECAY = 12, 6, 60, 0.06


class _Network(nn.Module):
    def __init__(self, features: int, boundary_features: int, hidden: int, layers: int) -> None:
        super().__init__()
        self.encoder = SymHGGAT(1, features, boundary_features, hidden, layers, Design("sym", EACH_GRAIN))
        self.output = Dense(1, hidden, 1)
        nn.init.zeros_(self.output.weight)

    def forward(self, batch: SymBatch) -> Tensor:
        return torch.as_tensor(self.output(self.encoder(batch)[0]).flatten())


def hidden_units(settings: NetworkSettings) -> int:
    """Return the width of a layer, which must be even."""
    return 2 * ((settings.hidden or _HIDDEN) // 2)


def _graph(nodes: Nodes, x: Array) -> HeteroData:
    return add_features(nodes.graph._replace(grains=dict(enumerate(x.T))), to_hetero(nodes.microstructure))  # type: ignore[arg-type]


@dataclass(frozen=True)
class GrainNetwork:
    """An ensemble that maps a sample's features (grains, features) to a scaled value for each grain."""

    scaling: Scaling
    hidden: int
    layers: int
    members: list[dict[str, Array]]

    def __call__(self, nodes: Nodes, tables: Sequence[Array]) -> Array:
        """Return (tables, grains): the values on this graph, for each of several tables of features."""
        graphs = [_graph(nodes, x) for x in tables]
        batch = SymBatch(Batch.from_data_list(graphs), 1, self.scaling)
        with torch.random.fork_rng(devices=[]), torch.no_grad():
            network = _Network(tables[0].shape[1], graphs[0][STRONG].features.shape[1], self.hidden, self.layers)
            outputs = []
            for weights in self.members:
                network.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
                outputs.append(network(batch).numpy())
        return np.asarray(np.mean(outputs, axis=0).reshape(len(tables), -1), float)


def fit(
    samples: Sequence[tuple[Nodes, Array, Array]],
    stopping: Array,
    scaling: Scaling,
    settings: NetworkSettings,
    seed: int,
) -> dict[str, Array]:
    """Train one member on samples of nodes, features and scaled labels. It stops by those that `stopping` marks."""
    random = np.random.default_rng(seed)

    def batches(numbers: Array, count: int) -> list[tuple[SymBatch, Tensor]]:
        parts = [
            [samples[n] for n in part] for part in np.array_split(random.permutation(numbers), min(count, len(numbers)))
        ]
        return [
            (
                SymBatch(Batch.from_data_list([_graph(nodes, x) for nodes, x, _ in part]), 1, scaling),
                torch.tensor(np.concatenate([labels for _, _, labels in part]), dtype=torch.float32),
            )
            for part in parts
        ]

    def loss(model: nn.Module, batch: SymBatch, labels: Tensor) -> Tensor:
        known = labels.isfinite()
        return functional.mse_loss(model(batch)[known], labels[known])

    training, checking = batches(np.flatnonzero(~stopping), _STEPS_IN_AN_EPOCH), batches(np.flatnonzero(stopping), 4)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        widths = training[0][0].x.shape[1], training[0][0].boundaries[0].features.shape[0]
        network = _Network(*widths, hidden_units(settings), settings.layers)
    decay = (_DECAY if settings.decay is None else settings.decay) / settings.learning_rate / len(training)
    optimiser, average = (
        torch.optim.AdamW(network.parameters(), settings.learning_rate, weight_decay=decay),
        deepcopy(network),
    )
    best, lowest, waited = deepcopy(average.state_dict()), np.inf, 0
    for _ in range(min(settings.epochs, _MOST_EPOCHS)):
        for number in random.permutation(len(training)):
            optimiser.zero_grad()
            loss(network, *training[number]).backward()
            optimiser.step()
        with torch.no_grad():
            for mean, latest in zip(average.parameters(), network.parameters(), strict=True):
                mean.lerp_(latest, settings.averaging)
            current = sum(float(loss(average, *step)) for step in checking)
        if current < lowest * 0.998:
            best, lowest, waited = deepcopy(average.state_dict()), current, 0
        elif (waited := waited + 1) >= _PATIENCE:
            break
    return {name: values.numpy() for name, values in best.items()}
