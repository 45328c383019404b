"""A saved model, as users see it."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from grainkg.workflows import per_grain, predicting
from grainkg.workflows.arguments import AnyPath, as_names, as_paths
from grainkg.workflows.calibrated import calibrated_materials
from grainkg.workflows.saving import out_of_date
from grainkg.workflows.sheets import AnySheet
from grainkg_kg._runtime.device import using_device
from grainkg_kg.errors import GrainKGError, counted
from grainkg_kg.progress import log
from grainkg_kg.results import DEFAULT_FORMATS, parse_formats, write_results
from grainkg_kg.study.folder import StudyFolder
from grainkg_learning.store.card import Card
from grainkg_learning.store.fitted import FittedModel, read_held_out

if TYPE_CHECKING:
    from grainkg_kg.grains.microstructure import Microstructure
    from grainkg_mechanics.materials.material import Material
    from grainkg_mechanics.specimens.texture import Texture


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

    @cached_property
    def stale(self) -> str | None:
        """Why it is not the model that its study's data would give today, or None if it is."""
        has_changed = self._folder and self.card.data != self._folder.data_fingerprint()
        return self.out_of_date or ("the study's data have changed since it was trained" if has_changed else None)

    @property
    def scores(self) -> pd.DataFrame:
        """The held-out scores of the model and of its baselines, with a row for each target and test set."""
        return pd.DataFrame(self.card["scores"])

    @property
    def held_out(self) -> pd.DataFrame:
        """Each `measured` value, with its `fold` and the `value` predicted by a model that had not seen it."""
        return read_held_out(self.path)

    @property
    def strengths(self) -> pd.DataFrame:
        """A row for each alloy and family with its calibrated `Strength`. It is empty without the physics."""
        return pd.DataFrame((self.card["calibration"] or {}).get("strengths", []))

    def materials(self, specimen: "Microstructure | Texture", alloy: str | None = None) -> dict[str, "Material"]:
        """Return the calibrated material of each of a specimen's phases, for `simulate`.

        Parameters
        ----------
        specimen
            Its grain size sets the strengths. A texture has none, and gets that of the alloy's tested conditions.
        alloy
            The name of a tested alloy. With none, or another, it gets the strengths that the tested alloys share.
        """
        return calibrated_materials(self._fitted, [specimen], alloy or "")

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
        loads: Sequence[str] | None = None,
        out: AnyPath | None = None,
        formats: str | Sequence[str] = DEFAULT_FORMATS,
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
        loads
            Loads such as "30" or "ND compression", in place of those that were tested. The physics can answer for any.
        out, formats
            A folder for the table and, of a model of each grain, a map of each sample.

        Returns
        -------
        DataFrame
            A row for each sample, test and target. `value` is in the target's unit, with a 90% interval from `low` to
            `high`. Where the sheet groups maps into a condition, it is the mean over those `maps`, and `map_value` is
            each one's own. `outside` says why a row is unlike the training data. Files that could not be used are
            named in `attrs["failed"]`. A model of each grain gives a row for each `grain` and target.
        """
        request = predicting.Request(as_paths(paths), as_names(samples), sheet, phase, slice_um, as_names(loads))
        endings, is_per_grain = parse_formats(formats), self.card.kind == "per-grain"
        prepared = self._prepare(request, with_maps=is_per_grain and out is not None)
        with self._on_its_device():
            table = predicting.predict(self._fitted, prepared)
        if is_per_grain and self._folder and not (paths or loads):
            per_grain.store_predictions(self._folder, self.card, table[~table["sample"].isin(list(self.card.samples))])
        if out is not None:
            figures = partial(per_grain.prediction_maps, self._fitted, prepared.rows, table) if is_per_grain else dict
            write_results(as_paths([out])[0], str, endings, lambda: {"predictions": table}, figures)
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
            A `GrainExplanation` for each sample, test and target; of a table model, a `TableExplanation` for each
            target; and of a model of each grain, a `GrainShap` for each sample and target.
        """
        from grainkg.workflows.explaining import explain  # it imports scikit-learn, which predicting does without

        formats = parse_formats(formats)
        request = predicting.Request(as_paths(paths), as_names(samples), sheet, phase, slice_um)
        prepared = self._prepare(request, with_maps=bool(paths or samples or out))
        if prepared.failed:
            raise GrainKGError("nothing was explained, since some of the samples cannot be used")
        with self._on_its_device():
            return explain(self._fitted, prepared.rows, as_paths([out])[0] if out else None, formats)

    @cached_property
    def _fitted(self) -> FittedModel:
        return FittedModel.load(self.path)

    def _on_its_device(self) -> AbstractContextManager[None]:
        return using_device(None, self._folder.settings.device if self._folder else "auto")

    def _prepare(self, request: predicting.Request, with_maps: bool = False) -> predicting.Prepared:
        if reason := self.out_of_date:
            log.warning("Model %s is out of date: %s. Retrain to replace it.", self.version or self.path.name, reason)
        return predicting.prepare(self._fitted.card, self._folder, request, with_maps)
