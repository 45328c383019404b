"""Simulated maps and sheets whose truth is known."""

from types import SimpleNamespace

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import grainkg
from grainkg.demo.writers import write_ang, write_ctf
from grainkg_kg.crystal.phase import parse_phase
from grainkg_kg.ebsd.grid import Grid
from grainkg_kg.ebsd.map import map_on_grid

MG = parse_phase("Mg")


def voronoi(seed, grains=12, side=32):
    """Return the grain at each point, and each grain's Bunge angles in degrees."""
    random = np.random.default_rng(seed)
    _, grain = KDTree(random.random((grains, 2)) * side).query(np.indices((side, side)).reshape(2, -1).T)
    return grain.reshape(side, side), Rotation.random(grains, random).as_euler("ZXZ", degrees=True) % 360


def map_file(path, seed=0, step=1.0, **sizes):
    """Write a simulated map as .ang or .ctf, and return its path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    (write_ang if path.suffix.lower() == ".ang" else write_ctf)(path, *voronoi(seed, **sizes), step)
    return path


def ebsd(grain, euler_deg, step=1.0, phase=MG, **grid):
    """Make a map in memory. A negative `grain` is unindexed."""
    grain = np.asarray(grain)
    shape = (1,) * (3 - grain.ndim) + grain.shape
    steps = step if isinstance(step, tuple) else (step,) * 3
    euler = np.radians(np.asarray(euler_deg, float))[grain.ravel()]
    return map_on_grid(Grid(shape, steps, **grid), {1: phase}, np.where(grain.ravel() < 0, -1, 1), euler, {})


def microstructure(seed=0, step=1.0, recipe=None, **sizes):
    """Return the grains of a simulated map, without the map."""
    return grainkg.reconstruct(ebsd(*voronoi(seed, **sizes), step), recipe).without_map()


def twinned(seed=0, grains=60, side=160, share=0.6, half_width=2.0, scatter_deg=None):
    """Simulate grains with a {10-12} lamella along its trace, in the frame `x y`.

    Returns each point's part, the parts' Bunge angles, and each point's parent and whether it is in a twin.
    """
    random = np.random.default_rng(seed)
    centres, points = random.random((grains, 2)) * side, np.indices((side, side)).reshape(2, -1).T[:, ::-1]
    parent = KDTree(centres).query(points)[1]
    orientations = Rotation.random(grains, random)
    if scatter_deg:
        tilts = Rotation.from_rotvec(random.normal(0, scatter_deg, (grains, 3)) * [1, 1, 0], degrees=True)
        orientations = tilts * Rotation.from_euler("z", random.uniform(0, 7, (grains, 1)))
    planes = Rotation.from_euler("z", random.integers(6, size=(grains, 1)) * np.pi / 3).apply(MG.normal([1, 0, -1, 2]))
    across = orientations.apply(planes)[:, :2]
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    middles = np.array([np.bincount(parent, points[:, axis]) / np.bincount(parent) for axis in (0, 1)]).T
    in_band = np.abs(np.sum((points - middles[parent]) * across[parent], axis=1)) < half_width
    in_twin = (random.random(grains) < share)[parent] & in_band
    euler = Rotation.concatenate([orientations, orientations * Rotation.from_rotvec(planes * np.pi)]).as_euler(
        "ZXZ", degrees=True
    )
    return (parent + grains * in_twin).reshape(side, side), euler % 360, parent, in_twin


def lab(folder, conditions=3, maps=2):
    """Write maps and their sheet. Yield follows Hall-Petch in the step size, which sets the grain size."""
    rows = ["sample,condition,alloy,Mg (wt%),Zn (wt%),anneal temperature (°C),yield_MPa,elongation_pct"]
    for c in range(conditions):
        step = round(0.6 + 3.0 * c / (conditions - 1), 2)
        for m in range(maps):
            map_file(folder / "maps" / f"c{c}_{m}.{'ang' if m % 2 else 'ctf'}", 10 * c + m, step)
            rows.append(
                f"c{c}_{m},C{c},Z{1 + c % 2},Bal.,{1 + c % 2},{250 + 50 * c},{60 + 100 / step**0.5:.1f},{10 + c}"
            )
    (folder / "tests.csv").write_text("\n".join(rows) + "\n", encoding="utf-8")
    return SimpleNamespace(maps=folder / "maps", sheet=folder / "tests.csv")
