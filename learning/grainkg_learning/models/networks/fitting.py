"""Sharing out an ensemble's members to be trained, and predicting with it."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from threading import Event

import numpy as np
import torch

from grainkg_kg._runtime.arrays import Array
from grainkg_kg._runtime.device import Device, wanted_device
from grainkg_kg._runtime.workers import current_workers
from grainkg_kg.errors import counted
from grainkg_kg.progress import progress
from grainkg_learning.models.networks.devices import CPU, choose_device, falling_back
from grainkg_learning.models.networks.epochs import Epochs, Labels
from grainkg_learning.models.networks.loader import BATCH_GRAPHS, Loader
from grainkg_learning.models.networks.ranks import current_ranks
from grainkg_learning.models.networks.readout import Network
from grainkg_learning.models.settings import NetworkSettings


def predict(network: Network, loader: Loader, device: torch.device) -> Array:
    """Return the network's output as (members, rows, targets)."""
    return falling_back(partial(_predict, network, loader), device)


def _predict(network: Network, loader: Loader, device: torch.device) -> Array:
    network.to(device)
    result = np.empty((network.members, len(loader.graph), network.targets))
    with torch.no_grad():
        for graphs in loader.batches(np.unique(loader.graph), BATCH_GRAPHS):
            step = loader.step(graphs, network.members, device)
            result[:, step.rows] = network(step).cpu().numpy()
    return result


def fit(build: Callable[[int], Network], loader: Loader, labels: Labels, settings: NetworkSettings) -> Network:
    """Train an ensemble. `build` makes an untrained network of so many members.

    A GPU trains its members at once on every graph. A core, or a cluster's worker, trains one on its own rows.
    """
    device = CPU if current_workers.get().remote else choose_device()
    ensemble = falling_back(partial(_fit_members_here, build, loader, labels, settings), device)
    current_ranks.get().gather(ensemble.state_dict().values())
    return ensemble


def _fit_members_here(
    build: Callable[[int], Network], loader: Loader, labels: Labels, settings: NetworkSettings, device: torch.device
) -> Network:
    workers, ranks, members = current_workers.get(), current_ranks.get(), len(labels.values)
    mine, on_gpu = ranks.members_here(members), device.type == "cuda"
    parts = [mine] if on_gpu and mine else [[member] for member in mine]
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        ensemble = build(members)
        networks = [build(len(part)) for part in parts]
    weights, cores, cancelled = ensemble.state_dict(), torch.get_num_threads(), Event()
    for network, part in zip(networks, parts, strict=True):
        network.load_state_dict({name: values[part] for name, values in weights.items()})

    def on_epoch(note: str) -> bool:
        advance(0, note)
        return not cancelled.is_set()

    def train_here(job: tuple[Network, list[int]]) -> dict[str, Array]:
        torch.set_num_threads(max(1, cores // len(parts)))
        return _train(loader, labels, settings, device, job, on_epoch)

    train = partial(_train_on_worker, loader, labels, settings, wanted_device()) if workers.remote else train_here
    where = "GPU" if on_gpu else "CPU"
    with progress(
        f"Training {counted(len(mine), 'network')} on the {'cluster' if workers.remote else where}", len(parts)
    ) as advance:
        trained = workers.map(train, zip(networks, parts, strict=True), cores)
        try:
            for part, best in zip(parts, trained, strict=True):
                for name, values in weights.items():
                    values[part] = torch.tensor(best[name])
                advance()
        finally:
            cancelled.set()
            torch.set_num_threads(cores)
    return ensemble


def _train_on_worker(
    loader: Loader, labels: Labels, settings: NetworkSettings, wanted: Device, job: tuple[Network, list[int]]
) -> dict[str, Array]:
    """Train on a cluster's worker, which chooses its own device. Each try starts from the same weights."""
    return falling_back(lambda device: _train(loader, labels, settings, device, deepcopy(job)), choose_device(wanted))


def _train(
    loader: Loader,
    labels: Labels,
    settings: NetworkSettings,
    device: torch.device,
    job: tuple[Network, list[int]],
    on_epoch: Callable[[str], bool] = lambda note: True,
) -> dict[str, Array]:
    network, members = job
    network.to(device)
    best = Epochs(network, loader, labels.of_members(members), settings, members[0]).run(on_epoch)
    return {name: values.cpu().numpy() for name, values in best.items()}
