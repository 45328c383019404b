"""A microstructure's tables and figures, written to a folder."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.formats.tables.writing import TABLE_FORMATS, write_table
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.grains.summary import summarise

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIGURE_FORMATS = ("png", "svg", "pdf")
DEFAULT_FORMATS = ("csv", "png")


def known_formats(formats: str | Sequence[str]) -> list[str]:
    text = formats if isinstance(formats, str) else ",".join(formats)
    names = list(dict.fromkeys(text.lower().replace(",", " ").replace(".", "").split()))
    if not names or (set(names) - {*TABLE_FORMATS, *FIGURE_FORMATS}):
        raise GrainKGError(f"the formats must be among {listed(TABLE_FORMATS + FIGURE_FORMATS)}, not {text!r}")
    return names


def save_results(
    microstructure: Microstructure,
    folder: str | PathLike[str],
    name: str = "sample",
    formats: str | Sequence[str] = DEFAULT_FORMATS,
    *,
    simulated: bool = False,
    traces: bool = False,
) -> list[Path]:
    """Write the grains, parents, boundaries, descriptors and figures, each as NAME_what.FORMAT. Returns the files.

    With `traces`, a figure shows each twin plane's trace on its boundary.
    """

    def tables() -> dict[str, pd.DataFrame]:
        summary = summary_table({name: summarise(microstructure)}, {name: microstructure.header()}).reset_index()
        found = {"grains": microstructure.grains, "boundaries": microstructure.boundaries, "summary": summary}
        if microstructure.is_twin.any():
            found["parents"] = microstructure.parents
        return marked(found, True) if simulated else found

    def figures() -> dict[str, "Figure"]:
        from grainkg_kg.plotting import standard_figures, twin_map

        found = standard_figures(microstructure, name, simulated)
        if traces:
            found["twin_traces"] = twin_map(microstructure, traces=True, title=name, simulated=simulated)
        return found

    return write_results(Path(folder), lambda what: f"{name}_{what}", known_formats(formats), tables, figures)


def write_results(
    folder: Path,
    stem: Callable[[str], str],
    formats: Sequence[str],
    tables: Callable[[], Mapping[str, pd.DataFrame]],
    figures: Callable[[], Mapping[str, "Figure"]],
) -> list[Path]:
    """Tables and figures are each made once, and only if one of the formats needs them. Returns the files."""
    written = []

    def path(what: str, ending: str) -> Path:
        written.append(folder / f"{file_name(stem(what))}.{ending}")
        return written[-1]

    if endings := [ending for ending in formats if ending in TABLE_FORMATS]:
        for what, table in tables().items():
            for ending in endings:
                write_table(path(what, ending), table)
    if endings := [ending for ending in formats if ending in FIGURE_FORMATS]:
        from grainkg_kg.plotting import save

        for what, figure in figures().items():
            for ending in endings:
                save(figure, path(what, ending))
    return written


def marked(tables: Mapping[str, pd.DataFrame], simulated: bool) -> dict[str, pd.DataFrame]:
    return {what: table.assign(simulated=simulated) for what, table in tables.items()}


def file_name(sample: str) -> str:
    """A sample's name, with what cannot be in a file's name written as in a URL."""
    return "".join(f"%{ord(c):02X}" if c in '<>:"/\\|?*%' or c < " " else c for c in sample)


def summary_table(summaries: Mapping[str, Mapping[str, Any]], headers: Mapping[str, Mapping[str, Any]]) -> pd.DataFrame:
    """A row for each sample, with its frame and recipe. An interval is two columns."""
    rows = {
        name: flat({**summary, **headers[name]["frame"], **headers[name]["recipe"]})
        for name, summary in summaries.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("sample")


def flat(descriptors: Mapping[str, Any]) -> dict[str, Any]:
    """Give each interval as its two ends."""
    row = {}
    for key, value in descriptors.items():
        if key.endswith("_ci95"):
            row[f"{key}_low"], row[f"{key}_high"] = value or (None, None)
        else:
            row[key] = value
    return row
