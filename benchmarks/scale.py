"""Time and peak memory at the HGGAT paper's size and at ten times that, and then `years`, on simulated maps.

Run as `python -m benchmarks.scale WORK`. It needs Linux, and 10 GB of disk there. Each stage has a process of its own.
"""

import argparse
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

import grainkg
from benchmarks import years
from benchmarks.simulated import PAPER_MAPS, write_map, write_paper_maps
from grainkg_kg._runtime.spill import SpillDict
from grainkg_kg.graph.connection import local_server
from grainkg_kg.study.folder import StudyFolder


def time_of(work, best_of=1):
    def once():
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(best_of))


def ingest(study, maps):
    labels = np.random.default_rng(0).normal(100, 10, len(maps))
    pd.DataFrame({"sample": [path.stem for path in maps], "noise": labels}).to_csv(study.path / "y.csv", index=False)
    return time_of(lambda: study.ingest(*maps, sheet=study.path / "y.csv"))


def sync(study, maps):
    study.graph.use("local")
    with local_server(StudyFolder(study.path)).leased():
        return time_of(study.graph.sync)


def export(study, maps):
    to_hetero = grainkg.to_hetero
    return time_of(lambda: sum(to_hetero(grains).num_edges for _, grains in study.stream()), best_of=2)


def query(study, maps):
    """Time a query that visits every grain and boundary."""
    return time_of(lambda: study.query("boundary_character", timeout=600).iloc[0], best_of=3)


def epoch(study, maps):
    """Time an epoch of one `hggat-sym` network on one thread, as a mean over a minute: a best time would be luck."""
    import torch

    from grainkg_learning.data.rows import GrainRows
    from grainkg_learning.features.scaling import Scaling
    from grainkg_learning.features.sets import row_graphs
    from grainkg_learning.models.networks.epochs import Epochs, Labels
    from grainkg_learning.models.networks.model import NetworkModel
    from grainkg_learning.models.registry import MODELS
    from grainkg_learning.models.settings import NetworkSettings

    torch.set_num_threads(1)
    samples, every, design = SpillDict(study.stream()), np.ones((1, len(maps)), bool), MODELS["hggat-sym"].design
    rows = GrainRows(pd.DataFrame(index=list(samples)), [], samples, next(iter(samples.values())).phases)
    scaling = Scaling.of_parts(
        graph["grain"].features.numpy() for graph in row_graphs(design.features, rows)[0].values()
    )
    settings = NetworkSettings(hidden=32)
    model = NetworkModel(design, settings.model_dump(), scaling, Scaling.of(np.zeros((1, 0))), [[None]], np.ones(1), {})
    labels = Labels(np.random.default_rng(0).normal(size=(1, len(maps), 1)), every, ~every, robust=True)
    epochs, times = Epochs(model.build(rows, 1), model.loader(rows), labels, settings), []
    while sum(times) < 60:
        times.append(time_of(epochs.run_one))
    return sum(times) / len(times)


def train(study, maps):
    """Time the whole command, held to five epochs."""
    return time_of(lambda: study.train("noise", model="hggat-sym", epochs=5, device="cpu"))


def explain(study, maps):
    """Time the explaining of every sample by a ridge model, whose training is not timed."""
    command = [sys.executable, "-m", "grainkg", "train", "--target", "noise", "--model", "ridge", "--baselines", "none"]
    subprocess.run([*command, "--study", study.path], check=True, capture_output=True)
    return time_of(lambda: [why.by_size for why in study.model().explain()])


def peak_mb(process):
    """Read the peak from /proc, since getrusage passes a parent's peak on to its children."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1]) // 1024


def run_stage(stage, path, maps):
    elapsed = stage(grainkg.Study(path), maps)
    return round(elapsed, 2), peak_mb("self")


def measure(work, name, maps, stages):
    study, costs = grainkg.Study.create(work / name, "off", simulated=True), {}
    try:
        for stage in stages:
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                costs[stage.__name__] = pool.submit(run_stage, stage, study.path, maps).result()
            print(name, stage.__name__, *costs[stage.__name__], flush=True)
        java = local_server(StudyFolder(study.path)).home.process("java")
        database = sum(file.stat().st_size for file in study.path.glob(".graph/**/databases/**/*") if file.is_file())
        print(f"{name}: {study.status()['grains']:,} grains, a database of {database / 2**20:,.0f} MB", end=" ")
        print(f"in a server of {peak_mb(java.pid):,} MB")
    finally:
        study.graph.stop()
        shutil.rmtree(study.path)
    return pd.DataFrame(costs, ["seconds", "MB"]).T


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--times", type=int, default=10)
    options = parser.parse_args()
    maps, single_map = write_paper_maps(options.work, options.times * PAPER_MAPS), options.work / "whole.ctf"
    if not single_map.exists():
        write_map(single_map, 2650, 79_750)
    grainkg.reconstruct(grainkg.read_map(maps[0]))  # compiles, if this is the first use
    stages = [ingest, sync, export, query, epoch, train, explain]
    small, large = measure(options.work, "1x", maps[:PAPER_MAPS], stages), measure(options.work, "larger", maps, stages)
    in_one = measure(options.work, "one map", [single_map], stages[:4])
    table = {"1x": small, f"{options.times}x": large, "ratio": large / small, "1x in one map": in_one}
    print(pd.concat(table, axis=1).round(2).to_string())
    years.compare(options.work / "years")


if __name__ == "__main__":
    main()
