"""Putting features and targets on a common scale, from training rows alone."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from grainkg_kg._runtime.arrays import Array

_MOST_DEVIATIONS = 12.0  # a logarithm that ran further could overflow


@dataclass(frozen=True)
class Scaling:
    """Standardises columns. One that did not vary becomes zero, so that nothing can be made of it later."""

    mean: Array
    factor: Array

    @classmethod
    def of(cls, values: Array) -> "Scaling":
        return cls._of_moments(values.mean(axis=0, dtype=float), values.std(axis=0, dtype=float))

    @classmethod
    def of_parts(cls, parts: Iterable[Array]) -> "Scaling":
        """Fit to the rows of all the parts, which need never be in memory at once."""
        moments = [(len(part), part.mean(axis=0, dtype=float), part.var(axis=0, dtype=float)) for part in parts]
        counts, means, variances = map(np.array, zip(*moments, strict=True))
        mean = np.average(means, 0, counts)
        return cls._of_moments(mean, np.sqrt(np.average(variances + (means - mean) ** 2, 0, counts)))

    @classmethod
    def _of_moments(cls, mean: Array, spread: Array) -> "Scaling":
        varies = spread > 1e-6 * np.abs(mean) + 1e-12
        return cls(mean, np.divide(1, spread, out=np.zeros_like(spread), where=varies))

    def __call__(self, values: Array) -> Array:
        return np.asarray((values - self.mean) * self.factor)


@dataclass(frozen=True)
class TargetScaling:
    """Standardises a target or its logarithm."""

    logarithmic: bool
    mean: float
    spread: float

    @classmethod
    def of(cls, values: Array, allow_logarithm: bool = True) -> "TargetScaling":
        """Take the logarithm, since strengths and ratios vary by factors, unless that adds much skewness."""
        values = values[~np.isnan(values)]
        logarithmic = allow_logarithm and values.min() > 0 and _skewness(np.log(values)) < _skewness(values) + 0.7
        values = np.log(values) if logarithmic else values
        return cls(bool(logarithmic), float(values.mean()), float(values.std()))

    def __call__(self, values: Array) -> Array:
        values = np.log(np.maximum(values, 1e-300)) if self.logarithmic else values
        return np.asarray((values - self.mean) / (self.spread or 1))

    def unscale(self, scaled: Array) -> Array:
        """Return the values in the target's unit."""
        if self.logarithmic:
            return np.asarray(np.exp(self.mean + self.spread * np.clip(scaled, -_MOST_DEVIATIONS, _MOST_DEVIATIONS)))
        return np.asarray(self.mean + self.spread * scaled)

    def unscale_parts(self, reference: Array, parts: Array) -> tuple[float, Array]:
        """Return a reference and the parts that add to it in the target's unit, so that they still add up."""
        total, start = parts.sum(), self.unscale(reference)
        step = total if abs(total) > 1e-9 else 1e-9
        return float(start), parts * (self.unscale(reference + step) - start) / step


def _skewness(values: Array) -> float:
    """Return its absolute value, and zero for values that do not vary."""
    centred = values - values.mean()
    return float(abs(np.mean(centred**3)) / (np.mean(centred**2) ** 1.5 + 1e-300))
