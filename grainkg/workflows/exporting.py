"""Writing the tables and figures of samples to a folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from grainkg.workflows.arguments import AnyPath
from grainkg_kg.errors import GrainKGError, counted
from grainkg_kg.formats.tables.writing import TABLE_FORMATS, write_table
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.grains.summary import summarise
from grainkg_kg.progress import progress
from grainkg_kg.results import DEFAULT_FORMATS, mark_simulated, parse_formats, split_intervals, write_results

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from grainkg_kg.study.folder import StudyFolder


def save_results(
    microstructure: Microstructure,
    folder: AnyPath,
    name: str = "sample",
    formats: str | Sequence[str] = DEFAULT_FORMATS,
    *,
    simulated: bool = False,
    traces: bool = False,
) -> list[Path]:
    """Write a microstructure's tables and figures to a folder.

    The tables are `grains`, `boundaries`, `summary` and, if it has twins, `parents`. The figures are those of
    `figures.standard_figures`.

    Parameters
    ----------
    microstructure
        The grains, from `reconstruct` or `Study.microstructure`.
    folder
        Where to write. It is made if need be, and files of the same names are replaced.
    name
        The figures' title, and the start of each file's name, as in `NAME_grains.csv`.
    formats
        Any of "csv" and "parquet" for tables, and "png", "svg" and "pdf" for figures, as a list or parted by commas.
    simulated
        Whether to mark every table and figure as coming from simulated data.
    traces
        Whether to add a figure that shows each twin plane's trace on its boundary.

    Returns
    -------
    files
        The path of each file that was written.
    """

    def make_tables() -> dict[str, pd.DataFrame]:
        summary = pd.DataFrame([{"sample": name} | _summary_row(summarise(microstructure), microstructure.header())])
        tables = {"grains": microstructure.grains, "boundaries": microstructure.boundaries, "summary": summary}
        if microstructure.is_twin.any():
            tables["parents"] = microstructure.parents
        return mark_simulated(tables, True) if simulated else tables

    def make_figures() -> dict[str, "Figure"]:
        from grainkg_kg.plotting import standard_figures, twin_map

        figures = standard_figures(microstructure, name, simulated)
        if traces:
            figures["twin_traces"] = twin_map(microstructure, traces=True, title=name, simulated=simulated)
        return figures

    return write_results(Path(folder), lambda what: f"{name}_{what}", parse_formats(formats), make_tables, make_figures)


def sample_table(study: "StudyFolder") -> pd.DataFrame:
    """Return a row for each sample, with its descriptors, frame and recipe. An interval is two columns."""
    rows = {name: _summary_row(record.summary, record.header) for name, record in study.records().items()}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("sample")


def export_samples(
    study: "StudyFolder", out: Path, samples: Sequence[str], formats: str | Sequence[str], traces: bool
) -> list[Path]:
    """Write the tables and figures of these samples, or else of all, and one table of every sample."""
    from grainkg_kg.study.overlays import load_with_overlays  # one map's results need none of the study's imports

    formats, table, simulated = parse_formats(formats), sample_table(study), study.settings.simulated
    names = [study.stored_name(name) for name in samples] or list(table.index)
    if not names:
        raise GrainKGError("the study has no samples")
    files = []
    with progress(f"Writing {counted(len(names), 'sample')}", len(names)) as advance:
        for name in names:
            microstructure = load_with_overlays(study, name)
            files += save_results(microstructure, out, name, formats, simulated=simulated, traces=traces)
            advance()
    sheet = study.sheet(list(table.index))
    table.insert(0, "condition", sheet.condition.groupby(sheet.sample).first())
    for ending in formats:
        if ending in TABLE_FORMATS:
            files.append(out / f"samples.{ending}")
            write_table(files[-1], table.assign(simulated=simulated).reset_index())
    return files


def _summary_row(summary: Mapping[str, Any], header: Mapping[str, Any]) -> dict[str, Any]:
    return split_intervals({**summary, **header["frame"], **header["recipe"]})
