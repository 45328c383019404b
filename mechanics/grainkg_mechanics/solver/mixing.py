"""Anderson mixing: the next guess is the blend of the last few whose residuals cancel best."""

from typing import Any

import numpy as np

from grainkg_kg._runtime.arrays import Array, compiled
from grainkg_mechanics.solver.lanes import WIDTH, broadcast, load, registers, store, total
from grainkg_mechanics.solver.projection import CELLS_IN_A_PART
from grainkg_mechanics.solver.threads import Share

DEPTH = 4
_SUMS = DEPTH + 1
_OVERSHOOT = 1.5  # 1 is Douglas and Rachford's step, and 2 is Eyre and Milton's


class Mixing:
    """The last guesses at the polarisation, each moved on by its residual, and those residuals."""

    def __init__(self, cells: int, padded_cells: int, share: Share) -> None:
        self._moved, self._residuals = np.zeros((2, DEPTH, 6, padded_cells), np.float32)
        self._products, self._weights = np.zeros((DEPTH, DEPTH)), np.zeros(DEPTH, np.float32)
        self._cells, self._padded_cells, self._share, self._count = cells, padded_cells, share, 0

    def restart(self) -> None:
        """Forget the earlier guesses."""
        self._count = 0

    @property
    def residual(self) -> Array:
        """The last residual, of shape (6, cells)."""
        return np.asarray(self._residuals[(self._count - 1) % DEPTH])

    def add(self, polarisation: Array, reflected: Array, projected: Array) -> float:
        """Take in a guess, and return its residual as a share of the stress, both as root mean squares."""
        slot, self._count = self._count % DEPTH, self._count + 1
        fields = polarisation, reflected, projected, self._moved, self._residuals
        known = min(self._count, DEPTH)
        sums: Any = sum(self._share(_take_in, self._padded_cells, CELLS_IN_A_PART, self._cells, slot, known, *fields))
        self._products[slot] = self._products[:, slot] = sums[:DEPTH]
        return float((sums[slot] / (sums[DEPTH] + 1e-30)) ** 0.5)

    def blend(self, polarisation: Array) -> None:
        """Write the next guess."""
        known = min(self._count, DEPTH)
        _best_weights(self._products, known, self._weights)
        self._share(_blend, self._padded_cells, CELLS_IN_A_PART, known, self._weights, self._moved, polarisation)


@compiled
def _take_in(
    first: int,
    last: int,
    cells: int,
    slot: int,
    known: int,
    polarisation: Array,
    reflected: Array,
    projected: Array,
    moved: Array,
    residuals: Array,
) -> Array:
    """Store a residual, and return its products with the known ones, and last the stress's with itself."""
    sums, running = np.zeros(_SUMS), registers(_SUMS)
    for i in range(3):
        even, odd, both = residuals[slot, 2 * i, first:], residuals[slot, 2 * i + 1, first:], projected[i, 2 * first :]
        for cell in range(min(last, cells) - first):
            even[cell], odd[cell] = both[2 * cell], both[2 * cell + 1]
        even[cells - first : last - first] = odd[cells - first : last - first] = 0
    for i in range(6):
        for earlier in range(DEPTH + 1):
            running[earlier] = broadcast(0)
        for cell in range(first, last, WIDTH):
            given, mirrored = load(polarisation, (i, cell)), load(reflected, (i, cell))
            residual, stress = 0.5 * (mirrored - given) - load(residuals, (slot, i, cell)), 0.5 * (mirrored + given)
            store(residuals, (slot, i, cell), residual)
            store(moved, (slot, i, cell), given + _OVERSHOOT * residual)
            running[DEPTH] += stress * stress
            for earlier in range(DEPTH):
                if earlier < known:
                    running[earlier] += residual * load(residuals, (earlier, i, cell))
        for earlier in range(DEPTH + 1):
            sums[earlier] += total(running[earlier])
    return sums


@compiled
def _best_weights(products: Array, known: int, weights: Array) -> None:
    """Find the weights that add up to 1 and give the least blended residual, by elimination."""
    system = np.ones((known, known + 1))
    for i in range(known):
        for j in range(known):
            system[i, j] = products[i, j] * (1.0001 if i == j else 1)
    for i in range(known):
        for j in range(known):
            factor = system[j, i] / system[i, i] if j != i else 0
            for column in range(known + 1):
                system[j, column] -= factor * system[i, column]
    for i in range(known):
        system[i, known] /= system[i, i]
    for i in range(known):
        weights[i] = system[i, known] / system[:, known].sum()


@compiled
def _blend(first: int, last: int, known: int, weights: Array, moved: Array, polarisation: Array) -> None:
    for i in range(6):
        for cell in range(first, last, WIDTH):
            blended = broadcast(0)
            for earlier in range(known):
                blended += weights[earlier] * load(moved, (earlier, i, cell))
            store(polarisation, (i, cell), blended)
