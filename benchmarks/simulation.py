"""The solver beside DAMASK's, on one core: the same simulated grids, materials and tests, to 2% strain.

    python -m benchmarks.simulation DAMASK_GRID

tools/damask_runs.py says how to install DAMASK, which takes about a quarter of an hour here. With no argument, only the
growth of time and memory with the points is measured.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import grainkg
from benchmarks import simulated
from grainkg_mechanics.results.response import run_test
from grainkg_mechanics.specimens.loads import parse_loading
from tools.damask_cases import Case, compare, run_damask

TESTS = [("wrought Mg", "RD"), ("wrought Mg", "RD compression"), ("Al", "RD"), ("ferrite", "RD")]
GRIDS = {"16×16×16": ((16, 16, 16), 100), "128×128": ((1, 128, 128), 200)}


def our_seconds(case: Case) -> float:
    """Return the CPU time of a whole test, from the cells to the curve."""
    cells, materials, start = case.cells, case.materials, time.process_time()
    run_test(cells, materials, parse_loading(case.load))
    return time.process_time() - start


def beside_damask(program: Path) -> None:
    for grid, (shape, grains) in GRIDS.items():
        for metal, load in TESTS:
            reference, theirs = run_damask(case := Case((metal,), load, shape, grains), program)
            agreement = compare(case, reference)
            ours = sorted(our_seconds(case) for _ in range(3))[1]
            print(
                f"{grid:9} {metal:10} {load:15} DAMASK {theirs:6.1f} s, ours {ours:.3f} s, ratio {theirs / ours:4.0f}; "
                f"yield {agreement.yield_error:+.1%}, curve {agreement.curve_error:.1%}, "
                f"r/(1+r) {agreement.width_share_error:+.3f}, cells' r {agreement.correlation:.4f}",
                flush=True,
            )


def whole_map(path: Path) -> str:
    """Simulate a map as a user would, with its buffer and all the cores."""
    microstructure = grainkg.reconstruct(grainkg.read_map(path))
    grainkg.simulate(microstructure, "AZ31", coarsen=20)  # which loads the compiled code
    wall, cpu = time.perf_counter(), time.process_time()
    grainkg.simulate(microstructure, "AZ31")
    wall, cpu, peak = time.perf_counter() - wall, time.process_time() - cpu, resource.getrusage(resource.RUSAGE_SELF)
    return f"{wall:.1f} s, {cpu:.1f} CPU s, {peak.ru_maxrss / 1024:,.0f} MB"


def growth() -> None:
    with TemporaryDirectory() as scratch:
        for side in (250, 500, 1000):
            simulated.write_map(path := Path(scratch) / "map.ctf", side, side**2 // 100)
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                print(f"{side**2:9,} points: {process.submit(whole_map, path).result()}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        beside_damask(Path(sys.argv[1]))
    else:
        growth()
