"""A microstructure: a table of grains and a table of the boundaries between them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import rotations, slip
from grainkg_kg.crystal.load import AnyLoad, Load, load_named
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.ebsd.frame import Frame
from grainkg_kg.ebsd.map import Map
from grainkg_kg.ebsd.recipe import Recipe
from grainkg_kg.errors import GrainKGError, counted, listed
from grainkg_kg.grains import classes, families
from grainkg_kg.grains.traces import FrameOrigin
from grainkg_kg.grains.versions import ANALYSIS_VERSION

if TYPE_CHECKING:
    import pandas as pd

EULER = ["phi1_deg", "Phi_deg", "phi2_deg"]

Columns = dict[str, Array]  # text is in arrays of objects, with None where there is none


class Measures(NamedTuple):
    """The names of the columns whose meaning depends on the number of dimensions."""

    size: str
    perimeter: str
    contact: str


MEASURES = {2: Measures("area_um2", "perimeter_um", "length_um"), 3: Measures("volume_um3", "surface_um2", "area_um2")}


class GrainMap(NamedTuple):
    """A map, and the number of the grain at each of its points (0 for none)."""

    map: Map
    grain: Array


class Connections(NamedTuple):
    """Each boundary in both directions, a to b first. `source` and `target` are rows of the grain table."""

    source: Array
    target: Array
    share: Array
    strong: Array


@dataclass(frozen=True, eq=False)
class Microstructure:
    """`grains` is sorted by `grain`. `boundaries` has each pair once, sorted, with `grain_a` < `grain_b`.

    Both are made from plain columns when first asked for, since importing pandas takes longer than a large map does.
    `scan` has what was measured on the map's points; it is empty for a grain table. `origin` says how the `frame` was
    settled, and `analysis` is the version of the analysis that made the tables.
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

    @cached_property
    def grains(self) -> "pd.DataFrame":
        return _data_frame(self.grain_columns)

    @cached_property
    def boundaries(self) -> "pd.DataFrame":
        return _data_frame(self.boundary_columns)

    @cached_property
    def parents(self) -> "pd.DataFrame":
        """A row for each parent: a grain together with its twins."""
        return _data_frame(self.parent_columns)

    @cached_property
    def parent_columns(self) -> Columns:
        """The table of parents, sorted by `parent`. A grain with no twins is a parent of one part."""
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
        return np.asarray(
            grains["twin_law"].astype(bool) if "twin_law" in grains else grains["parent"] != grains["grain"]
        )

    @property
    def dimensions(self) -> int:
        return 3 if MEASURES[3].size in self.grain_columns else 2

    @property
    def measures(self) -> Measures:
        return MEASURES[self.dimensions]

    @cached_property
    def orientations(self) -> Array:
        return orientations_in(self.grain_columns)

    @property
    def size_fractions(self) -> Array:
        """Each grain's share of the area, or in 3D of the volume."""
        size = self.grain_columns[self.measures.size]
        return np.asarray(size / size.sum())

    @property
    def contacts(self) -> Array:
        """Each boundary's length, or in 3D its area. All are 1 if they are not known."""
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
        """With the Schmid factors and slip transfer of another load, such as "TD", 45 or "ND compression"."""
        crystals = (rotations.to_matrix(self.orientations), self.phases, self.phase_numbers, load_named(load))
        transfer = {"slip_transfer": slip.slip_transfer(*crystals, *self.pairs)}
        return replace(
            self,
            grain_columns=self.grain_columns
            | self._twin_ranks(crystals[0], crystals[3])
            | slip.schmid_factors(*crystals),
            boundary_columns=self.boundary_columns | transfer,
            recipe=self.recipe.but(load=load),
        )

    def _twin_ranks(self, turn: Array, load: Load) -> Columns:
        grains = self.grain_columns
        if "twin_law" not in grains:
            return {}
        parent = np.searchsorted(grains["grain"], grains["parent"]).clip(max=len(turn) - 1)
        # A subset may lack the parent.
        law = np.where(grains["grain"][parent] == grains["parent"], grains["twin_law"], np.array(None))
        ranks = families.schmid_ranks(self.phases, self.phase_numbers, turn[parent], law, grains["twin_variant"], load)
        return {"twin_schmid_rank": ranks}

    def subset(self, grains: ArrayLike) -> "Microstructure":
        """These grains and the boundaries between them. Shares still refer to the whole perimeters."""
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
        return replace(self, grain_map=None)

    def header(self) -> dict[str, Any]:
        """Everything but the tables and the map, as JSON values."""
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
        }

    @classmethod
    def from_header(cls, header: dict[str, Any], grains: Columns, boundaries: Columns) -> "Microstructure":
        phases = tuple(
            Phase(**phase | {"lattice": phase["lattice"] and tuple(phase["lattice"])}) for phase in header["phases"]
        )
        origin = FrameOrigin.from_json(header["origin"]) if header.get("origin") else None
        settings = Frame(**header["frame"]), Recipe(**header["recipe"])
        return cls(grains, boundaries, phases, *settings, header["scan"], None, origin, header.get("analysis", 1))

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


def orientations_in(grains: Columns) -> Array:
    return rotations.from_euler(np.radians(np.stack([grains[name] for name in EULER], -1)))


def equivalent_diameter(size: Array, dimensions: int) -> Array:
    """Of the circle with this area, or the sphere with this volume."""
    return np.asarray(np.sqrt(4 * size / np.pi) if dimensions == 2 else np.cbrt(6 * size / np.pi))


def _data_frame(columns: Columns) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame({name: pd.array(own, "str") if own.dtype == object else own for name, own in columns.items()})
