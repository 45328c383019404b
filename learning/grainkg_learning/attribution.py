"""Why a prediction is what it is: each grain's contribution, and sums of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import pandas as pd

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.grains import classes
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_learning.model import FittedModel
from grainkg_learning.rows import Rows

REFERENCE = "the prediction for the training data's average microstructure, with the same inputs"


@dataclass(frozen=True)
class GrainExplanation:
    """`value` is `reference` plus the sum of the grains' contributions. They describe the model, and are not causes."""

    given: dict[str, Any]  # the sample and the inputs
    target: str
    reference: float
    contributions: Array
    attention: dict[str, float] | None  # by relation, for the networks that have it
    microstructure: Microstructure
    simulated: bool
    outside: str | None  # why the sample is unlike the training data

    @property
    def sample(self) -> str:
        return str(self.given["sample"])

    @property
    def value(self) -> float:
        return self.reference + float(self.contributions.sum())

    @property
    def grains(self) -> pd.DataFrame:
        """`effect` is the contribution over the grain's share of the sample: it does not grow with the grain's size."""
        share = self.microstructure.size_fractions
        described = self.microstructure.grains[["grain", "phase", "diameter_um", "size_class", "orientation_class"]]
        return described.assign(share=share, contribution=self.contributions, effect=self.contributions / share)

    @property
    def by_size(self) -> pd.DataFrame:
        table, recipe = self._summed(["size_class"]), self.microstructure.recipe
        return table.join(pd.DataFrame([classes.size_class_edges(n, recipe) for n in table["size_class"]]))

    @property
    def by_orientation(self) -> pd.DataFrame:
        table, own = self._summed(["phase", "orientation_class"]), self.microstructure
        phases = {phase.name: phase for phase in own.phases}
        cells = zip(table["orientation_class"], table["phase"], strict=True)
        return table.join(pd.DataFrame([classes.orientation_class_edges(n, phases[p], own.recipe) for n, p in cells]))

    def _summed(self, keys: list[str]) -> pd.DataFrame:
        sums = {"grains": ("grain", "size"), "share": ("share", "sum"), "contribution": ("contribution", "sum")}
        return self.grains.groupby(keys).agg(**sums).reset_index()

    def __repr__(self) -> str:
        return f"{self.target} of {self.sample}: {self.value:.4g}, from a reference of {self.reference:.4g}"


def explain_grains(model: FittedModel, rows: Rows) -> Iterator[GrainExplanation]:
    """One for each row and target."""
    of_sample = cache(rows.microstructure)  # or each explanation would hold a copy from the shelf
    of_rows = zip(rows.named(), rows.sample, model.outside(rows), model.predictor.attribute(rows), strict=True)
    for given, sample, outside, attributions in of_rows:
        for target, own in zip(model.card.targets, attributions, strict=True):
            microstructure, simulated = of_sample(sample), model.card.simulated
            yield GrainExplanation(
                given, target, own.reference, own.grains, own.attention, microstructure, simulated, outside
            )
