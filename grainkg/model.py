"""A saved model, as users see it."""

from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from kg.crystal.phase import phase_named
from kg.errors import GrainKGError, naming
from kg.grains.microstructure import Microstructure
from kg.grains.reconstruct import reconstruct
from kg.progress import log
from kg.readers.sources import Source, find_sources
from kg.sheet.sheet import Sheet, read_sheet
from kg.study.folder import StudyFolder
from kg.study.ingest import in_parallel
from kg.study.models import HELD_OUT, read_card
from kg.study.records import read_table


class Model:
    """Get one from `Study.train` or `Study.model`."""

    def __init__(self, path: Path, folder: StudyFolder) -> None:
        self.path, self._folder = path, folder
        self.version = int(path.name)
        self.card: dict[str, Any] = read_card(path)

    @property
    def scores(self) -> pd.DataFrame:
        """Held-out scores of the model and of the mean, for each target and test set."""
        return pd.DataFrame(self.card["scores"])

    @property
    def held_out(self) -> pd.DataFrame:
        """Each measurement, beside its prediction by networks that had not seen it."""
        return pd.DataFrame(read_table(self.path / HELD_OUT)[0].to_pandas())

    def __repr__(self) -> str:
        data = " of simulated data" if self.card["simulated"] else ""
        return (
            f"Model {self.version}: {self.card['name']} for {', '.join(self.card['targets'])}, "
            f"from {self.card['conditions']} conditions{data}"
        )

    def predict(
        self,
        *paths: str | PathLike[str],
        sheet: str | PathLike[str] | None = None,
        phase: str | None = None,
        slice_um: float | None = None,
    ) -> pd.DataFrame:
        """Predict for maps and grain tables, or with no paths for the study's samples, by the model's own recipe.

        `sheet` gives the model's inputs, and the maps' axes. Files that cannot be used are named in `attrs["failed"]`.
        """
        from learning.model import FittedModel

        fitted = FittedModel.load(self.path)
        card = fitted.card
        cells = read_sheet(Path(sheet)) if sheet else None

        sources, faults = find_sources(map(Path, paths), phase_named(phase) if phase else None, slice_um)
        names = [source.name for source in sources] if paths else list(self._folder.records())
        if cells is None:
            joined = None if paths else self._folder.sheet(names)
        else:
            joined = Sheet(cells, names, self._folder.settings.columns)
        frames = joined.frames(names, card.frame) if joined else dict.fromkeys(names, card.frame)

        def from_file(source: Source) -> tuple[str, Microstructure]:
            measured = source.read()
            with naming(source.path):
                microstructure = reconstruct(measured, card.recipe, frames[source.name])
                card.domain.departures(microstructure)
            return source.name, microstructure.without_map()

        def from_study(name: str) -> tuple[str, Microstructure]:
            with naming(name):
                microstructure = self._folder.load_as(name, card.recipe)
                card.domain.departures(microstructure)
            return name, microstructure.without_map()

        if paths:
            found = dict(in_parallel("Reconstructing grains", from_file, sources, faults))
        else:
            found = dict(in_parallel("Reading the study", from_study, names, faults))
        if not found:
            raise GrainKGError("\n".join(faults) or "the study has no samples. Name the maps to predict for")
        table = fitted.predict(found, joined)
        table.attrs["failed"] = faults
        for fault in faults:
            log.error("%s", fault)
        return table
