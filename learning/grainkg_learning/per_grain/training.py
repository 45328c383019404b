"""Training a model of each grain, with whole conditions or maps held out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
import pandas as pd

from grainkg_kg._runtime.arrays import Array
from grainkg_kg._runtime.spill import SpillDict
from grainkg_kg._runtime.workers import current_workers
from grainkg_kg.crystal.phase import Phase
from grainkg_kg.crystal.phase_matching import distinct_phases
from grainkg_kg.errors import GrainKGError, counted, listed
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.progress import progress
from grainkg_learning.data.folds import FOLDS, LEAVE_ONE_OUT_UP_TO, stopping_rows
from grainkg_learning.data.inputs import Basis, Input
from grainkg_learning.data.loaded import Loaded
from grainkg_learning.data.rows import GrainRows
from grainkg_learning.evaluation.domain import Domain, KnownTextures
from grainkg_learning.evaluation.intervals import Interval
from grainkg_learning.evaluation.scores import CROSS_VALIDATION, Score, score
from grainkg_learning.features.scaling import Scaling, TargetScaling
from grainkg_learning.features.sets import EACH_GRAIN
from grainkg_learning.models.predictor import COVERAGE
from grainkg_learning.models.regression.boosting import xgboost_regressor
from grainkg_learning.models.regression.frozen import Frozen
from grainkg_learning.models.regression.libraries import freeze
from grainkg_learning.models.settings import NetworkSettings
from grainkg_learning.per_grain.features import Nodes, allowed_groups, columns_for, describe
from grainkg_learning.per_grain.model import GrainFunction, PerGrainModel
from grainkg_learning.per_grain.targets import GrainTarget
from grainkg_learning.store.card import Card, Provenance
from grainkg_learning.store.fitted import FittedModel

AUTO, NETWORK = "auto", "hggat-sym"
BASELINES = ["mean", "schmid", "trees-no-edges"]
MODELS = [*BASELINES, "trees", NETWORK]  # simplest first
_MOST_FOR_TREES, _LEAST_LABELS, _LEAST_FOR_NETWORK = 200_000, 20, 2000


class Labelled(NamedTuple):
    """The samples that have a target's values: for each its name, nodes, values, group and fold."""

    names: list[str]
    nodes: Mapping[int, Nodes]
    values: list[Array]
    group: Array
    fold: Array


def train(
    asked: str,
    targets: Mapping[str, GrainTarget],
    microstructures: Mapping[str, Microstructure],
    groups: Mapping[str, str],
    loads: Mapping[str, str],
    provenance: Provenance,
    fingerprints: Mapping[str, str],
) -> FittedModel:
    """Fit each target. `groups` says which samples stay together, and `loads` how each was loaded."""
    if asked not in (AUTO, *MODELS):
        raise GrainKGError(f"there is no model {asked!r} of each grain. There are: {listed([AUTO, *MODELS])}")
    settings, phases = provenance.job.settings, distinct_phases(m.phases for m in microstructures.values())
    functions, chosen, scores, tables, doubts, intervals = [], [], [], [], [], {}
    notes: list[str] = []
    for name, target in targets.items():
        data = _label(name, target, microstructures, groups, loads, phases, settings.seed)
        names = _models_to_try(asked, provenance.job.baselines, target, data)
        with progress(f"Validating the models of each grain's {name}", len(names)) as advance:
            tried = {}
            for model in names:
                tried[model] = _cross_validate(model, target, data, settings)
                advance()
        table = pd.concat(_held_out_rows(name, data), ignore_index=True)
        known = table["measured"].notna().to_numpy()
        table, predicted = table[known].reset_index(drop=True), {model: tried[model][1][known] for model in tried}
        best = asked
        if asked == AUTO:
            best, predicted[AUTO] = _choose(predicted, table), np.empty(len(table))
            for fold, within in table.groupby("fold").indices.items():
                others = (table["fold"] != fold).to_numpy()
                pick = _choose({model: predicted[model][others] for model in tried}, table[others])
                predicted[AUTO][within] = predicted[pick][within]
        table["value"] = predicted[asked]
        intervals[name], table[["low", "high"]] = _intervals(table, target)
        scores += [_score(model, name, target, table, values, model == asked) for model, values in predicted.items()]
        functions.append(tried[best][0])
        chosen.append(best)
        tables.append(table)
        notes += _notes(name, target, data, len(table))
        if best == "mean" or _choose({model: predicted[model] for model in ("mean", best)}, table) == "mean":
            doubts.append(f"For {name}, the model does no better than the mean. Do not rely on it.")

    held_out, used = pd.concat(tables, ignore_index=True), "+".join(dict.fromkeys(chosen))
    if used not in MODELS:
        scores += [
            s.model_copy(update={"model": used}) for s in scores if s.model == chosen[list(targets).index(s.target)]
        ]
    samples = held_out["sample"].unique().tolist()
    directions = pd.Series([loads[name] for name in samples], samples)
    notes.append(
        f"The load is {listed(directions.unique())}. A sheet of grains' values can state it as `direction` and `mode`."
    )
    inputs = [Input.of("direction", "load", directions)]
    rows = GrainRows(directions.to_frame("direction"), inputs, microstructures, phases)
    condition = pd.factorize(np.array([groups[name] for name in samples]))[0]
    card = Card(
        **dict(provenance),
        kind="per-grain",
        name=used,
        targets=list(targets),
        chosen=chosen,
        features=[EACH_GRAIN],
        inputs=inputs,
        basis=Basis("wt_pct", None, [], False),
        conditions=int(condition.max()) + 1,
        samples={name: fingerprints[name] for name in samples},
        scores=scores,
        intervals=intervals,
        notes=[*notes, *doubts],
        doubts=doubts,
        domain=Domain.of(phases, (microstructures[name] for name in samples)),
        trained_at=datetime.now(UTC).isoformat(timespec="seconds"),
    )
    return FittedModel(
        card, PerGrainModel(functions), KnownTextures.of(rows, np.arange(len(samples)), condition), held_out
    )


