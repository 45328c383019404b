"""What a material with no texture reads, so that a measurement can be set beside it."""

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import symmetry
from grainkg_kg.crystal.phase import Phase

# The mean of (maximum - 1 mrd) at 10°, over 150 to 400 simulated sets of 1, 4, 16, ... 16,384 equal grains.
_ONE_POLE = (45.0, 12.2, 5.0, 2.11, 0.94, 0.43, 0.213, 0.104)
_FOUR_POLES = (10.5, 4.57, 1.9, 0.875, 0.411, 0.197, 0.0968, 0.0472)


def random_max_mrd_10deg(phase: Phase, weights: Array) -> float:
    """Return the expected maximum of the first usual pole figure, were grains of these weights oriented at random."""
    excess = _FOUR_POLES if phase.laue in symmetry.CUBIC else _ONE_POLE
    counts = 4.0 ** np.arange(len(excess))
    # The maximum in standard deviations depends on the skewness, so it is looked up for equal grains of that skewness.
    # It varies slowly, and is constant beyond the table. The effective count alone would read up to 25% low.
    variance = np.sum(weights**2)
    equal_grains = variance**3 / np.sum(weights**3) ** 2
    return float(1 + np.sqrt(variance) * np.interp(np.log(equal_grains), np.log(counts), excess * np.sqrt(counts)))


def random_misorientation_density(phase: Phase, angles_deg: Array) -> Array:
    """Return the probability per degree of each disorientation between random crystals: Mackenzie's, if cubic."""
    steps = np.arange(40_000) + 0.5
    z, azimuth = steps / len(steps), steps * np.pi * (3 - 5**0.5)
    axes = np.stack([np.sqrt(1 - z * z) * np.cos(azimuth), np.sqrt(1 - z * z) * np.sin(azimuth), z], -1)
    # About each axis, a rotation is the least of its equivalents until it is as near to an operator as to no rotation.
    others = phase.operators[1:]
    largest_angle = 2 * np.arctan2(1 - np.abs(others[:, 0]), np.abs(axes @ others[:, 1:].T)).min(1, initial=np.pi / 2)
    angles = np.radians(angles_deg)
    open_share = 1 - np.searchsorted(np.sort(largest_angle), angles) / len(largest_angle)
    return np.asarray(len(phase.operators) * open_share * np.sin(angles / 2) ** 2 / 90)
