"""Few conditions: calibrated physics on simulated labs, and on six of the titanium volumes, with default settings.

    python -m benchmarks.calibration WORK [--seeds 0 1] [--damask DAMASK_GRID] [--data DATA]

A lab's truth is solved by DAMASK if that is given, in about ten minutes, and otherwise by our own solver.
"""

import argparse
import logging
import shutil
import time
from pathlib import Path

import numpy as np
import pandas as pd

import grainkg
from benchmarks.practice_labs import write_lab


def new_study(folder: Path) -> grainkg.Study:
    shutil.rmtree(folder, ignore_errors=True)
    return grainkg.Study.create(folder, "off", simulated=True)


def on_lab(folder: Path) -> dict[str, float | str]:
    """Train on the tested anneals, and score on the others against their true values."""
    study, start = new_study(folder / "study"), time.perf_counter()
    study.ingest(folder / "tested", sheet=folder / "tested.csv")
    model = study.train("yield_MPa", "r_value")
    scores: dict[str, float | str] = {"model": model.card.name, "seconds": time.perf_counter() - start}
    truth = pd.read_csv(folder / "truth.csv").replace({"direction": {0: "RD", 45: "45", 90: "TD"}})
    predicted = model.predict(folder / "others", sheet=folder / "others.csv")
    predicted = predicted.drop_duplicates(["condition", "direction", "target"]).merge(
        truth, on=["condition", "direction"]
    )
    for target, rows in predicted.groupby("target"):
        errors = 100 * (rows["value"] / rows[f"true_{target}"] - 1).abs()
        scores[f"{target} error %"] = errors.mean() if target == "yield_MPa" else errors.median()
        scores[f"{target} covered %"] = 100 * rows[f"true_{target}"].between(rows["low"], rows["high"]).mean()
        scores[f"{target} ± %"] = 50 * ((rows["high"] - rows["low"]) / rows["value"]).mean()
    return scores


def on_titanium(data: Path, work: Path, seed: int) -> dict[str, float | str]:
    """Train on one volume each of six seen textures, along x, y and z, and score on 100 volumes of unseen ones."""
    tests, rng = pd.read_csv(data / "titanium" / "properties.csv"), np.random.default_rng(seed)
    seen = tests.query("published_split == 'train'").groupby("texture")["sample"].unique()
    six = [rng.choice(seen[texture]) for texture in rng.permutation(seen.index)[:6]]
    unseen = tests.query("published_split == 'test_unseen'")["sample"].unique()[::5]
    for part, samples in {"six": six, "unseen": unseen}.items():
        (work / part).mkdir(parents=True, exist_ok=True)
        for name in ("grains.parquet", "boundaries.parquet"):
            table = pd.read_parquet(data / "titanium" / name)
            table[table["sample"].isin(samples)].to_parquet(work / part / name, index=False)
    tests[tests["sample"].isin(six)][["sample", "load_direction", "yield_MPa"]].to_csv(work / "six.csv", index=False)
    (study := new_study(work / "titanium")).ingest(work / "six", sheet=work / "six.csv", phase="Ti")
    model = study.train("yield_MPa")
    truth = tests.assign(direction=tests["load_direction"].map({"x": "RD", "y": "TD", "z": "ND"}))
    rows = model.predict(work / "unseen", phase="Ti").merge(truth, on=["sample", "direction"])
    error, covered = (rows["value"] / rows["yield_MPa"] - 1).abs(), rows["yield_MPa"].between(rows["low"], rows["high"])
    return {"model": model.card.name, "yield error %": 100 * error.mean(), "covered %": 100 * covered.mean()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("--seeds", nargs="*", type=int, default=[100])
    parser.add_argument("--damask", type=Path)
    parser.add_argument("--data", type=Path, help="the reference data, to score on titanium in place of the labs")
    given, rows = parser.parse_args(), {}
    logging.getLogger("grainkg").setLevel(logging.ERROR)
    for seed in given.seeds:
        folder = given.work / f"{'damask' if given.damask else 'own'}-{seed}"
        if not (given.data or (folder / "truth.csv").exists()):
            write_lab(folder, seed, given.damask)
        rows[seed] = on_titanium(given.data, given.work, seed) if given.data else on_lab(folder)
    table = pd.DataFrame.from_dict(rows, orient="index")
    print(table.round(2).to_string(), table.mean(numeric_only=True).round(2).to_string(), sep="\n\nMeans\n")


if __name__ == "__main__":
    main()
