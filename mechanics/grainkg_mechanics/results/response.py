"""One simulated test: its engineering curve, and the properties that are read from it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.interpolate import PchipInterpolator

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError
from grainkg_mechanics.materials.material import Material
from grainkg_mechanics.solver.grid import Cells, Grid
from grainkg_mechanics.solver.loading import History, deform
from grainkg_mechanics.solver.tensors import as_tensor
from grainkg_mechanics.specimens.loads import Loading

OFFSET = 0.002
LEAST_STRAIN, MOST_STRAIN = 1e-4, 0.05
DEFAULT_STRAIN, DEFAULT_RATE = 0.02, 1e-3
_LEAST_FLOW = 5e-4  # of plastic strain, for ratios of it to mean anything


@dataclass(frozen=True, eq=False)
class Response:
    """A simulated test. Strains and stresses are engineering ones along the load, and positive in compression too.

    Attributes
    ----------
    strain, stress_MPa
        The curve, from the origin. In a biaxial test the strain is the mean of those along RD and TD.
    plastic_strain
        The strain less the elastic part, at each point of the curve. In a biaxial test it is the thinning.
    modulus_GPa
        The curve's first slope.
    r_value
        The plastic strain of the width over that of the thickness, at the end. In a biaxial test it is TD's over RD's.
        It is None for a load out of the sheet's plane, and before the metal flows.
    width_share
        r / (1 + r), which stays finite where the thickness does not change.
    taylor_factor
        The sum of the shears over the plastic strain, in its second half. It is None before the metal flows.
    shears
        Each family's mean shear so far, at each point of the curve.
    """

    strain: Array
    stress_MPa: Array
    plastic_strain: Array
    modulus_GPa: float
    r_value: float | None
    width_share: float | None
    taylor_factor: float | None
    shears: dict[str, Array]

    @property
    def yield_MPa(self) -> float | None:
        """The stress at 0.2% plastic strain, or None if the test stopped short of that."""
        return self.flow_stress_MPa(OFFSET)

    def flow_stress_MPa(self, plastic_strain: float) -> float | None:
        """Return the stress at this plastic strain, or None if the test stopped short of it."""
        return smooth_value_at(plastic_strain, self.plastic_strain, self.stress_MPa)

    @property
    def slip_shares(self) -> dict[str, float]:
        """Each slip and twin family's share of all the shear. It is empty before the metal flows."""
        total = sum(shear[-1] for shear in self.shears.values())
        return {name: float(shear[-1] / total) for name, shear in self.shears.items()} if self.taylor_factor else {}

    def properties(self) -> dict[str, Any]:
        """Return the modulus, yield, last stress, r-value, Taylor factor and each `share_FAMILY`, as one row."""
        return {
            "modulus_GPa": self.modulus_GPa,
            "yield_MPa": self.yield_MPa,
            "last_stress_MPa": float(self.stress_MPa[-1]),
            "r_value": self.r_value,
            "taylor_factor": self.taylor_factor,
        } | {f"share_{name}": share for name, share in self.slip_shares.items()}


def smooth_value_at(wanted: float, growing: Array, values: Array) -> float | None:
    """Interpolate where a quantity that starts at zero reaches a level. The curve is smooth in its logarithm."""
    if growing[-1] < wanted:
        return None
    after = int(np.argmax(growing >= wanted))
    if growing[after - 1] < wanted / 100:  # an abrupt yield, as of a single crystal
        return float(np.interp(wanted, growing[after - 1 : after + 1], values[after - 1 : after + 1]))
    near = [i for i in range(max(after - 2, 0), min(after + 2, len(growing))) if growing[i] >= wanted / 100]
    return float(PchipInterpolator(np.log(growing[near]), values[near])(np.log(wanted)))


