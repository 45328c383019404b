"""A measured map: a phase and an orientation at each point."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from kg.arrays import Array
from kg.crystal.phase import Phase
from kg.errors import GrainKGError
from kg.grains.grid import Grid, fit_grid

UNINDEXED = -1
ABSENT = -2  # a place on the grid that the scan never visited
MAX_PHASES = 127


@dataclass(frozen=True, eq=False)
class Map:
    """Arrays run over the points of `grid`, which is None if they are scattered.

    `phase` indexes `phases`, and is negative where nothing was indexed. `euler` is Bunge angles in radians, in the
    crystal frame x ∥ a whatever the file used. `quality` has those of `confidence`, `mad_deg` and `contrast` that the
    file gives.
    """

    grid: Grid | None
    phases: tuple[Phase, ...]
    phase: Array
    euler: Array
    quality: dict[str, Array] = field(default_factory=dict)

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
    positions: list[Array], phases: dict[int, Phase], number: Array, euler: Array, quality: dict[str, Array]
) -> Map:
    """A map from points in any order, each with its x, y (and z) in µm. See `map_on_grid` for the rest."""
    if len(number) == 0:
        raise GrainKGError("it has a header but no points")
    listed = map_on_grid(None, phases, number, euler, quality)
    fitted = fit_grid(*positions)
    if fitted is None:
        return listed
    grid, place = fitted
    if len(place) == grid.size and np.all(place[1:] > place[:-1]):
        return replace(listed, grid=grid)

    def spread(values: Array, blank: float) -> Array:
        full = np.full((grid.size, *values.shape[1:]), blank, values.dtype)
        full[place] = values
        return full

    placed = Map(
        grid,
        listed.phases,
        spread(listed.phase, ABSENT),
        spread(listed.euler, 0),
        {name: spread(values, 0) for name, values in listed.quality.items()},
    )
    if not (np.array_equal(placed.euler[place], listed.euler) and np.array_equal(placed.phase[place], listed.phase)):
        raise GrainKGError(
            f"{len(place) - placed.points:,} points share their position with another. "
            "If it holds several slices, it needs a Z column"
        )
    return placed


def map_on_grid(
    grid: Grid | None, phases: dict[int, Phase], number: Array, euler: Array, quality: dict[str, Array]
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
    return Map(grid, uniquely_named(present), phase, euler, kept)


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
