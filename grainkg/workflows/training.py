"""From a study and a job to its dataset, and on to a fitted model."""

from collections.abc import Sequence

from grainkg.workflows.per_grain import train_per_grain
from grainkg_kg._runtime.spill import SpillDict
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.grains.versions import ANALYSIS_VERSION
from grainkg_kg.graph import export
from grainkg_kg.graph.selection import Selection
from grainkg_kg.progress import log
from grainkg_kg.sheet.merging.sheet import Sheet
from grainkg_kg.study.damage import warn_of_missing_samples
from grainkg_kg.study.fields import ConditionMaps
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.notices import unmatched_columns
from grainkg_kg.study.records import Record
from grainkg_kg.study.redoing import outdated_samples
from grainkg_learning import trainer
from grainkg_learning.data.dataset import Dataset, grain_dataset
from grainkg_learning.data.examples import Columns
from grainkg_learning.data.tables import table_dataset
from grainkg_learning.models.networks.ranks import current_ranks
from grainkg_learning.models.registry import resolve
from grainkg_learning.store.card import Job, Provenance
from grainkg_learning.store.fitted import FittedModel


def train(folder: StudyFolder, targets: Sequence[str], job: Job, chosen: Selection | None = None) -> FittedModel:
    """Train the job's model. `chosen` is what its query has selected already, so that it is not run again."""
    about = provenance(folder, job)  # first, so that what arrives during training counts as a change
    fingerprints = {name: record.fingerprint for name, record in folder.records().items()}
    sheet = _current_data(folder)[1]
    if fingerprints and targets and not all(map(sheet.match_column, targets)):
        return train_per_grain(folder, targets, about, _selection(folder, job, chosen))
    name, kind = resolve(job.model, has_maps=bool(fingerprints))
    current_ranks.get().check_same(about.data, fingerprints, list(targets), repr(job))
    columns = Columns(targets, job.inputs, job.group, job.split)
    if kind == "table":
        if job.select or job.samples:
            raise GrainKGError("`select` chooses maps or grains, and a table model learns from the rows of the sheet")
        return trainer.train(name, study_table(folder, columns), about, fingerprints)

    chosen = _selection(folder, job, chosen)
    dataset, left_out = study_grains(folder, columns, chosen)
    current_ranks.get().check_same(list(dataset.microstructures))
    about = about.with_changes(left_out=left_out)
    if chosen is not None:
        about = about.with_changes(
            selection={key: None if grains is None else sorted(grains) for key, grains in chosen.items()}
        )
    return trainer.train(name, dataset, about, fingerprints)


def _selection(folder: StudyFolder, job: Job, chosen: Selection | None) -> Selection | None:
    if chosen is not None:
        return chosen
    return dict.fromkeys(job.samples) if job.samples else export.run_selection_query(folder, job.select, job.parameters)


def provenance(folder: StudyFolder, job: Job) -> Provenance:
    """Record the study's settings and data as they are now."""
    settings = folder.settings
    return Provenance(
        job=job,
        recipe=settings.recipe,
        frame=settings.frame,
        analysis=ANALYSIS_VERSION,
        simulated=settings.simulated,
        data=folder.data_fingerprint(),
    )


def study_table(folder: StudyFolder, columns: Columns) -> Dataset:
    """Make a table of the study's sheet, with the descriptors of its maps."""
    records, sheet = _current_data(folder)
    fields = ConditionMaps(records, sheet)
    summaries = {name: record.summary for name, record in records.items() if name not in fields.left_out}
    return table_dataset(sheet, summaries, columns, fields.original_of)


def study_grains(folder: StudyFolder, columns: Columns, chosen: Selection | None) -> tuple[Dataset, dict[str, str]]:
    """Join the chosen microstructures to their tests. Also return each sample that is left out, with the reason."""
    records, sheet = _current_data(folder)
    asked, fields = dict.fromkeys(records if chosen is None else chosen), ConditionMaps(records, sheet)
    # A copy stands in for its original if that was not chosen.
    left_out = {
        name: fields.left_out[name]
        for name in asked
        if name in fields.left_out and (name in sheet.excluded_maps or fields.original_of.get(name, name) in asked)
    }
    for name, reason in left_out.items():
        log.warning("%s is left out: %s.", name, reason)
    with export.microstructures(folder, chosen) as exported:
        microstructures = SpillDict(
            (name, grains) for name, grains in exported if name in asked and name not in left_out
        )
    dataset = grain_dataset(sheet, microstructures, columns, fields.original_of)
    unlabelled = dict.fromkeys(dataset.examples.unlabelled, f"it has no value of {listed(columns.targets)}")
    return dataset, left_out | unlabelled


def _current_data(folder: StudyFolder) -> tuple[dict[str, Record], Sheet]:
    warn_of_missing_samples(folder)
    records = folder.records()
    sheet = folder.sheet(list(records))
    if stale := outdated_samples(records, folder.settings, sheet):
        raise GrainKGError(
            f"the settings or the analysis have changed since these were read: {listed(stale)}. Ingest to redo them"
        )
    for name, meant in unmatched_columns(folder).items():
        if meant and meant not in folder.settings.columns:  # a result that is left among the inputs would leak
            raise GrainKGError(f"[columns] in grainkg.toml names {name!r}, and the sheets have {meant!r}. Correct it")
    return records, sheet
