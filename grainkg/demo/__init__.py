"""The demo's simulated magnesium sheet, written out as the files that a laboratory would bring."""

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

_KEPT_OUT = 3
_MARK = "inputs/SIMULATED.txt"


class DemoFiles(NamedTuple):
    maps: Path
    sheet: Path
    new_maps: Path
    truth: pd.DataFrame  # what the simulation gave for the new maps


def open_demo_study(folder: Path, graph: str) -> Study:
    """A new study, or the one that an earlier demo made. Any other folder with content is left alone."""
    if (folder / _MARK).exists() and (folder / SETTINGS_FILE).exists():
        study = Study(folder)
        study.graph.use(graph)
        return study
    if folder.exists() and any(folder.iterdir()):
        raise GrainKGError(f"{folder} is not empty. Give the demo a new folder")
    study = Study.create(folder, graph, simulated=True)
    (folder / _MARK).parent.mkdir()
    (folder / _MARK).write_text(
        "These maps and tests are simulated: crystal plasticity on generated microstructures.\n"
    )
    return study


def open_formability_study(folder: Path) -> Study:
    """A study with only a sheet, inside the demo's. One Neo4j is enough for a demo, so its graph is off."""
    study = Study(folder) if (folder / SETTINGS_FILE).exists() else Study.create(folder, "off", simulated=True)
    write_table(sheet := folder / "simulated_formability.csv", simulated_table())
    study.ingest(sheet=sheet)
    return study


def write_demo_files(folder: Path) -> DemoFiles:
    with files(__name__).joinpath("magnesium.npz").open("rb") as file, np.load(file, allow_pickle=False) as archive:
        maps, eulers = archive["maps"], np.split(archive["euler_deg"], np.cumsum(archive["grains"])[:-1])
    with files(__name__).joinpath("properties.csv").open("rb") as file:
        tests = pd.read_csv(file)
    known, new = folder / "maps", folder / "new_maps"
    with progress("Writing the maps", len(tests)) as advance:
        for number, (name, step) in enumerate(zip(tests["sample"], tests.pop("step_um"), strict=True)):
            place = known if number < len(tests) - _KEPT_OUT else new
            place.mkdir(parents=True, exist_ok=True)
            write, suffix = (write_ang, "ang") if number % 2 else (write_ctf, "ctf")
            # The simulation's x is RD. An EDAX map shows RD upwards, and an Oxford map to the left.
            grains = (maps[number].T[::-1] if number % 2 else maps[number])[:, ::-1]
            write(place / f"{name}.{suffix}", grains - 1, eulers[number], step)
            advance()
    tests.insert(1, "condition", tests["sample"])
    tests.insert(2, "alloy", "Mg (simulated)")
    tests.insert(3, "Mg (wt%)", 100)
    tests.insert(4, "direction", "RD")
    tests[:-_KEPT_OUT].to_csv(sheet := folder / "simulated_tests.csv", index=False)
    truth = tests[-_KEPT_OUT:].melt("sample", list(tests.columns[7:]), "target", "simulation")
    return DemoFiles(known, sheet, new, truth)