def _label(
    name: str,
    target: GrainTarget,
    microstructures: Mapping[str, Microstructure],
    groups: Mapping[str, str],
    loads: Mapping[str, str],
    phases: Sequence[Phase],
    seed: int,
) -> Labelled:
    values = {sample: target.values(microstructure) for sample, microstructure in microstructures.items()}
    values = {sample: of_nodes for sample, of_nodes in values.items() if np.isfinite(of_nodes).any()}
    every = np.concatenate([[], *values.values()])
    if (labels := int(np.isfinite(every).sum())) < _LEAST_LABELS or len(values) < 2:
        raise GrainKGError(
            f"{name} has values for {counted(labels, 'grain')} of {counted(len(values), 'map')}. "
            f"Validation holds out whole maps, and needs two of them and {_LEAST_LABELS} grains"
        )
    if not np.nanstd(every):
        raise GrainKGError(f"{name} is {np.nanmean(every):g} for every grain, so there is nothing to learn")
    group = pd.factorize(np.array([groups[sample] for sample in values]), sort=True)[0]
    group = group if group.max() >= 2 else np.arange(len(values))  # with under three conditions, maps are held out
    place = np.random.default_rng(seed).permutation(group.max() + 1)
    fold = (place if len(place) <= LEAVE_ONE_OUT_UP_TO else place % FOLDS)[group]
    nodes: SpillDict[int, Nodes] = SpillDict()
    loaded = (Loaded(target.nodes(microstructures[sample]), loads[sample], phases) for sample in values)
    with progress("Describing the grains", len(values)) as advance:
        for number, described in enumerate(current_workers.get().map(describe, loaded, 2)):
            nodes[number] = described
            advance()
    return Labelled(list(values), nodes, list(values.values()), group, fold)


def _models_to_try(asked: str, named: list[str] | None, target: GrainTarget, data: Labelled) -> list[str]:
    baselines = BASELINES if named is None else ["mean", *(name for name in named if name.lower() != "none")]
    if unknown := [name for name in baselines if name not in MODELS]:
        raise GrainKGError(f"there is no baseline {listed(unknown)} of each grain. There are: {listed(MODELS)}")
    # A network needs a sample to stop by besides, and edges, which carry both sizes and orientations.
    has_room = target.made_from is None and data.group.max() >= 2
    if asked == NETWORK and not has_room:
        raise GrainKGError(f"{NETWORK} needs three maps, and a target that is not made from size or orientation")
    wanted = {asked, *baselines} if asked != AUTO else set(MODELS)
    if asked == AUTO and not (has_room and sum(np.isfinite(v).sum() for v in data.values) >= _LEAST_FOR_NETWORK):
        wanted.discard(NETWORK)
    return [name for name in MODELS if name in wanted]


def _cross_validate(
    model: str, target: GrainTarget, data: Labelled, settings: NetworkSettings
) -> tuple[GrainFunction, Array]:
    """Return the model, and each node's value from a fit that did not see its fold."""
    columns = columns_for(model, target, list(data.nodes[0].table.columns))
    x = [nodes.table[columns].to_numpy() for nodes in data.nodes.values()]

    def fit(samples: Array) -> GrainFunction:
        features, labels = np.vstack([x[n] for n in samples]), np.concatenate([data.values[n] for n in samples])
        scaling, known = TargetScaling.of(labels, allow_logarithm=False), np.flatnonzero(np.isfinite(labels))
        function = GrainFunction(target, columns, features.mean(axis=0), scaling, None)
        if model == NETWORK:
            return _with_network(
                function,
                Scaling.of(features),
                [(data.nodes[n], x[n], scaling(data.values[n])) for n in samples],
                data.group[samples],
                settings,
            )
        rows = np.random.default_rng(settings.seed).permutation(known)[:_MOST_FOR_TREES]
        return (
            replace(function, trees=_trees(features[rows], scaling(labels[rows]), settings.seed))
            if columns
            else function
        )

    by_fold = [fit(np.flatnonzero(data.fold != fold)) for fold in range(data.fold.max() + 1)]
    held_out = np.concatenate([by_fold[fold](data.nodes[number])[0] for number, fold in enumerate(data.fold)])
    return fit(np.arange(len(x))), held_out


