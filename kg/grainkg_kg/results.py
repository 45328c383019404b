"""Writing tables and figures to a folder."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import pandas as pd

from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.formats.tables.writing import TABLE_FORMATS, write_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIGURE_FORMATS = ("png", "svg", "pdf")
DEFAULT_FORMATS = ("csv", "png")


def parse_formats(formats: str | Sequence[str], further: Sequence[str] = ()) -> list[str]:
    """Parse a list of formats, or text such as "csv,png". Refuse one that is neither usual nor `further`."""
    text = formats if isinstance(formats, str) else ",".join(formats)
    names = list(dict.fromkeys(text.lower().replace(",", " ").replace(".", "").split()))
    known = (*TABLE_FORMATS, *FIGURE_FORMATS, *further)
    if not names or (set(names) - set(known)):
        raise GrainKGError(f"the formats must be among {listed(known)}, not {text!r}")
    return names


def write_results(
    folder: Path,
    stem: Callable[[str], str],
    formats: Sequence[str],
    tables: Callable[[], Mapping[str, pd.DataFrame]],
    figures: Callable[[], Mapping[str, "Figure"]],
) -> list[Path]:
    """Write tables and figures, and return the files. `stem` turns the name of each into that of its file.

    `tables` and `figures` are each called once, and only if one of the formats needs them.
    """
    written = []

    def path(what: str, ending: str) -> Path:
        written.append(folder / f"{safe_file_name(stem(what))}.{ending}")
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


class Result(Protocol):
    """Anything that has tables and figures, such as an explanation or suggestions."""

    @property
    def simulated(self) -> bool: ...

    def tables(self) -> dict[str, pd.DataFrame]: ...

    def figures(self) -> dict[str, "Figure"]: ...


def save_result(result: Result, folder: Path, name: str, formats: Sequence[str]) -> None:
    """Write each table and figure as NAME_what.FORMAT."""

    def tables() -> dict[str, pd.DataFrame]:
        return mark_simulated(result.tables(), result.simulated)

    write_results(folder, lambda what: f"{name}_{what[:80]}", formats, tables, result.figures)


def mark_simulated(tables: Mapping[str, pd.DataFrame], simulated: bool) -> dict[str, pd.DataFrame]:
    """Add the column `simulated` to each table."""
    return {what: table.assign(simulated=simulated) for what, table in tables.items()}


def safe_file_name(sample: str) -> str:
    """Escape, as in a URL, the characters of a sample's name that cannot be in a file's name."""
    return "".join(f"%{ord(char):02X}" if char in '<>:"/\\|?*%' or char < " " else char for char in sample)


def split_intervals(descriptors: Mapping[str, Any]) -> dict[str, Any]:
    """Replace each interval `NAME_ci95` by its two ends, `NAME_ci95_low` and `NAME_ci95_high`."""
    row = {}
    for key, value in descriptors.items():
        if key.endswith("_ci95"):
            row[f"{key}_low"], row[f"{key}_high"] = value or (None, None)
        else:
            row[key] = value
    return row
