"""Which grains are the parts of one parent grain, and which of those parts are its twins."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import rotations, slip, symmetry, twins
from grainkg_kg.crystal.load import Load
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.crystal.structure import cubic_structure
from grainkg_kg.crystal.symmetry import HEXAGONAL_AXES
from grainkg_kg.grains import kernels
from grainkg_kg.grains.chance import chance_misorientations

HIGHER_ORDER = "higher_order"  # a twin of a twin

# The share of a grain's outline that one twin relation must have. An ordinary neighbour has about a sixth.
_ENCLOSING, _ENCLOSING_IF_ALONG_TRACE = 0.4, 0.2
_ENCLOSED, _SLENDER = 0.7, 3.0  # the share of outline and the aspect ratio of a lamella
_ALONG_TRACE_DEG = 15.0
_COHERENT_DEG = 7.0
_COMMON_SHARE = 0.01  # of distant pairs; with no texture it is 0.003
_TIMES_CHANCE = 3.0
_FEWEST_FOR_CHANCE = 25
_FEWEST_FOR_TEXTURE = 10
_MOST_LAWS, _MOST_VARIANTS = 4, 24


class TwinPairs(NamedTuple):
    """The boundaries that follow a twin law. `rows` are their places in the boundary table, and `ends` their grains'.

    `relations` has a number for each end, which is the same wherever one grain meets one orientation by one law.
    `planes` has each one's twin plane in the axes of the orientations, or NaN.

    `beyond_chance` marks those of a law that neighbours follow far more often than distant grains do, and `by_texture`
    those of any other law that is common all the same. `annealing` marks either kind in an fcc metal.
    """

    rows: Array
    ends: Array
    relations: Array
    planes: Array
    annealing: Array
    by_texture: Array
    beyond_chance: Array


def twin_pairs(phases: tuple[Phase, ...], phase: Array, orientation: Array, pairs: Array, law: Array) -> TwinPairs:
    """Describe the `pairs` (2, n) of grain rows whose `law` is not None."""
    rows = np.flatnonzero(law.astype(bool))
    ends = pairs[:, rows]
    relations, planes = np.zeros(ends.shape, np.int64), np.full((len(rows), 3), np.nan)
    annealing, by_texture, beyond_chance = np.zeros((3, len(rows)), bool)
    for crystal, law_number, twin_law, chosen in _by_law(phases, phase[ends[0]], law[rows]):
        similar = twins.first_similar_variant(twin_law.rotations, crystal, 2 * twins.TOLERANCE_DEG)
        normals = []
        for side in (0, 1):
            here, there = orientation[ends[side, chosen]], orientation[ends[1 - side, chosen]]
            variant = twins.nearest_variant(symmetry.misorientation(here, there), twin_law, crystal)[0]
            relations[side, chosen] = (ends[side, chosen] * _MOST_LAWS + law_number) * _MOST_VARIANTS + similar[variant]
            if (variant_planes := twin_law.planes) is not None:
                normals.append(np.einsum("gij,gj->gi", rotations.to_matrix(here), variant_planes[variant]))
        if normals:  # the two grains give slightly different planes
            mean = normals[0] + normals[1] * np.where(np.sum(normals[0] * normals[1], axis=1, keepdims=True) < 0, -1, 1)
            planes[chosen] = mean / np.linalg.norm(mean, axis=1, keepdims=True)
        in_phase = phase == phases.index(crystal)
        neighbours = (np.cumsum(in_phase) - 1)[pairs[:, in_phase[pairs].all(axis=0)]]
        chance = _share_by_chance(crystal, twin_law, orientation[in_phase], neighbours)
        beyond_chance[chosen] = len(chosen) / neighbours.shape[1] >= _TIMES_CHANCE * chance
        by_texture[chosen] = ~beyond_chance[chosen] & (chance > _COMMON_SHARE)
        if crystal.laue == "m-3m" and cubic_structure(crystal) != "bcc":
            annealing[chosen] = (beyond_chance | by_texture)[chosen]
    relations = np.unique(relations, return_inverse=True)[1].reshape(ends.shape)
    return TwinPairs(rows, ends, relations, planes, annealing, by_texture, beyond_chance)


def _share_by_chance(crystal: Phase, law: twins.Law, orientation: Array, neighbours: Array) -> float:
    """Return the share of pairs of grains that follow a law although they are not among the `neighbours` (2, n)."""
    if len(orientation) < _FEWEST_FOR_CHANCE:
        return 0.0
    distant = chance_misorientations(orientation, neighbours)
    # Like grains would have been one had they touched, so they are no measure of what neighbours can be.
    distant = distant[symmetry.angle_to_nearest_deg(distant, crystal.operators) > 2 * twins.TOLERANCE_DEG]
    if not len(distant):
        return 0.0
    return float(np.mean(twins.nearest_variant(distant, law, crystal)[1] <= twins.TOLERANCE_DEG))


def true_twins(
    twinned: TwinPairs, contact: Array, perimeter: Array, aspect_ratio: Array, trace_error_deg: Array
) -> Array:
    """Mark the pairs that are a twin and its parent, and not two grains that happen to follow a law.

    A deformation twin lies inside its parent, so one of the two owes much of its outline to the other. Annealing twins
    may be blocks, so they all count. Where texture makes a law common and the boundaries do not follow its traces, only
    an enclosed lamella does.
    """
    relation_contact = np.bincount(twinned.relations.ravel(), np.tile(contact, 2))
    enclosure = relation_contact[twinned.relations] / perimeter[twinned.ends]
    needed = np.where(trace_error_deg < _ALONG_TRACE_DEG, _ENCLOSING_IF_ALONG_TRACE, _ENCLOSING)
    is_true_twin = twinned.annealing | (enclosure >= needed).any(axis=0)
    errors = trace_error_deg[twinned.by_texture & ~np.isnan(trace_error_deg)]
    if not len(errors) or np.median(errors) > _COHERENT_DEG:
        is_lamella = ((enclosure >= _ENCLOSED) & (aspect_ratio[twinned.ends] >= _SLENDER)).any(axis=0)
        is_true_twin = np.where(twinned.by_texture, is_lamella, is_true_twin)
    return np.asarray(is_true_twin)


def find_parents(
    twinned: TwinPairs, is_true_twin: Array, contact: Array, perimeter: Array, size: Array, c_axes: Array, phase: Array
) -> tuple[Array, Array]:
    """Return the row of the largest untwinned part of each grain's parent, and whether the grain is a twin.

    The parts of a family that share an orientation form a group. The parent is the group that has most of the family's
    outline, that most other groups are twins of, and whose c axis is most like those of the untwinned grains. So a
    twin that has grown larger than its parent is still the twin. `c_axes` is zero in a phase that has no single one.
    """
    count, ends, relations = len(size), twinned.ends[:, is_true_twin], twinned.relations[:, is_true_twin]
    family = _connected(count, *ends)
    # The grains that meet one grain by one relation have one orientation.
    first_met = np.zeros(twinned.relations.max(initial=0) + 1, np.int64)
    first_met[relations.ravel()] = ends[::-1].ravel()
    group = _connected(count, first_met[relations.ravel()], ends[::-1].ravel())

    twin_contact = np.bincount(ends.ravel(), np.tile(contact[is_true_twin], 2), count)
    outside = np.bincount(group, np.maximum(perimeter - twin_contact, 0), count)
    outer_contact = outside + 0.1 * np.bincount(group, perimeter, count)
    links = np.sort(group[ends] * count + group[ends[::-1]], axis=None)
    links = links[np.diff(links, prepend=-1) > 0]  # several times faster than np.unique
    related_groups = np.bincount(links // count, minlength=count)
    likelihood = _c_axis_likelihood(c_axes, phase, untwinned=twin_contact == 0)
    score = outer_contact * np.maximum(related_groups, 1) * likelihood

    order = np.lexsort((-size, group, -score[group], family))
    parent_of_family = np.zeros(count, np.int64)
    families, first = np.unique(family[order], return_index=True)
    parent_of_family[families] = order[first]
    return parent_of_family[family], group != group[parent_of_family[family]]


def twin_variants(
    phases: tuple[Phase, ...], phase: Array, orientation: Array, parent: Array, is_twin: Array
) -> tuple[Array, Array]:
    """Return each twin's law and variant, counted from 1 in its parent's crystal axes. Other grains have neither."""
    law, variant = np.where(is_twin, HIGHER_ORDER, np.array(None)), np.full(len(parent), np.nan)
    # A bent parent's largest part may be some degrees from the part that the twin formed in.
    nearest = np.full(len(parent), 3 * twins.TOLERANCE_DEG)
    for number, crystal in enumerate(phases):
        rows = np.flatnonzero(is_twin & (phase == number))
        misorientation = symmetry.misorientation(orientation[parent[rows]], orientation[rows])
        for name, twin_law in twins.twin_laws(crystal).items():
            index, distance = twins.nearest_variant(misorientation, twin_law, crystal)
            closer = distance < nearest[rows]
            law[rows[closer]], variant[rows[closer]] = name, index[closer] + 1
            nearest[rows[closer]] = distance[closer]
    return law, variant


def schmid_ranks(
    phases: tuple[Phase, ...], phase: Array, parent_matrices: Array, law: Array, variant: Array, load: Load
) -> Array:
    """Return the rank of each twin's Schmid factor among the variants in its parent, where 1 is the highest."""
    ranks = np.full(len(law), np.nan)
    for _, _, twin_law, chosen in _by_law(phases, phase, law):
        if twin_law.systems is not None:
            system_factors = slip.system_schmid_factors(
                twin_law.systems, load.axis @ parent_matrices[chosen], load.sense
            )
            variants = range(len(twin_law.rotations))
            factors = np.array([system_factors[twin_law.variant_of_system == number].max(0) for number in variants])
            formed = factors[variant[chosen].astype(int) - 1, np.arange(len(chosen))]
            ranks[chosen] = 1 + (factors > formed + 1e-9).sum(axis=0)
    return ranks


