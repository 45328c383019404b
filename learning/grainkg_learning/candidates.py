"""Which models a training run tries, and on which folds."""

from typing import NamedTuple

import numpy as np

from grainkg_kg.errors import GrainKGError
from grainkg_learning.data.dataset import Dataset
from grainkg_learning.data.folds import Folds, TooFewGroups
from grainkg_learning.data.rows import Rows
from grainkg_learning.evaluation.selection import MANY_CONDITIONS
from grainkg_learning.features.sets import row_features
from grainkg_learning.features.terms import HALL_PETCH
from grainkg_learning.models import registry
from grainkg_learning.models.physics.validation import obstacle
from grainkg_learning.models.registry import AUTO, MODELS, ONE_DESCRIPTOR, PHYSICS, NetworkSpec


class Lineup(NamedTuple):
    """The `candidates`, in order of preference, and the `baselines`.

    `obstacles` says for each target that the physics cannot predict why not. With `too_few` conditions to compare
    models on, the physics stands alone.
    """

    asked: str
    candidates: list[str]
    baselines: list[str]
    conditions: int
    obstacles: dict[str, str]
    too_few: bool = False


def line_up(asked: str, named: list[str] | None, dataset: Dataset, seed: int) -> tuple[Lineup, Folds, Rows]:
    """Decide what to try. `named` are the baselines that were asked for, if any were."""
    examples, shortage = dataset.examples, None
    try:
        folds = Folds.of(examples, seed)
    except TooFewGroups as error:
        folds, shortage = Folds.of_few(examples, seed), error
    rows, conditions = dataset.rows(folds.fitted), len(np.unique(examples.condition[folds.fitted]))
    obstacles = {name: reason for name in examples.targets.columns if (reason := obstacle(dataset, rows, name))}
    if asked == PHYSICS and obstacles:
        raise GrainKGError("physics cannot predict {}: {}".format(*next(iter(obstacles.items()))))
    if shortage:
        if obstacles or asked not in (AUTO, PHYSICS) or examples.group is not None:
            raise shortage
        return Lineup(PHYSICS, [PHYSICS], [], conditions, {}, too_few=True), folds, rows
    if asked == AUTO and dataset.kind == "table" and conditions >= MANY_CONDITIONS:
        asked = registry.STACK  # it weighs the linear model against the others by itself

    candidates, baselines = _models_to_try(asked, named, rows, conditions)
    if len(obstacles) == len(examples.targets.columns):
        candidates, baselines = ([name for name in names if name != PHYSICS] for names in (candidates, baselines))
    return Lineup(asked, candidates, baselines, conditions, obstacles), folds, rows


def _models_to_try(asked: str, named: list[str] | None, rows: Rows, conditions: int) -> tuple[list[str], list[str]]:
    if named is not None:
        named = ["mean", *(registry.find_model(name, rows.kind) for name in named if name.lower() != "none")]
    simple = registry.SIMPLE[rows.kind]
    if rows.kind == "table" and HALL_PETCH not in row_features("physical-terms/1", rows):
        if "hall-petch" in (asked, *(named or [])):
            raise GrainKGError("hall-petch needs the grain size among the inputs")
        simple = [name for name in simple if name != "hall-petch"]
    if rows.kind == "table":
        return simple if asked == AUTO else [asked], named or simple
    if asked == AUTO and conditions < MANY_CONDITIONS:
        return ["mean", PHYSICS, "hall-petch", ONE_DESCRIPTOR, "ridge"], named or registry.GRAIN_BASELINES
    if asked == AUTO:
        return [*simple, PHYSICS, *registry.FLEXIBLE], named or registry.GRAIN_BASELINES
    if isinstance(spec := MODELS[asked], NetworkSpec):
        return [asked], [*(named or registry.GRAIN_BASELINES), *([PHYSICS] if spec.design.physics else [])]
    return [asked], named or simple
