"""A prediction for new maps or a typed-in alloy, with what is needed to judge it."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from grainkg.model import Model
from grainkg.report.card import card_of
from grainkg.workflows.sheets import AnySheet
from grainkg_kg.crystal.phase import phase_named
from grainkg_kg.formats.discovery.sources import find_sources
from grainkg_kg.plotting.labels import labelled, number
from grainkg_kg.sheet.units import shown

if TYPE_CHECKING:
    from grainkg_learning.attribution import GrainExplanation
    from grainkg_learning.rows import Rows
    from grainkg_learning.tables.explanation import TableExplanation
    from grainkg_learning.tables.rows import TableRows

_SIMILAR_COUNT = 5


@dataclass(frozen=True)
class Assessment:
    """A model's `predictions` for new `rows`. `failed` has a message for each file that could not be used."""

    model: Model
    rows: "Rows"
    predictions: pd.DataFrame
    failed: list[str]
    key: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def names(self) -> list[str]:
        """The name of each row, made of its sample and its test."""
        return [", ".join(str(row[key]) for key in ("sample", *self._varying_tests)) for row in self.rows.named()]

    def predictions_of(self, row: int) -> list[dict[Any, Any]]:
        """Return one row's prediction of each target."""
        count = len(card_of(self.model).targets)
        return self.predictions[row * count : (row + 1) * count].to_dict("records")

    def describe_inputs(self, row: int) -> str:
        """Return the inputs that one row was predicted for, in words."""
        labels, values = input_labels(self.model), self.rows.named()[row]
        return "; ".join(f"{label}: {number(values[name])}" for name, label in labels.items() if name in values)

    def similar(self, row: int) -> pd.DataFrame:
        """Return the nearest training samples with their results: by texture or, for a table model, by inputs."""
        held_out, known = self.model.held_out, self.model._fitted.known
        nearest = pd.Series(self._distances[row]).groupby(np.array(known.samples)).min().nsmallest(_SIMILAR_COUNT)
        results = held_out.groupby(["sample", *self._varying_tests, "target"], dropna=False)["measured"].mean()
        measured = results.unstack().add_prefix("measured_").reset_index()
        return nearest.to_frame("distance").reset_index(names="sample").merge(measured, "left", "sample")

    def by_grain(self, sample: str) -> list["GrainExplanation"]:
        """Explain each prediction for one sample by what its grains contribute."""
        from grainkg_learning.attribution import explain_grains

        explanations = explain_grains(self.model._fitted, self.rows)
        return [explanation for explanation in explanations if explanation.sample == sample]

    def by_input(self) -> list["TableExplanation"]:
        """Explain a table model's predictions of each target by their SHAP values."""
        from grainkg_learning.tables.explanation import explain_table

        return list(explain_table(self.model._fitted, cast("TableRows", self.rows), self.model.held_out))

    @property
    def _varying_tests(self) -> list[str]:
        return [
            column.name for column in self.rows.inputs if column.role in ("test", "load") and len(column.levels) > 1
        ]

    @cached_property
    def _distances(self) -> Any:
        return self.model._fitted.known.distances(self.rows)


def assess(
    model: Model, paths: Sequence[Path], typed: Mapping[str, Any], sheet: Path | None = None, phase: str | None = None
) -> Assessment:
    """Predict for new maps, or with none for a typed-in alloy. A `sheet` takes the place of the `typed` inputs."""
    given: AnySheet | None = sheet
    if sheet is None and typed:
        sources = find_sources(paths, phase_named(phase) if phase else None)[0]
        names = [source.name for source in sources] or ["Typed-in alloy"]
        given = [{"sample": name, **typed} for name in names]
    rows, failed, joined = model._rows(paths, None, given, phase, None, with_maps=True)
    # Maps that were only given the same typed inputs have not been said to be one condition.
    return Assessment(model, rows, model._predictions(rows, joined if sheet else None, of_study=False), failed)


def input_labels(model: Model) -> dict[str, str]:
    """Return each input's label for a form, with its unit."""
    card = card_of(model)
    unit = shown(card.composition_unit)
    return {
        column.name: f"{column.name} ({unit})" if column.role == "composition" else labelled(column.name)
        for column in card.inputs
    }
