"""A prediction for new maps, a stored sample or a typed-in alloy, with what is needed to judge it."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from grainkg.model import Model
from grainkg.workflows.predicting import Request, predict
from grainkg.workflows.sheets import AnySheet
from grainkg_dashboard.services import listening
from grainkg_kg.crystal.phase import parse_phase
from grainkg_kg.errors import GrainKGError
from grainkg_kg.formats.discovery.sources import find_sources
from grainkg_kg.plotting.labels import column_heading, direction_name, format_number
from grainkg_kg.sheet.vocabulary.units import display_unit
from grainkg_learning.data.rows import Rows

TYPED = "Typed-in alloy"

_SIMILAR_COUNT = 5


@dataclass(frozen=True)
class Assessment:
    """A model's `predictions` for some `rows`. `warnings` has all that was left out, cut off or assumed on the way."""

    model: Model
    rows: Rows
    predictions: pd.DataFrame
    warnings: list[str]
    key: str = field(default_factory=lambda: uuid.uuid4().hex)

    @cached_property
    def names(self) -> list[str]:
        """The name of each row, made of its sample and its test."""
        return [
            ", ".join([row["sample"], *(direction_name(format_number(row[key])) for key in self._varying_tests)])
            for row in self.rows.records()
        ]

    def sample(self, row: int) -> str:
        """Return the name of a row's sample."""
        return str(self.rows.table.index[row])

    def predictions_of(self, row: int) -> list[dict[Any, Any]]:
        """Return one row's prediction of each target. It is not for a model of each grain."""
        count = len(self.model.card.targets)
        return self.predictions[row * count : (row + 1) * count].to_dict("records")

    def describe_inputs(self, row: int) -> str:
        """Return the inputs that one row was predicted for, in words."""
        labels, values = input_labels(self.model), self.rows.records()[row]
        return "; ".join(f"{label}: {format_number(values[name])}" for name, label in labels.items() if name in values)

    def similar(self, row: int) -> pd.DataFrame:
        """Return the nearest training samples with their results: by texture or, for a table model, by inputs."""
        held_out, known = self.model.held_out, self.model._fitted.known
        nearest = pd.Series(self._distances[row]).groupby(np.array(known.samples)).min().nsmallest(_SIMILAR_COUNT)
        results = held_out.groupby(["sample", *self._varying_tests, "target"], dropna=False)["measured"].mean()
        measured = results.unstack().add_prefix("measured_").reset_index()
        return nearest.to_frame("distance").reset_index(names="sample").merge(measured, "left", "sample")

    def explanations(self, row: int) -> list[Any]:
        """Explain one row's prediction of each target, as `Model.explain` does."""
        from grainkg.workflows.explaining import explain  # slow to import

        return explain(self.model._fitted, self.rows.with_table(self.rows.table.iloc[[row]]))

    @property
    def _varying_tests(self) -> list[str]:
        return [spec.name for spec in self.rows.inputs if spec.is_test and len(spec.levels) > 1]

    @cached_property
    def _distances(self) -> Any:
        return self.model._fitted.known.distances(self.rows)


def assess(
    model: Model,
    paths: Sequence[Path] = (),
    typed: Mapping[str, Any] | None = None,
    sheet: Path | None = None,
    phase: str | None = None,
    samples: Sequence[str] = (),
) -> Assessment:
    """Predict for new maps, stored `samples`, or a typed-in alloy. A `sheet` takes the place of the `typed` inputs."""
    if not (paths or samples or sheet or any(value != "Bal." for value in (typed or {}).values())):
        raise GrainKGError("the form is empty, so there is nothing to predict for")
    given: AnySheet | None = sheet
    with listening.listen() as warnings, model._on_its_device():
        if sheet is None and typed:
            sources = find_sources(paths, parse_phase(phase) if phase else None)[0]
            given = [{"sample": name, **typed} for name in [source.name for source in sources] or [TYPED]]
        prepared = model._prepare(Request(paths, samples, given, phase), with_maps=True)
        if sheet is None:  # each map is shown for itself, and not as the mean of a condition
            prepared = prepared._replace(sheet=None)
        return Assessment(model, prepared.rows, predict(model._fitted, prepared), warnings)


def input_labels(model: Model) -> dict[str, str]:
    """Return each input's label for a form, with its unit."""
    card = model.card
    unit = display_unit(card.basis.unit)
    return {
        column.name: f"{column.name} ({unit})" if column.role == "composition" else column_heading(column.name)
        for column in card.inputs
    }
