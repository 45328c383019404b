"""A model's scores as tables for a reader."""

import pandas as pd

from grainkg.model import Model

_SCORES = ["r2", "mae", "rmse", "mape_pct", "coverage_pct"]


def model_for_each_target(model: Model) -> str:
    """Say which model answers for which target."""
    card = model.card
    if len(set(card.chosen)) == 1:
        return f"{card.name} for {', '.join(card.targets)}"
    return ", ".join(f"{name} for {target}" for name, target in zip(card.chosen, card.targets, strict=True))


def test_sets(model: Model) -> list[tuple[str, str]]:
    """List each target with each set that it was scored on."""
    return list(dict.fromkeys((score.target, score.split) for score in model.card.scores))


def ranked(model: Model, target: str, split: str) -> pd.DataFrame:
    """Return the scores of the model and its baselines, best first."""
    scores = _of_test(model.scores, target, split)
    if len(set(model.card.chosen)) > 1:  # the joined name repeats the row of this target's model
        scores = scores[scores["model"] != model.card.name]
    return scores[["model", *_SCORES]].astype(dict.fromkeys(_SCORES, float)).sort_values("mae", ignore_index=True)


def worst(model: Model, target: str, split: str, count: int = 10) -> pd.DataFrame:
    """Return the held-out predictions that are furthest off."""
    rows = _of_test(model.held_out, target, split)
    table = rows.filter(["sample", "grain", "measured"]).assign(
        predicted=rows["value"], error=rows["value"] - rows["measured"]
    )
    return table.loc[table["error"].abs().nlargest(count).index]


def _of_test(table: pd.DataFrame, target: str, split: str) -> pd.DataFrame:
    return table[(table["target"] == target) & (table["split"] == split)]
