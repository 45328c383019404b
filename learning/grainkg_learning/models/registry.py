"""Every model by name. To add one, give it an entry in `MODELS`."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from grainkg_kg.errors import GrainKGError, listed
from grainkg_kg.progress import log
from grainkg_learning.data.rows import Kind
from grainkg_learning.features.descriptors import DESCRIPTORS
from grainkg_learning.features.sets import FULL_GRAPH, PLAIN_GRAPH
from grainkg_learning.models.physics import validation
from grainkg_learning.models.predictor import CrossValidated, Task
from grainkg_learning.models.regression import fits
from grainkg_learning.models.regression.model import Fit, cross_validate
from grainkg_learning.models.regression.searches import FORMABILITY_MODELS
from grainkg_learning.models.regression.stack import guarded, robust_ridge, stack
from grainkg_learning.models.settings import Design

AUTO, ANY_TABLE, STACK = "auto", "table", "stack"
PHYSICS, ONE_DESCRIPTOR = "physics", "one-descriptor"


@dataclass(frozen=True)
class RegressionSpec:
    """A regression, with the key of its features for each kind of data that it can learn from."""

    features: Mapping[Kind, str]
    fit: Fit
    logarithm: bool = False  # whether a positive target may be modelled by its logarithm

    def cross_validate(self, task: Task, nested: bool) -> CrossValidated:
        return cross_validate(self.features[task.rows.kind], self.fit, self.logarithm, task, nested)


@dataclass(frozen=True)
class NetworkSpec:
    """An ensemble of graph networks."""

    design: Design

    @property
    def features(self) -> Mapping[Kind, str]:
        return {"grains": self.design.features}

    def cross_validate(self, task: Task, nested: bool) -> CrossValidated:
        from grainkg_learning.models.networks import ensemble  # torch is slow to import

        return ensemble.cross_validate(self.design, task)


@dataclass(frozen=True)
class PhysicsSpec:
    """Crystal plasticity, calibrated on the tests. It needs the grains as they are, and no features."""

    @property
    def features(self) -> Mapping[Kind, str]:
        return {"grains": "none/1"}

    def cross_validate(self, task: Task, nested: bool) -> CrossValidated:
        return validation.cross_validate(task, nested)


_HGGAT_PAPER_BASELINES: dict[str, Fit] = {
    "paper-ridge": fits.ridge,
    "paper-svr": fits.support_vectors,
    "paper-knn": fits.nearest_neighbours,
    "paper-forest": fits.random_forest,
    "paper-mlp": fits.perceptron,
}

MODELS: dict[str, RegressionSpec | NetworkSpec | PhysicsSpec] = {
    "hggat-sym": NetworkSpec(Design("sym", FULL_GRAPH, physics=True)),
    "hggat-sym-no-edges": NetworkSpec(Design("sym", "mechanics-no-edges/1", boundaries=False, physics=True)),
    "hggat-sym-no-attributes": NetworkSpec(Design("sym", FULL_GRAPH, attribute_nodes=False, physics=True)),
    "hggat-sym-no-mechanics": NetworkSpec(Design("sym", "texture-graph/1")),
    "hggat": NetworkSpec(Design("hggat", PLAIN_GRAPH)),
    "ggat": NetworkSpec(Design("ggat", PLAIN_GRAPH)),
    "mean": RegressionSpec({"grains": "none/1", "table": "none/1"}, fits.mean),
    PHYSICS: PhysicsSpec(),
    ONE_DESCRIPTOR: RegressionSpec({"grains": "descriptors/1"}, partial(fits.best_line, len(DESCRIPTORS))),
    "hall-petch": RegressionSpec({"grains": "size-and-schmid/1", "table": "grain-size/1"}, fits.ridge),
    "ridge": RegressionSpec({"grains": "texture/1"}, fits.ridge, logarithm=True),
    "boosted-trees": RegressionSpec({"grains": "texture/1"}, fits.boosted_trees, logarithm=True),
    **{name: RegressionSpec({"grains": "grain-statistics/1"}, fit) for name, fit in _HGGAT_PAPER_BASELINES.items()},
    "robust-ridge": RegressionSpec({"table": "physical-terms/1"}, guarded(robust_ridge)),
    STACK: RegressionSpec({"table": "physical-terms/1"}, guarded(stack)),
    **{name: RegressionSpec({"table": "columns/1"}, search) for name, search in FORMABILITY_MODELS.items()},
}

# `auto` chooses among these, simplest first. The flexible ones need many conditions.
SIMPLE: dict[Kind, list[str]] = {
    "grains": ["mean", "hall-petch", "ridge"],
    "table": ["mean", "hall-petch", "robust-ridge"],
}
FLEXIBLE = ["boosted-trees", "hggat-sym"]
GRAIN_BASELINES = [*SIMPLE["grains"], "boosted-trees", *_HGGAT_PAPER_BASELINES]


def model_names(kind: Kind) -> list[str]:
    """List the models that can learn from this kind of data."""
    return [name for name, spec in MODELS.items() if kind in spec.features]


def find_model(name: str, kind: Kind) -> str:
    """Return the registry's name for what the user typed."""
    name = _normalise(name)
    if (name, kind) == ("ridge", "table"):
        log.info("The ridge regression of a table is `robust-ridge`.")
        return "robust-ridge"
    if name not in model_names(kind):
        raise GrainKGError(f"there is no model {name!r} of {kind} data. There are: {listed(model_names(kind), 40)}")
    return name


def resolve(name: str, has_maps: bool) -> tuple[str, Kind]:
    """Return the model that a request means, or `auto`, and whether it learns from grains or from a table."""
    name = _normalise(name)
    if name not in (AUTO, ANY_TABLE, *MODELS):
        raise GrainKGError(f"there is no model {name!r}. There are: {listed([AUTO, ANY_TABLE, *MODELS], 40)}")
    if has_maps and name in (AUTO, *model_names("grains")):
        return name, "grains"
    if name in (AUTO, ANY_TABLE):
        return AUTO, "table"
    if name not in ("ridge", *model_names("table")):
        for_tables = listed([AUTO, *model_names("table")], 40)
        raise GrainKGError(f"{name} learns from maps, and the study has none. For a sheet: {for_tables}")
    return find_model(name, "table"), "table"


def _normalise(name: str) -> str:
    return name.strip().lower().replace("_", "-")
