"""Training any model: cross-validate it beside its baselines, choose if asked to, and write its card."""

from collections.abc import Mapping
from datetime import UTC, datetime

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError
from grainkg_kg.progress import progress
from grainkg_learning.data.dataset import Dataset
from grainkg_learning.data.folds import Folds, count_divided
from grainkg_learning.data.rows import GrainRows, Rows
from grainkg_learning.evaluation import verdicts
from grainkg_learning.evaluation.domain import Domain, KnownAlloys, KnownTextures
from grainkg_learning.evaluation.intervals import Interval, held_out_ends
from grainkg_learning.evaluation.scores import CROSS_VALIDATION, score_models
from grainkg_learning.evaluation.selection import MANY_CONDITIONS, select
from grainkg_learning.features.sets import row_features
from grainkg_learning.features.terms import HALL_PETCH
from grainkg_learning.models import registry
from grainkg_learning.models.predictor import ByTarget, CrossValidated, Task
from grainkg_learning.models.registry import AUTO, MODELS, NetworkSpec
from grainkg_learning.store.card import Card, Provenance
from grainkg_learning.store.fitted import FittedModel


def train(
    asked: str, dataset: Dataset, provenance: Provenance, fingerprints: Mapping[str, str], device: str | None = None
) -> FittedModel:
    """Train a model of the registry, or with `auto` the one that does best. `fingerprints` are of the study's maps."""
    examples, job = dataset.examples, provenance.job
    folds = Folds.of(examples, job.settings.seed)
    rows, measured = dataset.rows(folds.fitted), examples.targets.to_numpy(float)
    conditions = len(np.unique(examples.condition[folds.fitted]))
    if asked == AUTO and dataset.kind == "table" and conditions >= MANY_CONDITIONS:
        asked = registry.STACK  # it weighs the linear model against the others by itself
    candidates, baselines = _models_to_try(asked, job.baselines, rows, conditions)
    tried = _cross_validate(candidates, baselines, Task(rows, measured, folds, job.settings, device))

    chosen, held_out = [asked] * measured.shape[1], tried[candidates[0]].held_out
    if asked == AUTO:
        chosen, held_out = select({name: tried[name] for name in candidates}, measured, examples.condition, folds)
    used = list(dict.fromkeys(chosen))
    predictor = tried[used[0]].predictor
    if len(used) > 1:
        predictor = ByTarget([tried[name].predictor for name in used], [used.index(name) for name in chosen])

    split = np.where(folds.fitted, CROSS_VALIDATION, "" if examples.split is None else examples.split)
    # Sister maps in two folds make errors look small. With all counted as one condition, no interval can be had.
    leaky = count_divided(examples.condition[folds.fitted], folds.fold[folds.fitted]) > 0
    evidence = np.zeros_like(examples.condition) if leaky else examples.condition
    intervals, table = _calibrate(dataset, folds, split, held_out, evidence)
    of_chosen = np.stack([tried[name].held_out[:, target] for target, name in enumerate(chosen)], axis=1)
    predictions = {"+".join(used): of_chosen, asked: held_out} | {name: tried[name].held_out for name in tried}
    scores = score_models(examples.targets, split, predictions, asked, table)

    leaks = list(verdicts.leaks(examples, folds))
    doubts = list(verdicts.doubts(chosen, examples, folds, split, held_out))
    notes = verdicts.notes(asked, chosen, examples, conditions, {} if leaky else intervals)
    domain, known = _describe_training(rows, folds.fitted, examples.condition)
    samples = [*np.unique(examples.sample[folds.fitted]).tolist(), *(dataset.maps if folds.fitted.all() else ())]
    card = Card(
        **dict(provenance),
        kind=dataset.kind,
        name="+".join(used),
        targets=list(examples.targets.columns),
        chosen=chosen,
        features=list(dict.fromkeys(MODELS[name].features[dataset.kind] for name in used)),
        inputs=list(rows.inputs),
        basis=dataset.basis,
        conditions=conditions,
        samples={name: fingerprints.get(name, "") for name in samples},
        scores=scores,
        intervals=intervals,
        notes=[*dataset.notes, *leaks, *notes, *doubts, *verdicts.better_baselines(asked, scores)],
        doubts=leaks + doubts,
        domain=domain,
        trained_at=datetime.now(UTC).isoformat(timespec="seconds"),
    )
    return FittedModel(card, predictor, known, table)


