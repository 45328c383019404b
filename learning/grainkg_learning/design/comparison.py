"""The table models side by side, on growing sets of descriptors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from grainkg_kg._runtime.arrays import Array
from grainkg_kg._runtime.workers import current_workers
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.progress import progress
from grainkg_learning.data.dataset import Dataset
from grainkg_learning.data.folds import Folds
from grainkg_learning.evaluation import verdicts
from grainkg_learning.evaluation.scores import score
from grainkg_learning.features.sets import row_features
from grainkg_learning.models.registry import MODELS, STACK, RegressionSpec, find_model
from grainkg_learning.models.regression.boosting import xgboost_regressor
from grainkg_learning.models.regression.model import Fit, Regression
from grainkg_learning.models.regression.searches import FORMABILITY_MODELS, Search

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PROTOCOLS = ("grouped", "paper")
GROWING = ("composition", "processing", "microstructure")

_PAPER_FOLDS, _PAPER_TEST_SHARE = 10, 0.2


@dataclass(frozen=True)
class Comparison:
    """The scores of several table models for one `target`, under one `protocol`.

    Attributes
    ----------
    scores
        A row for each descriptor set and model: `r2`, `rmse` and `mae` pooled over the folds, and each one's `_sd`.
    correlation
        Pearson's r, among the numeric inputs and the target.
    notes, simulated
        What a reader should know of the scores, and whether the data are simulated.
    """

    target: str
    protocol: str
    scores: pd.DataFrame
    correlation: pd.DataFrame
    notes: list[str]
    simulated: bool

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return `scores` and `correlation`, by name."""
        return {"scores": self.scores, "correlation": self.correlation.reset_index(names="input")}

    def figures(self) -> dict[str, "Figure"]:
        """Draw the `scores` and the `correlation` map."""
        from grainkg_kg.plotting import alloys  # matplotlib is slow to import

        return {
            "scores": alloys.model_scores(self.scores, self.target, self.notes, self.simulated),
            "correlation": alloys.correlation_map(self.correlation, self.target, self.simulated),
        }


def compare(dataset: Dataset, models: Sequence[str], protocol: str, seed: int, simulated: bool) -> Comparison:
    """Score each model on each descriptor set. The protocol `paper` is that of the formability paper."""
    if protocol not in PROTOCOLS:
        raise GrainKGError(f"there is no protocol {protocol!r}. There are: {listed(PROTOCOLS)}")
    names = dict.fromkeys(["mean", *(find_model(name, "table") for name in models or [*FORMABILITY_MODELS, STACK])])
    if "hall-petch" in names:
        raise GrainKGError("hall-petch takes the grain size alone, so it cannot be compared on growing descriptors")
    left_out = []
    if "xgboost" in names:
        try:
            xgboost_regressor()
        except GrainKGError as error:
            if models:
                raise
            del names["xgboost"]
            left_out = [f"The model xgboost is left out. {error}."]
    examples, (target,) = dataset.examples, dataset.examples.targets.columns
    y, folds = examples.targets[target].to_numpy(float), Folds.of(examples, seed)
    tests, group = [folds.fold == fold for fold in range(folds.total)], folds.group
    if protocol == "paper":
        group = np.random.default_rng(seed).permutation(len(y))
        tests = [group < np.ceil(_PAPER_TEST_SHARE * len(y))]

    sets, scores, predictions = _descriptor_sets(dataset), [], []
    with threadpool_limits(1, "blas"), progress("Comparing the models", len(sets) * len(names)) as advance:
        for label, without in sets.items():
            rows = dataset.rows(without=without)
            for name in names:
                advance(0, f"{name} on {label}")
                spec = MODELS[name]
                assert isinstance(spec, RegressionSpec)
                fit = spec.fit
                if protocol == "paper" and isinstance(fit, Search):
                    fit = replace(fit, folds=_PAPER_FOLDS)
                x, predicted = row_features(spec.features["table"], rows).to_numpy(float), np.full(len(y), np.nan)
                held_out = current_workers.get().map(partial(_held_out, fit, x, y, group, seed), tests)
                for test, values in zip(tests, held_out, strict=True):
                    predicted[test] = values
                scores.append({"descriptors": label, "model": name, **_scores(y, predicted, tests, seed)})
                predictions.append(predicted)
                advance()

    notes = [*left_out, *dataset.notes, _protocol_note(protocol, tests)]
    if protocol != "paper":
        notes += verdicts.leaks(examples, folds)
        best = predictions[np.argmin([row["rmse"] for row in scores])]
        if failing := verdicts.weakness(examples, folds, y, best, folds.fitted):
            notes.append(f"Even the best of these models {failing}.")
    numbers = pd.concat([examples.inputs.select_dtypes("number"), examples.targets], axis=1)
    return Comparison(target, protocol, pd.DataFrame(scores), numbers.corr(), notes, simulated)


def _held_out(fit: Fit, x: Array, y: Array, group: Array, seed: int, test: Array) -> Array:
    return Regression.fitted(fit, x[~test], y[~test], group[~test], seed)(x[test])


def _descriptor_sets(dataset: Dataset) -> dict[str, Sequence[str]]:
    """Return each set's name, and the roles that it leaves out. Test settings and named columns are in all."""
    present = [role for role in GROWING if role in dataset.examples.roles.values()]
    return {f"+ {role}" if n else role: present[n + 1 :] for n, role in enumerate(present)} or {"named inputs": []}


def _scores(y: Array, predicted: Array, tests: list[Array], seed: int) -> dict[str, Any]:
    """Return pooled scores, with their deviation between folds or, for one test set, between resamples of it."""
    tested = np.flatnonzero(~np.isnan(predicted))
    parts = tests if len(tests) > 1 else np.random.default_rng(seed).choice(tested, (200, len(tested)))
    of_parts = pd.DataFrame([score(y[rows], predicted[rows]) for rows in parts], dtype=float)
    pooled = score(y[tested], predicted[tested])
    scores = {"n": pooled["n"]}
    for name in ("r2", "rmse", "mae"):
        scores[name], scores[f"{name}_sd"] = pooled[name], of_parts[name].std()
    return scores


def _protocol_note(protocol: str, tests: list[Array]) -> str:
    if protocol == "paper":
        return (
            f"The formability paper's protocol: one random test set of {tests[0].sum()} rows, and a "
            f"{_PAPER_FOLDS}-fold grid search on the rest. An alloy may be on both sides, so the scores flatter. "
            "The spread is over resamples of the test set."
        )
    return (
        f"Scores are pooled over {len(tests)} folds of whole groups, with the standard deviation between folds. "
        "Scaling and search are inside the training folds. A gap smaller than the spread says little."
    )
