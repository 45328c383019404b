"""A fitted ensemble of networks. Each member adds what it has learned to a base, which is a simple regression."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch_geometric.data import HeteroData

from grainkg_kg._runtime.arrays import Array
from grainkg_learning.data.rows import GrainRows, Rows
from grainkg_learning.features.hetero import STRONG
from grainkg_learning.features.scaling import Scaling
from grainkg_learning.features.sets import row_graphs
from grainkg_learning.models.networks import fitting
from grainkg_learning.models.networks.batch import PlainBatch
from grainkg_learning.models.networks.devices import choose_device
from grainkg_learning.models.networks.ggat import GGAT
from grainkg_learning.models.networks.hggat import HGGAT
from grainkg_learning.models.networks.loader import Loader
from grainkg_learning.models.networks.readout import Network
from grainkg_learning.models.networks.sym import SymBatch, SymHGGAT
from grainkg_learning.models.physics.model import PhysicsModel
from grainkg_learning.models.predictor import Attribution
from grainkg_learning.models.regression.model import Regression
from grainkg_learning.models.settings import Design


@dataclass(frozen=True)
class NetworkModel:
    design: Design
    settings: dict[str, Any]  # of `NetworkSettings`, with none left open
    grain_scaling: Scaling | None  # only `sym` has features to scale
    input_scaling: Scaling
    bases: list[list[Regression]]  # for each member and target
    error_scale: Array  # the size of each base's errors, which is the network's unit
    weights: dict[str, Array]
    physics: PhysicsModel | None = None  # whose predictions the bases take too

    def predict(self, rows: Rows) -> Array:
        assert isinstance(rows, GrainRows)
        return np.asarray(self.by_member(rows, choose_device()).mean(axis=0))

    def _base_features(self, rows: GrainRows) -> Array:
        return base_features(self.design, rows, self.physics.predict(rows) if self.physics else None)

    def by_member(self, rows: GrainRows, device: torch.device, x: Sequence[Array] | None = None) -> Array:
        """Return (members, rows, targets), in the targets' units. `x` may give the features of each member's bases."""
        x = x or [self._base_features(rows)] * len(self.bases)
        predicted = self.error_scale[:, None] * fitting.predict(self.network(rows), self.loader(rows), device)
        for member, bases in enumerate(self.bases):
            for target, base in enumerate(bases):
                scaled = base.function(base.features(x[member])) + predicted[member, :, target]
                predicted[member, :, target] = base.target.unscale(scaled)
        return predicted

    def attribute(self, rows: GrainRows) -> Iterator[list[Attribution]]:
        network, loader = self.network(rows), self.loader(rows)
        paths = ["strong boundaries", "weak boundaries"] if self.design.boundaries else []
        paths += ["size class", "orientation class"] if self.design.attribute_nodes else []
        of_physics = self.physics.attribute(rows) if self.physics else None
        for row, (graph, x) in enumerate(zip(loader.graph.tolist(), self._base_features(rows), strict=True)):
            step = loader.step([graph], network.members, torch.device("cpu"))
            with torch.no_grad():
                h, beta = network.encoder(step.batch)
                weights, bias = (part[:, np.searchsorted(step.rows, row)] for part in network.head(step.inputs))
            grains, weight = np.zeros((h.shape[1], 0)), step.batch.weight.double().numpy()
            if self.design.encoder == "sym":
                grains, weight = _features_and_weights(loader.graphs[graph])
            if of_physics:
                grains = np.column_stack([*(_logarithm_by_grain(part, weight) for part in next(of_physics)), grains])
            offsets = self.error_scale * bias.numpy()
            learned = self.error_scale[:, None] * weight[:, None] * (h @ weights).numpy()
            attention = None if beta is None else dict(zip(paths, beta.mean(dim=(0, 1)).tolist(), strict=True))

            attributions = []
            for target, bases in enumerate(zip(*self.bases, strict=True)):
                of_members = []
                for member, base in enumerate(bases):
                    start, parts = base.by_grain(x, grains, weight)
                    start, parts = start + offsets[member, target], parts + learned[member, :, target]
                    of_members.append(base.target.unscale_parts(start, parts))
                references, contributions = zip(*of_members, strict=True)
                attributions.append(Attribution(float(np.mean(references)), np.mean(contributions, axis=0), attention))
            yield attributions

    def loader(self, rows: GrainRows) -> Loader:
        """Return the rows' graphs and scaled inputs, as this network takes them."""
        graphs, graph = row_graphs(self.design.features, rows)
        grain_counts = np.zeros(len(graphs), int)
        grain_counts[graph] = np.array(rows.grain_counts)[rows.sample]
        inputs = np.arcsinh(self.input_scaling(network_inputs(self.design, rows)))
        lay_out = partial(SymBatch, scaling=self.grain_scaling) if self.grain_scaling else PlainBatch
        return Loader(graphs, grain_counts, graph, inputs, lay_out)

    def build(self, rows: GrainRows, members: int) -> Network:
        """Make an untrained network of so many members."""
        hidden, layers = self.settings["hidden"], self.settings["layers"]
        encoder: torch.nn.Module
        if self.design.encoder == "sym":
            example = row_graphs(self.design.features, rows)[0][0]
            widths = example["grain"].features.shape[1], example[STRONG].features.shape[1]
            encoder = SymHGGAT(members, *widths, hidden, layers, self.design)
        else:
            encoder_class = HGGAT if self.design.encoder == "hggat" else GGAT
            encoder = encoder_class(members, rows.microstructure(0).recipe, hidden, layers)
        return Network(encoder, members, hidden, len(self.input_scaling.mean), len(self.bases[0]))

    def network(self, rows: GrainRows) -> Network:
        """Make the trained network."""
        with torch.random.fork_rng(devices=[]):
            network = self.build(rows, len(self.bases))
        network.load_state_dict({name: torch.tensor(values) for name, values in self.weights.items()})
        return network


def network_inputs(design: Design, rows: GrainRows) -> Array:
    """Return the sheet's inputs. HGGAT and GGAT know no directions in space, so to them the load is one more."""
    inputs = rows.encoded().to_numpy(float)
    return inputs if design.encoder == "sym" else np.hstack([inputs, rows.encoded("load").to_numpy(float)])


def _logarithm_by_grain(attribution: Attribution, weight: Array) -> Array:
    """Return a value for each grain whose mean is the logarithm of the physics' prediction."""
    gain = attribution.grains.sum()
    value = attribution.reference + gain
    return np.asarray(np.log(value) + (attribution.grains / weight - gain) / value)


def base_features(design: Design, rows: GrainRows, physics: Array | None = None) -> Array:
    """Return the logarithm of any physics' predictions, the means of the grains' features, and the inputs.

    The base of HGGAT and GGAT is a mean, and has none.
    """
    if design.encoder != "sym":
        return np.zeros((len(rows), 0))
    graphs, graph = row_graphs(design.features, rows)
    means = np.array([weight @ grains for grains, weight in map(_features_and_weights, graphs.values())])
    return np.hstack([*([] if physics is None else [np.log(physics)]), means[graph], network_inputs(design, rows)])


def _features_and_weights(graph: HeteroData) -> tuple[Array, Array]:
    weight = graph["grain"].size_fraction.double().numpy()
    return graph["grain"].features.double().numpy(), weight / weight.sum()  # single precision does not quite add up
