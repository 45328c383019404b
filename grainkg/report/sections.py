"""What each section of the report holds."""

from collections.abc import Iterator, Sequence

import pandas as pd

from grainkg.model import Model
from grainkg.report import comparing, scores, tables
from grainkg.report.blocks import Block, figure_block, table_blocks
from grainkg.report.snapshot import Snapshot
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.plotting import comparisons, plots, standard_figures
from grainkg_kg.plotting.labels import column_heading
from grainkg_kg.study.notices import study_notices

MAX_DETAILED_SAMPLES = 12

_MAX_PROPERTIES = 4


def detailed_samples(snapshot: Snapshot, requested: Sequence[str] = ()) -> list[str]:
    """Return the samples to show in detail: those requested, or else the finest and the coarsest."""
    if len(requested) > MAX_DETAILED_SAMPLES:
        raise GrainKGError(f"a report shows up to {MAX_DETAILED_SAMPLES} samples in detail. For all, export the study")
    if requested:
        return list(dict.fromkeys(map(snapshot.folder.stored_name, requested)))
    by_size = list(tables.sample_table(snapshot).sort_values(tables.DIAMETER)["sample"])
    return list(dict.fromkeys(by_size[:1] + by_size[-1:]))


def data(snapshot: Snapshot) -> Iterator[Block]:
    """Yield the study's warnings, and its tables of conditions, tests, samples and columns."""
    status = snapshot.status
    yield from (Block("note", warning) for warning in status["warnings"])
    for label, key in (("Rows with no map", "rows_without_sample"), ("Maps with no row", "samples_without_row")):
        if status[key] and snapshot.records:
            yield Block("note", f"{label}: {listed(status[key])}.")
    by_heading = {}
    if snapshot.sheet.roles:
        by_heading["Conditions"] = tables.condition_table(snapshot)
        by_heading["Tests"] = tables.result_table(snapshot)
    by_heading["Samples"] = tables.sample_table(snapshot)
    by_heading["Columns of the sheet"] = tables.column_table(snapshot)
    if status["accepted_notices"]:
        groups = study_notices(snapshot.folder, snapshot.records, snapshot.sheet)
        by_heading["Accepted notices"] = pd.DataFrame({"notice": [str(group) for group in groups if group.accepted]})
    for heading, table in by_heading.items():
        if len(table):
            yield from table_blocks(heading, table)


def microstructure(snapshot: Snapshot, samples: list[str], model: Model | None) -> Iterator[Block]:
    """Yield the conditions side by side, the Hall-Petch plots, and the figures of these samples."""
    simulated, figures = snapshot.simulated, {}
    conditions = comparing.samples_by_condition(snapshot)
    names = comparing.fine_to_coarse(snapshot, conditions, comparisons.MOST_SIDE_BY_SIDE)
    if len(names) > 1:
        chosen = {name: conditions[name] for name in names}
        yield Block("heading", "Conditions side by side")
        yield Block("text", f"{len(chosen)} of the {len(conditions)} conditions, from the finest to the coarsest.")
        if maps := comparing.first_maps(snapshot, chosen):
            yield figure_block({"Maps of the conditions": comparisons.side_by_side(maps, "ipf_ND", simulated)})
        figures["Grain size distributions"] = comparing.size_distributions(snapshot, chosen)
    columns = model.card.targets if model else snapshot.measured_columns
    for column in columns[:_MAX_PROPERTIES]:
        if column in snapshot.measured_columns and len(points := tables.hall_petch_points(snapshot, column)) > 1:
            figures[f"Hall-Petch plot of {column}"] = plots.hall_petch(points, column, simulated)
    if figures:
        yield figure_block(figures)
    for sample in samples:
        standard = standard_figures(snapshot.folder.load(sample, with_map=True), sample, simulated)
        kept = [key for key in standard if key in ("ipf_map", "phase_map") or not key.endswith("_map")]
        yield Block("heading", f"Sample {sample}")
        yield figure_block({f"{column_heading(key)} of {sample}": standard[key] for key in kept})


def validation(snapshot: Snapshot, model: Model) -> Iterator[Block]:
    """Yield the held-out scores of a model beside those of its baselines, and the table of versions."""
    card = model.card
    yield Block("text", f"{model!r}.")
    yield from (Block("note", note) for note in card.notes)
    if card.calibration:
        yield from table_blocks("Calibrated strengths", model.strengths)
    for target, split in scores.test_sets(model):
        ranking = scores.ranked(model, target, split)
        yield from table_blocks(f"{column_heading(target)}: {split}", ranking)
        errors = plots.baseline_errors(ranking, model.card.quoted_model, target, card.simulated)
        yield figure_block({"Errors": errors, "Parity": plots.parity(model.held_out, target, split, card.simulated)})
    if len(snapshot.models) > 1:
        yield from table_blocks("Versions", tables.version_table(snapshot))


def explanations(model: Model, samples: list[str]) -> Iterator[Block]:
    """Yield a table model's SHAP values, or what each grain of these samples adds to a prediction."""
    yield Block("text", "These figures describe the model. They do not show causes.")
    yield from (Block("note", doubt) for doubt in model.card.doubts)
    if model.is_table:
        yield from _shap_values(model)
    else:
        for sample in samples:
            yield from _grain_contributions(model, sample)


def _shap_values(model: Model) -> Iterator[Block]:
    for explanation in model.explain()[:_MAX_PROPERTIES]:
        yield Block("heading", f"SHAP values of {column_heading(explanation.target)}")
        reasons = zip(explanation.values.index, explanation.outside, strict=True)
        if flagged := [str(row) for row, reason in reasons if reason]:
            yield Block("note", f"Out of the range of the training data: {listed(dict.fromkeys(flagged))}.")
        yield figure_block({f"SHAP {key}": figure for key, figure in explanation.figures().items()})


def _grain_contributions(model: Model, sample: str) -> Iterator[Block]:

    try:
        by_prediction = model.explain(samples=[sample])
    except GrainKGError as error:
        yield Block("note", f"{sample} cannot be explained: {error}.")
        return
    for explanation in by_prediction[:_MAX_PROPERTIES]:
        figures = explanation.figures()
        if getattr(explanation, "attention", None):
            figures["attention"] = plots.attention(explanation.attention, explanation.simulated)
        yield Block("heading", f"{column_heading(explanation.target)} of {sample}")
        if explanation.outside:
            yield Block("note", f"Out of range, so do not trust this prediction: {explanation.outside}.")
        yield figure_block({f"Contributions: {key}": figure for key, figure in figures.items()})
