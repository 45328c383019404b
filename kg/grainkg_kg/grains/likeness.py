"""A microstructure's signature: a vector, such that alike microstructures lie a short distance apart.

Its parts are scaled so that a distance of 1 is a plain difference: a grain size that is half as large again, basal
poles that are split by a further 10° or so, or a quarter more of the boundaries being twins.
"""

from typing import Any, NamedTuple

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal.structure import cubic_structure
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.grains.textures import texture_of
from grainkg_kg.texture.odf import odf_of_grains

PARTS = {"size": slice(0, 3), "boundaries": slice(3, 11), "texture": slice(11, None)}

_HALF_WIDTH_DEG, _DEGREES = 20.0, 6  # a few hundred grains say little of finer detail
_ANGLE_EDGES_DEG = (15, 30, 45, 60, 75)


class Signature(NamedTuple):
    """The `vector`, and the `kind` of microstructure that it can be compared with, such as "2D 6/mmm"."""

    kind: str
    vector: list[float]


def signature(microstructure: Microstructure, summary: dict[str, Any]) -> Signature:
    """Return the signature of a microstructure with these descriptors. The texture is that of its main phase."""
    texture = texture_of(microstructure)
    # With a sheet's symmetry, a specimen that was turned over is the same, while RD and TD stay apart.
    coefficients = odf_of_grains(texture, _HALF_WIDTH_DEG).orthorhombic().coefficients(_DEGREES)
    vector = np.concatenate([_size(microstructure), _boundaries(microstructure, summary), 2.5 * coefficients])
    crystal = (texture.phase.laue == "m-3m" and cubic_structure(texture.phase)) or texture.phase.laue
    return Signature(f"{microstructure.dimensions}D {crystal}", (vector.round(4) + 0.0).tolist())


def distances(vector: list[float], others: Array) -> dict[str, Array]:
    """Return the distance to each row of `others`, and that within each part."""
    squares = np.square(others - vector)
    return {"distance": np.sqrt(squares.sum(axis=1))} | {
        f"{name}_distance": np.sqrt(squares[:, part].sum(axis=1)) for name, part in PARTS.items()
    }


def _size(microstructure: Microstructure) -> Array:
    """Return the mean and scatter of the parents' log diameters, and their log aspect ratio, all by area."""
    parents, grains = microstructure.parent_columns, microstructure.grain_columns
    logs, weights = np.log(parents["diameter_um"]), parents[microstructure.measures.size]
    mean = np.average(logs, weights=weights)
    scatter = np.sqrt(np.average((logs - mean) ** 2, weights=weights))
    aspect_ratio = np.nan_to_num(grains.get("aspect_ratio", np.zeros(len(grains["grain"]))), nan=1).clip(1)
    return np.asarray([mean, scatter, microstructure.size_fractions @ np.log(aspect_ratio) / 2] / np.log(1.5))


def _boundaries(microstructure: Microstructure, summary: dict[str, Any]) -> Array:
    """Return the share of the boundaries under each of some angles, their kinds, and how much is recrystallised."""
    angles, contacts = microstructure.boundary_columns["misorientation_deg"], microstructure.contacts
    under = [contacts[angles < edge].sum() / (contacts.sum() or 1) for edge in _ANGLE_EDGES_DEG]
    twins, phases = (summary[f"{kind}_boundary_share"] or 0 for kind in ("twin", "phase"))
    deformed = 0 if summary["recrystallised_share"] is None else 1 - summary["recrystallised_share"]
    return np.array([*np.multiply(2, under), 4 * twins, 4 * phases, 4 * deformed])
