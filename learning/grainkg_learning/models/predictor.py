"""What every model takes and gives, whatever its kind."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_learning.data.dataset import Dataset
from grainkg_learning.data.folds import Folds
from grainkg_learning.data.rows import GrainRows, Rows
from grainkg_learning.models.settings import NetworkSettings
from grainkg_mechanics.calibration.findings import Strength

COVERAGE = 0.9  # of every interval
_MOST_STRESS_ERROR = 0.08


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
    dataset: Dataset
    physics: "CrossValidated | None" = None  # which a network may build on


@dataclass(frozen=True)
class Calibration:
    """What calibrating the crystal plasticity found.

    Attributes
    ----------
    material, results
        The library's material that it started from, and the number of mean results that it was fitted to.
    stress_error, width_share_error
        The physics' own error, as a share of a stress and in r / (1 + r). It includes the tests' scatter.
    strengths
        Each family's strength in each alloy.
    """

    material: str
    results: int
    stress_error: float
    width_share_error: float
    strengths: list[Strength]

    @property
    def fits(self) -> bool:
        """Whether that error is small enough for `auto` to consider the physics."""
        return self.stress_error < _MOST_STRESS_ERROR


class CrossValidated(NamedTuple):
    """A fitted model, and its predictions (rows, targets) for rows that it had not seen.

    `inner[k]` predicts some of fold k's training rows from others of them, and is NaN elsewhere. It lets each fold
    choose among models without seeing its held-out rows.

    Only the physics has the rest: its own intervals (2, rows, targets), the `targets` that it can predict, each fold's
    predictions for all the rows, and what it found.
    """

    predictor: Predictor
    held_out: Array
    inner: Array
    ends: Array | None = None
    targets: list[int] | None = None
    by_fold: Array | None = None
    calibration: Calibration | None = None


@dataclass(frozen=True)
class ByTarget:
    """Several models, each of which answers for the targets that it was chosen for."""

    models: list[Predictor]
    choice: list[int]
    columns: list[int] | None = None  # each target's place among its model's, if that has only some of them

    def model_of(self, target: int) -> tuple[Predictor, int]:
        """Return the model that answers for a target, and the target's place among that model's."""
        return self.models[self.choice[target]], self.columns[target] if self.columns else target

    def predict(self, rows: Rows) -> Array:
        predicted = [model.predict(rows) for model in self.models]
        columns = [predicted[number][:, self.model_of(target)[1]] for target, number in enumerate(self.choice)]
        return np.stack(columns, axis=1)

    def attribute(self, rows: GrainRows) -> Iterator[list[Attribution]]:
        for of_models in zip(*(model.attribute(rows) for model in self.models), strict=True):
            yield [of_models[number][self.model_of(target)[1]] for target, number in enumerate(self.choice)]
