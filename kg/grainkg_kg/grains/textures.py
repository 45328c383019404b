"""The texture of a microstructure's phases."""

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import rotations
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.texture.poles import Plane, PoleDensity, Texture


def pole_density(
    microstructure: Microstructure, plane: Plane, half_width_deg: float = 10.0, phase: str | None = None
) -> PoleDensity:
    """Compute the density of a family of poles over the specimen's directions, which is what a pole figure shows.

    Each grain counts with its area (in 3D, its volume) and its mean orientation. Its poles are spread by a de la
    Vallée Poussin kernel, which is widened by the grain's orientation spread where that is known.

    Parameters
    ----------
    microstructure
        The grains.
    plane
        {hkl} or {hkil}, as numbers such as (1, 0, -1, 0) or as text such as "10-10".
    half_width_deg
        The angle at which the kernel falls to half its height, from 2° to 45°.
    phase
        The name of a phase. By default it is the one with the largest area.

    Returns
    -------
    density
        In multiples of a random distribution (mrd). `max_mrd` is its maximum, and `at(directions)` evaluates it.
    """
    return texture_of(microstructure, phase).density(plane, half_width_deg)


def texture_of(microstructure: Microstructure, phase: str | None = None) -> Texture:
    """Return the texture of the phase of this name, or by default of the phase with the largest area."""
    shares = phase_shares(microstructure)
    present = {microstructure.phases[n].name: n for n in np.argsort(-shares, kind="stable") if shares[n] > 0}
    if not present:
        raise GrainKGError("there are no grains, so there is no texture")
    if phase is not None and phase not in present:
        raise GrainKGError(f"no grain is of the phase {phase!r}. There are {listed(present)}")
    number = next(iter(present.values())) if phase is None else present[phase]
    in_phase = microstructure.phase_numbers == number
    spread_deg = np.nan_to_num(microstructure.grain_columns.get("spread_deg", np.zeros(len(in_phase))))
    matrices = rotations.to_matrix(microstructure.orientations[in_phase].astype(float))
    weights = microstructure.size_fractions[in_phase] / shares[number]
    return Texture(microstructure.phases[number], matrices, weights, spread_deg[in_phase])


def phase_shares(microstructure: Microstructure) -> Array:
    """Return each phase's share of the grains' area, or in 3D of their volume."""
    return np.bincount(microstructure.phase_numbers, microstructure.size_fractions, len(microstructure.phases))
