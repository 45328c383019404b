"""Writing the tables and figures of samples to a folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from grainkg.workflows.arguments import AnyPath
from grainkg.workflows.sample_tables import sample_table, summary_row
from grainkg_kg.errors import GrainKGError, counted
from grainkg_kg.formats.common.written import CLEANED
from grainkg_kg.formats.tables.writing import TABLE_FORMATS, write_table, write_workbook
from grainkg_kg.formats.writing import MAP_FORMATS, UnsuitableFormat, write_map
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.grains.summary import summarise
from grainkg_kg.notices import notify
from grainkg_kg.progress import progress
from grainkg_kg.results import DEFAULT_FORMATS, mark_simulated, parse_formats, safe_file_name, write_results

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from grainkg_kg.study.folder import StudyFolder

EXPORT_FORMATS = ("xlsx", *MAP_FORMATS)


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
        Any of "csv", "parquet" and "xlsx" for tables; "png", "svg" and "pdf" for figures; and "ctf", "ang" and "tesr"
        for the cleaned map, as `write_map` writes it. They are a list, or are parted by commas.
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
        summary = pd.DataFrame([{"sample": name} | summary_row(summarise(microstructure), microstructure.header())])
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

    endings = parse_formats(formats, EXPORT_FORMATS)
    files = write_results(Path(folder), lambda what: f"{name}_{what}", endings, make_tables, make_figures)
    for ending in endings:
        path = Path(folder) / f"{safe_file_name(name)}{CLEANED}.{ending}"
        if ending in MAP_FORMATS:
            try:
                files.append(write_map(microstructure, path, simulated=simulated))
            except UnsuitableFormat as error:
                if len(endings) == 1:
                    raise
                notify("", f"not written: {error}")
        elif ending == "xlsx":
            files.append(path.with_name(f"{safe_file_name(name)}_tables.xlsx"))
            write_workbook(files[-1], make_tables())
    return files


def export_samples(
    study: "StudyFolder", out: Path, samples: Sequence[str], formats: Sequence[str], traces: bool, which: str | None
) -> list[Path]:
    """Write the files of these samples, or else of all, and one table of every sample. `which` names a subset."""
    from grainkg_kg.study.conditions import Conditions  # one map's results need none of the study's imports

    table, simulated = sample_table(study, with_conditions=True), study.settings.simulated
    names = [study.stored_name(name) for name in samples] or list(table.index)
    if not names:
        raise GrainKGError("the study has no samples")
    files, loader = [], Conditions.from_folder(study, which)
    with progress(f"Writing {counted(len(names), 'sample')}", len(names)) as advance:
        for name in names:
            if microstructure := loader.load(name, with_map=True):
                try:
                    files += save_results(microstructure, out, name, formats, simulated=simulated, traces=traces)
                except UnsuitableFormat as error:
                    notify("", f"not written: {error}")
            advance()
    for ending in formats:
        if ending in TABLE_FORMATS:
            files.append(out / f"samples.{ending}")
            write_table(files[-1], table.assign(simulated=simulated).reset_index())
    return files
