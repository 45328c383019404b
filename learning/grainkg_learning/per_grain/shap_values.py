"""Why each grain has its value: the exact Shapley values of the groups of features."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from math import comb
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from grainkg_kg.grains.microstructure import Microstructure
from grainkg_learning.data.rows import GrainRows
from grainkg_learning.per_grain.features import NEIGHBOURS, Nodes, group_of
from grainkg_learning.per_grain.model import GrainFunction, PerGrainModel
from grainkg_learning.store.fitted import FittedModel

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class GrainShap:
    """Each grain's prediction of one `target` in one `sample`, shared among groups of features.

    Attributes
    ----------
    values
        A row for each grain or parent, by its number, and a column for each group. A row adds up to the grain's
        prediction less the `reference`, which is the prediction for grains of the training data's mean features.
    of_parents
        Whether the rows are the grains' parents.
    outside, simulated
        Why the sample is unlike the training data, and whether those were simulated.
    """

    sample: str
    target: str
    reference: float
    values: pd.DataFrame
    _read_sample: Callable[[], Microstructure]
    of_parents: bool
    outside: str | None
    simulated: bool

    @property
    def microstructure(self) -> Microstructure:
        """The sample's grains. Those of a large study wait on disk, and are read at each use."""
        return self._read_sample()

    @property
    def given(self) -> dict[str, str]:
        """The sample, under the name `sample`."""
        return {"sample": self.sample}

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return `shap`, with each grain's `value` too, and the groups' `ranking` by their mean absolute SHAP value."""
        ranking = (
            self.values.abs().mean().sort_values(ascending=False).rename_axis("group").reset_index(name="mean_abs_shap")
        )
        return {
            "shap": self.values.assign(value=self.reference + self.values.sum(axis=1)).reset_index(),
            "ranking": ranking,
        }

    def figures(self) -> dict[str, "Figure"]:
        """Draw each group's SHAP values on the map, if the grains have positions."""
        from grainkg_kg.plotting import grain_map  # matplotlib is slow to import
        from grainkg_kg.plotting.section import has_positions

        microstructure = self.microstructure
        numbers = microstructure.grain_columns["parent" if self.of_parents else "grain"]
        return {
            f"shap_{str(group).lower().replace(' ', '_')}": grain_map(
                microstructure,
                values.reindex(numbers).to_numpy(),
                f"Effect of {group} on {self.target}",
                diverging=True,
                title=self.sample,
                simulated=self.simulated,
            )
            for group, values in (self.values.items() if has_positions(microstructure) else ())
        }


def explain_each_grain(model: FittedModel, rows: GrainRows) -> Iterator[GrainShap]:
    """Yield an explanation for each sample and target."""
    predictor, card = model.predictor, model.card
    assert isinstance(predictor, PerGrainModel)
    outside = model.outside(rows, card.targets[0])
    for row, sample in enumerate(rows.sample.tolist()):
        for name, function, nodes in zip(card.targets, predictor.functions, predictor.nodes(rows, row), strict=True):
            reference, values = _shapley_values(function, nodes)
            read = partial(rows.microstructures.__getitem__, rows.names[sample])
            about = read, function.target.of_parents, outside[row], card.simulated
            yield GrainShap(rows.names[sample], name, reference, values, *about)


def _shapley_values(function: GrainFunction, nodes: Nodes) -> tuple[float, pd.DataFrame]:
    """Try every subset of the groups, with the others at their usual values in all the grains at once."""
    group, names = pd.factorize(np.array([group_of(column) for column in function.columns], object))
    subsets = (np.arange(2 ** len(names))[:, None] >> np.arange(len(names)) & 1).astype(bool)
    x = nodes.table[function.columns].to_numpy()
    outcomes = function(nodes, [np.where(subset[group], x, function.usual) for subset in subsets])
    values = pd.DataFrame(index=pd.Index(nodes.microstructure.grain_columns["grain"], name="grain"))
    for number, name in enumerate(names):
        without = np.flatnonzero(~subsets[:, number])
        weights = [1 / (len(names) * comb(len(names) - 1, size)) for size in subsets[without].sum(axis=1)]
        values[name] = weights @ (outcomes[without + 2**number] - outcomes[without])
    if function.network:  # it tells grains apart by their boundaries, even with all their features alike
        values[NEIGHBOURS] += outcomes[0] - outcomes[0].mean()
    return float(outcomes[0].mean()), values
