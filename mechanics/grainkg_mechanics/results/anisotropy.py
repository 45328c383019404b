"""Many tests of one aggregate: against the angle in the sheet, and round the yield locus."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import numpy as np
import pandas as pd

from grainkg_kg._runtime.workers import LOCAL_WORKERS
from grainkg_kg.errors import GrainKGError
from grainkg_mechanics.materials.material import Material
from grainkg_mechanics.results.response import MOST_STRAIN, OFFSET, principal_values, run_test, smooth_value_at
from grainkg_mechanics.solver.grid import Cells
from grainkg_mechanics.solver.loading import deform
from grainkg_mechanics.specimens.loads import Loading, in_plane, parse_loading

ANGLES_DEG = (0, 15, 30, 45, 60, 75, 90)
LOCUS_POINTS = 40

_Result = TypeVar("_Result")


def _each(work: Callable[[Loading], _Result], loadings: Sequence[Loading], threads: int) -> list[_Result]:
    return list(LOCAL_WORKERS.map(work, loadings, min(threads, os.cpu_count() or 1)))


def by_angle(
    cells: Cells, materials: Mapping[int, Material], sense: float, strain: float, rate: float, threads: int
) -> pd.DataFrame:
    """Return a row of properties for each angle from RD towards TD. The cells are in specimen axes."""
    mode = "tension" if sense > 0 else "compression"
    loadings = [parse_loading(f"{angle} {mode}") for angle in ANGLES_DEG]
    rows = _each(lambda loading: run_test(cells, materials, loading, strain, rate)[0].properties(), loadings, threads)
    return pd.DataFrame(rows, pd.Index(ANGLES_DEG, name="angle_deg"), dtype=float).reset_index().assign(mode=mode)


def yield_locus(cells: Cells, materials: Mapping[int, Material], rate: float, threads: int) -> pd.DataFrame:
    """Return the true stresses along RD and TD at which the plastic work is that of tension along RD at 0.2%."""

    def path(loading: Loading, strain: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the stress, the plastic strain that does work with it, and that work."""
        size = loading.stresses @ loading.stresses
        history, _ = deform(cells, materials, loading.stress_direction, strain / size, rate / size)
        stress = principal_values(history.stress, loading) @ loading.stresses / size
        total = principal_values(history.strain, loading) @ loading.stresses
        plastic = total - stress * total[0] / stress[0]
        return stress, plastic, np.r_[0, np.cumsum(np.diff(plastic) * (stress[1:] + stress[:-1]) / 2)]

    _, plastic, work = path(in_plane(1, 0), MOST_STRAIN)
    if (wanted := smooth_value_at(OFFSET, plastic, work)) is None:
        raise GrainKGError(f"it does not yield along RD within a strain of {MOST_STRAIN:g}, so it has no yield locus")

    def point(loading: Loading) -> list[float]:
        for strain in (0.015, MOST_STRAIN):
            stress, _, work = path(loading, strain)
            if reached := smooth_value_at(wanted, work, stress):
                return list(reached * loading.stresses[:2])
        return [np.nan, np.nan]

    turns = 2 * np.pi * np.arange(LOCUS_POINTS) / LOCUS_POINTS
    loadings = [in_plane(round(np.cos(turn), 12), round(np.sin(turn), 12)) for turn in turns]
    return pd.DataFrame(_each(point, loadings, threads), columns=["stress_rd_MPa", "stress_td_MPa"])
