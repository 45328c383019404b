"""What a study of 100 sheets costs beside a study of one: `python -m benchmarks.sheets [local|off]`."""

import subprocess
import sys
import time
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import grainkg

REPEATS = 3


def write_sheet(folder: Path, number: int) -> Path:
    """Write 18 simulated tensile tests of a new alloy: two anneals, three directions and three specimens."""
    tests = pd.DataFrame(
        product(["350°C/1h", "450°C/1h"], ["RD", "45", "TD"], [1, 2, 3]), columns=["Anneal", "Direction", "Specimen"]
    )
    tests.insert(0, "Alloy", f"Mg-{1 + number / 50:g}Zn")
    tests[["YS (MPa)", "UTS (MPa)", "A (%)"]] = (
        np.random.default_rng(number).normal([150, 240, 22], 3, (18, 3)).round(1)
    )
    tests.to_csv(path := folder / f"tests {number}.csv", index=False)
    return path


def time_command(*arguments: object) -> float:
    """Run a grainkg command in a new process, and return the seconds that it took."""
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "grainkg", *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - start


def measure(folder: Path, sheets: int, graph: str) -> dict[str, float]:
    """Return the best time in seconds of each command, in a study with this many sheets."""
    study = grainkg.Study.create(folder / f"study {sheets}", graph, simulated=True)
    study.ingest(sheet=[write_sheet(folder, number) for number in range(sheets)])
    times: dict[str, list[float]] = {"status": [], "ingest --sheet": []}
    for repeat in range(REPEATS):
        times["status"].append(time_command("status", "--study", study.path))
        added = write_sheet(folder, 200 + repeat)
        times["ingest --sheet"].append(time_command("ingest", "--sheet", added, "--study", study.path))
        study.remove(added.name)
    study.graph.stop()
    return {command: min(seconds) for command, seconds in times.items()}


if __name__ == "__main__":
    with TemporaryDirectory() as work:
        one, hundred = (measure(Path(work), sheets, (sys.argv[1:] or ["local"])[0]) for sheets in (1, 100))
    for command in one:
        print(
            f"{command:15} {one[command]:.2f} s with one, {hundred[command]:.2f} s with 100: "
            f"{hundred[command] / one[command]:.2f} times"
        )
