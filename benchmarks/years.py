"""What everyday commands cost in a study that has grown for years, on small simulated maps.

Run as `python -m benchmarks.years WORK`. It needs Linux. Each command is a process of its own, and Neo4j is held to a
heap of 512 MB, which no transaction that grew with the study would fit.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import grainkg
from benchmarks.simulated import write_map
from grainkg_kg.study.folder import StudyFolder

MAPS_PER_CONDITION = 5
SPARE_MAPS = 3
MODEL = {"model": "ridge", "baselines": []}


def write_lab(folder, samples):
    """Write the maps, some spare ones, and a sheet that names them all."""
    folder.mkdir(parents=True, exist_ok=True)
    maps = [folder / f"map{number:04}.ctf" for number in range(samples + SPARE_MAPS)]
    condition = np.arange(len(maps)) // MAPS_PER_CONDITION
    steps = 0.5 + condition % 7 / 4
    for seed, path in enumerate(maps):
        if not path.exists():
            write_map(path, 48, 40, seed, steps[seed])
    rows = {"sample": [path.stem for path in maps], "condition": [f"c{number}" for number in condition]}
    rows |= {"alloy": [f"a{number // 6}" for number in condition], "yield_MPa": 100 + 80 / np.sqrt(steps)}
    pd.DataFrame(rows).to_csv(sheet := folder / f"tests{samples}.csv", index=False)
    return maps[:samples], maps[samples:], sheet


def grow(path, maps, sheet, versions):
    """Make the study. One model is trained, and copied to stand for the versions of the other nights."""
    study = grainkg.Study.create(path, "off", simulated=True)
    study.ingest(*maps, sheet=sheet)
    first = study.train("yield_MPa", **MODEL).path
    for version in range(2, versions + 1):
        shutil.copytree(first, first.with_name(f"{version:04}"))
    (first.parent / "registry.json").write_text(json.dumps({"promoted": [*range(1, versions + 1)], "pinned": None}))
    study.graph.use("local")


def run(path, *words):
    """Return a command's seconds and its peak memory in MB."""
    command = [sys.executable, "-m", "grainkg", *map(str, words), "--study", str(path)]
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def measure(work, samples, versions):
    _, spare, _ = write_lab(work / "maps", samples)
    if not (path := work / f"study{samples}").exists():
        # In a process of its own, since a child starts with the peak memory of its parent.
        subprocess.run(
            [sys.executable, "-m", "benchmarks.years", work, "--grow", str(samples), str(versions)], check=True
        )
    shutil.rmtree(path / ".graph", ignore_errors=True)
    costs = {"first sync": run(path, "graph", "sync")}
    try:
        costs["add a map"] = min(run(path, "ingest", new) for new in spare)
        costs["remove a map"] = min(run(path, "remove", new.stem) for new in spare)
        with StudyFolder(path).locked():
            costs["RETURN 1, study locked"] = min(run(path, "query", "RETURN 1") for _ in range(3))
        costs["explain every sample"] = run(path, "explain", "--json")
    finally:
        grainkg.Study(path).graph.stop()
    return pd.DataFrame(costs, ["seconds", "MB"]).T


def compare(work):
    os.environ["JAVA_TOOL_OPTIONS"] = "-Xmx512m"
    small, large = measure(work, 300, 1), measure(work, 3000, 365)
    table = {"300 samples, 1 version": small, "3,000 samples, 365 versions": large, "ratio": large / small}
    print(pd.concat(table, axis=1).round(2).to_string())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--grow", type=int, nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.grow:
        samples, versions = options.grow
        maps, _, sheet = write_lab(options.work / "maps", samples)
        grow(options.work / f"study{samples}", maps, sheet, versions)
        return
    compare(options.work)


if __name__ == "__main__":
    main()
