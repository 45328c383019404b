"""Sharing out an ensemble's members to be trained, and predicting with it."""

from collections.abc import Callable
from functools import partial
from threading import Event

import numpy as np
import torch

from grainkg_kg._runtime.arrays import Array
from grainkg_kg._runtime.workers import current_workers
from grainkg_kg.errors import GrainKGError, counted
from grainkg_kg.progress import progress
from grainkg_learning.models.networks.epochs import Epochs, Labels
from grainkg_learning.models.networks.loader import BATCH_GRAPHS, Loader
from grainkg_learning.models.networks.ranks import current_ranks
from grainkg_learning.models.networks.readout import Network
from grainkg_learning.models.settings import NetworkSettings


def choose_device(name: str | None = None) -> torch.device:
    """Return the named device, or by default a GPU if there is one."""
    if name not in (None, "cpu", "cuda"):
        raise GrainKGError(f"the device must be cpu or cuda, not {name!r}")
    if name == "cuda" and not torch.cuda.is_available():
        raise GrainKGError("no CUDA device is available")
    if name == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    return torch.device("cuda", current_ranks.get().local_rank % torch.cuda.device_count())


def predict(network: Network, loader: Loader, device: torch.device) -> Array:
    """Return the network's output as (members, rows, targets)."""
    network.to(device)
    result = np.empty((network.members, len(loader.graph), network.targets))
    with torch.no_grad():
        for graphs in loader.batches(np.unique(loader.graph), BATCH_GRAPHS):
            step = loader.step(graphs, network.members, device)
            result[:, step.rows] = network(step).cpu().numpy()
    return result


def fit(
    build: Callable[[int], Network], loader: Loader, labels: Labels, settings: NetworkSettings, device: str | None
) -> Network:
    """Train an ensemble. `build` makes an untrained network of so many members.

    A GPU trains its members at once on every graph. A core, or a cluster's worker, trains one on its own rows.
    """
    workers, ranks, members = current_workers.get(), current_ranks.get(), len(labels.values)
    mine, on_gpu = ranks.members_here(members), not workers.remote and choose_device(device).type == "cuda"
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
        return _train(loader, labels, settings, chosen_device, job, on_epoch)

    chosen_device = device if workers.remote else choose_device(device)
    train = partial(_train, loader, labels, settings, chosen_device) if workers.remote else train_here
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
    ranks.gather(weights.values())
    return ensemble


def _train(
    loader: Loader,
    labels: Labels,
    settings: NetworkSettings,
    device: torch.device | str | None,
    job: tuple[Network, list[int]],
    on_epoch: Callable[[str], bool] = lambda note: True,
) -> dict[str, Array]:
    network, members = job
    network.to(device if isinstance(device, torch.device) else choose_device(device))
    best = Epochs(network, loader, labels.of_members(members), settings, members[0]).run(on_epoch)
    return {name: values.cpu().numpy() for name, values in best.items()}
