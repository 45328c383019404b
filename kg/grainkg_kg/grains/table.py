"""Grains and boundaries as measured, and everything that follows from them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import rotations, symmetry, twins
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.ebsd.frame import AS_MAP, FileFrame, Frame, map_matrix
from grainkg_kg.ebsd.recipe import Recipe
from grainkg_kg.grains import classes, families, traces
from grainkg_kg.grains.extra_columns import is_reserved_for_boundaries, is_reserved_for_grains
from grainkg_kg.grains.microstructure import (
    EULER,
    MEASURES,
    NORMALS,
    Columns,
    Measures,
    Microstructure,
    equivalent_diameter,
    orientations_in,
)
from grainkg_kg.notices import notify
from grainkg_kg.texture import components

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
    "grod_max_deg",
    "kam_deg",
    "gnd_per_m2",
    "band_contrast",
)


class _Twinning(NamedTuple):
    """The frame as the twins settle it, and what follows from it."""

    frame: Frame
    origin: traces.FrameOrigin
    euler: Columns  # in specimen axes
    parent: Array  # the row of each grain's parent
    is_twin: Array
    trace_error_deg: Array  # of each boundary


@dataclass(frozen=True, eq=False)
class GrainTable:
    """The grains and boundaries that a reconstruction or a grain file gives, before they are analysed.

    Attributes
    ----------
    grains
        Columns sorted by `grain`, with `phase` (an index into `phases`), the Euler angles in degrees in the file's
        specimen axes, and `area_um2` or `volume_um3`. Columns that the analysis does not know are carried along.
    boundaries
        Columns with each pair once, sorted, with `grain_a` < `grain_b`. Any others are optional.
    phases, frame
        The phases of the grains, and what the file says of its frame.
    """

    grains: Columns
    boundaries: Columns
    phases: tuple[Phase, ...]
    frame: FileFrame = AS_MAP

    @classmethod
    def from_microstructure(cls, microstructure: Microstructure) -> "GrainTable":
        """Undo `analyse`, so that another recipe or frame can be applied."""
        grains = microstructure.grain_columns | {"phase": microstructure.phase_numbers}
        grains |= _rotate_euler(grains, microstructure.frame.euler_to_specimen.T)
        of_file = microstructure.origin.of_file if microstructure.origin else AS_MAP
        return cls(grains, microstructure.boundary_columns, microstructure.phases, of_file)

    def analyse(self, recipe: Recipe, asked: Frame, step_um: float | None = None) -> Microstructure:
        """Work out every derived column. `step_um` is that of the map that the grains were found in."""
        in_file = orientations_in(self.grains)
        angle, law = self._misorientations(in_file)
        twinning = self._find_twins(in_file, law, asked, step_um)
        grains = self._grain_columns(twinning, recipe)
        boundaries = self._boundary_columns(angle, law, twinning)
        derived = Microstructure(grains, boundaries, self.phases, twinning.frame, recipe, origin=twinning.origin)
        derived = derived.loaded(recipe.load)
        of_grains = {name: values for name, values in self.grains.items() if not is_reserved_for_grains(name)}
        of_pairs = {name: values for name, values in self.boundaries.items() if not is_reserved_for_boundaries(name)}
        return replace(
            derived,
            grain_columns=derived.grain_columns | of_grains,
            boundary_columns=derived.boundary_columns | of_pairs,
        )

    @property
    def _dimensions(self) -> int:
        return 3 if MEASURES[3].size in self.grains else 2

    @property
    def _measures(self) -> Measures:
        return MEASURES[self._dimensions]

    @cached_property
    def _pairs(self) -> Array:
        """The rows of the grains on the two sides of each boundary, of shape (2, boundaries)."""
        return np.searchsorted(self.grains["grain"], [self.boundaries["grain_a"], self.boundaries["grain_b"]])

    @cached_property
    def _contact(self) -> Array:
        return self.boundaries.get(self._measures.contact, np.full(self._pairs.shape[1], np.nan))

    @cached_property
    def _neighbours(self) -> Array:
        return np.bincount(self._pairs.ravel(), minlength=len(self.grains["grain"]))

    @cached_property
    def _perimeter(self) -> Array:
        if self._measures.perimeter in self.grains:
            return self.grains[self._measures.perimeter]
        return np.bincount(self._pairs.ravel(), np.tile(self._contact, 2), len(self.grains["grain"])).astype(float)

    def _find_twins(self, in_file: Array, law: Array, asked: Frame, step_um: float | None) -> _Twinning:
        """Settle the frame by the twins' traces, then tell true twins from chance neighbours and find their parents."""
        phase, size = self.grains["phase"], self.grains[self._measures.size]
        candidates = families.twin_pairs(self.phases, phase, in_file, self._pairs, law)
        contact, perimeter = self._contact[candidates.rows], self._perimeter
        normals = np.stack([self.boundaries.get(name, np.zeros(len(law))) for name in NORMALS], 1)[candidates.rows]
        has_trace = self._is_long(contact, step_um) & ~np.isnan(candidates.planes[:, 0]) & normals.any(axis=1)
        if np.isnan(self._contact).any():  # with no boundary sizes, each neighbour has an equal share
            contact, perimeter = np.ones(len(contact)), self._neighbours
        aspect_ratio = self.grains.get("aspect_ratio", np.zeros(len(size)))

        # Chance neighbours have no say in the frame: among many maps, some would line up.
        by_shape = families.true_twins(candidates, contact, perimeter, aspect_ratio, np.full(len(contact), np.nan))
        reliable = has_trace & (candidates.beyond_chance | by_shape)
        frame, origin = traces.settle_frame(asked, self.frame, candidates.planes[reliable], normals[reliable])
        if notice := origin.notice(""):
            notify(notice.subject, notice.cause, notice.remedy)
        off_trace = traces.trace_errors_deg(candidates.planes @ map_matrix(frame.euler_axes).T, normals)
        trace_error = np.full(len(law), np.nan)
        trace_error[candidates.rows[has_trace]] = off_trace[has_trace]

        euler = _rotate_euler(self.grains, frame.euler_to_specimen)
        is_true = families.true_twins(candidates, contact, perimeter, aspect_ratio, off_trace)
        c_axes = families.c_axes(self.phases, phase, orientations_in(euler))
        parent, is_twin = families.find_parents(candidates, is_true, contact, perimeter, size, c_axes, phase)
        return _Twinning(frame, origin, euler, parent, is_twin, trace_error)

    def _is_long(self, contact: Array, step_um: float | None) -> Array:
        """Tell which of these boundaries are large enough for their direction to be measured."""
        if step_um:
            shortest = traces.FEWEST_STEPS * step_um
        else:
            shortest = np.median(equivalent_diameter(self.grains[self._measures.size], self._dimensions)) / 2
        return np.asarray(contact >= 0.999 * shortest ** (self._dimensions - 1))

    def _grain_columns(self, twinning: _Twinning, recipe: Recipe) -> Columns:
        numbers, of_phase, size = self.grains["grain"], self.grains["phase"], self.grains[self._measures.size]
        orientation, diameter = orientations_in(twinning.euler), equivalent_diameter(size, self._dimensions)
        law, variant = families.twin_variants(self.phases, of_phase, orientation, twinning.parent, twinning.is_twin)
        orientation_class, component = np.zeros(len(size), np.int64), np.full(len(size), None, object)
        for number, phase in enumerate(self.phases):
            rows = of_phase == number
            orientation_class[rows] = classes.orientation_class(orientation[rows], phase, recipe)
            texts = components.definitions(phase, recipe.components, "ED" in twinning.frame.map_axes)
            component[rows] = components.first_component(orientation[rows], phase, texts)
        return {
            "grain": numbers,
            "phase": np.array([phase.name for phase in self.phases], object)[of_phase],
            **twinning.euler,
            self._measures.size: size,
            "diameter_um": diameter,
            self._measures.perimeter: self._perimeter,
            **{name: self.grains[name] for name in _MEASURED_ON_GRAINS if name in self.grains},
            "neighbours": self._neighbours,
            "parent": numbers[twinning.parent],
            "size_class": classes.size_class(diameter, recipe),
            "orientation_class": orientation_class,
            "texture_component": component,
            "twin_law": law,
            "twin_variant": variant,
        }

    def _boundary_columns(self, angle: Array, law: Array, twinning: _Twinning) -> Columns:
        kind = np.select([np.isnan(angle), law.astype(bool), angle >= HIGH_ANGLE_DEG], [3, 2, 1], 0)
        return {
            "grain_a": self.boundaries["grain_a"],
            "grain_b": self.boundaries["grain_b"],
            self._measures.contact: self._contact,
            **{name: self.boundaries[name] for name in NORMALS if name in self.boundaries},
            "misorientation_deg": angle,
            "kind": np.array(BOUNDARY_KINDS, object)[kind],
            "twin": law,
            "trace_error_deg": twinning.trace_error_deg,
        }

    def _misorientations(self, orientation: Array) -> tuple[Array, Array]:
        """Give each pair's least angle and its twin law. Between two phases there is neither."""
        pairs = self._pairs
        angle, law = np.full(pairs.shape[1], np.nan), np.full(pairs.shape[1], None, object)
        for number, phase in enumerate(self.phases):
            within = (self.grains["phase"][pairs] == number).all(axis=0)
            misorientation = symmetry.misorientation(*orientation[pairs[:, within]])
            angle[within] = symmetry.angle_to_nearest_deg(misorientation, phase.operators)
            law[within] = twins.twin_types(misorientation, angle[within], phase)
        return angle, law


def euler_columns(orientation: Array) -> Columns:
    """Return the three columns of Bunge angles, in degrees, for these quaternions."""
    return dict(zip(EULER, np.degrees(rotations.to_euler(orientation)).T, strict=True))


def _rotate_euler(columns: Columns, matrix: Array) -> Columns:
    if np.allclose(matrix, np.eye(3), atol=2e-4):
        return {name: columns[name] for name in EULER}
    return euler_columns(rotations.multiply(rotations.from_matrix(matrix), orientations_in(columns)))
