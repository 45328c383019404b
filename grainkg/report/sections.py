"""What each section of the report holds."""

from collections.abc import Iterator, Sequence

import pandas as pd

from grainkg.model import Model
from grainkg.report import scores, tables
from grainkg.report.blocks import Block, figure_block, table_blocks
from grainkg.report.paper import plates
from grainkg.report.paper.data import PaperData
from grainkg.report.snapshot import Snapshot
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.plotting import plots
from grainkg_kg.plotting.labels import column_heading
from grainkg_kg.plotting.standard import standard_plots
from grainkg_kg.study.notices import study_notices

MAX_DETAILED_SAMPLES = 12

_MAX_PROPERTIES = 4
_OF_A_SAMPLE = ("ipf_map", "phase_map", "pole_figures", "grain_size_histogram", "misorientation_histogram")


def detailed_samples(snapshot: Snapshot, requested: Sequence[str] = ()) -> list[str]:
    """Return the samples to show in detail: those requested, or else the finest and the coarsest."""
    if len(requested) > MAX_DETAILED_SAMPLES:
        raise GrainKGError(f"a report shows up to {MAX_DETAILED_SAMPLES} samples in detail. For all, export the study")
    if requested:
        return list(dict.fromkeys(map(snapshot.folder.stored_name, requested)))
    by_size = list(tables.sample_table(snapshot).sort_values(tables.DIAMETER)["sample"])
    return list(dict.fromkeys(by_size[:1] + by_size[-1:]))


def data(paper: PaperData) -> Iterator[Block]:
    """Yield the study's warnings, and its tables of conditions, tests, samples and columns."""
    snapshot, status = paper.snapshot, paper.snapshot.status
    yield from (Block("note", warning) for warning in status["warnings"])
    for label, key in (("Rows with no map", "rows_without_sample"), ("Maps with no row", "samples_without_row")):
        if status[key] and snapshot.records:
            yield Block("note", f"{label}: {listed(status[key])}.")
    by_heading = {}
    if snapshot.sheet.roles:
        of_subset = f": the subset “{paper.subset}”" if paper.subset else ""
        by_heading[f"Conditions{of_subset}"] = tables.condition_table(paper.conditions)
        by_heading["Tests"] = tables.result_table(snapshot)
    by_heading["Samples"] = tables.sample_table(snapshot)
    by_heading["Columns of the sheet"] = tables.column_table(snapshot)
    if status["accepted_notices"]:
        groups = study_notices(snapshot.folder, snapshot.records, snapshot.sheet)
        by_heading["Accepted notices"] = pd.DataFrame({"notice": [str(group) for group in groups if group.accepted]})
    for heading, table in by_heading.items():
        if len(table):
            yield from table_blocks(heading, table)


def conditions(paper: PaperData) -> Iterator[Block]:
    """Yield the figures of the paper set, each with its caption."""
    for name, make in plates(paper).items():
        figure, _, caption = make()
        yield figure_block({name.replace("_", " "): figure})
        yield Block("text", caption)


def microstructure(paper: PaperData, samples: list[str]) -> Iterator[Block]:
    """Yield the figures of these samples."""
    for sample in samples:
        if grains := paper.conditions.load(sample, with_map=True):
            kept = {key: plot for key, plot in standard_plots(grains).items() if key in _OF_A_SAMPLE}
            figures = {key: plot(grains, title=sample, simulated=paper.simulated) for key, plot in kept.items()}
            yield Block("heading", f"Sample {sample}")
            yield figure_block({f"{column_heading(key)} of {sample}": figure for key, figure in figures.items()})


def validation(snapshot: Snapshot, model: Model) -> Iterator[Block]:
    """Yield the held-out scores of a model beside those of its baselines, and the table of versions."""
    card = model.card
    yield Block("text", f"{model!r}. {scores.learned_from(model, snapshot.status['conditions'])}")
    if model.stale:
        yield Block("note", f"The model is stale: {model.stale}. Retrain to replace it.")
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
