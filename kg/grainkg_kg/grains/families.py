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
_COMMON = 0.01  # of distant pairs; with no texture it is 0.003
_EXCESS = 3.0
_FEWEST_FOR_CHANCE = 25
_FEWEST_FOR_TEXTURE = 10
_MOST_VARIANTS = 24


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
    for crystal, place, own_law, chosen in _by_law(phases, phase[ends[0]], law[rows]):
        alike = twins.lookalikes(own_law.turns, crystal, 2 * twins.TOLERANCE_DEG)
        seen = []
        for side in (0, 1):
            here, there = orientation[ends[side, chosen]], orientation[ends[1 - side, chosen]]
            variant = twins.nearest_variant(symmetry.misorientation(here, there), own_law, crystal)[0]
            relations[side, chosen] = (ends[side, chosen] * 4 + place) * _MOST_VARIANTS + alike[variant]
            if (normals := own_law.planes) is not None:
                seen.append(np.einsum("gij,gj->gi", rotations.to_matrix(here), normals[variant]))
        if seen:  # each grain has its own view of the plane
            mean = seen[0] + seen[1] * np.where(np.sum(seen[0] * seen[1], axis=1, keepdims=True) < 0, -1, 1)
            planes[chosen] = mean / np.linalg.norm(mean, axis=1, keepdims=True)
        chance, found = _rates(crystal, own_law, phase == phases.index(crystal), orientation, pairs, len(chosen))
        beyond_chance[chosen] = found >= _EXCESS * chance
        by_texture[chosen] = ~beyond_chance[chosen] & (chance > _COMMON)
        is_fcc = crystal.laue == "m-3m" and cubic_structure(crystal) != "bcc"
        annealing[chosen] = is_fcc & (beyond_chance | by_texture)[chosen]
    relations = np.unique(relations, return_inverse=True)[1].reshape(ends.shape)
    return TwinPairs(rows, ends, relations, planes, annealing, by_texture, beyond_chance)


def _rates(
    crystal: Phase, law: twins.Law, of_phase: Array, orientation: Array, pairs: Array, count: int
) -> tuple[float, float]:
    """Give the shares of distant pairs and of neighbours that follow a law, where `count` neighbours do."""
    within = (np.cumsum(of_phase) - 1)[pairs[:, of_phase[pairs].all(axis=0)]]
    if of_phase.sum() < _FEWEST_FOR_CHANCE:
        return 0.0, count / within.shape[1]
    distant = chance_misorientations(orientation[of_phase], within)
    # Like grains would have been one had they touched, so they are no measure of what neighbours can be.
    distant = distant[symmetry.angle_to_nearest_deg(distant, crystal.operators) > 2 * twins.TOLERANCE_DEG]
    if not len(distant):
        return 0.0, count / within.shape[1]
    return float(np.mean(twins.nearest_variant(distant, law, crystal)[1] <= twins.TOLERANCE_DEG)), count / within.shape[
        1
    ]


def true_twins(
    found: TwinPairs, contact: Array, perimeter: Array, aspect_ratio: Array, trace_error_deg: Array
) -> Array:
    """Mark the pairs that are a twin and its parent, and not two grains that happen to follow a law.

    A deformation twin lies inside its parent, so one of the two owes much of its outline to the other. Annealing twins
    may be blocks, so they all count. Where texture makes a law common and the boundaries do not follow its traces, only
    an enclosed lamella does.
    """
    of_relation = np.bincount(found.relations.ravel(), np.tile(contact, 2))
    enclosure = of_relation[found.relations] / perimeter[found.ends]
    needed = np.where(trace_error_deg < _ALONG_TRACE_DEG, _ENCLOSING_IF_ALONG_TRACE, _ENCLOSING)
    true = found.annealing | (enclosure >= needed).any(axis=0)
    errors = trace_error_deg[found.by_texture & ~np.isnan(trace_error_deg)]
    if not len(errors) or np.median(errors) > _COHERENT_DEG:
        is_lamella = ((enclosure >= _ENCLOSED) & (aspect_ratio[found.ends] >= _SLENDER)).any(axis=0)
        true = np.where(found.by_texture, is_lamella, true)
    return np.asarray(true)


