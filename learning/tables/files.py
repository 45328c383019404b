"""The tables and figures of a comparison, an explanation or suggestions, written to a folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import pandas as pd

from kg.results import FIGURE_FORMATS, file_name
from kg.tables import TABLE_FORMATS, write_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Result(Protocol):
    @property
    def target(self) -> str: ...

    @property
    def simulated(self) -> bool: ...

    def tables(self) -> dict[str, pd.DataFrame]: ...

    def figures(self) -> dict[str, "Figure"]: ...


def save_result(result: Result, folder: Path, formats: Sequence[str]) -> None:
    """Each as TARGET_what.FORMAT."""

    def path(what: str, ending: str) -> Path:
        return folder / f"{file_name(f'{result.target}_{what}'[:120])}.{ending}"

    if endings := [ending for ending in formats if ending in TABLE_FORMATS]:
        for what, table in result.tables().items():
            for ending in endings:
                write_table(path(what, ending), table.assign(simulated=result.simulated))
    if endings := [ending for ending in formats if ending in FIGURE_FORMATS]:
        from kg.figures import save

        for what, figure in result.figures().items():
            for ending in endings:
                save(figure, path(what, ending))
