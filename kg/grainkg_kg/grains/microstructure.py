"""A microstructure: a table of grains and a table of the boundaries between them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import rotations, slip
from grainkg_kg.crystal.load import AnyLoad, Load, parse_load
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.ebsd.frame import Frame
from grainkg_kg.ebsd.map import Map, Step
from grainkg_kg.ebsd.recipe import Recipe
from grainkg_kg.errors import GrainKGError, counted, listed
from grainkg_kg.grains import classes, extra_columns, families
from grainkg_kg.grains.traces import FrameOrigin
from grainkg_kg.grains.versions import ANALYSIS_VERSION

if TYPE_CHECKING:
    import pandas as pd

EULER = ["phi1_deg", "Phi_deg", "phi2_deg"]
NORMALS = ("normal_x", "normal_y", "normal_z")

Columns = dict[str, Array]  # text is in arrays of objects, with None where there is none


class Measures(NamedTuple):
    """The names of the columns whose meaning depends on the number of dimensions."""

    size: str
    perimeter: str
    contact: str


MEASURES = {2: Measures("area_um2", "perimeter_um", "length_um"), 3: Measures("volume_um3", "surface_um2", "area_um2")}


class GrainMap(NamedTuple):
    """A map, and in `grain` the number of the grain at each of its points (0 for none).

    `measured` says which points have an orientation that the recipe kept. A grain's other points are filled.
    """

    map: Map
    grain: Array
    measured: Array


class Connections(NamedTuple):
    """Each boundary in both directions: first all from a to b, then all from b to a.

    `source` and `target` are rows of the grain table. `share` is the boundary's share of the source's perimeter, and
    `strong` says whether that reaches the recipe's `strong_share`.
    """

    source: Array
    target: Array
    share: Array
    strong: Array


@dataclass(frozen=True, eq=False)
class Microstructure:
    """The grains of one sample and the boundaries between them.

    Attributes
    ----------
    grain_columns, boundary_columns
        The columns of `grains` and `boundaries` as NumPy arrays, which need no import of pandas.
    phases, frame, recipe
        The phases of the grains, and the frame and recipe that the tables were made with.
    scan
        What was measured on the map's points, such as `step_um`. It is empty for a grain table.
    grain_map
        The map and the grain at each of its points, if they are at hand.
    origin, analysis
        How the frame was settled, and the version of the analysis that made the tables.
    steps
        What was done to the map's points before its grains were found.
    """

    grain_columns: Columns
    boundary_columns: Columns
    phases: tuple[Phase, ...]
    frame: Frame
    recipe: Recipe
    scan: dict[str, Any] = field(default_factory=dict)
    grain_map: GrainMap | None = None
    origin: FrameOrigin | None = None
    analysis: int = ANALYSIS_VERSION
    steps: tuple[Step, ...] = ()

    @cached_property
    def grains(self) -> "pd.DataFrame":
        """A table with a row for each grain, sorted by `grain`. The names of its columns give their units."""
        return _data_frame(self.grain_columns)

    @cached_property
    def boundaries(self) -> "pd.DataFrame":
        """A table with a row for each pair of neighbours, sorted, with `grain_a` < `grain_b`."""
        return _data_frame(self.boundary_columns)

    @cached_property
    def parents(self) -> "pd.DataFrame":
        """A table with a row for each parent, which is a grain together with its twins."""
        return _data_frame(self.parent_columns)

    @cached_property
    def parent_columns(self) -> Columns:
        """The columns of `parents`, sorted by `parent`. A grain with no twins is a parent of one part."""
        grains, size_name = self.grain_columns, self.measures.size
        numbers, parent = np.unique(grains["parent"], return_inverse=True)
        size, is_twin = np.bincount(parent, grains[size_name]), self.is_twin
        # A subset may lack the part that names a parent, and then another stands in.
        ranked = np.lexsort((grains["grain"] != grains["parent"], parent))
        main = ranked[np.unique(parent[ranked], return_index=True)[1]]
        diameter, twins = equivalent_diameter(size, self.dimensions), np.bincount(parent, is_twin)
        centre: Columns = {
            name: np.bincount(parent, grains[name] * grains[size_name]) / size
            for name in ("x_um", "y_um", "z_um")
            if name in grains
        }
        return {
            "parent": numbers,
            **{name: grains[name][main] for name in ("phase", *EULER)},
            size_name: size,
            "diameter_um": diameter,
            **centre,
            **({"on_edge": np.bincount(parent, grains["on_edge"]) > 0} if "on_edge" in grains else {}),
            "parts": np.bincount(parent),
            "twins": twins.astype(np.int64),
            "twinned": twins > 0,
            "twin_area_share": np.bincount(parent, grains[size_name] * is_twin) / size,
            "size_class": classes.size_class(diameter, self.recipe),
        }

    @property
    def is_twin(self) -> Array:
        """Whether each grain is a twin in a parent."""
        grains = self.grain_columns
        # The first analysis knew only which part of a family was the largest.
        if "twin_law" not in grains:
            return np.asarray(grains["parent"] != grains["grain"])
        return grains["twin_law"].astype(bool)

    @property
    def dimensions(self) -> int:
        """The number of dimensions: 3 if the grains have volumes, and 2 if they have areas."""
        return 3 if MEASURES[3].size in self.grain_columns else 2

    @property
    def measures(self) -> Measures:
        """The names of the columns for a grain's size, its perimeter and a boundary's size."""
        return MEASURES[self.dimensions]

    @cached_property
    def orientations(self) -> Array:
        """Each grain's rotation from crystal to specimen, as unit quaternions (w, x, y, z) of shape (grains, 4)."""
        return orientations_in(self.grain_columns)

    @property
    def size_fractions(self) -> Array:
        """Each grain's share of the area, or in 3D of the volume."""
        size = self.grain_columns[self.measures.size]
        return np.asarray(size / size.sum())

    @property
    def contacts(self) -> Array:
        """Each boundary's length in µm, or in 3D its area in µm². All are 1 if they are not known."""
        return np.asarray(np.nan_to_num(self.boundary_columns[self.measures.contact], nan=1.0))

    @cached_property
    def phase_numbers(self) -> Array:
        """Each grain's index into `phases`."""
        numbers = np.zeros(len(self.grain_columns["grain"]), np.int64)
        for number, phase in enumerate(self.phases[1:], 1):
            numbers[self.grain_columns["phase"] == phase.name] = number
        return numbers

    @property
    def pairs(self) -> tuple[Array, Array]:
        """The rows of the grain table on the two sides of each boundary."""
        numbers, boundaries = self.grain_columns["grain"], self.boundary_columns
        return np.searchsorted(numbers, boundaries["grain_a"]), np.searchsorted(numbers, boundaries["grain_b"])

    def connections(self) -> Connections:
        """Return each boundary in both directions, with its share of the perimeter of the grain that it leaves."""
        a, b = self.pairs
        source = np.concatenate([a, b])
        contact = np.tile(self.boundary_columns[self.measures.contact], 2)
        if np.isnan(contact).any():  # with no boundary sizes, each neighbour has an equal share
            share = 1 / self.grain_columns["neighbours"][source]
        else:
            share = contact / self.grain_columns[self.measures.perimeter][source]
        strong = share >= self.recipe.strong_share - 1e-9  # 3 faces of 10 are 0.3 whatever the step
        return Connections(source, np.concatenate([b, a]), share, strong)

    def loaded(self, load: AnyLoad) -> "Microstructure":
        """Return a copy with the Schmid factors, twin ranks and slip transfer of another load.

        Parameters
        ----------
        load
            An axis such as "TD", an angle from RD in degrees such as 45, or either with "compression".
        """
        matrices, parsed = rotations.to_matrix(self.orientations), parse_load(load)
        factors = slip.schmid_factors(matrices, self.phases, self.phase_numbers, parsed)
        transfer = slip.slip_transfer(matrices, self.phases, self.phase_numbers, parsed, *self.pairs)
        return replace(
            self,
            grain_columns=self.grain_columns | self._twin_ranks(matrices, parsed) | factors,
            boundary_columns=self.boundary_columns | {"slip_transfer": transfer},
            recipe=self.recipe.with_changes(load=load),
        )

    def _twin_ranks(self, matrices: Array, load: Load) -> Columns:
        grains = self.grain_columns
        if "twin_law" not in grains:
            return {}
        parent = np.searchsorted(grains["grain"], grains["parent"]).clip(max=len(matrices) - 1)
        # A subset may lack the parent.
        law = np.where(grains["grain"][parent] == grains["parent"], grains["twin_law"], np.array(None))
        variant = grains["twin_variant"]
        ranks = families.schmid_ranks(self.phases, self.phase_numbers, matrices[parent], law, variant, load)
        return {"twin_schmid_rank": ranks}

    def with_columns(self, /, **columns: ArrayLike) -> "Microstructure":
        """Return a copy whose grains have further columns. An extra column that they have already is replaced.

        Parameters
        ----------
        **columns
            A number, boolean or text for each row of `grains`, in that order, with NaN or None for a blank.
            The name of a column that grainkg works out is refused.
        """
        rows = len(self.grain_columns["grain"])
        added = extra_columns.validate_columns(columns, rows, extra_columns.is_reserved_for_grains)
        return replace(self, grain_columns=self.grain_columns | added)

    def with_boundary_columns(self, /, **columns: ArrayLike) -> "Microstructure":
        """Return a copy with further columns, as `with_columns` does, of a value for each row of `boundaries`."""
        rows = len(self.boundary_columns["grain_a"])
        added = extra_columns.validate_columns(columns, rows, extra_columns.is_reserved_for_boundaries)
        return replace(self, boundary_columns=self.boundary_columns | added)

    def subset(self, grains: ArrayLike) -> "Microstructure":
        """Return some of the grains and the boundaries between them, without the map.

        Parameters
        ----------
        grains
            Their numbers, as in the column `grain`. A boundary's share still refers to the whole perimeter.
        """
        wanted, numbers = np.unique(grains), self.grain_columns["grain"]
        if len(unknown := np.setdiff1d(wanted, numbers)):
            raise GrainKGError(f"there is no grain {listed(unknown)}")
        kept, (a, b) = np.isin(numbers, wanted), self.pairs
        return replace(
            self,
            grain_columns={name: values[kept] for name, values in self.grain_columns.items()},
            boundary_columns={name: values[kept[a] & kept[b]] for name, values in self.boundary_columns.items()},
            grain_map=None,
        )

    def without_map(self) -> "Microstructure":
        """Return a copy without the map, which takes most of the memory."""
        return replace(self, grain_map=None)

    def header(self) -> dict[str, Any]:
        """Return everything but the tables and the map, as JSON values."""
        return {
            "phases": [
                {"name": phase.name, "laue": phase.laue, "lattice": phase.lattice, "centring": phase.centring}
                for phase in self.phases
            ],
            "frame": self.frame.model_dump(mode="json"),
            "recipe": self.recipe.model_dump(mode="json"),
            "scan": self.scan,
            "origin": self.origin and self.origin.as_json(),
            "analysis": self.analysis,
            "steps": [[name, list(values)] for name, values in self.steps],
        }

    @classmethod
    def from_header(cls, header: dict[str, Any], grains: Columns, boundaries: Columns) -> "Microstructure":
        """Make a microstructure from what `header` returned and the columns of its two tables."""
        phases = phases_in(header)
        origin = FrameOrigin.from_json(header["origin"]) if header.get("origin") else None
        settings = Frame(**header["frame"]), Recipe(**header["recipe"])
        return cls(
            grains,
            boundaries,
            phases,
            *settings,
            header["scan"],
            None,
            origin,
            header.get("analysis", 1),
            steps_in(header),
        )

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Microstructure)
            and self.header() == other.header()
            and self.grains.equals(other.grains)
            and self.boundaries.equals(other.boundaries)
        )

    def __repr__(self) -> str:
        names = ", ".join(f"{phase.name} ({phase.laue})" for phase in self.phases)
        grains, pairs = len(self.grain_columns["grain"]), len(self.boundary_columns["grain_a"])
        return f"{self.dimensions}D microstructure: {counted(grains, 'grain')}, {counted(pairs, 'pair')}; {names}"


def phases_in(header: dict[str, Any]) -> tuple[Phase, ...]:
    """Return the phases that a header lists."""
    return tuple(
        Phase(**phase | {"lattice": phase["lattice"] and tuple(phase["lattice"])}) for phase in header["phases"]
    )


def steps_in(header: dict[str, Any]) -> tuple[Step, ...]:
    """Return the steps that a header lists."""
    return tuple(Step(name, tuple(values)) for name, values in header.get("steps", ()))


def orientations_in(grains: Columns) -> Array:
    """Return the quaternions of the Euler angles, in degrees, among these columns."""
    return rotations.from_euler(np.radians(np.stack([grains[name] for name in EULER], -1)))


def equivalent_diameter(size: Array, dimensions: int) -> Array:
    """Return the diameter (µm) of the circle with this area (µm²), or of the sphere with this volume (µm³)."""
    return np.asarray(np.sqrt(4 * size / np.pi) if dimensions == 2 else np.cbrt(6 * size / np.pi))


def _data_frame(columns: Columns) -> "pd.DataFrame":
    import pandas as pd  # which takes longer to import than a large map takes to analyse

    texts = {name: pd.array(values, "str") for name, values in columns.items() if values.dtype == object}
    return pd.DataFrame(columns | texts)
