"""A saved model, as users see it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import pandas as pd

from grainkg.workflows import predicting
from grainkg.workflows.arguments import AnyPath, as_names, as_paths
from grainkg.workflows.saving import out_of_date
from grainkg.workflows.sheets import AnySheet
from grainkg_kg.errors import GrainKGError, counted
from grainkg_kg.progress import log
from grainkg_kg.results import DEFAULT_FORMATS, parse_formats
from grainkg_kg.study.folder import StudyFolder
from grainkg_learning.store.card import Card
from grainkg_learning.store.fitted import FittedModel, read_held_out


class Model:
    """A trained model. `Study.train` and `Study.model` give one that can also predict for the study's samples.

    Parameters
    ----------
    path
        The model's folder, such as `az31/models/0001`. It may be copied anywhere, since it needs no study.

    Attributes
    ----------
    card
        What the model is, what it learned from, and how well it did.
    version
        Its number in its study, or None if the folder has been given another name.
    """

    def __init__(self, path: AnyPath, _folder: StudyFolder | None = None) -> None:
        (self.path,), self._folder = as_paths([path]), _folder
        self.version = int(self.path.name) if self.path.name.isdecimal() else None
        self.card = Card.read(self.path)

    @property
    def is_table(self) -> bool:
        """Whether it predicts from a sheet's columns, and not from grains."""
        return self.card.kind == "table"

    @property
    def out_of_date(self) -> str | None:
        """Why its training samples are not what would be made of the same maps today, or None if they are."""
        return out_of_date(self.card, self._folder)

    @property
    def scores(self) -> pd.DataFrame:
        """The held-out scores of the model and of its baselines, with a row for each target and test set."""
        return pd.DataFrame(self.card["scores"])

    @property
    def held_out(self) -> pd.DataFrame:
        """Each `measured` value, with its `fold` and the `value` predicted by a model that had not seen it."""
        return read_held_out(self.path)

    def __repr__(self) -> str:
        card = self.card
        data = counted(card.conditions, "condition") + (" of simulated data" if card.simulated else "")
        stale = " (out of date)" if self.out_of_date else ""
        return f"Model {self.version or self.path.name}: {card.name} for {', '.join(card.targets)}, from {data}{stale}"

    def predict(
        self,
        *paths: AnyPath,
        samples: Sequence[str] | None = None,
        sheet: AnySheet | None = None,
        phase: str | None = None,
        slice_um: float | None = None,
    ) -> pd.DataFrame:
        """Predict for new maps, for the study's samples or, with a table model, for the rows of a sheet.

        Parameters
        ----------
        *paths
            Maps, grain tables, or folders of them. Their grains are found by the model's own recipe and frame.
        samples
            Names of the study's samples, in place of paths. With neither, all of them are predicted.
        sheet
            The model's inputs, and the maps' axes and conditions. It is a file, or a DataFrame, dict or list of dicts
            whose keys are headings or the names in `card.inputs`.
        phase, slice_um
            As for `read_map`.

        Returns
        -------
        DataFrame
            A row for each sample, test and target. `value` is in the target's unit, with a 90% interval from `low` to
            `high`. Where the sheet groups maps into a condition, it is the mean over those `maps`, and `map_value` is
            each one's own. `outside` says why a row is unlike the training data. Files that could not be used are
            named in `attrs["failed"]`.
        """
        prepared = self._prepare(predicting.Request(as_paths(paths), as_names(samples), sheet, phase, slice_um))
        table = predicting.predict(self._fitted, prepared)
        table.attrs.update(failed=list(prepared.failed), out_of_date=self.out_of_date)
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
        """Explain the predictions that `predict` would make.

        Parameters
        ----------
        *paths, samples, sheet, phase, slice_um
            As for `predict`.
        out, formats
            A folder to write the tables and figures to, and their formats, as for `save_results`.

        Returns
        -------
        list
            A `GrainExplanation` for each sample, test and target; or of a table model, a `TableExplanation` for each
            target.
        """
        from grainkg.workflows.explaining import explain  # it imports scikit-learn, which predicting does without

        formats = parse_formats(formats)
        request = predicting.Request(as_paths(paths), as_names(samples), sheet, phase, slice_um)
        prepared = self._prepare(request, with_maps=bool(paths or samples or out))
        if prepared.failed:
            raise GrainKGError("nothing was explained, since some of the samples cannot be used")
        return explain(self._fitted, prepared.rows, as_paths([out])[0] if out else None, formats)

    @cached_property
    def _fitted(self) -> FittedModel:
        return FittedModel.load(self.path)

    def _prepare(self, request: predicting.Request, with_maps: bool = False) -> predicting.Prepared:
        if reason := self.out_of_date:
            log.warning("Model %s is out of date: %s. Retrain to replace it.", self.version or self.path.name, reason)
        return predicting.prepare(self._fitted.card, self._folder, request, with_maps)
