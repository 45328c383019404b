"""The sentences of the methods that define what was measured on the grains, and how conditions were summed up."""

from collections.abc import Iterator

from grainkg.report.snapshot import Snapshot
from grainkg_kg.crystal import symmetry, twins
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.crystal.phase_matching import distinct_phases
from grainkg_kg.crystal.structure import hexagonal_kind
from grainkg_kg.ebsd.recipe import Recipe
from grainkg_kg.errors import counted, listed
from grainkg_kg.grains.table import HIGH_ANGLE_DEG
from grainkg_kg.study.conditions import Conditions
from grainkg_kg.texture.components import WITHIN_DEG, definitions

_LAWS = {
    "extension": "{10-12} extension",
    "contraction": "{10-11} contraction",
    "double": "{10-11}-{10-12} double",
    "extension_1121": "{11-21} extension",
    "sigma3": "Σ3",
}
_CONTRACTION = {"titanium": "{11-22} contraction", "zinc": "{10-12} contraction"}


def measure_sentences(snapshot: Snapshot) -> Iterator[str]:
    """Define the boundaries, twins, recrystallised share, KAM, GND density and texture."""
    if not (records := snapshot.records.values()):
        return
    recipe = Recipe(**next(iter(records)).header["recipe"])
    phases = distinct_phases(record.phases for record in records)
    yield f"Boundaries were classed by the grains' mean orientations, and are high-angle from {HIGH_ANGLE_DEG:g}°."
    for phase in phases:
        if laws := [_law(phase, name) for name in twins.twin_laws(phase)]:
            yield f"In {phase.name}, a twin boundary is within {twins.TOLERANCE_DEG:g}° of one of: {listed(laws)}."
    if any(record.has_map for record in records):
        yield (
            f"A grain is recrystallised if its orientation spread is under {recipe.recrystallised_spread_deg:g}°. One "
            "with more was cut at its sharp steps, and each piece judged so, unless the pieces were subgrains."
        )
        yield (
            "The kernel average misorientation (KAM) is the mean angle to a point's nearest neighbours, up to 5°. The "
            "density of geometrically necessary dislocations is the norm of Nye's tensor, fitted to those neighbours, "
            "over the length of the Burgers vector; it is a lower bound. Filled points count in neither."
        )
    yield (
        "Pole densities and the orientation distribution function (ODF) are weighted by area, and use a de la Vallée "
        "Poussin kernel of 10° half-width. The texture index is the mean square of the ODF, with no specimen symmetry."
    )
    for phase in phases:
        if texts := definitions(phase, recipe.components):
            defined = "; ".join(f"{name}, {text}" for name, text in texts.items())
            yield f"The texture components of {phase.name}, within {WITHIN_DEG:g}° unless stated, are: {defined}."


def condition_sentences(snapshot: Snapshot, conditions: Conditions) -> Iterator[str]:
    """Say how maps were pooled, tests averaged and Hall-Petch lines fitted."""
    subset = conditions.subset
    counts = sorted({len(names) for names in conditions.fields.counted.values()})
    if counts and (rowless := snapshot.status["samples_without_row"]):
        yield f"These maps belong to no condition, and are in none of the conditions' results: {listed(rowless)}."
    if counts and counts[-1] > 1:
        maps = " to ".join(dict.fromkeys(map(str, (counts[0], counts[-1]))))
        yield (
            f"The grains of each condition's maps ({maps} each) "
            "were pooled. The 95% intervals are from a jackknife over those maps."
        )
    if subset:
        yield f"Only the grains in the subset “{subset}” were counted."
    for name, reason in conditions.fields.left_out.items():
        yield f"The map {name} was left out, since {reason}."
    if len(results := snapshot.sheet.measurements.results):
        yield "Each test result is the mean of its replicates, with their standard deviation."
        if excluded := int(results["excluded"].sum()):
            yield f"{counted(excluded, 'value')} that the sheet marks as excluded did not count."
    if conditions.hall_petch_lines:
        yield (
            "Hall-Petch lines were fitted by least squares to the means of each alloy in each test, against the "
            "area-weighted mean diameter."
        )


def _law(phase: Phase, name: str) -> str:
    angle = symmetry.angle_to_nearest_deg(twins.twin_laws(phase)[name].rotations[:1], phase.operators)[0]
    named = _CONTRACTION.get(hexagonal_kind(phase) or "", _LAWS[name]) if name == "contraction" else _LAWS[name]
    return f"{named} ({angle:.1f}°)"
