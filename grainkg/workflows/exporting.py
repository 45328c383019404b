"""Writing a study's samples to a folder."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from grainkg_kg.errors import GrainKGError, counted
from grainkg_kg.formats.tables.writing import TABLE_FORMATS, write_table
from grainkg_kg.progress import progress
from grainkg_kg.study import results
from grainkg_kg.study.folder import StudyFolder


def sample_table(study: StudyFolder) -> pd.DataFrame:
    records = study.records().items()
    summaries = {name: record.summary for name, record in records}
    return results.summary_table(summaries, {name: record.header for name, record in records})


def export_samples(
    study: StudyFolder, out: Path, samples: Sequence[str], formats: str | Sequence[str], traces: bool
) -> list[Path]:
    """Write the tables and figures of these samples, or else of all, and one table of every sample."""
    formats, table, simulated = results.known_formats(formats), sample_table(study), study.settings.simulated
    names = [study.name_of(name) for name in samples] or list(table.index)
    if not names:
        raise GrainKGError("the study has no samples")
    files = []
    with progress(f"Writing {counted(len(names), 'sample')}", len(names)) as advance:
        for name in names:
            microstructure = study.load(name, with_map=True)
            files += results.save_results(microstructure, out, name, formats, simulated=simulated, traces=traces)
            advance()
    sheet = study.sheet(list(table.index))
    table.insert(0, "condition", sheet.condition.groupby(sheet.sample).first())
    for ending in (ending for ending in formats if ending in TABLE_FORMATS):
        files.append(out / f"samples.{ending}")
        write_table(files[-1], table.assign(simulated=simulated).reset_index())
    return files
