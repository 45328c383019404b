"""90% conformal intervals, calibrated on held-out conditions."""

from dataclasses import dataclass

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_learning.features.scaling import TargetScaling
from grainkg_learning.models.predictor import COVERAGE


@dataclass(frozen=True)
class Interval:
    """The 90% interval around any prediction of one target.

    Attributes
    ----------
    half_width
        In the target's unit, or of its logarithm if `relative`. It is None with fewer than nine conditions.
    of_physics
        Whether the calibrated physics gives each prediction an interval of its own instead.
    """

    half_width: float | None = None
    relative: bool = False
    of_physics: bool = False

    @classmethod
    def of(cls, measured: Array, predicted: Array, condition: Array) -> "Interval":
        """Take the quantile of the held-out errors, with each condition counting once."""
        known = ~np.isnan(measured)
        measured, predicted = measured[known], predicted[known]
        if not known.any():
            return cls()
        relative = TargetScaling.of(measured).logarithmic and bool(predicted.min() > 0)
        errors = np.abs(np.log(predicted / measured) if relative else predicted - measured)
        _, codes, counts = np.unique(condition[known], return_inverse=True, return_counts=True)
        order = np.argsort(errors)
        covered = np.cumsum(1 / counts[codes][order]) >= COVERAGE * (len(counts) + 1) - 1e-9
        return cls(float(errors[order][covered.argmax()]) if covered.any() else None, relative)

    def around(self, predicted: Array, widening: Array | float = 1) -> Array:
        """Return the low and the high ends as (2, rows), or NaN if there are none."""
        ends = np.array([[-1], [1]]) * widening * (np.nan if self.half_width is None else self.half_width)
        return np.asarray(np.sort(predicted * np.exp(ends), axis=0) if self.relative else predicted + ends)


def held_out_ends(measured: Array, predicted: Array, condition: Array, fold: Array, widening: Array) -> Array:
    """Give each fold intervals from the other folds' errors, so that their coverage is a fair test."""
    ends = np.empty((2, len(fold)))
    for number in np.unique(fold):
        others = (fold >= 0) & (fold != number)
        interval = Interval.of(measured[others], predicted[others], condition[others])
        ends[:, fold == number] = interval.around(predicted[fold == number], widening[fold == number])
    return ends
