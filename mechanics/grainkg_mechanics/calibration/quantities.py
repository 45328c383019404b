"""What can be measured in a test and also simulated, and the scale on which the two are compared."""

from typing import NamedTuple

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_mechanics.results.response import Response

_WIDTH_SHARES = (0.02, 0.98)


class Quantity(NamedTuple):
    """A `kind` of result. A flow stress is at a `strain` that is plastic, and a stress at one that is total."""

    kind: str  # "flow_stress" or "stress" in MPa, "modulus" in GPa, or "r_value"
    strain: float = 0.0

    def scaled(self, values: Array) -> Array:
        """Return the logarithm or, of an r-value, the width's share r / (1 + r), which is smooth where r is not."""
        return np.asarray(values / (1 + values) if self.kind == "r_value" else np.log(values))

    def unscaled(self, scaled: Array) -> Array:
        """Return the values that `scaled` was given."""
        if self.kind != "r_value":
            return np.asarray(np.exp(scaled))
        share = np.clip(scaled, *_WIDTH_SHARES)
        return np.asarray(share / (1 - share))

    def of(self, response: Response) -> float:
        """Return its scaled value in a simulated test, or NaN if that has none."""
        if self.kind == "r_value":
            return np.nan if response.width_share is None else response.width_share
        if self.kind == "stress":
            return float(np.log(np.interp(self.strain, response.strain, response.stress_MPa)))
        value = response.modulus_GPa if self.kind == "modulus" else response.flow_stress_MPa(self.strain)
        return float(np.log(value or np.nan))


YIELD, R_VALUE, MODULUS = Quantity("flow_stress", 0.002), Quantity("r_value"), Quantity("modulus")
OF_CURVES = (Quantity("flow_stress", 0.005), Quantity("flow_stress", 0.012))
