"""Cross-validating a network. The members of all the folds, averaged, are the model."""

from dataclasses import replace

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg._runtime.workers import current_workers
from grainkg_kg.progress import progress
from grainkg_learning.data.folds import Folds, stopping_rows
from grainkg_learning.data.rows import GrainRows
from grainkg_learning.features.scaling import Scaling
from grainkg_learning.features.sets import row_graphs
from grainkg_learning.models.networks import fitting
from grainkg_learning.models.networks.devices import choose_device
from grainkg_learning.models.networks.epochs import Labels
from grainkg_learning.models.networks.model import NetworkModel, base_features, network_inputs
from grainkg_learning.models.physics.model import PhysicsModel
from grainkg_learning.models.predictor import CrossValidated, Task
from grainkg_learning.models.regression import fits
from grainkg_learning.models.regression.model import Fit, Regression
from grainkg_learning.models.settings import Design

_MEMBERS, _SMALL_GRAINS = 15, 50_000  # in all; above this many grains, a fold has one
_ROWS_FOR_TREES = 100
_TREES_WIN = 0.9  # of the ridge's error


def cross_validate(design: Design, task: Task) -> CrossValidated:
    """Train some members without each fold. Each learns the errors of its own base."""
    rows, measured, folds, settings, _, physics = task
    assert isinstance(rows, GrainRows)
    workers, is_sym = current_workers.get(), design.encoder == "sym"
    local_device = choose_device("cpu" if workers.remote else None)
    grain_scaling, hidden, decay, per_fold = None, 64, 0.0, 1
    if is_sym:
        graphs, graph = row_graphs(design.features, rows)
        seen = np.unique(graph[folds.fitted])
        grain_scaling = Scaling.of_parts(graphs[case]["grain"].features.numpy() for case in seen)
        hidden, decay = 32, 0.06
        if sum(rows.grain_counts[rows.cases[case][0]] for case in seen) <= _SMALL_GRAINS:
            per_fold = max(1, _MEMBERS // folds.total)
    per_fold = settings.ensemble or per_fold
    settings = settings.with_changes(
        hidden=2 * ((settings.hidden or hidden) // 2),
        decay=decay if settings.decay is None else settings.decay,
        ensemble=per_fold,
    )

    # Each of these has a row for each member.
    fold = np.tile(np.arange(folds.total), per_fold)
    available = folds.fitted & (folds.fold != fold[:, None])
    stopping = np.array(
        [stopping_rows(folds.group, mask, measured, folds.seed + n) for n, mask in enumerate(available)]
    )
    training = available & ~stopping

    # Each member sees the physics as it was calibrated without the member's fold.
    calibrated = None
    if design.physics and physics and physics.by_fold is not None and isinstance(physics.predictor, PhysicsModel):
        calibrated, by_fold = (
            physics.predictor,
            [base_features(design, rows, p[:, physics.targets]) for p in physics.by_fold],
        )
    else:
        by_fold = [base_features(design, rows)] * folds.total
    x = [by_fold[number] for number in fold]
    with progress("Fitting the networks' bases"):
        fitted = list(
            workers.map(
                lambda job: [_fit_base(job[0], y, job[1], folds, is_sym) for y in measured.T],
                zip(x, training, strict=True),
            )
        )
    bases = [[base for base, _ in of_member] for of_member in fitted]
    errors = np.array([[error for _, error in of_member] for of_member in fitted]).transpose(0, 2, 1)
    errors = np.where(available[:, :, None], errors, np.nan)
    error_scale = np.sqrt(np.nanmean(errors**2, axis=1)) + 1e-9

    input_scaling = Scaling.of(network_inputs(design, rows)[folds.fitted])
    model = NetworkModel(
        design, settings.model_dump(), grain_scaling, input_scaling, bases, error_scale, {}, calibrated
    )
    labels = Labels(errors / error_scale[:, None], training, stopping, robust=is_sym)
    network = fitting.fit(lambda members: model.build(rows, members), model.loader(rows), labels, settings)
    model = replace(model, weights={name: values.numpy() for name, values in network.state_dict().items()})

    predicted = model.by_member(rows, local_device, x)
    held_out, inner = predicted.mean(axis=0), np.empty((folds.total, *measured.shape))
    for number in range(folds.total):
        of_fold, unseen = predicted[fold == number], stopping[fold == number, :, None]
        held_out[folds.fold == number] = of_fold.mean(axis=0)[folds.fold == number]
        inner[number] = (of_fold * unseen).sum(axis=0) / np.where(unseen.any(axis=0), unseen.sum(axis=0), np.nan)
    return CrossValidated(model, held_out, inner)


def _fit_base(x: Array, y: Array, training: Array, folds: Folds, is_sym: bool) -> tuple[Regression, Array]:
    """Return what a member starts from, and its scaled errors. For `sym` it is a ridge, unless trees do much better."""
    rows = np.flatnonzero(training & ~np.isnan(y))
    group, seed = folds.group[rows], folds.seed
    base = Regression.fitted(fits.ridge if is_sym else fits.mean, x[rows], y[rows], group, seed, logarithm=is_sym)
    scaled_x, scaled_y = base.features(x), base.target(y)
    inner_fold = np.unique(group, return_inverse=True)[1] % 5

    def held_out_errors(fit: Fit) -> Array:
        errors = scaled_y[rows]
        for number in np.unique(inner_fold):
            test, rest = inner_fold == number, rows[inner_fold != number]
            errors[test] -= fit(scaled_x[rest], scaled_y[rest], group[~test], seed)(scaled_x[rows[test]])
        return np.asarray(errors)

    if is_sym and len(rows) >= _ROWS_FOR_TREES and inner_fold.any():
        of_trees = held_out_errors(fits.extra_trees)
        if np.abs(of_trees).mean() < _TREES_WIN * np.abs(held_out_errors(fits.ridge)).mean():
            base = replace(base, function=fits.extra_trees(scaled_x[rows], scaled_y[rows], group, seed))
            errors = scaled_y - base.function(scaled_x)
            errors[rows] = of_trees  # trees learn their own rows by heart
            return base, errors
    return base, scaled_y - base.function(scaled_x)
