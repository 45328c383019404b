"""Putting features and targets on a common scale, from training rows alone."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from grainkg_kg._runtime.arrays import Array

_REACH = 12.0  # standard deviations; a logarithm that ran further could overflow


@dataclass(frozen=True)
class Scaling:
    """A column that did not vary becomes zero, so that nothing can be made of it later."""

    mean: Array
    factor: Array

    @classmethod
    def of(cls, values: Array) -> "Scaling":
        return cls._of(values.mean(axis=0, dtype=float), values.std(axis=0, dtype=float))

    @classmethod
    def of_parts(cls, parts: Iterable[Array]) -> "Scaling":
        """As `of` their rows together, which need never be in memory at once."""
        moments = [(len(own), own.mean(axis=0, dtype=float), own.var(axis=0, dtype=float)) for own in parts]
        counts, means, variances = map(np.array, zip(*moments, strict=True))
        mean = np.average(means, 0, counts)
        return cls._of(mean, np.sqrt(np.average(variances + (means - mean) ** 2, 0, counts)))

    @classmethod
    def _of(cls, mean: Array, spread: Array) -> "Scaling":
        varies = spread > 1e-6 * np.abs(mean) + 1e-12
        return cls(mean, np.divide(1, spread, out=np.zeros_like(spread), where=varies))

    def __call__(self, values: Array) -> Array:
        return np.asarray((values - self.mean) * self.factor)


@dataclass(frozen=True)
class TargetScaling:
    logarithmic: bool
    mean: float
    spread: float

    @classmethod
    def of(cls, values: Array, allow_logarithm: bool = True) -> "TargetScaling":
        """Strengths and ratios vary by factors, so their logarithm is taken unless that makes them more lopsided."""
        values = values[~np.isnan(values)]
        logarithmic = allow_logarithm and values.min() > 0 and _lopsided(np.log(values)) < _lopsided(values) + 0.7
        own = np.log(values) if logarithmic else values
        return cls(bool(logarithmic), float(own.mean()), float(own.std()))

    def __call__(self, values: Array) -> Array:
        own = np.log(np.maximum(values, 1e-300)) if self.logarithmic else values
        return np.asarray((own - self.mean) / (self.spread or 1))

    def undone(self, scaled: Array) -> Array:
        if self.logarithmic:
            return np.asarray(np.exp(self.mean + self.spread * np.clip(scaled, -_REACH, _REACH)))
        return np.asarray(self.mean + self.spread * scaled)

    def shares(self, reference: Array, parts: Array) -> tuple[float, Array]:
        """A scaled reference and the scaled parts that add to it, in the target's unit. They still add up."""
        total, start = parts.sum(), self.undone(reference)
        step = total if abs(total) > 1e-9 else 1e-9
        return float(start), parts * (self.undone(reference + step) - start) / step


def _lopsided(values: Array) -> float:
    centred = values - values.mean()
    return float(abs(np.mean(centred**3)) / (np.mean(centred**2) ** 1.5 + 1e-300))
