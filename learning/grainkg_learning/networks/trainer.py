"""Training some members of an ensemble, with early stopping."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from grainkg_kg._runtime.arrays import Array
from grainkg_kg._runtime.spill import Shelf
from grainkg_learning.networks.regressor import Regressor
from grainkg_learning.networks.settings import NetworkSettings
from grainkg_learning.networks.steps import BATCH_GRAPHS, GraphRows, Step


class Lesson(NamedTuple):
    """For each member: scaled labels (rows, targets), and masks of the rows to train on and to stop by."""

    labels: Array
    training: Array
    stopping: Array
    robust: bool  # Huber's loss in place of the squared error

    def of_members(self, members: list[int]) -> "Lesson":
        return Lesson(self.labels[members], self.training[members], self.stopping[members], self.robust)


class Trainer:
    """The batches are laid out once. As many as fit stay on the device, so that an epoch does not wait for them."""

    def __init__(
        self, network: Regressor, data: GraphRows, lesson: Lesson, settings: NetworkSettings, stream: int = 0
    ) -> None:
        self.network, self.settings, self.robust = network, settings, lesson.robust
        self.device, self.random = network.output.bias.device, np.random.default_rng([settings.seed, stream])

        def tensor(values: Array) -> Tensor:
            return torch.tensor(np.nan_to_num(values), dtype=torch.float32, device=self.device)

        def prepared(mask: Array, size: int) -> Iterator[tuple[Step, Tensor, Tensor]]:
            weights = mask[:, :, None] & ~np.isnan(lesson.labels)
            shares = weights / np.maximum(weights.sum(axis=(1, 2), keepdims=True), 1)
            graphs = self.random.permutation(np.unique(data.graph[mask.any(axis=0)]))
            for own in data.batches(graphs, size):
                step = Step.of(data, own, network.members, self.device)
                with torch.no_grad():
                    step.run(network)  # a batch sorts its edges on first use, which must come before it is shelved
                yield step, tensor(lesson.labels[:, step.rows]), tensor(shares[:, step.rows])

        room = torch.cuda.mem_get_info(self.device)[0] // 4 if self.device.type == "cuda" else None
        # With few maps, small batches still give an epoch several steps.
        size = int(np.clip(len(data.grains) // 8, 2, BATCH_GRAPHS))
        self.steps = Shelf(enumerate(prepared(lesson.training, size)), room)
        self.checks = Shelf(enumerate(prepared(lesson.stopping, 2 * BATCH_GRAPHS)), room)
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
        return torch.stack([self._loss(self.average, *check) for check in self.checks.values()]).sum(dim=0)
