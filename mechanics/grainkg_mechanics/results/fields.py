"""The last state of a map's cells, as values for its points, grains and boundaries."""

from collections.abc import Mapping

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.grains.microstructure import Columns, Microstructure
from grainkg_mechanics.materials.material import Material
from grainkg_mechanics.results.response import family_labels
from grainkg_mechanics.solver import layout
from grainkg_mechanics.solver.grid import Grid
from grainkg_mechanics.solver.tensors import mandel, von_mises
from grainkg_mechanics.specimens.loads import Loading
from grainkg_mechanics.specimens.maps import grid_of


def point_columns(
    grid: Grid, cell_of_point: Array, materials: Mapping[int, Material], loading: Loading, map_to_specimen: Array
) -> Columns:
    """Return a value for each place on the map's grid, with NaN where there is no result."""
    along = mandel(map_to_specimen.T @ loading.stress_direction @ map_to_specimen)
    along = (along / (along @ along)).astype(np.float32)
    true_strain, sense = along @ grid.strain, loading.sense
    # Points' stresses are over the specimen's first cross-section, so that their mean is the end of the curve.
    cells = cell_of_point[cell_of_point >= 0]
    section = np.exp((grid.strain[:3].sum(axis=0) - sense * true_strain)[cells].mean(dtype=float))
    phases = grid.phases.values()
    columns = {
        "strain": sense * np.expm1(sense * true_strain),
        "stress_MPa": float(section) * (along @ grid.stress),
        "von_mises_MPa": von_mises(grid.stress),
        "slip": sum(phase.spread(phase.state[:, layout.SLIP], grid.padded) for phase in phases),
    }
    twinned = sum(phase.spread(phase.state[:, layout.TWINNED], grid.padded) for phase in phases)
    if any(phase.systems[:, layout.TWIN_SHEAR].any() for phase in phases):
        columns["twinned_share"] = twinned
    keys = [(number, name) for number, phase in grid.phases.items() for name in phase.families]
    for (number, name), label in family_labels(materials, keys).items():
        phase = grid.phases[number]
        columns[f"shear_{label}"] = phase.spread(phase.shears[:, phase.families.index(name)], grid.padded)
    blank = np.float32(np.nan)
    return {name: np.where(cell_of_point >= 0, np.asarray(v)[cell_of_point], blank) for name, v in columns.items()}


def grain_rows(microstructure: Microstructure, points: Columns, stands_for: Array) -> Array:
    """Return each point's row of the grain table, or -1 if it has no grain, no result, or another grain's cell."""
    assert microstructure.grain_map
    grain = microstructure.grain_map.grain
    rows = np.searchsorted(microstructure.grain_columns["grain"], grain)
    return np.where((grain > 0) & (grain == grain[stands_for]) & ~np.isnan(points["strain"]), rows, -1)


def _means(group: Array, values: Array, count: int) -> Array:
    members = np.bincount(group, minlength=count)
    return np.asarray(np.bincount(group, values, count) / np.where(members, members, np.nan))


def grain_columns(microstructure: Microstructure, points: Columns, rows: Array) -> Columns:
    """Return each grain's means, and its strain and stress over those of the whole map."""
    count = len(microstructure.grain_columns["grain"])
    columns = {name: _means(rows[rows >= 0], values[rows >= 0], count) for name, values in points.items()}
    columns["relative_strain"] = columns["strain"] / np.nanmean(points["strain"], dtype=float)
    columns["relative_stress"] = columns["stress_MPa"] / np.nanmean(points["stress_MPa"], dtype=float)
    return columns


def boundary_columns(microstructure: Microstructure, points: Columns, rows: Array, grains: Columns) -> Columns:
    """Return the step in mean strain across each boundary, and the von Mises stress of the points that line it."""
    grid = grid_of(microstructure)
    (a, b), count = microstructure.pairs, len(grains["strain"])
    rows = np.pad(rows.reshape(grid.shape), 1, constant_values=-1)
    stress, known = np.pad(points["von_mises_MPa"].reshape(grid.shape), 1), a * count + b
    layers, lines, columns = grid.shape
    boundary, values = [], []
    for parity, offsets in enumerate(grid.stencil):
        for dx, dy, dz in offsets[: len(offsets) // 2]:
            here = np.s_[1:-1, 1 + parity : -1 : 2, 1:-1]
            there = np.s_[1 + dz : 1 + dz + layers, 1 + parity + dy : 1 + dy + lines : 2, 1 + dx : 1 + dx + columns]
            low, high = np.minimum(rows[here], rows[there]), np.maximum(rows[here], rows[there])
            across = (low >= 0) & (low != high)
            boundary.append(np.searchsorted(known, low[across] * count + high[across]))
            values.append((stress[here][across] + stress[there][across]) / 2)
    lining = _means(np.concatenate(boundary), np.concatenate(values), len(a))
    return {
        "strain_step": np.abs(grains["strain"][a] - grains["strain"][b]),
        "von_mises_MPa": lining,
        "relative_stress": lining / np.nanmean(points["von_mises_MPa"], dtype=float),
    }
