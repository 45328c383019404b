"""The table models side by side, on growing sets of descriptors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from grainkg_kg._runtime.arrays import Array
from grainkg_kg._runtime.workers import current_workers
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.progress import progress
from grainkg_learning import verdicts
from grainkg_learning.regression.baselines import regress
from grainkg_learning.regression.fits import Fit
from grainkg_learning.tables.examples import Table
from grainkg_learning.tables.regressors import PAPER_MODELS, STACK, table_models
from grainkg_learning.training import model_named, plan_for
from grainkg_learning.validation import score

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PROTOCOLS = ("grouped", "paper")
GROWING = ("composition", "processing", "microstructure")

_PAPER_FOLDS, _PAPER_TEST_SHARE = 10, 0.2


@dataclass(frozen=True)
class Comparison:
    """`scores` has a row for each descriptor set and model: pooled over the folds, with the spread between them.

    `correlation` is Pearson's, among the numeric inputs and the target.
    """

    target: str
    protocol: str
    scores: pd.DataFrame
    correlation: pd.DataFrame
    notes: list[str]
    simulated: bool

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"scores": self.scores, "correlation": self.correlation.reset_index(names="input")}

    def figures(self) -> dict[str, "Figure"]:
        from grainkg_learning.tables import figures

        return {"scores": figures.league(self), "correlation": figures.correlation_map(self)}


def compare(table: Table, models: Sequence[str], protocol: str, seed: int, simulated: bool) -> Comparison:
    if protocol not in PROTOCOLS:
        raise GrainKGError(f"there is no protocol {protocol!r}. There are: {listed(PROTOCOLS)}")
    known = table_models(_PAPER_FOLDS) if protocol == "paper" else table_models()
    usual = [*PAPER_MODELS, STACK]
    names = dict.fromkeys(["mean", *(model_named(name, ["mean", "ridge", *usual]) for name in models or usual)])
    (target,), examples = table.examples.targets.columns, table.examples
    y, plan = examples.targets[target].to_numpy(float), plan_for(examples, seed)
    tests, group = [plan.fold == fold for fold in range(plan.folds)], plan.group
    if protocol == "paper":
        group = np.random.default_rng(seed).permutation(len(y))
        tests = [group < np.ceil(_PAPER_TEST_SHARE * len(y))]

    sets, scores, predictions = _descriptor_sets(table), [], []
    with threadpool_limits(1, "blas"), progress("Comparing the models", len(sets) * len(names)) as advance:
        for label, without in sets.items():
            rows = table.rows(without=without)
            for name in names:
                advance(0, f"{name} on {label}")
                x, predicted = rows.descriptors(known[name].descriptors).to_numpy(float), np.full(len(y), np.nan)
                folds = current_workers.get().map(partial(_held_out, known[name].fit, x, y, group, seed), tests)
                for own, values in zip(tests, folds, strict=True):
                    predicted[own] = values
                scores.append({"descriptors": label, "model": name, **_scores(y, predicted, tests, seed)})
                predictions.append(predicted)
                advance()
    numbers = pd.concat([examples.inputs.select_dtypes("number"), examples.targets], axis=1)
    notes = [*table.notes, *_notes(protocol, len(tests), int(tests[0].sum()))]
    if protocol != "paper":
        notes += verdicts.leaks(examples, plan)
        best = predictions[np.argmin([row["rmse"] for row in scores])]
        if found := verdicts.weakness(examples, plan, y, best, plan.fitted):
            notes.append(f"Even the best of these models {found}.")
    return Comparison(target, protocol, pd.DataFrame(scores), numbers.corr(), notes, simulated)


def _held_out(fit: Fit, x: Array, y: Array, group: Array, seed: int, test: Array) -> Array:
    return regress(fit, x[~test], y[~test], group[~test], seed, False)(x[test])


def _descriptor_sets(table: Table) -> dict[str, Sequence[str]]:
    """Each set's name, and the roles that it leaves out. Test conditions and named columns are in all."""
    present = [role for role in GROWING if role in table.examples.roles.values()]
    return {"+ " * bool(n) + role: present[n + 1 :] for n, role in enumerate(present)} or {"named inputs": []}


def _scores(y: Array, predicted: Array, tests: list[Array], seed: int) -> dict[str, Any]:
    """The spread is the standard deviation between folds or, for one test set, between resamples of it."""
    tested = np.flatnonzero(~np.isnan(predicted))
    parts = tests if len(tests) > 1 else np.random.default_rng(seed).choice(tested, (200, len(tested)))
    each = pd.DataFrame([score(y[rows], predicted[rows]) for rows in parts], dtype=float)
    pooled = score(y[tested], predicted[tested])
    return {"n": pooled["n"]} | {
        name: value
        for key in ("r2", "rmse", "mae")
        for name, value in ((key, pooled[key]), (f"{key}_sd", each[key].std()))
    }


def _notes(protocol: str, folds: int, tested: int) -> list[str]:
    if protocol == "paper":
        return [
            f"The paper's protocol: one random test set of {tested} rows, and a {_PAPER_FOLDS}-fold grid search on the "
            "rest. An alloy may be on both sides, so the scores flatter. The spread is over resamples of the test set."
        ]
    return [
        f"Scores are pooled over {folds} folds of whole groups, with the standard deviation between folds. Scaling and "
        "search are inside the training folds. A gap smaller than the spread says little."
    ]
