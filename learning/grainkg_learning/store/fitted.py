"""A trained model: its card and structure in JSON, and its numbers in safetensors. Loading one runs no code."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import safetensors.numpy
from safetensors import SafetensorError

from grainkg_kg._runtime.arrays import Array
from grainkg_kg._runtime.files import write_bytes, write_text
from grainkg_kg.errors import GrainKGError, errors_about
from grainkg_kg.study.models import CARD, HELD_OUT, STRUCTURE, WEIGHTS, check_model_file, format_1_features
from grainkg_kg.study.records import parquet_file, read_table
from grainkg_learning.data.rows import GrainRows, Rows
from grainkg_learning.evaluation.domain import MARGIN, KnownAlloys, KnownTextures, input_departures, widening
from grainkg_learning.features.sets import check_known
from grainkg_learning.models.physics.model import PhysicsModel
from grainkg_learning.models.predictor import ByTarget, Predictor
from grainkg_learning.store.card import Card
from grainkg_learning.store.packing import pack, unpack, upgrade_format_1

_UNKNOWN_ALLOY = "its alloy is not named, or is not one that was calibrated, so it has the strengths that those share"


@dataclass(frozen=True)
class FittedModel:
    """A predictor with its card, its training rows as points, and its predictions for rows that it had not seen."""

    card: Card
    predictor: Predictor
    known: KnownTextures | KnownAlloys
    held_out: pd.DataFrame

    def save(self, folder: Path) -> None:
        arrays: dict[str, Array] = {}
        write_text(folder / STRUCTURE, json.dumps(pack([self.predictor, self.known], arrays)))
        write_bytes(folder / WEIGHTS, safetensors.numpy.save(arrays))
        write_bytes(folder / HELD_OUT, parquet_file(pa.Table.from_pandas(self.held_out, preserve_index=False), {}))
        write_text(folder / CARD, self.card.model_dump_json(indent=1))

    @classmethod
    def load(cls, folder: Path) -> "FittedModel":
        card = Card.read(folder)
        upgrade = partial(upgrade_format_1, features=format_1_features(card.kind)) if card.format == 1 else None
        for name in (STRUCTURE, WEIGHTS):
            check_model_file(folder / name)
        with errors_about(folder):
            for key in card.features:
                check_known(key)
            try:
                structure = json.loads((folder / STRUCTURE).read_text(encoding="utf-8"), object_hook=upgrade)
                predictor, known = unpack(structure, safetensors.numpy.load_file(folder / WEIGHTS))
            except (SafetensorError, ValueError, KeyError, TypeError) as error:
                raise GrainKGError("its weights are damaged. Run `repair`, and train it again") from error
        return cls(card, predictor, known, read_held_out(folder))

    def _model_of(self, target: str) -> tuple[Predictor, int]:
        number = self.card.targets.index(target)
        return self.predictor.model_of(number) if isinstance(self.predictor, ByTarget) else (self.predictor, number)

    @property
    def physics(self) -> PhysicsModel | None:
        """The calibrated crystal plasticity that it is or rests on, if there is one."""
        parts = self.predictor.models if isinstance(self.predictor, ByTarget) else [self.predictor]
        found = (getattr(part, "physics", part) for part in parts)
        return next((part for part in found if isinstance(part, PhysicsModel) and self.card.calibration), None)

    def outside(self, rows: Rows, target: str) -> list[str | None]:
        """Say for each row why it is unlike the data that this target's model knows, or None if it is not."""
        if "departures" not in rows.feature_cache:
            each = rows.each_microstructure() if isinstance(rows, GrainRows) else ()
            rows.feature_cache["departures"] = dict(enumerate(list(self.card.domain.departures(m)) for m in each))
        model, used = self._model_of(target)[0], self.card.inputs_used(target)
        if isinstance(model, PhysicsModel) and isinstance(rows, GrainRows):  # it knows any texture and load
            far, used = np.where(model.alloys.numbers(rows) < 0, _UNKNOWN_ALLOY, ""), []
        else:
            judged = isinstance(rows, GrainRows) or len(used) == len(self.card.inputs)
            far = np.where(judged & (self.known.distances(rows).min(axis=1) > 1 + MARGIN), self.known.FAR, "")
        verdicts = []
        for sample, remark, unlike, given in zip(rows.sample, rows.remarks(), far, rows.records(), strict=True):
            reasons = [
                *rows.feature_cache["departures"].get(int(sample), []),
                remark,
                unlike,
                *input_departures(used, given),
            ]
            verdicts.append("; ".join(filter(None, reasons)) or None)
        return verdicts

    def ends(self, rows: Rows, target: str, value: Array, maps: Array) -> Array:
        """Return the 90% interval (2, rows) around a value for each row, which is the mean of so many maps."""
        model, number = self._model_of(target)
        if isinstance(model, PhysicsModel) and isinstance(rows, GrainRows):
            return model.ends(rows, number, value, maps)
        return self.card.intervals[target].around(value, widening(self.known, rows))

    def predict(self, rows: Rows) -> pd.DataFrame:
        """Return a row for each sample, test and target."""
        given, tables = pd.DataFrame(rows.records()), []
        for target, value in zip(self.card.targets, self.predictor.predict(rows).T, strict=True):
            low, high = self.ends(rows, target, value, np.ones(len(rows)))
            outside = pd.Series(self.outside(rows, target), dtype=object)
            tables.append(given.assign(target=target, value=value, low=low, high=high, outside=outside))
        return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True).assign(simulated=self.card.simulated)


def read_held_out(folder: Path) -> pd.DataFrame:
    """Read a saved model's held-out predictions, without loading the model."""
    return pd.DataFrame(read_table(folder / HELD_OUT)[0].to_pandas())
