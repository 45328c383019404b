"""A saved model, as users see it."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import pandas as pd

from grainkg.workflows.arguments import AnyPath, names_of, paths_of
from grainkg.workflows.sheets import AnySheet, for_each_sample, given_sheet
from grainkg_kg._runtime.spill import Shelf
from grainkg_kg._runtime.workers import in_parallel
from grainkg_kg.crystal.phase import phase_named
from grainkg_kg.ebsd.frame import Frame
from grainkg_kg.ebsd.recipe import Recipe
from grainkg_kg.errors import GrainKGError, counted, listed, naming
from grainkg_kg.formats.discovery.sources import Source, find_sources
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.grains.reconstruct import reconstruct
from grainkg_kg.grains.versions import ANALYSIS_VERSION
from grainkg_kg.progress import log, progress
from grainkg_kg.sheet.sheet import Sheet
from grainkg_kg.study.fields import Fields
from grainkg_kg.study.folder import StudyFolder
from grainkg_kg.study.models import HELD_OUT, read_card
from grainkg_kg.study.records import read_table
from grainkg_kg.study.results import DEFAULT_FORMATS, known_formats

if TYPE_CHECKING:
    from grainkg_learning.model import FittedModel
    from grainkg_learning.rows import Rows
    from grainkg_learning.tables.rows import TableRows


class Model:
    """Get one from `Study.train` or `Study.model`."""

    def __init__(self, path: Path, folder: StudyFolder) -> None:
        self.path, self._folder = path, folder
        self.version = int(path.name)
        self.card: dict[str, Any] = read_card(path)

    @property
    def is_table(self) -> bool:
        """Whether it predicts from a sheet's columns, and not from grains."""
        return self.card.get("basis") is not None

    @property
    def out_of_date(self) -> str | None:
        """Why its training samples are not what the study would make of the same maps today, or None if they are."""
        if not self.card["samples"]:
            return None
        settings = self._folder.settings
        if self.card.get("analysis", 1) < ANALYSIS_VERSION:
            return "it was trained on an earlier analysis of the maps"
        if (Recipe(**self.card["recipe"]), Frame(**self.card["frame"])) != (settings.recipe, settings.frame):
            return "it was trained with another recipe or frame than is now set"
        return None

    @property
    def scores(self) -> pd.DataFrame:
        """Held-out scores of the model and of its baselines, for each target and test set."""
        return pd.DataFrame(self.card["scores"])

    @property
    def held_out(self) -> pd.DataFrame:
        """Each measurement, beside its prediction by a model that had not seen it."""
        return pd.DataFrame(read_table(self.path / HELD_OUT)[0].to_pandas())

    def __repr__(self) -> str:
        data = " of simulated data" if self.card["simulated"] else ""
        return (
            f"Model {self.version}: {self.card['name']} for {', '.join(self.card['targets'])}, "
            f"from {counted(self.card['conditions'], 'condition')}{data}"
            f"{' (out of date)' if self.out_of_date else ''}"
        )

    def predict(
        self,
        *paths: AnyPath,
        samples: Sequence[str] | None = None,
        sheet: AnySheet | None = None,
        phase: str | None = None,
        slice_um: float | None = None,
    ) -> pd.DataFrame:
        """Predict for maps and grain tables, by the model's own recipe; or for the study's `samples`, by default all.

        `sheet` gives the model's inputs, and the maps' axes. Files that cannot be used are named in `attrs["failed"]`.
        It is a file, or a DataFrame or list of dicts whose keys are headings or the names in `card["inputs"]`.
        A table model needs no maps: it predicts for each row of `sheet`, by default the study's own.
        Where the sheet groups maps into a condition, `value` is the condition's and `map_value` each map's own.
        """
        rows, faults, joined = self._rows(paths, samples, sheet, phase, slice_um, with_maps=False)
        table = self._predictions(rows, joined, of_study=not paths)
        table.attrs.update(failed=faults, out_of_date=self.out_of_date)
        return table

    def explain(
        self,
        *paths: AnyPath,
        samples: Sequence[str] | None = None,
        sheet: AnySheet | None = None,
        phase: str | None = None,
        slice_um: float | None = None,
        out: AnyPath | None = None,
        formats: str | Sequence[str] = DEFAULT_FORMATS,
    ) -> list[Any]:
        """What lies behind the predictions that `predict` would make.

        A model of grains gives a `GrainExplanation` for each, and a table model a `TableExplanation` for each target.
        With `out`, their tables and figures are written to that folder.
        """
        formats = known_formats(formats)
        rows, faults, _ = self._rows(paths, samples, sheet, phase, slice_um, with_maps=bool(paths or samples or out))
        if faults:
            raise GrainKGError("nothing was explained, since some of the samples cannot be used")
        if self.is_table:
            from grainkg.workflows.tables import saved
            from grainkg_learning.tables.explanation import explain_table

            found = explain_table(self._fitted, cast("TableRows", rows), self.held_out)
            return [saved(own, out, formats) for own in found]
        from grainkg_learning.attribution import explain_grains

        explanations = list(explain_grains(self._fitted, rows))
        if out:
            from grainkg_learning.attribution_files import save_explanation

            tests, seen = [own.name for own in rows.inputs if own.role in ("test", "load")], Counter[str]()
            with progress(f"Writing {counted(len(explanations), 'explanation')}", len(explanations)) as advance:
                for own in explanations:
                    name = "_".join(map(str, [own.sample, *(own.given[test] for test in tests), own.target]))
                    seen[name] += 1
                    save_explanation(own, Path(out), name + f"_{seen[name]}" * (seen[name] > 1), formats)
                    advance()
        return explanations

    @cached_property
    def _fitted(self) -> "FittedModel":
        from grainkg_learning.model import FittedModel

        return FittedModel.load(self.path)

    def _predictions(self, rows: "Rows", sheet: Sheet | None, of_study: bool) -> pd.DataFrame:
        from grainkg.workflows.predictions import by_condition

        left_out: Collection[str] = ()
        if sheet:
            left_out = Fields(self._folder.records(), sheet).left_out if of_study else sheet.excluded_maps
        return by_condition(self._fitted.predict(rows), self._fitted.card, sheet, left_out)

    def _rows(
        self,
        paths: Sequence[AnyPath],
        samples: Sequence[str] | None,
        sheet: AnySheet | None,
        phase: str | None,
        slice_um: float | None,
        with_maps: bool,
    ) -> tuple["Rows", list[str], Sheet | None]:
        if paths and samples:
            raise GrainKGError("name either files or samples of the study, not both")
        card = self._fitted.card
        if reason := self.out_of_date:
            log.warning("Model %d is out of date: %s. `grainkg retrain` replaces it.", self.version, reason)
        if self.is_table and not paths:
            from grainkg.workflows.tables import rows_without_files

            rows, of_rows = rows_without_files(self._folder, card, names_of(samples), sheet)
            return rows, [], of_rows
        sources, faults = find_sources(paths_of(paths), phase_named(phase) if phase else None, slice_um)
        stored = [] if paths else list(self._folder.records())
        names = (
            [source.name for source in sources] or [self._folder.name_of(own) for own in names_of(samples)] or stored
        )
        joined: Sheet | None = None if paths else self._folder.sheet(stored)
        if sheet is not None and names:
            joined = for_each_sample(given_sheet(sheet, names, self._folder.settings.columns, self.card), names)
            if not (paths or joined.sample.isin(names).any()):
                raise GrainKGError(f"the sheet has no row for {listed(names)}. For new samples, name their maps too")
            if rowless := joined.unmatched(names)[1]:
                log.warning(
                    "%s has no row for %s", sheet if isinstance(sheet, str | Path) else "The sheet", listed(rowless)
                )
        frames = joined.frames(names, card.frame) if joined else dict.fromkeys(names, card.frame)

        def checked(name: str, microstructure: Microstructure) -> tuple[str, Microstructure]:
            if not self.is_table:
                card.domain.check(microstructure)
            return name, microstructure if with_maps else microstructure.without_map()

        def from_file(source: Source) -> tuple[str, Microstructure]:
            measured = source.read()
            with naming(source.path):
                return checked(source.name, reconstruct(measured, card.recipe, frames[source.name]))

        def from_study(name: str) -> tuple[str, Microstructure]:
            with naming(name):
                return checked(name, self._folder.load_as(name, card.recipe, with_map=with_maps))

        if paths:
            found = Shelf(in_parallel("Reconstructing grains", from_file, sources, faults))
        else:
            found = Shelf(in_parallel("Reading the study", from_study, names, faults))
        if not found:
            raise GrainKGError("\n".join(faults) or "the study has no samples. Name the maps to predict for")
        for fault in faults:
            log.error("%s", fault)
        if self.is_table:
            from grainkg.workflows.tables import rows_of_maps

            return rows_of_maps(card, found, joined), faults, joined
        return self._fitted.rows(found, joined), faults, joined