def c_axes(phases: tuple[Phase, ...], phase: Array, orientation: Array) -> Array:
    """Return each grain's c axis (n, 3), or zeros if its phase has no hexagonal axes."""
    hexagonal = np.array([crystal.laue in HEXAGONAL_AXES for crystal in phases])
    return np.where(hexagonal[phase, None], rotations.to_matrix(orientation)[:, :, 2], 0)


def _by_law(phases: tuple[Phase, ...], phase: Array, law: Array) -> Iterator[tuple[Phase, int, twins.Law, Array]]:
    """Yield each phase, the number and content of each of its laws, and the rows that have both."""
    named = np.flatnonzero(law.astype(bool))
    for number in np.unique(phase[named]):
        for law_number, (name, twin_law) in enumerate(twins.twin_laws(phases[number]).items()):
            if len(rows := named[(phase[named] == number) & (law[named] == name)]):
                yield phases[number], law_number, twin_law, rows


def _connected(count: int, a: Array, b: Array) -> Array:
    return kernels.lowest_connected(count, a.astype(np.int32), b.astype(np.int32)).astype(np.int64)


def _c_axis_likelihood(c_axes: Array, phase: Array, untwinned: Array) -> Array:
    """Weigh each c axis by the orientation tensor of its phase's untwinned grains, which is even with no texture."""
    weight = np.ones(len(phase))
    for number in np.unique(phase[~untwinned & c_axes.any(axis=1)]):
        axes, untwinned_axes = c_axes[phase == number], c_axes[(phase == number) & untwinned]
        if len(untwinned_axes) >= _FEWEST_FOR_TEXTURE:
            tensor = untwinned_axes.T @ untwinned_axes / len(untwinned_axes)
            weight[phase == number] = 0.05 + np.sum(axes @ tensor * axes, axis=1)
    return weight
