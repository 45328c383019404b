"""Simulated tests of one texture, and how their results change with the material."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_mechanics.calibration.quantities import Quantity
from grainkg_mechanics.materials.material import Material
from grainkg_mechanics.results.response import DEFAULT_STRAIN, MOST_STRAIN, run_test
from grainkg_mechanics.specimens.aggregates import aggregate
from grainkg_mechanics.specimens.loads import parse_loading
from grainkg_mechanics.specimens.texture import Texture

SIDE = 10
FACTORS = 3  # on the hardening of the easiest family, on that of all, and on the rate exponent
_NUDGE = 0.15  # of a logarithm. It is far above the solver's noise, and the response is nearly linear over it


class Trial(NamedTuple):
    """A texture under a load. Its phase 0 is the one that is calibrated."""

    texture: Texture
    load: str


def varied(base: Material, state: Array) -> Material:
    """Return the material of a state: the logarithms of its strengths, and of its `FACTORS` on the library's laws."""
    *strengths, easy_hardening, hardening, exponent = np.exp(state)
    easiest = min(base.families, key=lambda name: base.families[name].crss_MPa)
    families = {}
    for name, crss in zip(base.family_names, np.clip(strengths, 0.1, 5000), strict=True):
        law = base.families[name]
        factor = hardening * (easy_hardening if name == easiest else 1) * crss / law.crss_MPa
        changes = {
            "crss_MPa": crss,
            "saturation_MPa": law.saturation_MPa and min(crss + abs(law.saturation_MPa - law.crss_MPa) * factor, 2e4),
            "hardening_MPa": min(law.hardening_MPa * factor, 2e5),
            "cross_hardening_MPa": min(law.cross_hardening_MPa * factor, 2e5),
            "rate_exponent": np.clip(law.rate_exponent * exponent, 3, 100),
        }
        plain = {key: value and float(value) for key, value in changes.items()}
        families[name] = law.model_dump() | plain | {"source": "Calibrated"}
    return base.with_changes(families=families, basis="calibrated")


@dataclass(frozen=True)
class Bench:
    """Runs trials. `materials` has the library's material of each phase that has one."""

    materials: Mapping[int, Material]
    quantities: Sequence[Quantity]

    def run(self, job: tuple[Trial, Array]) -> tuple[Array, Array]:
        """Return the scaled quantities of a trial in a state, and each family's share of the shear."""
        (texture, load), state = job
        materials = {**self.materials, 0: varied(self.materials[0], state)}
        cells, loading = aggregate(texture, list(materials), SIDE), parse_loading(load)
        needed = max(DEFAULT_STRAIN, *(quantity.strain for quantity in self.quantities))
        response, grid = run_test(cells, materials, loading, needed)
        if response.plastic_strain[-1] < max(q.strain for q in self.quantities if q.kind == "flow_stress"):
            response, grid = run_test(cells, materials, loading, MOST_STRAIN)  # a strong alloy yields late
        shears = grid.phases[0].shears.sum(axis=(0, 2)) if 0 in grid.phases else np.ones(len(state) - FACTORS)
        return np.array([quantity.of(response) for quantity in self.quantities]), shears / (shears.sum() + 1e-30)

    def slopes(self, job: tuple[Trial, Array]) -> tuple[Array, Array, Array]:
        """Return what `run` does, and the slope of each quantity (rows) against each part of the state."""
        trial, state = job
        values, shares = self.run(job)
        nudged = [self.run((trial, state + nudge))[0] for nudge in _NUDGE * np.eye(len(state))]
        return values, shares, np.nan_to_num((np.array(nudged) - values).T / _NUDGE)
