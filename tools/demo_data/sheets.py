"""Periodic microstructures of magnesium sheet, each made from a random seed. x is RD, y is TD and z is ND.

The order in which random numbers are drawn is part of the recipe: another order gives other sheets.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

SOLVER_CELLS = 32  # along each side
MAP_POINTS = 96  # along each side

# Sample `mg001` is from the first of these, and so on.
SEEDS = [seed for seed in range(320) if seed % 4]


@dataclass(frozen=True)
class Tessellation:
    """A periodic power diagram on the unit square, whose grains are `aspect` times as long in x as in y."""

    centres: np.ndarray
    weights: np.ndarray
    aspect: float

    def grain_map(self, side: int) -> np.ndarray:
        """Return the grain, counted from 0, at each of `side` × `side` points. Rows are y."""
        y, x = (np.indices((side, side)).reshape(2, -1) + 0.5) / side
        offsets = np.abs(np.column_stack([x, y])[:, None] - self.centres)
        offsets = np.minimum(offsets, 1 - offsets) * [self.aspect**-0.5, self.aspect**0.5]
        return ((offsets**2).sum(axis=-1) - self.weights).argmin(axis=1).reshape(side, side)


@dataclass(frozen=True)
class Sheet:
    """One microstructure. `euler_deg` has each grain's Bunge angles, in the crystal frame x ∥ a."""

    tessellation: Tessellation
    euler_deg: np.ndarray
    texture: str
    banding: str
    cell_um: float

    @property
    def step_um(self) -> float:
        """The distance between the points of its map."""
        return self.cell_um * SOLVER_CELLS / MAP_POINTS


def generate_sheet(seed: int) -> Sheet:
    """Return the sheet that this seed stands for."""
    random = np.random.default_rng(seed)
    tessellation = _draw_tessellation(random)
    texture, orientations = _draw_texture(random, len(tessellation.centres))
    banding = str(random.choice(["none", "along", "across", "diagonal"], p=[0.4, 0.2, 0.2, 0.2]))
    if banding != "none":
        orientations = _arrange_in_bands(random, orientations, tessellation.centres, banding)
    cell_um = float(np.round(np.exp(random.uniform(np.log(1.5), np.log(8))), 2))
    return Sheet(tessellation, orientations.as_euler("ZXZ", degrees=True) % 360, texture, banding, cell_um)


def _draw_tessellation(random: np.random.Generator) -> Tessellation:
    count = random.integers(45, 110)
    centres = random.random((count, 2))
    weights = random.lognormal(0, random.uniform(0.3, 1.0), count) * 0.15 / count
    aspect = random.uniform(1.0, 1.8)
    has_cells = np.unique(Tessellation(centres, weights, aspect).grain_map(SOLVER_CELLS))
    return Tessellation(centres[has_cells], weights[has_cells], aspect)


def _draw_texture(random: np.random.Generator, count: int) -> tuple[str, Rotation]:
    """Return the kind of texture, and each grain's rotation from crystal to sample."""
    kind = str(random.choice(["basal", "rd_split", "td_split", "rd_tilted", "weak"]))
    tilts_deg = {
        "basal": 0,
        "rd_split": random.uniform(10, 35),
        "td_split": random.uniform(20, 45),
        "rd_tilted": random.uniform(10, 45),
        "weak": random.uniform(0, 30),
    }
    signs = np.ones(count) if kind == "rd_tilted" else random.choice([-1, 1], count)
    tilt_axis = [1, 0, 0] if kind == "td_split" else [0, 1, 0]
    spread_deg = random.uniform(20, 35) if kind == "weak" else random.uniform(6, 20)

    scatter = Rotation.from_rotvec(random.normal(0, np.radians(spread_deg), (count, 3)))
    tilt = Rotation.from_rotvec(np.outer(signs * np.radians(tilts_deg[kind]), tilt_axis))
    spin = Rotation.from_rotvec(np.outer(random.uniform(0, 2 * np.pi, count), [0, 0, 1]))
    quaternions = (scatter * tilt * spin).as_quat()

    is_random = random.random(count) < random.uniform(0, 0.3)
    quaternions[is_random] = random.normal(size=(is_random.sum(), 4))  # uniform rotations, once normalised
    return kind, Rotation.from_quat(quaternions)


def _arrange_in_bands(
    random: np.random.Generator, orientations: Rotation, centres: np.ndarray, banding: str
) -> Rotation:
    """Deal the same orientations out again, so that those that are soft for basal slip lie together."""
    wave_vectors = {"along": (0, 2), "across": (2, 0), "diagonal": (1, random.choice([-1, 1]))}
    wave = np.cos(2 * np.pi * (centres @ wave_vectors[banding] + random.random()))
    wave += random.normal(0, 0.3, len(centres))
    cosine = np.abs(orientations.apply([0, 0, 1])[:, 0])  # between the c axis and the load
    hardest_first = np.argsort(cosine * np.sqrt(1 - cosine**2))
    rank_in_wave = np.argsort(np.argsort(wave))
    return orientations[hardest_first[rank_in_wave]]
