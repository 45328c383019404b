"""Training any model: cross-validate it beside its baselines, choose if asked to, and write its card."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.progress import progress
from grainkg_learning.candidates import Lineup, line_up
from grainkg_learning.data.dataset import Dataset
from grainkg_learning.data.folds import Folds, count_divided
from grainkg_learning.data.inputs import Basis, Input
from grainkg_learning.data.rows import GrainRows, Rows
from grainkg_learning.evaluation import findings, verdicts
from grainkg_learning.evaluation.domain import Domain, KnownAlloys, KnownTextures, widening
from grainkg_learning.evaluation.intervals import Interval, held_out_ends
from grainkg_learning.evaluation.scores import CROSS_VALIDATION, score_models
from grainkg_learning.evaluation.selection import select
from grainkg_learning.features.sets import row_features
from grainkg_learning.models.predictor import ByTarget, CrossValidated, Predictor, Task
from grainkg_learning.models.registry import AUTO, MODELS, PHYSICS, NetworkSpec
from grainkg_learning.store.card import Card, Provenance
from grainkg_learning.store.fitted import FittedModel


def train(asked: str, dataset: Dataset, provenance: Provenance, fingerprints: Mapping[str, str]) -> FittedModel:
    """Train a model of the registry, or with `auto` the one that does best. `fingerprints` are of the study's maps."""
    examples, job = dataset.examples, provenance.job
    lineup, folds, rows = line_up(asked, job.baselines, dataset, job.settings.seed)
    asked, measured, names = lineup.asked, examples.targets.to_numpy(float), list(examples.targets.columns)
    tried = _cross_validate(lineup, Task(rows, measured, folds, job.settings, dataset))
    physics = tried.get(PHYSICS)

    chosen, held_out = [asked] * len(names), tried[lineup.candidates[0]].held_out
    if asked == AUTO:
        eligible = [[name for name in lineup.candidates if _may_answer(tried[name], n)] for n in range(len(names))]
        chosen, held_out = select(tried, eligible, measured, examples.condition, folds)
    used, predictor = list(dict.fromkeys(chosen)), _joined(chosen, tried)

    split = np.where(folds.fitted, CROSS_VALIDATION, "" if examples.split is None else examples.split)
    # Sister maps in two folds make errors look small. With all counted as one condition, no interval can be had.
    leaky = count_divided(examples.condition[folds.fitted], folds.fold[folds.fitted]) > 0 and not lineup.too_few
    evidence = np.zeros_like(examples.condition) if leaky else examples.condition
    domain, known = _describe_training(rows, folds.fitted, examples.condition)
    wider = np.ones(len(rows)) if folds.fitted.all() else widening(known, rows)
    intervals, table = _calibrate(dataset, folds, split, held_out, evidence, wider, chosen, physics)
    of_chosen = np.stack([tried[name].held_out[:, target] for target, name in enumerate(chosen)], axis=1)
    predictions = {"+".join(used): of_chosen, asked: held_out} | {name: tried[name].held_out for name in tried}
    scores = score_models(examples.targets, split, predictions, asked, table)

    if lineup.too_few:
        leaks, doubts = [], [verdicts.too_few(lineup.conditions, folds)]
    else:
        leaks, doubts = (
            list(verdicts.leaks(examples, folds)),
            list(verdicts.doubts(chosen, examples, folds, split, held_out)),
        )
    notes = list(verdicts.notes(asked, chosen, examples, lineup.conditions, {} if leaky else intervals))
    notes += findings.notes(chosen, names, tried, lineup.obstacles)
    samples = [*np.unique(examples.sample[folds.fitted]).tolist(), *(dataset.maps if folds.fitted.all() else ())]
    inputs, basis = _open_to_any_load(rows, dataset.basis) if used == [PHYSICS] else (list(rows.inputs), dataset.basis)
    card = Card(
        **dict(provenance),
        kind=dataset.kind,
        name="+".join(used),
        targets=names,
        chosen=chosen,
        features=list(dict.fromkeys(MODELS[name].features[dataset.kind] for name in used)),
        inputs=inputs,
        basis=basis,
        conditions=lineup.conditions,
        samples={name: fingerprints.get(name, "") for name in samples},
        scores=scores,
        intervals=intervals,
        notes=[*dataset.notes, *leaks, *notes, *doubts, *verdicts.better_baselines(asked, scores)],
        doubts=leaks + doubts,
        domain=domain,
        descriptors=findings.descriptors_used(chosen, names, tried),
        calibration=physics.calibration if physics and findings.rests_on_physics(used, physics) else None,
        trained_at=datetime.now(UTC).isoformat(timespec="seconds"),
    )
    return FittedModel(card, predictor, known, table)