def _models_to_try(asked: str, named: list[str] | None, rows: Rows, conditions: int) -> tuple[list[str], list[str]]:
    """Return the candidates, simplest first, and the baselines: those `named`, or else the usual ones."""
    if named is not None:
        named = ["mean", *(registry.find_model(name, rows.kind) for name in named if name.lower() != "none")]
    simple = registry.SIMPLE[rows.kind]
    if rows.kind == "table" and HALL_PETCH not in row_features("physical-terms/1", rows):
        if "hall-petch" in (asked, *(named or [])):
            raise GrainKGError("hall-petch needs the grain size among the inputs")
        simple = [name for name in simple if name != "hall-petch"]
    candidates = [asked]
    if asked == AUTO:
        candidates = [*simple, *registry.FLEXIBLE] if conditions >= MANY_CONDITIONS else simple
    if rows.kind == "grains" and (asked == AUTO or isinstance(MODELS[asked], NetworkSpec)):
        return candidates, named or registry.GRAIN_BASELINES
    return candidates, named or simple


def _cross_validate(candidates: list[str], baselines: list[str], task: Task) -> dict[str, CrossValidated]:
    """Cross-validate each model once, and return them in the registry's order."""
    names = [name for name in MODELS if name in candidates or name in baselines]
    networks = [name for name in names if isinstance(MODELS[name], NetworkSpec)]
    regressions = [name for name in names if name not in networks]
    tried = {}
    with threadpool_limits(1, "blas"):  # these matrices are too small to share out
        if task.rows.kind == "grains":
            row_features("texture/1", task.rows)  # it shows progress of its own, so it comes first
        with progress("Validating the regressions", len(regressions)) as advance:
            for name in regressions:
                tried[name] = MODELS[name].cross_validate(task, nested=name in candidates and len(candidates) > 1)
                advance()
        for name in networks:
            tried[name] = MODELS[name].cross_validate(task, nested=True)
    return {name: tried[name] for name in names}


def _calibrate(
    dataset: Dataset, folds: Folds, split: Array, held_out: Array, evidence: Array
) -> tuple[dict[str, Interval], pd.DataFrame]:
    """Return each target's interval, and a row for each measurement with its held-out prediction."""
    examples, fitted = dataset.examples, folds.fitted
    about = examples.inputs.assign(sample=examples.sample, split=split, fold=folds.fold, group=folds.group)
    intervals, tables = {}, []
    for target, predicted in zip(examples.targets.columns, held_out.T, strict=True):
        measured = examples.targets[target].to_numpy(float)
        intervals[target] = Interval.of(measured[fitted], predicted[fitted], evidence[fitted])
        low, high = held_out_ends(measured, predicted, evidence, folds.fold)
        table = about.assign(target=target, measured=measured, value=predicted, low=low, high=high)
        tables.append(table.assign(**dict(dataset.details)).dropna(subset="measured"))
    return intervals, pd.concat(tables, ignore_index=True)


def _describe_training(rows: Rows, fitted: Array, condition: Array) -> tuple[Domain, KnownTextures | KnownAlloys]:
    if not isinstance(rows, GrainRows):
        return Domain(), KnownAlloys.of(rows, fitted, condition)
    one_per_case = np.flatnonzero(fitted)[np.unique(rows.case[fitted], return_index=True)[1]]
    domain = Domain.of(rows.phases, map(rows.microstructure, np.unique(rows.sample[fitted])))
    return domain, KnownTextures.of(rows, one_per_case, condition)
