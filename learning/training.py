"""Validating and fitting a model. The networks of the folds, averaged, are the model."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd

from kg.arrays import Array
from kg.errors import GrainKGError, listed
from kg.grains.microstructure import Microstructure
from learning import validation
from learning.domain import Domain
from learning.examples import Examples
from learning.hetero import to_hetero
from learning.inputs import Input, encode
from learning.model import Card, FittedModel
from learning.networks import fitting
from learning.networks.regressor import ENCODERS, NetworkSettings, Regressor

CROSS_VALIDATION = "cross-validation"


def model_named(name: str) -> str:
    if name.lower() not in ENCODERS:
        raise GrainKGError(f"there is no model {name!r}. There are: {listed(ENCODERS)}")
    return name.lower()


def train(
    name: str,
    examples: Examples,
    microstructures: Mapping[str, Microstructure],
    tests: list[str],
    settings: NetworkSettings,
    device: str | None,
    **about: Any,
) -> tuple[FittedModel, pd.DataFrame]:
    """The model, and its predictions for rows that it had not seen. `about` goes on its card."""
    fitted_on = _training_rows(examples)
    own, notes = examples.take(fitted_on), _leaks(examples, fitted_on)
    group = own.condition if own.group is None else pd.factorize(own.group, sort=True)[0]
    fold = np.full(len(fitted_on), -1)
    fold[fitted_on] = validation.assign_folds(group, own.targets, settings.seed)
    available = fitted_on & (fold != np.arange(fold.max() + 1)[:, None])
    stopping = np.zeros_like(available)
    for member, rows in enumerate(available):
        stopping[member, fitted_on] = validation.stopping_rows(group, rows[fitted_on], settings.seed + member)

    inputs = [Input.of(column, own.inputs[column], column in tests) for column in own.inputs.columns]
    names, graph = np.unique(examples.sample, return_inverse=True)
    data = fitting.GraphRows([to_hetero(microstructures[n]) for n in names], graph, encode(inputs, examples.inputs))
    measured, recipe = examples.targets.to_numpy(float), about["recipe"]

    def build(members: int) -> Regressor:
        return Regressor(name, members, recipe, data.inputs.shape[1], measured.shape[1], settings)

    place = fitting.choose_device(device)
    network = fitting.fit(build, data, measured, available & ~stopping, stopping, settings, place)
    by_member = fitting.predict(network, data, place)
    # A training row is predicted by the member that never saw it, and a test row by them all.
    predicted = np.where(fitted_on[:, None], by_member[fold, np.arange(len(fold))], by_member.mean(axis=0))
    means = np.array([np.nanmean(measured[rows], axis=0) for rows in (*available, fitted_on)])[fold]
    split = np.where(fitted_on, CROSS_VALIDATION, examples.split if examples.split is not None else "")
    scores = _scores(examples, split, {name: predicted, "mean": means})

    leaky = validation.shared_conditions(own.condition, fold[fitted_on]) > 0
    half_widths = {
        target: None if leaky else validation.half_width((predicted - measured)[fitted_on, i], own.condition)
        for i, target in enumerate(examples.targets.columns)
    }
    if not leaky and (lacking := [target for target, width in half_widths.items() if width is None]):
        notes.append(f"No 90% interval can be given for {listed(lacking)}: that takes nine conditions.")
    card = Card(
        name=name,
        trained_at=datetime.now(UTC).isoformat(timespec="seconds"),
        targets=list(examples.targets.columns),
        inputs=inputs,
        network=settings,
        members=len(available),
        conditions=len(np.unique(own.condition)),
        scores=scores,
        half_widths=half_widths,
        domain=Domain.of(microstructures[sample] for sample in np.unique(own.sample)),
        notes=notes + _verdicts(scores),
        samples={sample: about["fingerprints"][sample] for sample in np.unique(own.sample)},
        **{key: value for key, value in about.items() if key != "fingerprints"},
    )
    held_out = [
        examples.inputs.assign(sample=examples.sample, split=split, fold=fold, target=target)
        .assign(measured=measured[:, i], value=predicted[:, i])
        .assign(low=predicted[:, i] - reach, high=predicted[:, i] + reach)
        .dropna(subset="measured")
        for i, (target, width) in enumerate(half_widths.items())
        for reach in [np.nan if width is None else width]
    ]
    return FittedModel(card, network), pd.concat(held_out)


def _training_rows(examples: Examples) -> Array:
    if examples.split is None:
        return np.ones(len(examples.sample), bool)
    rows = np.array([value.casefold() == "train" for value in examples.split])
    if rows.all() or not rows.any():
        raise GrainKGError(
            f"the --split column must mark some rows `train` and some otherwise. It has: {listed(set(examples.split))}"
        )
    return rows


def _leaks(examples: Examples, fitted_on: Array) -> list[str]:
    notes = []
    if shared := validation.shared_conditions(examples.condition, fitted_on):
        notes.append(f"--split has {shared} conditions both in training and in a test set, so its scores flatter.")
    own = examples.take(fitted_on)
    if own.group is not None and (shared := validation.shared_conditions(own.condition, own.group)):
        notes.append(f"--group cuts through {shared} conditions, so the scores flatter and no interval is given.")
    return notes


def _scores(examples: Examples, split: Array, predictions: dict[str, Array]) -> list[dict[str, Any]]:
    tested = [part for part in np.unique(split).tolist() if examples.split is None or part != CROSS_VALIDATION]
    return [
        {"model": model, "split": part, "target": target, **validation.score(measured[rows], predicted[rows, i])}
        for i, (target, column) in enumerate(examples.targets.items())
        for measured in [column.to_numpy(float)]
        for part in tested
        if (rows := (split == part) & ~np.isnan(measured)).any()
        for model, predicted in predictions.items()
    ]


def _verdicts(scores: list[dict[str, Any]]) -> list[str]:
    return [
        f"For {own['target']}, the model does no better than the mean ({own['split']}). Do not rely on it."
        for own, mean in zip(scores[::2], scores[1::2], strict=True)
        if own["mse"] >= mean["mse"] or (own["r2"] is not None and own["r2"] <= 0)
    ]
