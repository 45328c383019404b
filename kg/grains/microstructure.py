"""A microstructure: a table of grains and a table of the boundaries between them."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kg.arrays import Array
from kg.crystal import rotations
from kg.crystal.phase import Phase
from kg.errors import GrainKGError, listed
from kg.grains.frame import Frame
from kg.grains.map import Map
from kg.grains.recipe import Recipe

EULER = ["phi1_deg", "Phi_deg", "phi2_deg"]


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

    `scan` says what became of the map's points; it is empty for a grain table.
    """

    grains: pd.DataFrame
    boundaries: pd.DataFrame
    phases: tuple[Phase, ...]
    frame: Frame
    recipe: Recipe
    scan: dict[str, Any] = field(default_factory=dict)
    grain_map: GrainMap | None = None

    @property
    def dimensions(self) -> int:
        return 3 if MEASURES[3].size in self.grains else 2

    @property
    def measures(self) -> Measures:
        return MEASURES[self.dimensions]

    @property
    def orientations(self) -> Array:
        return rotations.from_euler(np.radians(np.stack([self.grains[angle].to_numpy() for angle in EULER], -1)))

    @property
    def size_fractions(self) -> Array:
        """Each grain's share of the area, or in 3D of the volume."""
        size = self.grains[self.measures.size].to_numpy()
        return np.asarray(size / size.sum())

    @property
    def phase_numbers(self) -> Array:
        """Each grain's index into `phases`."""
        if len(self.phases) == 1:
            return np.zeros(len(self.grains), np.int64)
        return np.asarray(pd.Index([phase.name for phase in self.phases]).get_indexer(pd.Index(self.grains["phase"])))

    @property
    def pairs(self) -> tuple[Array, Array]:
        """The rows of the grain table on the two sides of each boundary."""
        numbers = self.grains["grain"].to_numpy()
        return (
            np.searchsorted(numbers, self.boundaries["grain_a"].to_numpy()),
            np.searchsorted(numbers, self.boundaries["grain_b"].to_numpy()),
        )

    def connections(self) -> Connections:
        a, b = self.pairs
        source = np.concatenate([a, b])
        contact = np.tile(self.boundaries[self.measures.contact].to_numpy(), 2)
        if np.isnan(contact).any():  # with no boundary sizes, each neighbour has an equal share
            share = 1 / self.grains["neighbours"].to_numpy()[source]
        else:
            share = contact / self.grains[self.measures.perimeter].to_numpy()[source]
        strong = share >= self.recipe.strong_share - 1e-9  # 3 faces of 10 are 0.3 whatever the step
        return Connections(source, np.concatenate([b, a]), share, strong)

    def subset(self, grains: ArrayLike) -> "Microstructure":
        """These grains and the boundaries between them. Shares still refer to the whole perimeters."""
        wanted = np.unique(grains)
        if len(unknown := np.setdiff1d(wanted, self.grains["grain"])):
            raise GrainKGError(f"there is no grain {listed(unknown)}")
        inside = self.boundaries["grain_a"].isin(wanted) & self.boundaries["grain_b"].isin(wanted)
        return replace(
            self,
            grains=self.grains[self.grains["grain"].isin(wanted)].reset_index(drop=True),
            boundaries=self.boundaries[inside].reset_index(drop=True),
            grain_map=None,
        )

    def without_map(self) -> "Microstructure":
        return replace(self, grain_map=None)

    def header(self) -> dict[str, Any]:
        """Everything but the tables and the map, as JSON values."""
        return {
            "phases": [asdict(phase) for phase in self.phases],
            "frame": self.frame.model_dump(mode="json"),
            "recipe": self.recipe.model_dump(mode="json"),
            "scan": self.scan,
        }

    @classmethod
    def from_header(cls, header: dict[str, Any], grains: pd.DataFrame, boundaries: pd.DataFrame) -> "Microstructure":
        phases = tuple(Phase(p["name"], p["laue"], p["lattice"] and tuple(p["lattice"])) for p in header["phases"])
        return cls(grains, boundaries, phases, Frame(**header["frame"]), Recipe(**header["recipe"]), header["scan"])

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Microstructure)
            and self.header() == other.header()
            and self.grains.equals(other.grains)
            and self.boundaries.equals(other.boundaries)
        )

    def __repr__(self) -> str:
        names = ", ".join(f"{phase.name} ({phase.laue})" for phase in self.phases)
        return (
            f"{self.dimensions}D microstructure: {len(self.grains):,} grains, {len(self.boundaries):,} pairs; {names}"
        )
