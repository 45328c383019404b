"""A model's scores as tables for a reader."""

import pandas as pd

from grainkg.model import Model

_SCORES = ["r2", "mae", "rmse", "mape_pct", "coverage_pct"]


def asked(model: Model) -> str:
    """The row to quote: `auto` where the model was chosen from several, since the winner's own row flatters."""
    names = set(model.scores["model"])
    return "auto" if "auto" in names else str(model.card["name"])


def kinds(model: Model) -> str:
    """Which model answers for which target."""
    card = model.card
    if len(set(card["chosen"])) == 1:
        return f"{card['name']} for {', '.join(card['targets'])}"
    return ", ".join(f"{name} for {target}" for name, target in zip(card["chosen"], card["targets"], strict=True))


def tests(model: Model) -> list[tuple[str, str]]:
    """Each target, with each set that it was scored on."""
    return list(dict.fromkeys((row["target"], row["split"]) for row in model.card["scores"]))


def league(model: Model, target: str, split: str) -> pd.DataFrame:
    """The model and its baselines, best first."""
    own = model.scores[(model.scores["target"] == target) & (model.scores["split"] == split)]
    if len(set(model.card["chosen"])) > 1:  # the joined name repeats the row of this target's model
        own = own[own["model"] != model.card["name"]]
    return own[["model", *_SCORES]].astype(dict.fromkeys(_SCORES, float)).sort_values("mae", ignore_index=True)


def worst(model: Model, target: str, split: str, count: int = 10) -> pd.DataFrame:
    held = model.held_out
    own = held[(held["target"] == target) & (held["split"] == split)]
    table = own[["sample", "measured"]].assign(predicted=own["value"], error=own["value"] - own["measured"])
    return table.loc[table["error"].abs().nlargest(count).index]
