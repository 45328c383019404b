"""A trained model: its card in JSON and its weights in safetensors. Loading one runs no code."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import safetensors.torch
from safetensors import SafetensorError

from kg.errors import GrainKGError, naming
from kg.files import replacing, write_text
from kg.grains.frame import Frame
from kg.grains.microstructure import Microstructure
from kg.grains.recipe import Checked, Recipe
from kg.sheet.sheet import Sheet
from kg.study.models import CARD, HELD_OUT, read_card
from kg.study.records import write_table
from kg.study.settings import check_format
from learning.domain import Domain, input_departures
from learning.hetero import to_hetero
from learning.inputs import Input, encode, rows_to_predict
from learning.networks import fitting
from learning.networks.regressor import NetworkSettings, Regressor

MODEL_FORMAT = 1
_WEIGHTS = "weights.safetensors"


class Card(Checked):
    format: int = MODEL_FORMAT
    name: str
    trained_at: str
    simulated: bool
    targets: list[str]
    inputs: list[Input]
    recipe: Recipe
    frame: Frame
    network: NetworkSettings
    members: int
    job: dict[str, Any]  # what was asked for
    samples: dict[str, str]  # the fingerprint of each sample that it was fitted on
    conditions: int
    scores: list[dict[str, Any]]
    half_widths: dict[str, float | None]
    domain: Domain
    notes: list[str]


class FittedModel:
    def __init__(self, card: Card, network: Regressor) -> None:
        self.card, self.network = card, network

    def save(self, path: Path, held_out: pd.DataFrame) -> None:
        with replacing(path / _WEIGHTS) as scratch:
            scratch.write_bytes(safetensors.torch.save({k: v.cpu() for k, v in self.network.state_dict().items()}))
        write_table(path / HELD_OUT, pa.Table.from_pandas(held_out, preserve_index=False), {})
        write_text(path / CARD, self.card.model_dump_json(indent=1))

    @classmethod
    def load(cls, path: Path) -> "FittedModel":
        values = read_card(path)
        with naming(path):
            check_format("model", values.get("format"), MODEL_FORMAT)
            card = Card(**values)
            width = sum(1 if own.numeric else len(own.levels) for own in card.inputs)
            network = Regressor(card.name, card.members, card.recipe, width, len(card.targets), card.network)
            try:
                network.load_state_dict(safetensors.torch.load_file(path / _WEIGHTS))
            except (SafetensorError, RuntimeError) as error:
                raise GrainKGError("its weights are damaged. Train it again") from error
        return cls(card, network)

    def predict(self, microstructures: Mapping[str, Microstructure], sheet: Sheet | None) -> pd.DataFrame:
        """A row for each sample, test and target. The microstructures must follow the card's recipe."""
        card, names = self.card, list(microstructures)
        departures = {}
        for name, microstructure in microstructures.items():
            with naming(name):
                departures[name] = card.domain.departures(microstructure)
        rows = rows_to_predict(card.inputs, names, sheet)
        graphs = [to_hetero(microstructure) for microstructure in microstructures.values()]
        data = fitting.GraphRows(graphs, pd.Index(names).get_indexer(rows.index), encode(card.inputs, rows))
        predicted = fitting.predict(self.network, data, fitting.choose_device()).mean(axis=0)
        results = []
        for name, row, values in zip(rows.index, rows.to_numpy(object), predicted, strict=True):
            given = dict(zip(rows.columns, row, strict=True))
            outside = "; ".join(departures[name] + input_departures(card.inputs, given))
            for target, value in zip(card.targets, values, strict=True):
                reach = np.nan if card.half_widths[target] is None else card.half_widths[target]
                result = {"target": target, "value": value, "low": value - reach, "high": value + reach}
                results.append({"sample": name, **given, **result, "outside": outside or None})
        return pd.DataFrame(results).assign(simulated=card.simulated)
