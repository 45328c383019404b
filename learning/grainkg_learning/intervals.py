"""90% conformal intervals, calibrated on held-out conditions."""

from dataclasses import dataclass

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_learning.scaling import TargetScaling

COVERAGE = 0.9


@dataclass(frozen=True)
class Interval:
    """`reach` is added to a prediction, or to its logarithm if `relative`. It is None with too few conditions."""

    reach: float | None = None
    relative: bool = False

    @classmethod
    def of(cls, measured: Array, predicted: Array, condition: Array) -> "Interval":
        """The quantile of the errors, with each condition counting once. It takes nine conditions."""
        known = ~np.isnan(measured)
        measured, predicted = measured[known], predicted[known]
        if not known.any():
            return cls()
        relative = TargetScaling.of(measured).logarithmic and bool(predicted.min() > 0)
        size = np.abs(np.log(predicted / measured) if relative else predicted - measured)
        _, own, rows = np.unique(condition[known], return_inverse=True, return_counts=True)
        order = np.argsort(size)
        reached = np.cumsum(1 / rows[own][order]) >= COVERAGE * (len(rows) + 1) - 1e-9
        return cls(float(size[order][reached.argmax()]) if reached.any() else None, relative)

    def around(self, predicted: Array) -> Array:
        """(2, rows): the low and the high ends, NaN if there are none."""
        ends = np.array([[-1], [1]]) * (np.nan if self.reach is None else self.reach)
        return np.asarray(np.sort(predicted * np.exp(ends), axis=0) if self.relative else predicted + ends)


def held_out_ends(measured: Array, predicted: Array, condition: Array, fold: Array) -> Array:
    """Each fold's intervals come from the other folds' errors, so that their coverage is a fair test."""
    ends = np.empty((2, len(fold)))
    for number in np.unique(fold):
        others = (fold >= 0) & (fold != number)
        interval = Interval.of(measured[others], predicted[others], condition[others])
        ends[:, fold == number] = interval.around(predicted[fold == number])
    return ends
