"""Training an ensemble with early stopping, and predicting with it."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import dataclass
from threading import Event
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kg.arrays import Array
from kg.errors import GrainKGError
from kg.progress import progress
from learning.networks.batch import Pooling
from learning.networks.regressor import Regressor
from learning.networks.settings import NetworkSettings

BATCH_GRAPHS = 24
BATCH_GRAINS = 20_000  # bounds memory; a larger graph is a batch of its own


@dataclass(frozen=True)
class GraphRows:
    """Rows of `inputs`, each with the number of its graph. A sample tested in three fields is three rows."""

    batch: Callable[[list[int], int, torch.device], Pooling]  # of these graphs, for so many members
    grains: list[int]  # of each graph
    graph: Array
    inputs: Array


class Lesson(NamedTuple):
    """For each member: scaled labels (rows, targets), and masks of the rows to train on and to stop by."""

    labels: Array
    training: Array
    stopping: Array
    robust: bool  # Huber's loss in place of the squared error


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


def choose_device(name: str | None = None) -> torch.device:
    if name not in (None, "cpu", "cuda"):
        raise GrainKGError(f"the device must be cpu or cuda, not {name!r}")
    if name == "cuda" and not torch.cuda.is_available():
        raise GrainKGError("no CUDA device is available")
    return torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))


def predict(network: Regressor, data: GraphRows, device: torch.device) -> Array:
    """(members, rows, targets)."""
    network.to(device)
    result = np.empty((network.members, len(data.graph), network.targets))
    with torch.no_grad():
        for graphs in _batches(data, np.unique(data.graph), BATCH_GRAPHS):
            step = Step.of(data, graphs, network.members, device)
            result[:, step.rows] = step.run(network).cpu().numpy()
    return result


def fit(
    build: Callable[[int], Regressor], data: GraphRows, lesson: Lesson, settings: NetworkSettings, device: torch.device
) -> Regressor:
    """`build` makes a network of n members.

    A GPU trains all members at once on every graph. On a CPU, each core trains one member on its own rows.
    """
    members = len(lesson.labels)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        ensemble = build(members)
        parts = [slice(None)] if device.type == "cuda" else [slice(m, m + 1) for m in range(members)]
        networks = [build(len(lesson.labels[part])) for part in parts]
    cancelled = Event()

    def train(network: Regressor, part: slice) -> None:
        def on_epoch(note: str) -> bool:
            advance(0, note)
            return not cancelled.is_set()

        torch.set_num_threads(max(1, cores // len(parts)))
        network.load_state_dict({name: value[part] for name, value in ensemble.state_dict().items()})
        own = Lesson(lesson.labels[part], lesson.training[part], lesson.stopping[part], lesson.robust)
        best = Trainer(network.to(device), data, own, settings, part.start or 0).train(on_epoch)
        for name, value in ensemble.state_dict().items():
            value[part] = best[name].cpu()
        advance()

    cores = torch.get_num_threads()
    description = f"Training {members} networks on the {'GPU' if device.type == 'cuda' else 'CPU'}"
    with progress(description, len(parts)) as advance, ThreadPoolExecutor(cores) as pool:
        try:
            list(pool.map(train, networks, parts))
        finally:
            cancelled.set()
    torch.set_num_threads(cores)
    return ensemble


class Trainer:
    """All the data go to the device first, so that nothing inside an epoch waits for it."""

    def __init__(
        self, network: Regressor, data: GraphRows, lesson: Lesson, settings: NetworkSettings, stream: int = 0
    ) -> None:
        self.network, self.settings, self.robust = network, settings, lesson.robust
        self.device, self.random = network.output.bias.device, np.random.default_rng([settings.seed, stream])

        def tensor(values: Array) -> Tensor:
            return torch.tensor(np.nan_to_num(values), dtype=torch.float32, device=self.device)

        def prepared(mask: Array, size: int) -> list[tuple[Step, Tensor, Tensor]]:
            weights = mask[:, :, None] & ~np.isnan(lesson.labels)
            shares = weights / np.maximum(weights.sum(axis=(1, 2), keepdims=True), 1)
            graphs = self.random.permutation(np.unique(data.graph[mask.any(axis=0)]))
            steps = [Step.of(data, own, network.members, self.device) for own in _batches(data, graphs, size)]
            return [(step, tensor(lesson.labels[:, step.rows]), tensor(shares[:, step.rows])) for step in steps]

        # With few maps, small batches still give an epoch several steps.
        self.steps = prepared(lesson.training, int(np.clip(len(data.grains) // 8, 2, BATCH_GRAPHS)))
        self.checks = prepared(lesson.stopping, 2 * BATCH_GRAPHS)
        # Set by the epoch, not the step, so that it weighs less as the data grow.
        decay = (settings.decay or 0) / settings.learning_rate / len(self.steps)
        self.optimiser = torch.optim.AdamW(network.parameters(), settings.learning_rate, weight_decay=decay, fused=True)
        self.average = deepcopy(network)

    def epoch(self) -> None:
        for number in self.random.permutation(len(self.steps)):
            self.optimiser.zero_grad()
            (self._loss(self.network, *self.steps[number]).sum() * len(self.steps)).backward()
            self.optimiser.step()
        for mean, own in zip(self.average.parameters(), self.network.parameters(), strict=True):
            mean.data.lerp_(own.data, self.settings.averaging)

    def train(self, on_epoch: Callable[[str], bool]) -> dict[str, Tensor]:
        """Each member's averaged weights at its lowest loss on its stopping rows."""
        patience = self.settings.patience
        best = {name: value.clone() for name, value in self.network.state_dict().items()}
        lowest = self._stopping_loss()
        waited = torch.zeros_like(lowest)
        for epoch in range(1, self.settings.epochs + 1):
            self.epoch()
            current = self._stopping_loss()
            better = (current < lowest) & (waited < patience)
            lowest, waited = torch.where(better, current, lowest), torch.where(better, 0, waited + 1)
            for name, value in self.average.state_dict().items():
                best[name] = torch.where(better[:, None, None], value, best[name])
            if not on_epoch(f"epoch {epoch}, stopping loss {lowest.mean():.3f}") or waited.min() >= patience:
                break
        return best

    def _loss(self, network: Regressor, step: Step, label: Tensor, share: Tensor) -> Tensor:
        """Each member's part of the mean error (eq. 13), over the labels that exist."""
        predicted = step.run(network)
        if self.robust:
            return (functional.smooth_l1_loss(predicted, label, reduction="none", beta=0.3) * share).sum(dim=(1, 2))
        return ((predicted - label).square() * share).sum(dim=(1, 2))

    @torch.no_grad()
    def _stopping_loss(self) -> Tensor:
        return torch.stack([self._loss(self.average, *check) for check in self.checks]).sum(dim=0)


def _batches(data: GraphRows, graphs: Array, size: int) -> list[list[int]]:
    batches: list[list[int]] = []
    grains = 0
    for graph in graphs.tolist():
        if not batches or len(batches[-1]) == size or grains + data.grains[graph] > BATCH_GRAINS:
            batches.append([])
            grains = 0
        batches[-1].append(graph)
        grains += data.grains[graph]
    return batches
