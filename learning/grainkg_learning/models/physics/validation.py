"""Calibrating crystal plasticity on the training conditions' tests, and leaving each fold out in turn."""

from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import ndtri

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import listed
from grainkg_learning.data.dataset import Dataset
from grainkg_learning.data.mechanical import quantity_of
from grainkg_learning.data.rows import GrainRows, Rows
from grainkg_learning.models.physics.model import PhysicsModel, Target, effective_grains, load_of
from grainkg_learning.models.physics.specimens import Alloys, Metal, grain_size_um
from grainkg_learning.models.predictor import COVERAGE, Calibration, CrossValidated, Task
from grainkg_mechanics.calibration.findings import strengths
from grainkg_mechanics.calibration.fitting import Calibrator, Results, Trials
from grainkg_mechanics.calibration.posterior import Posterior
from grainkg_mechanics.calibration.quantities import R_VALUE, YIELD, Quantity
from grainkg_mechanics.calibration.strength_law import StrengthLaw
from grainkg_mechanics.calibration.trials import Bench, Trial
from grainkg_mechanics.specimens.loads import parse_loading

_SAMPLES_FOR_PHASES = 20


def obstacle(dataset: Dataset, rows: Rows, target: str) -> str | None:
    """Say why crystal plasticity cannot predict a target, or None if it can."""
    if not isinstance(rows, GrainRows) or not (meaning := quantity_of(dataset.headings[target])):
        return "it is not a yield, a stress at up to 5% strain, an r-value or a modulus"
    if settings := [spec.name for spec in rows.inputs if spec.role == "test"]:
        return f"its tests differ in {listed(settings)}, which the physics knows nothing of"
    if meaning[0] not in set(dataset.mechanical["quantity"]):
        return "it has no results that can be used"
    if meaning[0] == R_VALUE and not all(parse_loading(load).is_in_sheet for _, load in rows.cases):
        return "some of its loads lie out of the sheet's plane"
    if metal_of(rows) is None:
        return "its maps are not of an hcp, fcc or bcc metal that the library knows"
    return None


def metal_of(rows: GrainRows) -> Metal | None:
    return Metal.of(rows.phases, [rows.microstructure(n) for n in range(min(len(rows.names), _SAMPLES_FOR_PHASES))])


class _Layout(NamedTuple):
    """The trials, each by its sample's number and its load; the results; and the folds that each result is in."""

    keys: dict[tuple[int, str], int]
    results: Results
    folds: list[set[int]]


