"""The texture of a microstructure's phases."""

from collections.abc import Iterator

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.crystal.phase_matching import closest_phase_index, is_same_phase
from grainkg_kg.ebsd.frame import specimen_matrix
from grainkg_kg.ebsd.map import Map
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.grains.point_values import grain_rows
from grainkg_kg.texture import components
from grainkg_kg.texture.odf import ODF, estimate_odf, odf_of_grains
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


def odf(specimen: Microstructure | Map, half_width_deg: float = 10.0, phase: str | None = None) -> ODF:
    """Estimate the orientation distribution function (ODF) of one phase, by area.

    Parameters
    ----------
    specimen
        A map, whose indexed points all count, or a microstructure. That gives the points that its recipe kept or, if
        it has no map, its grains' mean orientations, each widened by its spread.
    half_width_deg
        The angle at which the de la Vallée Poussin kernel falls to half its height, from 4° to 45°.
    phase
        The name of a phase. By default it is the one with the largest area.

    Returns
    -------
    ODF
        It has the `texture_index`, and gives sections and inverse pole figures.
    """
    if isinstance(specimen, Map):
        shares = np.array([np.count_nonzero(specimen.phase == number) for number in range(len(specimen.phases))])
        number = _phase_number(specimen.phases, shares, phase)
        ebsd, counted, to_specimen = specimen, specimen.phase == number, specimen_matrix(specimen.frame.specimen_axes)
    elif specimen.grain_map is None:
        return odf_of_grains(texture_of(specimen, phase), half_width_deg)
    else:
        number, (ebsd, _, measured) = _phase_number(specimen.phases, phase_shares(specimen), phase), specimen.grain_map
        counted, to_specimen = measured & (ebsd.phase == number), specimen.frame.euler_to_specimen
        if "subset" in specimen.scan:
            counted &= grain_rows(specimen)[1] >= 0
    return estimate_odf(specimen.phases[number], ebsd.euler, counted.astype(np.float32), half_width_deg, to_specimen)


def texture_of(microstructure: Microstructure, phase: str | None = None) -> Texture:
    """Return the texture of the phase of this name, or by default of the phase with the largest area."""
    shares = phase_shares(microstructure)
    number = _phase_number(microstructure.phases, shares, phase)
    in_phase = microstructure.phase_numbers == number
    spread_deg = np.nan_to_num(microstructure.grain_columns.get("spread_deg", np.zeros(len(in_phase))))
    orientations = microstructure.orientations[in_phase].astype(float)
    weights = microstructure.size_fractions[in_phase] / shares[number]
    return Texture(microstructure.phases[number], orientations, weights, spread_deg[in_phase])


def name_of_phase(microstructure: Microstructure, wanted: Phase | None) -> str | None:
    """Return a microstructure's own name for a phase, or None if none of its grains is of it."""
    present = [phase for phase, share in zip(microstructure.phases, phase_shares(microstructure), strict=True) if share]
    alike = [phase for phase in present if wanted and is_same_phase(wanted, phase)]
    return alike[closest_phase_index(wanted, alike)].name if wanted and alike else None


def component_texts(microstructure: Microstructure, phase: Phase) -> dict[str, str]:
    """Return the definition of each named component of a phase, the recipe's own among them."""
    return components.definitions(phase, microstructure.recipe.components, "ED" in microstructure.frame.map_axes)


def component_members(microstructure: Microstructure) -> Iterator[tuple[Phase, str, Array]]:
    """Yield each phase's named components, with the rows of the grains that belong to each."""
    for number, phase in enumerate(microstructure.phases):
        rows, texts = np.flatnonzero(microstructure.phase_numbers == number), component_texts(microstructure, phase)
        for name, belongs in components.members(microstructure.orientations[rows], phase, texts).items():
            yield phase, name, rows[belongs]


def first_components(microstructure: Microstructure) -> Array:
    """Return the column `texture_component`, which the samples of an earlier analysis lack."""
    names = np.full(len(microstructure.phase_numbers), None, object)
    for number, phase in enumerate(microstructure.phases):
        rows, texts = microstructure.phase_numbers == number, component_texts(microstructure, phase)
        names[rows] = components.first_component(microstructure.orientations[rows], phase, texts)
    return names


def _phase_number(phases: tuple[Phase, ...], shares: Array, name: str | None) -> int:
    present = {phases[n].name: int(n) for n in np.argsort(-shares, kind="stable") if shares[n] > 0}
    if not present:
        raise GrainKGError("there are no grains, so there is no texture")
    if name is not None and name not in present:
        raise GrainKGError(f"no grain is of the phase {name!r}. There are {listed(present)}")
    return next(iter(present.values())) if name is None else present[name]


def phase_shares(microstructure: Microstructure) -> Array:
    """Return each phase's share of the grains' area, or in 3D of their volume."""
    return np.bincount(microstructure.phase_numbers, microstructure.size_fractions, len(microstructure.phases))