def find_parents(
    found: TwinPairs, true: Array, contact: Array, perimeter: Array, size: Array, c_axes: Array, phase: Array
) -> tuple[Array, Array]:
    """Give the row of each grain's parent, which is the parent's largest untwinned part, and whether it is a twin.

    The parts of a family that share an orientation form a set. The parent is the set that has most of the family's
    outline, that most other sets are twins of, and whose c axis is most like those of the grains with no twins. So a
    twin that has grown larger than its parent is still the twin. `c_axes` is zero in a phase that has no single one.
    """
    count, ends, relations = len(size), found.ends[:, true], found.relations[:, true]
    family = _connected(count, *ends)
    # The grains that meet one grain by one relation have one orientation.
    first_met = np.zeros(found.relations.max(initial=0) + 1, np.int64)
    first_met[relations.ravel()] = ends[::-1].ravel()
    group = _connected(count, first_met[relations.ravel()], ends[::-1].ravel())

    inner = np.bincount(ends.ravel(), np.tile(contact[true], 2), count)
    outer = np.bincount(group, np.maximum(perimeter - inner, 0), count) + 0.1 * np.bincount(group, perimeter, count)
    links = np.unique(
        np.concatenate([group[ends[0]] * count + group[ends[1]], group[ends[1]] * count + group[ends[0]]])
    )
    related = np.bincount(links // count, minlength=count)
    score = outer * np.maximum(related, 1) * _usualness(c_axes, phase, untwinned=inner == 0)

    order = np.lexsort((-size, group, -score[group], family))
    leader = np.zeros(count, np.int64)
    families, first = np.unique(family[order], return_index=True)
    leader[families] = order[first]
    return leader[family], group != group[leader[family]]


def twin_variants(
    phases: tuple[Phase, ...], phase: Array, orientation: Array, parent: Array, is_twin: Array
) -> tuple[Array, Array]:
    """Give each twin's law and its variant, counted from 1 in its parent's crystal axes. Other grains have neither."""
    law, variant = np.where(is_twin, HIGHER_ORDER, np.array(None)), np.full(len(parent), np.nan)
    # A bent parent's largest part may be some degrees from the part that the twin formed in.
    nearest = np.full(len(parent), 3 * twins.TOLERANCE_DEG)
    for number, crystal in enumerate(phases):
        rows = np.flatnonzero(is_twin & (phase == number))
        misorientation = symmetry.misorientation(orientation[parent[rows]], orientation[rows])
        for name, own_law in twins.twin_laws(crystal).items():
            place, distance = twins.nearest_variant(misorientation, own_law, crystal)
            closer = distance < nearest[rows]
            law[rows[closer]], variant[rows[closer]] = name, place[closer] + 1
            nearest[rows[closer]] = distance[closer]
    return law, variant


def schmid_ranks(
    phases: tuple[Phase, ...], phase: Array, parent_turn: Array, law: Array, variant: Array, load: Load
) -> Array:
    """Give the place of each twin's Schmid factor among the variants in its parent, where 1 is the highest."""
    ranks = np.full(len(law), np.nan)
    for _, _, own_law, chosen in _by_law(phases, phase, law):
        if own_law.systems is not None:
            of_systems = slip.resolved(own_law.systems, load.axis @ parent_turn[chosen], load.sense)
            factors = np.array([of_systems[own_law.variant_of_system == n].max(0) for n in range(len(own_law.turns))])
            formed = factors[variant[chosen].astype(int) - 1, np.arange(len(chosen))]
            ranks[chosen] = 1 + (factors > formed + 1e-9).sum(axis=0)
    return ranks


def c_axes(phases: tuple[Phase, ...], phase: Array, orientation: Array) -> Array:
    hexagonal = np.array([crystal.laue in HEXAGONAL_AXES for crystal in phases])
    return np.asarray(rotations.to_matrix(orientation)[:, :, 2] * hexagonal[phase, None])


def _by_law(phases: tuple[Phase, ...], phase: Array, law: Array) -> Iterator[tuple[Phase, int, twins.Law, Array]]:
    """Yield each phase, the place and content of each of its laws, and the rows that have both."""
    named = np.flatnonzero(law.astype(bool))
    for number in np.unique(phase[named]):
        for place, (name, own_law) in enumerate(twins.twin_laws(phases[number]).items()):
            if len(rows := named[(phase[named] == number) & (law[named] == name)]):
                yield phases[number], place, own_law, rows


def _connected(count: int, a: Array, b: Array) -> Array:
    return kernels.lowest_connected(count, a.astype(np.int32), b.astype(np.int32)).astype(np.int64)


def _usualness(c_axes: Array, phase: Array, untwinned: Array) -> Array:
    """Weigh each c axis by the orientation tensor of its phase's untwinned grains, which is even with no texture."""
    weight = np.ones(len(phase))
    for number in np.unique(phase[~untwinned & c_axes.any(axis=1)]):
        axes, plain = c_axes[phase == number], c_axes[(phase == number) & untwinned]
        if len(plain) >= _FEWEST_FOR_TEXTURE:
            weight[phase == number] = 0.05 + np.sum(axes @ (plain.T @ plain / len(plain)) * axes, axis=1)
    return weight
