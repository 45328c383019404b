"""A regression for each target, on descriptors of the sample and the sheet's inputs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError
from grainkg_learning.regression.frozen import Frozen, Linear
from grainkg_learning.rows import Attribution, Rows
from grainkg_learning.scaling import Scaling, TargetScaling

_ORDERS = 64  # in which features are switched on, for their Shapley values


@dataclass(frozen=True)
class Regression:
    features: Scaling
    target: TargetScaling
    function: Frozen

    def __call__(self, x: Array) -> Array:
        return self.target.undone(self.function(self.features(x)))

    def by_grain(self, x: Array, grains: Array, weight: Array) -> tuple[Array, Array]:
        """The scaled prediction for a sample of average descriptors, and each grain's part of the rest.

        The first columns of the row `x` are the means of `grains`. Each one's Shapley value is shared among the grains
        by how far each lies from the training mean.
        """
        count, orders = grains.shape[1], 1 if isinstance(self.function, Linear) else _ORDERS
        end = self.features(x)
        start = np.where(np.arange(len(x)) < count, 0, end)
        rank = np.random.default_rng(0).permuted(np.tile(np.arange(count), (orders, 1)), axis=1)
        reached = np.ones((orders, count + 1, len(x)), bool)
        reached[:, :, :count] = rank[:, None] < np.arange(count + 1)[:, None]
        values = self.function(np.where(reached, end, start).reshape(orders * (count + 1), -1)).reshape(orders, -1)
        shapley = np.take_along_axis(np.diff(values), rank, axis=1).mean(axis=0)
        slope = np.divide(shapley, end[:count], out=np.zeros(count), where=end[:count] != 0)
        return values[0, 0], weight * ((grains - self.features.mean[:count]) @ (slope * self.features.factor[:count]))


@dataclass(frozen=True)
class DescriptorModel:
    descriptors: str
    regressions: list[Regression]

    def predict(self, rows: Rows) -> Array:
        x = rows.descriptors(self.descriptors).to_numpy(float)
        return np.stack([regression(x) for regression in self.regressions], axis=1)

    def attribute(self, rows: Rows) -> Iterator[list[Attribution]]:
        for row, x in enumerate(rows.descriptors(self.descriptors).to_numpy(float)):
            if (grains := rows.grain_descriptors(self.descriptors, row)) is None:
                raise GrainKGError("this model does not look at single grains, so it cannot say what each contributes")
            weight = rows.loaded(row).weight
            yield [Attribution(*own.target.shares(*own.by_grain(x, grains, weight))) for own in self.regressions]
