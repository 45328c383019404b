"""The tables and figures of a comparison, an explanation or suggestions, written to a folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import pandas as pd

from grainkg_kg.study.results import marked, write_results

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
    write_results(
        folder,
        lambda what: f"{result.target}_{what}"[:120],
        formats,
        lambda: marked(result.tables(), result.simulated),
        result.figures,
    )
