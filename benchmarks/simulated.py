"""Simulated magnesium maps of any size."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from scipy.spatial import KDTree, Voronoi
from scipy.spatial.transform import Rotation

import grainkg
from grainkg_kg.crystal.phase import parse_phase
from grainkg_kg.grains.table import GrainTable

PAPER_MAPS = 29  # which make 7 million points and 79,000 grains, as the HGGAT paper had

HEADER = """\
Channel Text File
Prj\tSimulated magnesium
Author\t
JobMode\tGrid
XCells\t{side}
YCells\t{side}
XStep\t{step}
YStep\t{step}
AcqE1\t0
AcqE2\t0
AcqE3\t0
Euler angles refer to Sample Coordinate system (CS0)!\tMag\t400\tCoverage\t100\tDevice\t0\tKV\t20\tTiltAngle\t70\tTiltAxis\t0
Phases\t1
3.2094;3.2094;5.2108\t90;90;120\tMagnesium\t9\t194
Phase\tX\tY\tBands\tError\tEuler1\tEuler2\tEuler3\tMAD\tBC\tBS
"""  # noqa: E501


def write_map(path: Path, side: int, grains: int, seed: int = 0, step: float = 0.5) -> None:
    """Write a square .ctf of randomly oriented Voronoi grains, with 0.3° of noise at each point. `step` is in µm."""
    random = np.random.default_rng(seed)
    y, x = np.indices((side, side)).reshape(2, -1)
    _, grain = KDTree(random.random((grains, 2)) * side).query(np.stack([x, y], 1), workers=-1)
    euler = Rotation.random(grains, random).as_euler("ZXZ", degrees=True)[grain]
    euler = ((euler + random.normal(0, 0.3, euler.shape)) % 360).round(3)
    ones = np.ones(len(x), int)
    quality = [random.uniform(0.2, 0.9, len(x)).round(4), *random.integers(100, 250, (2, len(x)))]
    columns = [ones, (x * step).round(4), (y * step).round(4), 8 * ones, 0 * ones, *euler.T, *quality]
    with path.open("wb") as file:
        file.write(HEADER.format(side=side, step=step).encode())
        options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t")
        pyarrow.csv.write_csv(pa.table(columns, names=[str(i) for i in range(len(columns))]), file, options)


def write_paper_maps(folder: Path, count: int = PAPER_MAPS) -> list[Path]:
    """Write maps of the size of the HGGAT paper's, and return their paths. Those that exist already are kept."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"map{number:03}.ctf" for number in range(count)]
    for seed, path in enumerate(paths):
        if not path.exists():
            write_map(path, 492, 2750, seed)
    return paths


def grain_table(grains: int, seed: int = 0) -> grainkg.Microstructure:
    """Return Voronoi neighbours of random orientation and size, with no map."""
    random = np.random.default_rng(seed)
    a, b = np.unique(np.sort(Voronoi(random.random((grains, 2))).ridge_points, axis=1), axis=0).T.astype(np.int64)
    euler = Rotation.random(grains, random).as_euler("ZXZ", degrees=True) % 360
    columns = {"grain": np.arange(grains), "phase": np.zeros(grains, int), "area_um2": random.lognormal(5, 1, grains)}
    columns |= dict(zip(["phi1_deg", "Phi_deg", "phi2_deg"], euler.T, strict=True))
    boundaries = {"grain_a": a, "grain_b": b, "length_um": random.exponential(5, len(a))}
    return grainkg.reconstruct(GrainTable(columns, boundaries, (parse_phase("Mg"),)))
