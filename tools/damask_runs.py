"""Running DAMASK 3.1's grid solver, and reading what it writes.

DAMASK is copyleft, so it is only ever run as an outside program. To install it:

    micromamba create -p /tmp/damask -c conda-forge damask-grid=3.1

If it stops with HDF5's "no attribute name", the installer has damaged it by patching paths. Copy bin/DAMASK_grid from
micromamba's package cache over the installed one.
"""

import os
import subprocess
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import yaml

# DAMASK's own tolerances are far tighter than a curve needs, and would make it look slow.
NUMERICS = {"solver": {"grid": {"mechanical": {"eps_rel_div(P)": 5e-3, "eps_abs_P": 1e5, "eps_rel_P": 2e-3}}}}
_ONE_PROCESS = {"OMP_NUM_THREADS": "1", "OMPI_MCA_btl": "self", "OMPI_MCA_pml": "ob1"}


def run(program: Path, folder: Path, numerics: dict[str, Any] = NUMERICS) -> Path:
    """Solve the grid.vti, material.yaml and load.yaml in a folder on one core, and return the file of results."""
    (folder / "numerics.yaml").write_text(yaml.safe_dump(numerics))
    inputs = ["-g", "grid.vti", "-l", "load.yaml", "-m", "material.yaml", "-n", "numerics.yaml", "-j", "job"]
    done = subprocess.run([program, *inputs], cwd=folder, env=os.environ | _ONE_PROCESS, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"DAMASK failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return folder / "job.hdf5"


def read_tensors(results: Path, name: str) -> np.ndarray:
    """Return a field with the shape (steps, cells, 3, 3). DAMASK stores it phase by phase."""
    with h5py.File(results) as file:
        cells = file["cell_to/phase"][:, 0]
        steps = sum(key.startswith("increment_") for key in file)
        field = np.empty((steps, len(cells), 3, 3))
        for step in range(steps):
            for label, phase in file[f"increment_{step}/phase"].items():
                in_phase = cells["label"] == label.encode()
                field[step, in_phase] = phase[f"mechanical/{name}"][()][cells["entry"][in_phase]]
    return field
