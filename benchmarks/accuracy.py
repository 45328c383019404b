"""Held-out errors of every graph model and baseline on the reference data, with default settings.

Run as `python -m benchmarks.accuracy DATA WORK`. Results collect in WORK/results.jsonl, and a run that was stopped
goes on from there.
"""

import argparse
import json
import os
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

import grainkg
from grainkg_learning.evaluation.scores import score
from grainkg_learning.models import registry

PHASES = {"magnesium": "Mg", "titanium": "Ti", "titanium-xyz": "Ti", "magnetostriction": "m-3m"}
CASES = {
    "mg-yield": ("magnesium", ["yield_MPa"], {}),
    "mg-localisation": ("magnesium", ["strain_localisation"], {}),
    "mg-each-grain": ("magnesium", ["strain"], {}),
    "titanium": ("titanium", ["yield_MPa", "modulus_MPa"], {"split": "published_split"}),
    "titanium-xyz": ("titanium-xyz", ["yield_MPa", "modulus_MPa"], {"split": "published_split"}),
    "magnetostriction": ("magnetostriction", ["magnetostriction"], {"group": "grouped_fold"}),
}
# `auto` validates hggat-sym and all the baselines on its way.
MODELS = ["auto", *(name for name in registry.MODELS if "ggat" in name and name != "hggat-sym")]


def make_study(data, work, name):
    if not (work / name).exists():
        grainkg.Study.create(work / name, "off", simulated=True)
    tests = pd.read_csv((source := data / name.removesuffix("-xyz")) / "properties.csv")
    # The published results for titanium are along x.
    (tests.query("load_direction == 'x'") if name == "titanium" else tests).to_csv(work / f"{name}.csv", index=False)
    grainkg.Study(work / name).ingest(source, sheet=work / f"{name}.csv", phase=PHASES[name])
    if name == "magnesium":
        pd.read_parquet(source / "grain_response.parquet")[["sample", "grain", "strain"]].to_csv(
            work / "strains.csv", index=False
        )
        grainkg.Study(work / name).ingest(sheet=work / "strains.csv")


def agreement(model, data):
    """Within each sample, the correlation of the grains' effects with their simulated stresses. Returns quartiles."""
    stress = pd.read_parquet(data / "magnesium" / "grain_response.parquet").set_index(["sample", "grain"])["stress_MPa"]
    effects, plain = [], []
    for why in model.explain():
        truth = stress[why.sample][why.grains["grain"]].to_numpy()
        effects.append(np.corrcoef(why.grains["effect"], truth)[0, 1])
        plain.append(-np.corrcoef(why.microstructure.grains["schmid_basal"], truth)[0, 1])
    return {
        name: np.quantile(values, [0.25, 0.5, 0.75]).round(3).tolist()
        for name, values in (("effect", effects), ("basal Schmid factor", plain))
    }


def run(data, work, case, name, seed, device):
    study, targets, options = CASES[case]
    start = time.perf_counter()
    model = grainkg.Study(work / study).train(*targets, model=name, seed=seed, device=device, **options)
    result = {"case": case, "asked": name, "seed": seed, "seconds": round(time.perf_counter() - start)}
    result |= {"chosen": model.card.name, "scores": model.card["scores"]}
    if case == "titanium-xyz":  # trained on all three directions, and scored along x as the others are
        along_x = model.held_out.query("direction == 'RD' and fold < 0").groupby(["target", "split"])
        result["scores"] = [
            {"model": name, "target": f"{target}, from xyz", "split": split}
            | score(rows["measured"].to_numpy(), rows["value"].to_numpy())
            | {"coverage_pct": 100 * rows["measured"].between(rows["low"], rows["high"]).mean()}
            for (target, split), rows in along_x
        ]
    if case == "titanium" and name == "auto":
        flagged = model.predict().groupby("sample")["outside"].first().notna()
        result["flagged"] = flagged.groupby(model.held_out.groupby("sample")["split"].first()).mean().round(2).to_dict()
    if (case, name, seed) == ("mg-yield", "auto", 0):
        result["agreement"] = agreement(model, data)
    with (work / "results.jsonl").open("a") as file:
        file.write(json.dumps(result) + "\n")
    print({key: value for key, value in result.items() if key != "scores"}, flush=True)


def report(results):
    scores = pd.DataFrame(
        row | {"seed": result["seed"]}
        for result in results
        for row in result["scores"]
        if result["asked"] in ("auto", row["model"])
    )
    scores["error_pct"] = scores["wape_pct"].where(scores["target"] == "magnetostriction", scores["mape_pct"])
    with pd.option_context("display.width", 250, "display.max_columns", None, "display.max_rows", None):
        errors = scores.groupby(["target", "split", "model"], sort=False)["error_pct"].agg(["mean", "std", "count"])
        print(errors.round(3))
        print(scores.query("target == 'strain'").groupby("model", sort=False)["r2"].mean().round(3))
        print(scores.query("model == 'auto'").groupby(["target", "split"])["coverage_pct"].mean().round(1))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--cases", nargs="*", default=list(CASES), choices=list(CASES))
    parser.add_argument("--models", nargs="*", default=MODELS, choices=MODELS)
    parser.add_argument("--seeds", nargs="*", type=int, default=[0, 1, 2])
    parser.add_argument("--device", choices=["cpu", "cuda"])
    parser.add_argument("--jobs", type=int, default=1, help="runs at once, each on one core")
    given = parser.parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    (log := given.work / "results.jsonl").touch()

    def results():
        return [json.loads(line) for line in log.read_text().splitlines()]

    done = {(result["case"], result["asked"], result["seed"]) for result in results()}
    wanted = [(case, name, seed) for name in given.models for seed in given.seeds for case in given.cases]
    wanted = [job for job in wanted if job[0] != "mg-each-grain" or job[1] == "auto"]
    if given.jobs > 1:
        os.environ["OMP_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(given.jobs, get_context("spawn")) as pool:
        studies = {CASES[job[0]][0] for job in wanted if job not in done}
        for future in [pool.submit(make_study, given.data, given.work, name) for name in studies]:
            future.result()
        for future in [
            pool.submit(run, given.data, given.work, *job, given.device) for job in wanted if job not in done
        ]:
            future.result()
    report(results())


if __name__ == "__main__":
    main()
