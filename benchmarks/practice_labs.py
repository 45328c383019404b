"""Simulated labs whose strengths are known: three magnesium alloys, each with two tested anneals and three others.

The truth differs from grainkg's library in its slip families, rate sensitivity and hardening law. It is solved on a 3D
volume that shares only its distribution of orientations with the maps.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import grainkg
from grainkg_mechanics.handover.damask import load_case, write_input
from grainkg_mechanics.results.response import run_test
from grainkg_mechanics.solver.grid import Cells
from grainkg_mechanics.specimens.loads import parse_loading
from tools import damask_runs

ANGLES, FIELDS, GRAINS_IN_A_FIELD, TESTED, ANNEALS = (0, 45, 90), 3, 300, 2, 5
YIELD_SCATTER, R_SCATTER = 0.015, 0.05
FRICTION_MPA = {"basal": 12, "prismatic": 55, "pyramidal_ca2": 85, "twin_1012": 25}
HALL_PETCH = {"basal": 50, "prismatic": 80, "pyramidal_ca2": 90, "twin_1012": 90}  # MPa √µm


class Anneal(NamedTuple):
    """A grain size, and a basal texture with its poles' split towards TD and their scatter about RD and TD."""

    diameter_um: float
    split_deg: float
    scatter_deg: np.ndarray

    def orientations(self, count: int, rng: np.random.Generator) -> Rotation:
        tilt = rng.normal(0, [*self.scatter_deg, 0], (count, 3))
        tilt[:, 0] += rng.choice([-1, 1], count) * self.split_deg
        return Rotation.from_rotvec(tilt, degrees=True) * Rotation.from_euler("z", rng.uniform(0, 7, (count, 1)))


def true_material(friction: dict[str, float], diameter_um: float) -> grainkg.Material:
    families = {}
    for name, stress in friction.items():
        crss = stress + HALL_PETCH[name] / diameter_um**0.5
        hardening = {"hardening_MPa": 60} if "twin" in name else {"hardening_MPa": 600, "saturation_MPa": 2.4 * crss}
        families[name] = {"crss_MPa": crss, "rate_exponent": 10} | hardening
    return grainkg.read_material("Mg").with_changes(families=families, latent_ratio=1.2)


def true_test(cells: Cells, material: grainkg.Material, angle: int, damask: Path | None) -> tuple[float, float]:
    """Return the yield and the r-value, by DAMASK or else by our own solver."""
    loading = parse_loading(angle)
    if damask is None:
        response = run_test(cells, {0: material}, loading)[0]
        return response.yield_MPa, response.r_value
    with TemporaryDirectory() as scratch:
        write_input(Path(scratch), cells, {0: material}, load_case(loading, {0: material}, 0.02, 1e-3))
        results = damask_runs.run(damask, Path(scratch))
        gradient, stress = (damask_runs.read_tensors(results, name)[1:].mean(axis=1) for name in "FP")
    strains = np.einsum("ia,sij,ja->sa", loading.axes, gradient, loading.axes) - 1
    stress = loading.axes[:, 0] @ stress @ loading.axes[:, 0] / 1e6
    plastic = strains - np.outer(stress, strains[0] / stress[0])
    return float(np.interp(0.002, plastic[:, 0], stress)), float(plastic[-1, 1] / plastic[-1, 2])


def _volume(anneal: Anneal, side: int, rng: np.random.Generator) -> Cells:
    grain = KDTree(rng.random((1000, 3)) * side, boxsize=side).query(np.indices((side,) * 3).reshape(3, -1).T + 0.5)[1]
    quaternions = anneal.orientations(1000, rng).as_quat(scalar_first=True)
    return Cells((side,) * 3, (1, 1, 1), quaternions[grain], np.zeros(side**3, int))


def _write_field(path: Path, anneal: Anneal, rng: np.random.Generator, side: int = 110) -> None:
    step = anneal.diameter_um * np.sqrt(np.pi / 4 * GRAINS_IN_A_FIELD) / side
    y, x = np.indices((side, side)).reshape(2, -1)
    grain = KDTree(rng.random((GRAINS_IN_A_FIELD, 2)) * side).query(np.c_[x, y])[1]
    euler = anneal.orientations(GRAINS_IN_A_FIELD, rng).as_euler("ZXZ")[grain] % (2 * np.pi)
    header = "# Phase 1\n# MaterialName Magnesium\n# Symmetry 62\n# LatticeConstants 3.209 3.209 5.211 90 90 120"
    path.parent.mkdir(parents=True, exist_ok=True)
    ones = np.ones(len(x))
    np.savetxt(path, np.c_[euler, x * step, y * step, 100 * ones, ones, ones], "%.5g", header=header, comments="")


def write_lab(folder: Path, seed: int, damask: Path | None = None) -> None:
    """Write `tested/` with `tested.csv`, `others/` with `others.csv`, and `truth.csv` for all the conditions."""
    rng, rows = np.random.default_rng(seed), []
    for alloy in "ABC":
        friction = {name: stress * rng.lognormal(0, 0.3) for name, stress in FRICTION_MPA.items()}
        split = rng.uniform(0, 30)
        for number in range(ANNEALS):
            anneal = Anneal(rng.uniform(2.2, 5.5) ** 2, abs(split + rng.normal(0, 8)), rng.uniform(11, 22, 2))
            material, cells = true_material(friction, anneal.diameter_um), _volume(anneal, 12 if damask else 20, rng)
            about = {"alloy": alloy, "condition": f"{alloy}{number}", "part": "tested" if number < TESTED else "others"}
            about |= {name: family.crss_MPa for name, family in material.families.items()}
            tests = {angle: true_test(cells, material, angle, damask) for angle in ANGLES}
            measured = {angle: rng.normal(1, [YIELD_SCATTER, R_SCATTER]) * true for angle, true in tests.items()}
            for field in range(FIELDS):
                _write_field(folder / about["part"] / f"{about['condition']}_{field}.ang", anneal, rng)
                for angle in ANGLES:
                    row = {"sample": f"{about['condition']}_{field}", "direction": angle}
                    row |= dict(zip(["true_yield_MPa", "true_r_value"], tests[angle], strict=True))
                    rows.append(
                        about | row | dict(zip(["yield_MPa", "r_value"], measured[angle].round(3), strict=True))
                    )
    table, names = pd.DataFrame(rows), ["sample", "condition", "alloy"]
    table.query("part == 'tested'")[[*names, "direction", "yield_MPa", "r_value"]].to_csv(
        folder / "tested.csv", index=False
    )
    table.query("part == 'others'")[names].drop_duplicates().to_csv(folder / "others.csv", index=False)
    table.drop(columns="sample").drop_duplicates().to_csv(folder / "truth.csv", index=False)
