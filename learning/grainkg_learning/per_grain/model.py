"""A fitted model of each grain."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.errors import GrainKGError
from grainkg_learning.data.loaded import Loaded
from grainkg_learning.data.rows import GrainRows, Rows
from grainkg_learning.features.scaling import TargetScaling
from grainkg_learning.models.predictor import Attribution
from grainkg_learning.models.regression.frozen import Frozen
from grainkg_learning.per_grain.features import Nodes, describe
from grainkg_learning.per_grain.targets import GrainTarget

if TYPE_CHECKING:
    from grainkg_learning.per_grain.network import GrainNetwork

_NODES_AT_ONCE = 20_000


@dataclass(frozen=True)
class GrainFunction:
    """One target's model. It has either trees or a network, and `usual` has its features' means in training."""

    target: GrainTarget
    columns: list[str]
    usual: Array
    scaling: TargetScaling
    trees: Frozen | None
    network: "GrainNetwork | None" = None

    def __call__(self, nodes: Nodes, tables: Sequence[Array] | None = None) -> Array:
        """Return (tables, grains), by default for the one table that the nodes have."""
        tables = [nodes.table[self.columns].to_numpy()] if tables is None else tables
        if self.network:
            at_once = max(1, _NODES_AT_ONCE // len(tables[0]))
            scaled = np.vstack([self.network(nodes, tables[n : n + at_once]) for n in range(0, len(tables), at_once)])
        else:
            scaled = np.array([self.trees(x) if self.trees else np.zeros(len(x)) for x in tables])
        values = self.scaling.unscale(scaled)
        return np.asarray(values.clip(0, 1) if self.target.yes_or_no else values)


@dataclass(frozen=True)
class PerGrainModel:
    """A function for each target."""

    functions: list[GrainFunction]

    def nodes(self, rows: GrainRows, row: int) -> list[Nodes]:
        """Return a row's graph for each target."""
        microstructure, load = rows.microstructure(rows.sample[row]), rows.cases[rows.case[row]][1]
        targets = {function.target.of_parents: function.target for function in self.functions}
        described = {
            key: describe(Loaded(target.nodes(microstructure), load, rows.phases)) for key, target in targets.items()
        }
        return [described[function.target.of_parents] for function in self.functions]

    def predict(self, rows: Rows) -> Array:
        raise GrainKGError("this model has a value for each grain, and none for a whole sample")

    def attribute(self, rows: GrainRows) -> Iterator[list[Attribution]]:
        raise GrainKGError("this model has a value for each grain, and none for a whole sample")
