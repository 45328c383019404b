"""A measured map: a phase and an orientation at each point."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import rotations
from grainkg_kg.crystal.likeness import is_same
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.ebsd.frame import AS_MAP, FileFrame
from grainkg_kg.ebsd.grid import Grid, fit_grid, is_connected
from grainkg_kg.ebsd.lattice import fit_lattice
from grainkg_kg.errors import GrainKGError
from grainkg_kg.notices import notify

UNINDEXED = -1
ABSENT = -2  # a place on the grid that the scan never visited
MAX_PHASES = 127

_MOST_OVERLAP = 0.4  # two slices with no Z column overlap in half of their points


@dataclass(frozen=True, eq=False)
class Map:
    """Arrays run over the points of `grid`, which is None if they are scattered.

    `phase` indexes `phases`, and is negative where nothing was indexed. `euler` is Bunge angles in radians, in the
    crystal frame x ∥ a whatever the file used. `quality` has those of `confidence`, `mad_deg` and `contrast` that the
    file gives. `frame` is what the file says of how its angles, its map and the specimen relate.
    """

    grid: Grid | None
    phases: tuple[Phase, ...]
    phase: Array
    euler: Array
    quality: dict[str, Array] = field(default_factory=dict)
    frame: FileFrame = AS_MAP

    @property
    def points(self) -> int:
        return int(np.count_nonzero(self.phase != ABSENT))

    @property
    def indexed(self) -> int:
        return int(np.count_nonzero(self.phase >= 0))

    def __repr__(self) -> str:
        lines = [f"Map of {self.points:,} points, {self.indexed / self.points:.1%} indexed"]
        if self.grid:
            size = " × ".join(map(str, self.grid.shape[::-1][: self.grid.dimensions]))
            lines[0] += f", {size} {'hexagonal' if self.grid.hexagonal else 'square'}, {self.grid.step_um[0]:g} µm step"
        for number, phase in enumerate(self.phases):
            lines.append(f"  {phase.name:<24} {phase.laue:<6} {np.sum(self.phase == number) / self.points:6.1%}")
        return "\n".join(lines)


def map_from_points(
    positions: list[Array],
    phases: dict[int, Phase],
    number: Array,
    euler: Array,
    quality: dict[str, Array],
    frame: FileFrame = AS_MAP,
) -> Map:
    """A map from points in any order, each with its x, y (and z) in µm. See `map_on_grid` for the rest."""
    if len(number) == 0:
        raise GrainKGError("it has a header but no points")
    listed = map_on_grid(None, phases, number, euler, quality, frame)
    fitted, stitched = fit_grid(*positions), False
    if len(positions) == 2 and not (fitted and is_connected(*fitted)) and (lattice := fit_lattice(*positions)):
        fitted = fit_grid(lattice.x, lattice.y)
        listed = replace(listed, frame=listed.frame._replace(grid_turn_deg=lattice.turn_deg))
        if lattice.turn_deg:
            notify("", f"its grid is turned by {lattice.turn_deg:.3g}°, so the map is turned to lie along its rows")
        if stitched := lattice.is_stitched:
            notify("", "its tiles lie a fraction of a step apart, and are moved on to one grid")
    if fitted is None:
        return listed
    grid, place = fitted
    if len(place) == grid.size and np.all(place[1:] > place[:-1]):
        return replace(listed, grid=grid)

    # Of the points at one place the last to be written is kept, so the first that is indexed goes last.
    order = np.argsort(listed.phase < 0, kind="stable")[::-1]

    def spread(values: Array, blank: float) -> Array:
        full = np.full((grid.size, *values.shape[1:]), blank, values.dtype)
        full[place[order]] = values[order]
        return full

    quality = {name: spread(values, 0) for name, values in listed.quality.items()}
    placed = replace(
        listed, grid=grid, phase=spread(listed.phase, ABSENT), euler=spread(listed.euler, 0), quality=quality
    )
    if repeated := len(place) - placed.points:
        differing = (placed.phase[place] != listed.phase) | (placed.euler[place] != listed.euler).any(axis=1)
        if differing.any() and repeated > _MOST_OVERLAP * len(place):
            raise GrainKGError(
                f"{repeated:,} points share their position with another. If it holds several slices, it needs "
                "a Z column"
            )
        notify("", "some places were measured twice, as where tiles overlap. The first indexed point of each is kept")
    if stitched:
        _open_seams(placed.phase.reshape(grid.shape[1:]))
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
    quality: dict[str, Array],
    frame: FileFrame = AS_MAP,
) -> Map:
    """A map from points in grid order. `number` is a key of `phases`, or -1 if unindexed; `euler` is in radians."""
    euler = np.ascontiguousarray(euler, np.float32)
    indexed = (number != UNINDEXED) & np.isfinite(euler[:, 0] + euler[:, 1] + euler[:, 2])
    if not indexed.any():
        raise GrainKGError("none of its points is indexed")
    phase = np.full(len(number), UNINDEXED, np.int8)
    present: list[Phase] = []
    for key in sorted(occurring(phases, number)):
        own = indexed & (number == key)
        if own.any():
            phase[own] = len(present)
            present.append(phases[key])
    if np.any(stray := indexed & (phase < 0)):
        raise GrainKGError(f"some points are of phase {number[stray][0]:g}, which the header does not describe")
    euler[~indexed] = 0
    if (largest := max(euler.max(), -euler.min())) > 2 * np.pi + 0.6:
        raise GrainKGError(f"an Euler angle is {np.degrees(largest):.0f}°: the angles are not in this format's unit")
    kept = {name: np.ascontiguousarray(values, np.float32) for name, values in quality.items()}
    return Map(grid, uniquely_named(present), phase, euler, kept, frame)


def is_same_scan(first: Map, second: Map) -> bool:
    """Whether two maps hold one measurement. Frames may differ, so the angles between points are compared."""
    if len(first.phase) != len(second.phase) or (first.grid and first.grid.shape) != (
        second.grid and second.grid.shape
    ):
        return False
    if first.grid and second.grid and not np.allclose(first.grid.step_um, second.grid.step_um, rtol=5e-3):
        return False
    both = np.flatnonzero((first.phase >= 0) & (second.phase >= 0))
    if len(both) < 0.5 * max(first.indexed, second.indexed):
        return False
    here, there = np.random.default_rng(0).choice(both, (2, 2000))
    pairs = set(zip(first.phase[here].tolist(), second.phase[here].tolist(), strict=True))
    if not all(is_same(first.phases[ours], second.phases[theirs]) for ours, theirs in pairs):
        return False
    gaps = [
        np.abs(np.sum(rotations.from_euler(ebsd.euler[here]) * rotations.from_euler(ebsd.euler[there]), axis=1))
        for ebsd in (first, second)
    ]
    return bool(np.mean(np.abs(gaps[0] - gaps[1]) < 2e-3) > 0.98)


def check_phases(count: int) -> None:
    if count > MAX_PHASES:
        raise GrainKGError(f"it has {count:,} different phases, and the limit is {MAX_PHASES}")


def occurring(phases: dict[int, Phase], number: Array) -> dict[int, Phase]:
    """Few enough phases to go through the points once for each, though a header may list any number."""
    if len(phases) > MAX_PHASES:
        phases = {key: phases[key] for key in np.intersect1d(list(phases), number).astype(int).tolist()}
        check_phases(len(phases))
    return phases


def uniquely_named(phases: list[Phase]) -> tuple[Phase, ...]:
    """A grain's phase is stored by its name."""
    while len(uses := Counter(phase.name for phase in phases)) < len(phases):
        phases = [
            replace(phase, name=f"{phase.name} ({number})") if uses[phase.name] > 1 else phase
            for number, phase in enumerate(phases, 1)
        ]
    return tuple(phases)
