"""Validating a network. The members of all the folds, averaged, are the model."""

from dataclasses import replace

import numpy as np

from kg.arrays import Array
from learning import validation
from learning.networks import fitting
from learning.networks.model import NetworkModel, base_features, network_inputs
from learning.networks.settings import NETWORKS, NetworkSettings
from learning.regression import fits
from learning.regression.baselines import regress
from learning.rows import Rows
from learning.scaling import Scaling
from learning.validation import Plan, Validated

_MEMBERS, _SMALL_GRAINS = 15, 50_000  # in all; above this many grains, a fold has one


def validate(
    name: str, rows: Rows, targets: Array, plan: Plan, settings: NetworkSettings, device: str | None
) -> Validated:
    design, place = NETWORKS[name], fitting.choose_device(device)
    sym = design.encoder == "sym"
    grain_scaling, grains = None, 0
    if sym:
        graphs = rows.graphs(design.boundaries, design.mechanics)
        seen = np.concatenate([graphs[case].grains for case in np.unique(rows.case[plan.fitted])])
        grain_scaling, grains = Scaling.of(seen), len(seen)
    settings = settings.but(
        hidden=2 * ((settings.hidden or (32 if sym else 64)) // 2),
        weight_decay=0.1 * sym if settings.weight_decay is None else settings.weight_decay,
        ensemble=settings.ensemble or (max(1, _MEMBERS // plan.folds) if 0 < grains <= _SMALL_GRAINS else 1),
    )
    fold = np.tile(np.arange(plan.folds), settings.ensemble or 1)
    available = plan.fitted & (plan.fold != fold[:, None])
    stopping = np.array(
        [validation.stopping_rows(plan.group, own, targets, plan.seed + n) for n, own in enumerate(available)]
    )
    training = available & ~stopping

    x = base_features(design, rows)
    bases = [
        [regress(fits.ridge if sym else fits.mean, x[own], y[own], plan.group[own], plan.seed, sym) for y in targets.T]
        for own in training
    ]
    errors = np.array(
        [[b.target(y) - b.function(b.features(x)) for b, y in zip(own, targets.T, strict=True)] for own in bases]
    ).transpose(0, 2, 1)
    reach = np.sqrt(np.nanmean(np.where(available[:, :, None], errors, np.nan) ** 2, axis=1)) + 1e-9
    labels = np.where(available[:, :, None], errors / reach[:, None], np.nan)

    input_scaling = Scaling.of(network_inputs(design, rows)[plan.fitted])
    model = NetworkModel(name, settings.model_dump(), grain_scaling, input_scaling, bases, reach, {})
    lesson = fitting.Lesson(labels, training, stopping, robust=sym)
    network = fitting.fit(lambda members: model.build(rows, members), model.data(rows), lesson, settings, place)
    model = replace(model, weights={key: value.numpy() for key, value in network.state_dict().items()})

    predicted = model.by_member(rows, place)
    held_out, inner = predicted.mean(axis=0), np.empty((plan.folds, *targets.shape))
    for number in range(plan.folds):
        own, used = predicted[fold == number], stopping[fold == number, :, None]
        held_out[plan.fold == number] = own.mean(axis=0)[plan.fold == number]
        inner[number] = (own * used).sum(axis=0) / np.where(used.any(axis=0), used.sum(axis=0), np.nan)
    return Validated(model, held_out, inner)
