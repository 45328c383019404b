"""Serial sections: 2D maps as the slices of one 3D map, and the evidence that a folder holds such slices."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import rotations, symmetry
from grainkg_kg.ebsd.grid import MOST_PLACES_PER_POINT, Grid, check_size
from grainkg_kg.ebsd.map import ABSENT, Map, check_phases, limit_properties, with_unique_names
from grainkg_kg.errors import GrainKGError, errors_about, listed
from grainkg_kg.formats.folders import natural_order
from grainkg_kg.notices import notify
from grainkg_kg.progress import log

_SAME_GRAIN_DEG = 10
_POINTS_COMPARED = 2000
_LEAST_AGREEMENT = 0.5


def read_stack(folder: Path, files: list[Path], read: Callable[[Path], Map], slice_um: float | None) -> Map:
    """Read slices as one 3D map, the first at z = 0. They are aligned at their first point, and padded to one size."""
    if slice_um is not None and not 0 < slice_um < math.inf:
        raise GrainKGError(f"the distance between slices must be a positive number of µm, not {slice_um:g}")
    if len(files) == 1:
        return read(files[0])
    slices: list[Map] = []
    grids: list[Grid] = []
    for file in files:
        slices.append(read(file))
        with errors_about(file):
            grids.append(_slice_grid(slices[-1], grids[0] if grids else None, files[0]))
        rows, columns = (max(grid.shape[axis] for grid in grids) for axis in (1, 2))
        with errors_about(folder):
            check_size(len(files) * rows * columns)
    if len({ebsd.frame[:2] for ebsd in slices}) > 1:
        raise GrainKGError(
            f"{folder}: its maps have different frames, as those of two vendors do, so they form no stack"
        )
    if slice_um is None:
        slice_um = grids[0].step_um[0]
        cause = f"the slices are assumed to be one step, {slice_um:g} µm, apart"
        notify(folder, cause, "Give the distance with the `slice_um` setting")
    if len({grid.shape for grid in grids}) > 1:
        notify(folder, "the slices differ in size, and are aligned at their first point")
    if (numbers := _slice_numbers(files)) and len(set(np.diff(numbers))) > 1:
        notify(folder, "the slices' numbers have gaps, which are closed up")
    pair = slices[len(slices) // 2 - 1], slices[len(slices) // 2]
    if _same_grid(*pair) and _agreement(*pair) < 0.1:
        notify(folder, "consecutive slices share almost no grains", "If they are separate maps, name their files")
    return _stack(folder, slices, grids, slice_um)


def _stack(folder: Path, slices: list[Map], grids: list[Grid], slice_um: float) -> Map:
    rows, columns = (max(grid.shape[axis] for grid in grids) for axis in (1, 2))
    volume = replace(grids[0], shape=(len(slices), rows, columns), step_um=(*grids[0].step_um[:2], slice_um))

    def stacked(arrays: list[Array], blank: int = 0) -> Array:
        full = np.full((len(slices), rows, columns, *arrays[0].shape[1:]), blank, arrays[0].dtype)
        for layer, values, grid in zip(full, arrays, grids, strict=True):
            layer[: grid.shape[1], : grid.shape[2]] = values.reshape(*grid.shape[1:], *values.shape[1:])
        return full.reshape(-1, *arrays[0].shape[1:])

    # A phase may be missing from some slices, so they number their phases differently.
    phases = {(phase.name, phase.laue): phase for ebsd in slices for phase in ebsd.phases}
    with errors_about(folder):
        check_phases(len(phases))
        if volume.size > MOST_PLACES_PER_POINT * sum(grid.size for grid in grids):
            raise GrainKGError("its maps differ too much in size to be the slices of one stack")
    renumbered = []
    for ebsd in slices:
        number = np.array([list(phases).index((phase.name, phase.laue)) for phase in ebsd.phases], np.int8)
        renumbered.append(np.where(ebsd.phase < 0, ebsd.phase, number[ebsd.phase.clip(0)]))
    names = dict.fromkeys(name for ebsd in slices for name in ebsd.properties)
    layers = {name: [ebsd.properties[name] for ebsd in slices if name in ebsd.properties] for name in names}
    shared = {name: arrays for name, arrays in layers.items() if len(arrays) == len(slices)}
    if partial := [name for name in names if name not in shared]:
        notify(folder, f"these properties are left out, since some slices lack them: {listed(partial)}")
    return Map(
        volume,
        with_unique_names(list(phases.values())),
        stacked(renumbered, ABSENT),
        stacked([ebsd.euler for ebsd in slices]),
        {name: stacked(arrays) for name, arrays in limit_properties(shared, volume.size).items()},
        slices[0].frame,
    )


def looks_like_stack(folder: Path, files: list[Path], read: Callable[[Path], Map]) -> bool:
    """Tell whether numbered files show one grid, one list of phases and mostly the same grains. A few are read."""
    if len(files) < 3 or not _slice_numbers(files):
        return False
    read, last = lru_cache(2)(read), len(files) - 2
    shares = []
    for place in sorted({last // 4, last // 2, last // 2 + 1, 3 * last // 4}):
        try:
            a, b = read(files[place]), read(files[place + 1])
        except GrainKGError:  # each is then read as a sample, which reports the fault
            return False
        # Two sections never agree to the last digit: such files are copies.
        alike = a.phases == b.phases and _same_grid(a, b) and not np.array_equal(a.euler, b.euler)
        shares.append(_agreement(a, b) if alike else 0)
        if shares[-1] < _LEAST_AGREEMENT / 2:
            break
    if min(shares) < _LEAST_AGREEMENT / 2 or np.mean(shares) < _LEAST_AGREEMENT:
        log.info("%s: its %d numbered maps are separate samples. For one 3D map, set `slice_um`", folder, len(files))
        return False
    notify(
        folder,
        f"its {len(files)} maps are read as slices of one 3D map, "
        f"as consecutive ones agree in {np.mean(shares):.0%} of their points",
        "An in-situ series looks alike: for separate samples, name the files instead of the folder",
    )
    return True


def _slice_grid(ebsd: Map, first: Grid | None, first_file: Path) -> Grid:
    if (grid := ebsd.grid) is None or grid.dimensions == 3:
        raise GrainKGError("it is not a 2D map on a grid, so it cannot be a slice of a stack")
    if first and not _same_steps(grid, first):
        raise GrainKGError(f"its step or kind of grid differs from that of {first_file.name}, so they form no stack")
    return grid


def _same_steps(a: Grid, b: Grid) -> bool:
    return a.shifted_rows == b.shifted_rows and np.allclose(a.step_um[:2], b.step_um[:2], rtol=5e-3)


def _same_grid(a: Map, b: Map) -> bool:
    if a.grid is None or b.grid is None:
        return False
    return a.grid.dimensions == 2 and a.grid.shape == b.grid.shape and _same_steps(a.grid, b.grid)


def _slice_numbers(files: list[Path]) -> list[int]:
    """Return the files' numbers, if their names differ in that one number and nothing else."""
    names = [natural_order(file.stem) for file in files]
    if len({tuple(words for words, _ in name) for name in names}) > 1:
        return []
    varying = [parts for parts in zip(*names, strict=True) if len(set(parts)) > 1]
    return [number for _, number in varying[0]] if len(varying) == 1 else []


def _agreement(a: Map, b: Map) -> float:
    """Return the share of points that keep their orientation, beyond those that a sharp texture makes agree."""
    both = np.flatnonzero((a.phase >= 0) & (b.phase >= 0))
    if not len(both):
        return 0.0
    here, elsewhere = np.random.default_rng(0).choice(both, (2, _POINTS_COMPARED))

    def share(there: Array) -> float:
        misorientation = symmetry.misorientation(
            rotations.from_euler(a.euler[here]), rotations.from_euler(b.euler[there])
        )
        close = 0
        for number, phase in enumerate(a.phases):
            of_phase = a.phase[here] == number
            close += int(
                np.sum(symmetry.angle_to_nearest_deg(misorientation[of_phase], phase.operators) < _SAME_GRAIN_DEG)
            )
        return close / len(here)

    chance = share(elsewhere)
    return (share(here) - chance) / (1 - chance) if chance < 0.8 else 0.0
