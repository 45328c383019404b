"""Validating a model beside its baselines, and fitting it."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.progress import progress
from grainkg_learning import validation, verdicts
from grainkg_learning.domain import Domain, KnownTextures
from grainkg_learning.examples import Examples
from grainkg_learning.inputs import Input
from grainkg_learning.intervals import Interval, held_out_ends
from grainkg_learning.model import Card, FittedModel
from grainkg_learning.networks.settings import NETWORKS, NetworkSettings
from grainkg_learning.regression import baselines
from grainkg_learning.rows import Rows
from grainkg_learning.selection import AUTO, MANY_CONDITIONS, combined, select
from grainkg_learning.validation import CROSS_VALIDATION, Plan, Validated

MODELS = (AUTO, *NETWORKS, *baselines.BASELINES)

_SIMPLE, _FLEXIBLE = ["mean", "hall-petch", "ridge"], ["boosted-trees", "hggat-sym"]


def model_named(name: str, models: Sequence[str] = MODELS) -> str:
    if (plain := name.strip().lower().replace("_", "-")) not in models:
        raise GrainKGError(f"there is no model {name!r}. There are: {listed(models, 40)}")
    return plain


def train(
    name: str,
    examples: Examples,
    microstructures: Mapping[str, Microstructure],
    settings: NetworkSettings,
    device: str | None,
    fingerprints: Mapping[str, str],
    **about: Any,
) -> tuple[FittedModel, pd.DataFrame]:
    """The model, and its predictions for rows that it had not seen. `about` goes on its card."""
    plan = plan_for(examples, settings.seed)
    own, measured = examples.take(plan.fitted), examples.targets.to_numpy(float)
    conditions, samples = len(np.unique(own.condition)), np.unique(own.sample).tolist()
    inputs = [Input.of(n, role, own.inputs[n]) for n, role in own.roles.items() if own.inputs[n].notna().any()]
    domain = Domain.of(microstructures[sample] for sample in samples)
    rows = Rows(examples.sample, microstructures, examples.inputs, inputs, domain.phases)

    candidates = _SIMPLE + _FLEXIBLE * (conditions >= MANY_CONDITIONS) if name == AUTO else [name]
    tried = _validate(candidates, rows, measured, plan, settings, device)
    about |= {"inputs": inputs, "domain": domain, "samples": {sample: fingerprints[sample] for sample in samples}}
    card, table = judged(name, candidates, tried, examples, plan, **about)
    textures = KnownTextures.of(rows, plan.fitted, examples.sample, examples.condition)
    return FittedModel(card, combined(tried, card.chosen), textures), table


def judged(
    name: str,
    candidates: list[str],
    tried: Mapping[str, Validated],
    examples: Examples,
    plan: Plan,
    notes: Sequence[str] = (),
    beside: pd.DataFrame | None = None,
    **about: Any,
) -> tuple[Card, pd.DataFrame]:
    """The card of the chosen candidate, and its held-out predictions with the columns `beside` them."""
    measured = examples.targets.to_numpy(float)
    chosen, held_out = [name] * measured.shape[1], tried[candidates[0]].held_out
    if name == AUTO:
        chosen, held_out = select({key: tried[key] for key in candidates}, measured, examples.condition, plan)
    saved = "+".join(dict.fromkeys(chosen))
    predictions = {saved: np.stack([tried[own].held_out[:, i] for i, own in enumerate(chosen)], axis=1), name: held_out}
    predictions |= {key: own.held_out for key, own in tried.items()}

    leaky = validation.shared_conditions(examples.condition[plan.fitted], plan.fold[plan.fitted]) > 0
    # Sister maps in two folds make errors look small. With all in one condition, no interval can be had.
    evidence = examples.condition * (not leaky)
    intervals, tables = {}, []
    split = np.where(plan.fitted, CROSS_VALIDATION, examples.split if examples.split is not None else "")
    for target, truth, predicted in zip(examples.targets.columns, measured.T, held_out.T, strict=True):
        intervals[target] = Interval.of(truth[plan.fitted], predicted[plan.fitted], evidence[plan.fitted])
        low, high = held_out_ends(truth, predicted, evidence, plan.fold)
        place: dict[str, Any] = {
            "sample": examples.sample,
            "split": split,
            "fold": plan.fold,
            "group": plan.group,
            "target": target,
        }
        table = examples.inputs.assign(**place, measured=truth, value=predicted, low=low, high=high)
        table = table if beside is None else table.assign(**dict(beside))
        tables.append(table.dropna(subset="measured"))
    table = pd.concat(tables, ignore_index=True)
    scores = validation.scores(examples, split, predictions, name, table)
    leaks, doubts = list(verdicts.leaks(examples, plan)), list(verdicts.doubts(chosen, examples, plan, split, held_out))
    told = verdicts.notes(name, chosen, examples, plan, {} if leaky else intervals)
    card = Card(
        name=saved,
        chosen=chosen,
        trained_at=datetime.now(UTC).isoformat(timespec="seconds"),
        targets=list(examples.targets.columns),
        conditions=len(np.unique(examples.condition[plan.fitted])),
        scores=scores,
        intervals=intervals,
        notes=[*notes, *leaks, *told, *doubts, *verdicts.rivals(name, scores)],
        doubts=leaks + doubts,
        **about,
    )
    return card, table


def _validate(
    candidates: list[str], rows: Rows, measured: Array, plan: Plan, settings: NetworkSettings, device: str | None
) -> dict[str, Validated]:
    tried = {}
    with threadpool_limits(1, "blas"):  # these matrices are too small to share out
        rows.descriptors("moments")
        with progress("Validating the baselines", len(baselines.BASELINES)) as advance:
            for name, baseline in baselines.BASELINES.items():
                nested = name in candidates and len(candidates) > 1
                tried[name] = baselines.validate(baseline, rows, measured, plan, nested, advance)
        for name in (name for name in candidates if name in NETWORKS):
            from grainkg_learning.networks import ensemble

            tried = {name: ensemble.validate(name, rows, measured, plan, settings, device)} | tried
    return tried


def plan_for(examples: Examples, seed: int) -> Plan:
    fitted = np.ones(len(examples.sample), bool)
    if examples.split is not None:
        fitted = np.array([value.casefold() == "train" for value in examples.split])
        if fitted.all() or not fitted.any():
            raise GrainKGError(
                "the --split column must mark some rows `train` and some otherwise. "
                f"It has: {listed(sorted(set(examples.split)))}"
            )
    group = examples.condition if examples.group is None else pd.factorize(examples.group, sort=True)[0]
    fold = np.full(len(fitted), -1)
    fold[fitted] = validation.assign_folds(group[fitted], examples.targets[fitted], seed)
    return Plan(fold, group, seed)
