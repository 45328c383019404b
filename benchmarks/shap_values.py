"""Our SHAP values beside those of the `shap` library's permutation explainer, for the demo's simulated table.

Run as `python -m benchmarks.shap_values`. The reference is the library's explainer with 24 times its usual effort.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import shap

import grainkg
from grainkg.demo.formability import TARGET, simulated_table
from grainkg_learning.data.rows import TableRows
from grainkg_learning.explanation.shapley import shapley_values
from grainkg_learning.explanation.tables import representative_rows, typed_inputs
from grainkg_learning.store.fitted import FittedModel


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def main():
    with tempfile.TemporaryDirectory() as folder:
        study = grainkg.Study.create(Path(folder, "study"), "off", simulated=True)
        simulated_table().to_csv(sheet := Path(folder, "sheet.csv"), index=False)
        study.ingest(sheet=sheet)
        model = FittedModel.load(study.train(TARGET).path)
    card = model.card
    rows, background = (typed_inputs(card, representative_rows(model.held_out, count)) for count in (20, 64))

    def predict(values):
        table = pd.DataFrame(values, columns=rows.columns)
        return model.predictor.predict(TableRows(table, card.inputs, card.basis))[:, 0]

    explainer = shap.PermutationExplainer(predict, shap.maskers.Independent(background.to_numpy(), 64), seed=0)

    def library(table, effort=1):
        return explainer(table.to_numpy(), max_evals=effort * (2 * rows.shape[1] + 1), silent=True).values

    print(f"The library's first call, which compiles: {timed(lambda: library(rows[:1]))[1]:.1f} CPU seconds")
    reference = library(rows, 24)
    for name, work in ("ours", lambda: shapley_values(predict, rows, background)[1]), ("shap", lambda: library(rows)):
        values, seconds = timed(work)
        error = np.abs(values - reference).mean() / np.abs(reference).mean()
        print(f"{name}: {seconds:.2f} CPU seconds for {len(rows)} rows, and a mean error of {error:.1%}")


if __name__ == "__main__":
    main()
