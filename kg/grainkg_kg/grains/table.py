"""Grains and boundaries as measured, and everything that follows from them."""

from dataclasses import dataclass

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import rotations, symmetry, twins
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.ebsd.frame import AS_MAP, FileFrame, Frame, map_matrix
from grainkg_kg.ebsd.recipe import Recipe
from grainkg_kg.grains import classes, families, traces
from grainkg_kg.grains.microstructure import (
    EULER,
    MEASURES,
    Columns,
    Microstructure,
    equivalent_diameter,
    orientations_in,
)
from grainkg_kg.notices import notify

HIGH_ANGLE_DEG = 15.0
BOUNDARY_KINDS = ("low_angle", "high_angle", "twin", "phase")

_MEASURED_ON_GRAINS = (
    "x_um",
    "y_um",
    "z_um",
    "points",
    "on_edge",
    "aspect_ratio",
    "spread_deg",
    "recrystallised_share",
)
_NORMALS = ("normal_x", "normal_y", "normal_z")


@dataclass(frozen=True, eq=False)
class GrainTable:
    """What a reconstruction or a grain file gives, ordered as a `Microstructure`'s tables are.

    `grains` has `grain`, `phase` (an index into `phases`), the Euler angles in the file's specimen axes, and a size.
    `boundaries` has `grain_a` and `grain_b`. Other measured columns are optional.
    """

    grains: Columns
    boundaries: Columns
    phases: tuple[Phase, ...]
    frame: FileFrame = AS_MAP

    @classmethod
    def of(cls, microstructure: Microstructure) -> "GrainTable":
        """Undo `analyse`, so that another recipe or frame can be applied."""
        grains = microstructure.grain_columns | {"phase": microstructure.phase_numbers}
        grains |= _turned(grains, microstructure.frame.euler_to_specimen.T)
        of_file = microstructure.origin.of_file if microstructure.origin else AS_MAP
        return cls(grains, microstructure.boundary_columns, microstructure.phases, of_file)

    def analyse(self, recipe: Recipe, asked: Frame, step_um: float | None = None) -> Microstructure:
        """Work out everything else. `step_um` is that of the map that the grains were found in."""
        dimensions = 3 if MEASURES[3].size in self.grains else 2
        measures, phase, numbers = MEASURES[dimensions], self.grains["phase"], self.grains["grain"]
        size = self.grains[measures.size]
        diameter = equivalent_diameter(size, dimensions)
        pairs = np.array([np.searchsorted(numbers, self.boundaries[side]) for side in ("grain_a", "grain_b")])
        contact = self.boundaries.get(measures.contact, np.full(pairs.shape[1], np.nan))
        perimeter = self.grains.get(
            measures.perimeter, np.bincount(pairs.ravel(), np.tile(contact, 2), len(size)).astype(float)
        )

        in_file = orientations_in(self.grains)
        angle, law = self._misorientations(in_file, pairs)
        kind = np.select([np.isnan(angle), law.astype(bool), angle >= HIGH_ANGLE_DEG], [3, 2, 1], 0)
        twinned = families.twin_pairs(self.phases, phase, in_file, pairs, law)
        normals = np.stack([self.boundaries.get(name, np.zeros(len(law))) for name in _NORMALS], 1)[twinned.rows]
        shortest = traces.FEWEST_STEPS * step_um if step_um else np.median(diameter) / 2
        long = (contact[twinned.rows] >= 0.999 * shortest ** (dimensions - 1)) & ~np.isnan(twinned.planes[:, 0])
        long &= normals.any(axis=1)
        neighbours = np.bincount(pairs.ravel(), minlength=len(size))
        # With no boundary sizes, each neighbour has an equal share.
        unknown = np.isnan(contact).any()
        shared, outline = (np.ones(len(twinned.rows)), neighbours) if unknown else (contact[twinned.rows], perimeter)
        aspect_ratio = self.grains.get("aspect_ratio", np.zeros(len(size)))
        # Chance neighbours have no say in the frame: among many maps, some would line up.
        unaided = families.true_twins(twinned, shared, outline, aspect_ratio, np.full(len(long), np.nan))
        sure = long & (twinned.beyond_chance | unaided)
        frame, origin = traces.settle_frame(asked, self.frame, twinned.planes[sure], normals[sure])
        if notice := origin.notice(""):
            notify(*notice[:3])
        off_trace = traces.trace_errors_deg(twinned.planes @ map_matrix(frame.euler_axes).T, normals)
        trace_error = np.full(len(law), np.nan)
        trace_error[twinned.rows[long]] = off_trace[long]

        euler = _turned(self.grains, frame.euler_to_specimen)
        orientation = orientations_in(euler)
        true = families.true_twins(twinned, shared, outline, aspect_ratio, off_trace)
        c_axes = families.c_axes(self.phases, phase, orientation)
        parent, is_twin = families.find_parents(twinned, true, shared, outline, size, c_axes, phase)
        twin_law, variant = families.twin_variants(self.phases, phase, orientation, parent, is_twin)

        orientation_class = np.zeros(len(size), np.int64)
        for number, own in enumerate(self.phases):
            orientation_class[phase == number] = classes.orientation_class(orientation[phase == number], own, recipe)
        grains = {
            "grain": numbers,
            "phase": np.array([own.name for own in self.phases], object)[phase],
            **euler,
            measures.size: size,
            "diameter_um": diameter,
            measures.perimeter: perimeter,
            **{name: self.grains[name] for name in _MEASURED_ON_GRAINS if name in self.grains},
            "neighbours": neighbours,
            "parent": numbers[parent],
            "size_class": classes.size_class(diameter, recipe),
            "orientation_class": orientation_class,
            "twin_law": twin_law,
            "twin_variant": variant,
        }
        boundaries = {
            "grain_a": self.boundaries["grain_a"],
            "grain_b": self.boundaries["grain_b"],
            measures.contact: contact,
            **{name: self.boundaries[name] for name in _NORMALS if name in self.boundaries},
            "misorientation_deg": angle,
            "kind": np.array(BOUNDARY_KINDS, object)[kind],
            "twin": law,
            "trace_error_deg": trace_error,
        }
        return Microstructure(grains, boundaries, self.phases, frame, recipe, origin=origin).loaded(recipe.load)

    def _misorientations(self, orientation: Array, pairs: Array) -> tuple[Array, Array]:
        """Give each pair's least angle and its twin law. Between two phases there is neither."""
        angle, law = np.full(pairs.shape[1], np.nan), np.full(pairs.shape[1], None, object)
        for number, phase in enumerate(self.phases):
            within = (self.grains["phase"][pairs] == number).all(axis=0)
            misorientation = symmetry.misorientation(*orientation[pairs[:, within]])
            angle[within] = symmetry.angle_to_nearest_deg(misorientation, phase.operators)
            law[within] = twins.twin_types(misorientation, angle[within], phase)
        return angle, law


def euler_columns(orientation: Array) -> Columns:
    return dict(zip(EULER, np.degrees(rotations.to_euler(orientation)).T, strict=True))


def _turned(columns: Columns, matrix: Array) -> Columns:
    if np.allclose(matrix, np.eye(3), atol=2e-4):
        return {name: columns[name] for name in EULER}
    return euler_columns(rotations.multiply(rotations.from_matrix(matrix), orientations_in(columns)))
