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
from grainkg.workflows.sheets import AnySheet
from grainkg_kg.crystal.phase import phase_named
from grainkg_kg.formats.discovery.sources import find_sources
from grainkg_kg.plotting.labels import labelled, number
from grainkg_kg.sheet.units import shown

if TYPE_CHECKING:
    from grainkg_learning.data.rows import Rows
    from grainkg_learning.data.tables import TableRows
    from grainkg_learning.explanation.grains import GrainExplanation
    from grainkg_learning.explanation.tables import TableExplanation

_SIMILAR = 5


@dataclass(frozen=True)
class Assessment:
    """`predictions` is as `Model.predict` gives it. `failed` has a message for each file that could not be used."""

    model: Model
    rows: "Rows"
    predictions: pd.DataFrame
    failed: list[str]
    key: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def names(self) -> list[str]:
        """For each row, its sample and test."""
        return [", ".join(str(row[key]) for key in ("sample", *self._tests)) for row in self.rows.named()]

    def of(self, row: int) -> list[dict[Any, Any]]:
        """One row's prediction of each target."""
        count = len(self.model.card["targets"])
        return self.predictions[row * count : (row + 1) * count].to_dict("records")

    def given(self, row: int) -> str:
        """The inputs that one row was predicted for, in words."""
        labels, values = input_labels(self.model), self.rows.named()[row]
        return "; ".join(f"{label}: {number(values[name])}" for name, label in labels.items() if name in values)

    def similar(self, row: int) -> pd.DataFrame:
        """The nearest training samples, by texture or for a table model by inputs, with the results of each test."""
        held, known = self.model.held_out, self.model._fitted.known
        nearest = pd.Series(self._distances[row]).groupby(np.array(known.samples)).min().nsmallest(_SIMILAR)
        results = held.groupby(["sample", *self._tests, "target"], dropna=False)["measured"].mean()
        measured = results.unstack().add_prefix("measured_").reset_index()
        return nearest.to_frame("distance").reset_index(names="sample").merge(measured, "left", "sample")

    def by_grain(self, sample: str) -> list["GrainExplanation"]:
        from grainkg_learning.explanation.grains import explain_grains

        return [own for own in explain_grains(self.model._fitted, self.rows) if own.sample == sample]

    def by_input(self) -> list["TableExplanation"]:
        from grainkg_learning.explanation.tables import explain_table

        return list(explain_table(self.model._fitted, cast("TableRows", self.rows), self.model.held_out))

    @property
    def _tests(self) -> list[str]:
        return [own.name for own in self.rows.inputs if own.role in ("test", "load") and len(own.levels) > 1]

    @cached_property
    def _distances(self) -> Any:
        return self.model._fitted.known.distances(self.rows)


def assess(
    model: Model, paths: Sequence[Path], typed: Mapping[str, Any], sheet: Path | None = None, phase: str | None = None
) -> Assessment:
    """The `typed` inputs hold for every map, unless a `sheet` is given in their place."""
    given: AnySheet | None = sheet
    if sheet is None and typed:
        sources = find_sources(paths, phase_named(phase) if phase else None)[0]
        given = [{"sample": name, **typed} for name in [own.name for own in sources] or ["Typed-in alloy"]]
    rows, failed, joined = model._rows(paths, None, given, phase, None, with_maps=True)
    # Maps that were only given the same typed inputs have not been said to be one condition.
    return Assessment(model, rows, model._predictions(rows, joined if sheet else None, of_study=False), failed)


def input_labels(model: Model) -> dict[str, str]:
    """Each input's name for a form, with its unit."""
    unit = shown((model.card.get("basis") or model.card.get("composition") or {}).get("unit", "wt_pct"))
    return {
        own["name"]: f"{own['name']} ({unit})" if own["role"] == "composition" else labelled(own["name"])
        for own in model.card["inputs"]
    }
