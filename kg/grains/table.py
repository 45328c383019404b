"""Grains and boundaries as measured, and everything that follows from them."""

from dataclasses import dataclass

import numpy as np

from kg.arrays import Array
from kg.crystal import rotations, symmetry, twins
from kg.crystal.phase import Phase
from kg.grains import classes, kernels
from kg.grains.frame import Frame
from kg.grains.microstructure import EULER, MEASURES, Microstructure, equivalent_diameter, orientations_in
from kg.grains.microstructure import Columns as Columns
from kg.grains.recipe import Recipe

HIGH_ANGLE_DEG = 15.0
BOUNDARY_KINDS = ("low_angle", "high_angle", "twin", "phase")

_MEASURED_ON_GRAINS = ("x_um", "y_um", "z_um", "points", "on_edge", "aspect_ratio", "spread_deg")
_MEASURED_ON_BOUNDARIES = ("normal_x", "normal_y", "normal_z")


@dataclass(frozen=True, eq=False)
class GrainTable:
    """What a reconstruction or a grain file gives, ordered as a `Microstructure`'s tables are.

    `grains` has `grain`, `phase` (an index into `phases`), the Euler angles in the file's specimen axes, and a size.
    `boundaries` has `grain_a` and `grain_b`. Other measured columns are optional.
    """

    grains: Columns
    boundaries: Columns
    phases: tuple[Phase, ...]

    @classmethod
    def of(cls, microstructure: Microstructure) -> "GrainTable":
        """Undo `analyse`, so that another recipe or frame can be applied."""
        grains = microstructure.grain_columns | {"phase": microstructure.phase_numbers}
        grains |= _turned(grains, microstructure.frame.euler_to_specimen.T)
        return cls(grains, microstructure.boundary_columns, microstructure.phases)

    def analyse(self, recipe: Recipe, frame: Frame) -> Microstructure:
        dimensions = 3 if MEASURES[3].size in self.grains else 2
        measures, phase, numbers = MEASURES[dimensions], self.grains["phase"], self.grains["grain"]
        euler = _turned(self.grains, frame.euler_to_specimen)
        orientation = orientations_in(euler)
        size = self.grains[measures.size]
        diameter = equivalent_diameter(size, dimensions)

        a, b = (np.searchsorted(numbers, self.boundaries[side]) for side in ("grain_a", "grain_b"))
        contact = self.boundaries.get(measures.contact, np.full(len(a), np.nan))
        ends = np.concatenate([a, b])
        shared = np.bincount(ends, np.tile(contact, 2), len(size)).astype(float)

        orientation_class = np.zeros(len(size), np.int64)
        angle, twin = np.full(len(a), np.nan), np.full(len(a), None, object)
        for number, own in enumerate(self.phases):
            orientation_class[phase == number] = classes.orientation_class(orientation[phase == number], own, recipe)
            within = (phase[a] == number) & (phase[b] == number)
            misorientation = symmetry.misorientation(orientation[a[within]], orientation[b[within]])
            angle[within] = symmetry.angle_to_nearest_deg(misorientation, own.operators)
            twin[within] = twins.twin_types(misorientation, angle[within], own)
        twinned = twin.astype(bool)
        kind = np.select([np.isnan(angle), twinned, angle >= HIGH_ANGLE_DEG], [3, 2, 1], 0)

        grains = {
            "grain": numbers,
            "phase": np.array([own.name for own in self.phases], object)[phase],
            **euler,
            measures.size: size,
            "diameter_um": diameter,
            measures.perimeter: self.grains.get(measures.perimeter, shared),
            **{name: self.grains[name] for name in _MEASURED_ON_GRAINS if name in self.grains},
            "neighbours": np.bincount(ends, minlength=len(size)),
            "parent": numbers[_largest_relative(size, a[twinned], b[twinned])],
            "size_class": classes.size_class(diameter, recipe),
            "orientation_class": orientation_class,
        }
        boundaries = {
            "grain_a": self.boundaries["grain_a"],
            "grain_b": self.boundaries["grain_b"],
            measures.contact: contact,
            **{name: self.boundaries[name] for name in _MEASURED_ON_BOUNDARIES if name in self.boundaries},
            "misorientation_deg": angle,
            "kind": np.array(BOUNDARY_KINDS, object)[kind],
            "twin": twin,
        }
        return Microstructure(grains, boundaries, self.phases, frame, recipe).loaded(recipe.load)


def euler_columns(orientation: Array) -> Columns:
    return dict(zip(EULER, np.degrees(rotations.to_euler(orientation)).T, strict=True))


def _turned(columns: Columns, matrix: Array) -> Columns:
    if np.array_equal(matrix, np.eye(3)):
        return {name: columns[name] for name in EULER}
    return euler_columns(rotations.multiply(rotations.from_matrix(matrix), orientations_in(columns)))


def _largest_relative(size: Array, a: Array, b: Array) -> Array:
    """For each grain, the largest one that it is joined to through the pairs a, b."""
    order = np.argsort(-size, kind="stable").astype(np.int32)
    rank = np.argsort(order).astype(np.int32)
    return np.asarray(order[kernels.lowest_connected(len(size), rank[a], rank[b])[rank]])
