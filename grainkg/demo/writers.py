"""Simulated magnesium maps as vendors' files. `grain` indexes `euler_deg`, whose crystal frame is x ∥ a."""

from pathlib import Path

import numpy as np

from grainkg_kg._runtime.arrays import Array

CTF_HEADER = """\
Channel Text File
Prj\tSimulated magnesium
JobMode\tGrid
XCells\t{columns}
YCells\t{rows}
XStep\t{step}
YStep\t{step}
Phases\t1
3.2094;3.2094;5.2108\t90;90;120\tMagnesium\t9\t194
Phase\tX\tY\tBands\tError\tEuler1\tEuler2\tEuler3\tMAD\tBC\tBS
"""
_ANG_HEADER = """\
# Phase 1
# MaterialName Magnesium
# Info Simulated
# Symmetry 62
# LatticeConstants 3.2094 3.2094 5.2108 90.000 90.000 120.000
# GRID: SqrGrid
# XSTEP: {step}
# YSTEP: {step}
# NCOLS_ODD: {columns}
# NCOLS_EVEN: {columns}
# NROWS: {rows}
"""


def write_ctf(path: Path, grain: Array, euler_deg: Array, step: float) -> None:
    """Write an Oxford map. `grain` has the shape (rows, columns), and `step` is in µm."""
    oxford = (euler_deg + np.array([0, 0, 30])) % 360  # x ∥ a*
    angles = ["\t".join(f"{angle:.3f}" for angle in euler) for euler in oxford]
    lines = (f"1\t{x}\t{y}\t8\t0\t{angles[label]}\t0.3\t160\t200\n" for x, y, label in _points(grain, step))
    path.write_text(
        CTF_HEADER.format(rows=len(grain), columns=len(grain[0]), step=step) + "".join(lines), encoding="utf-8"
    )


def write_ang(path: Path, grain: Array, euler_deg: Array, step: float) -> None:
    """Write an EDAX map. `grain` has the shape (rows, columns), and `step` is in µm."""
    angles = [" ".join(f"{angle:.5f}" for angle in euler) for euler in np.radians(euler_deg)]
    lines = (f"{angles[label]} {x} {y} 160.0 0.9 1\n" for x, y, label in _points(grain, step))
    path.write_text(
        _ANG_HEADER.format(rows=len(grain), columns=len(grain[0]), step=step) + "".join(lines), encoding="utf-8"
    )


def _points(grain: Array, step: float) -> list[tuple[str, str, int]]:
    """Return each point's x and y as text, with its grain."""
    ticks = [f"{index * step:.4f}" for index in range(max(grain.shape))]
    return [(ticks[x], ticks[y], label) for y, row in enumerate(grain.tolist()) for x, label in enumerate(row)]
