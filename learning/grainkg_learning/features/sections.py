"""A 2D microstructure drawn again from its grains' centres and areas, and deformed by the full-field solver.

A grain table has no map, and a model's features must not need one. The drawing keeps who lies beside whom, and so how
strain runs through the section in bands, which no mean over a grain's neighbours can tell.
"""

from typing import NamedTuple

import numpy as np
from scipy.fft import next_fast_len
from scipy.spatial import KDTree

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.crystal import rotations
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.crystal.structure import hexagonal_kind
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_learning.data.loaded import Loaded
from grainkg_learning.features.plasticity import TRIAL_MATERIALS, TrialMaterial
from grainkg_learning.features.texture import Features
from grainkg_mechanics.materials.choosing import fits
from grainkg_mechanics.materials.material import Material
from grainkg_mechanics.materials.toml_files import from_library
from grainkg_mechanics.results.response import principal_values, run_test
from grainkg_mechanics.solver.grid import Cells
from grainkg_mechanics.specimens.loads import parse_loading

_MATERIALS = ("medium", "harsh")
_NAMES = ("stretch", "log_stretch_scatter", "log_stress", "log_r_value", "log_yield")
_CELLS_IN_A_GRAIN, _LEAST_CELLS, _MOST_CELLS = 14, 1024, 300_000
_ROUNDS = 12
_SIZE_HARDENING = -0.25  # half of Hall and Petch's exponent, since only part of a strength comes from size


class Drawing(NamedTuple):
    """Each cell's row of the grain table, as (rows, columns), and a cell's size in µm."""

    grain: Array
    step: Array