def _may_answer(model: CrossValidated, target: int) -> bool:
    if model.calibration is None:
        return True
    return target in (model.targets or []) and model.calibration.fits


def _joined(chosen: list[str], tried: Mapping[str, CrossValidated]) -> Predictor:
    """Return one predictor, which answers for each target by the model that was chosen for it."""
    used = list(dict.fromkeys(chosen))
    if len(used) == 1:
        return tried[used[0]].predictor
    columns = [(tried[name].targets or list(range(len(chosen)))).index(target) for target, name in enumerate(chosen)]
    return ByTarget([tried[name].predictor for name in used], [used.index(name) for name in chosen], columns)


def _cross_validate(lineup: Lineup, task: Task) -> dict[str, CrossValidated]:
    """Cross-validate each model once, and return them in the registry's order."""
    names = [name for name in MODELS if name in lineup.candidates or name in lineup.baselines]
    networks = [name for name in names if isinstance(MODELS[name], NetworkSpec)]
    regressions = [name for name in names if name not in (*networks, PHYSICS)]
    tried, contested = {}, lineup.candidates if len(lineup.candidates) > 1 else []
    with threadpool_limits(1, "blas"):  # these matrices are too small to share out
        if PHYSICS in names:
            tried[PHYSICS] = MODELS[PHYSICS].cross_validate(task, nested=PHYSICS in contested)
        if task.rows.kind == "grains":
            row_features("texture/1", task.rows)  # it shows progress of its own, so it comes first
        with progress("Validating the regressions", len(regressions)) as advance:
            for name in regressions:
                tried[name] = MODELS[name].cross_validate(task, nested=name in contested)
                advance()
        for name in networks:
            tried[name] = MODELS[name].cross_validate(task._replace(physics=tried.get(PHYSICS)), nested=True)
    return {name: tried[name] for name in names}


def _calibrate(
    dataset: Dataset,
    folds: Folds,
    split: Array,
    held_out: Array,
    evidence: Array,
    wider: Array,
    chosen: list[str],
    physics: CrossValidated | None,
) -> tuple[dict[str, Interval], pd.DataFrame]:
    """Return each target's interval, and a row for each measurement with its held-out prediction."""
    examples, fitted = dataset.examples, folds.fitted
    about = examples.inputs.assign(sample=examples.sample, split=split, fold=folds.fold, group=folds.group)
    intervals, tables = {}, []
    for number, (target, predicted) in enumerate(zip(examples.targets.columns, held_out.T, strict=True)):
        measured = examples.targets[target].to_numpy(float)
        intervals[target] = Interval.of(measured[fitted], predicted[fitted], evidence[fitted])
        low, high = held_out_ends(measured, predicted, evidence, folds.fold, wider)
        if physics and physics.ends is not None and chosen[number] == PHYSICS:
            intervals[target] = Interval(of_physics=True)
            low, high = np.where(predicted == physics.held_out[:, number], physics.ends[:, :, number], [low, high])
        table = about.assign(target=target, measured=measured, value=predicted, low=low, high=high)
        tables.append(table.assign(**dict(dataset.details)).dropna(subset="measured"))
    return intervals, pd.concat(tables, ignore_index=True)


def _open_to_any_load(rows: Rows, basis: Basis) -> tuple[list[Input], Basis]:
    """Give the physics an input for the direction even if the sheet named none, since it can answer for any."""
    assert isinstance(rows, GrainRows)
    if any(spec.name == "direction" for spec in rows.inputs):
        return list(rows.inputs), basis
    fixed = dict(basis.fixed)
    fixed.pop("direction", None)
    return [*rows.inputs, Input.of("direction", "load", pd.Series([rows.cases[0][1]]))], replace(basis, fixed=fixed)


def _describe_training(rows: Rows, fitted: Array, condition: Array) -> tuple[Domain, KnownTextures | KnownAlloys]:
    if not isinstance(rows, GrainRows):
        return Domain(), KnownAlloys.of(rows, fitted, condition)
    one_per_case = np.flatnonzero(fitted)[np.unique(rows.case[fitted], return_index=True)[1]]
    domain = Domain.of(rows.phases, map(rows.microstructure, np.unique(rows.sample[fitted])))
    return domain, KnownTextures.of(rows, one_per_case, condition)
