"""A trained model: its card and structure in JSON, and its numbers in safetensors. Loading one runs no code."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import safetensors.numpy
from safetensors import SafetensorError

from grainkg_kg._runtime.arrays import Array
from grainkg_kg._runtime.files import write_bytes, write_text
from grainkg_kg.errors import GrainKGError, errors_about
from grainkg_kg.study.models import CARD, HELD_OUT, format_1_features
from grainkg_kg.study.records import parquet_file, read_table
from grainkg_learning.data.rows import GrainRows, Rows
from grainkg_learning.evaluation.domain import MARGIN, KnownAlloys, KnownTextures, input_departures
from grainkg_learning.features.sets import check_known
from grainkg_learning.models.predictor import Predictor
from grainkg_learning.store.card import Card
from grainkg_learning.store.packing import pack, unpack, upgrade_format_1

_WEIGHTS, _STRUCTURE = "weights.safetensors", "structure.json"


@dataclass(frozen=True)
class FittedModel:
    """A predictor with its card, its training rows as points, and its predictions for rows that it had not seen."""

    card: Card
    predictor: Predictor
    known: KnownTextures | KnownAlloys
    held_out: pd.DataFrame

    def save(self, folder: Path) -> None:
        arrays: dict[str, Array] = {}
        write_text(folder / _STRUCTURE, json.dumps(pack([self.predictor, self.known], arrays)))
        write_bytes(folder / _WEIGHTS, safetensors.numpy.save(arrays))
        write_bytes(folder / HELD_OUT, parquet_file(pa.Table.from_pandas(self.held_out, preserve_index=False), {}))
        write_text(folder / CARD, self.card.model_dump_json(indent=1))

    @classmethod
    def load(cls, folder: Path) -> "FittedModel":
        card = Card.read(folder)
        upgrade = partial(upgrade_format_1, features=format_1_features(card.kind)) if card.format == 1 else None
        with errors_about(folder):
            for key in card.features:
                check_known(key)
            try:
                structure = json.loads((folder / _STRUCTURE).read_text(encoding="utf-8"), object_hook=upgrade)
                predictor, known = unpack(structure, safetensors.numpy.load_file(folder / _WEIGHTS))
            except (SafetensorError, ValueError, KeyError, TypeError) as error:
                raise GrainKGError("its weights are damaged. Train it again") from error
        return cls(card, predictor, known, read_held_out(folder))

    def outside(self, rows: Rows) -> list[str | None]:
        """Say for each row why it is unlike the training data, or None if it is not."""
        of_samples = {}
        if isinstance(rows, GrainRows):
            of_samples = dict(enumerate(map(list, map(self.card.domain.departures, rows.each_microstructure()))))
        far = self.known.distances(rows).min(axis=1) > 1 + MARGIN
        verdicts = []
        for sample, remark, is_far, given in zip(rows.sample, rows.remarks(), far, rows.records(), strict=True):
            reasons = [*of_samples.get(int(sample), []), remark, self.known.FAR if is_far else ""]
            reasons += input_departures(self.card.inputs, given)
            verdicts.append("; ".join(filter(None, reasons)) or None)
        return verdicts

    def predict(self, rows: Rows) -> pd.DataFrame:
        """Return a row for each sample, test and target."""
        given, outside = pd.DataFrame(rows.records()), pd.Series(self.outside(rows), dtype=object)
        tables = []
        for target, value in zip(self.card.targets, self.predictor.predict(rows).T, strict=True):
            low, high = self.card.intervals[target].around(value)
            tables.append(given.assign(target=target, value=value, low=low, high=high, outside=outside))
        return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True).assign(simulated=self.card.simulated)


def read_held_out(folder: Path) -> pd.DataFrame:
    """Read a saved model's held-out predictions, without loading the model."""
    return pd.DataFrame(read_table(folder / HELD_OUT)[0].to_pandas())
