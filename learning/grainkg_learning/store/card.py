"""A model's card: what it is, what it learned from, and how well it did."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import Field

from grainkg_kg.ebsd.frame import Frame
from grainkg_kg.ebsd.recipe import Recipe, StrictSettings
from grainkg_kg.errors import errors_about
from grainkg_kg.study.models import MODEL_FORMAT, read_card
from grainkg_learning.data.inputs import GRAIN_SIZE, Basis, Input
from grainkg_learning.data.rows import Kind
from grainkg_learning.evaluation.domain import Domain
from grainkg_learning.evaluation.intervals import Interval
from grainkg_learning.evaluation.scores import Score
from grainkg_learning.models.predictor import Calibration
from grainkg_learning.models.settings import NetworkSettings


class Job(StrictSettings):
    """What was asked of `Study.train`, so that `retrain` can ask it again. The names are those of its arguments."""

    model: str = "auto"
    baselines: list[str] | None = None
    inputs: list[str] | None = None
    select: str | None = None
    parameters: Mapping[str, Any] | None = None
    samples: list[str] | None = None
    group: str | None = None
    split: str | None = None
    settings: NetworkSettings = NetworkSettings()


class Provenance(StrictSettings):
    """Where a model's data came from. `Card` explains the fields."""

    job: Job
    recipe: Recipe
    frame: Frame
    analysis: int
    simulated: bool
    data: str
    left_out: dict[str, str] = Field(default_factory=dict)
    selection: dict[str, list[int] | None] | None = None


class Card(Provenance):
    """All that is known of a trained model. `card["name"]` gives a field as plain JSON values.

    Attributes
    ----------
    kind
        `grains` if it predicts from microstructures, and `table` if from the columns of a sheet.
    targets, chosen, name
        The columns that it predicts, the model for each of them, and those models' names joined by `+`.
    features
        The name and version of each set of features that it computes, such as `texture/1`.
    inputs, basis
        The columns of the sheet that it takes, and how compositions are given.
    conditions, samples
        The number of independent conditions that it was fitted on, and the fingerprint of each sample.
    left_out, selection
        Each sample that was not used, with the reason; and the grains that a query chose, or None for all of a sample.
    scores, intervals
        The held-out scores of it and its baselines, and each target's 90% interval.
    notes, doubts
        What a user should know, and those of the notes that go with every prediction.
    domain
        The phases and the ranges of descriptors that it has seen.
    descriptors, calibration
        The descriptor of each target that is a line on one; and the strengths, if it rests on calibrated physics.
    recipe, frame, analysis
        How its maps were made into grains, and by which version of the analysis.
    job, data, trained_at
        What was asked for, the fingerprint of the study's data, and the time in UTC.
    simulated
        Whether the study's data are simulated.
    format
        The version of the model's files.
    """

    format: int = MODEL_FORMAT
    kind: Kind
    name: str
    targets: list[str]
    chosen: list[str]
    features: list[str]
    inputs: list[Input]
    basis: Basis
    conditions: int
    samples: dict[str, str]
    scores: list[Score]
    intervals: dict[str, Interval]
    notes: list[str]
    doubts: list[str]
    domain: Domain
    descriptors: dict[str, str] = Field(default_factory=dict)
    calibration: Calibration | None = None
    trained_at: str

    @classmethod
    def read(cls, folder: Path) -> "Card":
        """Read the card in a model's folder, of any released format."""
        values = read_card(folder)
        with errors_about(folder):
            return cls(**values)

    @property
    def quoted_model(self) -> str:
        """The row of the scores to quote: `auto` if there was a choice, since the winner's own row flatters."""
        return "auto" if any(score.model == "auto" for score in self.scores) else self.name

    @property
    def tests(self) -> list[str]:
        """The names of the inputs that describe the test."""
        return [spec.name for spec in self.inputs if spec.is_test]

    def inputs_used(self, target: str) -> list[Input]:
        """Return the inputs that the model of this target takes account of."""
        model = self.chosen[self.targets.index(target)]
        roles = {
            "mean": (),
            "physics": ("load",),
            "one-descriptor": ("test", "load"),
            "hall-petch": ("test", "load", "named"),
        }
        if model not in roles:
            return self.inputs
        by_size = (model, self.kind) == ("hall-petch", "table")
        return [spec for spec in self.inputs if spec.role in roles[model] or (by_size and spec.name == GRAIN_SIZE)]

    def __getitem__(self, field: str) -> Any:
        return self.model_dump(mode="json", include={field})[field]
