"""Find out which entry of DAMASK's hardening lists acts between each two systems, by watching it run.

Run as `python -m tools.damask_interactions DAMASK_GRID`. Each list is set to 1, 2, 3 and so on, with hardening linear
and slight. A system's rise in strength is then the sum of the shears times their entries, and many crystals give them.
"""

import re
import sys
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np
import yaml
from scipy.spatial.transform import Rotation

from grainkg_mechanics.handover.damask import load_case, write_input
from grainkg_mechanics.materials.damask_files import to_damask
from grainkg_mechanics.materials.lattices import FAMILIES, systems_of, unit_cell
from grainkg_mechanics.materials.material import Material
from grainkg_mechanics.materials.toml_files import from_library
from grainkg_mechanics.solver.grid import Cells
from grainkg_mechanics.specimens.loads import parse_loading
from tools import damask_runs

SIDE, STRENGTH_PA, SLOPE_PA = 14, 3e7, 1e3


def observe(base: Material, program: Path) -> np.ndarray:
    """Return the place, from 0, of each pair's entry. The systems are in grainkg's order."""
    family = {"crss_MPa": STRENGTH_PA / 1e6, "rate_exponent": 3, "hardening_exponent": 1}
    family |= dict.fromkeys(["hardening_MPa", "cross_hardening_MPa"], SLOPE_PA / 1e6)
    material = base.with_changes(families=dict.fromkeys(FAMILIES[base.lattice], family))
    phase = to_damask(material)
    plastic, counting = phase["mechanical"]["plastic"], np.arange(1.0, 100)
    plastic |= {key: counting.tolist() for key in ("h_sl-sl", "h_tw-sl", "h_tw-tw")}
    plastic |= {"h_sl-tw": (SLOPE_PA * counting).tolist(), "output": ["xi_sl", "xi_tw", "gamma_sl", "gamma_tw"]}
    orientations = Rotation.random(SIDE**2, rng=0).as_quat(scalar_first=True)
    with TemporaryDirectory() as scratch:
        cells = Cells((1, SIDE, SIDE), (1, 1, 1), orientations, np.zeros(SIDE**2, int))
        write_input(
            folder := Path(scratch), cells, {0: material}, load_case(parse_loading("RD"), {0: material}, 0.004, 1e-3)
        )
        content = yaml.safe_load((folder / "material.yaml").read_text())
        (folder / "material.yaml").write_text(yaml.safe_dump(content | {"phase": {f"{base.name}_1": phase}}))
        with h5py.File(damask_runs.run(program, folder)) as file:
            last = file[f"increment_13/phase/{base.name}_1/mechanical"]
            shears, strengths = (np.hstack([last[f"{name}_sl"], last[f"{name}_tw"]]) for name in ("gamma", "xi"))
            order = _our_order(material, *(last[f"gamma_{kind}"].attrs["systems"] for kind in ("sl", "tw")))
    entries = np.linalg.lstsq(shears, (strengths - STRENGTH_PA) / SLOPE_PA, rcond=1e-9)[0].T[np.ix_(order, order)]
    print(base.lattice, "is at most this far from whole numbers:", np.abs(entries - entries.round()).max())
    return entries.round().astype(int) - 1


def _our_order(material: Material, slip: list[str], twins: list[str]) -> np.ndarray:
    """Return DAMASK's number for each of our systems. It labels them as "[uvw](hkl)"."""
    cell = unit_cell(material.c_over_a)
    indices = [np.reshape([int(index) for index in re.findall(r"-?\d+", label)], (2, -1)) for label in [*slip, *twins]]
    theirs = np.array([np.outer(cell.normal(plane), cell.direction(direction)).ravel() for direction, plane in indices])
    families = [systems_of(material.lattice, name, material.c_over_a) for name in material.family_names]
    ours = np.concatenate([(f.normal[:, :, None] * f.shear[:, None]).reshape(-1, 9) for f in families])
    is_twin = np.arange(len(ours)) >= len(slip)
    return (np.abs(ours @ theirs.T) * (is_twin[:, None] == is_twin)).argmax(axis=1)


if __name__ == "__main__":
    for name in ("Mg", "Al", "ferrite"):
        base = from_library(name)
        path = Path(str(files("grainkg_mechanics.materials"))) / "interaction_places" / f"{base.lattice}.txt"
        header = "For each system (rows) and each that hardens it, the place of the coefficient in DAMASK's lists."
        np.savetxt(path, observe(base, Path(sys.argv[1])), "%2d", header=header)
