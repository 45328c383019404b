"""A fitted ensemble of networks. Each member adds what it has learned to a base, which is a simple regression."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from grainkg_kg._runtime.arrays import Array
from grainkg_learning.hetero import to_hetero
from grainkg_learning.networks import fitting
from grainkg_learning.networks.batch import GraphBatch
from grainkg_learning.networks.ggat import GGAT
from grainkg_learning.networks.hggat import HGGAT
from grainkg_learning.networks.regressor import Regressor
from grainkg_learning.networks.settings import NETWORKS, Design, NetworkSettings
from grainkg_learning.networks.steps import GraphRows, Step
from grainkg_learning.networks.sym import LoadedBatch, SymHGGAT
from grainkg_learning.regression.model import Regression
from grainkg_learning.rows import Attribution, Rows
from grainkg_learning.scaling import Scaling

PATHS = ("strong boundaries", "weak boundaries", "size class", "orientation class")


@dataclass(frozen=True)
class NetworkModel:
    name: str
    settings: dict[str, Any]
    grain_scaling: Scaling | None
    input_scaling: Scaling
    bases: list[list[Regression]]  # for each member and target
    reach: Array  # the size of each base's errors, which is the network's unit
    weights: dict[str, Array]

    @property
    def design(self) -> Design:
        return NETWORKS[self.name]

    def predict(self, rows: Rows) -> Array:
        return np.asarray(self.by_member(rows, fitting.choose_device()).mean(axis=0))

    def by_member(self, rows: Rows, device: torch.device) -> Array:
        """(members, rows, targets)."""
        x, learned = base_features(self.design, rows), fitting.predict(self._network(rows), self.data(rows), device)
        for member, bases in enumerate(self.bases):
            for i, base in enumerate(bases):
                scaled = base.function(base.features(x)) + self.reach[member, i] * learned[member, :, i]
                learned[member, :, i] = base.target.undone(scaled)
        return learned

    def attribute(self, rows: Rows) -> Iterator[list[Attribution]]:
        network, data, design = self._network(rows), self.data(rows), self.design
        paths = PATHS[2 * (not design.boundaries) : 2 + 2 * design.attribute_nodes]
        for row, (graph, x) in enumerate(zip(data.graph.tolist(), base_features(design, rows), strict=True)):
            step = Step.of(data, [graph], network.members, torch.device("cpu"))
            with torch.no_grad():
                h, beta = network.encoder(step.batch)
                weights, bias = (own[:, np.searchsorted(step.rows, row)] for own in network.head(step.inputs))
            weight = step.batch.weight.double().numpy()
            grains = np.zeros((len(weight), 0))
            if design.encoder == "sym":
                loaded = rows.graphs(design.boundaries, design.mechanics)[graph]
                grains, weight = loaded.grains.astype(float), loaded.weight
            offsets, learned = self.reach * bias.numpy(), self.reach[:, None] * weight[:, None] * (h @ weights).numpy()
            attention = None if beta is None else dict(zip(paths, beta.mean(dim=(0, 1)).tolist(), strict=True))
            attributions = []
            for i, bases in enumerate(zip(*self.bases, strict=True)):
                shares = [
                    base.target.shares(reference + offsets[member, i], parts + learned[member, :, i])
                    for member, base in enumerate(bases)
                    for reference, parts in [base.by_grain(x, grains, weight)]
                ]
                reference, parts = (np.mean(own, axis=0) for own in zip(*shares, strict=True))
                attributions.append(Attribution(float(reference), parts, attention))
            yield attributions

    def data(self, rows: Rows) -> GraphRows:
        inputs = np.arcsinh(self.input_scaling(network_inputs(self.design, rows)))
        if (scaling := self.grain_scaling) is not None:
            loaded = rows.graphs(self.design.boundaries, self.design.mechanics)
            return GraphRows(
                lambda numbers, members, device: LoadedBatch([loaded[n] for n in numbers], members, device, scaling),
                [rows.grains[sample] for sample, _ in rows.cases],
                rows.case,
                inputs,
            )
        stored, names = rows.microstructures, rows.names
        return GraphRows(
            lambda numbers, members, device: GraphBatch(
                [to_hetero(stored[names[n]]) for n in numbers], members, device
            ),
            rows.grains,
            rows.sample,
            inputs,
        )

    def build(self, rows: Rows, members: int) -> Regressor:
        settings, recipe = NetworkSettings(**self.settings), rows.microstructure(0).recipe
        assert settings.hidden
        encoder: torch.nn.Module
        if self.grain_scaling:
            encoder = SymHGGAT(members, len(self.grain_scaling.mean), settings.hidden, settings.layers, self.design)
        else:
            encoder = (HGGAT if self.name == "hggat" else GGAT)(members, recipe, settings.hidden, settings.layers)
        return Regressor(encoder, members, settings.hidden, len(self.input_scaling.mean), len(self.bases[0]))

    def _network(self, rows: Rows) -> Regressor:
        with torch.random.fork_rng(devices=[]):
            network = self.build(rows, len(self.bases))
        network.load_state_dict({name: torch.tensor(values) for name, values in self.weights.items()})
        return network


def network_inputs(design: Design, rows: Rows) -> Array:
    """The paper's networks know nothing of directions in space, so to them a load is one more input."""
    tables = [rows.encoded()] + [rows.encoded("load")] * (design.encoder != "sym")
    return np.concatenate([table.to_numpy(float) for table in tables], axis=1)


def base_features(design: Design, rows: Rows) -> Array:
    if design.encoder != "sym":
        return np.zeros((len(rows.sample), 0))
    means = np.array([graph.mean for graph in rows.graphs(design.boundaries, design.mechanics).values()])
    return np.concatenate([means[rows.case], network_inputs(design, rows)], axis=1)
