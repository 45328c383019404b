"""A measured map: a phase and an orientation at each point."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import rotations
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.crystal.phase_matching import is_same_phase
from grainkg_kg.ebsd.frame import AS_MAP, FileFrame
from grainkg_kg.ebsd.grid import Grid, fit_grid, is_connected
from grainkg_kg.ebsd.lattice import fit_lattice
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.notices import notify

UNINDEXED = -1
ABSENT = -2  # a place on the grid that the scan never visited
MAX_PHASES = 127
MAX_PROPERTIES = 100
MAX_PROPERTY_VALUES = 1_000_000_000

_MOST_OVERLAP = 0.4  # two slices with no Z column overlap in half of their points

_Value = TypeVar("_Value")


class Step(NamedTuple):
    """A step on a map: "crop" or "mask" with its outline, "remove_spikes", or "denoise" with its rounds."""

    name: str
    values: tuple[float, ...] = ()


@dataclass(frozen=True, eq=False)
class Map:
    """An EBSD map: a phase, an orientation and any other properties at each point.

    Every array runs over the places of `grid`, so `values.reshape(ebsd.grid.shape)` is an image of each slice.

    Attributes
    ----------
    grid
        The grid, or None if the points are scattered.
    phases
        The phases that occur in the map.
    phase
        Each point's index into `phases`. It is -1 where nothing was indexed, and -2 where the scan never went.
    euler
        Bunge angles in radians, of shape (points, 3), in the crystal frame x ∥ a whatever the file used.
    properties
        Every other value that the file has for each point, by name, such as `contrast`, `mad_deg` or `fit_deg`. They
        are 0 where the scan never went. The recipe's quality cut uses `confidence`, `mad_deg` and `contrast`.
    frame
        What the file says of how its angles, its map and the specimen relate.
    steps, raw
        The cropping, masking and filtering that it has been through, and the map before any of them, or None.
    """

    grid: Grid | None
    phases: tuple[Phase, ...]
    phase: Array
    euler: Array
    properties: dict[str, Array] = field(default_factory=dict)
    frame: FileFrame = AS_MAP
    steps: tuple[Step, ...] = ()
    raw: "Map | None" = None

    def after(self, step: Step) -> "Map":
        """Return a copy that records one more step. It does not carry the step out."""
        return replace(self, steps=(*self.steps, step), raw=self.raw or self)

    @property
    def points(self) -> int:
        """The number of points that the scan visited."""
        return int(np.count_nonzero(self.phase != ABSENT))

    @property
    def indexed(self) -> int:
        """The number of points that have a phase and an orientation."""
        return int(np.count_nonzero(self.phase >= 0))

    def with_properties(self, /, **properties: ArrayLike) -> "Map":
        """Return a copy of the map with further properties. One that it has already is replaced.

        Parameters
        ----------
        **properties
            A number for each point, as a flat array or in the shape of the grid: (rows, columns) or
            (slices, rows, columns). It is kept in single precision.

        Examples
        --------
        >>> ebsd = Map(Grid((1, 1, 2), (1, 1, 0)), (), np.array([-1, -1]), np.zeros((2, 3)))
        >>> ebsd.with_properties(strain=[[0.25, 0.5]]).properties["strain"].tolist()
        [0.25, 0.5]
        """
        shapes: list[tuple[int, ...]] = [self.phase.shape]
        if self.grid:
            shapes += [self.grid.shape[-self.grid.dimensions :], self.grid.shape]
        added = {}
        for name, given in properties.items():
            values = np.asarray(given)
            if values.dtype.kind not in "biuf":
                raise GrainKGError(f"the property {name!r} must be numbers")
            if values.shape not in shapes:
                wanted = " or ".join(map(str, shapes[:2]))
                raise GrainKGError(f"the property {name!r} has the shape {values.shape}, and the map needs {wanted}")
            added[name] = values.astype(np.float32).ravel()
        return replace(self, properties=self.properties | added)

    def __repr__(self) -> str:
        lines = [f"Map of {self.points:,} points, {self.indexed / self.points:.1%} indexed"]
        if self.grid:
            size = " × ".join(map(str, self.grid.shape[::-1][: self.grid.dimensions]))
            lines[0] += f", {size} {'hexagonal' if self.grid.hexagonal else 'square'}, {self.grid.step_um[0]:g} µm step"
        for number, phase in enumerate(self.phases):
            lines.append(f"  {phase.name:<24} {phase.laue:<6} {np.sum(self.phase == number) / self.points:6.1%}")
        if self.properties:
            lines.append(f"  Properties: {listed(self.properties)}")
        return "\n".join(lines)


def map_from_points(
    positions: list[Array],
    phases: dict[int, Phase],
    number: Array,
    euler: Array,
    properties: dict[str, Array],
    frame: FileFrame = AS_MAP,
) -> Map:
    """Make a map of points in any order, each with its x, y (and z) in µm. See `map_on_grid` for the rest."""
    if len(number) == 0:
        raise GrainKGError("it has a header but no points")
    unplaced = map_on_grid(None, phases, number, euler, properties, frame)
    fitted, stitched = fit_grid(*positions), False
    needs_lattice = len(positions) == 2 and not (fitted and is_connected(*fitted))
    if needs_lattice and (lattice := fit_lattice(*positions)):
        fitted, stitched = fit_grid(lattice.x, lattice.y), lattice.is_stitched
        unplaced = replace(unplaced, frame=frame._replace(grid_turn_deg=lattice.rotation_deg))
        if lattice.rotation_deg:
            notify("", f"its grid is turned by {lattice.rotation_deg:.3g}°, so the map is turned to lie along its rows")
        if stitched:
            notify("", "its tiles lie a fraction of a step apart, and are moved on to one grid")
    if fitted is None:
        return unplaced
    grid, place = fitted
    if len(place) == grid.size and np.all(place[1:] > place[:-1]):
        return replace(unplaced, grid=grid)
    placed = _place_points(unplaced, grid, place)
    if stitched:
        _open_seams(placed.phase.reshape(grid.shape[1:]))
    return placed


def _place_points(unplaced: Map, grid: Grid, place: Array) -> Map:
    """Put each point at its place on the grid, which may have places with no point or with several."""
    # Of the points at one place the last to be written is kept, so the first that is indexed goes last.
    order = np.argsort(unplaced.phase < 0, kind="stable")[::-1]

    def spread(values: Array, blank: float) -> Array:
        full = np.full((grid.size, *values.shape[1:]), blank, values.dtype)
        full[place[order]] = values[order]
        return full

    phase, euler = spread(unplaced.phase, ABSENT), spread(unplaced.euler, 0)
    properties = {name: spread(values, 0) for name, values in limit_properties(unplaced.properties, grid.size).items()}
    placed = Map(grid, unplaced.phases, phase, euler, properties, unplaced.frame)
    if repeated := len(place) - placed.points:
        differing = (phase[place] != unplaced.phase) | (euler[place] != unplaced.euler).any(axis=1)
        if differing.any() and repeated > _MOST_OVERLAP * len(place):
            raise GrainKGError(
                f"{repeated:,} points share their position with another. If it holds several slices, it needs "
                "a Z column"
            )
        notify("", "some places were measured twice, as where tiles overlap. The first indexed point of each is kept")
    return placed


def _open_seams(phase: Array) -> None:
    """Mark the empty lines between tiles as unindexed, so that they are filled and cut no grain."""
    for lines in (phase, phase.T, phase):
        present = lines != ABSENT
        lines[1:-1][present[:-2] & ~present[1:-1] & present[2:]] = UNINDEXED


def map_on_grid(
    grid: Grid | None,
    phases: dict[int, Phase],
    number: Array,
    euler: Array,
    properties: dict[str, Array],
    frame: FileFrame = AS_MAP,
) -> Map:
    """Make a map of points in grid order. `number` is a key of `phases`, or -1; `euler` is in radians."""
    euler = np.ascontiguousarray(euler, np.float32)
    indexed = (number != UNINDEXED) & np.isfinite(euler[:, 0] + euler[:, 1] + euler[:, 2])
    if not indexed.any():
        raise GrainKGError("none of its points is indexed")
    phase = np.full(len(number), UNINDEXED, np.int8)
    present: list[Phase] = []
    for key in sorted(phases_in_use(phases, number)):
        of_phase = indexed & (number == key)
        if of_phase.any():
            phase[of_phase] = len(present)
            present.append(phases[key])
    if np.any(stray := indexed & (phase < 0)):
        raise GrainKGError(f"some points are of phase {number[stray][0]:g}, which the header does not describe")
    euler[~indexed] = 0
    if (largest := max(euler.max(), -euler.min())) > 2 * np.pi + 0.6:
        raise GrainKGError(f"an Euler angle is {np.degrees(largest):.0f}°: the angles are not in this format's unit")
    properties = limit_properties(properties, len(number))
    properties = {name: np.ascontiguousarray(values, np.float32) for name, values in properties.items()}
    return Map(grid, with_unique_names(present), phase, euler, properties, frame)


def limit_properties(properties: dict[str, _Value], points: int) -> dict[str, _Value]:
    """Keep as many of the first properties as a map of this size may have, and give a notice of the rest."""
    names, most = list(properties), min(MAX_PROPERTIES, MAX_PROPERTY_VALUES // max(points, 1))
    if len(names) > most:
        notify("", f"a map of its size keeps {most} properties, so these are left out: {listed(names[most:])}")
    return {name: properties[name] for name in names[:most]}


def is_same_scan(first: Map, second: Map) -> bool:
    """Tell whether two maps hold one measurement. Frames may differ, so the angles between points are compared."""
    shapes = [ebsd.grid.shape if ebsd.grid else ebsd.phase.shape for ebsd in (first, second)]
    if shapes[0] != shapes[1]:
        return False
    if first.grid and second.grid and not np.allclose(first.grid.step_um, second.grid.step_um, rtol=5e-3):
        return False
    both = np.flatnonzero((first.phase >= 0) & (second.phase >= 0))
    if len(both) < 0.5 * max(first.indexed, second.indexed):
        return False
    here, there = np.random.default_rng(0).choice(both, (2, 2000))
    pairs = set(zip(first.phase[here].tolist(), second.phase[here].tolist(), strict=True))
    if not all(is_same_phase(first.phases[ours], second.phases[theirs]) for ours, theirs in pairs):
        return False
    cosines = [
        np.abs(np.sum(rotations.from_euler(ebsd.euler[here]) * rotations.from_euler(ebsd.euler[there]), axis=1))
        for ebsd in (first, second)
    ]
    return bool(np.mean(np.abs(cosines[0] - cosines[1]) < 2e-3) > 0.98)


def check_phases(count: int) -> None:
    """Refuse a sample with more phases than the limit."""
    if count > MAX_PHASES:
        raise GrainKGError(f"it has {count:,} different phases, and the limit is {MAX_PHASES}")


def phases_in_use(phases: dict[int, Phase], number: Array) -> dict[int, Phase]:
    """Cut a long list of phases down to those that some point has, since each costs a pass through the points."""
    if len(phases) > MAX_PHASES:
        phases = {key: phases[key] for key in np.intersect1d(list(phases), number).astype(int).tolist()}
        check_phases(len(phases))
    return phases


def with_unique_names(phases: list[Phase]) -> tuple[Phase, ...]:
    """Number the phases that share a name, since a grain's phase is stored by its name."""
    while len(uses := Counter(phase.name for phase in phases)) < len(phases):
        phases = [
            replace(phase, name=f"{phase.name} ({number})") if uses[phase.name] > 1 else phase
            for number, phase in enumerate(phases, 1)
        ]
    return tuple(phases)
