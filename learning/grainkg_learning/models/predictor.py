"""What every model takes and gives, whatever its kind."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_learning.data.folds import Folds
from grainkg_learning.data.rows import GrainRows, Rows
from grainkg_learning.models.settings import NetworkSettings


class Attribution(NamedTuple):
    """The grains' contributions add up to the prediction less the reference."""

    reference: float
    grains: Array
    attention: dict[str, float] | None = None


class Predictor(Protocol):
    """A fitted model."""

    def predict(self, rows: Rows) -> Array:
        """Return (rows, targets), in the targets' units."""

    def attribute(self, rows: GrainRows) -> Iterator[list[Attribution]]:
        """Yield for each row an attribution for each target."""


class Task(NamedTuple):
    """What a model is to be fitted to. `measured` is (rows, targets), with NaN where a result is missing."""

    rows: Rows
    measured: Array
    folds: Folds
    settings: NetworkSettings
    device: str | None


class CrossValidated(NamedTuple):
    """A fitted model, and its predictions (rows, targets) for rows that it had not seen.

    `inner[k]` predicts some of fold k's training rows from others of them, and is NaN elsewhere. It lets each fold
    choose among models without seeing its held-out rows.
    """

    predictor: Predictor
    held_out: Array
    inner: Array


@dataclass(frozen=True)
class ByTarget:
    """Several models, each of which answers for the targets that it was chosen for."""

    models: list[Predictor]
    choice: list[int]

    def predict(self, rows: Rows) -> Array:
        predicted = [model.predict(rows) for model in self.models]
        return np.stack([predicted[number][:, target] for target, number in enumerate(self.choice)], axis=1)

    def attribute(self, rows: GrainRows) -> Iterator[list[Attribution]]:
        for of_models in zip(*(model.attribute(rows) for model in self.models), strict=True):
            yield [of_models[number][target] for target, number in enumerate(self.choice)]
