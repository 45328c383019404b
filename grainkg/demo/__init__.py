"""The demo's simulated magnesium sheet, written out as the files that a laboratory would bring.

`tools/demo_data` in the repository makes `magnesium.npz` and `properties.csv`.
"""

from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from grainkg.demo.formability import simulated_table
from grainkg.demo.writers import write_ang, write_ctf
from grainkg.study import Study
from grainkg_kg.errors import GrainKGError
from grainkg_kg.formats.tables.writing import write_table
from grainkg_kg.progress import progress
from grainkg_kg.study.folder import SETTINGS_FILE

_NEW_MAPS = 3  # kept out of the study, to be predicted
_MARKER_FILE = "inputs/SIMULATED.txt"


class DemoFiles(NamedTuple):
    """The folder of maps and the sheet to ingest, and the folder of maps to predict for."""

    maps: Path
    sheet: Path
    new_maps: Path
    truth: pd.DataFrame  # what the simulation gave for the new maps


def open_demo_study(folder: Path, graph: str) -> Study:
    """Return a new study, or the one that an earlier demo made. Any other folder with content is refused."""
    if (folder / _MARKER_FILE).exists() and (folder / SETTINGS_FILE).exists():
        study = Study(folder)
        study.graph.use(graph)
        return study
    if folder.exists() and any(folder.iterdir()):
        raise GrainKGError(f"{folder} is not empty. Give the demo a new folder")
    study = Study.create(folder, graph, simulated=True)
    (folder / _MARKER_FILE).parent.mkdir()
    (folder / _MARKER_FILE).write_text(
        "These maps and tests are simulated: crystal plasticity on generated microstructures.\n"
    )
    return study


def open_formability_study(folder: Path) -> Study:
    """Return a study with only a sheet, inside the demo's. One Neo4j is enough for a demo, so its graph is off."""
    study = Study(folder) if (folder / SETTINGS_FILE).exists() else Study.create(folder, "off", simulated=True)
    write_table(sheet := folder / "simulated_formability.csv", simulated_table())
    study.ingest(sheet=sheet)
    return study


def write_demo_files(folder: Path) -> DemoFiles:
    """Write the packed microstructures as .ctf and .ang maps in turn, and their tensile tests as a sheet."""
    with files(__name__).joinpath("magnesium.npz").open("rb") as file, np.load(file, allow_pickle=False) as archive:
        grain_maps = archive["maps"] - 1  # packed grains count from 1
        eulers_deg = np.split(archive["euler_deg"], np.cumsum(archive["grains"])[:-1])
    with files(__name__).joinpath("properties.csv").open("rb") as file:
        tests = pd.read_csv(file)
    steps_um = tests.pop("step_um")
    results = list(tests.columns.drop(["sample", "texture", "banding"]))

    maps, new_maps = folder / "maps", folder / "new_maps"
    maps.mkdir(parents=True, exist_ok=True)
    new_maps.mkdir(exist_ok=True)
    with progress("Writing the maps", len(tests)) as advance:
        for number, name in enumerate(tests["sample"]):
            destination = maps if number < len(tests) - _NEW_MAPS else new_maps
            grains, euler_deg, step_um = grain_maps[number], eulers_deg[number], steps_um[number]
            # The simulation's x is RD. An EDAX map shows RD upwards, and an Oxford map to the left.
            if number % 2:
                write_ang(destination / f"{name}.ang", grains.T[::-1, ::-1], euler_deg, step_um)
            else:
                write_ctf(destination / f"{name}.ctf", grains[:, ::-1], euler_deg, step_um)
            advance()

    tests.insert(1, "condition", tests["sample"])
    tests.insert(2, "alloy", "Mg (simulated)")
    tests.insert(3, "Mg (wt%)", 100)
    tests.insert(4, "direction", "RD")
    sheet = folder / "simulated_tests.csv"
    tests[:-_NEW_MAPS].to_csv(sheet, index=False)
    truth = tests[-_NEW_MAPS:].melt("sample", results, "target", "simulation")
    return DemoFiles(maps, sheet, new_maps, truth)
