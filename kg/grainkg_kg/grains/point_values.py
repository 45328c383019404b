"""Values at the points of a reconstructed map, and their means over each grain."""

import numpy as np

from grainkg_kg._runtime.arrays import Array, compiled
from grainkg_kg.crystal import rotations
from grainkg_kg.ebsd.frame import map_matrix
from grainkg_kg.ebsd.local_misorientation import KAM_LIMIT_DEG, kam_and_gnd
from grainkg_kg.ebsd.map import ABSENT, UNINDEXED, Map
from grainkg_kg.ebsd.neighbours import Crystals, aligned, dot, row
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.grains import cleaning
from grainkg_kg.grains.microstructure import Columns, GrainMap, Microstructure

_SHORT_NAMES = {"kam": "kam_deg", "grod": "grod_deg", "gnd": "gnd_per_m2", "contrast": "band_contrast"}


def grain_rows(microstructure: Microstructure) -> tuple[GrainMap, Array]:
    """Return the map, and each point's row of the grain table, which is -1 where the table has no grain."""
    if (grain_map := microstructure.grain_map) is None:
        raise GrainKGError("these grains come with no map, so they have no points")
    numbers = microstructure.grain_columns["grain"]
    rows = np.full(max(grain_map.grain.max(), numbers.max()) + 1, -1, np.int32)
    rows[numbers] = np.arange(len(numbers))
    return grain_map, rows[grain_map.grain]


def point_values(microstructure: Microstructure, name: str) -> Array:
    """Return a value at each point of a reconstructed map.

    Parameters
    ----------
    microstructure
        Grains with their map, from `reconstruct` or `Study.microstructure`.
    name
        "kam_deg", "grod_deg" (the angle from the grain's mean orientation), "gnd_per_m2", "band_contrast", or any of
        the map's `properties`. "kam", "grod" and "gnd" will do.

    Returns
    -------
    values
        A flat array over the places of the map's grid. Those that follow from orientations are NaN at points that
        are unindexed, dropped or filled. Of a subset, all are NaN outside its grains.
    """
    name, ((ebsd, _, measured), rows) = point_value_name(name), grain_rows(microstructure)
    if name not in (known := point_value_names(microstructure, with_properties=True)):
        raise GrainKGError(f"this map's points have no value {name!r}. They have {listed(known, 40)}")
    if name not in ("kam_deg", "grod_deg", "gnd_per_m2"):
        shown = rows >= 0 if "subset" in microstructure.scan else ebsd.phase != ABSENT
        return np.where(shown, ebsd.properties["contrast" if name == "band_contrast" else name], np.float32(np.nan))
    crystals = Crystals.of(ebsd)
    if name == "grod_deg":
        to_euler_axes = rotations.from_matrix(microstructure.frame.euler_to_specimen.T)
        means = rotations.multiply(to_euler_axes, microstructure.orientations)
        return _deviations_deg(np.where(measured, rows, -1), means, *crystals)
    label = np.where(measured, ebsd.phase, UNINDEXED).astype(np.int32)
    kam_deg, gnd = kam_and_gnd(ebsd, crystals, label, map_matrix(microstructure.frame.euler_axes))
    return np.where(rows >= 0, kam_deg if name == "kam_deg" else gnd, np.float32(np.nan))


def point_value_name(name: str) -> str:
    """Return the full name of a value of the points, such as "kam_deg" for "KAM"."""
    return _SHORT_NAMES.get(name.strip().lower(), name)


def point_value_names(microstructure: Microstructure, with_properties: bool = False) -> list[str]:
    """List the values that the points of this microstructure have. With no map there are none."""
    if microstructure.grain_map is None:
        return []
    ebsd, names = microstructure.grain_map.map, ["kam_deg", "grod_deg"]
    if any(phase.lattice for phase in ebsd.phases):
        names.append("gnd_per_m2")
    if cleaning.varying_property(ebsd, "contrast") is not None:
        names.append("band_contrast")
    return [*names, *(name for name in ebsd.properties if with_properties and name != "contrast")]


def grain_means(ebsd: Map, crystals: Crystals, label: Array, count: int, grains: Microstructure) -> Columns:
    """Return the mean KAM, GND density and band contrast of the measured points of each of `count` grains."""
    # Two grains are further apart than the threshold, so their labels spare most of the work on symmetry.
    alike = label if grains.recipe.threshold_deg >= KAM_LIMIT_DEG else np.where(label < 0, label, ebsd.phase)
    kam_deg, gnd = kam_and_gnd(ebsd, crystals, alike, map_matrix(grains.frame.euler_axes))
    of_points = {"kam_deg": kam_deg, "gnd_per_m2": gnd, "band_contrast": cleaning.varying_property(ebsd, "contrast")}
    return {name: _means(label, count, values) for name, values in of_points.items() if values is not None}


@compiled
def _means(label: Array, count: int, values: Array) -> Array:
    totals, points = np.zeros(count), np.zeros(count)
    grain, total, run = -1, 0.0, 0
    for i in range(len(label) + 1):
        if i == len(label) or label[i] != grain:  # a run of points is summed in registers
            if grain >= 0:
                totals[grain] += total
                points[grain] += run
            if i == len(label):
                break
            grain, total, run = label[i], 0.0, 0
        if not np.isnan(values[i]):
            total, run = total + values[i], run + 1
    return totals / points


@compiled
def _deviations_deg(
    grain: Array, means: Array, phase: Array, orientation: Array, groups: Array, orders: Array
) -> Array:
    angles = np.full(len(grain), np.nan, np.float32)
    for i in range(len(grain)):
        if grain[i] >= 0:
            mean = row(means, grain[i])
            q = aligned(row(orientation, i), mean, groups, orders[phase[i]], phase[i])
            chord = (q[0] - mean[0], q[1] - mean[1], q[2] - mean[2], q[3] - mean[3])
            angles[i] = np.degrees(4 * np.arcsin(np.sqrt(dot(chord, chord)) / 2))
    return angles
