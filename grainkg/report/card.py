"""The one place where the report and the dashboard read a model's card."""

from typing import Any, NamedTuple

from grainkg.model import Model
from grainkg_kg.ebsd.recipe import Recipe


class Input(NamedTuple):
    """One input of a model. `levels` holds the values seen in training, in order, and `usual` a typical one."""

    name: str
    role: str
    levels: list[Any]
    usual: float | str


class Job(NamedTuple):
    """The settings that a model was trained with, named as in `Study.train`."""

    seed: int
    select: str | None
    parameters: dict[str, Any] | None
    group: str | None
    split: str | None


class CardFacts(NamedTuple):
    """What is shown of a model's card, under the card's names where it has them."""

    name: str
    targets: list[str]
    chosen: list[str]  # the kind of model for each target
    inputs: list[Input]
    samples: list[str]
    conditions: int
    simulated: bool
    notes: list[str]
    doubts: list[str]
    recipe: Recipe
    job: Job
    composition_unit: str
    base_element: str | None


def card_of(model: Model) -> CardFacts:
    """Read what is shown of a model from its card."""
    card = model.card
    return CardFacts(
        name=card["name"],
        targets=card["targets"],
        chosen=card["chosen"],
        inputs=[Input(*(column[key] for key in Input._fields)) for column in card["inputs"]],
        samples=list(card["samples"]),
        conditions=card["conditions"],
        simulated=card["simulated"],
        notes=card["notes"],
        doubts=card.get("doubts", []),
        recipe=Recipe(**card["recipe"]),
        job=Job(*(card["job"].get(key) for key in Job._fields)),
        composition_unit=(card.get("basis") or card.get("composition") or {}).get("unit", "wt_pct"),
        base_element=(card.get("composition") or {}).get("base"),
    )
