"""The default table model on three public tables, a replay of `suggest`, and the time of `compare`.

python -m benchmarks.tables TABLES_FOLDER [steels] [magnesium] [annealed] [replay] [compare]
"""

import logging
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from threadpoolctl import threadpool_limits

import grainkg
from grainkg.demo import formability
from grainkg.workflows.training import study_table
from grainkg_kg.study.folder import StudyFolder
from grainkg_learning.data.examples import Columns
from grainkg_learning.data.tables import BEFORE_MAKING
from grainkg_learning.evaluation.scores import score
from grainkg_learning.features.sets import row_features
from grainkg_learning.models.registry import MODELS, STACK
from grainkg_learning.models.regression.model import Regression

PROTOCOLS = {
    "steels": ("steels.csv", "yield_MPa", "fold"),
    "magnesium": ("magnesium_916.csv", "YS(MPa)", None),
    "annealed": ("annealed_alloys.xlsx", "YS (MPa)", "Iteration"),
}
START, BATCH, REPLAYS, TOP_SHARE = 30, 3, 20, 0.01


def study_of(sheet: Path, folder: Path) -> grainkg.Study:
    study = grainkg.Study.create(folder, "off")
    study.ingest(sheet=sheet)
    return study


def accuracy(study: grainkg.Study, target: str, group: str | None) -> None:
    """Scored on the file's own rows, as the references are, and not on the means of replicates."""
    sheet = StudyFolder(study.path).sheet([])
    for name in ("auto", "catboost"):
        start = time.perf_counter()
        model = study.train(target, model=name, group=group)
        predicted = sheet.specimen.map(model.held_out.groupby("sample")["value"].mean())
        errors, coverage = (
            score(sheet.values[target].to_numpy(), predicted.to_numpy()),
            model.scores["coverage_pct"].max(),
        )
        print(
            f"  {model.card.name:9} n {errors['n']}  R² {errors['r2']:.3f}  MAE {errors['mae']:.1f}  "
            f"RMSE {errors['rmse']:.1f}  in the interval {coverage:.0f}%  {time.perf_counter() - start:.0f} s",
            flush=True,
        )


def replay(study: grainkg.Study, target: str) -> None:
    """From a random start with no top row, the model picks rows to "make" until it meets one of the top 1%.

    With no limits and an interval of one width, `suggest` ranks by the prediction, so no interval is fitted here.
    """
    table = study_table(StudyFolder(study.path), Columns([target], BEFORE_MAKING))
    model, group, y = MODELS[STACK], table.examples.group, table.examples.targets[target].to_numpy()
    assert group is not None
    x, top = row_features(model.features["table"], table.rows()).to_numpy(), y >= np.quantile(y, 1 - TOP_SHARE)
    trials = []
    for seed in range(REPLAYS):
        made = np.random.default_rng(seed).choice(np.flatnonzero(~top), START, replace=False)
        while not top[made].any():
            predicted = Regression.fitted(model.fit, x[made], y[made], group[made], seed, model.logarithm)(x)
            predicted[made] = -np.inf
            made = np.append(made, np.argsort(-predicted, kind="stable")[:BATCH])
        trials.append(len(made) - START)
    left, wanted = len(y) - START, int(top.sum())
    missed = np.cumprod(1 - wanted / (left - np.arange(left - wanted)))
    print(f"  {wanted} of {len(y)} rows reach {y[top].min():.0f}. Trials: {sorted(trials)}")
    print(f"  suggest: median {np.median(trials):.0f}, mean {np.mean(trials):.0f}")
    print(f"  random:  median {1 + int((missed > 0.5).sum())}, mean {(left + 1) / (wanted + 1):.0f}")


def comparison(folder: Path) -> None:
    formability.simulated_table().to_csv(sheet := folder / "simulated.csv", index=False)
    study, start = study_of(sheet, folder / "simulated"), time.perf_counter()
    scores = study.compare(formability.TARGET).scores
    print(scores.pivot(index="model", columns="descriptors", values="r2").round(2))
    print(f"  135 simulated rows: {time.perf_counter() - start:.0f} s")


def main(tables: str, *wanted: str) -> None:
    logging.getLogger("grainkg").setLevel(logging.ERROR)
    for name in wanted or (*PROTOCOLS, "replay", "compare"):
        print(name, flush=True)
        file, target, group = PROTOCOLS.get(name, PROTOCOLS["magnesium"])
        with TemporaryDirectory() as scratch, threadpool_limits(1):
            if name == "compare":
                comparison(Path(scratch))
            elif name == "replay":
                replay(study_of(Path(tables) / file, Path(scratch)), target)
            else:
                accuracy(study_of(Path(tables) / file, Path(scratch)), target, group)


if __name__ == "__main__":
    main(*sys.argv[1:])
