"""A small lab to practise on: simulated Oxford maps of six conditions, and a workbook as people keep one.

The maps have twins, deformed grains, unindexed points and wild spikes. Twinning is as likely in a small grain as in a
large one. The test results are invented, of the size usual for these alloys; they do not follow from the maps.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import openpyxl
import pandas as pd
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from grainkg.demo.formability import simulated_table
from grainkg.demo.writers import CTF_HEADER

COLUMNS, ROWS, FIELDS = 260, 200, 5
C_OVER_A = 5.2108 / 3.2094
MAP_TO_EULER = Rotation.from_euler("y", 180, degrees=True)  # Oxford's usual frame, `-x y`


class Condition(NamedTuple):
    """What is true of one alloy and anneal. The shares are of its grains, and the triples are at 0°, 45° and 90°."""

    diameter_um: float
    split_to_td_deg: float
    twinned_share: float
    deformed_share: float
    yield_MPa: tuple[float, float, float]
    r_value: tuple[float, float, float]
    erichsen_mm: float


CONDITIONS = {
    ("AZ31", 350): Condition(8, 0, 0.15, 0, (172, 184, 196), (2.1, 2.5, 3.0), 3.4),
    ("AZ31", 450): Condition(16, 0, 0.35, 0, (148, 157, 168), (2.3, 2.8, 3.3), 3.9),
    ("ZE10", 350): Condition(7.5, 28, 0.03, 0.3, (178, 142, 126), (0.9, 1.2, 0.9), 6.6),
    ("ZE10", 450): Condition(14, 36, 0.08, 0, (128, 102, 88), (0.8, 1.1, 0.8), 8.4),
    ("ZX10", 350): Condition(9, 25, 0.05, 0.12, (152, 127, 112), (1.0, 1.2, 0.9), 6.9),
    ("ZX10", 450): Condition(19, 32, 0.12, 0, (112, 93, 81), (0.9, 1.0, 0.8), 7.6),
}
# The elements are Al, Zn, Mn, Ce and Ca.
WT_PCT = {
    "AZ31": (3, 0.9, 0.3, None, None),
    "ZE10": (None, 1.3, None, 0.2, None),
    "ZX10": (None, 0.95, None, None, 0.2),
}


def _write_map(path: Path, condition: Condition, step: float, rng: np.random.Generator) -> dict[str, float]:
    """Write one .ctf, and return what is true of it."""
    size = np.array([COLUMNS, ROWS]) * step
    count = int(size.prod() / (np.pi * condition.diameter_um**2 / 4))
    centres, weights = rng.random((count, 2)) * size, rng.lognormal(0, 0.25, count)
    xy = np.indices((ROWS, COLUMNS)).reshape(2, -1).T[:, ::-1] * step
    distance, nearest = KDTree(centres).query(xy, k=8)
    grain = nearest[np.arange(len(xy)), (distance / weights[nearest]).argmin(1)]
    offset = xy - centres[grain]

    to_td = rng.choice([-1, 1], count) * condition.split_to_td_deg + rng.normal(0, 12, count)
    tilt = np.column_stack([-to_td, rng.normal(0, 16, count), np.zeros(count)])
    parents = Rotation.from_rotvec(tilt, degrees=True) * Rotation.from_euler("z", rng.uniform(0, 2 * np.pi, (count, 1)))

    deformed = rng.random(count) < condition.deformed_share
    twinned = (rng.random(count) < condition.twinned_share) & ~deformed
    angle = np.arctan(C_OVER_A / np.sqrt(3))  # of {10-12} from the basal plane; Oxford's crystal x is a*
    variants = Rotation.from_euler("z", rng.integers(0, 6, (count, 1)) * np.pi / 3)
    twin_normal = variants.apply([np.sin(angle), 0, np.cos(angle)])
    trace_normal = parents.apply(twin_normal)[:, :2]
    trace_normal /= np.linalg.norm(trace_normal, axis=1, keepdims=True)
    half_width = max(1.3 * step, 0.12 * condition.diameter_um)
    in_twin = twinned[grain] & (abs((offset * trace_normal[grain]).sum(1)) < half_width)
    twins = parents * Rotation.from_rotvec(twin_normal * np.pi)
    points = Rotation.from_quat(np.where(in_twin[:, None], twins.as_quat()[grain], parents.as_quat()[grain]))

    bend_axis = Rotation.random(count, rng).apply([1, 0, 0])[grain]
    bend_deg = 14 * offset[:, 0] / condition.diameter_um * deformed[grain]
    noise_deg = rng.normal(0, 0.2, (len(xy), 3))
    points = Rotation.from_rotvec(bend_axis * bend_deg[:, None] + noise_deg, degrees=True) * points
    euler = (MAP_TO_EULER * points).as_euler("ZXZ", degrees=True) % 360

    grid = grain.reshape(ROWS, COLUMNS)
    on_boundary = ((grid != np.roll(grid, 1, 0)) | (grid != np.roll(grid, 1, 1))).ravel()
    indexed = rng.random(len(xy)) > 0.02 + 0.18 * on_boundary + 0.1 * deformed[grain]
    spikes = rng.random(len(xy)) < 0.004
    euler[spikes] = Rotation.random(spikes.sum(), rng).as_euler("ZXZ", degrees=True) % 360
    contrast = 170 - 60 * on_boundary - 40 * deformed[grain] + rng.normal(0, 8, len(xy))
    table = pd.DataFrame(
        {
            "Phase": np.where(indexed, 1, 0),
            "X": xy[:, 0],
            "Y": xy[:, 1],
            "Bands": np.where(indexed, 9, 0),
            "Error": np.where(indexed, 0, 3),
            **{f"Euler{axis + 1}": np.where(indexed, euler[:, axis], 0) for axis in range(3)},
            "MAD": np.where(indexed, rng.gamma(9, 0.055, len(xy)), 0),
            "BC": contrast.astype(int),
            "BS": 200,
        }
    )
    text = table.to_csv(sep="\t", header=False, index=False, float_format="%.3f", lineterminator="\n")
    path.write_text(CTF_HEADER.format(columns=COLUMNS, rows=ROWS, step=step) + text, newline="", encoding="utf-8")

    areas = np.bincount(grain)
    diameters = 2 * step * np.sqrt(areas[areas >= 5] / np.pi)
    return {
        "parents": len(diameters),
        "parent_diameter_mean_um": diameters.mean(),
        "twin_area_share": in_twin.mean(),
        "recrystallised_share": 1 - deformed[grain].mean(),
    }


def _write_workbook(path: Path, rng: np.random.Generator, fields: int) -> None:
    book = openpyxl.Workbook()
    book.remove(book.worksheets[0])
    tensile = book.create_sheet("Tensile")
    tensile.append(["Simulated Mg sheet tensile tests, 1e-3 /s"])
    tensile.append([])
    tensile.append(
        ["Alloy", "Anneal", "Direction", "Specimen", "Rp0.2 (MPa)", "UTS (MPa)", "A (%)", "r-value", "Comment"]
    )
    erichsen, composition, ebsd = (book.create_sheet(name) for name in ("Erichsen", "Composition", "EBSD"))
    erichsen.append(["Alloy", "Anneal", "thickness (mm)", "IE 1 (mm)", "IE 2 (mm)", "IE 3 (mm)"])
    composition.append(["Alloy", "Al (wt%)", "Zn (wt%)", "Mn (wt%)", "Ce (wt%)", "Ca (wt%)", "Mg"])
    ebsd.append(["File", "Alloy", "Anneal"])
    for alloy, amounts in WT_PCT.items():
        composition.append([alloy, *amounts, "bal."])
    for (alloy, celsius), condition in CONDITIONS.items():
        anneal, top = f"{celsius}°C/1h", tensile.max_row + 1
        for direction, strength, r in zip(("0°", "45°", "90°"), condition.yield_MPa, condition.r_value, strict=True):
            for specimen in (1, 2, 3):
                results = rng.normal([strength, strength / 2 + 165, 28 - 2 * r, r], [3, 3, 1.5, 0.08]).round(1).tolist()
                comment = None
                if (alloy, celsius, direction, specimen) == ("ZE10", 350, "45°", 2):
                    results[2], comment = 6.1, "broke at grip, exclude"
                tensile.append([alloy, anneal, direction if specimen == 1 else None, specimen, *results, comment])
        for column in (1, 2):
            tensile.merge_cells(start_row=top, end_row=top + 8, start_column=column, end_column=column)
        erichsen.append([alloy, anneal, 1.0, *rng.normal(condition.erichsen_mm, 0.12, 3).round(1).tolist()])
        for field in range(1, fields + 1):
            ebsd.append([f"{alloy}_{celsius}C_1h Site {field}.ctf", alloy, anneal])
    book.save(path)


def write_lab(out: Path, seed: int = 0, fields: int = FIELDS) -> pd.DataFrame:
    """Write `maps/`, `tests.xlsx`, `new_map.ctf` and two tables of alloys. Return what is true of each in `maps/`."""
    rng, truth = np.random.default_rng(seed), {}
    (out / "maps").mkdir(parents=True, exist_ok=True)
    for (alloy, celsius), condition in CONDITIONS.items():
        for field in range(1, fields + 1):
            name, step = f"{alloy}_{celsius}C_1h Site {field}", 0.75 if celsius == 350 else 1.5
            truth[name] = _write_map(out / "maps" / f"{name}.ctf", condition, step, rng)
    _write_workbook(out / "tests.xlsx", rng, fields)
    _write_map(out / "new_map.ctf", CONDITIONS["ZE10", 450]._replace(diameter_um=11), 1.0, rng)
    alloys = simulated_table()
    alloys[:-3].to_csv(out / "alloys.csv", index=False)
    alloys[-3:].to_csv(out / "new_alloys.csv", index=False)
    return pd.DataFrame.from_dict(truth, orient="index")
