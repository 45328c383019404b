"""How the strengths depend on the alloy and the grain size, and what is believed of that before any test.

A family's strength is a friction stress, which differs between alloys, plus a Hall-Petch term, which does not. All the
parameters are logarithms or small offsets, and normal at first.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from grainkg_kg._runtime.arrays import Array
from grainkg_mechanics.calibration.quantities import Quantity
from grainkg_mechanics.calibration.trials import FACTORS
from grainkg_mechanics.materials.material import Material

# The library's strength is taken to be that of this grain size, with this share of it from the size.
USUAL_DIAMETER_UM, _SHARE_FROM_SIZE = 15.0, 0.4
_RANGE_IN_SD = 3.3  # a plausible range holds nine tenths of the belief
_SHARED = 0.5  # the share of each variance that the families have in common
_SLOPE_SD, _ALLOY_SD, _FACTOR_SD = 0.6, 0.35, (1.0, 0.6, 0.4)
# Real r-values are read at far larger strains than are simulated, and real elastic constants are an alloy's own.
_OFFSET_SD = {"r_value": 0.025, "modulus": 0.08}


@dataclass(frozen=True)
class StrengthLaw:
    """The parameters are, in order: frictions, slopes, three factors, two offsets, and each alloy's frictions."""

    base: Material
    alloys: int

    @property
    def families(self) -> int:
        return len(self.base.families)

    @property
    def common(self) -> int:
        """The number of parameters that all the alloys share."""
        return 2 * self.families + FACTORS + len(_OFFSET_SD)

    def prior(self) -> tuple[Array, Array]:
        """Return the parameters' mean and covariance."""
        laws = [self.base.families[name] for name in self.base.family_names]
        crss = np.array([law.crss_MPa for law in laws])
        ranges = np.array([law.crss_range_MPa or (law.crss_MPa / 3, 3 * law.crss_MPa) for law in laws])
        mean = np.zeros(self.common + self.alloys * self.families)
        slopes = _SHARE_FROM_SIZE * crss * USUAL_DIAMETER_UM**0.5
        mean[: 2 * self.families] = np.log([*(1 - _SHARE_FROM_SIZE) * crss, *slopes])
        return mean, block_diag(
            self._among_families(np.diff(np.log(ranges)).ravel() / _RANGE_IN_SD),
            self._among_families(_SLOPE_SD),
            np.diag(np.square([*_FACTOR_SD, *_OFFSET_SD.values()])),
            *[self.between_alloys] * self.alloys,
        )

    @property
    def between_alloys(self) -> Array:
        """The covariance of one alloy's frictions about the common ones."""
        return self._among_families(_ALLOY_SD)

    def _among_families(self, sd: Array | float) -> Array:
        each = np.full(self.families, sd)
        return np.asarray(np.outer(each, each) * (_SHARED + (1 - _SHARED) * np.eye(self.families)))

    def states(self, parameters: Array, alloy: Array, diameter_um: Array) -> tuple[Array, Array]:
        """Return each material's state, and the share of each strength that is friction. Alloy -1 is an unknown one."""
        count = self.families
        of_alloys = np.vstack([parameters[self.common :].reshape(-1, count), np.zeros(count)])
        friction = np.exp(parameters[:count] + of_alloys[alloy])
        strength = friction + np.exp(parameters[count : 2 * count]) / np.sqrt(diameter_um)[:, None]
        others = np.tile(parameters[2 * count : 2 * count + FACTORS], (len(alloy), 1))
        return np.hstack([np.log(strength), others]), friction / strength

    def offsets(self, quantities: list[Quantity]) -> Array:
        """Return for each quantity the weights that pick its offset out of the parameters."""
        weights = np.zeros((len(quantities), self.common + self.alloys * self.families))
        for place, kind in enumerate(_OFFSET_SD, 2 * self.families + FACTORS):
            weights[:, place] = [quantity.kind == kind for quantity in quantities]
        return weights

    def gradients(self, by_state: Array, alloy: Array, friction_share: Array) -> Array:
        """Turn slopes (rows, state) against the state into slopes against the parameters."""
        count, rows = self.families, np.flatnonzero(alloy >= 0)
        by_friction = by_state[:, :count] * friction_share
        gradients = np.zeros((len(alloy), self.common + self.alloys * count))
        gradients[:, : 2 * count + FACTORS] = np.hstack(
            [by_friction, by_state[:, :count] - by_friction, by_state[:, count:]]
        )
        gradients[rows[:, None], self.common + count * alloy[rows, None] + np.arange(count)] = by_friction[rows]
        return gradients
