"""How often two grains would be related by texture alone, wherever they lay."""

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import symmetry

_DRAWS = 3000


def chance_misorientations(orientation: Array, neighbours: Array | None = None) -> Array:
    """Return the misorientations of random pairs of grains, leaving out the `neighbours` (2, n), lower row first."""
    count = len(orientation)
    a, b = np.sort(np.random.default_rng(0).integers(count, size=(2, _DRAWS)), axis=0)
    apart = a != b
    if neighbours is not None:
        touching = np.append(np.sort(neighbours[0] * count + neighbours[1]), count**2)
        apart &= touching[np.searchsorted(touching, a * count + b)] != a * count + b  # as np.isin, which is slow
    return symmetry.misorientation(orientation[a[apart]], orientation[b[apart]])
