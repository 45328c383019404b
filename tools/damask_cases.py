"""Simulated polycrystals that both solvers deform, and how their results are compared.

`python -m tools.damask_cases DAMASK_GRID` runs the small ones in DAMASK, and stores the results for the tests.
"""

import resource
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from grainkg_mechanics.handover.damask import load_case, write_input
from grainkg_mechanics.materials.material import Material
from grainkg_mechanics.materials.toml_files import from_library
from grainkg_mechanics.results.response import run_test
from grainkg_mechanics.solver.grid import Cells
from grainkg_mechanics.solver.tensors import mandel
from grainkg_mechanics.specimens.loads import parse_loading
from tools import damask_runs

REFERENCES = Path(__file__).parents[1] / "tests" / "mechanics" / "damask_results.npz"
RATE = 1e-3


def _wrought_magnesium() -> Material:
    """Return the demo's material. With the library's, DAMASK cuts its steps back on a large grid, and so looks slow."""
    strengths = {"basal": (20, 60), "prismatic": (80, 160), "pyramidal_ca2": (110, 220)}
    families = {
        name: {"crss_MPa": s, "saturation_MPa": top, "hardening_MPa": 500} for name, (s, top) in strengths.items()
    }
    families["twin_1012"] = {"crss_MPa": 45, "hardening_MPa": 50, "cross_hardening_MPa": 150, "slip_exponent": 1}
    return from_library("Mg").with_changes(
        families={name: law | {"rate_exponent": 10} for name, law in families.items()}
    )


class Case(NamedTuple):
    """A periodic tessellation, with a basal texture if its metal is magnesium and a random one otherwise."""

    metals: tuple[str, ...]
    load: str
    shape: tuple[int, int, int]
    grains: int
    strain: float = 0.02

    @property
    def materials(self) -> dict[int, Material]:
        materials = [_wrought_magnesium() if name == "wrought Mg" else from_library(name) for name in self.metals]
        # Collinear slip hardens most in Kubin's coefficients, which DAMASK's own nickel has.
        kubin = {"slip_by_slip": [1, 1, 5.123, 0.574, 1.123, 1.123, 1]}
        return {n: m.with_changes(interactions=kubin) if m.name == "Ni" else m for n, m in enumerate(materials)}

    @property
    def cells(self) -> Cells:
        rng, size = np.random.RandomState(self.grains), np.array(self.shape, float)  # whose stream never changes
        centres = KDTree(rng.random_sample((self.grains, 3)) * size, boxsize=size)
        grain = centres.query(np.indices(self.shape).reshape(3, -1).T + 0.5)[1]
        turns = Rotation.from_quat(rng.normal(size=(self.grains, 4)))
        if self.metals[0] in ("Mg", "AZ31", "wrought Mg"):
            tilts = Rotation.from_rotvec(rng.normal(0, [16, 20, 0], (self.grains, 3)), degrees=True)
            turns = tilts * Rotation.from_euler("z", rng.uniform(0, 2 * np.pi, (self.grains, 1)))
        return Cells(self.shape, (1, 1, 1), turns.as_quat(scalar_first=True)[grain], grain % len(self.metals))


SMALL = {
    "Mg in tension, 2D": Case(("AZ31",), "RD", (1, 32, 32), 40),
    "Mg in compression, 2D": Case(("Mg",), "TD compression", (1, 32, 32), 41),
    "Mg in tension, 3D": Case(("Mg",), "RD", (10, 10, 10), 30),
    "Mg in compression, 3D": Case(("AZ31",), "RD compression", (10, 10, 10), 31),
    "Mg compressed along c, 3D": Case(("Mg",), "ND compression", (10, 10, 10), 32),
    "fcc at 30°, 2D": Case(("Ni",), "30", (1, 27, 32), 42),
    "fcc, 3D": Case(("Al",), "RD", (10, 10, 10), 33),
    "bcc, 2D": Case(("ferrite",), "RD", (1, 32, 32), 43),
    "bcc, 3D": Case(("ferrite",), "1 1 1 compression", (9, 10, 11), 34),
    "bcc with fcc, 2D": Case(("ferrite", "austenite"), "TD", (1, 32, 32), 44),
    "Zr, 3D": Case(("Zr",), "RD compression", (10, 10, 10), 35),
    "Mg to 5%, 2D": Case(("Mg",), "RD", (1, 32, 32), 45, 0.05),
    "Ti to 5%, 3D": Case(("Ti",), "RD compression", (10, 10, 10), 36, 0.05),
}


class Reference(NamedTuple):
    """DAMASK's mean strains along the test's three axes and its stress, step by step, and each cell's last strain."""

    strains: np.ndarray
    stress_MPa: np.ndarray
    cell_strain: np.ndarray


def run_damask(case: Case, program: Path) -> tuple[Reference, float]:
    """Return DAMASK's result, and the CPU seconds that it took."""
    loading, before = parse_loading(case.load), resource.getrusage(resource.RUSAGE_CHILDREN)
    with TemporaryDirectory() as scratch:
        write_input(Path(scratch), case.cells, case.materials, load_case(loading, case.materials, case.strain, RATE))
        results = damask_runs.run(program, Path(scratch))
        gradient, stress = (damask_runs.read_tensors(results, name)[1:] for name in "FP")
    after, axes = resource.getrusage(resource.RUSAGE_CHILDREN), loading.axes
    strains = np.einsum("ia,scij,ja->sca", axes, gradient, axes) - 1
    stress_MPa = loading.sense * axes[:, 0] @ stress.mean(axis=1) @ axes[:, 0] / 1e6
    reference = Reference(loading.sense * strains.mean(axis=1), stress_MPa, loading.sense * strains[-1, :, 0])
    return reference, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


class Agreement(NamedTuple):
    """Our yield's relative error, the curve's largest, the error in r / (1 + r), and the cells' correlation."""

    yield_error: float
    curve_error: float
    width_share_error: float
    correlation: float


def compare(case: Case, reference: Reference) -> Agreement:
    """Solve the case, and hold it against DAMASK's result."""
    loading, (strains, stress, cell_strain) = parse_loading(case.load), reference
    response, grid = run_test(case.cells, case.materials, loading, case.strain, RATE)
    plastic = strains - np.outer(stress, strains[0] / stress[0])
    flowing = plastic[:, 0] > 2e-5
    their_yield = PchipInterpolator(plastic[flowing, 0], stress[flowing])(0.002)
    curve = PchipInterpolator(response.strain, response.stress_MPa)(strains[:, 0])
    width_share = np.nan if response.width_share is None else response.width_share
    ours = mandel(loading.stress_direction) @ grid.strain[:, : grid.count]
    return Agreement(
        float(response.yield_MPa / their_yield - 1),
        float(np.abs(curve / stress - 1).max()),
        float(width_share - plastic[-1, 1] / plastic[-1, 1:].sum()),
        float(np.corrcoef(ours, cell_strain)[0, 1]),
    )


if __name__ == "__main__":
    arrays = {}
    for name, small in SMALL.items():
        result, seconds = run_damask(small, Path(sys.argv[1]))
        arrays |= {f"{name}/{part}": values.astype(np.float32) for part, values in result._asdict().items()}
        print(name, f"{seconds:.0f} s", np.round(compare(small, result), 4), flush=True)
        np.savez_compressed(REFERENCES, **arrays)
