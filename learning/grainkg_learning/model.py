"""A trained model: its card and structure in JSON, and its numbers in safetensors. Loading one runs no code."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import safetensors.numpy
from pydantic import Field
from safetensors import SafetensorError

from grainkg_kg._runtime.arrays import Array
from grainkg_kg._runtime.files import write_bytes, write_text
from grainkg_kg.ebsd.frame import Frame
from grainkg_kg.ebsd.recipe import Checked, Recipe
from grainkg_kg.errors import GrainKGError, naming
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.sheet.sheet import Sheet
from grainkg_kg.study.models import CARD, HELD_OUT, MODEL_FORMAT, read_card
from grainkg_kg.study.records import parquet_file
from grainkg_learning.domain import Domain, KnownAlloys, KnownTextures, input_departures
from grainkg_learning.inputs import Input, rows_to_predict
from grainkg_learning.intervals import Interval
from grainkg_learning.packing import pack, unpack
from grainkg_learning.rows import Predictor, Rows
from grainkg_learning.terms import Basis

_WEIGHTS, _STRUCTURE = "weights.safetensors", "structure.json"


class Card(Checked):
    format: int = MODEL_FORMAT
    name: str
    trained_at: str
    simulated: bool
    targets: list[str]
    chosen: list[str]  # the model for each target; `name` joins them
    inputs: list[Input]
    recipe: Recipe
    frame: Frame
    analysis: int = 1  # the version of the analysis that made its samples
    job: dict[str, Any]  # what was asked for
    data: str  # the fingerprint of the study's data
    samples: dict[str, str]  # the fingerprint of each sample that it was fitted on
    conditions: int
    scores: list[dict[str, Any]]
    intervals: dict[str, Interval]
    domain: Domain
    notes: list[str]
    doubts: list[str] = Field(default_factory=list)  # the notes that go with every prediction
    left_out: dict[str, str] = Field(default_factory=dict)  # each sample that was not used, with the reason
    selection: dict[str, list[int] | None] | None = None  # what a query chose: each sample's grains, or None for all
    basis: Basis | None = None  # only a table model has one
    composition: Basis | None = None  # the same, for a model of grains


@dataclass(frozen=True)
class FittedModel:
    card: Card
    predictor: Predictor
    known: KnownTextures | KnownAlloys

    def save(self, path: Path, held_out: pd.DataFrame) -> None:
        arrays: dict[str, Array] = {}
        write_text(path / _STRUCTURE, json.dumps(pack([self.predictor, self.known], arrays)))
        write_bytes(path / _WEIGHTS, safetensors.numpy.save(arrays))
        write_bytes(path / HELD_OUT, parquet_file(pa.Table.from_pandas(held_out, preserve_index=False), {}))
        write_text(path / CARD, self.card.model_dump_json(indent=1))

    @classmethod
    def load(cls, path: Path) -> "FittedModel":
        values = read_card(path)
        with naming(path):
            try:
                structure = json.loads((path / _STRUCTURE).read_text(encoding="utf-8"))
                return cls(Card(**values), *unpack(structure, safetensors.numpy.load_file(path / _WEIGHTS)))
            except (SafetensorError, ValueError, KeyError, TypeError) as error:
                raise GrainKGError("its weights are damaged. Train it again") from error

    def rows(self, microstructures: Mapping[str, Microstructure], sheet: Sheet | None) -> Rows:
        """A row for each sample and test. The microstructures must follow the card's recipe."""
        table = rows_to_predict(self.card.inputs, self.card.composition, list(microstructures), sheet)
        return Rows(table.index.to_numpy(), microstructures, table, self.card.inputs, self.card.domain.phases)

    def outside(self, rows: Rows) -> list[str | None]:
        """For each row, why it is unlike the training data."""
        of_sample = dict(enumerate(self.card.domain.departures(own) for own in rows.each_microstructure()))
        of_rows = zip(rows.sample, rows.departures(), self.known.departures(rows), rows.named(), strict=True)
        return [
            "; ".join(of_sample.get(int(sample), []) + own + far + input_departures(self.card.inputs, given)) or None
            for sample, own, far, given in of_rows
        ]

    def predict(self, rows: Rows) -> pd.DataFrame:
        """A row for each sample, test and target."""
        card, predicted, outside = self.card, self.predictor.predict(rows), self.outside(rows)
        tables = []
        for target, value in zip(card.targets, predicted.T, strict=True):
            low, high = card.intervals[target].around(value)
            tables.append(
                pd.DataFrame(rows.named()).assign(
                    target=target, value=value, low=low, high=high, outside=pd.Series(outside, dtype=object)
                )
            )
        return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True).assign(simulated=card.simulated)
