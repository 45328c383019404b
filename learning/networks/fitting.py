"""Training an ensemble with early stopping, and predicting with it."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Event

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from kg.arrays import Array
from kg.errors import GrainKGError
from kg.progress import progress
from learning.networks.batch import GraphBatch
from learning.networks.regressor import NetworkSettings, Regressor

BATCH_GRAPHS = 24
BATCH_GRAINS = 20_000  # bounds memory; a larger graph is a batch of its own


@dataclass(frozen=True)
class GraphRows:
    """Rows of `inputs`, each with the index of its graph. A sample tested in three directions is three rows."""

    graphs: Sequence[HeteroData]
    graph: Array
    inputs: Array


@dataclass(frozen=True)
class _Step:
    batch: GraphBatch
    rows: Tensor
    graph: Tensor
    inputs: Tensor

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
    result = np.empty((network.members, len(data.graph), network.target_mean.shape[2]))
    with torch.no_grad():
        for graphs in _batches(data, np.unique(data.graph), BATCH_GRAPHS):
            step = _step(data, graphs, network.members, device)
            result[:, step.rows.cpu().numpy()] = step.run(network).cpu().numpy()
    return result


def fit(
    build: Callable[[int], Regressor],
    data: GraphRows,
    targets: Array,
    training: Array,
    stopping: Array,
    settings: NetworkSettings,
    device: torch.device,
) -> Regressor:
    """Train a member for each row of the masks `training` and `stopping`. `build` makes a network of n members.

    A GPU trains all members at once on every graph. On a CPU, each core trains one member on its own rows.
    """
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        ensemble = build(len(training))
        parts = [slice(None)] if device.type == "cuda" else [slice(m, m + 1) for m in range(len(training))]
        for member, own in enumerate(training | stopping):
            for kind, values in (("input", data.inputs[own]), ("target", targets[own])):
                scale = np.nanstd(values, axis=0)
                varies = scale > 1e-9 * np.abs(np.nanmean(values, axis=0))
                ensemble.get_buffer(f"{kind}_mean")[member] = torch.tensor(np.nanmean(values, axis=0))
                ensemble.get_buffer(f"{kind}_scale")[member] = torch.tensor(np.where(varies, scale, 1.0))
        networks = [build(len(training[part])) for part in parts]
    cancelled = Event()

    def train(network: Regressor, part: slice) -> None:
        def on_epoch(note: str) -> bool:
            advance(0, note)
            return not cancelled.is_set()

        torch.set_num_threads(max(1, cores // len(parts)))
        network.load_state_dict({name: value[part] for name, value in ensemble.state_dict().items()})
        best = _train(network.to(device), data, targets, training[part], stopping[part], settings, on_epoch)
        for name, value in ensemble.state_dict().items():
            value[part] = best[name].cpu()
        advance()

    cores = torch.get_num_threads()
    description = f"Training {len(training)} networks on the {'GPU' if device.type == 'cuda' else 'CPU'}"
    with progress(description, len(parts)) as advance, ThreadPoolExecutor(cores) as pool:
        try:
            list(pool.map(train, networks, parts))
        finally:
            cancelled.set()
    torch.set_num_threads(cores)
    return ensemble


def _train(
    network: Regressor,
    data: GraphRows,
    targets: Array,
    training: Array,
    stopping: Array,
    settings: NetworkSettings,
    on_epoch: Callable[[str], bool],
) -> dict[str, Tensor]:
    """Each member's weights at its lowest loss on its stopping rows."""
    device, random = network.target_mean.device, np.random.default_rng(settings.seed)
    labels = torch.tensor(np.nan_to_num(targets), dtype=torch.float32, device=device)

    def prepared(mask: Array, size: int) -> list[tuple[_Step, Tensor, Tensor]]:
        weights = mask[:, :, None] & ~np.isnan(targets)
        shares = torch.tensor(weights / weights.sum(axis=(1, 2), keepdims=True), dtype=torch.float32, device=device)
        graphs = random.permutation(np.unique(data.graph[mask.any(axis=0)]))
        steps = [_step(data, own, network.members, device) for own in _batches(data, graphs, size)]
        return [(step, labels[step.rows], shares[:, step.rows]) for step in steps]

    def loss(step: _Step, label: Tensor, share: Tensor) -> Tensor:
        """Each member's part of the mean squared standardised error (eq. 13), over the labels that exist."""
        return (((step.run(network) - label) / network.target_scale).square() * share).sum(dim=(1, 2))

    # With few maps, small batches still give an epoch several steps.
    steps = prepared(training, int(np.clip(len(data.graphs) // 8, 2, BATCH_GRAPHS)))
    checks = prepared(stopping, 2 * BATCH_GRAPHS)
    optimiser = torch.optim.Adam(network.parameters(), settings.learning_rate, fused=True)
    best = {name: value.clone() for name, value in network.state_dict().items()}
    lowest = torch.full((network.members,), torch.inf, device=device)
    waited = torch.zeros_like(lowest)
    for epoch in range(1, settings.epochs + 1):
        for number in random.permutation(len(steps)):
            optimiser.zero_grad()
            (loss(*steps[number]).sum() * len(steps)).backward()
            optimiser.step()
        with torch.no_grad():
            current = torch.stack([loss(*check) for check in checks]).sum(dim=0)
            better = (current < lowest) & (waited < settings.patience)
            lowest, waited = torch.where(better, current, lowest), torch.where(better, 0, waited + 1)
            for name, value in network.state_dict().items():
                best[name] = torch.where(better[:, None, None], value, best[name])
        if not on_epoch(f"epoch {epoch}, stopping loss {lowest.mean():.3f}") or waited.min() >= settings.patience:
            break
    return best


def _batches(data: GraphRows, graphs: Array, size: int) -> list[list[int]]:
    batches: list[list[int]] = []
    grains = 0
    for graph in graphs.tolist():
        own = data.graphs[graph]["grain"].num_nodes
        if not batches or len(batches[-1]) == size or grains + own > BATCH_GRAINS:
            batches.append([])
            grains = 0
        batches[-1].append(graph)
        grains += own
    return batches


def _step(data: GraphRows, graphs: list[int], members: int, device: torch.device) -> _Step:
    graphs = sorted(graphs)
    rows = np.flatnonzero(np.isin(data.graph, graphs))
    return _Step(
        GraphBatch([data.graphs[graph] for graph in graphs], members, device),
        torch.tensor(rows, device=device),
        torch.tensor(np.searchsorted(graphs, data.graph[rows]), device=device),
        torch.tensor(data.inputs[rows], dtype=torch.float32, device=device),
    )
