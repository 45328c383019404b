"""Why a prediction is what it is: each grain's contribution, and sums of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from grainkg_kg._runtime.arrays import Array
from grainkg_kg.grains import classes
from grainkg_kg.grains.microstructure import Microstructure
from grainkg_kg.grains.textures import first_components
from grainkg_learning.data.inputs import LOAD
from grainkg_learning.data.rows import GrainRows
from grainkg_learning.store.fitted import FittedModel

if TYPE_CHECKING:
    from matplotlib.figure import Figure

REFERENCE = "the prediction for the training data's average microstructure, with the same inputs"


@dataclass(eq=False)
class GrainExplanation:
    """Each grain's contribution to one prediction. Contributions describe the model, and are not causes.

    Attributes
    ----------
    given
        The sample's name and the inputs.
    target
        The column that was predicted. `reference`, `contributions` and `value` are in its unit.
    reference
        The prediction for the training data's average microstructure, with the same inputs.
    contributions
        One for each grain of the `microstructure`. They add up to `value` less `reference`.
    attention
        The share of each relation, for the networks that have path-level attention.
    outside
        Why the sample is unlike the training data, if it is.
    simulated
        Whether the model was trained on simulated data.
    """

    given: dict[str, Any]
    target: str
    reference: float
    contributions: Array
    attention: dict[str, float] | None
    _read_sample: Callable[[], Microstructure]
    simulated: bool
    outside: str | None

    @property
    def microstructure(self) -> Microstructure:
        """The sample's grains. Those of a large study wait on disk, and are read at each use."""
        return self._read_sample()

    @property
    def sample(self) -> str:
        """The sample's name."""
        return str(self.given["sample"])

    @property
    def value(self) -> float:
        """The prediction."""
        return self.reference + float(self.contributions.sum())

    @property
    def grains(self) -> pd.DataFrame:
        """A row for each grain. `effect` is its contribution over its share of the sample, so size does not enter."""
        share = (microstructure := self.microstructure).size_fractions
        described = microstructure.grains[["grain", "phase", "diameter_um", "size_class", "orientation_class"]]
        described = described.assign(texture_component=first_components(microstructure))
        return described.assign(share=share, contribution=self.contributions, effect=self.contributions / share)

    @property
    def by_size(self) -> pd.DataFrame:
        """The contributions summed over each size class, with its edges in µm."""
        table, recipe = self._sum_by(["size_class"]), self.microstructure.recipe
        return table.join(pd.DataFrame([classes.size_class_edges(number, recipe) for number in table["size_class"]]))

    @property
    def by_orientation(self) -> pd.DataFrame:
        """The contributions summed over each orientation class, with its edges in degrees."""
        table, recipe = self._sum_by(["phase", "orientation_class"]), self.microstructure.recipe
        phases = {phase.name: phase for phase in self.microstructure.phases}
        cells = zip(table["orientation_class"], table["phase"], strict=True)
        edges = [classes.orientation_class_edges(number, phases[name], recipe) for number, name in cells]
        return table.join(pd.DataFrame(edges))

    @property
    def by_component(self) -> pd.DataFrame:
        """The contributions summed over each named texture component. A grain counts in the first that holds it."""
        return self._sum_by(["phase", "texture_component"])

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return `grains`, `by_size`, `by_component` and `by_orientation`, by name."""
        return {name: getattr(self, name) for name in ("grains", "by_size", "by_component", "by_orientation")}

    def figures(self) -> dict[str, "Figure"]:
        """Draw the `classes` that contribute most and, if the grains have positions, a `map` of their effects."""
        from grainkg_kg.plotting.contributions import contribution_figures  # matplotlib is slow to import

        name = ", ".join(str(self.given[key]) for key in ("sample", *LOAD) if key in self.given)
        return contribution_figures(self, name, REFERENCE)

    def _sum_by(self, keys: list[str]) -> pd.DataFrame:
        sums = {"grains": ("grain", "size"), "share": ("share", "sum"), "contribution": ("contribution", "sum")}
        return self.grains.groupby(keys).agg(**sums).reset_index()

    def __repr__(self) -> str:
        return f"{self.target} of {self.sample}: {self.value:.4g}, from a reference of {self.reference:.4g}"


def explain_grains(model: FittedModel, rows: GrainRows) -> Iterator[GrainExplanation]:
    """Yield an explanation for each row and target."""
    outside = {target: model.outside(rows, target) for target in model.card.targets}
    for row, (given, attributions) in enumerate(zip(rows.records(), model.predictor.attribute(rows), strict=True)):
        for target, attribution in zip(model.card.targets, attributions, strict=True):
            read = partial(rows.microstructures.__getitem__, given["sample"])
            yield GrainExplanation(given, target, *attribution, read, model.card.simulated, outside[target][row])