def _trees(x: Array, y: Array, seed: int) -> Frozen:
    depth, leaf = (2, len(y) / 30) if x.shape[1] == 1 else (5, np.clip(len(y) / 300, 5, 50))
    options = {"max_depth": depth, "min_child_weight": leaf, "colsample_bytree": 0.4, "subsample": 0.7, "max_bin": 64}
    trees = xgboost_regressor(
        n_estimators=int(np.clip(len(y) / 40, 30, 150)), learning_rate=0.06, random_state=seed, **options
    )
    return freeze(trees.fit(x, y), x, y)


def _with_network(
    function: GrainFunction,
    scaling: Scaling,
    samples: list[tuple[Nodes, Array, Array]],
    group: Array,
    settings: NetworkSettings,
) -> GrainFunction:
    from grainkg_learning.per_grain import network  # torch is slow to import

    everything, seeds = np.ones(len(group), bool), range(settings.seed, settings.seed + (settings.ensemble or 1))
    members = [
        network.fit(samples, stopping_rows(group, everything, everything[:, None] * 1.0, seed), scaling, settings, seed)
        for seed in seeds
    ]
    hidden = network.hidden_units(settings)
    return replace(function, network=network.GrainNetwork(scaling, hidden, settings.layers, members))


def _held_out_rows(name: str, data: Labelled) -> Iterator[pd.DataFrame]:
    for number, sample in enumerate(data.names):
        about = {"sample": sample, "grain": data.nodes[number].microstructure.grain_columns["grain"], "target": name}
        where = {"split": CROSS_VALIDATION, "fold": data.fold[number], "group": data.group[number]}
        yield pd.DataFrame(about | where | {"measured": data.values[number]})


def _choose(predicted: Mapping[str, Array], table: pd.DataFrame) -> str:
    """Name the simplest model whose squared error is within one standard error, over the groups, of the least."""
    errors = (
        pd.DataFrame(predicted)
        .sub(table["measured"].to_numpy(), axis=0)
        .pow(2)
        .groupby(table["group"].to_numpy())
        .mean()
    )
    behind = errors.sub(errors[errors.mean().idxmin()], axis=0)
    return str((behind.mean() <= behind.sem().fillna(0)).idxmax())


def _intervals(table: pd.DataFrame, target: GrainTarget) -> tuple[Interval, Array]:
    """Return the interval from all the held-out errors, and each row's ends from those of the other folds."""
    if target.yes_or_no:
        return Interval(), np.full((len(table), 2), np.nan)
    errors = (table["value"] - table["measured"]).abs()
    reach = table["fold"].map({fold: errors[table["fold"] != fold].quantile(COVERAGE) for fold in set(table["fold"])})
    return Interval(float(errors.quantile(COVERAGE))), np.column_stack([table["value"] - reach, table["value"] + reach])


def _score(model: str, name: str, target: GrainTarget, table: pd.DataFrame, values: Array, has_interval: bool) -> Score:
    measured, coverage, auc = table["measured"].to_numpy(), None, None
    if target.yes_or_no:
        yes = measured == 1
        auc = float((pd.Series(values).rank()[yes].mean() - (yes.sum() + 1) / 2) / (~yes).sum())
    elif has_interval:
        coverage = float(100 * table["measured"].between(table["low"], table["high"]).mean())
    return Score(
        model=model, split=CROSS_VALIDATION, target=name, coverage_pct=coverage, auc=auc, **score(measured, values)
    )


def _notes(name: str, target: GrainTarget, data: Labelled, count: int) -> Iterator[str]:
    held_out = "map" if data.group.max() + 1 == len(data.names) else "condition"
    nodes = counted(count, "parent" if target.of_parents else "grain")
    yield f"{name} was learned from {nodes} of {counted(len(data.names), 'map')}, with whole {held_out}s held out."
    if target.of_parents:
        yield "Twins were first merged into their parents, so that nothing shows the model which grains have twinned."
    if target.made_from:
        yield f"It is made from the {target.made_from}, so the model sees only: {listed(allowed_groups(target))}."
    if target.yes_or_no:
        yield f"The value for {name} is the chance of a yes."
