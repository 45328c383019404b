"""Validating a network. The members of all the folds, averaged, are the model."""

from dataclasses import replace

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg._runtime.workers import current_workers
from grainkg_kg.progress import progress
from grainkg_learning import validation
from grainkg_learning.networks import fitting
from grainkg_learning.networks.model import NetworkModel, base_features, network_inputs
from grainkg_learning.networks.settings import NETWORKS, NetworkSettings
from grainkg_learning.networks.trainer import Lesson
from grainkg_learning.regression import fits
from grainkg_learning.regression.baselines import regress
from grainkg_learning.regression.model import Regression
from grainkg_learning.rows import Rows
from grainkg_learning.scaling import Scaling
from grainkg_learning.validation import Plan, Validated

_MEMBERS, _SMALL_GRAINS = 15, 50_000  # in all; above this many grains, a fold has one
_ROWS_FOR_TREES = 100
_TREES_WIN = 0.9  # of the ridge's error


def validate(
    name: str, rows: Rows, targets: Array, plan: Plan, settings: NetworkSettings, device: str | None
) -> Validated:
    design, workers = NETWORKS[name], current_workers.get()
    place = fitting.choose_device("cpu" if workers.remote else device)
    sym = design.encoder == "sym"
    grain_scaling, grains = None, 0
    if sym:
        graphs = rows.graphs(design.boundaries, design.mechanics)
        seen = np.unique(rows.case[plan.fitted])
        grain_scaling = Scaling.of_parts(graphs[case].grains for case in seen)
        grains = sum(rows.grains[rows.cases[case][0]] for case in seen)
    settings = settings.but(
        hidden=2 * ((settings.hidden or (32 if sym else 64)) // 2),
        decay=0.06 * sym if settings.decay is None else settings.decay,
        ensemble=settings.ensemble or (max(1, _MEMBERS // plan.folds) if 0 < grains <= _SMALL_GRAINS else 1),
    )
    fold = np.tile(np.arange(plan.folds), settings.ensemble or 1)
    available = plan.fitted & (plan.fold != fold[:, None])
    stopping = np.array(
        [validation.stopping_rows(plan.group, own, targets, plan.seed + n) for n, own in enumerate(available)]
    )
    training = available & ~stopping

    x = base_features(design, rows)
    with progress("Fitting the networks' bases"):
        fitted = list(workers.map(lambda own: [_base(x, y, own, plan, sym) for y in targets.T], training))
    bases = [[base for base, _ in own] for own in fitted]
    errors = np.array([[error for _, error in own] for own in fitted]).transpose(0, 2, 1)
    reach = np.sqrt(np.nanmean(np.where(available[:, :, None], errors, np.nan) ** 2, axis=1)) + 1e-9
    labels = np.where(available[:, :, None], errors / reach[:, None], np.nan)

    input_scaling = Scaling.of(network_inputs(design, rows)[plan.fitted])
    model = NetworkModel(name, settings.model_dump(), grain_scaling, input_scaling, bases, reach, {})
    lesson = Lesson(labels, training, stopping, robust=sym)
    network = fitting.fit(lambda members: model.build(rows, members), model.data(rows), lesson, settings, device)
    model = replace(model, weights={key: value.numpy() for key, value in network.state_dict().items()})

    predicted = model.by_member(rows, place)
    held_out, inner = predicted.mean(axis=0), np.empty((plan.folds, *targets.shape))
    for number in range(plan.folds):
        own, used = predicted[fold == number], stopping[fold == number, :, None]
        held_out[plan.fold == number] = own.mean(axis=0)[plan.fold == number]
        inner[number] = (own * used).sum(axis=0) / np.where(used.any(axis=0), used.sum(axis=0), np.nan)
    return Validated(model, held_out, inner)


def _base(x: Array, y: Array, training: Array, plan: Plan, sym: bool) -> tuple[Regression, Array]:
    """What a member starts from, and its scaled errors: a ridge, unless trees do clearly better in training."""
    own = training & ~np.isnan(y)
    base = regress(fits.ridge if sym else fits.mean, x[own], y[own], plan.group[own], plan.seed, sym)
    scaled, wanted = base.features(x), base.target(y)
    fold = np.unique(plan.group[own], return_inverse=True)[1] % 5

    def cross_fitted(fit: fits.Fit) -> Array:
        errors, rows = wanted[own], np.flatnonzero(own)
        for number in np.unique(fold):
            rest = rows[fold != number]
            errors[fold == number] -= fit(scaled[rest], wanted[rest], plan.group[rest], plan.seed)(
                scaled[rows[fold == number]]
            )
        return np.asarray(errors)

    if sym and own.sum() >= _ROWS_FOR_TREES and fold.any():
        of_trees = cross_fitted(fits.extra_trees)
        if np.abs(of_trees).mean() < _TREES_WIN * np.abs(cross_fitted(fits.ridge)).mean():
            base = replace(base, function=fits.extra_trees(scaled[own], wanted[own], plan.group[own], plan.seed))
            errors = wanted - base.function(scaled)
            errors[own] = of_trees  # trees learn their own rows by heart
            return base, errors
    return base, wanted - base.function(scaled)
