"""The epochs of gradient descent for some members of an ensemble, with early stopping."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from grainkg_kg._runtime.arrays import Array
from grainkg_kg._runtime.spill import SpillDict
from grainkg_learning.models.networks.loader import BATCH_GRAPHS, Loader, Step
from grainkg_learning.models.networks.readout import Network
from grainkg_learning.models.settings import NetworkSettings


class Labels(NamedTuple):
    """For each member: scaled `values` (rows, targets), and masks of the rows to train on and to stop by."""

    values: Array
    training: Array
    stopping: Array
    robust: bool  # Huber's loss in place of the squared error

    def of_members(self, members: list[int]) -> "Labels":
        return Labels(self.values[members], self.training[members], self.stopping[members], self.robust)


class Epochs:
    """The batches are laid out once. As many as fit stay on the device, so that an epoch does not wait for them."""

    def __init__(
        self, network: Network, loader: Loader, labels: Labels, settings: NetworkSettings, stream: int = 0
    ) -> None:
        self.network, self.settings, self.robust = network, settings, labels.robust
        self.device, self.random = network.output.bias.device, np.random.default_rng([settings.seed, stream])

        def tensor(values: Array) -> Tensor:
            return torch.tensor(np.nan_to_num(values), dtype=torch.float32, device=self.device)

        def labelled_steps(mask: Array, size: int) -> Iterator[tuple[Step, Tensor, Tensor]]:
            counts = mask[:, :, None] & ~np.isnan(labels.values)
            shares = counts / np.maximum(counts.sum(axis=(1, 2), keepdims=True), 1)
            for graphs in loader.batches(self.random.permutation(np.unique(loader.graph[mask.any(axis=0)])), size):
                step = loader.step(graphs, network.members, self.device)
                with torch.no_grad():
                    network(step)  # a batch sorts its edges on first use, which must come before it is stored
                yield step, tensor(labels.values[:, step.rows]), tensor(shares[:, step.rows])

        room = torch.cuda.mem_get_info(self.device)[0] // 4 if self.device.type == "cuda" else None
        # With few maps, small batches still give an epoch several steps.
        size = int(np.clip(len(loader.graphs) // 8, 2, BATCH_GRAPHS))
        self.training_steps = SpillDict(enumerate(labelled_steps(labels.training, size)), room)
        self.stopping_steps = SpillDict(enumerate(labelled_steps(labels.stopping, 2 * BATCH_GRAPHS)), room)
        # Set by the epoch, not the step, so that it weighs less as the data grow.
        decay = (settings.decay or 0) / settings.learning_rate / len(self.training_steps)
        self.optimiser = torch.optim.AdamW(network.parameters(), settings.learning_rate, weight_decay=decay, fused=True)
        self.average = deepcopy(network)

    def run_one(self) -> None:
        """Take every training step once, and renew the running average of the weights."""
        steps = self.training_steps
        for number in self.random.permutation(len(steps)):
            self.optimiser.zero_grad()
            (self._loss(self.network, *steps[number]).sum() * len(steps)).backward()
            self.optimiser.step()
        for mean, latest in zip(self.average.parameters(), self.network.parameters(), strict=True):
            mean.data.lerp_(latest.data, self.settings.averaging)

    def run(self, go_on: Callable[[str], bool]) -> dict[str, Tensor]:
        """Return each member's averaged weights at its lowest stopping loss. `go_on` hears of each epoch."""
        patience = self.settings.patience
        best = {name: value.clone() for name, value in self.network.state_dict().items()}
        lowest = self._stopping_loss()
        waited = torch.zeros_like(lowest)
        for epoch in range(1, self.settings.epochs + 1):
            self.run_one()
            current = self._stopping_loss()
            better = (current < lowest) & (waited < patience)
            lowest, waited = torch.where(better, current, lowest), torch.where(better, 0, waited + 1)
            for name, value in self.average.state_dict().items():
                best[name] = torch.where(better[:, None, None], value, best[name])
            if not go_on(f"epoch {epoch}, stopping loss {lowest.mean():.3f}") or waited.min() >= patience:
                break
        return best

    def _loss(self, network: Network, step: Step, label: Tensor, share: Tensor) -> Tensor:
        """Return each member's part of the mean error (eq. 13), over the labels that exist."""
        predicted: Tensor = network(step)
        if self.robust:
            return (functional.smooth_l1_loss(predicted, label, reduction="none", beta=0.3) * share).sum(dim=(1, 2))
        return ((predicted - label).square() * share).sum(dim=(1, 2))

    @torch.no_grad()
    def _stopping_loss(self) -> Tensor:
        return torch.stack([self._loss(self.average, *step) for step in self.stopping_steps.values()]).sum(dim=0)
