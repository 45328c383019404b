"""From a study and a request to a fitted model, of grains or of a table."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from grainkg.workflows.tables import current_data, study_table
from grainkg_kg._runtime.spill import Shelf
from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.grains.versions import ANALYSIS_VERSION
from grainkg_kg.graph import export
from grainkg_kg.graph.selection import Selection
from grainkg_kg.progress import log
from grainkg_kg.sheet.loads import direction_named
from grainkg_kg.study.fields import Fields
from grainkg_kg.study.folder import StudyFolder
from grainkg_learning import training
from grainkg_learning.examples import examples_from
from grainkg_learning.inputs import basis_of
from grainkg_learning.model import FittedModel
from grainkg_learning.networks.ranks import current_ranks
from grainkg_learning.networks.settings import NetworkSettings
from grainkg_learning.selection import AUTO
from grainkg_learning.tables import training as table_training
from grainkg_learning.tables.regressors import table_models

_ANY_TABLE = "table"


class Job(NamedTuple):
    model: str
    inputs: list[str] | None
    select: str | None
    parameters: Mapping[str, Any] | None
    group: str | None
    split: str | None
    samples: list[str] | None = None


def train(
    folder: StudyFolder,
    targets: Sequence[str],
    job: Job,
    device: str | None,
    network: Mapping[str, Any],
    chosen: Selection | None = None,
) -> tuple[FittedModel, pd.DataFrame]:
    """`chosen` is what the job's query has selected already, so that it is not run again."""
    data = folder.data_fingerprint()  # first, so that what arrives during training counts as a change
    (records, sheet), settings = current_data(folder), folder.settings
    for_tables = [AUTO, _ANY_TABLE, *table_models()]
    name = training.model_named(job.model, list(dict.fromkeys([*training.MODELS, *for_tables])))
    network_settings = NetworkSettings(**network)
    fingerprints = {name: record.fingerprint for name, record in records.items()}
    about: dict[str, Any] = {"recipe": settings.recipe, "frame": settings.frame, "simulated": settings.simulated}
    about["analysis"] = ANALYSIS_VERSION
    about["data"], about["job"] = data, job._replace(model=name)._asdict() | network_settings.model_dump()
    current_ranks.get().agree(data, fingerprints, list(targets), repr(about["job"]))

    if not records or name not in training.MODELS:
        if name not in for_tables:
            raise GrainKGError(
                f"{name} learns from maps, and the study has none. For a sheet: {listed(for_tables, 40)}"
            )
        if job.select or job.samples:
            raise GrainKGError("--select chooses maps or grains, and a table model learns from the rows of the sheet")
        table = study_table(records, sheet, targets, job.inputs, job.group, job.split)
        name = AUTO if name == _ANY_TABLE else name
        return table_training.train(name, table, network_settings.seed, fingerprints, **about)

    if chosen is None:
        chosen = dict.fromkeys(job.samples) if job.samples else export.selection_of(folder, job.select, job.parameters)
    asked, fields = dict.fromkeys(records if chosen is None else chosen), Fields(records, sheet)
    # A copy stands in for its original if that was not chosen.
    left_out = {
        name: fields.left_out[name]
        for name in asked
        if name in fields.left_out and (name in sheet.excluded_maps or fields.original.get(name, name) in asked)
    }
    for sample, reason in left_out.items():
        log.warning("%s is left out: %s.", sample, reason)
    with export.microstructures(folder, chosen) as each:
        microstructures = Shelf(
            (sample, grains) for sample, grains in each if sample in asked and sample not in left_out
        )
    examples = examples_from(
        sheet, list(microstructures), targets, job.inputs, job.group, job.split, originals=fields.original
    )
    current_ranks.get().agree(list(microstructures))
    about["left_out"] = left_out | dict.fromkeys(examples.unlabelled, f"it has no value of {listed(targets)}")
    about["selection"] = chosen and {name: grains and sorted(grains) for name, grains in chosen.items()}
    about["composition"] = basis = basis_of(sheet, pd.Series(sheet.cells.index.isin(examples.sheet_rows)))
    if "direction" not in examples.roles and (way := direction_named(settings.recipe.load)):
        basis.fixed.setdefault("direction", way)
    return training.train(name, examples, microstructures, network_settings, device, fingerprints, **about)