def cross_validate(task: Task, nested: bool) -> CrossValidated:
    """Calibrate on all that was measured of the training conditions. Other kinds of target are left as NaN."""
    rows, folds, dataset = task.rows, task.folds, task.dataset
    assert isinstance(rows, GrainRows)
    metal, alloys = metal_of(rows), Alloys.of(rows, folds.fitted)
    assert metal
    quantities = list(dict.fromkeys([YIELD, R_VALUE, *dataset.mechanical["quantity"]]))
    targets = {}
    for number, name in enumerate(dataset.examples.targets.columns):
        if not obstacle(dataset, rows, name) and (meaning := quantity_of(dataset.headings[name])):
            mean = float(np.nanmean(task.measured[folds.fitted, number]))
            targets[number] = Target(quantities.index(meaning[0]), *meaning[1:], mean)

    layout = _lay_out(task, rows, quantities, list(targets.values()))
    sample_of = np.array([sample for sample, _ in layout.keys])
    alloy = alloys.numbers(rows) if alloys.count else np.full(len(rows), -1)
    alloy = alloy[np.unique(rows.sample, return_index=True)[1]]
    textures = [metal.texture(microstructure, rows.phases) for microstructure in rows.each_microstructure()]
    diameter = np.array([grain_size_um(microstructure) for microstructure in rows.each_microstructure()])
    trials = Trials(
        [Trial(textures[sample], load) for sample, load in layout.keys], alloy[sample_of], diameter[sample_of]
    )

    def without(*left_out: int) -> Array:
        return np.array([not (within & {-1, *left_out}) for within in layout.folds], bool)

    bench, law = Bench(dict(enumerate(metal.materials)), quantities), StrengthLaw(metal.materials[0], alloys.count)
    calibrator = Calibrator(bench, law, trials, layout.results, without())
    posterior, leads = calibrator.posterior(without()), calibrator.leads
    model = PhysicsModel(
        order=metal.order,
        materials=[material.model_dump_json() for material in metal.materials],
        quantities=[list(quantity) for quantity in quantities],
        targets=list(targets.values()),
        alloys=alloys,
        posterior=posterior,
        leads=[calibrator.shares[leads], calibrator.values[leads], calibrator.slopes[leads]],
        grains=float(np.median((layout.results.trials > 0) @ effective_grains(rows)[sample_of])),
    )
    physics = {}
    for number, target in targets.items():
        of_rows = [layout.keys[sample, load_of(rows, row, target)] for row, sample in enumerate(rows.sample.tolist())]
        physics[number] = calibrator.linearised(target.quantity).rows(np.array(of_rows))

    def predict(fitted: Posterior) -> Array:
        """Return the value and its interval's reach, each of the shape (rows, targets)."""
        predicted = np.full((2, *task.measured.shape), np.nan)
        for number, target in targets.items():
            predicted[0, :, number] = model.value(target, physics[number], fitted)
            predicted[1, :, number] = model.reach(fitted, rows, target, physics[number], np.ones(len(rows)))
        return predicted

    by_fold = np.array(
        [predict(calibrator.posterior(without(fold))) for fold in range(folds.total)] + [predict(posterior)]
    )
    held_out, reach = by_fold[folds.fold, :, np.arange(len(rows))].transpose(1, 0, 2)  # a test set's fold is -1
    ends = np.full((2, *task.measured.shape), np.nan)
    for number, target in targets.items():
        scaled = quantities[target.quantity].scaled(target.factor * np.array([task.measured, held_out])[..., number])
        misses = np.where(folds.fitted, (scaled[0] - scaled[1]) / reach[:, number], np.nan)
        of_others = np.array([_widening(misses[folds.fold != fold]) for fold in [*range(folds.total), -1]])
        ends[..., number] = model.around(target, held_out[:, number], of_others[folds.fold] * reach[:, number])
        targets[number] = replace(target, widening=float(of_others[-1]))
    model = replace(model, targets=list(targets.values()))
    inner = np.full((folds.total, *task.measured.shape), np.nan)
    for a, b in combinations(range(folds.total), 2) if nested else ():
        predicted = predict(calibrator.posterior(without(a, b)))[0]
        inner[a, folds.fold == b], inner[b, folds.fold == a] = predicted[folds.fold == b], predicted[folds.fold == a]
    tested = np.asarray(layout.results.trials[without()].sum(axis=0) > 0)
    found = Calibration(
        material=law.base.name,
        results=int(posterior.results.sum()),
        stress_error=float(np.linalg.norm(posterior.errors[0])),
        width_share_error=float(np.linalg.norm(posterior.errors[1])),
        strengths=strengths(calibrator, posterior, alloys.names, tested),
    )
    return CrossValidated(model, held_out, inner, ends, list(targets), by_fold[:-1, 0], found)


def _widening(misses: Array) -> float:
    """Return the factor, at least one, with which intervals would hold normal errors like these parts of a reach."""
    misses = misses[np.isfinite(misses)]
    return max(1.0, float(ndtri((1 + COVERAGE) / 2) * np.sqrt(np.mean(misses**2)))) if len(misses) else 1.0


def _lay_out(task: Task, rows: GrainRows, quantities: list[Quantity], targets: list[Target]) -> _Layout:
    """Give each result the maps of its condition. It is in the folds of the rows with its load, or else of them all."""
    table = pd.DataFrame(
        {"sample": rows.sample, "load": [rows.cases[case][1] for case in rows.case], "fold": task.folds.fold}
    )
    condition_of = task.dataset.condition_of
    members = {
        name: of.to_numpy(object) for name, of in table.groupby([condition_of.get(n, "") for n in rows.table.index])
    }
    keys: dict[tuple[int, str], int] = {}
    for target in targets:
        for row, sample in enumerate(rows.sample.tolist()):
            keys.setdefault((sample, load_of(rows, row, target)), len(keys))
    measured = task.dataset.mechanical[task.dataset.mechanical["condition"].isin(list(members))]
    folds, places = [], []
    for condition, load in zip(measured["condition"], measured["load"], strict=True):
        sample, loads, fold = members[condition].T
        folds.append(set(fold[loads == load]) or set(fold))
        places.append([keys.setdefault((number, load), len(keys)) for number in sorted(set(sample))])
    counts = np.array([len(of_result) for of_result in places])
    averaging = csr_array(
        (np.repeat(1 / counts, counts), np.concatenate(places), np.r_[0, counts.cumsum()]), (len(places), len(keys))
    )
    scaled = np.array(
        [quantity.scaled(value) for quantity, value in zip(measured["quantity"], measured["value"], strict=True)]
    )
    quantity = np.array([quantities.index(quantity) for quantity in measured["quantity"]])
    return _Layout(keys, Results(scaled, quantity, pd.factorize(measured["condition"])[0], averaging), folds)