def redraw(microstructure: Microstructure) -> Drawing | None:
    """Fit a periodic power diagram to the grains' centres and areas. There is none without positions, or in 3D."""
    grains = microstructure.grain_columns
    if microstructure.dimensions != 2 or not {"x_um", "y_um"} <= set(grains) or len(grains["grain"]) < 5:
        return None
    centres, shares = np.column_stack([grains["x_um"], grains["y_um"]]), microstructure.size_fractions
    if not np.isfinite(centres).all() or len(shares) > _MOST_CELLS // 4 or not np.ptp(centres, axis=0).all():
        return None
    # The centres leave a margin of about half a grain. Where the grains fill their frame, its area is theirs.
    span = np.ptp(centres, axis=0)
    box = span + np.sqrt(span.prod() / len(shares)) / 2
    if 0.7 < (filled := grains["area_um2"].sum() / box.prod()) < 1.4:
        box = np.full(2, np.sqrt(filled * box.prod())) if abs(np.log(box[0] / box[1])) < 0.1 else box * filled**0.5
    wanted = np.clip(_CELLS_IN_A_GRAIN * len(shares), _LEAST_CELLS, _MOST_CELLS)
    counts = np.array(
        [next_fast_len(int(np.clip(n, 2, wanted / 2)), real=True) for n in box * np.sqrt(wanted / box.prod())]
    )
    step, centres = box / counts, centres - centres.min(axis=0) + (box - span) / 2
    places = (np.indices(counts[::-1].tolist()).reshape(2, -1).T[:, ::-1] + 0.5) * step

    seeds, weights, areas = centres.copy(), np.zeros(len(shares)), shares * box.prod()
    for _ in range(_ROUNDS):
        # A weight is a depth in a third dimension, so the nearest seed in space is the nearest in power.
        lifted = np.column_stack([seeds % box % box, np.sqrt(weights.max() - weights)])
        grain = KDTree(lifted, boxsize=[*box, 0]).query(np.column_stack([places, np.zeros(len(places))]))[1]
        cells = np.bincount(grain, minlength=len(shares))
        weights += 0.2 * (areas - cells * step.prod())
        astray = (places - centres[grain] + box / 2) % box - box / 2
        seeds -= (
            0.5
            * np.column_stack([np.bincount(grain, part, len(shares)) for part in astray.T])
            / np.maximum(cells, 1)[:, None]
        )
    # A grain that is smaller than a cell still gets the one at its centre.
    column, row = (centres[cells == 0] // step).astype(int).T % counts[:, None]
    grain[row * counts[0] + column] = np.flatnonzero(cells == 0)
    return Drawing(grain.reshape(counts[::-1]), step)


def _trial_material(phase: Phase, trial: TrialMaterial) -> Material:
    """Return a metal of the phase's lattice with the trial's ratios of strength. Any other phase is a hard fcc one."""
    names = ["Ti" if hexagonal_kind(phase) == "titanium" else "Mg", "austenite", "ferrite"]
    base = next((from_library(name) for name in names if fits(from_library(name), phase)), None)
    ratios = {"slip_111": 1.0 if base else 5.0}
    if base and base.lattice == "bcc":
        ratios = {"slip_110": 1.0, "slip_112": 1.0}
    elif base and base.lattice == "hcp":
        easy, hard, pyramid = ("prismatic", "basal", "ca1") if base.name == "Ti" else ("basal", "prismatic", "ca2")
        ratios = {easy: 1, hard: trial.other_slip_crss, f"pyramidal_{pyramid}": trial.pyramidal_ca_crss}
        ratios["twin_1012"] = trial.twin_crss
    base = base or from_library("austenite")
    easiest = base.elastic_GPa.C44  # a thousandth of that stiffness, in MPa
    families = {
        name: {"crss_MPa": easiest * ratio, "hardening_MPa": 10 * easiest, "rate_exponent": 10}
        for name, ratio in ratios.items()
    }
    return base.with_changes(families=families, latent_ratio=1)


def section_features(loaded: Loaded) -> Features:
    """Return each grain's response in each trial material. All are zero where no section can be drawn."""
    microstructure, weight = loaded.microstructure, loaded.weight
    features = {f"section_{material}_{name}": np.zeros(len(weight)) for material in _MATERIALS for name in _NAMES}
    if (drawing := redraw(microstructure)) is None:
        return features
    grain, to_specimen = drawing.grain.ravel(), microstructure.frame.map_to_specimen
    in_map = rotations.multiply(rotations.from_matrix(to_specimen.T), microstructure.orientations)
    factors = (loaded.diameter / (weight @ loaded.diameter)) ** _SIZE_HARDENING
    (rows, columns), (width, height) = drawing.grain.shape, drawing.step
    shape, step = (1, rows, columns), (width, height, 1.0)
    cells = Cells(shape, step, in_map[grain], microstructure.phase_numbers[grain], None, factors.clip(0.5, 2)[grain])
    loading = parse_loading(
        f"{' '.join(map(str, loaded.load.axis.round(9)))} {'compression' * (loaded.load.sense < 0)}"
    )
    in_grid, members = loading._replace(axes=to_specimen.T @ loading.axes), np.bincount(grain, minlength=len(weight))

    def relative(of_cells: Array) -> Array:
        means = np.where(members, np.bincount(grain, of_cells, len(weight)) / np.maximum(members, 1), of_cells.mean())
        return np.asarray(means / (weight @ means))

    for name in _MATERIALS:
        materials = {n: _trial_material(phase, TRIAL_MATERIALS[name]) for n, phase in enumerate(microstructure.phases)}
        response, grid = run_test(cells, materials, loading, grid_to_specimen=to_specimen)
        strain, stress = (principal_values(field[:, : grid.count].T, in_grid) for field in (grid.strain, grid.stress))
        stretch, bears = relative(strain[:, 0]), relative(stress[:, 0])
        share = np.clip(0.5 if response.width_share is None else response.width_share, 0.03, 0.97)
        found = {
            "stretch": stretch,
            "log_stretch_scatter": loaded.logarithm_of_mean((stretch - 1) ** 2, 1e-3),
            "log_stress": np.log(response.stress_MPa[-1]) + bears - 1,
            "log_r_value": np.full(len(weight), np.log(share / (1 - share))),
            "log_yield": np.log(response.yield_MPa or response.stress_MPa[-1]) + bears - 1,
        }
        features |= {f"section_{name}_{key}": values for key, values in found.items()}
    return features