def check_test(strain: float, rate: float) -> None:
    """Refuse a strain or a rate that the solver is not meant for."""
    if not LEAST_STRAIN <= strain <= MOST_STRAIN:
        raise GrainKGError(
            f"`strain` must be from {LEAST_STRAIN:g} to {MOST_STRAIN:g}, where 0.02 is 2%, and is {strain:g}. "
            "For larger strains, hand the specimen over to DAMASK or VPSC"
        )
    if not 1e-8 <= rate <= 1e4:
        raise GrainKGError(f"`rate` must be from 1e-8 to 1e4 per second, and is {rate:g}")


def run_test(
    cells: Cells,
    materials: Mapping[int, Material],
    loading: Loading,
    strain: float = DEFAULT_STRAIN,
    rate: float = DEFAULT_RATE,
    *,
    grid_to_specimen: Array | None = None,
    threads: int = 1,
    advance: Callable[[float], None] | None = None,
) -> tuple[Response, Grid]:
    """Deform the cells to an engineering strain, and return the response and their last state."""
    if grid_to_specimen is not None:
        loading_in_grid = loading._replace(axes=grid_to_specimen.T @ loading.axes)
    else:
        loading_in_grid = loading
    true_strain = abs(np.log1p(loading.sense * strain))
    direction = loading_in_grid.stress_direction
    history, grid = deform(cells, materials, direction, true_strain, rate, threads=threads, advance=advance)
    return _response(history, materials, loading_in_grid, loading.is_in_sheet), grid


def principal_values(vectors: Array, loading: Loading) -> Array:
    """Return the normal components (steps, 3) of these tensors along the test's axes."""
    return np.asarray(np.einsum("ia,sij,ja->sa", loading.axes, as_tensor(vectors), loading.axes))


def _response(history: History, materials: Mapping[int, Material], loading: Loading, has_r_value: bool) -> Response:
    strains, stresses = principal_values(history.strain, loading), principal_values(history.stress, loading)
    loaded = loading.stresses @ loading.stresses  # the number of loaded axes
    along, true_stress = strains @ loading.stresses / loaded, stresses @ loading.stresses / loaded
    strain = loading.sense * np.expm1(loading.sense * along)
    stress = true_stress * np.exp(strains.sum(axis=1) - loading.sense * along)
    modulus = stress[0] / strain[0]
    plastic = strains - np.outer(true_stress, strains[0] / true_stress[0])
    flow = plastic @ loading.stresses

    r_value = width_share = taylor_factor = None
    if flow[-1] > _LEAST_FLOW:
        width, thickness = plastic[-1, 1], plastic[-1, 2 if loaded == 1 else 0]
        width_share = float(width / (width + thickness)) if has_r_value else None
        if has_r_value and abs(thickness) > 1e-3 * flow[-1]:
            r_value = float(width / thickness)
        halfway, shear = np.flatnonzero(flow <= flow[-1] / 2)[-1], np.sum(list(history.shears.values()), axis=0)
        taylor_factor = float((shear[-1] - shear[halfway]) / (flow[-1] - flow[halfway]))
    labels = family_labels(materials, list(history.shears))
    shears = {labels[key]: np.r_[0, shear] for key, shear in history.shears.items()}
    offset = np.r_[0, loaded * (strain - stress / modulus)]
    return Response(
        np.r_[0, strain], np.r_[0, stress], offset, float(modulus / 1000), r_value, width_share, taylor_factor, shears
    )


def family_labels(materials: Mapping[int, Material], keys: list[tuple[int, str]]) -> dict[tuple[int, str], str]:
    """Name each phase's families. With several phases, the name starts with the lattice, and if need be a number."""
    phases = sorted({number for number, _ in keys})
    if len(phases) == 1:
        return {key: key[1] for key in keys}
    lattices = [materials[number].lattice for number in phases]
    numbered = len(set(lattices)) < len(lattices)
    return {(n, name): f"{materials[n].lattice}{n + 1 if numbered else ''}_{name}" for n, name in keys}
